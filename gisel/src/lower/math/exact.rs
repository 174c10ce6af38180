//! The functions whose results IEEE 754 fixes to the last bit.

use super::pair::Pair;
use super::{keep_nan, nan_if};
use crate::FloatPredicate::*;
use crate::IntPredicate as Int;
use crate::lower::words::{self, Words};
use crate::{Builder, Error, Type, Value, emit};

/// Whether `x` is finite and not zero.
fn is_ordinary(b: &mut Builder, x: Value) -> Value {
    emit!(b, and(fcmp(One, x, 0), fcmp(Olt, fabs(x), f64::INFINITY)))
}

/// The fraction of an ordinary `x`, with its sign, from 0.5 up to 1, and its exponent.
pub fn decompose(b: &mut Builder, x: Value) -> (Value, Value) {
    let format = b.ty(x).format();
    let shift = words::exponent_shift(b.ty(x));
    let least = libm::exp2((1 - format.bias()) as f64);
    let lift = libm::exp2(format.precision.into());
    let tiny = emit!(b, fcmp(Olt, fabs(x), least));
    let normal = emit!(b, select(tiny, fmul(x, lift), x));
    let words = Words::of(b, normal);
    let high = emit!(b, or(and(words.high, !((2 * format.bias() + 1) << shift)), (format.bias() - 1) << shift));
    let exponent = emit!(b, add(words.exponent(b), select(tiny, int(Type::I32, 1 - i64::from(format.precision)), 1)));
    (Words { high, ..words }.float(b), exponent)
}

/// `x × 2ⁿ` with one rounding, for an `x` near 1 and an `n` of up to one and a half times the format's range.
pub fn scale(b: &mut Builder, x: Value, n: Value) -> Value {
    let ty = b.ty(x);
    let half = b.ashr(n, 1);
    emit!(b, fmul(fmul(x, words::power_of_two(ty, half)), words::power_of_two(ty, sub(n, half))))
}

pub fn frexp(b: &mut Builder, x: Value, int: Type) -> Vec<Value> {
    super::each(b, [x], |b, [x]| {
        let (fraction, exponent) = decompose(b, x);
        let ordinary = is_ordinary(b, x);
        emit!(b, (select(ordinary, fraction, fadd(x, x)), resize(int.element(), select(ordinary, exponent, 0), true)))
    })
}

pub fn ldexp(b: &mut Builder, [x, n]: [Value; 2]) -> Value {
    let (fraction, exponent) = decompose(b, x);
    let limit = b.ty(x).format().bias() * 3 / 2;
    let n = emit!(b, crate::lower::soft::clamp(n, 1 << 16));
    let scaled = emit!(b, self::scale(fraction, smax(smin(add(n, exponent), limit), -limit)));
    emit!(b, select(self::is_ordinary(x), scaled, fadd(x, x)))
}

/// Newton's method gets to within a last place. The exact remainder then tells on which side of a midpoint the root is.
pub fn sqrt(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let ty = b.ty(x);
    let (fraction, exponent) = decompose(b, x);
    let precision = ty.format().precision;
    let exponent = b.sub(exponent, 1);
    let square = emit!(b, fmul(fabs(fraction), select(icmp(Int::Eq, and(exponent, 1), 0), float(ty, 2.0), 4)));
    // This line is within 3% of the root from 1 to 4, and each round doubles the digits.
    let guess = emit!(b, fadd(fmul(square, 0.343), 0.686));
    let near = (0..precision.div_ceil(20)).fold(guess, |y, _| emit!(b, fmul(fadd(y, fdiv(square, y)), 0.5)));
    // With the root as a sum of two halves, each product below is exact.
    let grid = libm::exp2((precision / 2 - 1).into());
    let head = emit!(b, fmul(sitofp(ty, fptosi(Type::I32, fadd(fmul(near, grid), 0.5))), 1.0 / grid));
    let left = emit!(b, fsub(square, fmul(head, head)));
    let root = emit!(b, fadd(head, fdiv(left, fadd(head, near))));
    let tail = b.fsub(root, head);
    let place = libm::exp2(1.0 - f64::from(precision));
    let left = emit!(b, fsub(fsub(left, fmul(fadd(head, head), tail)), fmul(tail, tail)));
    let midpoint = b.fmul(root, place);
    let step = emit!(b, select(fcmp(Ole, left, fneg(midpoint)), float(ty, -place), 0));
    let root = emit!(b, fadd(root, select(fcmp(Ogt, left, midpoint), float(ty, place), step)));
    let scaled = emit!(b, fmul(root, words::power_of_two(ty, ashr(exponent, 1))));
    emit!(b, self::nan_if(fcmp(Ult, x, 0), select(self::is_ordinary(x), scaled, x)))
}

