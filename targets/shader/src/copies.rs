//! Block copies and fills as loads and stores, and atomics as the few that every GPU has.

use crate::opcodes::*;
use crate::{Sum, bindings, interface};
use gisel::AtomicOp::*;
use gisel::IntPredicate::{Ne, Ugt, Ult};
use gisel::generic::*;
use gisel::optimize::assemble;
use gisel::optimize::edit;
use gisel::*;

/// The most bytes that are copied without a loop.
const UNROLLED: u64 = 256;
/// Two of OpenCL's address spaces. The generic one holds all but the constant one.
const CONSTANT: u32 = 2;
const GENERIC: u32 = 4;
/// How many instructions are looked through to find the type of an address.
const STEPS: usize = 16;

/// Expands each block copy and fill for which the type of one side is known, or with `all` every one.
/// Tells whether it expanded any.
pub fn expand_copies(module: &Module, function: &mut Function, all: bool) -> Result<bool> {
    let mut changed = false;
    edit::rewrite(function, |b, inst| {
        let function = b.function();
        let opcode = b.function().opcode(inst);
        if ![G_MEMCPY, G_MEMMOVE, G_MEMSET].contains(&opcode) {
            return Ok(None);
        }
        let (to, from, size) = G_MEMCPY::operands(function, inst, false);
        match function.small_constant(size).map(|size| size as u64).filter(|&size| size <= UNROLLED) {
            Some(size) => {
                let sides = [to, from].into_iter().filter_map(|side| typed_pieces(module, function, side, size));
                let Some(pieces) = sides.max_by_key(|side| side.0).map(|side| side.1).or(all.then(Vec::new)) else {
                    return Ok(None);
                };
                let width = function.ty(to).as_int();
                // Every load comes before the first store, so the ranges may overlap.
                let load = |(at, ty): (u64, Type)| (at, emit!(b, self::source(from, ty, int(width, at as i64))));
                let values: Vec<_> = with_gaps(pieces, size).into_iter().map(load).collect();
                for (at, value) in values {
                    emit!(b, store(value, offset(to, at as i64), Align::ONE));
                }
            }
            None => copy_loop(b, inst, opcode == G_MEMMOVE),
        }
        changed = true;
        Ok(Some(Vec::new()))
    })?;
    Ok(changed)
}

/// The `ty` that goes to `offset`: a load if `from` is an address, and else that byte repeated.
fn source(b: &mut Builder, from: Value, ty: Type, offset: Value) -> Value {
    match b.function().small_constant(from) {
        _ if b.ty(from).is_pointer() => emit!(b, load(ty, ptr_add(from, offset), Align::ONE)),
        Some(byte) => b.bits(ty, &BigUint::from_bytes_le(&vec![byte as u8; ty.bytes() as usize])),
        None => assemble(b, ty, 0, &(0..ty.bytes().into()).map(|at| (at, from)).collect::<Vec<_>>()),
    }
}

fn copy_loop(b: &mut Builder, inst: Inst, may_overlap: bool) {
    let (to, from, size) = G_MEMCPY::operands(b.function(), inst, false);
    let sum = Sum::of(b.function(), size);
    let unit = sum.alignment(b.function()).bytes().min(4);
    let count = sum.quotient(b, unit.into());
    let after = b.new_block();
    let backwards = may_overlap.then(|| is_above(b, to, from));
    let tail = b.split();
    emit!(b, brcond(icmp(Ne, count, 0), after, tail));
    b.switch_to(after);
    let zero = b.int(Type::I32, 0);
    b.repeat(&[zero], |b, done| {
        let next = b.add(done[0], 1);
        let index = backwards.map_or(done[0], |backwards| emit!(b, select(backwards, sub(count, next), done[0])));
        let offset = emit!(b, mul(resize(b.ty(to).as_int(), index, false), unit));
        let from = if b.ty(from).is_pointer() { b.roaming(from) } else { from };
        emit!(b, store(self::source(from, Type::int(8 * unit), offset), ptr_add(roaming(to), offset), Align::ONE));
        (b.icmp(Ult, next, count), vec![next])
    });
    b.br(tail);
    b.before(tail, inst);
}

