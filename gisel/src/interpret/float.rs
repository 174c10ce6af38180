//! The floating-point primitives, exact in every format and rounding mode through rustc_apfloat.

use super::series::Series;
use super::{Lane, Outcome};
use crate::ir::{to_signed, wrap};
use crate::{FloatPredicate, FpClass, Type};
use num_bigint::{BigInt, BigUint};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

/// Evaluates `$body` with `$F` as the apfloat type of the format `$ty`.
macro_rules! in_format {
    ($ty:expr, $F:ident => $body:expr) => {
        in_format!($ty, $F => $body; F16 Half, BF16 BFloat, F64 Double, F80 X87DoubleExtended, F128 Quad)
    };
    ($ty:expr, $F:ident => $body:expr; $($name:ident $format:ident),*) => {
        match $ty.element() {
            $(Type::$name => { type $F = $format; $body })*
            _ => { type $F = Single; $body }
        }
    };
}

/// The class of the float that has `bits`. Invalid x87 encodings are signalling NaNs, and pseudo-denormals normal.
pub fn class_of(ty: Type, bits: &BigUint) -> FpClass {
    let format = ty.format();
    let bits = u128::try_from(bits).unwrap_or_default();
    let exponent = bits >> format.exponent_shift() & ((1 << format.exponent_bits) - 1);
    let top = 2 * format.bias() + 1;
    let fraction = bits & ((1 << (format.precision - 1)) - 1);
    let leading = if format.stores_leading_bit() { bits >> 63 & 1 != 0 } else { exponent != 0 };
    let class = match exponent as i64 {
        0 if !leading && fraction == 0 => FpClass::POSITIVE_ZERO,
        0 if !leading => FpClass::POSITIVE_SUBNORMAL,
        _ if !leading => FpClass::SIGNALING_NAN,
        exponent if exponent < top => FpClass::POSITIVE_NORMAL,
        _ if fraction == 0 => FpClass::POSITIVE_INFINITY,
        _ if fraction >> (format.precision - 2) == 0 => FpClass::SIGNALING_NAN,
        _ => FpClass::QUIET_NAN,
    };
    if bits >> (format.bits - 1) != 0 { class.negated() } else { class }
}

pub fn from_f64(ty: Type, number: f64) -> u128 {
    let double = Double::from_bits(number.to_bits().into());
    in_format!(ty, F => FloatConvert::<F>::convert(double, &mut false).value.to_bits())
}

pub fn from_decimal(ty: Type, text: &str) -> Option<u128> {
    in_format!(ty, F => Some(F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits()))
}

impl Lane {
    /// Operand `at`. A signalling NaN raises Invalid here, and is read as a quiet one.
    fn read<F: Float>(&mut self, ty: Type, at: usize) -> F {
        if class_of(ty, &self.operands[at]) == FpClass::SIGNALING_NAN {
            self.status |= Status::INVALID_OP;
            return F::NAN;
        }
        F::from_bits(u128::try_from(&self.operands[at]).unwrap_or_default())
    }

    /// Operand `at` in binary128, which holds every value of every format.
    fn widest(&mut self, ty: Type, at: usize) -> Quad {
        in_format!(ty, F => self.read::<F>(ty, at).convert(&mut false).value)
    }

    fn take<F>(&mut self, result: StatusAnd<F>) -> F {
        self.status |= result.status;
        result.value
    }

    fn give<F: Float>(&mut self, result: StatusAnd<F>) -> Outcome {
        Outcome::Bits(self.take(result).to_bits().into())
    }

    fn give_rounded(&mut self, x: Quad) -> Outcome {
        in_format!(self.types[0], F => self.give::<F>(x.convert_r(self.rounding, &mut false)))
    }

    /// The result `x × 2^exponent`, rounded once.
    fn give_scaled(&mut self, negative: bool, mut x: BigUint, mut exponent: i64) -> Outcome {
        let format = self.types[0].format();
        let lowest = 2 - format.bias() - i64::from(format.precision);
        let excess = (x.bits() as i64 - i64::from(format.precision)).max(lowest - exponent);
        if excess > 0 {
            let half = x.bit(excess as u64 - 1);
            let below = x.trailing_zeros().is_some_and(|zeros| (zeros as i64) < excess - 1);
            x >>= excess as u64;
            exponent += excess;
            x += u32::from(match self.rounding {
                Round::NearestTiesToEven => half && (below || x.bit(0)),
                Round::NearestTiesToAway => half,
                Round::TowardZero => false,
                direction => (half || below) && negative == (direction == Round::TowardNegative),
            });
            if half || below {
                let tiny = x.bits() < format.precision.into();
                self.status |= if tiny { Status::INEXACT | Status::UNDERFLOW } else { Status::INEXACT };
            }
        }
        if x.bits() > 0 && x.bits() as i64 + exponent > format.bias() + 1 {
            self.status |= Status::OVERFLOW | Status::INEXACT;
        }
        let magnitude = Quad::from_u128(u128::try_from(x).unwrap_or_default()).value;
        let signed = if negative { -magnitude } else { magnitude };
        self.give_rounded(signed.scalbn_r(exponent.clamp(-40_000, 40_000) as i32, self.rounding))
    }

