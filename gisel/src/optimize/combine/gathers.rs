//! Gathers and scatters as a base and scaled indices, for a target that has such instructions.

use super::Combiner;
use crate::dsl::Field;
use crate::generic::*;
use crate::lower::simd;
use crate::{Opcode, Type, Value};

/// The largest shift of an index.
const MAX_SHIFT: i64 = 3;

opcodes_derive::combine! {
    pub(super) static RULES;

    (G_MASKED_GATHER addresses mask otherwise) if serves(G_GATHER, otherwise) => {
        let (base, indices, shift) = self::indexed(addresses);
        gather(base, indices, shift, mask, otherwise)
    };
    (G_MASKED_SCATTER value addresses mask) if serves(G_SCATTER, value) => {
        let (base, indices, shift) = self::indexed(addresses);
        scatter(value, base, indices, shift, mask);
    };
}

fn serves(c: &Combiner, opcode: Opcode, value: Value) -> bool {
    let ty = c.ty(value);
    ty.lanes() > 2 && [1, 4].into_iter().any(|count| c.has_packed(opcode, ty, count * simd::REGISTER))
}

/// The two operands of `value`, if it is the result of `opcode`.
fn operands(c: &Combiner, value: Value, opcode: Opcode) -> Option<[Value; 2]> {
    let operands = c.function.operands(c.fold(value, opcode)?);
    Some([operands.first()?, operands.last()?].map(|&own| Value::read(own)))
}

/// The scalar that is in every lane of `vector`.
fn splat_of(c: &Combiner, vector: Value) -> Option<Value> {
    let lanes = c.function.operands(c.fold(vector, G_BUILD_VECTOR).or_else(|| c.fold(vector, G_SPLAT_VECTOR))?);
    lanes.iter().all(|&lane| lane == lanes[0]).then(|| Value::read(lanes[0]))
}

/// A base, indices and their shift that give `addresses`.
fn indexed(c: &mut Combiner, addresses: Value) -> (Value, Value, u8) {
    let with_offset =
        operands(c, addresses, G_PTR_ADD).and_then(|[own, by]| Some((own, c.function.splat_constant(by)?)));
    let (addresses, offset) = with_offset.unwrap_or((addresses, 0));
    let Some((base, offsets)) = operands(c, addresses, G_PTR_ADD).and_then(|[own, by]| Some((splat_of(c, own)?, by)))
    else {
        return (c.int(Type::PTR, offset), c.to_bits(addresses), 0);
    };
    let scaled = operands(c, offsets, G_SHL).and_then(|[own, by]| Some((own, c.function.splat_constant(by)?)));
    let (indices, shift) = scaled.filter(|own| (0..=MAX_SHIFT).contains(&own.1)).unwrap_or((offsets, 0));
    (c.offset(base, offset), narrowed(c, indices), shift as u8)
}

/// `indices` in 32 bits, if they are extended from no more.
fn narrowed(c: &mut Combiner, indices: Value) -> Value {
    let ty = c.ty(indices).with_element(Type::I32);
    match [G_SEXT, G_ZEXT].map(|opcode| operands(c, indices, opcode).map(|own| own[0])) {
        [Some(signed), _] if c.ty(signed).bits() <= 32 => c.resize(ty, signed, true),
        [_, Some(unsigned)] if c.ty(unsigned).bits() < 32 => c.zext(ty, unsigned),
        _ => indices,
    }
}
