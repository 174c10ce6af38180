//! Integers of several words. The legalizer has widened each to a whole number of words before these run.

use super::vector::constant_field;
use crate::IntPredicate::{self, *};
use crate::dsl::Field;
use crate::generic::*;
use crate::{Builder, Function, KnownBits, Opcode, Type, Value, emit};

/// How many instructions deep the known bits of a factor are looked for.
const DEPTH: u32 = 2;

/// The words of `x`, lowest first.
pub fn words(b: &mut Builder, word: Type, x: Value) -> Vec<Value> {
    let count = b.ty(x).bits() / word.bits();
    let function = b.function();
    let x = function.resolve(x);
    // Those that are constants are given as such, for the steps that can do less with them.
    if let Some(merge) = function.definition(x).filter(|&inst| function.opcode(inst) == G_MERGE_VALUES)
        && function.type_parameters(merge)[1] == word
    {
        return function.operands(merge).iter().map(|&part| function.resolve(Value::read(part))).collect();
    }
    let known: Option<Vec<_>> =
        (0..count).map(|at| constant_field(function, x, at * word.bits(), word.bits())).collect();
    let first_zero = extended(function, x, G_ZEXT).map_or(count, |narrow| narrow.bits().div_ceil(word.bits()));
    if let Some(known) = known {
        return known.iter().map(|bits| b.bits(word, bits)).collect();
    }
    let mut all = b.build_many(G_UNMERGE_VALUES, &vec![word; count as usize], &[x.into()]);
    if first_zero < count {
        all[first_zero as usize..].fill(b.int(word, 0));
    }
    all
}

fn is_zero(b: &Builder, word: Value) -> bool {
    b.function().small_constant(word) == Some(0)
}

/// `G_AND`, `G_OR` or `G_XOR` of two words.
fn bitwise(b: &mut Builder, opcode: Opcode, x: Value, y: Value) -> Value {
    let neutral = if opcode == G_AND { -1 } else { 0 };
    for (own, other) in [(x, y), (y, x)] {
        match b.function().small_constant(own) {
            Some(number) if number == neutral => return other,
            Some(0) => return own,
            _ => {}
        }
    }
    b.build_from(opcode, b.ty(x), &[x, y])
}

pub fn join(b: &mut Builder, words: &[Value]) -> Value {
    b.build_from(G_MERGE_VALUES, Type::int(b.ty(words[0]).bits() * words.len() as u32), words)
}

fn pairs(b: &mut Builder, word: Type, x: Value, y: Value) -> Vec<(Value, Value)> {
    words(b, word, x).into_iter().zip(words(b, word, y)).collect()
}

pub fn each(b: &mut Builder, opcode: Opcode, word: Type, x: Value, y: Value) -> Value {
    let results: Vec<_> = pairs(b, word, x, y).into_iter().map(|(x, y)| bitwise(b, opcode, x, y)).collect();
    join(b, &results)
}

/// The words of `x`, with `None` for those that are known to be zero.
fn significant_words(b: &mut Builder, word: Type, x: Value) -> Vec<Option<Value>> {
    let function = b.function();
    let bits = match (function.constant_bits(x), extended(function, x, G_ZEXT)) {
        (Some(number), _) => number.bits() as u32,
        (_, Some(narrow)) => narrow.bits(),
        _ => KnownBits::of(function, x, DEPTH).active_bits(),
    };
    let count = bits.div_ceil(word.bits()) as usize;
    let all = words(b, word, x);
    all.into_iter().enumerate().map(|(at, own)| (at < count && !is_zero(b, own)).then_some(own)).collect()
}

/// The type that `extension` has made `x` from.
fn extended(function: &Function, x: Value, extension: Opcode) -> Option<Type> {
    function
        .definition(x)
        .filter(|&inst| function.opcode(inst) == extension)
        .map(|inst| function.type_parameters(inst)[1])
}

