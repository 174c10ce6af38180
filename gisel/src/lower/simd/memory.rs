//! Accesses under a mask, one register at a time.

use super::join;
use crate::generic::*;
use crate::{Builder, Inst, Operand, Type, Value, emit};

/// The addresses of a `G_GATHER` or a `G_SCATTER`.
pub(crate) fn addresses(b: &mut Builder, base: Value, indices: Value, shift: u8) -> Value {
    let ty = b.ty(indices).with_element(Type::PTR);
    emit!(b, ptr_add(splat(ty, base), shl(resize(ty.as_int(), indices, true), u32::from(shift))))
}

/// The `lanes` of `mask` from `start` on, which are clear past its end.
fn part_of_mask(b: &mut Builder, mask: Value, start: u32, lanes: u32) -> Value {
    let ty = Type::I1.vector(lanes);
    let part = b.subvector(ty, mask, start);
    match b.ty(mask).lanes() - start {
        rest if rest < lanes => emit!(b, and(freeze(part), bitcast(ty, int(Type::int(lanes), (1 << rest) - 1)))),
        _ => part,
    }
}

/// A `G_MASKED_LOAD`, a `G_MASKED_STORE`, a `G_GATHER` or a `G_SCATTER`, in registers of `NARROWEST` to `WIDEST` bits.
pub fn access_in_chunks<const NARROWEST: u32, const WIDEST: u32>(
    b: &mut Builder,
    inst: Inst,
    ty: Type,
    results: &mut Vec<Value>,
) {
    let opcode = b.function().opcode(inst);
    let index = Some(b.function().type_parameters(inst)[1]).filter(|own| own.is_vector());
    let index_bits = index.unwrap_or(ty).bits();
    let most = WIDEST / ty.bits().max(index_bits);
    let lanes = ty.lanes().next_power_of_two().max(NARROWEST / ty.bits().min(index_bits)).min(most);
    let register = ty.element().vector(lanes);
    let whole = b.function().operands(inst).to_vec();
    let mut parts = Vec::new();
    for start in (0..ty.lanes()).step_by(lanes as usize) {
        let mut operands: Vec<Operand> = whole.clone();
        for operand in &mut operands {
            operand.map_values(|value| match b.ty(value) {
                own if own.is_mask() => part_of_mask(b, value, start, lanes),
                own if own.is_vector() => b.subvector(own.element().vector(lanes), value, start),
                _ if index.is_some() => value,
                _ => b.offset(value, (start * ty.element().bytes()).into()),
            });
        }
        let is_load = opcode == G_MASKED_LOAD || opcode == G_GATHER;
        parts.extend(b.build_many(opcode, Some(register).filter(|_| is_load).as_slice(), &operands));
    }
    if !parts.is_empty() {
        results.push(join(b, ty, &parts));
    }
}
