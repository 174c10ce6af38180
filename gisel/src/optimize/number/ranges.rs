//! What one comparison says of another.

use crate::IntPredicate::{self, *};

/// The numbers from `start` on, which wrap around.
#[derive(Clone, Copy)]
struct Range {
    start: u128,
    length: u128,
    /// How many numbers the type has.
    modulus: u128,
}

impl Range {
    /// The numbers of `bits` bits, which is at most 64, for which `predicate` holds against `bound`.
    fn of(predicate: IntPredicate, bound: i64, bits: u32) -> Range {
        let modulus = 1 << bits;
        let least = if predicate.is_signed() { modulus / 2 } else { 0 };
        let below = (bound as u128).wrapping_sub(least) & (modulus - 1);
        let (start, length) = match predicate.unsigned() {
            Eq => (below, 1),
            Ne => (below + 1, modulus - 1),
            Ult => (0, below),
            Ule => (0, below + 1),
            Ugt => (below + 1, modulus - below - 1),
            _ => (below, modulus - below),
        };
        Range { start: start + least, length, modulus }
    }

    fn includes(self, other: Range) -> bool {
        self.length == self.modulus
            || (other.start.wrapping_sub(self.start) & (self.modulus - 1)) + other.length <= self.length
    }
}

/// The outcome of `x ASKED y`, if it follows from `x KNOWN bound`.
pub fn between_bounds(known: (IntPredicate, i64), (asked, y): (IntPredicate, i64), bits: u32) -> Option<bool> {
    let possible = Range::of(known.0, known.1, bits);
    decide(asked, |predicate| Range::of(predicate, y, bits).includes(possible))
}

/// Whether `predicate` holds of two numbers of `bits` bits.
pub fn holds(predicate: IntPredicate, x: i64, y: i64, bits: u32) -> bool {
    Range::of(predicate, y, bits).includes(Range::of(Eq, x, bits))
}

/// The outcome of `x ASKED y`, if it follows from `x KNOWN y`.
pub fn between_predicates(known: IntPredicate, asked: IntPredicate) -> Option<bool> {
    decide(asked, |predicate| outcomes(known) & !outcomes(predicate) == 0)
}

fn decide(asked: IntPredicate, is_implied: impl Fn(IntPredicate) -> bool) -> Option<bool> {
    if is_implied(asked) { Some(true) } else { is_implied(asked.inverse()).then_some(false) }
}

/// A bit for each way in which two numbers can compare that `predicate` accepts: equal, or in one of the four
/// combinations of a signed and an unsigned order.
fn outcomes(predicate: IntPredicate) -> u8 {
    const EQUAL: u8 = 0b10000;
    let (less, greater) = if predicate.is_signed() { (0b0011, 0b1100) } else { (0b0101, 0b1010) };
    match predicate.unsigned() {
        Eq => EQUAL,
        Ne => less | greater,
        Ult => less,
        Ule => less | EQUAL,
        Ugt => greater,
        _ => greater | EQUAL,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NUMBERS: std::ops::Range<i64> = -4..4;

    fn by_rust(predicate: IntPredicate, x: i64, y: i64) -> bool {
        let order = if predicate.is_signed() { x.cmp(&y) } else { (x as u64).cmp(&(y as u64)) };
        [order.is_eq(), order.is_ne(), order.is_gt(), order.is_ge(), order.is_lt(), order.is_le()]
            [predicate.unsigned() as usize]
    }

    /// The one outcome among `all`, if there is one.
    fn unanimous(mut all: impl Iterator<Item = bool>) -> Option<bool> {
        all.next().filter(|&first| all.all(|other| other == first))
    }

    #[test]
    fn every_implication_on_three_bits_is_found_and_right() {
        let pairs = || NUMBERS.flat_map(|x| NUMBERS.map(move |y| (x, y)));
        for (&known, &asked) in IntPredicate::ALL.iter().flat_map(|p| IntPredicate::ALL.iter().map(move |q| (p, q))) {
            let outcomes = pairs().filter(|&(x, y)| by_rust(known, x, y)).map(|(x, y)| by_rust(asked, x, y));
            assert_eq!(between_predicates(known, asked), unanimous(outcomes), "{known} {asked}");
            for (bound, y) in pairs() {
                assert_eq!(holds(asked, bound, y, 3), by_rust(asked, bound, y));
                let possible: Vec<i64> = NUMBERS.filter(|&x| by_rust(known, x, bound)).collect();
                let expected = unanimous(possible.iter().map(|&x| by_rust(asked, x, y)));
                assert!(possible.is_empty() || between_bounds((known, bound), (asked, y), 3) == expected);
            }
        }
    }
}