    /// The root of the given `degree` of the operand, correctly rounded in every format.
    pub fn root(&mut self, degree: u8) -> Outcome {
        let x = self.widest(self.types[0], 0);
        let degree = u32::from(degree.max(1));
        if x.is_negative() && !x.is_zero() && !x.is_nan() && degree % 2 == 0 {
            self.status |= Status::INVALID_OP;
            return self.give_rounded(Quad::NAN);
        } else if !x.is_finite_non_zero() {
            return self.give_rounded(x);
        }
        let (significand, exponent) = decompose(x);
        let n = i64::from(degree);
        let shift = 128 * n + exponent.rem_euclid(n);
        let power = significand << shift;
        let root = power.nth_root(degree);
        let inexact = root.pow(degree) != power;
        self.give_scaled(x.is_negative(), root * 2u32 + u32::from(inexact), (exponent - shift) / n - 1)
    }

    /// The meaning of a transcendental function, estimated by a host-independent f64 implementation. The estimate is
    /// folded only into a narrower format that holds it exactly.
    pub fn unary(&mut self, function: fn(f64) -> f64) -> Outcome {
        self.approximate(|x| function(x[0]), None)
    }

    /// Like [`Lane::unary`], for two operands.
    pub fn binary(&mut self, function: fn(f64, f64) -> f64) -> Outcome {
        self.approximate(|x| function(x[0], x[1]), None)
    }

    /// A folded result is correctly rounded, and is also what the math library gives at run time. So a `series` is only
    /// for a function that glibc computes to within two thirds of an f64's last place, and decides only the results
    /// that lie within one third of an f64.
    pub(crate) fn approximate(&mut self, estimate: impl Fn(&[f64]) -> f64, series: Option<Series>) -> Outcome {
        if self.types[0].bits() > 64 {
            return Outcome::Unknown("the interpreter has no transcendental functions wider than f64");
        }
        let all = 0..self.operands.len();
        let read = |at| FloatConvert::<Double>::convert(self.widest(self.types[0], at), &mut false).value.to_bits();
        let operands: Vec<f64> = all.map(read).map(|bits| f64::from_bits(bits as u64)).collect();
        self.status |= Status::INEXACT;
        let result = match self.types[0] {
            _ if !self.is_folded => Some(estimate(&operands)),
            Type::F64 => series.and_then(|series| series(&operands)?.near_f64()),
            format => Some(estimate(&operands)).filter(|&estimate| holds_exactly(format, estimate)),
        };
        match result {
            Some(result) => self.give_rounded(Quad::from_bits(from_f64(Type::F128, result))),
            None => UNCERTAIN,
        }
    }
}

const UNCERTAIN: Outcome = Outcome::Unknown("the result at run time may differ from the correctly rounded one");

/// Whether `number` is a value of `format`. A NaN is not, since libraries differ in its sign.
fn holds_exactly(format: Type, number: f64) -> bool {
    let double = Double::from_bits(number.to_bits().into());
    !number.is_nan() && in_format!(format, F => FloatConvert::<F>::convert(double, &mut false).status == Status::OK)
}

/// The magnitude of a finite `x` as an integer and a power of two.
fn decompose(x: Quad) -> (BigUint, i64) {
    let mut exponent = 0;
    let significand = x.abs().frexp(&mut exponent).scalbn(Quad::PRECISION as i32).to_u128(Quad::BITS).value;
    (significand.into(), i64::from(exponent) - Quad::PRECISION as i64)
}

macro_rules! arithmetic {
    ($($name:ident = |$x:ident, $rounding:ident| $result:expr, $scales:expr;)*) => {$(
        pub fn $name(lane: &mut Lane) -> Outcome {
            let ty = lane.types[0];
            in_format!(ty, F => {
                let x: Vec<F> = (0..$scales.len()).map(|at| lane.read(ty, at)).collect();
                let compute = |$x: &[F], $rounding| $result;
                // rustc_apfloat reports no overflow if it rounds to the largest number. Half the result tells.
                let result = compute(&x, lane.rounding);
                if result.value.abs() == F::largest() {
                    let halves: Vec<F> = x.iter().zip($scales).map(|(x, scale)| x.scalbn(scale)).collect();
                    if compute(&halves, Round::TowardZero).value.ilogb() == F::MAX_EXP {
                        lane.status |= Status::OVERFLOW;
                    }
                }
                lane.give(result)
            })
        }
    )*};
}

// Scaling the operands by the listed powers of two halves the result.
arithmetic! {
    add = |x, rounding| x[0].add_r(x[1], rounding), [-1, -1];
    sub = |x, rounding| x[0].sub_r(x[1], rounding), [-1, -1];
    mul = |x, rounding| x[0].mul_r(x[1], rounding), [-1, 0];
    div = |x, rounding| x[0].div_r(x[1], rounding), [-1, 0];
    fma = |x, rounding| x[0].mul_add_r(x[1], x[2], rounding), [-1, 0, -1];
}

