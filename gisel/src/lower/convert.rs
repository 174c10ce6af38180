//! Conversions that neither the hardware nor the runtime library has. Each rounds once.

use super::{F64_BIAS, F64_EXPONENT_SHIFT, bits, vector};
use crate::FloatPredicate::{Oge, Olt, One};
use crate::IntPredicate::*;
use crate::dsl::Extension;
use crate::{Align, Builder, Error, Flags, Type, Value, emit};
use num_bigint::BigUint;

/// A bf16 is an f32 without this many of its lowest bits.
const BF16_SHIFT: u32 = 16;
const BF16_PRECISION: u32 = Type::BF16.format().precision;
/// The bit that makes an f32 NaN quiet.
const F32_QUIET: u32 = 1 << 22;

/// Two to the power `exponent`, or infinity if the format cannot hold it.
pub fn power_of_two(b: &mut Builder, ty: Type, exponent: u32) -> Value {
    let format = ty.format();
    let field = (i64::from(exponent) + format.bias()).min(2 * format.bias() + 1) as u128;
    let leading = u128::from(format.stores_leading_bit()) << (format.precision - 1);
    b.splat_bits(ty, &BigUint::from(field << format.exponent_shift() | leading))
}

/// The exponent field of `x`, as an i32.
fn exponent_field(b: &mut Builder, x: Value) -> Value {
    let int = b.ty(x).with_element(Type::I32);
    let format = b.ty(x).format();
    emit!(b, and(resize(int, lshr(to_bits(x), format.exponent_shift()), false), 2 * format.bias() + 1))
}

/// Lane by lane where a side is a vector, and else through memory.
pub fn bitcast(b: &mut Builder, to: Type, x: Value) -> Value {
    if to == b.ty(x) {
        return x;
    } else if to.is_vector() || b.ty(x).is_vector() {
        return vector::regroup(b, to, x);
    }
    let slot = b.stack_slot(to);
    b.store(x, slot, Align::of(to));
    b.load(to, slot, Align::of(to))
}

fn refuse(b: &mut Builder, from: Type, to: Type) -> Value {
    b.fail(Error::unsupported(format!("there is no expansion that converts {from} to {to}")))
}

pub fn from_bf16(b: &mut Builder, to: Type, x: Value) -> Value {
    if b.ty(x).element() != Type::BF16 {
        return refuse(b, b.ty(x), to);
    }
    let (int, single) = (to.with_element(Type::I32), to.with_element(Type::F32));
    let raw = emit!(b, shl(anyext(int, to_bits(x)), BF16_SHIFT));
    let widened = b.bitcast(single, raw);
    match to == single {
        false => b.fpext(to, widened),
        true if b.flags().contains(Flags::STRICT) => b.fcanonicalize(widened),
        true => emit!(b, bitcast(single, select(isnan(widened), or(raw, F32_QUIET), raw))),
    }
}

pub fn to_bf16(b: &mut Builder, to: Type, x: Value) -> Value {
    let from = b.ty(x);
    let int = to.with_element(Type::I32);
    let strict = b.flags().contains(Flags::STRICT);
    if to.element() != Type::BF16 {
        return refuse(b, from, to);
    }
    let raw = if from.element() == Type::F32 && !strict {
        let raw = b.to_bits(x);
        // Adding just under a half, and then the last bit that stays, rounds ties to even.
        let under_half: u32 = (1 << (BF16_SHIFT - 1)) - 1;
        emit!(b, select(isnan(x), or(raw, F32_QUIET), add(add(raw, under_half), and(lshr(raw, BF16_SHIFT), 1))))
    } else {
        let x = if from.element() == Type::F32 { b.fpext(to.with_element(Type::F64), x) } else { x };
        emit!(b, to_bits(fptrunc(to.with_element(Type::F32), self::keep_eight_bits(x))))
    };
    emit!(b, bitcast(to, trunc(to.as_int(), lshr(resize(int, raw, false), BF16_SHIFT))))
}

/// Rounds to the precision of bf16 by adding and subtracting a power of two, so the current mode and flags apply.
fn keep_eight_bits(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let format = ty.format();
    let double = ty.with_element(Type::F64);
    let unbiased = emit!(b, sub(self::exponent_field(x), format.bias()));
    let exponent = emit!(b, smin(smax(unbiased, f32::MIN_EXP - 1), f32::MAX_EXP));
    let field = emit!(b, zext(double.as_int(), add(exponent, F64_BIAS + i64::from(format.precision - BF16_PRECISION))));
    let magic = emit!(b, fcopysign(extend(ty, bitcast(double, shl(field, F64_EXPONENT_SHIFT)), Extension::Float), x));
    let rounded = emit!(b, fcopysign(fsub(fadd(x, magic), magic), x));
    if b.flags().contains(Flags::STRICT) {
        // The sum cannot underflow, so a conversion that does raises the flag for a tiny and inexact result.
        let underflows = emit!(b, and(fcmp(One, rounded, x), fcmp(Olt, fabs(rounded), f64::from(f32::MIN_POSITIVE))));
        emit!(b, fptrunc(ty.with_element(Type::F32), select(underflows, float(double, 1e-300), 0)));
    }
    rounded
}

