//! Shuffles of any length, as shuffles of two registers.

use super::{REGISTER, blend, chunk, join, operands, register_for, reuse, shuffle};
use crate::IntPredicate::Eq;
use crate::dsl::Field;
use crate::generic::*;
use crate::interpret::Datum;
use crate::{Align, Builder, Function, Inst, Query, Type, Value, emit};

/// A vector, and one of its lanes.
pub(super) type Source = (Value, u32);

/// What each lane of the result of a `G_SHUFFLE_VECTOR` takes, if it matters.
pub(super) fn sources(function: &Function, inst: Inst) -> Vec<Option<Source>> {
    let (x, y, mask) = G_SHUFFLE_VECTOR::operands(function, inst, false);
    let lanes = function.ty(x).lanes();
    let source = |&lane| {
        let lane = u32::try_from(i64::read(lane)).ok()?;
        let vector = *[x, y].get((lane / lanes) as usize)?;
        (!function.is_undefined(vector)).then_some((vector, lane % lanes))
    };
    mask.of(function).iter().map(source).collect()
}

/// The chunks of `each` lanes that `wanted` reads, each as its vector and its number.
fn chunks_of(wanted: &[Option<Source>], each: u32) -> Vec<Source> {
    let mut chunks = Vec::new();
    for &(vector, lane) in wanted.iter().flatten() {
        if !chunks.contains(&(vector, lane / each)) {
            chunks.push((vector, lane / each));
        }
    }
    chunks
}

/// One register of `ty` that has the `wanted` lanes. It takes in one more chunk with each shuffle.
fn gather(b: &mut Builder, ty: Type, wanted: &[Option<Source>]) -> Value {
    let each = ty.lanes();
    let chunks = chunks_of(wanted, each);
    if chunks.iter().all(|&(vector, _)| b.function().small_constant(vector) == Some(0)) {
        return if chunks.is_empty() { b.undefined(ty) } else { b.int(ty, 0) };
    }
    let first = chunk(b, chunks[0].0, chunks[0].1, ty.total_bits());
    let mut gathered = first;
    for taken in 2..=chunks.len().max(2) {
        let next = chunks.get(taken - 1).map_or(first, |&(vector, number)| chunk(b, vector, number, ty.total_bits()));
        let lane = |at: u32| {
            let (vector, lane) = (*wanted.get(at as usize)?)?;
            match chunks.iter().position(|&own| own == (vector, lane / each))? + 1 {
                place if place > taken => None,
                place if place == taken => Some(each + lane % each),
                _ => Some(if taken == 2 { lane % each } else { at }),
            }
        };
        let mask: Vec<i32> = (0..each).map(|at| lane(at).map_or(-1, |own| own as i32)).collect();
        gathered = b.shuffle_vector(gathered, next, &mask);
    }
    gathered
}

/// `G_SHUFFLE_VECTOR`, as shuffles of two registers of `BITS` bits.
pub fn shuffle_in_chunks<const BITS: u32>(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let register = ty.element().vector(BITS / ty.bits());
    let sources = sources(b.function(), inst);
    let chunks: Vec<Value> = sources.chunks(register.lanes() as usize).map(|own| gather(b, register, own)).collect();
    results.push(join(b, ty, &chunks));
}

/// Whether a `G_SHUFFLE_VECTOR` reads more than one chunk of so many `bits`.
pub fn reads_several(query: &Query, bits: u32) -> bool {
    let each = (bits / query.function().type_parameters(query.inst())[0].bits()).max(1);
    let sources = sources(query.function(), query.inst());
    let mut chunks = sources.iter().flatten().map(|&(vector, lane)| (vector, lane / each));
    chunks.next().is_some_and(|first| chunks.any(|own| own != first))
}

/// The vector and the lane from which all of `wanted` follows in order.
fn run_of(wanted: &[Option<Source>]) -> Option<Source> {
    let start = |(at, source): (u32, &Option<Source>)| source.map(|(vector, lane)| (vector, lane.checked_sub(at)));
    let mut starts = (0..).zip(wanted).filter_map(start);
    let (vector, lane) = starts.next().filter(|&first| starts.all(|own| own == first))?;
    Some((vector, lane?))
}

