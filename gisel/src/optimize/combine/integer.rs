//! Rewrites of scalar integers that pay on any input.

use super::Combiner;
use super::widths::is_strict;
use crate::generic::*;
use crate::{IntPredicate, KnownBits, Value};

/// How many instructions deep the known bits of a value are looked for.
const DEPTH: u32 = 3;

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

pub(super) fn is_constant(c: &Combiner, x: Value) -> bool {
    c.function.floating(x).is_some()
}

fn same_type(c: &Combiner, x: Value, y: Value) -> bool {
    c.ty(x) == c.ty(y)
}

fn width_of_type(c: &Combiner, x: Value) -> u32 {
    c.ty(x).bits()
}

/// How many of the lowest bits of `x`, or of each of its lanes, may be set.
pub(super) fn width(c: &Combiner, x: Value) -> u32 {
    KnownBits::of(c.function, x, DEPTH).active_bits()
}
