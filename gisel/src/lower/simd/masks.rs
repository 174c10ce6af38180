//! Vectors of i1, for a target that has registers for them.
//!
//! Such a target has their logic, compares that give them, selects that take them, and bit casts to and from the
//! integers of 8 bits or more. The rest is made of those here.

use super::shuffles::sources;
use super::{blend_bits, join, operands};
use crate::IntPredicate::{Eq, Ne};
use crate::dsl::Field;
use crate::generic::*;
use crate::{Builder, Inst, Query, Type, Value, emit};

/// A shuffle that moves lanes by more distances than this is quicker on wider lanes than on the bits of an integer.
const FEW_DISTANCES: usize = 4;

/// The integer that has the lanes of `mask` as its bits.
fn bits_of(b: &mut Builder, mask: Value) -> Value {
    b.bitcast(Type::int(b.ty(mask).lanes()), mask)
}

/// The mask of type `ty` that has the low bits of `bits`.
fn from_bits(b: &mut Builder, ty: Type, bits: Value) -> Value {
    emit!(b, bitcast(ty, resize(Type::int(ty.lanes()), bits, false)))
}

/// Whether the instruction is a bit cast between a mask of several lanes and an integer.
pub fn casts_mask(query: &Query) -> bool {
    let is_pair = |mask: Type, int: Type| mask.is_mask() && mask.lanes() > 1 && int.is_int() && !int.is_vector();
    let [to, from] = query.function().type_parameters(query.inst());
    is_pair(to, from) || is_pair(from, to)
}

/// Such a bit cast, through masks of 8 to `WIDEST` lanes.
pub fn cast_in_chunks<const WIDEST: u32>(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let lanes = ty.total_bits();
    let chunk = Type::I1.vector(lanes.next_power_of_two().clamp(8, WIDEST));
    let starts = (0..lanes).step_by(chunk.lanes() as usize);
    if ty.is_mask() {
        let part = |start: u32| emit!(b, self::from_bits(chunk, if start == 0 { x } else { lshr(x, start) }));
        let parts: Vec<Value> = starts.map(part).collect();
        return results.push(join(b, ty, &parts));
    }
    let part = |b: &mut Builder, start: u32| emit!(b, resize(ty, self::bits_of(subvector(chunk, x, start)), false));
    let first = part(b, 0);
    results.push(starts.skip(1).fold(first, |all, start| {
        let own = part(b, start);
        emit!(b, or(all, shl(own, start)))
    }));
}

/// An extension of a mask, as a select of two constants.
pub fn extend_mask(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [mask]) = operands(b, inst);
    results.push(emit!(b, select(mask, int(ty, if opcode == G_ZEXT { 1 } else { -1 }), int(ty, 0))));
}

/// A truncation to a mask, as a test of the lowest bits.
pub fn truncate_to_mask(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    results.push(emit!(b, icmp(Ne, and(x, 1), 0)));
}

/// A `G_SELECT` of masks, as logic.
pub fn select_masks(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (_, [condition, yes, no]) = operands(b, inst);
    results.push(blend_bits(b, condition, yes, no));
}

/// A `G_LOAD` or a `G_STORE` of a mask, as that of an integer.
pub fn access_mask(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    if b.function().opcode(inst) == G_LOAD {
        let (address, align) = G_LOAD::operands(b.function(), inst, false);
        results.push(emit!(b, bitcast(ty, load(Type::int(ty.lanes()), address, align))));
    } else {
        let (mask, address, align) = G_STORE::operands(b.function(), inst, false);
        emit!(b, store(self::bits_of(mask), address, align));
    }
}

/// A `G_EXTRACT_VECTOR_ELT` of a mask of up to 64 lanes.
pub fn lane_of_mask(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (_, [mask, index]) = operands(b, inst);
    let [bits, index] = [bits_of(b, mask), index].map(|own| b.resize(Type::I64, own, false));
    results.push(emit!(b, trunc(Type::I1, lshr(bits, index))));
}

/// A `G_BUILD_VECTOR` of a mask of up to 64 lanes.
pub fn build_mask(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let lanes: Vec<Value> = b.function().operands(inst).iter().map(|&lane| Value::read(lane)).collect();
    // One lane that is poison must not spoil the others.
    let bits = if lanes.iter().all(|&lane| lane == lanes[0]) {
        b.sext(Type::I64, lanes[0])
    } else {
        let zero = b.int(Type::I64, 0);
        (0u32..).zip(&lanes).fold(zero, |all, (at, &lane)| emit!(b, or(all, shl(zext(Type::I64, freeze(lane)), at))))
    };
    results.push(from_bits(b, ty, bits));
}

/// The `G_VECREDUCE_OR`, `G_VECREDUCE_AND` or `G_VECREDUCE_XOR` of a mask.
pub fn reduce_mask(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (opcode, [mask]) = operands(b, inst);
    let bits = bits_of(b, mask);
    results.push(match opcode {
        _ if opcode == G_VECREDUCE_OR => b.icmp(Ne, bits, 0),
        _ if opcode == G_VECREDUCE_AND => b.icmp(Eq, bits, -1),
        _ => emit!(b, trunc(Type::I1, ctpop(bits))),
    });
}

/// A `G_SHUFFLE_VECTOR` of masks of 2 to 64 lanes. If it is intricate, it is done on lanes of `LANE` bits.
pub fn shuffle_masks<const LANE: u32>(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    // Each move has a vector, the distance that it goes up, and the lanes of the result that it fills.
    let mut moves: Vec<(Value, i32, i64)> = Vec::new();
    for (at, source) in (0..).zip(sources(b.function(), inst)) {
        let Some((vector, lane)) = source.filter(|own| b.function().small_constant(own.0) != Some(0)) else { continue };
        match moves.iter_mut().find(|own| (own.0, own.1) == (vector, at - lane as i32)) {
            Some(own) => own.2 |= 1 << at,
            None => moves.push((vector, at - lane as i32, 1 << at)),
        }
    }
    if moves.len() > FEW_DISTANCES {
        let (x, y, order) = G_SHUFFLE_VECTOR::operands(b.function(), inst, false);
        let order: Vec<i32> = order.of(b.function()).iter().map(|&lane| i32::read(lane)).collect();
        let [x, y] = [x, y].map(|own| b.sext(b.ty(own).with_element(Type::int(LANE)), own));
        return results.push(emit!(b, icmp(Ne, shuffle_vector(x, y, &order), 0)));
    }
    let zero = b.int(Type::I64, 0);
    let add = |all, (vector, distance, filled): (Value, i32, i64)| {
        let bits = emit!(b, resize(Type::I64, self::bits_of(freeze(vector)), false));
        let moved = match distance {
            0 => bits,
            1.. => b.shl(bits, distance),
            _ => b.lshr(bits, -distance),
        };
        let own = b.and(moved, filled);
        if all == zero { own } else { b.or(all, own) }
    };
    let bits = moves.into_iter().fold(zero, add);
    results.push(from_bits(b, ty, bits));
}
