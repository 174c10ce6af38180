//! Rewrites of scalar integers. An optimizer has done most of these, and a front end that uses the builder has not.

use super::widths::is_strict;
use super::{CombineRules, Combiner};
use crate::generic::*;
use crate::{IntPredicate, KnownBits, Value};

/// How many instructions deep the known bits of a value are looked for.
const DEPTH: u32 = 3;
/// How many instructions may lie between a sum and the use of its carry.
const CARRY_WINDOW: usize = 8;

opcodes_derive::combine! {
    pub(super) static RULES;

    for OP in [G_ADD, G_SUB, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR, G_PTR_ADD] {
        (OP x (const 0)) => x;
    }
    (G_MUL x (const n: u32)): i32 | i64 if n.is_power_of_two() => shl(x, n.ilog2());
    (G_ICMP p x @ (const _) y) if !is_constant(y) => icmp(p.swapped(), y, x);
    (G_ICMP {IntPredicate::Ne} (G_ZEXT c: i1) (const 0)) => c;
    (G_ICMP {IntPredicate::Eq} (G_ZEXT c: i1) (const 0)) => not(c);

    (G_ICMP p @ {IntPredicate::Eq | IntPredicate::Ne} (G_SREM x (const n: u32)): i32 | i64 (const 0)) if n.is_power_of_two() =>
        icmp(p, and(x, n - 1), 0);

    for (Order, bound, Same) in [(Ult, 2, Eq), (Ugt, 1, Ne)] {
        (G_ICMP {IntPredicate::Order} (G_CTPOP x): i32 | i64 (const bound)) =>
            icmp(IntPredicate::Same, and(x, sub(x, 1)), 0);
    }

    (G_ADD high (G_ZEXT (G_ICMP {IntPredicate::Ult} sum @ (G_ADD x y): i64 term))): i64
        if (term == x || term == y) && may_pair(high, sum) => self::carry_into(high, sum, x, y);

    // Extensions and masks that change no bit.
    for OP in [G_ZEXT, G_SEXT] {
        r @ (G_TRUNC (OP x)) if same_type(r, x) => x;
    }
    r @ (G_ZEXT (G_ZEXT x)) => zext(ty(r), x);
    r @ (G_SEXT x): i32 | i64 if width(x) < width_of_type(x) => zext(ty(r), x);
    r @ (G_ZEXT t @ (G_TRUNC x)): i32 | i64 if same_type(r, x) && width(x) <= width_of_type(t) => x;
    (G_AND x (const mask: u32)): i32 | i64 if width(x) <= mask.trailing_ones() => x;

    r @ (G_UITOFP x) if width_of_type(x) >= 32 && width(x) < width_of_type(x) && !is_strict(r) => sitofp(ty(r), x);
}

/// Whether `sum` is a little ahead of the cursor, and `high` does not come between them.
fn may_pair(c: &Combiner, high: Value, sum: Value) -> bool {
    let earlier = std::iter::successors(c.before, |&inst| c.function.previous(inst));
    let gives = |inst, value: Value| c.function.results(inst).contains(&value.into());
    let found = earlier.take(CARRY_WINDOW).find(|&inst| gives(inst, sum) || gives(inst, high));
    high != sum && found.is_some_and(|inst| gives(inst, sum)) && c.is_legal(G_ADD_PAIR, c.ty(sum))
}

/// `high` with the carry of `sum`, from one addition of pairs that takes the place of that.
fn carry_into(c: &mut Combiner, high: Value, sum: Value, x: Value, y: Value) -> Value {
    c.builder.before = c.function.definition(sum);
    let (low, carried) = c.add_pair(x, high, y, 0);
    if let Some(old) = c.builder.before {
        c.builder.function.remove(c.builder.block, old);
    }
    c.builder.function.replace(sum, low);
    carried
}

fn is_constant(c: &Combiner, x: Value) -> bool {
    c.function.floating(x).is_some()
}

fn same_type(c: &Combiner, x: Value, y: Value) -> bool {
    c.ty(x) == c.ty(y)
}

fn width_of_type(c: &Combiner, x: Value) -> u32 {
    c.ty(x).bits()
}

/// How many of the lowest bits of `x`, or of each of its lanes, may be set.
fn width(c: &Combiner, x: Value) -> u32 {
    KnownBits::of(c.function, x, DEPTH).active_bits()
}
