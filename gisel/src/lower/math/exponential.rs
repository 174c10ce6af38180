//! Exponentials, logarithms, powers and the hyperbolic functions.

use super::exact::{decompose, scale};
use super::pair::{Pair, Wide};
use super::{clamp, factorial, keep_nan, nan_if, negate_if, series};
use crate::FloatPredicate::*;
use crate::lower::words;
use crate::{Builder, Type, Value, emit};
use std::f64::consts;

const LN_2: Wide = (consts::LN_2, 2.3190468138462996e-17);
const LN_10: Wide = (consts::LN_10, -2.1707562233822494e-16);
const LOG2_E: Wide = (consts::LOG2_E, 2.0355273740931033e-17);
const LOG10_E: Wide = (consts::LOG10_E, 1.098319650216765e-17);
const TWO_THIRDS: Wide = (2.0 / 3.0, f64::EPSILON / 6.0);

/// `n × ln 2`, with an exact head, for an integer `n` of at most the width of an exponent and one more bit.
fn times_ln_2(b: &mut Builder, n: Value) -> Pair {
    let format = b.ty(n).format();
    let grid = libm::exp2((format.precision - format.exponent_bits - 1).into());
    let head = libm::round(LN_2.0 * grid) / grid;
    Pair { head: b.fmul(n, head), tail: b.fmul(n, LN_2.0 - head + LN_2.1) }
}

/// A number whose exponential overflows in `ty`, and whose negation's underflows.
fn limit(ty: Type) -> f64 {
    ty.format().bias() as f64
}

/// `(q, n)` such that the exponential of `x`, which is within the limit, is `(1 + q) × 2ⁿ`.
fn reduce(b: &mut Builder, x: Pair) -> (Value, Value) {
    let ty = b.ty(x.head);
    let whole = x.round(b);
    // The offset makes the conversion round to the nearest on both sides of zero.
    let n = emit!(b, sub(fptosi(Type::I32, fadd(fmul(whole, consts::LOG2_E), 2048.5)), 2048));
    let taken = emit!(b, self::times_ln_2(sitofp(ty, n)));
    let r = emit!(b, fadd(fsub(x.head, taken.head), fsub(x.tail, taken.tail)));
    let rest = series(b, r, 0.35, 0, |n| 1.0 / factorial(n + 2));
    (emit!(b, fadd(r, fmul(fmul(r, r), rest))), n)
}

/// The exponential of `x`, times `2^shift`.
fn exponential(b: &mut Builder, x: Pair, shift: i32) -> Value {
    let (q, n) = reduce(b, x);
    let n = if shift == 0 { n } else { b.add(n, shift) };
    let fraction = b.fadd(q, 1);
    scale(b, fraction, n)
}

fn bounded(b: &mut Builder, x: Value, limit: f64) -> Pair {
    let x = clamp(b, x, limit);
    Pair::of(b, x)
}

pub fn exp(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let limit = limit(b.ty(x));
    emit!(b, self::keep_nan(x, self::exponential(self::bounded(x, limit), 0)))
}

/// The power `x` of the number whose logarithm is `base`.
fn power_of(b: &mut Builder, base: Wide, x: Value) -> Value {
    let ty = b.ty(x);
    let power = bounded(b, x, limit(ty) / base.0);
    let base = Pair::constant(b, ty, base);
    emit!(b, self::keep_nan(x, self::exponential(power.times(b, base), 0)))
}

pub fn exp2(b: &mut Builder, [x]: [Value; 1]) -> Value {
    power_of(b, LN_2, x)
}

pub fn exp10(b: &mut Builder, [x]: [Value; 1]) -> Value {
    power_of(b, LN_10, x)
}

/// The logarithm of a positive and finite `x`. With `m` its fraction, brought near 1, and `s = (m − 1) / (m + 1)`, that
/// of `m` is `2s + 2s³/3 + 2s⁵/5 + …`. `pow` multiplies the error by up to 745, so it needs the second term `precise`.
fn logarithm(b: &mut Builder, x: Value, precise: bool) -> Pair {
    let ty = b.ty(x);
    let (m, n) = decompose(b, x);
    let small = b.fcmp(Olt, m, consts::FRAC_1_SQRT_2);
    let (m, n) = emit!(b, (select(small, fadd(m, m), m), sitofp(ty, sub(n, zext(Type::I32, small)))));
    let below = b.fsub(m, 1);
    let one = b.float(ty, 1.0);
    let above = Pair::ordered_sum(b, one, m);
    let s = Pair::of(b, below).over(b, above);
    let doubled = Pair { head: b.fadd(s.head, s.head), tail: b.fadd(s.tail, s.tail) };
    let near = s.round(b);
    let square = b.fmul(near, near);
    let rest = series(b, square, 0.03, if precise { 0 } else { -7 }, |n| 2.0 / f64::from(2 * n + 5));
    let rest = b.fmul(square, rest);
    let higher = if precise {
        let first = Pair::constant(b, ty, TWO_THIRDS);
        let rest = Pair::of(b, rest);
        let factor = first.plus(b, rest);
        s.times(b, s).times(b, s).times(b, factor)
    } else {
        let higher = emit!(b, fmul(fmul(near, square), fadd(rest, TWO_THIRDS.0)));
        Pair::of(b, higher)
    };
    let fraction = doubled.plus(b, higher);
    times_ln_2(b, n).plus(b, fraction)
}

