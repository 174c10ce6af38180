//! The circular functions and their inverses.

use super::pair::{Pair, Wide};
use super::reduction::reduce;
use super::{alternating, factorial, nan_if, negate_if, series};
use crate::FloatPredicate::*;
use crate::IntPredicate as Int;
use crate::dsl::Extension;
use crate::lower::words;
use crate::{Builder, Type, Value, emit};
use std::f64::consts;

const EIGHTH_TURN: Wide = (consts::FRAC_PI_4, 3.061616997868383e-17);

/// The sine and the cosine of what is left of an angle's magnitude after a number of quarter turns.
struct Angle {
    sine: Pair,
    cosine: Pair,
    /// The number of quarter turns, which is right modulo 4.
    quarters: Value,
}

impl Angle {
    /// It is always worked out in f64, since an f32 has no room for a count of turns beside a piece of π.
    fn of(b: &mut Builder, x: Value) -> Angle {
        let x = emit!(b, fabs(extend(Type::F64, x, Extension::Float)));
        let (Pair { head: r, tail }, quarters) = reduce(b, x);
        let square = b.fmul(r, r);
        let odd = series(b, square, 0.62, 2, |n| -alternating(n) / factorial(2 * n + 3));
        let even = series(b, square, 0.62, 2, |n| -alternating(n) / factorial(2 * n + 2));
        let (odd, even) = emit!(b, (fmul(fmul(r, square), odd), fmul(square, even)));
        let (odd, even) = emit!(b, (fadd(odd, fmul(tail, fadd(even, 1))), fsub(even, fmul(tail, r))));
        let sine = Pair { head: r, tail: odd };
        let cosine = Pair { head: b.float(Type::F64, 1.0), tail: even };
        Angle { sine, cosine, quarters }
    }

    fn has(b: &mut Builder, quarters: Value, bit: i32) -> Value {
        emit!(b, icmp(Int::Ne, and(quarters, bit), 0))
    }

    /// The sine after `quarters` quarter turns.
    fn sine_after(&self, b: &mut Builder, quarters: Value) -> Value {
        let (swaps, flips) = (Angle::has(b, quarters, 1), Angle::has(b, quarters, 2));
        let magnitude = Pair::select(b, swaps, self.cosine, self.sine).round(b);
        negate_if(b, flips, magnitude)
    }
}

/// `result` in the format of `x`, or a NaN if `x` is not finite.
fn finish(b: &mut Builder, x: Value, result: Value) -> Value {
    emit!(b, self::nan_if(fcmp(Ueq, fabs(x), f64::INFINITY), extend(b.ty(x), result, Extension::Float)))
}

pub fn sin(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let angle = Angle::of(b, x);
    emit!(b, self::finish(x, self::negate_if(words::is_negative(x), angle.sine_after(b, angle.quarters))))
}

pub fn cos(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let angle = Angle::of(b, x);
    let quarters = b.add(angle.quarters, 1);
    let cosine = angle.sine_after(b, quarters);
    finish(b, x, cosine)
}

pub fn tan(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let angle = Angle::of(b, x);
    let [sine, cosine] = [angle.sine, angle.cosine].map(|pair| Pair::ordered_sum(b, pair.head, pair.tail));
    let swaps = Angle::has(b, angle.quarters, 1);
    let (top, bottom) = (Pair::select(b, swaps, cosine, sine), Pair::select(b, swaps, sine, cosine));
    let ratio = top.over(b, bottom).round(b);
    emit!(b, self::finish(x, self::negate_if(xor(swaps, words::is_negative(x)), ratio)))
}

/// `x` more than a number of eighths of a turn, which is 0, 1, 2, 3 or 4. Those products are exact.
fn past_eighths(b: &mut Builder, eighths: Value, x: Pair) -> Value {
    let ty = b.ty(eighths);
    let grid = libm::exp2((ty.format().precision - 2).into());
    let head = libm::round(EIGHTH_TURN.0 * grid) / grid;
    let base = Pair { head: b.fmul(eighths, head), tail: b.fmul(eighths, EIGHTH_TURN.0 - head + EIGHTH_TURN.1) };
    base.plus(b, x).round(b)
}

