//! Floating-point operations through library routines and wider formats.

use super::routines::{libm_name, mode};
use super::{F64_BIAS, F64_EXPONENT_SHIFT, bits};
use crate::FloatPredicate::{self, *};
use crate::{Align, Builder, Error, Flags, FpClass, IntPredicate as Int, Type, Value, emit};

/// Scaling any 16-bit float by this power of two overflows or underflows, and in f64 it does neither.
const FULL_SCALE: i32 = 400;
/// An addend that lies this many binary places below the other can only break a tie.
const NEGLIGIBLE_PLACES: i64 = 30;
const F64_EXPONENT_FIELD: i64 = (2 * F64_BIAS + 1) << F64_EXPONENT_SHIFT;

/// Calls the variant of the math function `name` for `format`.
fn math(b: &mut Builder, name: &str, format: Type, arguments: &[Value], returns: &[Type]) -> Vec<Value> {
    match libm_name(name, format, b.long_double) {
        Some(name) => b.libcall(name, arguments, returns),
        None => vec![b.fail(Error::unsupported(format!("there is no `{name}` for {format}")))],
    }
}

pub fn call<const N: usize>(b: &mut Builder, name: &str, format: Type, arguments: [Value; N], result: Type) -> Value {
    math(b, name, format, &arguments, &[result])[0]
}

/// Calls a function that gives a second result through a pointer.
pub fn call_with_output(b: &mut Builder, name: &str, x: Value, second: Type) -> (Value, Value) {
    let ty = b.ty(x);
    let slot = b.stack_slot(second);
    (call(b, name, ty, [x, slot], ty), b.load(second, slot, Align::of(second)))
}

pub fn sincos(b: &mut Builder, x: Value) -> (Value, Value) {
    let ty = b.ty(x);
    let sine = b.stack_slot(ty);
    let cosine = b.stack_slot(ty);
    math(b, "sincos", ty, &[x, sine, cosine], &[]);
    (b.load(ty, sine, Align::of(ty)), b.load(ty, cosine, Align::of(ty)))
}

pub fn clamp(b: &mut Builder, n: Value, limit: i32) -> Value {
    let int = b.ty(n).with_element(Type::I32);
    let n = if b.ty(n).bits() < 32 { b.sext(int, n) } else { n };
    emit!(b, resize(int, smax(smin(n, limit), -limit), true))
}

pub fn clamp_to_i32(b: &mut Builder, n: Value) -> Value {
    if b.ty(n) == Type::I32 { n } else { clamp(b, n, i32::MAX) }
}

/// Scales a 16-bit float exactly in f64, so that only the final conversion rounds.
pub fn ldexp_through_f64(b: &mut Builder, x: Value, n: Value) -> Value {
    let ty = b.ty(x);
    let double = b.ty(x).with_element(Type::F64);
    let field = emit!(b, zext(double.as_int(), add(self::clamp(n, FULL_SCALE), F64_BIAS)));
    let scale = emit!(b, bitcast(double, shl(field, F64_EXPONENT_SHIFT)));
    emit!(b, fptrunc(ty, fmul(fpext(double, x), scale)))
}

/// `x * y + z` for a 16-bit format. The product is exact in f64. So is the sum, once an addend that is too small to do
/// more than break a tie has been raised to 2^-30 of the other.
pub fn fma_through_f64(b: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    fn raise(b: &mut Builder, small: Value, large: Value) -> Value {
        let ty = b.ty(small);
        let raw = b.to_bits(small);
        let floor = emit!(b, sub(and(to_bits(large), F64_EXPONENT_FIELD), NEGLIGIBLE_PLACES << F64_EXPONENT_SHIFT));
        let negligible = emit!(b, and(isnormal(small), icmp(Int::Slt, and(raw, bits::magnitude(ty)), floor)));
        emit!(b, select(negligible, fcopysign(bitcast(ty, floor), small), small))
    }
    let ty = b.ty(x);
    let double = b.ty(x).with_element(Type::F64);
    let (product, addend) = emit!(b, (fmul(fpext(double, x), fpext(double, y)), fpext(double, z)));
    let (left, right) = (raise(b, product, addend), raise(b, addend, product));
    emit!(b, fptrunc(ty, fadd(left, right)))
}

pub fn quiet_nan(b: &mut Builder, ty: Type) -> Value {
    b.float(ty, f64::NAN)
}

/// `x` if it comes first in `order`, or is the zero that does. Otherwise `y`, also if either is a NaN.
pub fn extreme(b: &mut Builder, order: FloatPredicate, zero: FpClass, x: Value, y: Value) -> Value {
    emit!(b, select(or(fcmp(order, x, y), and(is_fpclass(x, zero), iszero(y))), x, y))
}

/// Compares through libgcc, whose `eq` and `unord` are quiet and whose other routines signal on any NaN.
pub fn compare(b: &mut Builder, predicate: FloatPredicate, x: Value, y: Value, signaling: bool) -> Value {
    let ty = b.ty(x);
    let strict = b.flags().contains(Flags::STRICT);
    if predicate >= Uno {
        return emit!(b, not(self::compare(predicate.inverse(), x, y, signaling)));
    }
    let test = |b: &mut Builder, name: &str, x: Value, y: Value, outcome: Int| {
        let order = b.libcall(format!("__{name}{}2", mode(ty).unwrap_or_default()), &[x, y], &[Type::I32])[0];
        b.icmp(outcome, order, 0)
    };
    if strict && signaling && matches!(predicate, False | Oeq | One | Ord) {
        test(b, "le", x, y, Int::Eq);
    }
    let (name, outcome) = match predicate {
        Oeq => return test(b, "eq", x, y, Int::Eq),
        Ogt => ("gt", Int::Sgt),
        Oge => ("ge", Int::Sge),
        Olt => ("lt", Int::Slt),
        Ole => ("le", Int::Sle),
        _ => {
            let ordered = test(b, "unord", x, y, Int::Eq);
            let also = if predicate == One {
                test(b, "eq", x, y, Int::Ne)
            } else {
                b.int(Type::I1, (predicate == Ord).into())
            };
            return b.and(ordered, also);
        }
    };
    if !strict || signaling {
        return test(b, name, x, y, outcome);
    }
    let ordered = test(b, "unord", x, y, Int::Eq);
    let x = b.select(ordered, x, 0);
    let y = b.select(ordered, y, 0);
    let holds = test(b, name, x, y, outcome);
    b.and(ordered, holds)
}
