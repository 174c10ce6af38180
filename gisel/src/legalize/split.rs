//! The opcodes that know about parts. Every other expansion is written in terms of these.
//!
//! A declaration names its function here with `split = ...`. It runs when one of the types is in no bank.

use super::Legalizer;
use crate::dsl::Extension;
use crate::generic::*;
use crate::lower::{access, bits};
use crate::{Align, Inst, Type, Value, emit};

/// Truncates or extends a scalar. `HOW` is 0 for unspecified bits, 1 for zeros and 2 for the sign.
pub fn resize<const HOW: usize>(l: &mut Legalizer, inst: Inst) -> bool {
    let (how, [to, from]) =
        ([Extension::Any, Extension::Zero, Extension::Sign][HOW], l.b.function.type_parameters(inst));
    let (Some((part, count)), false) = (l.layout(to), to.is_vector()) else { return false };
    let mut parts = l.parts(G_TRUNC::operands(l.b.function, inst, false).0);
    let (b, top) = (&mut l.b, parts.len() - 1);
    let ty = b.ty(parts[top]);
    let spare = ty.bits() * parts.len() as u32 - from.bits();
    match how {
        Extension::Zero if spare > 0 => parts[top] = emit!(b, and(parts[top], bits::low(ty, ty.bits() - spare))),
        Extension::Sign if spare > 0 => parts[top] = emit!(b, ashr(shl(parts[top], spare), spare)),
        _ => {}
    }
    parts[0] = b.extend(part, parts[0], how);
    let fill = if how == Extension::Sign && top + 1 < count as usize {
        b.ashr(parts[top], part.bits() - 1)
    } else {
        b.int(part, 0)
    };
    parts.resize(count as usize, fill);
    l.record(l.b.function.result(inst), &parts)
}

pub fn merge(l: &mut Legalizer, inst: Inst) -> bool {
    let ([whole, part], (parts,)) =
        (l.b.function.type_parameters(inst), G_MERGE_VALUES::operands(l.b.function, inst, false));
    l.layout(whole) == Some((part, parts.count())) && l.record(l.b.function.result(inst), &l.b.values(parts))
}

pub fn unmerge(l: &mut Legalizer, inst: Inst) -> bool {
    let ([part, whole], (x,)) =
        (l.b.function.type_parameters(inst), G_UNMERGE_VALUES::operands(l.b.function, inst, false));
    l.layout(whole).is_some_and(|layout| layout.0 == part) && {
        let parts = l.parts(x);
        l.conclude(inst, &parts)
    }
}

pub fn bitcast(l: &mut Legalizer, inst: Inst) -> bool {
    let ([to, from], (x,)) = (l.b.function.type_parameters(inst), G_BITCAST::operands(l.b.function, inst, false));
    let is_soft = |ty: Type| ty.is_float() && !ty.is_vector() && !l.is_register(ty);
    let result = l.b.function.result(inst);
    if is_soft(from) {
        let bits = l.part(x, 0);
        let value = l.b.reinterpret(to, bits);
        return l.conclude(inst, &[value]);
    } else if is_soft(to) {
        let bits = l.b.reinterpret(to.as_int(), x);
        return l.record(result, &[bits]);
    }
    match (l.layout(to), l.layout(from)) {
        (Some((new, _)), Some((old, _)))
            if new.total_bits() == old.total_bits() && new.is_vector() && old.is_vector() =>
        {
            let parts: Vec<Value> = l.parts(x).into_iter().map(|part| l.b.reinterpret(new, part)).collect();
            l.record(result, &parts)
        }
        _ if let Some((part, carrier)) = short(l, to).filter(|_| !from.is_vector()) => {
            let mut lanes = vec![l.b.undefined(carrier.element()); carrier.lanes() as usize];
            lanes[0] = l.b.to_bits(x);
            let b = &mut l.b;
            let whole = emit!(b, reinterpret(part, build_vector(&lanes)));
            l.record(result, &[whole])
        }
        _ if let Some((_, carrier)) = short(l, from).filter(|_| !to.is_vector()) => {
            let (whole, b) = (l.part(x, 0), &mut l.b);
            let value = emit!(b, reinterpret(to, lane(reinterpret(carrier, whole), 0)));
            l.conclude(inst, &[value])
        }
        _ => false,
    }
}