/// Whether `to` is above `from`. Two address spaces only overlap if one of them holds the other.
fn is_above(b: &mut Builder, to: Value, from: Value) -> Value {
    let generic = Type::pointer(GENERIC, b.ty(to).bits());
    match [to, from].map(|pointer| b.ty(pointer)) {
        [a, other] if a == other => b.icmp(Ugt, to, from),
        [a, other] if a == generic && other.address_space() != CONSTANT => {
            emit!(b, icmp(Ugt, to, addrspace_cast(generic, from)))
        }
        [_, other] if other == generic => emit!(b, icmp(Ugt, addrspace_cast(generic, to), from)),
        _ => b.int(Type::I1, 0),
    }
}

/// The leaves in the `size` bytes at `address` if its type is known, and whether it is a resource's, which suits best.
fn typed_pieces(
    module: &Module,
    function: &Function,
    mut address: Value,
    size: u64,
) -> Option<(bool, Vec<(u64, Type)>)> {
    let mut start = 0i64;
    let mut is_element = false;
    for _ in 0..STEPS {
        let inst = function.definition(address)?;
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        let ty = match *operands {
            [Operand::Value(base), Operand::Value(offset)] if opcode == G_PTR_ADD => {
                address = base;
                start += Sum::of(function, offset).constant;
                continue;
            }
            [Operand::Value(base), ..] if opcode == G_ADDRSPACE_CAST || opcode == G_ELEMENT_POINTER => {
                address = base;
                is_element |= opcode == G_ELEMENT_POINTER;
                continue;
            }
            [Operand::Slot(slot)] => &function.slots()[slot.index()].ty,
            [Operand::Symbol(symbol), ..] if !bindings::is_member(&module[symbol]) => {
                &interface::data(&module[symbol]).ok()?.ty
            }
            _ => return None,
        };
        let start = u64::try_from(start).ok()?;
        let leaves = leaves(ty, start, start + size).into_iter().filter(|leaf| leaf.1.bits() > 8);
        return Some((is_element, leaves.map(|(at, ty)| (at - start, ty)).collect()));
    }
    None
}

/// The scalars and vectors of `ty` that lie whole between `start` and `end`, in order. An array of no elements is
/// endless.
fn leaves(ty: &DataType, start: u64, end: u64) -> Vec<(u64, Type)> {
    let mut found = Vec::new();
    let mut pending = vec![(0u64, ty)];
    while let Some((at, ty)) = pending.pop() {
        match &ty.shape {
            Shape::Value(leaf) => {
                if at >= start && at + u64::from(leaf.bytes()) <= end {
                    found.push((at, *leaf));
                }
            }
            Shape::Array(element, count) if element.size > 0 => {
                let last = end.saturating_sub(at).div_ceil(element.size).min(if *count == 0 && at == 0 {
                    u64::MAX
                } else {
                    *count
                });
                pending.extend(
                    (start.saturating_sub(at) / element.size..last)
                        .map(|index| (at + index * element.size, &**element)),
                );
            }
            Shape::Array(..) => {}
            Shape::Struct(fields) => {
                let inside = |&(at, field): &(u64, &DataType)| {
                    field.size > 0 && at < end && at.saturating_add(field.size) > start
                };
                pending.extend(fields.iter().map(|field| (at.saturating_add(field.0), &field.1)).filter(inside));
            }
        }
    }
    found.sort_by_key(|leaf| leaf.0);
    found
}

/// `pieces`, and integers for the bytes between them.
fn with_gaps(pieces: Vec<(u64, Type)>, size: u64) -> Vec<(u64, Type)> {
    let mut all = Vec::new();
    let mut at = 0;
    for (start, ty) in pieces.into_iter().map(|(at, ty)| (at, Some(ty))).chain([(size, None)]) {
        while at < start {
            let bytes = 1 << (start - at).ilog2().min((at | 4).trailing_zeros());
            all.push((at, Type::int(8 * bytes)));
            at += u64::from(bytes);
        }
        all.extend(ty.map(|ty| (start, ty)));
        at = start + ty.map_or(0, |ty| u64::from(ty.bytes()));
    }
    all
}

/// Whether every GPU has one instruction for `op`.
pub fn is_native_update(op: AtomicOp) -> bool {
    matches!(op, Xchg | Add | Sub | And | Or | Xor | Max | Min | Umax | Umin)
}

/// Leaves only compare-and-swap, and the updates of integers that are one instruction.
pub fn expand_atomics(function: &mut Function) -> Result<()> {
    edit::rewrite(function, |b, inst| {
        if b.function().opcode(inst) != G_ATOMICRMW {
            return Ok(None);
        }
        let (op, ..) = G_ATOMICRMW::operands(b.function(), inst, false);
        Ok(if is_native_update(op) { None } else { edit::expand(b, inst) })
    })
}
