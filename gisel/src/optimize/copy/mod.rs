//! Copying instructions from one function into another, with new values, slots, blocks and constants.

mod debug;

use crate::dsl::Field;
use crate::lists::refill;
use crate::{Block, Constant, Function, Inst, Location, Operand, Slot, Value};
use std::borrow::Cow;

/// The memory for copying one function at a time.
#[derive(Default)]
pub(crate) struct Copier {
    values: Vec<Option<Value>>,
    slots: Vec<Option<Slot>>,
    pub(super) blocks: Vec<Block>,
    operands: Vec<Operand>,
    locations: debug::Locations,
}

impl Copier {
    /// Makes the empty function `into` the same as `source`, without all that has been removed from that.
    pub fn compact(&mut self, source: &Function, into: &mut Function) {
        into.returns.clone_from(&source.returns);
        into.options.clone_from(&source.options);
        into.features.clone_from(&source.features);
        into.attributes = source.attributes;
        into.stage = source.stage;
        self.start(source, into, None);
        let mut previous = Function::ENTRY;
        for block in source.blocks().skip(1) {
            let copy = into.add_block();
            into.place(copy, previous);
            self.blocks[block.index()] = copy;
            previous = copy;
        }
        for block in source.blocks() {
            for inst in source.insts(block) {
                self.copy(source, inst, into, (self.blocks[block.index()], None));
            }
        }
        into.labels.extend(source.labels.iter().map(|&(symbol, block)| (symbol, self.blocks[block.index()])));
        self.finish(source, into);
    }

    /// Starts a copy of `source`, which stands for the call at a location or else for all of `into`.
    pub(super) fn start(&mut self, source: &Function, into: &Function, call: Option<Location>) {
        refill(&mut self.values, source.value_count(), None);
        refill(&mut self.slots, source.slots().len(), None);
        refill(&mut self.blocks, source.block_count(), Function::ENTRY);
        self.locations.start(source, into, call);
    }

    /// Gives `into` the debug information of what has been copied.
    pub(super) fn finish(&mut self, source: &Function, into: &mut Function) {
        self.locations.finish(source, into, &self.values, &self.slots);
    }

    /// Makes `new` the copy of `old`, which has no use so far.
    pub(super) fn bind(&mut self, old: Value, new: Value) {
        self.values[old.index()] = Some(new);
    }

    /// The copy of `old`. Its definition may be copied later.
    #[inline]
    pub(super) fn value(&mut self, source: &Function, old: Value, into: &mut Function) -> Value {
        self.values[old.index()].unwrap_or_else(|| self.new_value(source, old, into))
    }

    fn new_value(&mut self, source: &Function, old: Value, into: &mut Function) -> Value {
        let new = into.add_value(source.ty(old));
        self.bind(old, new);
        if let Some(floating) = source.floating(old) {
            let (start, location) = (into.pool.len(), self.location(source, floating));
            into.pool.push(new.into());
            for &operand in source.operands(floating) {
                let copy = self.handle(source, floating, operand, into);
                into.pool.push(copy);
            }
            into.claim(start, 1, location);
            into.append(source.opcode(floating), source.flags(floating), (start, 1), location, None);
        }
        new
    }

    /// The copy of an operand of `inst` that is no value.
    fn handle(&mut self, source: &Function, inst: Inst, operand: Operand, into: &mut Function) -> Operand {
        match operand {
            Operand::Block(old) => Operand::Block(self.blocks[old.index()]),
            Operand::Slot(old) => Operand::Slot(*self.slots[old.index()].get_or_insert_with(|| {
                let slot = source.slots()[old.index()].clone();
                into.add_slot(slot.ty, slot.align)
            })),
            Operand::External(old) => Operand::External(into.external(Cow::clone(&source.externals[old.index()]))),
            Operand::Wide(_) => {
                let [ty, _] = source.type_parameters(inst);
                Constant::operand(into.intern(ty, &source.bits(ty, Constant::read(operand))))
            }
            other => other,
        }
    }

    /// The location that a copy of `inst` gets.
    pub(super) fn location(&self, source: &Function, inst: Inst) -> Location {
        self.locations.of(source, inst)
    }

    /// Copies `inst` to a `place` in `into`, which is a block and the instruction that it goes ahead of.
    #[inline]
    pub(super) fn copy(
        &mut self,
        source: &Function,
        inst: Inst,
        into: &mut Function,
        place: (Block, Option<Inst>),
    ) -> Inst {
        let (results, operands) = source.fields(inst);
        self.operands.clear();
        for &operand in results.iter().chain(operands) {
            let copy = match operand {
                Operand::Value(old) => Operand::Value(self.value(source, old, into)),
                Operand::Argument(old, passing) => Operand::Argument(self.value(source, old, into), passing),
                Operand::Immediate(_) => operand,
                _ => self.handle(source, inst, operand, into),
            };
            self.operands.push(copy);
        }
        let (start, location) = (into.pool.len(), self.location(source, inst));
        into.pool.extend_from_slice(&self.operands);
        into.claim(start, results.len(), location);
        into.append(source.opcode(inst), source.flags(inst), (start, results.len()), location, Some(place))
    }
}