/// If `ty` is the start of a vector register, that register's type, and the one whose first lane is all of `ty`.
fn short(l: &Legalizer, ty: Type) -> Option<(Type, Type)> {
    let (part, _) = l.layout(ty).filter(|(part, _)| part.is_vector() && part.lanes() > ty.lanes())?;
    let carrier = Type::int(ty.total_bits()).vector(part.total_bits() / ty.total_bits());
    (l.is_register(carrier) && carrier.total_bits() == part.total_bits() && !ty.is_pointer()).then_some((part, carrier))
}

/// Applies the opcode to each part in turn. An operand of a register type, such as a condition, goes to all.
pub fn each_part(l: &mut Legalizer, inst: Inst) -> bool {
    let [ty, _] = l.b.function.type_parameters(inst);
    let by_lane = ty.is_vector() && l.b.function.opcode(inst).is(crate::dsl::Properties::LANEWISE);
    let (Some((part, count)), false) = (l.layout(ty), by_lane) else { return false };
    let results = l.piecewise(inst, 0..count, |_| part, |l, value, index| l.part(value, index));
    l.record(l.b.function.result(inst), &results[0])
}

pub fn phi(l: &mut Legalizer, inst: Inst) -> bool {
    let Some((leaf, count)) = l.leaf_types(l.b.function.type_parameters(inst)[0]) else { return false };
    let phis: Vec<Value> = (0..count).map(|_| l.b.phi(leaf, &[])).collect();
    l.record_leaves(l.b.function.result(inst), &phis);
    l.state.phis.push((inst, phis));
    true
}

pub fn build_vector(l: &mut Legalizer, inst: Inst) -> bool {
    let ([ty, _], (lanes,)) = (l.b.function.type_parameters(inst), G_BUILD_VECTOR::operands(l.b.function, inst, false));
    let (Some((part, count)), mut lanes) = (l.layout(ty), l.b.values(lanes)) else { return false };
    if part.is_vector() {
        lanes.resize((part.lanes() * count) as usize, l.b.undefined(ty.element()));
        lanes = lanes.chunks(part.lanes() as usize).map(|chunk| l.b.build_vector(chunk)).collect();
    }
    l.record(l.b.function.result(inst), &lanes)
}

pub fn extract(l: &mut Legalizer, inst: Inst) -> bool {
    let (vector, index) = G_EXTRACT_VECTOR_ELT::operands(l.b.function, inst, false);
    let index = l.b.function.count_constant(index).filter(|&index| index < l.b.ty(vector).lanes());
    let (Some((part, _)), Some(index)) = (l.layout(l.b.ty(vector)), index) else { return false };
    let holder = l.part(vector, index / part.lanes());
    let lane = if part.is_vector() { l.b.lane(holder, index % part.lanes()) } else { holder };
    l.conclude(inst, &[lane])
}

/// Reuses the operand's chunks where the result's line up with them.
pub fn subvector(l: &mut Legalizer, inst: Inst) -> bool {
    let ([to, from], (vector, start)) =
        (l.b.function.type_parameters(inst), G_EXTRACT_SUBVECTOR::operands(l.b.function, inst, false));
    let (Some((new, count)), Some((old, _))) = (l.layout(to), l.layout(from)) else { return false };
    if !new.is_vector() || !old.lanes().is_multiple_of(new.lanes()) || !start.is_multiple_of(new.lanes()) {
        return false;
    }
    let chunk = |first: u32| match (first < from.lanes()).then(|| l.part(vector, first / old.lanes())) {
        None => l.b.undefined(new),
        Some(holder) if new == old => holder,
        Some(holder) => l.b.extract_subvector(new, holder, first % old.lanes()),
    };
    let chunks: Vec<Value> = (0..count).map(|index| start + index * new.lanes()).map(chunk).collect();
    l.record(l.b.function.result(inst), &chunks)
}

pub fn concatenate(l: &mut Legalizer, inst: Inst) -> bool {
    let ([to, from], (parts,)) =
        (l.b.function.type_parameters(inst), G_CONCAT_VECTORS::operands(l.b.function, inst, false));
    let Some((new, count)) =
        l.layout(to).filter(|(new, _)| l.is_register(from) && new.lanes().is_multiple_of(from.lanes()))
    else {
        return false;
    };
    let (each, mut parts) = (new.lanes() / from.lanes(), l.b.values(parts));
    parts.resize((each * count) as usize, l.b.undefined(from));
    if each > 1 {
        parts = parts.chunks(each as usize).map(|group| l.b.build_from(G_CONCAT_VECTORS, new, group)).collect();
    }
    l.record(l.b.function.result(inst), &parts)
}

