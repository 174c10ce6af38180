//! The math family for targets that have no math library.
//!
//! Each expansion works in the format of its operands, f32 or f64, from additions, multiplications, divisions,
//! comparisons and 32-bit integers. It needs no fused multiply-add and no table in memory. Only `frem`, `powi` and the
//! circular functions branch. It relies on rounding to nearest and on the order of its operations, so it carries no
//! fast-math flag.
//!
//! The polynomials are Taylor series, cut where the next term no longer counts in the format.

pub(crate) mod exact;
pub(crate) mod exponential;
mod pair;
mod reduction;
pub(crate) mod trigonometric;

use crate::FloatPredicate::{Ogt, Olt, Uno};
use crate::dsl::{Extension, Results};
use crate::{Builder, Error, Flags, Type, Value, emit};

/// Applies `expansion` to each lane of `operands`, the first of which is a float. The 16-bit formats go through f32.
pub fn each<const N: usize, R: Results>(
    b: &mut Builder,
    operands: [Value; N],
    expansion: impl Fn(&mut Builder, [Value; N]) -> R,
) -> Vec<Value> {
    let ty = b.ty(operands[0]);
    if ty.bits() > 64 {
        b.fail(Error::unsupported(format!("without a math library, there is no way to compute this on {ty}")));
    } else if b.flags().contains(Flags::STRICT) {
        b.fail(Error::unsupported("without a math library, there is no way to compute this in strict code"));
    }
    let work = if ty.bits() == 64 { Type::F64 } else { Type::F32 };
    let convert = |b: &mut Builder, x, to| if b.ty(x).is_float() { b.extend(to, x, Extension::Float) } else { x };
    let lanes = operands.map(|x| b.lanes(x));
    let mut results = Vec::<Vec<Value>>::new();
    for at in 0..ty.lanes() as usize {
        let scalars = lanes.each_ref().map(|lanes| convert(b, lanes[at], work));
        let mut own = Vec::new();
        expansion(b, scalars).append_to(&mut own);
        results.resize(own.len(), Vec::new());
        for (result, lane) in results.iter_mut().zip(own) {
            result.push(convert(b, lane, ty.element()));
        }
    }
    results.iter().map(|lanes| if ty.is_vector() { b.build_vector(lanes) } else { lanes[0] }).collect()
}

/// The sum of `coefficient(n) × xⁿ`, for an `x` of at most `bound`, to within `2^-extra` of the format's last place.
fn series(b: &mut Builder, x: Value, bound: f64, extra: i32, coefficient: impl Fn(i32) -> f64) -> Value {
    let ty = b.ty(x);
    let negligible = libm::exp2(-f64::from(ty.format().precision as i32 + extra));
    let last = (1..).take_while(|&n| coefficient(n).abs() * libm::pow(bound, n.into()) > negligible).count() as i32;
    (0..last).rev().fold(b.float(ty, coefficient(last)), |sum, n| {
        let term = coefficient(n);
        emit!(b, fadd(fmul(sum, x), term))
    })
}

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// −1 to the power `n`.
fn alternating(n: i32) -> f64 {
    f64::from(1 - 2 * (n % 2))
}

/// `x` within `±limit`. A NaN becomes a number, so that converting the result makes no poison.
fn clamp(b: &mut Builder, x: Value, limit: f64) -> Value {
    emit!(b, select(fcmp(Olt, x, limit), select(fcmp(Ogt, x, -limit), x, -limit), limit))
}

/// A NaN where `condition` holds, and `result` elsewhere.
fn nan_if(b: &mut Builder, condition: Value, result: Value) -> Value {
    emit!(b, select(condition, float(b.ty(result), f64::NAN), result))
}

/// A NaN where `x` is one, and `result` elsewhere.
fn keep_nan(b: &mut Builder, x: Value, result: Value) -> Value {
    emit!(b, self::nan_if(fcmp(Uno, x, x), result))
}

fn negate_if(b: &mut Builder, condition: Value, x: Value) -> Value {
    emit!(b, select(condition, fneg(x), x))
}
