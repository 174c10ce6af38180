//! The opcodes that know about parts. Every other expansion is written in terms of these.
//!
//! A declaration names its method with `split = ...`. That applies when one of the types is in no bank.

use super::{Legalizer, memory};
use crate::dsl::{Extension, Split};
use crate::generic::*;
use crate::lower::{bits, packing};
use crate::{Function, Inst, Type, Value, emit};

/// The most lanes of a vector that an insertion builds anew. A chain of those leaves one `G_BUILD_VECTOR`.
const REBUILT_LANES: u32 = 64;

/// Rewrites `inst`, which has a type in no bank. It returns false to leave the instruction to the rules.
pub(super) fn apply(l: &mut Legalizer, split: Split, inst: Inst) -> bool {
    match split {
        Split::Resize(how) => resize(l, inst, how),
        Split::Merge => merge(l, inst),
        Split::Unmerge => unmerge(l, inst),
        Split::Bitcast => bitcast(l, inst),
        Split::EachPart => each_part(l, inst),
        Split::Phi => phi(l, inst),
        Split::BuildVector => build_vector(l, inst),
        Split::Extract => extract(l, inst),
        Split::Insert => insert(l, inst),
        Split::Subvector => subvector(l, inst),
        Split::Concatenate => concatenate(l, inst),
        Split::Load => memory::load(l, inst),
        Split::Store => memory::store(l, inst),
    }
}

/// Truncates a scalar, or extends it as `how` says.
fn resize(l: &mut Legalizer, inst: Inst, how: Extension) -> bool {
    let [to, from] = l.b.function.type_parameters(inst);
    let (Some((part, count)), false) = (l.layout(to), to.is_vector()) else { return false };
    let mut parts = l.parts(G_TRUNC::operands(l.b.function, inst, false).0);
    let b = &mut l.b;
    let top = parts.len() - 1;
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

fn merge(l: &mut Legalizer, inst: Inst) -> bool {
    let [whole, part] = l.b.function.type_parameters(inst);
    let (parts,) = G_MERGE_VALUES::operands(l.b.function, inst, false);
    let result = l.b.function.result(inst);
    let parts = l.b.values(parts);
    match l.layout(whole) {
        Some((word, _)) if word == part => l.record(result, &parts),
        Some((word, 2..)) => {
            let words = packing::pack(&mut l.b, &parts, word);
            l.record(result, &words)
        }
        _ => false,
    }
}

fn unmerge(l: &mut Legalizer, inst: Inst) -> bool {
    let [part, whole] = l.b.function.type_parameters(inst);
    let (x,) = G_UNMERGE_VALUES::operands(l.b.function, inst, false);
    if !l.layout(whole).is_some_and(|(word, count)| word == part || count > 1) {
        return false;
    }
    let words = l.parts(x);
    let parts = packing::unpack(&mut l.b, &words, part, whole.bits() / part.bits());
    l.conclude(inst, &parts)
}

fn bitcast(l: &mut Legalizer, inst: Inst) -> bool {
    let [to, from] = l.b.function.type_parameters(inst);
    let (x,) = G_BITCAST::operands(l.b.function, inst, false);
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
            let whole = l.part(x, 0);
            let b = &mut l.b;
            let word = first_word(b.function, whole, carrier);
            let word = word.unwrap_or_else(|| emit!(b, lane(reinterpret(carrier, whole), 0)));
            let value = b.reinterpret(to, word);
            l.conclude(inst, &[value])
        }
        _ => false,
    }
}

/// The first lane of the `carrier` that `register` is a cast of, if that is built from scalars.
fn first_word(function: &Function, register: Value, carrier: Type) -> Option<Value> {
    let first_operand = |value, opcode| {
        let inst = function.definition(value).filter(|&inst| function.opcode(inst) == opcode)?;
        Some(function.resolve(function.operands(inst)[0].value()?))
    };
    let built = first_operand(register, G_BITCAST).filter(|&own| function.ty(own) == carrier)?;
    first_operand(built, G_BUILD_VECTOR)
}

/// If `ty` is the start of a vector register, that register's type, and the one whose first lane is all of `ty`.
pub(super) fn short(l: &Legalizer, ty: Type) -> Option<(Type, Type)> {
    let (part, _) = l.layout(ty).filter(|(part, _)| part.is_vector() && part.lanes() > ty.lanes())?;
    let carrier = Type::int(ty.total_bits()).vector(part.total_bits() / ty.total_bits());
    (l.is_register(carrier) && carrier.total_bits() == part.total_bits() && !ty.is_pointer()).then_some((part, carrier))
}

/// Applies the opcode to each part in turn. An operand of a register type, such as a condition, goes to all.
fn each_part(l: &mut Legalizer, inst: Inst) -> bool {
    let [ty, _] = l.b.function.type_parameters(inst);
    let by_lane = ty.is_vector() && l.b.function.opcode(inst).is(crate::dsl::Properties::LANEWISE);
    let (Some((part, count)), false) = (l.layout(ty), by_lane) else { return false };
    let results = l.piecewise(inst, 0..count, |_| part, |l, value, index| l.part(value, index));
    l.record(l.b.function.result(inst), &results[0])
}