/// How a type in no bank lies in memory.
enum Access {
    /// As these integers, each at its offset.
    Integers(Vec<(u32, Type)>),
    /// As another type with the same bits.
    Bits(Type),
    /// As whole chunks of this vector type, and then as single lanes.
    Chunks(Type),
}

fn access(l: &Legalizer, inst: Inst) -> Option<Access> {
    let [ty, pointer] = l.b.function.type_parameters(inst);
    let (part, _) = l.layout(ty).filter(|_| l.is_register(pointer))?;
    Some(match ty.is_vector() {
        // It is one access already, and the target has no register for it.
        false if ty.is_int() && ty.bits() >= 8 && ty.bits().is_power_of_two() && ty.bits() < part.bits() => {
            return None;
        }
        false if ty.is_int() => Access::Integers(access::pieces(ty.bytes(), part.bytes()).collect()),
        true if ty.bits().is_multiple_of(8) && short(l, ty).is_none() => Access::Chunks(part),
        _ => Access::Bits(Type::int(ty.total_bits())),
    })
}

/// The type of each access to the lanes of `ty`, with its first lane.
fn runs(ty: Type, chunk: Type) -> impl Iterator<Item = (u32, Type)> {
    let whole = ty.lanes() - ty.lanes() % chunk.lanes();
    let chunks = (0..whole).step_by(chunk.lanes() as usize).map(move |lane| (lane, chunk));
    chunks.chain((whole..ty.lanes()).map(move |lane| (lane, ty.element())))
}

pub fn load(l: &mut Legalizer, inst: Inst) -> bool {
    let (result, (address, align)) = (l.b.function.result(inst), G_LOAD::operands(l.b.function, inst, false));
    let ty = l.b.ty(result);
    let (Some(access), Some((part, count))) = (access(l, inst), l.layout(ty)) else { return false };
    let b = &mut l.b;
    let load =
        |b: &mut crate::Builder, ty, at: u32| emit!(b, load(ty, offset(address, at.into()), align.at(at.into())));
    let mut parts: Vec<Value> = Vec::new();
    match access {
        Access::Bits(bits) => {
            let value = load(b, bits, 0);
            let value = b.bitcast(ty, value);
            return l.conclude(inst, &[value]);
        }
        Access::Integers(pieces) => {
            for (at, piece) in pieces {
                let piece = load(b, piece, at);
                let piece = b.resize(part, piece, false);
                match (at % part.bytes(), parts.last_mut()) {
                    (inside @ 1.., Some(last)) => *last = emit!(b, or(*last, shl(piece, 8 * inside))),
                    _ => parts.push(piece),
                }
            }
        }
        Access::Chunks(chunk) => {
            parts = runs(ty, chunk).map(|(lane, piece)| load(b, piece, lane * ty.element().bytes())).collect();
            let mut rest = parts.split_off((ty.lanes() / chunk.lanes()) as usize);
            if parts.len() < count as usize {
                rest.resize(chunk.lanes() as usize, b.undefined(ty.element()));
                parts.push(b.build_vector(&rest));
            }
        }
    }
    l.record(result, &parts)
}

pub fn store(l: &mut Legalizer, inst: Inst) -> bool {
    let (value, address, align): (Value, Value, Align) = G_STORE::operands(l.b.function, inst, false);
    let ty = l.b.ty(value);
    let (Some(access), Some((part, _))) = (access(l, inst), l.layout(ty)) else { return false };
    let store =
        |b: &mut crate::Builder, x, at: u32| emit!(b, store(x, offset(address, at.into()), align.at(at.into())));
    match access {
        Access::Bits(bits) => {
            let bits = l.b.bitcast(bits, value);
            store(&mut l.b, bits, 0);
        }
        Access::Integers(_) if !ty.bits().is_multiple_of(8) => {
            let padded = l.b.zext(Type::int(8 * ty.bytes()), value);
            store(&mut l.b, padded, 0);
        }
        Access::Integers(pieces) => {
            for (at, piece) in pieces {
                let (word, inside, b) = (l.part(value, at / part.bytes()), 8 * (at % part.bytes()), &mut l.b);
                let piece = emit!(b, resize(piece, if inside == 0 { word } else { lshr(word, inside) }, false));
                store(b, piece, at);
            }
        }
        Access::Chunks(chunk) => {
            for (lane, piece) in runs(ty, chunk) {
                let piece = if piece.is_vector() { l.part(value, lane / chunk.lanes()) } else { l.b.lane(value, lane) };
                store(&mut l.b, piece, lane * ty.element().bytes());
            }
        }
    }
    true
}
