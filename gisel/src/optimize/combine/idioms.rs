//! The idioms of vectorized code that a vector unit has an instruction for, for which each rule asks the target's tables
//! first, and small powers.

use super::Combiner;
use super::widths::is_strict;
use crate::FloatPredicate::{Ogt, Olt};
use crate::generic::*;
use crate::lower::simd;
use crate::{Attributes, Opcode, Type, Value, emit};

opcodes_derive::combine! {
    pub(super) static RULES;

    // Arithmetic that C can only write in wider integers.
    r @ (G_TRUNC (G_LSHR (G_ADD (G_ADD (G_ZEXT a) (splat 1)) (G_ZEXT b)) (splat 1))) if serves(G_UAVG, ty(r), ty(a), ty(b)) =>
        uavg(a, b);
    r @ (G_TRUNC (G_LSHR (G_ADD (G_ADD (G_ZEXT a) (G_ZEXT b)) (splat 1)) (splat 1))) if serves(G_UAVG, ty(r), ty(a), ty(b)) =>
        uavg(a, b);
    for (narrow, greatest) in [(8, 0xff), (16, 0xffff)] {
        r @ (G_TRUNC (G_UMIN (G_ADD (G_ZEXT a) (G_ZEXT b)) (splat greatest)))
            if ty(r).bits() == narrow && serves(G_UADDSAT, ty(r), ty(a), ty(b)) => uaddsat(a, b);
    }
    for (EXTEND, LOW, low) in [(G_ZEXT, G_UMUL_LOW, umul_low), (G_SEXT, G_SMUL_LOW, smul_low)] {
        r @ (G_MUL x @ (EXTEND a) y @ (EXTEND b)) if has(LOW, ty(r)) && has_halves(ty(r), ty(a), ty(b)) => low(x, y);
    }
    r @ (G_TRUNC (G_LSHR (G_MUL (G_ZEXT a) (G_ZEXT b)) (splat 16))) if is_high_word(G_UMULH, r, ty(a), ty(b)) => umulh(a, b);
    for (EXTEND, LOW, high) in [(G_ZEXT, G_UMUL_LOW, umulh), (G_SEXT, G_SMUL_LOW, smulh)] {
        r @ (G_TRUNC (G_LSHR p @ (LOW (EXTEND a) (EXTEND b)) (splat 32)))
            if has(LOW, ty(p)) && ty(a) == ty(r) && has_halves(ty(p), ty(a), ty(b)) && ty(r).lanes() % 4 == 0 =>
                high(a, b);
    }
    r @ (G_TRUNC (G_LSHR (G_PAIR_DOT (G_ZEXT a) (G_SEXT b)) (splat 16))) if is_high_word(G_SMULH, r, ty(a), ty(b)) => smulh(a, b);
    r @ (G_MUL (G_SEXT a) y @ (G_SEXT b)) if has(G_PAIR_DOT, ty(r)) && has_halves(ty(r), ty(a), ty(b)) =>
        pair_dot(zext(ty(r), a), y);

    r @ (G_FPOWI x (splat n @ (-32..=-1 | 2..=32))) if ty(r).bits() >= 32 && !is_strict(r) && varies(x) => self::power(x, n);

    for (Order, same, other, SAME) in [(Olt, flesser, fgreater, G_FLESSER), (Ogt, fgreater, flesser, G_FGREATER)] {
        (G_SELECT (G_FCMP {Order} a b) x y)
            if are_same(a, x) && are_same(b, y) && has(SAME, ty(a)) && keeps_subnormals() => same(a, b);
        (G_SELECT (G_FCMP {Order} a b) x y)
            if are_same(a, y) && are_same(b, x) && has(SAME, ty(a)) && keeps_subnormals() => other(b, a);
    }
}

/// Whether the target has `opcode` on registers with the lanes of the vector `ty`.
pub(super) fn has(c: &Combiner, opcode: Opcode, ty: Type) -> bool {
    ty.lanes() > 1 && c.has_packed(opcode, ty, simd::REGISTER)
}

pub(super) fn ty(c: &Combiner, x: Value) -> Type {
    c.ty(x)
}

fn are_same(c: &Combiner, x: Value, y: Value) -> bool {
    c.function.are_same(x, y)
}

fn serves(c: &Combiner, opcode: Opcode, ty: Type, a: Type, b: Type) -> bool {
    a == ty && b == ty && has(c, opcode, ty)
}

fn has_halves(_: &Combiner, ty: Type, a: Type, b: Type) -> bool {
    a == b && 2 * a.bits() == ty.bits()
}

/// Whether the truncation `result` takes the upper 16 bits of a product of two vectors of i16.
fn is_high_word(c: &Combiner, opcode: Opcode, result: Value, a: Type, b: Type) -> bool {
    let is_double = |inst| c.function.type_parameters(inst)[1].bits() == 32;
    a.bits() == 16 && serves(c, opcode, c.ty(result), a, b) && c.function.definition(result).is_some_and(is_double)
}

/// An instruction for a minimum or a maximum would flush the subnormals that a select passes on.
fn keeps_subnormals(c: &Combiner) -> bool {
    !c.function.attributes.contains(Attributes::DAZ)
}

/// The products of a constant would be folded, and a fold gives the correctly rounded result or none.
fn varies(c: &Combiner, x: Value) -> bool {
    c.function.floating(x).is_none()
}

/// The products that the runtime's routine makes, in its order. The exponent is not zero.
fn power(c: &mut Combiner, x: Value, exponent: i64) -> Value {
    let mut square = x;
    let mut product = None;
    for bit in 0..=exponent.unsigned_abs().ilog2() {
        if bit > 0 {
            square = c.fmul(square, square);
        }
        if exponent.unsigned_abs() >> bit & 1 == 1 {
            product = Some(product.map_or(square, |lower| c.fmul(lower, square)));
        }
    }
    let product = product.unwrap_or(x);
    if exponent < 0 { emit!(c, fdiv(float(ty(x), 1.0), product)) } else { product }
}