macro_rules! ripple {
    ($($name:ident = $pair:ident, $first:ident, $next:ident, commutes = $commutes:literal;)*) => {$(
        pub fn $name(b: &mut Builder, word: Type, x: Value, y: Value) -> Value {
            let mut pairs = pairs(b, word, x, y);
            // An instruction takes a constant as its second operand.
            for (x, y) in pairs.iter_mut().filter(|_| $commutes) {
                if b.function().floating(*x).is_some() {
                    std::mem::swap(x, y);
                }
            }
            if let [low, high] = pairs[..] {
                let (low, high) = b.$pair(low.0, high.0, low.1, high.1);
                return join(b, &[low, high]);
            }
            let (lowest, mut carry) = b.$first(pairs[0].0, pairs[0].1);
            let mut results = vec![lowest];
            for &(x, y) in &pairs[1..] {
                let (result, out) = b.$next(x, y, carry);
                results.push(result);
                carry = out;
            }
            join(b, &results)
        }
    )*};
}

ripple! {
    add = add_pair, uaddo, uadde, commutes = true;
    sub = sub_pair, usubo, usube, commutes = false;
}

/// The most words of a product whose rows are all written out.
const UNROLLED: usize = 8;

/// Adds `x * y` to `sums`, where `None` is zero. A word of a product plus two more words cannot overflow two words.
fn add_row(b: &mut Builder, sums: &mut [Option<Value>], x: Value, y: &[Option<Value>]) {
    let Some((top, lower)) = sums.split_last_mut() else { return };
    let zero = b.int(b.ty(x), 0);
    let mut carry = None;
    for (sum, &y) in lower.iter_mut().zip(y) {
        let mut pair = y.map(|y| b.umul_pair(x, y));
        for addend in [*sum, carry].into_iter().flatten() {
            pair = Some(pair.map_or((addend, zero), |(low, high)| b.add_pair(low, high, addend, zero)));
        }
        *sum = pair.map(|(low, _)| low);
        carry = pair.map(|(_, high)| high).filter(|&high| high != zero);
    }
    let product = y[lower.len()].map(|y| b.mul(x, y));
    *top = [product, *top, carry].into_iter().flatten().reduce(|sum, addend| b.add(sum, addend));
}

/// Long multiplication. A wide one is a loop over its rows, so that its code is linear in the width.
pub fn mul(b: &mut Builder, word: Type, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let is_signed_word = |own| extended(b.function(), own, G_SEXT).is_some_and(|narrow| narrow.bits() <= word.bits());
    if ty.bits() == 2 * word.bits() && is_signed_word(x) && is_signed_word(y) {
        let (low, high) = emit!(b, smul_pair(trunc(word, x), trunc(word, y)));
        return join(b, &[low, high]);
    }
    let factors = significant_words(b, word, x);
    let y = significant_words(b, word, y);
    let join_sums = |b: &mut Builder, sums: Vec<Option<Value>>| {
        let zero = b.int(word, 0);
        join(b, &sums.into_iter().map(|sum| sum.unwrap_or(zero)).collect::<Vec<_>>())
    };
    if y.len() <= UNROLLED {
        let mut sums = vec![None; y.len()];
        for (row, x) in factors.iter().enumerate().filter_map(|(row, &x)| Some((row, x?))) {
            add_row(b, &mut sums[row..], x, &y);
        }
        return join_sums(b, sums);
    }
    let initial = [b.int(ty, 0), x, b.int(Type::I32, y.len() as i64)];
    b.repeat(&initial, |b, state| {
        let mut sums: Vec<_> =
            [None].into_iter().chain(words(b, word, state[0]).into_iter().map(Some)).take(y.len()).collect();
        let top = words(b, word, state[1])[y.len() - 1];
        let left = b.sub(state[2], 1);
        add_row(b, &mut sums, top, &y);
        (b.icmp(Ne, left, 0), vec![join_sums(b, sums), b.shl(state[1], word.bits()), left])
    })[0]
}

/// The unsigned quotient and remainder, one bit in each round of a loop.
pub fn divide(b: &mut Builder, dividend: Value, divisor: Value) -> (Value, Value) {
    let ty = b.ty(dividend);
    if ty.bits() == 1 {
        return (dividend, b.int(ty, 0));
    }
    let initial = [dividend, b.int(ty, 0), b.int(Type::I32, ty.bits().into())];
    let last = b.repeat(&initial, |b, state| {
        let quotient = state[0];
        let remainder = state[1];
        let left = b.sub(state[2], 1);
        let shifted = emit!(b, or(shl(remainder, 1), lshr(quotient, ty.bits() - 1)));
        let fits = emit!(b, or(icmp(Slt, remainder, 0), icmp(Uge, shifted, divisor)));
        let remainder = emit!(b, select(fits, sub(shifted, divisor), shifted));
        let quotient = emit!(b, or(shl(quotient, 1), zext(ty, fits)));
        (b.icmp(Ne, left, 0), vec![quotient, remainder, left])
    });
    (last[0], last[1])
}

