//! Products from those of lanes that are twice as wide. The vectors have an even number of lanes.

use super::{operands, shuffle};
use crate::generic::*;
use crate::{Builder, Inst, Type, Value, emit};

/// `x` with each two lanes as one.
fn paired(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let pairs = Type::int(2 * ty.bits()).vector(ty.lanes() / 2);
    match b.function().constant_bits(x) {
        Some(known) => b.bits(pairs, &known),
        None => b.bitcast(pairs, x),
    }
}

/// `G_MUL`, from one product for the even lanes and one for the odd ones.
pub fn multiply_in_pairs(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x, y]) = operands(b, inst);
    let [x, y] = [x, y].map(|own| paired(b, own));
    let low = (1i64 << ty.bits()) - 1;
    results.push(emit!(b, bitcast(ty, or(and(mul(x, y), low), mul(lshr(x, ty.bits()), and(y, !low))))));
}

/// `G_UMULH` or `G_SMULH`, from `G_UMUL_LOW` or `G_SMUL_LOW`.
pub fn high_product_in_pairs(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [x, y]) = operands(b, inst);
    let step = if opcode == G_SMULH { G_SMUL_LOW } else { G_UMUL_LOW };
    let even = [x, y].map(|own| paired(b, own));
    let odd = [0, 1].map(|at| match b.function().splat_constant([x, y][at]) {
        Some(_) => even[at],
        None => b.lshr(even[at], ty.bits()),
    });
    let [even, odd] = [even, odd].map(|factors| b.build_from(step, b.ty(factors[0]), &factors));
    let [even, odd] = [even, odd].map(|own| b.bitcast(ty, own));
    results.push(shuffle(b, even, odd, ty.lanes(), |at| (at | 1) + at % 2 * ty.lanes()));
}

/// `G_SMULH`, from `G_UMULH`.
pub fn high_product_by_unsigned(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x, y]) = operands(b, inst);
    let top = ty.bits() - 1;
    let partial = emit!(b, sub(umulh(x, y), and(ashr(x, top), y)));
    results.push(match b.function().splat_constant(y) {
        Some(0..) => partial,
        Some(_) => b.sub(partial, x),
        None => emit!(b, sub(partial, and(ashr(y, top), x))),
    });
}