/// The runs of a `G_SHUFFLE_VECTOR` that takes one aligned part of an operand, or that joins two whole ones.
fn parts(function: &Function, inst: Inst) -> Option<Vec<Source>> {
    let [to, from] = function.type_parameters(inst).map(Type::lanes);
    let each = to.min(from);
    let is_aligned = |&(_, lane): &Source| lane.is_multiple_of(each);
    let has_shape = to < from || to == 2 * from;
    has_shape
        .then(|| sources(function, inst).chunks(each as usize).map(|own| run_of(own).filter(is_aligned)).collect())?
}

/// Whether the instruction is a shuffle between register types that [`shuffle_by_parts`] serves.
pub fn moves_parts(query: &Query) -> bool {
    let has_banks = query.function().type_parameters(query.inst()).iter().all(|&ty| query.bank(ty).is_some());
    has_banks && parts(query.function(), query.inst()).is_some()
}

/// Such a shuffle, as a `G_EXTRACT_SUBVECTOR` or a `G_CONCAT_VECTORS`.
pub fn shuffle_by_parts(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    results.push(match parts(b.function(), inst).unwrap_or_default()[..] {
        [(vector, start)] => b.subvector(ty, vector, start),
        ref halves => b.build_from(G_CONCAT_VECTORS, ty, &halves.iter().map(|half| half.0).collect::<Vec<_>>()),
    });
}

/// A `G_CONCAT_VECTORS` of four registers or more, as one of two halves.
pub fn join_in_halves(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (parts,) = G_CONCAT_VECTORS::operands(b.function(), inst, false);
    let parts = b.values(parts);
    let half = ty.element().vector(ty.lanes() / 2);
    let join_half = |parts: &[Value]| match parts.iter().all(|&part| b.function().is_undefined(part)) {
        true => b.undefined(half),
        false => join(b, half, parts),
    };
    let halves: Vec<Value> = parts.chunks(parts.len() / 2).map(join_half).collect();
    results.push(join(b, ty, &halves));
}

/// A `G_EXTRACT_SUBVECTOR` from lane 0 into a longer register, as a concatenation with undefined parts.
pub fn lengthen(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let mut parts = vec![b.undefined(b.ty(x)); (ty.lanes() / b.ty(x).lanes()) as usize];
    parts[0] = x;
    results.push(join(b, ty, &parts));
}

/// The meaning of `G_PERMUTE`.
pub(crate) fn permute(b: &mut Builder, x: Value, y: Value, indices: Value) -> Value {
    let ty = b.ty(x);
    let both = b.build_from(G_CONCAT_VECTORS, ty.element().vector(2 * ty.lanes()), &[x, y]);
    let lane = |at: u32| emit!(b, extract_vector_elt(both, and(lane(indices, at), 2 * ty.lanes() - 1)));
    let lanes: Vec<Value> = (0..ty.lanes()).map(lane).collect();
    b.build_vector(&lanes)
}

/// Whether [`shuffle_in_wide_chunks`] does better than [`shuffle_in_chunks`].
pub fn is_wide_shuffle(query: &Query) -> bool {
    let [to, from] = query.function().type_parameters(query.inst());
    match [to, from].map(|ty| ty.total_bits() > REGISTER) {
        [true, true] => true,
        [true, false] => !reads_several(query, to.bits()),
        [false, true] => reads_several(query, REGISTER) && !reads_several(query, 2 * REGISTER),
        [false, false] => false,
    }
}

/// `G_SHUFFLE_VECTOR`, as shuffles of two registers of 256 bits, for a target that is quickest within their halves.
pub fn shuffle_in_wide_chunks(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let register = ty.element().vector(2 * REGISTER / ty.bits());
    let mut sources = sources(b.function(), inst);
    let make = |wanted: &mut [Option<Source>]| {
        if chunks_of(wanted, register.lanes()).len() > 2 {
            pair_halves(b, register, wanted);
        }
        gather(b, register, wanted)
    };
    let chunks: Vec<Value> = sources.chunks_mut(register.lanes() as usize).map(make).collect();
    results.push(join(b, ty, &chunks));
}

