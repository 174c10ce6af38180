//! Edge values of each type.

use fastrand::Rng;
use gisel::{BigUint, Type};

fn bit(at: u32) -> BigUint {
    BigUint::from(1u8) << at
}

/// Values of the scalar `ty` at which operations tend to go wrong, and a few random ones.
pub fn edges(ty: Type, random: &mut Rng) -> Vec<BigUint> {
    if ty.is_float() { floats(ty, random) } else { integers(ty.bits(), random) }
}

fn integers(bits: u32, random: &mut Rng) -> Vec<BigUint> {
    let small = [0, 1, 2, 3, 8, 127, 200, bits - 1, bits, bits / 2].map(BigUint::from);
    let top =
        [bit(bits) - 1u8, bit(bits + 1) - 2u8, bit(bits - 1), bit(bits - 1) - 1u8, bit(bits - 1) + 1u8, bit(bits / 2)];
    // These two lie just past a tie of f32 and of bf16, where rounding twice goes wrong.
    let ties = [24, 8].map(|precision| bit(bits.max(2) - 2) + bit(bits.saturating_sub(2 + precision)) + 1u8);
    let noise = [(); 3].map(|()| BigUint::from_bytes_le(&[(); 64].map(|()| random.u8(..))));
    small.into_iter().chain(top).chain(ties).chain(noise).map(|number| number % bit(bits)).collect()
}

fn floats(ty: Type, random: &mut Rng) -> Vec<BigUint> {
    let format = ty.format();
    let bias = format.bias() as u128;
    let places = format.precision - 1;
    let top = 2 * bias + 1;
    let half = 1u128 << (places - 1);
    let full = (1u128 << places) - 1;
    let mut fields = vec![(0, 0), (0, 1), (0, full), (1, 0), (top - 1, full), (top, 0), (top, half), (top, 1)];
    fields.extend([
        (bias, 0),
        (bias, 1),
        (bias - 1, 0),
        (bias - 1, full),
        (bias - 2, full),
        (bias, half),
        (bias + 1, half / 2),
    ]);
    fields.extend([7, 15, 31, 63, 64, 127, places.into()].map(|power| ((bias + power).min(top - 1), 0)));
    fields.extend([8, 11, 24].map(|precision| (bias, 1 << places.saturating_sub(precision) | 1)));
    fields.extend([(); 4].map(|()| (bias + random.u128(..12) - 4, random.u128(..=full))));
    let encode = |(at, &(exponent, fraction)): (usize, &(u128, u128))| {
        let leading = u128::from(format.stores_leading_bit() && exponent != 0) << places;
        let bits = exponent << format.exponent_shift() | leading | fraction;
        [Some(bits), (at % 2 == 0 || at == 5).then_some(bits | 1 << (format.bits - 1))]
    };
    fields.iter().enumerate().flat_map(encode).flatten().map(BigUint::from).collect()
}

/// The least and the greatest number of each narrower type, signed and unsigned, with their neighbours.
pub fn limits() -> impl Iterator<Item = i64> {
    let powers = [0, 7, 8, 15, 16, 31, 32, 63].into_iter().flat_map(|bits| [1i64 << bits, -1 << bits]);
    powers.flat_map(|power| [0, -1, 1].map(|step| power.wrapping_add(step)))
}

/// The edges, and many more for a sweep: the neighbours of powers of two, and for floats those of halves too.
pub fn many_edges(ty: Type) -> Vec<BigUint> {
    let mut all = edges(ty, &mut Rng::with_seed(0));
    let width = ty.bits();
    let around = |middle: BigUint| [&middle + bit(width) - 1u8, &middle + 1u8, middle].map(|own| own % bit(width));
    if ty.is_float() {
        // The x87 format's leading bit is left out while a neighbour is taken.
        let magnitudes = float_landmarks(ty).into_iter().flat_map(around).map(|own| with_leading_bit(ty, own));
        all.extend(magnitudes.flat_map(|magnitude| [&magnitude | bit(width - 1), magnitude]));
    } else {
        let powers = (0..width).filter(|at| width <= 64 || *at < 8 || (at + 1) % 32 < 3 || at + 2 >= width).map(bit);
        all.extend(powers.flat_map(|power| [bit(width) - &power, power]).flat_map(around));
    }
    all.sort();
    all.dedup();
    all
}

/// The powers of two at which some integer or float format ends, and halves up to the last one that `ty` has.
fn float_landmarks(ty: Type) -> Vec<BigUint> {
    let format = ty.format();
    let precision = i64::from(format.precision);
    let ends = Type::FLOATS.map(|own| own.format()).into_iter().flat_map(|own| {
        let precision = i64::from(own.precision);
        [own.bias(), own.bias() + 1, 1 - own.bias(), 1 - own.bias() - precision, precision - 1, precision]
    });
    let powers = (-2..=3).chain([7, 8, 15, 16, 31, 32, 63, 64]).chain(ends).map(|exponent| (1, exponent));
    let halves = [3, 5, 7, (1 << (precision - 1)) + 1, (1 << precision) - 1].map(|odd: u128| (odd, -1));
    let encode = |(significand, exponent): (u128, i64)| {
        let field = exponent + i64::from(significand.ilog2()) + format.bias();
        let aligned = significand << (format.precision - 1 - significand.ilog2());
        let fraction = aligned & ((1 << (precision - 1)) - 1);
        match field {
            _ if field > 2 * format.bias() || field <= 1 - precision => None,
            1.. => Some((field as u128) << (precision - 1) | fraction),
            _ => Some(aligned >> (1 - field)),
        }
    };
    powers.chain(halves).filter_map(encode).map(BigUint::from).collect()
}

fn with_leading_bit(ty: Type, bits: BigUint) -> BigUint {
    let format = ty.format();
    let places = format.precision - 1;
    let exponent = &bits >> places;
    let leading = if format.stores_leading_bit() && exponent.bits() > 0 { bit(places) } else { BigUint::ZERO };
    exponent << format.exponent_shift() | leading | (bits % bit(places))
}

/// A number from a quarter up to four, on which every approximation is near.
pub(crate) fn moderate(ty: Type, random: &mut Rng) -> BigUint {
    let format = ty.format();
    let exponent = format.bias() as u128 + random.u128(..4) - 2;
    let leading = u128::from(format.stores_leading_bit());
    let sign = u128::from(random.u8(..4) == 0) << (format.bits - 1);
    // The domains of functions end at powers of two.
    let fraction = if random.u8(..4) == 0 { 0 } else { random.u128(..1 << (format.precision - 1)) };
    (sign | exponent << format.exponent_shift() | leading << (format.precision - 1) | fraction).into()
}

/// The float that has `bits`, near enough to compare approximations.
pub(crate) fn to_f64(ty: Type, bits: &BigUint) -> f64 {
    let format = ty.format();
    let bits = u128::try_from(bits).unwrap_or_default();
    let field = (bits >> format.exponent_shift()) as i64 & (2 * format.bias() + 1);
    let places = format.precision - 1;
    let fraction = (bits & ((1 << places) - 1)) as f64 / (1u128 << places) as f64;
    let magnitude = match field {
        0 => fraction * ((1 - format.bias()) as f64).exp2(),
        _ if field > 2 * format.bias() => [f64::NAN, f64::INFINITY][usize::from(fraction == 0.0)],
        _ => (1.0 + fraction) * ((field - format.bias()) as f64).exp2(),
    };
    if bits >> (format.bits - 1) == 1 { -magnitude } else { magnitude }
}
