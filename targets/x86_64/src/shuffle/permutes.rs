//! Shuffles as the permutes and the blends of AVX-512, which take any lanes of two registers.

use super::Mask;
use crate::features::*;
use gisel::{BigUint, Builder, Function, Inst, Query, Type, Value, emit};

/// A shuffle of whole registers, in the widest lanes that it moves whole.
struct Lanes {
    size: u8,
    sources: Vec<Option<u8>>,
    operands: [Value; 2],
}

impl Lanes {
    fn of(function: &Function, inst: Inst) -> Option<Lanes> {
        Lanes::of_width::<16>(function, inst)
            .or_else(|| Lanes::of_width::<32>(function, inst))
            .or_else(|| Lanes::of_width::<64>(function, inst))
    }

    fn of_width<const BYTES: usize>(function: &Function, inst: Inst) -> Option<Lanes> {
        let (mask, a, b) = Mask::<BYTES>::of(function, inst)?;
        [8, 4, 2, 1].into_iter().find_map(|size| Some(Lanes { size, sources: mask.lanes(size)?, operands: [a, b] }))
    }

    fn ty(&self) -> Type {
        Type::int(8 * u32::from(self.size)).vector(self.sources.len() as u32)
    }

    /// The shuffle, if AVX-512 has instructions on its registers.
    fn for_query(query: &Query) -> Option<Lanes> {
        let lanes = Lanes::of(query.function(), query.inst())?;
        let is_held = query.bank(query.function().ty(lanes.operands[0])).is_some() && query.has(MASKS.bits());
        (is_held && (lanes.ty().total_bits() == 512 || query.has(AVX512VL.bits()))).then_some(lanes)
    }
}

/// Whether the CPU permutes lanes of `size` bytes.
pub(super) fn has_lanes(query: &Query, size: u8) -> bool {
    size >= 4 || query.has(if size == 2 { AVX512BW } else { VBMI }.bits())
}

/// On XMM registers, lanes that are narrower than a doubleword are quicker with `pshufb`.
pub fn is_permute(query: &Query) -> bool {
    Lanes::for_query(query).is_some_and(|own| has_lanes(query, own.size) && (own.size >= 4 || own.ty().bytes() > 16))
}

pub fn by_indices(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let Some(lanes) = Lanes::of(b.function(), inst) else { return };
    let index = |lane: &Option<u8>| u64::from(lane.unwrap_or(0)).to_le_bytes().into_iter().take(lanes.size.into());
    let indices = BigUint::from_bytes_le(&lanes.sources.iter().flat_map(index).collect::<Vec<u8>>());
    let [x, y] = lanes.operands;
    let first = b.reinterpret(lanes.ty(), x);
    let second = if x == y { first } else { b.reinterpret(lanes.ty(), y) };
    results.push(emit!(b, reinterpret(ty, permute(first, second, bits(lanes.ty(), &indices)))));
}

/// Whether each lane stays in its place, and the CPU selects such lanes by a mask.
pub fn is_blend(query: &Query) -> bool {
    Lanes::for_query(query).is_some_and(|Lanes { size, sources, .. }| {
        let stays = |(at, lane): (usize, &Option<u8>)| lane.is_none_or(|lane| usize::from(lane) % sources.len() == at);
        sources.iter().enumerate().all(stays) && (size >= 4 || query.has(AVX512BW.bits()))
    })
}

pub fn by_select(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let Some(lanes) = Lanes::of(b.function(), inst) else { return };
    let is_second = |(at, lane): (u8, &Option<u8>)| u64::from(lane.is_some_and(|lane| lane != at)) << at;
    let choices: u64 = (0..).zip(&lanes.sources).map(is_second).sum();
    let [x, y] = lanes.operands.map(|own| b.reinterpret(lanes.ty(), own));
    results.push(emit!(b, reinterpret(ty, select(bits(lanes.ty().with_element(Type::I1), &choices.into()), y, x))));
}