/// Moves whole words, by a ladder of selects if the count is not constant, and then bits.
pub fn shift(b: &mut Builder, opcode: Opcode, word: Type, x: Value, count: Value) -> Value {
    let width = word.bits();
    let left = opcode == G_SHL;
    let mut parts = words(b, word, x);
    let fill = if opcode == G_ASHR { b.ashr(parts[parts.len() - 1], width - 1) } else { b.int(word, 0) };
    let known = b.function().count_constant(count);
    if opcode == G_ASHR && known == Some(b.ty(x).bits() - 1) {
        return join(b, &vec![fill; parts.len()]);
    }
    if left {
        parts.reverse();
    }
    let from = |parts: &[Value], at: usize| parts.get(at).copied().unwrap_or(fill);
    let bits = if let Some(count) = known {
        parts = (0..parts.len()).map(|at| from(&parts, at + (count / width) as usize)).collect();
        b.int(word, (count % width).into())
    } else {
        let count = b.trunc(word, count);
        for step in (0..parts.len().next_power_of_two().trailing_zeros()).map(|power| 1usize << power) {
            let moves = emit!(b, icmp(Ne, and(count, step as u32 * width), 0));
            parts = (0..parts.len()).map(|at| b.select(moves, from(&parts, at + step), parts[at])).collect();
        }
        b.and(count, width - 1)
    };
    if !known.is_some_and(|count| count.is_multiple_of(width)) {
        let [towards, away] = if left { [G_SHL, G_LSHR] } else { [G_LSHR, G_SHL] };
        let funnel = |at: usize| match parts.get(at + 1) {
            next if is_zero(b, parts[at]) && next.is_none_or(|&next| is_zero(b, next)) => parts[at],
            None => b.build_from(opcode, word, &[parts[at], bits]),
            Some(&next) if is_zero(b, next) => b.build_from(towards, word, &[parts[at], bits]),
            Some(&next) if let Some(count) = known.filter(|_| is_zero(b, parts[at])) => {
                let rest = b.int(word, (width - count % width).into());
                b.build_from(away, word, &[next, rest])
            }
            Some(&next) if left => b.fshl(parts[at], next, bits),
            Some(&next) => b.fshr(next, parts[at], bits),
        };
        parts = (0..parts.len()).map(funnel).collect();
    }
    if left {
        parts.reverse();
    }
    join(b, &parts)
}

pub fn compare(b: &mut Builder, word: Type, predicate: IntPredicate, x: Value, y: Value) -> Value {
    let pairs = pairs(b, word, x, y);
    let (x, y) = pairs[0];
    if matches!(predicate, Eq | Ne) {
        let difference = pairs[1..].iter().fold(b.xor(x, y), |all, &(x, y)| emit!(b, or(all, xor(x, y))));
        return b.icmp(predicate, difference, 0);
    }
    (2..).zip(&pairs[1..]).fold(b.icmp(predicate.unsigned(), x, y), |lower, (count, &(x, y))| {
        let order = if count == pairs.len() { predicate } else { predicate.unsigned() };
        emit!(b, select(icmp(Eq, x, y), lower, icmp(order, x, y)))
    })
}

pub fn count_ones(b: &mut Builder, word: Type, x: Value) -> Value {
    let total = words(b, word, x).into_iter().fold(b.int(word, 0), |sum, part| emit!(b, add(sum, ctpop(part))));
    b.zext(b.ty(x), total)
}

pub fn count_zeros(b: &mut Builder, opcode: Opcode, word: Type, x: Value) -> Value {
    let mut parts = words(b, word, x);
    if opcode == G_CTTZ {
        parts.reverse();
    }
    let total = parts.into_iter().fold(b.int(word, 0), |beyond, part| {
        emit!(b, select(icmp(Eq, part, 0), add(beyond, word.bits()), build_from(opcode, word, &[part])))
    });
    b.zext(b.ty(x), total)
}

pub fn reverse(b: &mut Builder, opcode: Opcode, word: Type, x: Value) -> Value {
    let parts: Vec<_> = words(b, word, x).into_iter().rev().map(|part| b.build_from(opcode, word, &[part])).collect();
    join(b, &parts)
}
