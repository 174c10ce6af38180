//! The bits of an f32 or an f64 as 32-bit words, for targets on which 64-bit integers are missing or optional.
//!
//! The only operation that crosses over is `G_BITCAST` between `f64` and `<2 x i32>`.

use crate::generic::G_FCOPYSIGN;
use crate::{Builder, Inst, Type, Value, emit};

/// A scalar float, taken apart.
#[derive(Clone, Copy)]
pub(crate) struct Words {
    pub ty: Type,
    /// The sign, the exponent and the top of the fraction.
    pub high: Value,
    /// The rest of an f64's fraction.
    pub low: Option<Value>,
}

/// The position of the exponent in the high word of `ty`.
pub(crate) fn exponent_shift(ty: Type) -> u32 {
    ty.format().exponent_shift() % 32
}

impl Words {
    pub fn of(b: &mut Builder, x: Value) -> Words {
        let ty = b.ty(x);
        if ty != Type::F64 {
            return Words { ty, high: b.to_bits(x), low: None };
        }
        let both = b.bitcast(Type::I32.vector(2), x);
        Words { ty, high: b.lane(both, 1), low: Some(b.lane(both, 0)) }
    }

    pub fn float(self, b: &mut Builder) -> Value {
        let bits = self.low.map_or(self.high, |low| b.build_vector(&[low, self.high]));
        b.bitcast(self.ty, bits)
    }

    /// The exponent, with its bias taken off.
    pub fn exponent(self, b: &mut Builder) -> Value {
        let bias = self.ty.format().bias();
        let shift = exponent_shift(self.ty);
        emit!(b, sub(and(lshr(self.high, shift), 2 * bias + 1), bias))
    }
}

/// Two to the power `n`, which is the exponent of a normal number.
pub(crate) fn power_of_two(b: &mut Builder, ty: Type, n: Value) -> Value {
    let shift = exponent_shift(ty);
    let high = emit!(b, shl(add(n, ty.format().bias()), shift));
    Words { ty, high, low: (ty == Type::F64).then(|| b.int(Type::I32, 0)) }.float(b)
}

/// Whether the sign bit of `x` is set.
pub(crate) fn is_negative(b: &mut Builder, x: Value) -> Value {
    let high = Words::of(b, x).high;
    b.icmp(crate::IntPredicate::Slt, high, 0)
}

/// `x` with the sign bit of `sign`.
pub(crate) fn with_sign(b: &mut Builder, x: Value, sign: Value) -> Value {
    let (x, sign) = (Words::of(b, x), Words::of(b, sign));
    Words { high: emit!(b, or(and(x.high, i32::MAX), and(sign.high, i32::MIN))), ..x }.float(b)
}

/// Lowers `G_FCOPYSIGN` on a scalar f64 with no 64-bit integer.
pub fn copysign(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (x, sign) = G_FCOPYSIGN::operands(b.function(), inst, false);
    results.push(with_sign(b, x, sign));
}