fn int_to_float(b: &mut Builder, to: Type, x: Value, signed: bool) -> Value {
    if signed { b.sitofp(to, x) } else { b.uitofp(to, x) }
}

/// `x` cut to `keep` significant bits with a sticky lowest bit, and the number of bits that were cut off.
fn shorten(b: &mut Builder, x: Value, keep: u32, signed: bool) -> (Value, Value) {
    let width = b.ty(x).bits();
    let magnitude = if signed { emit!(b, xor(x, ashr(x, width - 1))) } else { x };
    let cut = emit!(b, usubsat(int(b.ty(x), (width - keep).into()), ctlz(magnitude)));
    let kept = if signed { b.ashr(x, cut) } else { b.lshr(x, cut) };
    (emit!(b, bits::sticky(kept, xor(x, shl(kept, cut)))), cut)
}

/// Widens the integer or the format, whichever `wide` is.
pub fn widen_from_int(b: &mut Builder, to: Type, wide: Type, x: Value, signed: bool) -> Value {
    if wide.is_int() {
        return emit!(b, self::int_to_float(to, resize(wide, x, signed), signed));
    }
    // The first conversion must be exact wherever the second does not overflow.
    let exact = b.ty(x).bits().min(to.format().bias() as u32 + 1) <= wide.format().precision;
    let x = if exact {
        x
    } else {
        let (kept, cut) = shorten(b, x, to.format().precision + 2, signed);
        b.shl(kept, cut)
    };
    emit!(b, fptrunc(to, self::int_to_float(wide, x, signed)))
}

pub fn from_int(b: &mut Builder, to: Type, x: Value, signed: bool) -> Value {
    let from = b.ty(x);
    let precision = to.format().precision;
    let word = from.with_element(Type::I64);
    // The widest integer that a target converts, if that holds enough bits.
    let short = if from.bits() <= 128 && precision + 2 < 64 { word } else { from.with_element(Type::I128) };
    match from.bits() {
        bits if bits > short.bits() => {
            let (kept, cut) = shorten(b, x, precision + 2, signed);
            let rounded = emit!(b, sitofp(to, trunc(short, kept)));
            emit!(b, fldexp(rounded, trunc(from.with_element(Type::I32), cut)))
        }
        ..64 if !signed => emit!(b, sitofp(to, zext(word, x))),
        64 if !signed && precision >= 64 => {
            emit!(b, fadd(sitofp(to, x), select(icmp(Slt, x, 0), self::power_of_two(to, 64), 0)))
        }
        64 if !signed => {
            let large = b.icmp(Slt, x, 0);
            let half = emit!(b, sitofp(to, select(large, or(lshr(x, 1), and(x, 1)), x)));
            emit!(b, fadd(half, select(large, half, 0)))
        }
        _ => refuse(b, from, to),
    }
}

pub fn to_unsigned(b: &mut Builder, to: Type, x: Value) -> Value {
    match to.bits() {
        ..64 => emit!(b, trunc(to, fptosi(to.with_element(Type::I64), x))),
        64 => {
            // Choosing the offset before converting keeps the unused side from raising anything.
            let limit = power_of_two(b, b.ty(x), 63);
            let large = b.fcmp(Oge, x, limit);
            emit!(b, xor(fptosi(to, fsub(x, select(large, limit, 0))), shl(zext(to, large), 63)))
        }
        _ => to_int_by_bits(b, to, x, false),
    }
}

/// Shifts the significand into place.
pub fn to_int_by_bits(b: &mut Builder, to: Type, x: Value, signed: bool) -> Value {
    let format = b.ty(x).format();
    let raw = b.to_bits(x);
    let work = to.with_element(Type::int(to.bits().max(format.bits)));
    let point = format.precision - 1;
    let significand = emit!(b, or(and(resize(work, raw, false), bits::low(work, point)), bits::bit(work, point)));
    let exponent = emit!(b, sub(self::exponent_field(x), format.bias()));
    let up = emit!(b, shl(significand, resize(work, sub(exponent, point), false)));
    let down = emit!(b, lshr(significand, resize(work, neg(sub(exponent, point)), false)));
    let whole = emit!(b, select(icmp(Sge, exponent, point), up, select(icmp(Sge, exponent, 0), down, 0)));
    let negative = b.icmp(Slt, raw, 0);
    let result = emit!(b, resize(to, select(negative, neg(whole), whole), false));
    if b.flags().contains(Flags::STRICT) {
        // A narrow conversion of a NaN, a half or a zero raises what this one should.
        let flipped = if signed { emit!(b, xor(negative, icmp(Slt, result, 0))) } else { negative };
        let too_large = emit!(b, icmp(Sge, exponent, to.bits().min(format.bias() as u32 + 1)));
        let invalid = emit!(b, select(too_large, too_large, and(flipped, icmp(Ne, whole, 0))));
        let lost = emit!(b, icmp(Ne, shl(down, resize(work, neg(sub(exponent, point)), false)), significand));
        let inexact =
            emit!(b, select(icmp(Slt, exponent, 0), not(iszero(x)), select(icmp(Slt, exponent, point), lost, 0)));
        let single = to.with_element(Type::F32);
        emit!(
            b,
            fptosi(single.as_int(), select(invalid, float(single, f64::NAN), select(inexact, float(single, 0.5), 0)))
        );
    }
    result
}
