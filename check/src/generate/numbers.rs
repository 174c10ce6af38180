//! Constants and shuffle masks that rules are likely to care about.

use crate::samples;
use fastrand::Rng;
use gisel::Type;
use std::ops::RangeInclusive;

/// The parts of `ranges` that a constant of `bits` bits can be, when it is sign-extended.
pub fn fitting(ranges: &[RangeInclusive<i64>], bits: u32) -> impl Iterator<Item = RangeInclusive<i64>> {
    let unused = 64 - bits.clamp(1, 64);
    let cut = move |own: &RangeInclusive<i64>| {
        *own.start().max(&(i64::MIN >> unused))..=*own.end().min(&(i64::MAX >> unused))
    };
    ranges.iter().map(cut).filter(|own| !own.is_empty())
}

/// A number of `bits` bits, sign-extended, that is in one of `ranges`.
pub fn constant(ranges: &[RangeInclusive<i64>], bits: u32, random: &mut Rng) -> Option<i64> {
    let bits = bits.clamp(1, 64);
    let unused = 64 - bits;
    let (low, high) = random.choice(fitting(ranges, bits).collect::<Vec<_>>())?.into_inner();
    let limits: Vec<i64> = samples::limits().collect();
    let mut candidate = || {
        let power = 1i64 << random.u32(..bits);
        let number = match random.u8(..12) {
            0 => low,
            1 => high,
            2 | 3 => random.i64(0..8),
            4 => random.i64(0..=bits.into()),
            5 => power,
            6 => power.wrapping_sub(1),
            7 => random.i64(-130..300),
            8 => random.i64(..) >> random.u32(unused..64),
            9 => random.i64(low..=high),
            _ => limits[random.usize(..limits.len())],
        };
        number << unused >> unused
    };
    Some((0..20).map(|_| candidate()).find(|number| (low..=high).contains(number)).unwrap_or(low))
}

/// A mask of `count` lanes over two vectors of type `ty`. In long registers it often does the same to each 128 bits.
pub fn mask_over(count: i64, ty: Type, random: &mut Rng) -> Vec<i64> {
    let (lanes, each) = (i64::from(ty.lanes()), i64::from(128 / ty.bits().max(1)));
    if count != lanes || each < 2 || lanes <= each || lanes % each != 0 || random.bool() {
        return mask(count, lanes, random);
    }
    let part = mask(each, each, random);
    let place = |at: i64, lane: i64| if lane < 0 { -1 } else { lane / each * lanes + at - at % each + lane % each };
    (0..lanes).map(|at| place(at, part[(at % each) as usize])).collect()
}

/// A mask of `count` lanes over two vectors of `lanes`, from the families that instructions have.
fn mask(count: i64, lanes: i64, random: &mut Rng) -> Vec<i64> {
    if count == lanes && lanes >= 4 && lanes % 2 == 0 && random.u8(..3) == 0 {
        return within_halves(lanes / 2, random);
    }
    let size = (1 << random.u32(..=lanes.ilog2().saturating_sub(1))).min(count);
    let groups = lanes / size;
    let wanted = (count + size - 1) / size;
    let family = random.u8(..13);
    let start = random.i64(0..groups);
    let half = groups / 2 * random.i64(0..2);
    let group = |at: i64| match family {
        0 => at + half * i64::from(wanted < groups),
        1 | 2 => at / 2 + at % 2 * groups + half,
        3 => 2 * at + i64::from(half > 0),
        4 => at + start,
        5 if at + start < groups => at + start,
        5 => -1,
        6 => at + groups * random.i64(0..2),
        7 => random.i64(0..groups),
        8 if (at < groups / 2) == (half == 0) => half + random.i64(0..(groups / 2).max(1)),
        8 => at,
        9 => random.i64(0..groups) + groups * i64::from(at >= wanted / 2),
        10 => start,
        11 if wanted < groups => 4 * at + start % 4,
        11 => at / 4 + at % 4 * groups / 2,
        _ => random.i64(-1..2 * groups),
    };
    let spread = |group: i64| (0..size).map(move |at| if group < 0 { -1 } else { (group * size + at) % (2 * lanes) });
    (0..wanted).map(group).flat_map(spread).take(count as usize).collect()
}

/// A mask that keeps each lane in its half of a register, and mostly does the same in both.
fn within_halves(half: i64, random: &mut Rng) -> Vec<i64> {
    let low = mask(half, half, random);
    let high = if random.u8(..4) == 0 { mask(half, half, random) } else { low.clone() };
    let place = |start: i64| move |lane: i64| if lane < 0 { -1 } else { lane / half * 2 * half + start + lane % half };
    low.into_iter().map(place(0)).chain(high.into_iter().map(place(half))).collect()
}
