//! The instructions on scalar floats, in XMM registers and on the x87.

use super::integer::{Source, holds, set_flags};
use super::vector::lanes_of;
use crate::registers::Cond;
use gisel::IntPredicate::{Eq, Slt};
use gisel::dsl::Machine;
use gisel::{FloatPredicate, Type, Value, emit};

/// The immediate of `roundss` and `roundsd` has a mode in its two lowest bits, and these bits above it.
const USES_CURRENT_MODE: u8 = 4;
const HIDES_INEXACT: u8 = 8;

/// The position of the rounding mode in the x87 control word.
const ROUNDING_FIELD: u32 = 10;
/// That mode for each value of C's `FLT_ROUNDS`, in two bits each and lowest first.
const ROUNDING_MODES: i64 = 0b01_10_00_11;

/// `register` with `x` in place of its lowest lane.
pub fn merged(m: &mut Machine, register: Value, x: Value) -> Value {
    emit!(m, insert_vector_elt(self::lanes_of(ty(x), register), x, int(Type::I32, 0)))
}

/// The XMM register that has `x` lowest, and zeros above it.
pub fn alone(m: &mut Machine, x: Value) -> Value {
    emit!(m, self::merged(int(Type::I128, 0), x))
}

macro_rules! scalar {
    ($([$($name:ident: $ty:ident),+] $operands:tt = $body:expr;)*) => {
        $($(scalar!($name $ty $operands $body);)+)*
    };
    ($name:ident $ty:ident ($a:ident, $b:ident) $body:expr) => {
        pub fn $name(m: &mut Machine, register: Value, source: impl Source) -> Value {
            let ($a, $b) = (register.get(m, Type::$ty), source.get(m, Type::$ty));
            emit!(m, self::merged(register, $body))
        }
    };
}

// The minimum and the maximum are `b` if either is a NaN, and if both are zeros.
scalar! {
    [addss: F32, addsd: F64](a, b) = fadd(a, b);
    [subss: F32, subsd: F64](a, b) = fsub(a, b);
    [mulss: F32, mulsd: F64](a, b) = fmul(a, b);
    [divss: F32, divsd: F64](a, b) = fdiv(a, b);
    [minss: F32, minsd: F64](a, b) = select(fcmp(FloatPredicate::Olt, a, b), a, b);
    [maxss: F32, maxsd: F64](a, b) = select(fcmp(FloatPredicate::Ogt, a, b), a, b);
}

pub fn round(m: &mut Machine, x: Value, mode: u8) -> Value {
    match (mode & USES_CURRENT_MODE != 0, mode & 3) {
        (true, _) if mode & HIDES_INEXACT != 0 => m.fnearbyint(x),
        (true, _) => m.frint(x),
        (_, 0) => m.froundeven(x),
        (_, 1) => m.ffloor(x),
        (_, 2) => m.fceil(x),
        _ => m.ftrunc(x),
    }
}

/// `x` rounded towards zero. A NaN, or a number that is out of range, gives the integer indefinite: the lowest number.
pub(super) fn truncate(m: &mut Machine, bits: u32, x: Value) -> Value {
    let integer = m.ty(x).with_element(Type::int(bits));
    let lowest = i64::MIN >> (64 - bits);
    let fits =
        emit!(m, and(fcmp(FloatPredicate::Oge, x, lowest as f64), fcmp(FloatPredicate::Olt, x, -(lowest as f64))));
    emit!(m, select(fits, fptosi(integer, x), lowest))
}

/// The same without a sign, where the indefinite is the highest number.
pub(super) fn truncate_unsigned(m: &mut Machine, bits: u32, x: Value) -> Value {
    let integer = m.ty(x).with_element(Type::int(bits));
    let fits = emit!(m, and(fcmp(FloatPredicate::Ogt, x, -1.0), fcmp(FloatPredicate::Olt, x, 2f64.powi(bits as i32))));
    emit!(m, select(fits, fptoui(integer, x), -1))
}

pub fn fma(m: &mut Machine, a: Value, b: Value, c: Value) -> Value {
    m.fma(a, b, c)
}

pub fn fms(m: &mut Machine, a: Value, b: Value, c: Value) -> Value {
    emit!(m, fma(a, b, fneg(c)))
}

pub fn fnma(m: &mut Machine, a: Value, b: Value, c: Value) -> Value {
    emit!(m, fma(fneg(a), b, c))
}

pub fn fnms(m: &mut Machine, a: Value, b: Value, c: Value) -> Value {
    emit!(m, fma(fneg(a), b, fneg(c)))
}

/// The general register that a truncating conversion of `x` to so many bits leaves.
pub fn to_integer(m: &mut Machine, bits: u32, x: Value) -> Value {
    emit!(m, resize(Type::I64, self::truncate(bits, x), false))
}

/// A branch over a move of the whole register.
pub fn move_if(m: &mut Machine, condition: Cond, yes: Value, no: Value) -> Value {
    let whole = Type::int(m.ty(yes).total_bits());
    let is_taken = holds(m, condition);
    emit!(m, select(is_taken, low(whole, yes), low(whole, no)))
}

/// The x87 control word, of which only the rounding mode is known.
pub fn control_word(m: &mut Machine) -> Value {
    let position = emit!(m, shl(and(get_rounding(), 3), 1));
    let mode = emit!(m, and(lshr(int(Type::I32, ROUNDING_MODES), position), 3));
    let others = emit!(m, and(undefined(Type::I32), 0xffff & !(3 << ROUNDING_FIELD)));
    emit!(m, zext(Type::I64, or(others, shl(mode, ROUNDING_FIELD))))
}

pub fn compare_floats(m: &mut Machine, ty: Type, a: Value, b: Value) {
    let a = m.low(ty, a);
    let b = m.low(ty, b);
    let clear = m.int(Type::I1, 0);
    let [carry, zero, parity] =
        [FloatPredicate::Ult, FloatPredicate::Ueq, FloatPredicate::Uno].map(|p| m.fcmp(p, a, b));
    set_flags(m, [carry, zero, clear, clear, parity].map(Some));
}

/// `vfpclass` on the bits of one float or of several, with denormals-are-zero off.
pub fn has_class(m: &mut Machine, x: Value, categories: u8) -> Value {
    let (bits, flags) = (m.ty(x).bits(), m.ty(x).with_element(Type::I1));
    let places = if bits == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS } - 1;
    let negative = m.icmp(Slt, x, 0);
    let ones = (1i64 << (bits - 1 - places)) - 1;
    let exponent = emit!(m, and(lshr(x, places), ones));
    let top = m.icmp(Eq, exponent, ones);
    let bottom = m.icmp(Eq, exponent, 0);
    let (round, quiet) = emit!(m, (icmp(Eq, shl(x, bits - places), 0), trunc(flags, lshr(x, places - 1))));
    let zero = m.and(bottom, round);
    let infinite = m.and(top, round);
    let tests = emit!(
        m,
        [
            and(top, quiet),
            and(zero, not(negative)),
            and(zero, negative),
            and(infinite, not(negative)),
            and(infinite, negative),
            and(bottom, not(round)),
            and(negative, not(or(top, zero))),
            and(top, not(or(round, quiet))),
        ]
    );
    let chosen = (0..8).filter(|bit| categories >> bit & 1 == 1);
    chosen.fold(m.int(flags, 0), |any, bit| m.or(any, tests[bit]))
}
