//! Shuffles within 128 bits: the masks that a short sequence serves, and how others are made of those.

use crate::features::*;
use gisel::dsl::Field;
use gisel::generic::G_SHUFFLE_VECTOR;
use gisel::{Builder, Function, Inst, Query, Type, Value, emit};

/// The immediate of `pshuflw` or `pshufhw` that leaves each lane where it is.
const IN_ORDER: u8 = 0b11_10_01_00;

/// For each byte of the result, the byte of the two operands that it takes, if it matters.
#[derive(Clone, Copy)]
struct Mask([Option<u8>; 16]);

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Copy,
    /// Lanes of so many bytes in turn, from the low or the high halves.
    Low(u8),
    High(u8),
    /// The even lanes of so many bytes.
    Even(u8),
    Doublewords,
    LowWords,
    HighWords,
    /// Two doublewords from each operand.
    Pairs,
    /// Sixteen bytes in a row, or those of them that the first operand has.
    Window,
    Tail,
    Blend,
    Bytes,
}

/// A shuffle that one rule selects.
#[derive(Clone, Copy)]
pub struct Plan {
    pub form: Form,
    pub first: Value,
    pub second: Value,
    pub immediate: u8,
    /// The constant that `Blend` and `Bytes` need.
    pub control: [u8; 16],
}

impl Mask {
    /// The mask of a shuffle of 128-bit vectors, and its operands. If it only reads one, that is both.
    fn of(function: &Function, inst: Inst) -> Option<(Mask, Value, Value)> {
        let [ty, from] = function.type_parameters(inst);
        let (a, b, lanes) = G_SHUFFLE_VECTOR::operands(function, inst, false);
        let size = Some(ty.element().bytes() as usize)
            .filter(|_| ty == from && ty.total_bits() == 128 && ty.bits() % 8 == 0)?;
        let byte = |at: usize| {
            u8::try_from(i64::read(lanes.of(function)[at / size]).saturating_mul(size as i64))
                .ok()
                .filter(|&start| start < 32)
                .map(|start| start + (at % size) as u8)
        };
        let mask = Mask(std::array::from_fn(byte));
        let reads = |side| mask.0.iter().flatten().any(|&byte| byte / 16 == side);
        let only = if reads(0) { a } else { b };
        Some(if reads(0) && reads(1) && a != b {
            (mask, a, b)
        } else {
            (mask.map(|_, byte| Some(byte % 16)), only, only)
        })
    }

    fn map(self, change: impl Fn(u8, u8) -> Option<u8>) -> Mask {
        Mask(std::array::from_fn(|at| change(at as u8, self.0[at]?)))
    }

    /// The lanes of `size` bytes that the result takes, if it takes them whole.
    fn lanes(self, size: u8) -> Option<Vec<Option<u8>>> {
        let lane = |bytes: &[Option<u8>]| {
            let found = bytes.iter().flatten().next().map(|byte| byte / size);
            (0..)
                .zip(bytes)
                .all(|(at, byte)| byte.is_none_or(|byte| Some(byte) == found.map(|lane| lane * size + at)))
                .then_some(found)
        };
        self.0.chunks(size.into()).map(lane).collect()
    }

    /// The form, where bytes whose numbers agree modulo `period` are the same.
    fn form(self, period: u8) -> Option<(Form, u8)> {
        let is = |source: &dyn Fn(u8) -> u8| {
            (0..).zip(self.0).all(|(at, byte)| byte.is_none_or(|byte| byte == source(at) % period))
        };
        let order =
            |lanes: &[Option<u8>]| (0..).zip(lanes).map(|(at, lane)| (lane.unwrap_or(at) % 4) << (2 * at)).sum();
        let within =
            |lanes: &[Option<u8>], first: u8| lanes.iter().flatten().all(|lane| (first..first + 4).contains(lane));
        if is(&|at| at) {
            return Some((Form::Copy, 0));
        } else if let Some(lanes) = self.lanes(4).filter(|_| period == 16) {
            return Some((Form::Doublewords, order(&lanes)));
        }
        for size in [1, 2, 4, 8] {
            let turns = |at: u8| at / size % 2 * 16 + at / size / 2 * size + at % size;
            match size {
                _ if is(&turns) => return Some((Form::Low(size), 0)),
                _ if is(&|at| turns(at) + 8) => return Some((Form::High(size), 0)),
                ..4 if is(&|at| at / size * size + at) => return Some((Form::Even(size), 0)),
                _ => {}
            }
        }
        if let Some(lanes) = self.lanes(4).filter(|lanes| within(&lanes[..2], 0) && within(&lanes[2..], 4)) {
            return Some((Form::Pairs, order(&lanes)));
        } else if let Some(lanes) = self.lanes(2).filter(|lanes| within(&lanes[..4], 0) && within(&lanes[4..], 4)) {
            match (order(&lanes[..4]), order(&lanes[4..])) {
                (low, IN_ORDER) => return Some((Form::LowWords, low)),
                (IN_ORDER, high) => return Some((Form::HighWords, high)),
                _ => {}
            }
        }
        let start = (1..16).find(|start| is(&|at| at + start));
        let is_tail = |start: u8| self.0[16 - usize::from(start)..].iter().all(Option::is_none);
        let window = start.map(|start| (if is_tail(start) { Form::Tail } else { Form::Window }, start));
        window.or_else(|| {
            (0..).zip(self.0).all(|(at, byte)| byte.is_none_or(|byte| byte % 16 == at)).then_some((Form::Blend, 0))
        })
    }
}

