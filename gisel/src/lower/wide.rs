//! Integers of several words. The legalizer has widened each to a whole number of words before these run.

use crate::IntPredicate::{self, *};
use crate::generic::*;
use crate::{Builder, Opcode, Type, Value, emit};

/// The words of `x`, lowest first.
pub fn words(b: &mut Builder, word: Type, x: Value) -> Vec<Value> {
    b.build_many(G_UNMERGE_VALUES, &vec![word; (b.ty(x).bits() / word.bits()) as usize], &[x.into()])
}

pub fn join(b: &mut Builder, words: &[Value]) -> Value {
    b.build_from(G_MERGE_VALUES, Type::int(b.ty(words[0]).bits() * words.len() as u32), words)
}

fn pairs(b: &mut Builder, word: Type, x: Value, y: Value) -> Vec<(Value, Value)> {
    words(b, word, x).into_iter().zip(words(b, word, y)).collect()
}

pub fn each(b: &mut Builder, opcode: Opcode, word: Type, x: Value, y: Value) -> Value {
    let results: Vec<_> = pairs(b, word, x, y).into_iter().map(|(x, y)| b.build_from(opcode, word, &[x, y])).collect();
    join(b, &results)
}

/// Adds or subtracts word by word. `step` gives a word and its carry.
fn ripple<'f>(
    b: &mut Builder<'f>,
    pairs: Vec<(Value, Value)>,
    step: impl Fn(&mut Builder<'f>, Value, Value) -> (Value, Value),
) -> Value {
    let mut results = Vec::new();
    let mut carry = None;
    for (x, y) in pairs {
        let (mut result, mut out) = step(b, x, y);
        if let Some(carry) = carry {
            let carry = b.zext(b.ty(x), carry);
            let (total, again) = step(b, result, carry);
            result = total;
            out = b.or(out, again);
        }
        results.push(result);
        carry = Some(out);
    }
    join(b, &results)
}

pub fn add(b: &mut Builder, word: Type, x: Value, y: Value) -> Value {
    let pairs = pairs(b, word, x, y);
    ripple(b, pairs, Builder::uaddo)
}

pub fn sub(b: &mut Builder, word: Type, x: Value, y: Value) -> Value {
    let pairs = pairs(b, word, x, y);
    ripple(b, pairs, Builder::usubo)
}

/// The most words of a product whose rows are all written out.
const UNROLLED: usize = 8;

/// Adds `x * y` to `sums`. A word of a product plus two more words cannot overflow two words.
fn add_row(b: &mut Builder, sums: &mut [Option<Value>], x: Value, y: &[Value]) {
    let mut carry = None;
    for (sum, &y) in sums.iter_mut().zip(y) {
        let mut low = b.mul(x, y);
        let mut high = b.umulh(x, y);
        for addend in [*sum, carry].into_iter().flatten() {
            let (total, overflow) = b.uaddo(low, addend);
            low = total;
            high = emit!(b, add(high, zext(b.ty(x), overflow)));
        }
        *sum = Some(low);
        carry = Some(high);
    }
}

/// Long multiplication. A wide one is a loop over its rows, so that its code is linear in the width.
pub fn mul(b: &mut Builder, word: Type, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let factors = words(b, word, x);
    let y = words(b, word, y);
    let join_sums =
        |b: &mut Builder, sums: Vec<Option<Value>>| join(b, &sums.into_iter().flatten().collect::<Vec<_>>());
    if y.len() <= UNROLLED {
        let mut sums = vec![None; y.len()];
        for (row, &x) in factors.iter().enumerate() {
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
    if left {
        parts.reverse();
    }
    let from = |parts: &[Value], at: usize| parts.get(at).copied().unwrap_or(fill);
    let known = b.function().count_constant(count);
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
        let funnel = |at: usize| match parts.get(at + 1) {
            None => b.build_from(opcode, word, &[parts[at], bits]),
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
