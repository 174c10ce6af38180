//! Bit counting, reversal and other expansions within one integer.

use crate::IntPredicate::*;
use crate::ir::low_bits;
use crate::{Builder, Flags, Type, Value, emit};
use num_bigint::BigUint;

/// The integer type of twice the width.
pub fn double(_: &mut Builder, ty: Type) -> Type {
    ty.with_element(Type::int(2 * ty.bits()))
}

/// The constant in which only bit `position` is set.
pub fn bit(b: &mut Builder, ty: Type, position: u32) -> Value {
    b.splat_bits(ty, &(BigUint::from(1u8) << position))
}

/// The constant in which the `count` lowest bits are set.
pub fn low(b: &mut Builder, ty: Type, count: u32) -> Value {
    b.splat_bits(ty, &low_bits(count))
}

/// The sign bit of `ty`, as an integer.
pub fn sign(b: &mut Builder, ty: Type) -> Value {
    bit(b, ty.as_int(), ty.bits() - 1)
}

/// Every bit of `ty` but the sign, as an integer.
pub fn magnitude(b: &mut Builder, ty: Type) -> Value {
    low(b, ty.as_int(), ty.bits() - 1)
}

/// The lowest signed number where `x` is negative, and the highest elsewhere.
pub fn limit_towards(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    emit!(b, xor(ashr(x, ty.bits() - 1), self::magnitude(ty)))
}

pub fn negate_if_negative(b: &mut Builder, x: Value, test: Value) -> Value {
    let sign = b.ashr(test, b.ty(test).bits() - 1);
    emit!(b, sub(xor(x, sign), sign))
}

pub fn modulo_width(b: &mut Builder, count: Value) -> Value {
    let ty = b.ty(count);
    match b.function().count_constant(count) {
        Some(known) => b.int(ty, (known % ty.bits()).into()),
        None if ty.bits().is_power_of_two() => b.and(count, ty.bits() - 1),
        None => b.urem(count, ty.bits()),
    }
}

/// Starting from zero, passes each bit of `x` to `step`, highest first.
fn fold(b: &mut Builder, x: Value, step: impl Fn(&mut Builder, Value, Value) -> Value) -> Value {
    let ty = b.ty(x);
    (0..ty.bits()).rev().fold(b.int(ty, 0), |state, position| {
        let bit = emit!(b, and(lshr(x, position), 1));
        step(b, state, bit)
    })
}

pub fn sum_of_bits(b: &mut Builder, x: Value) -> Value {
    fold(b, x, |b, count, bit| b.add(count, bit))
}

/// The number of trailing zeros, counted bit by bit. With `EXACT`, that of zero is unspecified.
pub fn zeros_before_one(b: &mut Builder, x: Value, flags: Flags) -> Value {
    let count = fold(b, x, |b, count, bit| emit!(b, and(add(count, 1), sub(bit, 1))));
    if flags.contains(Flags::EXACT) { emit!(b, select(icmp(Eq, x, 0), undefined(b.ty(x)), count)) } else { count }
}

/// `x` with its groups of `group` bits in the opposite order, moved one by one.
pub fn reverse(b: &mut Builder, x: Value, group: u32) -> Value {
    let ty = b.ty(x);
    (0..ty.bits()).step_by(group as usize).fold(b.int(ty, 0), |result, at| {
        emit!(b, or(result, shl(and(lshr(x, at), (1u32 << group) - 1), ty.bits() - group - at)))
    })
}

/// The constant that has `byte` in each of its bytes.
fn bytes(_: &mut Builder, ty: Type, byte: u8) -> BigUint {
    BigUint::from_bytes_le(&vec![byte; ty.bits().div_ceil(8) as usize])
}

pub fn reverse_by_bytes(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    if !ty.bits().is_multiple_of(8) {
        return reverse(b, x, 1);
    }
    [(4, 0x0f), (2, 0x33), (1, 0x55)].into_iter().fold(b.bswap(x), |x, (by, low)| {
        emit!(b, or(shl(and(x, self::bytes(ty, low)), by), and(lshr(x, by), self::bytes(ty, low))))
    })
}

/// Sums neighbouring fields of doubling size, and then the bytes with one multiplication.
pub fn count_ones(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    if !ty.bits().is_multiple_of(8) || ty.bits() > 255 {
        return sum_of_bits(b, x);
    }
    let pairs = emit!(b, sub(x, and(lshr(x, 1), self::bytes(ty, 0x55))));
    let nibbles = emit!(b, add(and(pairs, self::bytes(ty, 0x33)), and(lshr(pairs, 2), self::bytes(ty, 0x33))));
    let sums = emit!(b, and(add(nibbles, lshr(nibbles, 4)), self::bytes(ty, 0x0f)));
    if ty.bits() == 8 { sums } else { emit!(b, lshr(mul(sums, self::bytes(ty, 1)), ty.bits() - 8)) }
}

/// `x` with every bit below its highest set bit set too.
pub fn smear_right(b: &mut Builder, x: Value) -> Value {
    let steps = b.ty(x).bits().next_power_of_two().trailing_zeros();
    (0..steps).fold(x, |x, step| emit!(b, or(x, lshr(x, 1u32 << step))))
}

/// `x` with bit 0 also set if `lost` is not zero: the rounding that keeps a later rounding exact.
pub fn sticky(b: &mut Builder, x: Value, lost: Value) -> Value {
    emit!(b, or(x, zext(b.ty(x), icmp(Ne, lost, 0))))
}

pub fn merge(b: &mut Builder, ty: Type, parts: Vec<Value>) -> Value {
    let width = b.ty(parts[0]).bits();
    let first = b.resize(ty, parts[0], false);
    (1..).zip(&parts[1..]).fold(first, |all, (at, &part)| emit!(b, or(all, shl(zext(ty, part), at * width))))
}

pub fn unmerge(b: &mut Builder, part: Type, x: Value) -> Vec<Value> {
    let offsets = (0..b.ty(x).bits()).step_by(part.bits() as usize);
    offsets.map(|at| emit!(b, resize(part, if at == 0 { x } else { lshr(x, at) }, false))).collect()
}

/// The exclusive or of `x` times each bit of `y`.
pub fn carryless_product(b: &mut Builder, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let top = ty.bits() - 1;
    (0..=top).fold(b.int(ty, 0), |sum, at| emit!(b, xor(sum, and(shl(x, at), ashr(shl(y, top - at), top)))))
}

/// The low half of `x`, extended to its whole width.
pub fn low_half(b: &mut Builder, x: Value, is_signed: bool) -> Value {
    let ty = b.ty(x);
    let half = ty.bits() / 2;
    if is_signed { emit!(b, ashr(shl(x, half), half)) } else { emit!(b, and(x, self::low(ty, half))) }
}

pub fn byte_distance(b: &mut Builder, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let byte = ty.with_element(Type::I8);
    (0..ty.bits()).step_by(8).fold(b.int(ty, 0), |sum, at| {
        let [x, y] = [x, y].map(|own| emit!(b, resize(byte, lshr(own, at), false)));
        emit!(b, add(sum, resize(ty, sub(umax(x, y), umin(x, y)), false)))
    })
}
