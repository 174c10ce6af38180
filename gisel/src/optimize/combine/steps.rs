//! Moves the step of an induction variable down to its first use, so that it can take the register of the old value.

use crate::generic::{G_ADD, G_INVOKE, G_PHI, G_PTR_ADD};
use crate::optimize::edit::incoming;
use crate::{Block, Function, Inst};

/// A loop with more phis than this keeps the order of the others' steps.
const MAX_STEPS: usize = 8;

/// The instructions that add a constant to a phi of `header` for its next round, if that comes from `latch`.
fn steps(function: &Function, header: Block, latch: Block) -> impl Iterator<Item = Inst> {
    function.phis(header).take(MAX_STEPS).filter_map(move |phi| {
        let (next, _) = incoming(function, phi).take(2).find(|&(_, from)| from == latch)?;
        let step = function.definition(next).filter(|&own| [G_ADD, G_PTR_ADD].contains(&function.opcode(own)))?;
        let (old, distance) = G_ADD::operands(function, step, false);
        (old == function.result(phi) && function.floating(distance).is_some()).then_some(step)
    })
}

pub(super) fn sink(function: &mut Function, latch: Block) {
    let Some(last) = function.last(latch).filter(|&own| function.operands(own).len() <= 3) else { return };
    let headers = function.operands(last).iter().filter_map(|own| own.block());
    let steps: Vec<Inst> = headers.flat_map(|header| steps(function, header, latch)).collect();
    if steps.is_empty() || function.opcode(last) == G_INVOKE {
        return;
    }
    let mut lifted: Vec<Inst> = Vec::new();
    let mut next = function.first(latch);
    while let Some(inst) = next {
        next = function.next(inst);
        if steps.contains(&inst) {
            function.remove(latch, inst);
            lifted.push(inst);
        } else if function.opcode(inst) != G_PHI {
            let is_due = |function: &Function, step| {
                inst == last || function.operands(inst).iter().any(|own| own.value() == Some(function.result(step)))
            };
            while let Some(at) = lifted.iter().position(|&step| is_due(function, step)) {
                function.insert(latch, lifted.remove(at), Some(inst));
            }
        }
    }
}
