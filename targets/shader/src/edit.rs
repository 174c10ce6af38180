//! The ways in which passes walk and change functions: in place, or by copying into another.

use gisel::dsl::{Field, FieldKind};
use gisel::*;

/// Every instruction of `function` with its block, in the order of the layout.
pub fn instructions(function: &Function) -> Vec<(Block, Inst)> {
    function.blocks().flat_map(|block| function.insts(block).map(move |inst| (block, inst))).collect()
}

/// Offers each instruction to `replace`, with a builder that stands ahead of it. If that gives values, they stand for
/// its results and it is removed. The walk goes backwards, so `replace` may split blocks.
pub fn rewrite(
    function: &mut Function,
    mut replace: impl FnMut(&mut Builder, Inst) -> Result<Option<Vec<Value>>>,
) -> Result<()> {
    for (block, inst) in instructions(function).into_iter().rev() {
        let location = function.location(inst);
        let mut b = Builder::new(function);
        b.before(block, inst);
        if let Some(values) = replace(&mut b, inst).map_err(|error| error.at(location))? {
            let block = b.current_block();
            function.remove(block, inst);
            let results: Vec<Value> = function.results(inst).iter().filter_map(|result| result.value()).collect();
            results.into_iter().zip(values).for_each(|(old, new)| function.replace(old, new));
        }
    }
    function.apply_splits();
    function.apply_replacements();
    Ok(())
}

/// Runs `pass` on each function of `module`, which lacks that body meanwhile. An error gets the function's name.
pub fn each_body(module: &mut Module, mut pass: impl FnMut(&mut Module, &mut Function) -> Result<()>) -> Result<()> {
    for id in module.symbols().map(|(id, _)| id).collect::<Vec<_>>() {
        match std::mem::replace(&mut module[id].definition, Definition::Deferred) {
            Definition::Function(mut function) => {
                let result = pass(module, &mut function);
                module[id].definition = Definition::Function(function);
                result.map_err(|error| error.at(module[id].location).in_function(module[id].name()))?;
            }
            other => module[id].definition = other,
        }
    }
    Ok(())
}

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
        let copy = |(position, &operand): (usize, &Operand)| match operand {
            Operand::Block(old) => Operand::Block(block(old)),
            Operand::Slot(old) => Operand::Slot(*self.slots[old.index()].get_or_insert_with(|| {
                let StackSlot { ty, align } = source.slots()[old.index()].clone();
                b.function_mut().add_slot(ty, align)
            })),
            Operand::External(old) => {
                Operand::External(b.function_mut().external(source.external_name(old).to_owned()))
            }
            _ if let Some((_, FieldKind::Constant)) = source.opcode(inst).declaration().operands.get(position)
                && let Operand::Wide(_) = operand =>
            {
                let [ty, _] = source.type_parameters(inst);
                Constant::operand(b.function_mut().intern(ty, &source.bits(ty, Constant::read(operand))))
            }
            mut other => (other.map_values(|value| self.value(b, value)), other).1,
        };
        source.operands(inst).iter().enumerate().map(copy).collect()
    }

    /// Copies `inst` to where `b` stands, with `block` applied to its blocks.
    pub fn copy(&mut self, b: &mut Builder, inst: Inst, block: impl FnMut(Block) -> Block) -> Inst {
        b.set_location(self.source.location(inst));
        let (operands, mut results) = (self.operands(b, inst, block), self.source.results(inst).to_vec());
        results.iter_mut().for_each(|result| result.map_values(|value| self.value(b, value)));
        b.set_flags(self.source.flags(inst));
        let copy = b.push(self.source.opcode(inst), &results, &operands);
        b.set_flags(Flags::empty());
        copy
    }
}
