//! Drops a constant or a copy whose register has it already, as where several checks in a row give one error code to a
//! phi, or where several instructions read one value from a fixed register.

use super::flow::Flow;
use super::hoist::is_constant;
use crate::lists::Lists;
use crate::native::pseudo::Invoke;
use crate::{Function, Inst, Opcode, Operand, RegisterSet};

/// How many constants and copies are remembered along a path.
const REMEMBERED: usize = 6;

/// An instruction whose effect lasts until one of its registers is written.
#[derive(Clone, Copy)]
struct Held {
    inst: Inst,
    registers: RegisterSet,
}

fn registers(fields: &[Operand]) -> RegisterSet {
    fields.iter().fold(RegisterSet::EMPTY, |all, field| all | field.value().and_then(|value| value.register()))
}

fn written(function: &Function, inst: Inst) -> RegisterSet {
    let (opcode, (results, operands)) = (function.opcode(inst), function.fields(inst));
    if !opcode.is_constrained() {
        return registers(results);
    }
    let clobbered =
        |all, operand: &Operand| if let Operand::Clobber(own) = operand { all | own.registers() } else { all };
    operands.iter().fold(registers(results) | opcode.clobbers().any(), clobbered)
}

#[derive(Default)]
pub struct State {
    at_ends: Lists<Held>,
    held: Vec<Held>,
}

/// `copies` are the opcodes that move a whole register.
pub fn drop(function: &mut Function, flow: &Flow, copies: &[Opcode], State { at_ends, held }: &mut State) {
    at_ends.clear();
    for (rank, &block) in (0..).zip(&flow.order) {
        held.clear();
        if let &[from] = flow.predecessors.of(rank)
            && from < rank
            && function.last(flow.order[from as usize]).is_some_and(|last| function.opcode(last) != Invoke::OPCODE)
        {
            held.extend(at_ends.of(from));
        }
        let mut next = function.first(block);
        while let Some(inst) = next {
            next = function.next(inst);
            let (opcode, (results, operands)) = (function.opcode(inst), function.fields(inst));
            let is_copy = copies.contains(&opcode) && !registers(operands).is_empty();
            let is_done = |own: &Held| {
                let earlier = function.fields(own.inst);
                earlier == (results, operands) || is_copy && earlier == (operands, results)
            };
            if held.iter().filter(|own| function.opcode(own.inst) == opcode).any(is_done) {
                function.remove(block, inst);
                continue;
            }
            let written = written(function, inst);
            held.retain(|own| (own.registers & written).is_empty());
            if held.len() < REMEMBERED && (is_copy || is_constant(function, inst)) {
                held.push(Held { inst, registers: written | registers(operands) });
            }
        }
        at_ends.items.extend_from_slice(held);
        at_ends.end_list();
    }
}
