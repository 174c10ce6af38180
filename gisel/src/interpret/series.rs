//! Elementary functions to more than twice the precision of an f64, so that the folder can tell how a result rounds.
//!
//! Numbers are integers scaled by 2^[`POINT`]. Each function sums a power series on a reduced argument, and every step
//! loses at most one unit. With operands between 2^-64 and 2^32, and results of at least 2^-64 before their scaling,
//! 80 bits of each result are right. Outside that range a function gives nothing.

use num_bigint::BigInt;
use num_traits::{Float, Signed, ToPrimitive, Zero};
use std::sync::LazyLock;

/// The number of bits after the point.
const POINT: i64 = 192;
/// The least and the greatest power of two of an operand.
const OPERANDS: std::ops::RangeInclusive<i64> = -64..=31;
/// The number of leading bits that the reduction of an angle may cancel.
const CANCELLED: i64 = 16;

static HALF_PI: LazyLock<BigInt> =
    LazyLock::new(|| 8 * odd_series(&(one() / 5), true) - 2 * odd_series(&(one() / 239), true));
static LN_2: LazyLock<BigInt> = LazyLock::new(|| 2 * odd_series(&(one() / 3), false));

/// The number `significand × 2^exponent`.
pub struct Real {
    pub significand: BigInt,
    pub exponent: i64,
}

/// One of the functions below, on its operands.
pub type Series = fn(&[f64]) -> Option<Real>;

fn one() -> BigInt {
    BigInt::from(1) << POINT
}

fn mul(a: &BigInt, b: &BigInt) -> BigInt {
    // Rounding towards zero lets the terms of a series end at zero from either side.
    let product = a * b;
    BigInt::from_biguint(product.sign(), product.magnitude() >> POINT)
}

fn div(a: &BigInt, b: &BigInt) -> BigInt {
    (a << POINT) / b
}

/// `x`, exactly.
fn operand(x: f64) -> Option<BigInt> {
    let (significand, exponent, sign) = x.integer_decode();
    let is_in_range = x.is_normal() && OPERANDS.contains(&(i64::from(exponent) + 52));
    is_in_range.then(|| (BigInt::from(significand) * sign) << (POINT + i64::from(exponent)))
}

/// `x × 2^scale`, unless cancellation has left `x` with too few bits.
fn result(x: BigInt, scale: i64) -> Option<Real> {
    (x.bits() as i64 > POINT + OPERANDS.start()).then_some(Real { significand: x, exponent: scale - POINT })
}

/// x ∓ x³/3 + x⁵/5 ∓ …, which is atan with alternating signs and atanh without.
fn odd_series(x: &BigInt, alternates: bool) -> BigInt {
    let square = if alternates { -mul(x, x) } else { mul(x, x) };
    let powers = std::iter::successors(Some(x.clone()), |power| Some(mul(power, &square)));
    powers.take_while(|power| !power.is_zero()).zip((1u32..).step_by(2)).map(|(power, n)| power / n).sum()
}

/// 1, x, x²/2!, x³/3! and so on, as long as they count.
fn exponential_terms(x: BigInt) -> impl Iterator<Item = BigInt> {
    let terms = std::iter::successors(Some((one(), 1u32)), move |(term, n)| Some((mul(term, &x) / n, n + 1)));
    terms.map(|(term, _)| term).take_while(|term| !term.is_zero())
}

/// The sine and the cosine.
fn circular(x: f64) -> Option<(BigInt, BigInt)> {
    let is_reduced = x.abs() > 1.0;
    let x = operand(x)?;
    let quadrant = (&x / &*HALF_PI).to_i64()?;
    // The terms of e^(ix) lie on the four half-axes in turn, and each quadrant turns them by one.
    let mut axes: [BigInt; 4] = Default::default();
    for (term, n) in exponential_terms(x % &*HALF_PI).zip(quadrant..) {
        axes[n.rem_euclid(4) as usize] += term;
    }
    let [right, up, left, down] = axes;
    let (sine, cosine) = (up - down, right - left);
    // Libraries lose digits of their own in reducing an operand that lies this near to a multiple of π/2.
    let has_cancelled = is_reduced && (sine.bits().min(cosine.bits()) as i64) < POINT - CANCELLED;
    (!has_cancelled).then_some((sine, cosine))
}

/// e to the power `x`.
fn exponential(x: BigInt) -> Option<Real> {
    let doublings = (&x / &*LN_2).to_i32()?;
    result(exponential_terms(x % &*LN_2).sum(), doublings.into())
}

/// The natural logarithm of any positive normal number.
fn logarithm(x: f64) -> Option<BigInt> {
    let (significand, exponent, _) = Some(x).filter(|x| x.is_normal() && *x > 0.0)?.integer_decode();
    let fraction = BigInt::from(significand) << (POINT - 52);
    let ratio = div(&(&fraction - one()), &(fraction + one()));
    Some(2 * odd_series(&ratio, false) + &*LN_2 * (i64::from(exponent) + 52))
}

pub fn sin(x: &[f64]) -> Option<Real> {
    result(circular(x[0])?.0, 0)
}

pub fn cos(x: &[f64]) -> Option<Real> {
    result(circular(x[0])?.1, 0)
}

pub fn tan(x: &[f64]) -> Option<Real> {
    let (sine, cosine) = circular(x[0])?;
    let [sine, cosine] = [result(sine, 0)?, result(cosine, 0)?];
    result(div(&sine.significand, &cosine.significand), 0)
}

pub fn exp(x: &[f64]) -> Option<Real> {
    exponential(operand(x[0])?)
}

pub fn exp2(x: &[f64]) -> Option<Real> {
    exponential(mul(&operand(x[0])?, &LN_2))
}

pub fn log(x: &[f64]) -> Option<Real> {
    result(logarithm(x[0])?, 0)
}

pub fn log2(x: &[f64]) -> Option<Real> {
    result(div(&logarithm(x[0])?, &LN_2), 0)
}

pub fn pow(x: &[f64]) -> Option<Real> {
    exponential(mul(&logarithm(x[0])?, &operand(x[1])?))
}

impl Real {
    /// The normal f64 that lies within a third of its last place of this number, if there is one.
    pub fn near_f64(&self) -> Option<f64> {
        let excess = self.significand.bits() as i64 - i64::from(f64::MANTISSA_DIGITS);
        let magnitude = self.significand.abs();
        let unit = BigInt::from(1) << excess;
        let nearest: BigInt = (&magnitude + (&unit >> 1)) >> excess;
        let distance = (magnitude - (&nearest << excess)).abs();
        let scaled = libm::scalbn(nearest.to_f64()?, (self.exponent + excess).try_into().ok()?);
        let is_near = 3 * distance < unit && scaled.is_finite() && scaled > f64::MIN_POSITIVE;
        is_near.then_some(if self.significand.is_negative() { -scaled } else { scaled })
    }
}