/// The start of an odd series, `x + x³ × (c₀ + c₁x² + …)`, for `|x|` up to a half.
fn odd_series(b: &mut Builder, x: Value, coefficient: impl Fn(i32) -> f64) -> Pair {
    let square = b.fmul(x, x);
    let rest = series(b, square, 0.25, 1, coefficient);
    Pair { head: x, tail: emit!(b, fmul(fmul(x, square), rest)) }
}

pub fn atan2(b: &mut Builder, [y, x]: [Value; 2]) -> Value {
    let ty = b.ty(x);
    let rise = b.fabs(y);
    let run = b.fabs(x);
    let steep = b.fcmp(Ogt, rise, run);
    let backwards = words::is_negative(b, x);
    let slope = emit!(b, fdiv(select(steep, run, rise), select(steep, rise, run)));
    // Two zeros lie on the axis, and two infinities on the diagonal.
    let slope = emit!(b, select(fcmp(Oeq, rise, run), select(fcmp(Oeq, rise, 0), rise, 1), slope));
    let near_diagonal = b.fcmp(Ogt, slope, 0.5);
    let small = emit!(b, select(near_diagonal, fdiv(fsub(slope, 1), fadd(slope, 1)), slope));
    let small = emit!(b, self::negate_if(xor(steep, backwards), small));
    let eighths = emit!(b, select(near_diagonal, float(ty, 1.0), select(steep, float(ty, 2.0), 0)));
    let eighths = emit!(b, select(backwards, fsub(float(ty, 4.0), eighths), eighths));
    let rest = odd_series(b, small, |n| -alternating(n) / f64::from(2 * n + 3));
    emit!(b, words::with_sign(self::past_eighths(eighths, rest), y))
}

pub fn atan(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let one = b.float(b.ty(x), 1.0);
    atan2(b, [x, one])
}

/// Whether `|x|` is above a half. If so, the arc cosine of `|x|`, and else its arc sine. Either is negated if `flip`
/// says so, given the first.
fn arc(b: &mut Builder, x: Value, flip: impl FnOnce(&mut Builder, Value) -> Value) -> (Value, Pair) {
    let ty = b.ty(x);
    let magnitude = b.fabs(x);
    let large = b.fcmp(Ogt, magnitude, 0.5);
    let small = emit!(b, select(large, fsqrt(fmul(fsub(float(ty, 1.0), magnitude), 0.5)), magnitude));
    let flip = flip(b, large);
    let factor = emit!(b, select(large, float(ty, 2.0), 1));
    let central = |n: i32| (0..=n).map(|k| f64::from(2 * k + 1) / f64::from(2 * k + 2)).product::<f64>();
    let arc = odd_series(b, small, |n| central(n) / f64::from(2 * n + 3));
    let factor = negate_if(b, flip, factor);
    (large, Pair { head: b.fmul(arc.head, factor), tail: b.fmul(arc.tail, factor) })
}

/// `result`, or a NaN if `x` is no sine.
fn within_one(b: &mut Builder, x: Value, result: Value) -> Value {
    let outside = emit!(b, fcmp(Ugt, fabs(x), 1));
    nan_if(b, outside, result)
}

pub fn asin(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let (large, rest) = arc(b, x, |_, large| large);
    let eighths = emit!(b, select(large, float(b.ty(x), 2.0), 0));
    emit!(b, self::within_one(x, words::with_sign(self::past_eighths(eighths, rest), x)))
}

pub fn acos(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let ty = b.ty(x);
    let negative = b.fcmp(Olt, x, 0);
    let (large, rest) = arc(b, x, |b, large| emit!(b, not(xor(large, negative))));
    let eighths = emit!(b, select(large, select(negative, float(ty, 4.0), 0), 2));
    emit!(b, self::within_one(x, self::past_eighths(eighths, rest)))
}
