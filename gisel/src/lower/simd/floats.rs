//! Minima, maxima, rounding and compares of floats, outside strict code.

use super::{REGISTER, blend, operands};
use crate::FloatPredicate::{Oeq, One, Ord, Une, Uno};
use crate::generic::*;
use crate::lower::{bits, soft};
use crate::{Builder, Flags, Function, Inst, Type, Value, emit};

/// Whether `x` is a constant with no lane that is a zero or a NaN.
fn is_ordinary(function: &Function, x: Value) -> bool {
    let ty = function.ty(x);
    let infinity = if ty.bits() == 32 { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits() };
    let magnitude = |bits: u64| bits & u64::MAX >> (65 - ty.bits());
    super::lane_values(function, x)
        .is_some_and(|lanes| lanes.iter().all(|&own| (1..=infinity).contains(&magnitude(own))))
}

/// Whether no lane of `x` can be a NaN, as after a clamp at a constant or a conversion from integers.
fn is_number(function: &Function, x: Value) -> bool {
    let Some(inst) = function.definition(x) else { return false };
    let opcode = function.opcode(inst);
    let is_plain = |own| is_ordinary(function, own) || function.small_constant(own) == Some(0);
    let is_clamp = [G_FLESSER, G_FGREATER].contains(&opcode) && is_plain(G_FLESSER::operands(function, inst, false).1);
    is_clamp || is_plain(x) || [G_SITOFP, G_UITOFP].contains(&opcode)
}

/// A register whose first lane is `x`, unless that is a vector already.
fn as_vector(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    if ty.is_vector() {
        return x;
    }
    let mut lanes = vec![b.undefined(ty); (REGISTER / ty.bits()) as usize];
    lanes[0] = x;
    b.build_vector(&lanes)
}

/// Any minimum or maximum of f32 or f64, scalars too, from `G_FLESSER` or `G_FGREATER`.
pub fn extreme_number<const IS_MINIMUM: bool>(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [mut x, mut y]) = operands(b, inst);
    let flags = b.function().flags(inst);
    let nan_wins = opcode == G_FMINIMUM || opcode == G_FMAXIMUM;
    let pick = |b: &mut Builder, x, y| if IS_MINIMUM { b.flesser(x, y) } else { b.fgreater(x, y) };
    if is_ordinary(b.function(), x) {
        (x, y) = (y, x);
    }
    // A pick gives its second operand if either is a NaN.
    let is_plain = is_ordinary(b.function(), y);
    if is_plain && !nan_wins || flags.contains(Flags::NNAN) && (is_plain || flags.contains(Flags::NSZ)) {
        return results.push(pick(b, x, y));
    }
    if is_number(b.function(), x) && !is_plain {
        (x, y) = (y, x);
    }
    let may_be_nan = !flags.contains(Flags::NNAN) && !nan_wins;
    let needs_number = may_be_nan && !is_number(b.function(), y);
    let [x, mut y] = [x, y].map(|own| as_vector(b, own));
    let vector = b.ty(x);
    if needs_number {
        // The product makes the result quiet if both are NaNs.
        y = emit!(b, self::blend(fcmp_mask(vector.as_int(), Uno, y, y), fmul(x, 1.0), y));
    }
    let mut extreme = pick(b, x, y);
    if !flags.contains(Flags::NSZ) && !is_plain {
        // Of two equal operands the pick gives `y`, and `x` only differs from that as a zero of the other sign.
        let other = if may_be_nan {
            let order = b.fcmp_mask(vector.as_int(), if IS_MINIMUM { Oeq } else { Une }, x, y);
            emit!(b, if IS_MINIMUM { and(order, to_bits(x)) } else { or(order, to_bits(x)) })
        } else {
            let other = pick(b, y, x);
            b.to_bits(other)
        };
        let both = emit!(b, if IS_MINIMUM { or(to_bits(extreme), other) } else { and(to_bits(extreme), other) });
        extreme = b.bitcast(vector, both);
    }
    if !flags.contains(Flags::NNAN) && nan_wins {
        extreme = emit!(b, self::blend(fcmp_mask(vector.as_int(), Uno, x, y), soft::quiet_nan(vector), extreme));
    }
    results.push(if ty.is_vector() { extreme } else { b.lane(extreme, 0) });
}

/// `G_FROUND` of f32 or f64, from `G_FTRUNC`. With the float just below one half, no sum reaches an integer too soon.
pub fn round_by_truncation(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let x = as_vector(b, x);
    let vector = b.ty(x);
    let almost_half = if ty.bits() == 32 { 0.5f32.next_down().to_bits().into() } else { 0.5f64.next_down().to_bits() };
    let step = emit!(b, bitcast(vector, or(and(to_bits(x), bits::sign(vector)), almost_half as i64)));
    let rounded = emit!(b, ftrunc(fadd(x, step)));
    results.push(if ty.is_vector() { rounded } else { b.lane(rounded, 0) });
}

/// `G_FCMP_MASK` with `one` or `ueq`, from two others.
pub fn compare_in_two(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (predicate, x, y) = G_FCMP_MASK::operands(b.function(), inst, false);
    results.push(match predicate {
        One => emit!(b, and(fcmp_mask(ty, Une, x, y), fcmp_mask(ty, Ord, x, y))),
        _ => emit!(b, or(fcmp_mask(ty, Oeq, x, y), fcmp_mask(ty, Uno, x, y))),
    });
}
