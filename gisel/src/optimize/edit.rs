//! The ways in which passes walk and change functions in place.

use crate::dsl::{Field, Properties};
use crate::{Attributes, Block, Builder, Definition, Function, Inst, Module, Result, Value};

/// Every instruction of `function` with its block, in the order of the layout.
pub fn instructions(function: &Function) -> Vec<(Block, Inst)> {
    let mut all = Vec::with_capacity(function.inst_count());
    for block in function.blocks() {
        function.insts(block).for_each(|inst| all.push((block, inst)));
    }
    all
}

/// Each value of `phi`, with the block that it comes from.
pub fn incoming(function: &Function, phi: Inst) -> impl Iterator<Item = (Value, Block)> {
    function.operands(phi).chunks(2).map(|pair| (Value::read(pair[0]), Block::read(pair[1])))
}

/// Makes the terminator of `block` go to `target(old)` in place of each successor `old`. Phis are left to the caller.
pub fn redirect(function: &mut Function, block: Block, target: impl Fn(Block) -> Block) {
    if let Some(last) = function.last(block) {
        function.map_blocks(last, target);
    }
}

/// Whether `inst` may run where the program would not have run it.
#[inline]
pub(super) fn may_speculate(function: &Function, inst: Inst) -> bool {
    let opcode = function.opcode(inst);
    let may_be_seen = opcode.is(Properties::STRICT) && function.attributes.contains(Attributes::STRICTFP);
    opcode.is(Properties::TOTAL) && !function.has_effects(inst) && !may_be_seen
}

/// Builds the `eval` expression of the opcode of `inst`, if it has one, and gives the values of its results.
pub fn expand(b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
    let meaning = b.function().opcode(inst).declaration().eval?;
    let [ty, _] = b.function().type_parameters(inst);
    let mut results = Vec::new();
    meaning(b, inst, ty, &mut results);
    Some(results)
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
            for (at, new) in function.result_range(inst).zip(values) {
                function.replace(Value::read(function.pool[at]), new);
            }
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
