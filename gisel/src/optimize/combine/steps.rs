//! Induction variables. Equal ones become one, and each step moves down to its first use, so that it can take the
//! register of the old value.

use crate::generic::{G_ADD, G_INVOKE, G_PHI, G_PTR_ADD};
use crate::optimize::edit::incoming;
use crate::{Block, Flags, Function, Inst, Value};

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

/// The last instruction of `latch`, if it leads to at most two blocks. So a latch is searched for few loops.
fn plain_branch(function: &Function, latch: Block) -> Option<Inst> {
    function.last(latch).filter(|&own| function.operands(own).len() <= 3)
}

/// What decides the values of an induction variable that has one way in and one way back.
#[derive(Clone, Copy)]
struct Counter {
    phi: Inst,
    step: Inst,
    latch: Block,
    start: Value,
    distance: i64,
}

impl Counter {
    fn of(function: &Function, phi: Inst) -> Option<Counter> {
        let mut edges = incoming(function, phi);
        let (Some(one), Some(other), None) = (edges.next(), edges.next(), edges.next()) else { return None };
        [(one, other), (other, one)].into_iter().find_map(|((next, latch), (start, _))| {
            let step = function.definition(next).filter(|&own| function.opcode(own) == G_ADD)?;
            let (old, distance) = G_ADD::operands(function, step, false);
            let distance = function.small_constant(distance).filter(|_| old == function.result(phi))?;
            plain_branch(function, latch).map(|_| Counter { phi, step, latch, start, distance })
        })
    }

    fn counts_as(&self, function: &Function, other: &Counter) -> bool {
        (self.latch, self.distance) == (other.latch, other.distance) && function.are_same(self.start, other.start)
    }
}

/// Merges the induction variables of `header` that are always equal. LLVM's unroller leaves such a pair in each loop.
pub(super) fn merge(function: &mut Function, header: Block) {
    let counters = function.phis(header).take(MAX_STEPS).filter_map(|phi| Counter::of(function, phi));
    let mut counters: Vec<Counter> = counters.collect();
    while let Some(one) = counters.pop() {
        let Some(other) = counters.iter_mut().find(|other| one.counts_as(function, other)) else { continue };
        let steps: Vec<Inst> = function.insts(one.latch).filter(|own| [one.step, other.step].contains(own)).collect();
        let [first, _] = steps[..] else { continue };
        let (kept, dropped) = if first == one.step { (one, *other) } else { (*other, one) };
        function.set_flags(kept.step, Flags::empty());
        for (block, old, new) in [(header, dropped.phi, kept.phi), (one.latch, dropped.step, kept.step)] {
            function.remove(block, old);
            function.replace(function.result(old), function.result(new));
        }
        *other = kept;
    }
}

pub(super) fn sink(function: &mut Function, latch: Block) {
    let Some(last) = plain_branch(function, latch) else { return };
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
