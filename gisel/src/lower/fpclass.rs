//! Lowerings of `G_IS_FPCLASS`, for a target's tables to choose from.

use super::bits;
use super::words::{self, Words};
use crate::IntPredicate::*;
use crate::generic::G_IS_FPCLASS;
use crate::{Builder, FloatPredicate, FpClass, Inst, Query, Type, Value, emit};

/// The key of an f80 is an i32 that has its sign and exponent, its quiet bit, and a bit for the rest of its fraction.
const X87_EXPONENT_SHIFT: u32 = 16;
const X87_QUIET: u32 = 1 << (X87_EXPONENT_SHIFT - 1);
const X87_LEAST_NORMAL: u32 = 1 << X87_EXPONENT_SHIFT;
const X87_SIGNALING_NAN: u32 = 0x7fff << X87_EXPONENT_SHIFT | 1;
/// The position of the quiet bit in an f80.
const X87_QUIET_POSITION: u32 = 62;

/// The classes of each sign, in the order of their encodings.
const POSITIVE: [FpClass; 6] = [
    FpClass::POSITIVE_ZERO,
    FpClass::POSITIVE_SUBNORMAL,
    FpClass::POSITIVE_NORMAL,
    FpClass::POSITIVE_INFINITY,
    FpClass::SIGNALING_NAN,
    FpClass::QUIET_NAN,
];

/// Whether the instruction is a test for NaN or its opposite that may be a compare: exceptions are ignored.
pub fn is_quiet_nan_test(query: &Query) -> bool {
    let (_, mask) = G_IS_FPCLASS::operands(query.function(), query.inst(), false);
    !query.is_strict() && (mask == FpClass::NAN || mask == !FpClass::NAN)
}

/// Compares the operand with itself. Use it where [`is_quiet_nan_test`] holds.
pub fn by_compare(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (x, mask) = G_IS_FPCLASS::operands(b.function(), inst, false);
    results.push(b.fcmp(if mask == FpClass::NAN { FloatPredicate::Uno } else { FloatPredicate::Ord }, x, x));
}

/// Tests ranges of the encoding, which raises nothing and does not depend on the denormal mode.
///
/// Each class is an interval of the bits, and the intervals form a ring. Neighbours in the mask merge into one range,
/// and a range that wraps around is the inverse of the mask's gap. With the sign shifted out, the ring is half as long.
pub(crate) fn by_integer_tests(b: &mut Builder, x: Value, mask: FpClass) -> Value {
    test_ranges(b, x, mask, key)
}

/// The default lowering for a scalar f64, with no 64-bit integer: the low word only matters as zero or not.
pub fn by_words(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (x, mask) = G_IS_FPCLASS::operands(b.function(), inst, false);
    results.push(test_ranges(b, x, mask, |b, x| {
        let Words { high, low, .. } = Words::of(b, x);
        (low.map_or(high, |low| bits::sticky(b, high, low)), words::exponent_shift(ty))
    }));
}

fn test_ranges(b: &mut Builder, x: Value, mask: FpClass, key: impl Fn(&mut Builder, Value) -> (Value, u32)) -> Value {
    if mask.is_empty() || mask.is_all() {
        return b.int(b.ty(x).with_element(Type::I1), -i64::from(mask.is_all()));
    }
    let (key, exponent_shift) = key(b, x);
    let (folded, plain) = plan(mask, b.ty(key).bits(), exponent_shift);
    let doubled = b.add(key, key);
    let tests = folded.iter().map(|range| (range, doubled, 2)).chain(plain.iter().map(|range| (range, key, 1)));
    let tests: Vec<Value> = tests.map(|(range, key, step)| range.test(b, key, step)).collect();
    tests[1..].iter().fold(tests[0], |any, &test| b.or(any, test))
}

