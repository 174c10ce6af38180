//! The bytes of a vector that are known to be zero. Known bits hold for all lanes alike, so they end at a shuffle.

use crate::dsl::Field;
use crate::generic::*;
use crate::{Function, Value};

/// A bit for each byte of `vector` that is zero or poison, from at most `depth` instructions along each chain.
pub(super) fn zero_bytes(function: &Function, vector: Value, depth: u32) -> u128 {
    let ty = function.ty(vector);
    if !ty.is_vector() || !ty.bits().is_multiple_of(8) || ty.total_bits() > 8 * u128::BITS {
        return 0;
    }
    if let Some(bits) = function.constant_bits(vector) {
        return !(0..).zip(bits.to_bytes_le()).fold(0, |others, (at, byte)| others | u128::from(byte != 0) << at);
    }
    let Some(inst) = function.definition(vector).filter(|_| depth > 0) else { return 0 };
    let of = |at: usize| zero_bytes(function, Value::read(function.operands(inst)[at]), depth - 1);
    let size = ty.bits() / 8;
    let whole = u128::MAX >> (u128::BITS - size);
    let each_lane = |zeros: &dyn Fn(u32) -> u128| (0..ty.lanes()).fold(0, |all, at| all | zeros(at) << (size * at));
    let whole_lanes = |zeros: u128| each_lane(&|at| if zeros >> (size * at) & whole == whole { whole } else { 0 });
    match function.opcode(inst) {
        opcode if opcode == G_BITCAST => of(0),
        opcode if opcode == G_AND => of(0) | of(1),
        opcode if opcode == G_OR || opcode == G_XOR => of(0) & of(1),
        opcode if opcode == G_ADD => whole_lanes(of(0) & of(1)),
        opcode if opcode == G_SHL || opcode == G_LSHR => whole_lanes(of(0)),
        opcode if opcode == G_SHUFFLE_VECTOR => {
            let (x, _, mask) = G_SHUFFLE_VECTOR::operands(function, inst, false);
            let (lanes, sides) = (function.ty(x).lanes(), [of(0), of(1)]);
            let source = |at: u32| u32::try_from(i64::read(mask.of(function)[at as usize])).ok();
            let zeros =
                |lane: u32| Some(sides.get((lane / lanes) as usize)?.unbounded_shr(lane % lanes * size) & whole);
            each_lane(&|at| source(at).and_then(zeros).unwrap_or(0))
        }
        _ => 0,
    }
}