pub fn plan(function: &Function, inst: Inst, has_pshufb: bool) -> Option<Plan> {
    let (mask, a, b) = Mask::of(function, inst)?;
    let with = |mask: Mask, first, second| {
        let (form, immediate) =
            mask.form(if a == b { 16 } else { 32 }).or((a == b && has_pshufb).then_some((Form::Bytes, 0)))?;
        let control =
            mask.0.map(|byte| byte.map_or(0, |byte| if form == Form::Bytes { byte } else { byte / 16 * 0xff }));
        Some(Plan { form, first, second, immediate, control })
    };
    with(mask, a, b).or_else(|| with(mask.map(|_, byte| Some(byte ^ 16)), b, a).filter(|_| a != b))
}

pub fn is_native(query: &Query) -> bool {
    plan(query.function(), query.inst(), query.has(SSSE3.bits())).is_some()
}

/// How to make a shuffle of one operand from simpler ones, without `pshufb`.
enum Recipe {
    Then(Mask, Mask),
    /// A shuffle of words, whose bytes then change places.
    Swapped(Mask),
}

fn recipe(mask: Mask) -> Option<Recipe> {
    let doubled = |half: u8| Mask(std::array::from_fn(|at| Some(half * 8 + at as u8 / 2)));
    let Some(words) = mask.lanes(2) else {
        let swapped = mask.map(|_, byte| Some(byte ^ 1));
        let half = mask.0.iter().flatten().next()? / 8;
        let of_doubled = mask.map(|at, byte| Some(byte % 8 * 2 + at % 2));
        let in_half = mask.0.iter().flatten().all(|byte| byte / 8 == half);
        return match swapped.lanes(2) {
            Some(_) => is_made(swapped).then_some(Recipe::Swapped(swapped)),
            None => (in_half && of_doubled.lanes(2).is_some() && is_made(of_doubled))
                .then_some(Recipe::Then(doubled(half), of_doubled)),
        };
    };
    if (0..).zip(&words).all(|(at, word)| word.is_none_or(|word| word / 4 == at / 4)) {
        let keeping =
            |half: u8| Mask(std::array::from_fn(|at| if at as u8 / 8 == half { Some(at as u8) } else { mask.0[at] }));
        return Some(Recipe::Then(keeping(1), keeping(0)));
    }
    // Each half of the result gathers the two doublewords that its words lie in.
    let mut gathered = [None; 4];
    let mut second = mask;
    for (at, byte) in second.0.iter_mut().enumerate().filter_map(|(at, byte)| Some((at, byte.as_mut()?))) {
        let place =
            (at / 8 * 2..at / 8 * 2 + 2).find(|&place| *gathered[place].get_or_insert(*byte / 4) == *byte / 4)?;
        *byte = place as u8 * 4 + *byte % 4;
    }
    Some(Recipe::Then(Mask(std::array::from_fn(|at| Some(gathered[at / 4]? * 4 + at as u8 % 4))), second))
}

fn is_made(mask: Mask) -> bool {
    mask.form(16).is_some() || recipe(mask).is_some()
}

fn side(mask: Mask, side: u8) -> Mask {
    mask.map(|_, byte| (byte / 16 == side).then_some(byte % 16))
}

/// Whether [`compose`] serves a shuffle that is not native.
pub fn is_composite(query: &Query) -> bool {
    let sides = |(mask, ..): (Mask, Value, Value)| [0, 1].into_iter().all(|which| is_made(side(mask, which)));
    Mask::of(query.function(), query.inst()).is_some_and(|found| query.has(SSSE3.bits()) || sides(found))
}

pub fn compose(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let Some((mask, x, y)) = Mask::of(b.function(), inst) else { return };
    let bytes = Type::I8.vector(16);
    let is_unary = x == y;
    let x = b.reinterpret(bytes, x);
    let y = b.reinterpret(bytes, y);
    let apply =
        |b: &mut Builder, x, y, mask: Mask| b.shuffle_vector(x, y, &mask.0.map(|byte| byte.map_or(-1, i32::from)));
    let result = match is_unary.then(|| recipe(mask)).flatten() {
        Some(Recipe::Then(first, second)) => {
            let halfway = apply(b, x, x, first);
            apply(b, halfway, halfway, second)
        }
        Some(Recipe::Swapped(mask)) => {
            let moved = apply(b, x, x, mask);
            let words = b.bitcast(Type::I16.vector(8), moved);
            emit!(b, or(shl(words, 8), lshr(words, 8)))
        }
        None => {
            let (x, y) = (apply(b, x, x, side(mask, 0)), apply(b, y, y, side(mask, 1)));
            apply(b, x, y, mask.map(|at, byte| Some(byte / 16 * 16 + at)))
        }
    };
    results.push(b.reinterpret(ty, result));
}