/// Makes registers whose low halves serve the low half of `wanted` and whose high halves the high one, and points
/// `wanted` at those.
fn pair_halves(b: &mut Builder, register: Type, wanted: &mut [Option<Source>]) {
    let each = register.lanes() / 2;
    let (low, high) = wanted.split_at(wanted.len().min(each as usize));
    let mut halves = [low, high].map(|own| chunks_of(own, each));
    halves.iter_mut().for_each(|own| own.sort_unstable());
    let pair = |at: usize| {
        let lane = |lane: u32| halves[(lane / each) as usize].get(at).map(|own| (own.0, own.1 * each + lane % each));
        let paired = gather(b, register, &(0..2 * each).map(lane).collect::<Vec<_>>());
        reuse(b, paired)
    };
    let pairs: Vec<Value> = (0..halves[0].len().max(halves[1].len())).map(pair).collect();
    for (at, source) in (0..).zip(wanted) {
        let Some((vector, lane)) = *source else { continue };
        let place = halves[(at / each) as usize].iter().position(|&own| own == (vector, lane / each));
        *source = place.map(|place| (pairs[place], at - at % each + lane % each));
    }
}

/// `G_SPLAT_VECTOR` of any length, from one register of up to `WIDEST` bits.
pub fn splat_in_chunks<const WIDEST: u32>(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let bits = register_for(ty, WIDEST);
    let register = b.splat_vector(ty.element().vector(bits / ty.bits()), x);
    results.push(join(b, ty, &vec![register; ty.total_bits().div_ceil(bits) as usize]));
}

/// Whether a `G_INSERT_VECTOR_ELT` has a register that is not known lane by lane.
pub fn inserts_into_register(query: &Query) -> bool {
    let function = query.function();
    let (vector, ..) = G_INSERT_VECTOR_ELT::operands(function, query.inst(), false);
    let is_built = function.definition(vector).is_some_and(|inst| function.opcode(inst) == G_BUILD_VECTOR);
    query.bank(function.ty(vector)).is_some() && !is_built && function.floating(vector).is_none()
}

/// Such an insertion, as a shuffle if its lane is known, and else under a mask.
pub fn insert_by_shuffle(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [vector, new, index]) = operands(b, inst);
    let known = b.function().count_constant(index);
    let spread = if known == Some(0) && ty.bits() >= 32 {
        let mut lanes = vec![b.undefined(ty.element()); ty.lanes() as usize];
        lanes[0] = new;
        b.build_vector(&lanes)
    } else {
        b.splat_vector(ty, new)
    };
    if known.is_some() {
        return results
            .push(shuffle(b, vector, spread, ty.lanes(), |at| at + u32::from(Some(at) == known) * ty.lanes()));
    }
    let ints = ty.as_int();
    let index = if b.ty(index).bits() > ty.bits() { b.umin(index, ty.lanes()) } else { index };
    let numbers = Datum((0..ty.lanes()).map(|at| Some(at.into())).collect()).bits(ints).unwrap_or_default();
    let is_lane =
        emit!(b, icmp_mask(Eq, splat_vector(ints, resize(ints.element(), index, false)), bits(ints, &numbers)));
    results.push(blend(b, is_lane, spread, vector));
}

/// Whether a `G_EXTRACT_VECTOR_ELT` reads an unknown lane of a register that has more than two.
pub fn reads_unknown_lane(query: &Query) -> bool {
    let (vector, index) = G_EXTRACT_VECTOR_ELT::operands(query.function(), query.inst(), false);
    let ty = query.function().ty(vector);
    query.bank(ty).is_some() && ty.lanes() > 2 && query.function().constant_bits(index).is_none()
}

/// Such a read, from a stack slot.
pub fn extract_from_memory(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [vector, index]) = operands(b, inst);
    let (slot, size) = (b.stack_slot(ty), ty.element().bytes());
    b.store(vector, slot, Align::ONE);
    let offset = emit!(b, shl(and(resize(Type::I64, index, false), ty.lanes() - 1), size.ilog2()));
    results.push(emit!(b, load(ty.element(), ptr_add(slot, offset), Align::ONE)));
}