pub fn rem(lane: &mut Lane) -> Outcome {
    let [a, b] = [0, 1].map(|at| lane.widest(lane.types[0], at));
    if !a.is_finite_non_zero() || !b.is_finite_non_zero() {
        let special = lane.take(a.c_fmod(b));
        return lane.give_rounded(special);
    }
    let (x, x_exponent) = decompose(a);
    let (y, y_exponent) = decompose(b);
    let exponent = x_exponent.min(y_exponent);
    lane.give_scaled(a.is_negative(), (x << (x_exponent - exponent)) % (y << (y_exponent - exponent)), exponent)
}

pub fn sqrt(lane: &mut Lane) -> Outcome {
    lane.root(2)
}

pub fn ldexp(lane: &mut Lane) -> Outcome {
    let x = lane.widest(lane.types[0], 0);
    if !x.is_finite_non_zero() {
        return lane.give_rounded(x);
    }
    let n = to_signed(&lane.operands[1], lane.types[1].bits()).clamp((-40_000).into(), 40_000.into());
    let (significand, exponent) = decompose(x);
    lane.give_scaled(x.is_negative(), significand, exponent + i64::try_from(n).unwrap_or_default())
}

pub fn frexp(lane: &mut Lane) -> Outcome {
    let x = lane.widest(lane.types[0], 0);
    let mut exponent = 0;
    let fraction = if x.is_finite_non_zero() { x.frexp(&mut exponent) } else { x };
    match lane.give_rounded(fraction) {
        Outcome::Bits(bits) => Outcome::Pair(bits, wrap(exponent.into(), lane.types[1].bits())),
        other => other,
    }
}

/// Squares and multiplies from the lowest bit of the power, with 16-bit formats computed in f32. That rounds more than
/// once, so only an exact power is folded.
pub fn powi(lane: &mut Lane) -> Outcome {
    let ty = lane.types[0];
    let n = to_signed(&lane.operands[1], lane.types[1].bits());
    let x = lane.widest(ty, 0);
    let power = in_format!(if ty.bits() == 16 { Type::F32 } else { ty }, F => {
        let (mut square, one): (F, F) = (x.convert(&mut false).value, F::from_u128(1).value);
        let mut product = one;
        for bit in 0..n.bits() {
            if bit > 0 {
                square = lane.take(square.mul_r(square, lane.rounding));
            }
            if n.magnitude().bit(bit) {
                product = lane.take(product.mul_r(square, lane.rounding));
            }
        }
        if n < BigInt::ZERO {
            product = lane.take(one.div_r(product, lane.rounding));
        }
        product.convert(&mut false).value
    });
    let outcome = lane.give_rounded(power);
    if lane.is_folded && lane.status != Status::OK { UNCERTAIN } else { outcome }
}

pub fn integral(lane: &mut Lane, mode: Option<Round>, reports_inexact: bool) -> Outcome {
    let x = lane.widest(lane.types[0], 0);
    let rounded = x.round_to_integral(mode.unwrap_or(lane.rounding)).value.copy_sign(x);
    if reports_inexact && x.is_finite() && rounded != x {
        lane.status |= Status::INEXACT;
    }
    lane.give_rounded(rounded)
}

pub fn convert(lane: &mut Lane) -> Outcome {
    let x = lane.widest(lane.types[1], 0);
    if !x.is_finite_non_zero() {
        return lane.give_rounded(x);
    }
    let (significand, exponent) = decompose(x);
    lane.give_scaled(x.is_negative(), significand, exponent)
}

pub fn from_int<const SIGNED: bool>(lane: &mut Lane) -> Outcome {
    let x = to_signed(&lane.operands[0], lane.types[1].bits() + u32::from(!SIGNED));
    lane.give_scaled(x < BigInt::ZERO, x.magnitude().clone(), 0)
}

pub fn to_int<const SIGNED: bool>(lane: &mut Lane) -> Outcome {
    let x = lane.widest(lane.types[1], 0);
    let width = lane.types[0].bits();
    if x.is_finite() {
        let (significand, exponent) = decompose(x);
        let magnitude = BigInt::from(if exponent < 0 { significand >> -exponent } else { significand << exponent });
        let whole = if x.is_negative() { -magnitude } else { magnitude };
        let bits = wrap(whole.clone(), width);
        if to_signed(&bits, width + u32::from(!SIGNED)) == whole {
            lane.status |= x.round_to_integral(Round::TowardZero).status & Status::INEXACT;
            return Outcome::Bits(bits);
        }
    }
    lane.status |= Status::INVALID_OP;
    Outcome::Poison
}

pub fn compare<const SIGNALING: bool>(lane: &mut Lane) -> Outcome {
    let order = lane.widest(lane.types[0], 1).partial_cmp(&lane.widest(lane.types[0], 2));
    if SIGNALING && order.is_none() {
        lane.status |= Status::INVALID_OP;
    }
    Outcome::Bits(FloatPredicate::ALL[lane.immediate(0)].accepts(order).into())
}

pub fn is_class(lane: &mut Lane) -> Outcome {
    let mask = FpClass::from_bits_retain(lane.immediate(1) as u16);
    Outcome::Bits(mask.contains(class_of(lane.types[0], &lane.operands[0])).into())
}