fn phi(l: &mut Legalizer, inst: Inst) -> bool {
    let Some((leaf, count)) = l.leaf_types(l.b.function.type_parameters(inst)[0]) else { return false };
    let phis: Vec<Value> = (0..count).map(|_| l.b.phi(leaf, &[])).collect();
    l.record_leaves(l.b.function.result(inst), &phis);
    l.state.phis.push((inst, phis));
    true
}

fn build_vector(l: &mut Legalizer, inst: Inst) -> bool {
    let [ty, _] = l.b.function.type_parameters(inst);
    let (lanes,) = G_BUILD_VECTOR::operands(l.b.function, inst, false);
    let (Some((part, count)), mut lanes) = (l.layout(ty), l.b.values(lanes)) else { return false };
    if part.is_vector() {
        lanes.resize((part.lanes() * count) as usize, l.b.undefined(ty.element()));
        lanes = lanes.chunks(part.lanes() as usize).map(|chunk| l.b.build_vector(chunk)).collect();
    }
    l.record(l.b.function.result(inst), &lanes)
}

fn extract(l: &mut Legalizer, inst: Inst) -> bool {
    let (vector, index) = G_EXTRACT_VECTOR_ELT::operands(l.b.function, inst, false);
    let index = l.b.function.count_constant(index).filter(|&index| index < l.b.ty(vector).lanes());
    let (Some((part, _)), Some(index)) = (l.layout(l.b.ty(vector)), index) else { return false };
    let holder = l.part(vector, index / part.lanes());
    let lane = if part.is_vector() { l.b.lane(holder, index % part.lanes()) } else { holder };
    l.conclude(inst, &[lane])
}

/// Changes one part of a long vector, so that a chain of insertions does not rebuild the others at each step.
fn insert(l: &mut Legalizer, inst: Inst) -> bool {
    let (vector, lane, index) = G_INSERT_VECTOR_ELT::operands(l.b.function, inst, false);
    let ty = l.b.ty(vector);
    let index = l.b.function.count_constant(index).filter(|&index| index < ty.lanes() && ty.lanes() > REBUILT_LANES);
    let (Some((part, 2..)), Some(index)) = (l.layout(ty), index) else { return false };
    let new = if part.is_vector() {
        let holder = l.part(vector, index / part.lanes());
        let b = &mut l.b;
        emit!(b, insert_vector_elt(holder, lane, int(Type::I32, (index % part.lanes()).into())))
    } else {
        lane
    };
    l.record_changed(l.b.function.result(inst), vector, index / part.lanes(), new);
    true
}

/// Reuses the operand's chunks where the result's line up with them.
fn subvector(l: &mut Legalizer, inst: Inst) -> bool {
    let [to, from] = l.b.function.type_parameters(inst);
    let (vector, start) = G_EXTRACT_SUBVECTOR::operands(l.b.function, inst, false);
    let (Some((new, count)), Some((old, parts))) = (l.layout(to), l.layout(from)) else { return false };
    if old.is_vector() && old.lanes() < new.lanes() && (start, parts, count) == (0, 1, 1) {
        let holder = l.part(vector, 0);
        let longer = l.b.extract_subvector(new, holder, 0);
        return l.record(l.b.function.result(inst), &[longer]);
    }
    if !new.is_vector() || !old.lanes().is_multiple_of(new.lanes()) || !start.is_multiple_of(new.lanes()) {
        return false;
    }
    let chunk = |first: u32| match (first < from.lanes()).then(|| l.part(vector, first / old.lanes())) {
        None => l.b.undefined(new),
        Some(holder) if new == old => holder,
        Some(holder) => l.b.subvector(new, holder, first % old.lanes()),
    };
    let chunks: Vec<Value> = (0..count).map(|index| start + index * new.lanes()).map(chunk).collect();
    l.record(l.b.function.result(inst), &chunks)
}

fn concatenate(l: &mut Legalizer, inst: Inst) -> bool {
    let [to, from] = l.b.function.type_parameters(inst);
    let (parts,) = G_CONCAT_VECTORS::operands(l.b.function, inst, false);
    let Some((new, count)) =
        l.layout(to).filter(|(new, _)| l.is_register(from) && new.lanes().is_multiple_of(from.lanes()))
    else {
        return false;
    };
    let each = new.lanes() / from.lanes();
    let mut parts = l.b.values(parts);
    parts.resize((each * count) as usize, l.b.undefined(from));
    if each > 1 {
        parts = parts.chunks(each as usize).map(|group| l.b.build_from(G_CONCAT_VECTORS, new, group)).collect();
    }
    l.record(l.b.function.result(inst), &parts)
}
