//! What a collector may do at a call that has roots: it reads each root, changes it, and leaves all other copies stale.
//!
//! The walk therefore forgets every register and spill slot that holds a reference there. The roots themselves are slots
//! of the original, which the walk does not follow, so they have an analysis of their own.

use super::contents::Contents;
use super::moves::Moves;
use super::original::Original;
use super::report::{Point, Problem};
use gisel::dsl::Properties;
use gisel::{Attributes, Base, FlowGraph, Function, Inst, Operand, Slot, Value};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

fn slot_of(operand: &Operand) -> Option<Slot> {
    let Operand::Address(address) = operand else { return None };
    if let Base::Slot(slot) = address.base() { Some(slot) } else { None }
}

/// The stack map of `inst`.
fn roots(function: &Function, inst: Inst) -> impl Iterator<Item = Slot> {
    let opcode = function.opcode(inst);
    let further = function.operands(inst).iter().skip(opcode.operand_count());
    further.filter(move |_| opcode.is(Properties::CALL)).filter_map(slot_of)
}

#[derive(Default)]
pub struct StackMaps {
    /// The slots that any stack map lists.
    slots: FxHashSet<Slot>,
    /// The values of the original that go to such a slot or come from one.
    references: FxHashSet<Value>,
}

impl StackMaps {
    pub fn new(function: &Function, original: &Original, moves: &Moves) -> StackMaps {
        if !function.attributes.contains(Attributes::STACK_MAPS) {
            return StackMaps::default();
        }
        let insts = || original.flow.order().iter().flat_map(|&block| function.insts(block));
        let slots: FxHashSet<Slot> = insts().flat_map(|inst| roots(function, inst)).collect();
        let reference = |inst| {
            let opcode = function.opcode(inst);
            let (place, value) = match (function.results(inst), function.operands(inst)) {
                ([], [place, value]) if opcode.is(Properties::WRITES) && !opcode.is(Properties::READS) => {
                    (place, value)
                }
                ([value], [place]) if moves.bits(opcode).is_some() => (place, value),
                _ => return None,
            };
            let slot = slot_of(place).filter(|slot| slots.contains(slot))?;
            let source = original.demand(value.value()?).source;
            let is_whole = u64::from(function.ty(source).bytes()) == function.slots()[slot.index()].ty.size;
            (is_whole && !original.is_constant(source)).then_some(source)
        };
        StackMaps { references: insts().filter_map(reference).collect(), slots }
    }

    /// Forgets the references that `inst` of the allocated `function` makes stale.
    pub fn collect(&self, function: &Function, inst: Inst, contents: &mut Contents) {
        if roots(function, inst).next().is_some() {
            contents.retain(|fact| !self.references.contains(&fact.value));
        }
    }

    /// Checks that the allocated `function` has a current reference in a root wherever it, or the collector, reads one.
    pub fn check_slots(&self, function: &Function) -> Result<(), Problem> {
        if self.slots.is_empty() {
            return Ok(());
        }
        let flow = FlowGraph::new(function);
        let mut entries: Vec<Option<BTreeSet<Slot>>> = vec![None; function.block_count()];
        entries[Function::ENTRY.index()] = Some(BTreeSet::new());
        let mut pending = BTreeSet::from([(Some(0), Function::ENTRY)]);
        while let Some((_, block)) = pending.pop_first() {
            let mut current = entries[block.index()].clone().unwrap_or_default();
            for inst in function.insts(block) {
                self.step(function, inst, &mut current).map_err(|own| own.at(None, Some(Point { block, inst })))?;
            }
            for successor in flow.successors(block) {
                let entry = &mut entries[successor.index()];
                let met = entry.as_ref().map_or_else(|| current.clone(), |known| known & &current);
                if entry.as_ref() != Some(&met) {
                    *entry = Some(met);
                    pending.insert((flow.position(successor), successor));
                }
            }
        }
        Ok(())
    }

    /// Runs `inst` on the set of the roots that are `current`.
    fn step(&self, function: &Function, inst: Inst, current: &mut BTreeSet<Slot>) -> Result<(), Problem> {
        let opcode = function.opcode(inst);
        let reads = opcode.is(Properties::READS | Properties::CALL);
        for slot in function.operands(inst).iter().filter_map(slot_of).filter(|slot| self.slots.contains(slot)) {
            if reads && !current.contains(&slot) {
                let cause = "it is not written on every path, or an earlier stack map lacks it";
                return Err(Problem::new(format!("the root slot.{} is read, and {cause}", slot.index())));
            } else if opcode.is(Properties::WRITES) {
                current.insert(slot);
            }
        }
        if roots(function, inst).next().is_some() {
            *current = roots(function, inst).collect();
        }
        Ok(())
    }
}
