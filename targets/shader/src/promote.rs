//! Promotion of stack slots and private variables to SSA values.
//!
//! Unoptimized code keeps addresses and handles in memory, where a logical model cannot hold them. An object that is
//! only reached at constant offsets is cut into cells, and each cell becomes a value. That can bring the addresses of
//! more objects to light, so the work goes in rounds.

use crate::opcodes::*;
use crate::{Storage, Sum, assemble, clean, copies, interface, ssa};
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The most rounds, which is how deep pointers to pointers may go.
const ROUNDS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Object {
    Slot(Slot),
    Private(SymbolId),
}

struct Cell {
    offset: i64,
    ty: Type,
    variable: u32,
}

/// `holders` are the variables of cbuffers' handles, which stay.
pub fn promote(module: &Module, holders: &FxHashSet<SymbolId>, function: &mut Function) -> Result<()> {
    clean(function);
    for _ in 0..ROUNDS {
        let expanded = copies::expand_copies(module, function, false)?;
        if !(round(module, holders, function)? || expanded || copies::expand_copies(module, function, true)?) {
            break;
        }
    }
    copies::expand_copies(module, function, true)?;
    copies::expand_atomics(function)
}

/// The loads and stores of each object that nothing else reaches, with their offsets.
fn accesses(
    module: &Module,
    holders: &FxHashSet<SymbolId>,
    function: &Function,
) -> BTreeMap<Object, Vec<(i64, Type, Inst)>> {
    let (mut found, mut pinned) = (BTreeMap::<_, Vec<_>>::new(), FxHashSet::default());
    let mut derived: FxHashMap<Value, (Object, i64)> = FxHashMap::default();
    let is_private = |id: SymbolId| {
        let is_plain = interface::data(&module[id]).is_ok_and(|data| data.relocations.is_empty());
        is_plain && !holders.contains(&id) && Storage::of(&module[id]).is_ok_and(|storage| storage == Storage::Private)
    };
    let place =
        |derived: &FxHashMap<_, _>, value: Value| match function.floating(value).map(|inst| function.operands(inst)) {
            _ if !function.ty(value).is_pointer() => None,
            Some(&[Operand::Slot(slot)]) => Some((Object::Slot(slot), 0)),
            Some(&[Operand::Symbol(id), Operand::Immediate(offset)]) if is_private(id) => {
                Some((Object::Private(id), offset))
            }
            _ => derived.get(&value).copied(),
        };
    let (flow, mut phis) = (FlowGraph::new(function), Vec::new());
    for inst in flow.order().iter().flat_map(|&block| function.insts(block)) {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        if opcode == G_PHI {
            phis.extend(operands.iter().filter_map(|operand| operand.value()));
            continue;
        }
        for (position, operand) in operands.iter().enumerate() {
            if let Operand::Symbol(id) = *operand {
                pinned.insert(Object::Private(id));
            }
            let Some((object, offset)) = operand.value().and_then(|value| place(&derived, value)) else { continue };
            if opcode == G_LOAD || opcode == G_STORE && position == 1 {
                found.entry(object).or_default().push((offset, function.type_parameters(inst)[0], inst));
            } else if opcode == G_ADDRSPACE_CAST || opcode == G_FREEZE {
                derived.insert(function.result(inst), (object, offset));
            } else if opcode == G_PTR_ADD
                && let sum = Sum::of(function, Value::read(operands[1]))
                && sum.terms.is_empty()
            {
                derived.insert(function.result(inst), (object, sum.plus(offset).constant));
            } else {
                pinned.insert(object);
            }
        }
    }
    pinned.extend(phis.into_iter().filter_map(|value| Some(place(&derived, value)?.0)));
    found.retain(|object, _| !pinned.contains(object));
    found
}

/// Cuts memory so that each access covers whole cells. Accesses that overlap but differ meet at single lanes.
fn cut(accesses: &mut [(i64, Type, Inst)], variables: &mut ssa::Variables) -> Vec<Cell> {
    accesses.sort_by_key(|access| access.0);
    let (mut cells, mut rest) = (Vec::new(), &*accesses);
    while let [(offset, ty, _), ..] = *rest {
        let mut end = offset + 1;
        let overlaps = |access: &&(i64, Type, Inst)| {
            access.0 < end && (end = end.max(access.0 + i64::from(access.1.bytes())), true).1
        };
        let group;
        (group, rest) = rest.split_at(rest.iter().take_while(overlaps).count());
        if group.iter().all(|access| (access.0, access.1) == (offset, ty)) {
            cells.push(Cell { offset, ty, variable: variables.fresh() });
            continue;
        }
        let mut cuts = BTreeMap::from([(end, None)]);
        for &(start, ty, _) in group {
            let (lane, lanes) =
                if ty.bits().is_multiple_of(8) { (ty.element(), ty.lanes()) } else { (Type::int(8 * ty.bytes()), 1) };
            (0..lanes).for_each(|at| _ = cuts.insert(start + i64::from(at * lane.bytes()), Some(lane)));
            cuts.entry(start + i64::from(ty.bytes())).or_insert(None);
        }
        for ((&offset, lane), &next) in cuts.iter().zip(cuts.keys().skip(1)) {
            let bits = 8 * (next - offset) as u32;
            let ty = lane.filter(|lane| lane.bits() == bits).unwrap_or(Type::int(bits));
            cells.push(Cell { offset, ty, variable: variables.fresh() });
        }
    }
    cells
}

/// Promotes what can be promoted now, and tells whether there was any.
fn round(module: &Module, holders: &FxHashSet<SymbolId>, function: &mut Function) -> Result<bool> {
    let (mut variables, mut objects, mut places) = (ssa::Variables::default(), Vec::new(), FxHashMap::default());
    for (object, mut accesses) in accesses(module, holders, function) {
        places.extend(accesses.iter().map(|&(offset, ty, inst)| (inst, (objects.len(), offset, ty))));
        objects.push((object, cut(&mut accesses, &mut variables)));
    }
    if objects.is_empty() {
        return Ok(false);
    }
    crate::rewrite(function, |b, inst| {
        let Some(&(object, offset, ty)) = places.get(&inst) else { return Ok(None) };
        let cells = &objects[object].1;
        let covered = cells[cells.partition_point(|cell| cell.offset < offset)..].iter();
        let covered = covered.take_while(|cell| cell.offset < offset + i64::from(ty.bytes()));
        if b.function().opcode(inst) == G_LOAD {
            let pieces: Vec<_> = covered.map(|cell| (cell.offset, b.get(cell.ty, cell.variable))).collect();
            return Ok(Some(vec![assemble(b, ty, offset, &pieces)]));
        }
        let value = Value::read(b.function().operands(inst)[0]);
        covered.for_each(|cell| emit!(b, set(self::assemble(cell.ty, cell.offset, &[(offset, value)]), cell.variable)));
        Ok(Some(Vec::new()))
    })?;
    let mut b = Builder::new(function);
    b.function()
        .first(Function::ENTRY)
        .and_then(|entry| b.function().next(entry))
        .inspect(|&second| b.before(Function::ENTRY, second));
    for (object, cells) in &objects {
        let &Object::Private(id) = object else { continue };
        let bytes = &interface::data(&module[id])?.bytes;
        for cell in cells {
            let own = bytes.get(cell.offset as usize..).unwrap_or_default();
            let bits = BigUint::from_bytes_le(&own[..own.len().min(cell.ty.bytes() as usize)]);
            emit!(b, set(bits(cell.ty, &bits), cell.variable));
        }
    }
    ssa::to_phis_within_limit(function)?;
    clean(function);
    Ok(true)
}
