//! The selector's rules. Within an opcode, the first that matches fires.
//!
//! Only a rule's results have types of their own. A value between two of its instructions is an i32 or an access chain.

mod arithmetic;
mod control;
mod invocation;
mod math;
mod memory;

use gisel::{Opcode, Operand, SelectRules, Selector, Type, Value};

pub static TABLES: [&[SelectRules]; 5] =
    [arithmetic::RULES, math::RULES, memory::RULES, invocation::RULES, control::RULES];

fn word(s: &mut Selector, number: u32) -> Value {
    s.int(Type::I32, number.into())
}

/// Adds an instruction whose list of operands is not that of a generic one, and gives its result.
fn listed(s: &mut Selector, opcode: Opcode, operands: &[Operand]) -> Value {
    let result = s.register(&crate::instructions::IDS);
    s.push(opcode, &[result.into()], operands);
    result
}

/// Adds `opcodes[1]` with the result of the instruction being selected, or `opcodes[0]` if it has none.
/// Its operands are `first` and the arguments.
fn forward(s: &mut Selector, opcodes: [Opcode; 2], first: Operand) {
    let plain = |operand: &Operand| operand.value().map(Operand::Value);
    let results: Vec<Operand> = s.function().results(s.inst()).iter().filter_map(plain).collect();
    let arguments = s.function().operands(s.inst())[1..].iter().filter_map(plain);
    let operands: Vec<Operand> = [first].into_iter().chain(arguments).collect();
    s.push(opcodes[results.len().min(1)], &results, &operands);
}