fn log_in(b: &mut Builder, x: Value, factor: Option<Wide>) -> Value {
    let ty = b.ty(x);
    let natural = logarithm(b, x, false);
    let factor = factor.map(|factor| Pair::constant(b, ty, factor));
    let result = factor.map_or(natural, |factor| natural.times(b, factor)).round(b);
    let result = emit!(b, select(fcmp(Oeq, x, 0), float(ty, f64::NEG_INFINITY), result));
    emit!(b, self::nan_if(fcmp(Ult, x, 0), select(fcmp(Oeq, x, f64::INFINITY), x, result)))
}

pub fn log(b: &mut Builder, [x]: [Value; 1]) -> Value {
    log_in(b, x, None)
}

pub fn log2(b: &mut Builder, [x]: [Value; 1]) -> Value {
    log_in(b, x, Some(LOG2_E))
}

pub fn log10(b: &mut Builder, [x]: [Value; 1]) -> Value {
    log_in(b, x, Some(LOG10_E))
}

pub fn pow(b: &mut Builder, [x, y]: [Value; 2]) -> Value {
    let ty = b.ty(x);
    let base = b.fabs(x);
    // Past this, even the base nearest to 1 overflows or underflows.
    let power = bounded(b, y, limit(ty) * libm::exp2(f64::from(ty.format().precision + 1)));
    let product = logarithm(b, base, true).times(b, power);
    let near = product.round(b);
    let edge = bounded(b, near, limit(ty));
    let inside = b.fcmp(Oeq, near, edge.head);
    let product = Pair::select(b, inside, product, edge);
    let ordinary = exponential(b, product, 0);

    let is_zero = b.fcmp(Oeq, base, 0);
    let is_infinite = b.fcmp(Oeq, base, f64::INFINITY);
    let is_extreme = b.or(is_zero, is_infinite);
    let extreme = emit!(b, select(xor(is_zero, fcmp(Ogt, y, 0)), float(ty, f64::INFINITY), 0));
    // A driver's own `trunc` may have only the precision of an f32.
    let (is_whole, half) = emit!(b, (fcmp(Oeq, super::exact::trunc([y]), y), fmul(y, 0.5)));
    let flips = emit!(b, and(and(is_whole, fcmp(One, super::exact::trunc([half]), half)), words::is_negative(x)));
    let magnitude = b.select(is_extreme, extreme, ordinary);
    let result = negate_if(b, flips, magnitude);
    let invalid = emit!(b, or(fcmp(Uno, x, y), and(fcmp(Olt, x, 0), not(or(is_whole, is_extreme)))));
    let result = nan_if(b, invalid, result);
    emit!(b, select(or(fcmp(Oeq, x, 1), fcmp(Oeq, y, 0)), float(ty, 1.0), result))
}

/// Half the exponentials of `|x|` and of `−|x|`.
fn halves(b: &mut Builder, x: Value) -> (Value, Value) {
    let limit = limit(b.ty(x));
    let large = emit!(b, self::exponential(self::bounded(fabs(x), limit), -1));
    (large, emit!(b, fdiv(float(b.ty(x), 0.25), large)))
}

pub fn sinh(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let (large, small) = halves(b, x);
    let square = b.fmul(x, x);
    let rest = series(b, square, 1.0, 2, |n| 1.0 / factorial(2 * n + 3));
    let near_zero = emit!(b, fadd(x, fmul(fmul(x, square), rest)));
    emit!(b, select(fcmp(Ult, square, 1), near_zero, words::with_sign(fsub(large, small), x)))
}

pub fn cosh(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let (large, small) = halves(b, x);
    emit!(b, self::keep_nan(x, fadd(large, small)))
}

/// `t / (t + 2)`, where `t` is the exponential of `2|x|`, less one.
pub fn tanh(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let (q, n) = emit!(b, self::reduce(self::bounded(fabs(fadd(x, x)), 40.0)));
    let unit = words::power_of_two(b, b.ty(x), n);
    let below = b.fsub(unit, 1);
    let above = b.fadd(unit, 1);
    let rest = b.fmul(unit, q);
    let (top, bottom) = (Pair::ordered_sum(b, below, rest), Pair::ordered_sum(b, above, rest));
    let magnitude = top.over(b, bottom).round(b);
    let signed = words::with_sign(b, magnitude, x);
    keep_nan(b, x, signed)
}
