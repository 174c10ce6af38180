//! Shuffles of XMM registers.

use super::{Form, Plan, order};
use crate::features::*;
use gisel::{Builder, Function, Inst, Query, Type, Value, emit};

type Mask = super::Mask<16>;

/// The immediate of `pshuflw` or `pshufhw` that leaves each lane where it is.
const IN_ORDER: u8 = 0b11_10_01_00;

impl Mask {
    /// The form, where bytes whose numbers agree modulo `period` are the same.
    pub(super) fn form(self, period: u8) -> Option<(Form, u8)> {
        let is = |source: &dyn Fn(u8) -> u8| self.all(|at, byte| byte == source(at) % period);
        let within =
            |lanes: &[Option<u8>], first: u8| lanes.iter().flatten().all(|lane| (first..first + 4).contains(lane));
        if is(&|at| at) {
            return Some((Form::Copy, 0));
        } else if let Some(lanes) = self.lanes(4).filter(|_| period == 16) {
            return Some((Form::Doublewords, order(&lanes)));
        }
        let start = (1..16).find(|start| is(&|at| at + start));
        let is_tail = |start: u8| self.0[16 - usize::from(start)..].iter().all(Option::is_none);
        // One shift is shorter than a pack.
        let packs = !start.is_some_and(is_tail);
        for size in [1, 2, 4, 8] {
            let turns = |at: u8| at / size % 2 * 16 + at / size / 2 * size + at % size;
            match size {
                _ if is(&turns) => return Some((Form::Low(size), 0)),
                _ if is(&|at| turns(at) + 8) => return Some((Form::High(size), 0)),
                ..4 if packs && is(&|at| at / size * size + at) => return Some((Form::Even(size), 0)),
                ..4 if packs && is(&|at| at / size * size + size + at) => return Some((Form::Odd(size), 0)),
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
        let window = start.map(|start| (if is_tail(start) { Form::Tail } else { Form::Window }, start));
        let blend = || self.blend().map_or((Form::Blend(1), 0), |choices| (Form::Blend(2), choices));
        window.or_else(|| (self == self.in_place()).then(blend))
    }
}

pub fn plan(function: &Function, inst: Inst, has_pshufb: bool) -> Option<Plan<16>> {
    let (mask, a, b) = Mask::of(function, inst)?;
    let with = |mask: Mask, first, second| {
        let (form, immediate) = match mask.form(if a == b { 16 } else { 32 }) {
            None | Some((Form::Even(_) | Form::Odd(_), _)) if a == b && has_pshufb => (Form::Bytes, 0),
            found => found?,
        };
        Some(Plan { form, first, second, immediate, mask })
    };
    let either = |mask: Mask, x, y| with(mask, x, y).or_else(|| with(mask.swapped(), y, x).filter(|_| x != y));
    let clearing = Mask::with_zeros(function, inst).and_then(|(mask, x, zero)| {
        let simple = mask.refillings().find_map(|own| either(own, x, zero).filter(|plan| plan.form != Form::Blend(1)));
        simple.or(has_pshufb.then_some(Plan { form: Form::Bytes, first: x, second: zero, immediate: 0, mask }))
    });
    clearing.or_else(|| either(mask, a, b))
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
    let doubled = |half: u8| Mask::from_fn(|at| Some(half * 8 + at / 2));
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
        let keeping = |half: u8| Mask::from_fn(|at| if at / 8 == half { Some(at) } else { mask.0[usize::from(at)] });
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
    Some(Recipe::Then(Mask::from_fn(|at| Some(gathered[usize::from(at / 4)]? * 4 + at % 4)), second))
}

fn is_made(mask: Mask) -> bool {
    mask.form(16).is_some() || recipe(mask).is_some()
}

/// Whether [`compose`] serves a shuffle that is not native.
pub fn is_composite(query: &Query) -> bool {
    let sides = |(mask, ..): (Mask, Value, Value)| [0, 1].into_iter().all(|which| is_made(mask.side(which)));
    Mask::of(query.function(), query.inst()).is_some_and(|found| query.has(SSSE3.bits()) || sides(found))
}

pub fn compose(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let function = b.function();
    let Some((mask, x, y)) = Mask::with_zeros(function, inst).or_else(|| Mask::of(function, inst)) else { return };
    let bytes = Type::I8.vector(16);
    let is_unary = x == y;
    let x = b.reinterpret(bytes, x);
    let y = b.reinterpret(bytes, y);
    let result = match is_unary.then(|| recipe(mask)).flatten() {
        Some(Recipe::Then(first, second)) => {
            let halfway = first.apply(b, x, x);
            second.apply(b, halfway, halfway)
        }
        Some(Recipe::Swapped(mask)) => {
            let moved = mask.apply(b, x, x);
            let words = b.bitcast(Type::I16.vector(8), moved);
            emit!(b, or(shl(words, 8), lshr(words, 8)))
        }
        None => {
            let x = mask.side(0).apply(b, x, x);
            let y = mask.side(1).apply(b, y, y);
            mask.in_place().apply(b, x, y)
        }
    };
    results.push(b.reinterpret(ty, result));
}

/// Whether a shuffle of two operands moves whole doublewords.
pub fn moves_doublewords(query: &Query) -> bool {
    Mask::of(query.function(), query.inst()).is_some_and(|(mask, x, y)| x != y && mask.lanes(4).is_some())
}

/// Such a shuffle as a `shufps` and a `pshufd` if it takes two lanes of each operand. Otherwise it is a `shufps`, after
/// another for each half of the result that reads both operands.
pub fn by_pairs(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let Some((mask, x, y)) = Mask::of(b.function(), inst) else { return };
    let lanes = mask.lanes(4).unwrap_or_default();
    let operands = [x, y].map(|own| b.reinterpret(Type::I32.vector(4), own));
    let from = |side: u8| {
        lanes.iter().flatten().filter(|&&lane| lane / 4 == side).map(|&lane| lane.into()).collect::<Vec<i32>>()
    };
    if let (&[first, second], &[third, fourth]) = (&from(0)[..], &from(1)[..]) {
        let gathered = [first, second, third, fourth];
        let place =
            |lane: &Option<u8>| gathered.iter().position(|&own| Some(own) == lane.map(i32::from)).unwrap_or(0) as i32;
        let both = b.shuffle_vector(operands[0], operands[1], &gathered);
        return results
            .push(emit!(b, reinterpret(ty, shuffle_vector(both, both, &lanes.iter().map(place).collect::<Vec<_>>()))));
    }
    let [low, high] = [&lanes[..2], &lanes[2..]].map(|pair| {
        let [first, second] = [pair[0].or(pair[1]), pair[1].or(pair[0])].map(|lane| i32::from(lane.unwrap_or(0)));
        let [from_first, from_second] = [first, second].map(|lane| operands[lane as usize / 4]);
        match from_first == from_second {
            true => (from_first, first % 4, second % 4),
            false => (b.shuffle_vector(from_first, from_second, &[first % 4, -1, 4 + second % 4, -1]), 0, 2),
        }
    });
    results.push(emit!(b, reinterpret(ty, shuffle_vector(low.0, high.0, &[low.1, low.2, 4 + high.1, 4 + high.2]))));
}
