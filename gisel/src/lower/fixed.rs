//! Fixed-point arithmetic, in integers of twice the width.

use super::bits;
use crate::IntPredicate::{Ne, Slt};
use crate::{Builder, Type, Value, emit};

pub fn product(b: &mut Builder, x: Value, y: Value, scale: u32, is_signed: bool) -> Value {
    let wide = bits::double(b, b.ty(x));
    let exact = emit!(b, mul(resize(wide, x, is_signed), resize(wide, y, is_signed)));
    if is_signed { b.ashr(exact, scale) } else { b.lshr(exact, scale) }
}

pub fn quotient(b: &mut Builder, x: Value, y: Value, scale: u32, is_signed: bool) -> Value {
    let ty = b.ty(x);
    // The lowest number, shifted by its whole width, must still have an opposite.
    let wide = ty.with_element(Type::int(2 * ty.bits() + u32::from(is_signed && scale == ty.bits())));
    let dividend = emit!(b, shl(resize(wide, x, is_signed), scale));
    let divisor = b.resize(wide, y, is_signed);
    if !is_signed {
        return b.udiv(dividend, divisor);
    }
    let towards_zero = b.sdiv(dividend, divisor);
    let is_inexact = emit!(b, icmp(Ne, mul(towards_zero, divisor), dividend));
    emit!(b, sub(towards_zero, zext(wide, and(is_inexact, icmp(Slt, xor(x, y), 0)))))
}

/// `x` as the narrower `ty`.
pub fn narrowed(b: &mut Builder, ty: Type, x: Value, is_signed: bool, clamps: bool) -> Value {
    let greatest = bits::low(b, b.ty(x), ty.bits() - u32::from(is_signed));
    let inside = match (clamps, is_signed) {
        (false, _) => x,
        (true, false) => b.umin(x, greatest),
        (true, true) => emit!(b, smax(smin(x, greatest), not(greatest))),
    };
    b.trunc(ty, inside)
}
