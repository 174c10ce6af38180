//! Copying instructions from one function into another, with new values, slots and constants.

use crate::dsl::Field;
use crate::{Block, Builder, Constant, Flags, Function, Inst, Operand, Slot, StackSlot, Value};

/// Copies instructions of one function into another.
pub struct Copier<'a> {
    source: &'a Function,
    values: Vec<Option<Value>>,
    slots: Vec<Option<Slot>>,
}

impl<'a> Copier<'a> {
    /// A copier that has copied nothing.
    pub fn new(source: &'a Function) -> Copier<'a> {
        Copier { source, values: vec![None; source.value_count()], slots: vec![None; source.slots().len()] }
    }

    /// Makes `new` the copy of `old`, which has no use so far.
    pub fn bind(&mut self, old: Value, new: Value) {
        self.values[old.index()] = Some(new);
    }

    /// The copy of `old`. Its definition may be copied later.
    pub fn value(&mut self, b: &mut Builder, old: Value) -> Value {
        if let Some(new) = self.values[old.index()] {
            return new;
        }
        let new = b.function_mut().add_value(self.source.ty(old));
        self.bind(old, new);
        if let Some(floating) = self.source.floating(old) {
            let operands = self.operands(b, floating, |block| block);
            b.push(self.source.opcode(floating), &[new.into()], &operands);
        }
        new
    }

    /// The copies of the operands of `inst`, with `block` applied to its blocks.
    pub fn operands(&mut self, b: &mut Builder, inst: Inst, mut block: impl FnMut(Block) -> Block) -> Vec<Operand> {
        let source = self.source;
        let copy = |&operand: &Operand| match operand {
            Operand::Block(old) => Operand::Block(block(old)),
            Operand::Slot(old) => Operand::Slot(*self.slots[old.index()].get_or_insert_with(|| {
                let StackSlot { ty, align } = source.slots()[old.index()].clone();
                b.function_mut().add_slot(ty, align)
            })),
            Operand::External(old) => {
                Operand::External(b.function_mut().external(source.external_name(old).to_owned()))
            }
            Operand::Wide(_) => {
                let [ty, _] = source.type_parameters(inst);
                Constant::operand(b.function_mut().intern(ty, &source.bits(ty, Constant::read(operand))))
            }
            mut other => {
                other.map_values(|value| self.value(b, value));
                other
            }
        };
        source.operands(inst).iter().map(copy).collect()
    }

    /// Copies `inst` to where `b` stands, with `flags` in place of its own and `block` applied to its blocks.
    pub fn copy(&mut self, b: &mut Builder, inst: Inst, flags: Flags, block: impl FnMut(Block) -> Block) {
        b.set_location(self.source.location(inst));
        let operands = self.operands(b, inst, block);
        let mut results = self.source.results(inst).to_vec();
        for result in &mut results {
            result.map_values(|value| self.value(b, value));
        }
        b.set_flags(flags);
        b.push(self.source.opcode(inst), &results, &operands);
        b.set_flags(Flags::empty());
    }
}