/// Clears the bits below the point.
pub fn trunc(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let words = Words::of(b, x);
    let shift = words::exponent_shift(b.ty(x));
    let exponent = words.exponent(b);
    let below = |b: &mut Builder, point: u32| emit!(b, sub(int(Type::I32, point.into()), exponent));
    let keep = |b: &mut Builder, count| emit!(b, shl(int(Type::I32, -1), smax(count, 0)));
    let count = below(b, shift);
    let small = b.icmp(Int::Slt, exponent, 0);
    let count = emit!(b, select(small, int(Type::I32, 31), count));
    let mask = keep(b, count);
    let low = words.low.map(|low| {
        let count = below(b, shift + 32);
        let mask = keep(b, count);
        emit!(b, select(icmp(Int::Slt, count, 32), and(low, mask), 0))
    });
    let whole = Words { high: b.and(words.high, mask), low, ..words }.float(b);
    keep_nan(b, x, whole)
}

pub fn floor(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let whole = b.ftrunc(x);
    emit!(b, select(fcmp(Olt, x, whole), fsub(whole, 1), whole))
}

pub fn ceil(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let whole = b.ftrunc(x);
    emit!(b, select(fcmp(Ogt, x, whole), fadd(whole, 1), whole))
}

/// `x` rounded to the nearest with ties away from zero, and whether it is a tie.
fn nearest(b: &mut Builder, x: Value) -> (Value, Value) {
    let whole = b.ftrunc(x);
    let distance = emit!(b, fabs(fsub(x, whole)));
    let away = emit!(b, fadd(whole, select(fcmp(Olt, x, 0), float(b.ty(x), -1.0), 1)));
    emit!(b, (select(fcmp(Oge, distance, 0.5), away, whole), fcmp(Oeq, distance, 0.5)))
}

pub fn round(b: &mut Builder, [x]: [Value; 1]) -> Value {
    nearest(b, x).0
}

pub fn roundeven(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let (away, is_tie) = nearest(b, x);
    emit!(b, select(is_tie, fmul(ftrunc(fmul(away, 0.5)), 2), away))
}

/// Long division of the fractions, one bit in each round of a loop. Every subtraction is exact.
pub fn rem(b: &mut Builder, [x, y]: [Value; 2]) -> Value {
    let top = b.fabs(x);
    let bottom = b.fabs(y);
    let (dividend, high) = decompose(b, top);
    let (divisor, low) = decompose(b, bottom);
    let initial = [b.fmul(dividend, 0.5), b.sub(high, low)];
    let last = b.repeat(&initial, |b, state| {
        let left = b.fadd(state[0], state[0]);
        let left = emit!(b, select(fcmp(Oge, left, divisor), fsub(left, divisor), left));
        emit!(b, (icmp(Int::Sgt, state[1], 0), vec![left, b.sub(state[1], 1)]))
    });
    let left = emit!(b, select(fcmp(Olt, top, bottom), x, words::with_sign(self::scale(last[0], low), x)));
    let invalid = emit!(b, or(fcmp(Ueq, top, f64::INFINITY), fcmp(Ueq, y, 0)));
    nan_if(b, invalid, left)
}

/// Squares and multiplies from the lowest bit of the power.
pub fn powi(b: &mut Builder, [x, n]: [Value; 2]) -> Value {
    let one = b.float(b.ty(x), 1.0);
    let n = b.resize(Type::I32, n, true);
    let initial = [one, x, b.abs(n)];
    let last = b.repeat(&initial, |b, state| {
        let product = emit!(b, select(icmp(Int::Eq, and(state[2], 1), 0), state[0], fmul(state[0], state[1])));
        let square = b.fmul(state[1], state[1]);
        let rest = b.lshr(state[2], 1);
        (b.icmp(Int::Ne, rest, 0), vec![product, square, rest])
    });
    emit!(b, select(icmp(Int::Slt, n, 0), fdiv(one, last[0]), last[0]))
}

/// `x × y + z` for f16 and f32. The product is exact in the next format. The sum is rounded to odd there, so that the
/// conversion back is the only rounding that counts.
pub fn fma(b: &mut Builder, operands: [Value; 3]) -> Vec<Value> {
    let ty = b.ty(operands[0]).element();
    if ty != Type::F16 && ty != Type::F32 {
        return vec![b.fail(Error::unsupported(format!("without a math library, there is no fused `fma` on {ty}")))];
    }
    super::each(b, operands, |b, operands| {
        let [x, y, z] = if ty == Type::F32 { operands.map(|x| b.fpext(Type::F64, x)) } else { operands };
        let product = b.fmul(x, y);
        let Pair { head, tail } = Pair::sum(b, product, z);
        let words = Words::of(b, head);
        let overshot = emit!(b, zext(Type::I32, xor(fcmp(Olt, head, 0), fcmp(Olt, tail, 0))));
        let odd = match words.low {
            None => Words { high: emit!(b, or(sub(words.high, overshot), 1)), ..words },
            Some(low) => {
                let high = emit!(b, sub(words.high, select(icmp(Int::Eq, low, 0), overshot, 0)));
                Words { high, low: Some(emit!(b, or(sub(low, overshot), 1))), ..words }
            }
        };
        emit!(b, select(fcmp(One, tail, 0), odd.float(b), head))
    })
}