/// The ranges to test with the sign shifted out, and those to test with it in place.
fn plan(mask: FpClass, width: u32, exponent_shift: u32) -> (Vec<Range>, Vec<Range>) {
    let sign = 1u64 << (width - 1);
    let infinity = sign - (1 << exponent_shift);
    let starts = [0, 1, 1 << exponent_shift, infinity, infinity + 1, infinity + (1 << (exponent_shift - 1))];
    let positive = || starts.into_iter().zip(POSITIVE);
    let signed: Vec<_> = positive().chain(positive().map(|(start, class)| (start + sign, class.negated()))).collect();
    let unsigned: Vec<_> = positive().map(|(start, class)| (start << 1, class | class.negated())).collect();

    let symmetric = mask & mask.negated();
    let (mut plain, mut folded) = (ranges(&signed, mask), ranges(&unsigned, symmetric));
    let uncovered = |range: &Range| !symmetric.contains(range.classes);
    if folded.len() + plain.iter().filter(|range| uncovered(range)).count() < plain.len() {
        plain.retain(uncovered);
    } else {
        folded.clear();
    }
    (folded, plain)
}

/// How much work a test of `mask` is, for comparing masks.
pub(crate) fn effort(mask: FpClass) -> usize {
    let (folded, plain) = plan(mask, 32, 23);
    if mask == FpClass::NAN || mask == !FpClass::NAN {
        1
    } else {
        2 * (folded.len() + plain.len()) + folded.len().min(1)
    }
}

/// An integer of at most 64 bits that is laid out as an IEEE float of the class of `x`, and where its exponent starts.
fn key(b: &mut Builder, x: Value) -> (Value, u32) {
    let ty = b.ty(x);
    let raw = b.to_bits(x);
    let format = ty.format();
    let word = ty.with_element(Type::I64);
    let int = ty.with_element(Type::I32);
    if format.bits <= 64 {
        return (raw, format.exponent_shift());
    }
    let (low, high) = emit!(b, (trunc(word, raw), lshr(raw, 64)));
    if !format.stores_leading_bit() {
        return (emit!(b, bits::sticky(trunc(word, high), low)), format.exponent_shift() - 64);
    }
    // A set leading bit makes a pseudo-denormal normal. A clear one under any exponent makes a signalling NaN.
    let (top, leading) = emit!(b, (shl(trunc(int, high), X87_EXPONENT_SHIFT), icmp(Slt, low, 0)));
    let quiet = emit!(b, and(trunc(int, lshr(low, X87_QUIET_POSITION - X87_QUIET.ilog2())), X87_QUIET));
    let fraction = emit!(b, bits::sticky(quiet, shl(low, u64::BITS - X87_QUIET_POSITION)));
    let (tiny, key) = emit!(b, (icmp(Eq, add(top, top), 0), or(top, fraction)));
    let with_leading = emit!(b, select(tiny, or(key, X87_LEAST_NORMAL), key));
    (emit!(b, select(leading, with_leading, select(tiny, key, X87_SIGNALING_NAN))), X87_EXPONENT_SHIFT)
}

/// The encodings from `start` up to but not including `end`, modulo the width.
struct Range {
    start: u64,
    end: u64,
    classes: FpClass,
}

/// The longest runs of `ring` that lie inside `mask`, which does not hold all of it.
fn ranges(ring: &[(u64, FpClass)], mask: FpClass) -> Vec<Range> {
    let at = |index: usize| ring[index % ring.len()];
    let inside = |index: usize| mask.contains(at(index).1);
    let firsts = (1..=ring.len()).filter(|&index| inside(index) && !inside(index - 1));
    let run = |first: usize| {
        let end = first + (first..).take_while(|&index| inside(index)).count();
        Range { start: at(first).0, end: at(end).0, classes: (first..end).map(|index| at(index).1).collect() }
    };
    firsts.map(run).collect()
}

impl Range {
    /// Whether `key`, which is a multiple of `step`, is in the range.
    fn test(&self, b: &mut Builder, key: Value, step: u64) -> Value {
        let sign = 1u64 << (b.ty(key).bits() - 1);
        let distance = |from: u64, to: u64| to.wrapping_sub(from) & (sign | (sign - 1));
        let (start, end) = (self.start as i64, self.end as i64);
        match self {
            _ if distance(self.start, self.end) == step => b.icmp(Eq, key, start),
            _ if distance(self.end, self.start) == step => b.icmp(Ne, key, end),
            Range { start: 0, .. } => b.icmp(Ult, key, end),
            Range { end: 0, .. } => b.icmp(Uge, key, start),
            _ if self.start == sign => b.icmp(Slt, key, end),
            _ if self.end == sign => b.icmp(Sge, key, start),
            _ => emit!(b, icmp(Ult, sub(key, start), end.wrapping_sub(start))),
        }
    }
}
