//! Rewrites of scalar integers. An optimizer has done most of these, and a front end that uses the builder has not.

use super::{CombineRules, Combiner};
use crate::generic::*;
use crate::{Function, IntPredicate, Value};

opcodes_derive::combine! {
    pub(super) static RULES;

    for OP in [G_ADD, G_SUB, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR, G_PTR_ADD] {
        (OP x (const 0)) => x;
    }
    (G_MUL x (const n: u32)): i32 | i64 if n.is_power_of_two() => shl(x, n.ilog2());
    (G_ICMP p x @ (const _) y) if !is_constant(y) => icmp(p.swapped(), y, x);
    (G_ICMP {IntPredicate::Ne} (G_ZEXT c: i1) (const 0)) => c;
    (G_ICMP {IntPredicate::Eq} (G_ZEXT c: i1) (const 0)) => not(c);

    // Extensions and masks that change no bit.
    for OP in [G_ZEXT, G_SEXT] {
        r @ (G_TRUNC (OP x)) if same_type(r, x) => x;
    }
    r @ (G_ZEXT (G_ZEXT x)) => zext(ty(r), x);
    r @ (G_SEXT x): i32 | i64 if width(x) < width_of_type(x) => zext(ty(r), x);
    r @ (G_ZEXT t @ (G_TRUNC x)): i32 | i64 if same_type(r, x) && width(x) <= width_of_type(t) => x;
    (G_AND x (const mask: u32)): i32 | i64 if width(x) <= mask.trailing_ones() => x;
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

/// How many of the lowest bits of the scalar `x` may be set.
fn width(c: &Combiner, x: Value) -> u32 {
    known_width(c.function, x, 3)
}

fn known_width(function: &Function, x: Value, depth: u32) -> u32 {
    let whole = function.ty(x).bits();
    let Some(inst) = function.definition(x).filter(|_| depth > 0) else { return whole };
    let operand = |at: usize| function.operands(inst)[at].value().unwrap_or_default();
    let opcode = function.opcode(inst);
    let of = |at| known_width(function, operand(at), depth - 1);
    whole.min(match opcode {
        _ if let Some(number) = function.count_constant(x) => 32 - number.leading_zeros(),
        _ if opcode == G_ZEXT || opcode == G_TRUNC => of(0),
        _ if opcode == G_AND => of(0).min(of(1)),
        _ if opcode == G_OR || opcode == G_XOR => of(0).max(of(1)),
        _ if opcode == G_ADD => of(0).max(of(1)) + 1,
        _ if opcode == G_LSHR => of(0).saturating_sub(function.count_constant(operand(1)).unwrap_or(0)),
        _ => whole,
    })
}
