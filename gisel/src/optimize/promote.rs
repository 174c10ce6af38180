//! Promotion of stack slots to SSA values, with scalar replacement of aggregates.
//!
//! An object that only loads and stores reach, at constant offsets, is cut into cells so that each access covers whole
//! cells. Each cell becomes a [variable](super::ssa), and then values and phis.

use super::edit::instructions;
use super::ssa::{self, Variables};
use super::{assemble, clean_up};
use crate::dsl::Field;
use crate::generic::{G_ADDRSPACE_CAST, G_FREEZE, G_LOAD, G_PHI, G_PTR_ADD, G_STORE};
use crate::{
    Align, BigUint, Builder, DataType, Flags, FlowGraph, Function, Inst, Operand, Slot, StackSlot, SymbolId, Type,
    Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// What a target decides about promotion. The defaults are right for any function.
pub trait PromotionPolicy {
    /// The first bytes of the global variable `symbol`, if each run of the function has a copy that nothing else sees.
    /// The rest of it is zeros. Such a variable is promoted as a slot is.
    fn private_variable(&self, _symbol: SymbolId) -> Option<&[u8]> {
        None
    }

    /// The number of bytes that `offset`, the second operand of a `G_PTR_ADD`, always is.
    fn constant_offset(&self, function: &Function, offset: Value) -> Option<i64> {
        function.small_constant(offset)
    }

    /// Whether a volatile access keeps its object in memory.
    fn keeps_volatile(&self) -> bool {
        true
    }
}

/// The policy that has all the defaults.
pub struct SlotsOnly;

impl PromotionPolicy for SlotsOnly {}

/// What [`promote_slots`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promotion {
    /// No object can be promoted.
    Unchanged,
    /// Some objects are values now. If they held the addresses of others, another call may promote those.
    Promoted,
    /// The phis would exceed [`ssa::linear_budget`], so each cell has a slot of its own. Another call does no better.
    OverBudget,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Object {
    Slot(Slot),
    Private(SymbolId),
}

/// A load or a store.
struct Access {
    inst: Inst,
    offset: i64,
    ty: Type,
}

impl Access {
    fn end(&self) -> i64 {
        self.offset + i64::from(self.ty.bytes())
    }
}

/// A part of an object that each access covers whole or not at all.
struct Cell {
    offset: i64,
    ty: Type,
    variable: u32,
}

/// No object is this large, and sums of such offsets and the sizes of types cannot overflow.
const MAX_OFFSET: u64 = 1 << 62;

/// Promotes each stack slot of `function` whose address does not escape, and then [cleans up](clean_up).
///
/// Any use of an address other than a plain load, a plain store or a move by a constant lets it escape. So it pays to
/// clean up first, and to expand small block copies. A promoted slot keeps its number and loses its size. The function
/// must have no [variables](ssa) of its own.
pub fn promote_slots(function: &mut Function, policy: &impl PromotionPolicy) -> Promotion {
    let mut variables = Variables::default();
    let mut objects = Vec::new();
    let mut places = FxHashMap::default();
    for (object, mut accesses) in find_accesses(function, policy) {
        accesses.sort_by_key(|access| access.offset);
        let cells = cut(&accesses, &mut variables);
        places.extend(accesses.into_iter().map(|access| (access.inst, (objects.len(), access))));
        objects.push((object, cells));
    }
    if objects.is_empty() {
        return Promotion::Unchanged;
    }
    for (block, inst) in instructions(function).into_iter().rev() {
        let Some((object, access)) = places.get(&inst) else { continue };
        let mut b = Builder::new(function);
        b.before(block, inst);
        replace_access(&mut b, access, &objects[*object].1);
        function.remove(block, inst);
    }
    function.apply_replacements();
    for (object, _) in &objects {
        if let Object::Slot(slot) = object {
            function.slots[slot.index()] = StackSlot { ty: DataType::array(Type::I8.into(), 0), align: Align::ONE };
        }
    }
    initialize(function, &objects, policy);
    let fits = ssa::to_phis(function, ssa::linear_budget(function));
    if !fits {
        ssa::to_slots(function);
    }
    clean_up(function);
    if fits { Promotion::Promoted } else { Promotion::OverBudget }
}

/// The loads and stores of each object that nothing else reaches.
fn find_accesses(function: &Function, policy: &impl PromotionPolicy) -> BTreeMap<Object, Vec<Access>> {
    let mut found = BTreeMap::<Object, Vec<Access>>::new();
    let mut escaped = FxHashSet::default();
    let mut derived = FxHashMap::<Value, (Object, i64)>::default();
    let place =
        |derived: &FxHashMap<_, _>, value: Value| match function.floating(value).map(|inst| function.operands(inst)) {
            _ if !function.ty(value).is_pointer() => None,
            Some(&[Operand::Slot(slot)]) => Some((Object::Slot(slot), 0)),
            Some(&[Operand::Symbol(id), Operand::Immediate(offset)]) if policy.private_variable(id).is_some() => {
                Some((Object::Private(id), offset))
            }
            _ => derived.get(&value).copied(),
        };
    // The operands of a phi may be defined later in the walk, so they are looked at last.
    let mut joined = Vec::new();
    let flow = FlowGraph::new(function);
    for inst in flow.order().iter().flat_map(|&block| function.insts(block)) {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        if opcode == G_PHI {
            joined.extend(operands.iter().filter_map(|operand| operand.value()));
            continue;
        }
        let must_stay = policy.keeps_volatile() && function.flags(inst).contains(Flags::VOLATILE);
        for (position, operand) in operands.iter().enumerate() {
            if let Operand::Symbol(id) = *operand {
                escaped.insert(Object::Private(id));
            }
            let Some((object, offset)) = operand.value().and_then(|value| place(&derived, value)) else { continue };
            if must_stay || offset.unsigned_abs() > MAX_OFFSET {
                escaped.insert(object);
            } else if opcode == G_LOAD || opcode == G_STORE && position == 1 {
                let [ty, _] = function.type_parameters(inst);
                found.entry(object).or_default().push(Access { inst, offset, ty });
            } else if opcode == G_ADDRSPACE_CAST || opcode == G_FREEZE {
                derived.insert(function.result(inst), (object, offset));
            } else if opcode == G_PTR_ADD
                && let Some(step) = policy.constant_offset(function, Value::read(operands[1]))
            {
                derived.insert(function.result(inst), (object, offset.wrapping_add(step)));
            } else {
                escaped.insert(object);
            }
        }
    }
    escaped.extend(joined.into_iter().filter_map(|value| Some(place(&derived, value)?.0)));
    found.retain(|object, _| !escaped.contains(object));
    found
}

/// The cells for `accesses`, which are in the order of their offsets. Where accesses overlap but differ, each of their
/// lanes starts a cell.
fn cut(mut accesses: &[Access], variables: &mut Variables) -> Vec<Cell> {
    let mut cells = Vec::new();
    while let Some(first) = accesses.first() {
        let mut end = first.end();
        let mut count = 1;
        while let Some(next) = accesses.get(count).filter(|next| next.offset < end) {
            end = end.max(next.end());
            count += 1;
        }
        let (group, rest) = accesses.split_at(count);
        accesses = rest;
        if group.iter().all(|access| access.offset == first.offset && access.ty == first.ty) {
            cells.push(Cell { offset: first.offset, ty: first.ty, variable: variables.fresh() });
            continue;
        }
        // Each boundary has the type of a lane that starts there, if one does.
        let mut boundaries = BTreeMap::new();
        for access in group {
            let ty = access.ty;
            let (lane, lanes) =
                if ty.bits().is_multiple_of(8) { (ty.element(), ty.lanes()) } else { (Type::int(8 * ty.bytes()), 1) };
            for at in 0..lanes {
                boundaries.insert(access.offset + i64::from(at * lane.bytes()), Some(lane));
            }
            boundaries.entry(access.end()).or_insert(None);
        }
        for ((&offset, lane), &next) in boundaries.iter().zip(boundaries.keys().skip(1)) {
            let bits = 8 * (next - offset) as u32;
            let ty = lane.filter(|lane| lane.bits() == bits).unwrap_or(Type::int(bits));
            cells.push(Cell { offset, ty, variable: variables.fresh() });
        }
    }
    cells
}

/// Builds the gets or the sets that stand for `access`, whose object has `cells`.
fn replace_access(b: &mut Builder, access: &Access, cells: &[Cell]) {
    let first = cells.partition_point(|cell| cell.offset < access.offset);
    let covered = cells[first..].iter().take_while(|cell| cell.offset < access.end());
    if b.function().opcode(access.inst) == G_LOAD {
        let pieces: Vec<_> = covered.map(|cell| (cell.offset, b.get(cell.ty, cell.variable))).collect();
        let result = b.function().result(access.inst);
        let value = assemble(b, access.ty, access.offset, &pieces);
        b.function_mut().replace(result, value);
    } else {
        let value = Value::read(b.function().operands(access.inst)[0]);
        for cell in covered {
            let part = assemble(b, cell.ty, cell.offset, &[(access.offset, value)]);
            b.set(part, cell.variable);
        }
    }
}

/// Gives the cells of each private variable their first contents, at the start of the function.
fn initialize(function: &mut Function, objects: &[(Object, Vec<Cell>)], policy: &impl PromotionPolicy) {
    let Some(second) = function.insts(Function::ENTRY).nth(1) else { return };
    let mut b = Builder::new(function);
    b.before(Function::ENTRY, second);
    for (object, cells) in objects {
        let &Object::Private(id) = object else { continue };
        let bytes = policy.private_variable(id).unwrap_or_default();
        for cell in cells {
            let own = bytes.get(cell.offset as usize..).unwrap_or_default();
            let value = b.bits(cell.ty, &BigUint::from_bytes_le(&own[..own.len().min(cell.ty.bytes() as usize)]));
            b.set(value, cell.variable);
        }
    }
}
