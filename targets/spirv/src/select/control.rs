//! Branches, parameters and calls.

use super::forward;
use crate::instructions::*;
use gisel::dsl::{Argument, Field, Rest};
use gisel::generic::*;
use gisel::{Block, Operand, PassingFlags, Selector, Value, select};
use gisel_shader::opcodes::{G_LOOP_MERGE, G_SELECTION_MERGE};

select! {
    pub static RULES;

    (G_BR to) => Branch(to);
    (G_BRCOND _ yes no) if yes == no => Branch(yes);
    (G_BRCOND condition yes no) => BranchConditional(condition, yes, no);
    (G_SWITCH x default cases) => custom(switch(x, default, cases));
    (G_UNREACHABLE) => Unreachable();
    (G_LOOP_MERGE merge next) => LoopMerge(merge, next);
    (G_SELECTION_MERGE merge) => SelectionMerge(merge);

    (G_ENTRY) => custom(parameters());
    (G_CALL _ _) => custom(call());
    (G_RETURN [x]) => ReturnValue(x);
    (G_RETURN _) => Return();
}

fn switch(s: &mut Selector, x: Value, default: Block, cases: Rest) {
    let mut operands = vec![x.into(), Operand::Block(default)];
    for case in cases.of(s.function()).to_vec().chunks(2) {
        SwitchCase(s, i64::read(case[0]), Block::read(case[1]));
        operands.push(case[1]);
    }
    s.push(Switch::OPCODE, &[], &operands);
}

fn parameters(s: &mut Selector) {
    for at in 0..s.function().results(s.inst()).len() {
        let Argument(value, passing) = Argument::read(s.function().results(s.inst())[at]);
        match passing.flags.contains(PassingFlags::BYVAL) {
            true => {
                s.push(ByValParameter::OPCODE, &[value.into()], &[passing.size(), passing.align()].map(u32::operand))
            }
            false => s.push(FunctionParameter::OPCODE, &[value.into()], &[]),
        };
    }
}

fn call(s: &mut Selector) {
    match gisel_shader::callee(s.function(), s.inst()) {
        Ok(callee) => forward(s, [FunctionCallVoid::OPCODE, FunctionCall::OPCODE], Operand::Symbol(callee)),
        Err(error) => {
            s.fail(error);
        }
    }
}
