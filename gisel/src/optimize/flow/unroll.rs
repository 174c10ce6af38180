//! Full unrolling of small loops that count to a constant. The indices become constants, so the arrays that such a loop
//! walks can be promoted.
//!
//! Every round is peeled off ahead of the loop. Value numbering then folds the tests, and finds the loop unreachable.

use super::Tidier;
use super::duplicate::{Duplicator, may_copy, phi_size};
use super::join::targets;
use crate::analysis::loops::Loops;
use crate::analysis::memory::{Origin, Place};
use crate::generic::*;
use crate::lists::Few;
use crate::optimize::edit::{incoming, redirect};
use crate::optimize::fold::Folder;
use crate::optimize::log::deed;
use crate::optimize::number::holds;
use crate::optimize::passes::Context;
use crate::{Block, Builder, FlowGraph, Function, IntPredicate, Value};

const MAX_ROUNDS: usize = 16;
/// The most instructions that all the rounds may have together.
const MAX_SIZE: usize = 256;

/// An innermost loop with one way in and one way back.
struct Candidate {
    entry: Block,
    latch: Block,
    /// In reverse postorder, so the header is the first.
    blocks: Few<Block>,
}

impl Tidier {
    /// Tells whether it has unrolled any loop.
    pub fn unroll(
        &mut self,
        function: &mut Function,
        context: &mut Context,
        flow: &mut FlowGraph,
        loops: &mut Loops,
        folder: &mut Folder,
    ) -> bool {
        if !flow.order().iter().any(|&block| flow.starts_cycle(block)) {
            return false;
        }
        loops.compute(flow);
        self.find_labels(function);
        self.duplicator.start(function);
        let mut members = vec![Few::<Block>::new(); loops.all.len()];
        for &block in flow.order() {
            loops.innermost(block).into_iter().for_each(|index| members[index].push(block));
        }
        // The edges of a loop that follows directly on another have changed once that is unrolled.
        let mut is_stale = vec![false; function.block_count()];
        let mut has_changed = false;
        for (index, blocks) in members.into_iter().enumerate().filter(|own| !loops.all[own.0].has_inner_loop) {
            let &[entry, latch] = flow.predecessors(blocks[0]) else { continue };
            let candidate = Candidate { entry, latch, blocks };
            let is_inside = |block| loops.innermost(block) == Some(index);
            if is_stale[entry.index()] || !self.may_peel(function, flow, &candidate) {
                continue;
            }
            let Some(rounds) = candidate.rounds(function, flow, is_inside) else { continue };
            let size = candidate
                .blocks
                .iter()
                .flat_map(|&block| function.insts(block))
                .filter(|&inst| ![G_PHI, G_BR].contains(&function.opcode(inst)))
                .count();
            let exits = candidate.blocks.iter().flat_map(|&block| flow.successors(block)).filter(|&to| !is_inside(to));
            let phis: usize = exits.map(|to| phi_size(function, to)).sum();
            if rounds.saturating_sub(1) * size > MAX_SIZE || !self.duplicator.spend(rounds * (size + phis)) {
                continue;
            }
            let test = function.last(candidate.blocks[0]).unwrap_or_default();
            context.log.note(function, test, deed!(UNROLL, "its loop has few rounds, and each has become a copy"));
            (0..rounds).fold(entry, |from, _| candidate.peel(function, &mut self.duplicator, folder, from));
            candidate.blocks.iter().for_each(|block| is_stale[block.index()] = true);
            has_changed = true;
        }
        if has_changed {
            self.prune(function, flow);
            self.duplicator.repair(function, flow);
        }
        has_changed
    }

    fn may_peel(&self, function: &Function, flow: &FlowGraph, candidate: &Candidate) -> bool {
        let is_branch =
            |block| function.last(block).is_some_and(|last| [G_BR, G_BRCOND].contains(&function.opcode(last)));
        let is_plain = |&block: &Block| {
            let mut body = function.insts(block).take_while(|&inst| Some(inst) != function.last(block));
            is_branch(block) && !self.is_labelled[block.index()] && body.all(|inst| may_copy(function, inst))
        };
        candidate.blocks.len() <= MAX_SIZE / 8
            && function.last(candidate.entry).is_some_and(|last| function.operands(last).len() <= MAX_SIZE)
            && candidate.blocks[1..].iter().all(|&block| !flow.starts_cycle(block))
            && candidate.blocks.iter().all(is_plain)
    }
}

/// `value` as a number, which for an address is measured from something.
fn measure(function: &Function, value: Value) -> Option<(Option<Origin>, i64)> {
    match function.ty(value) {
        ty if ty.is_vector() || ty.bits() > i64::BITS => None,
        ty if ty.is_pointer() => Some(Place::new(function, value, 0)).map(|place| (Some(place.base), place.offset)),
        _ => Some((None, function.small_constant(value)?)),
    }
}

/// The value that `value` is a constant away from, and that constant.
fn split_step(function: &Function, value: Value) -> (Value, i64) {
    let sum = function.definition(value).filter(|&inst| [G_ADD, G_PTR_ADD].contains(&function.opcode(inst)));
    let parts = sum.map(|inst| G_ADD::operands(function, inst, false));
    parts.and_then(|(base, step)| Some((base, function.small_constant(step)?))).unwrap_or((value, 0))
}

impl Candidate {
    /// How often the header runs at most, if that is seldom.
    fn rounds(&self, function: &Function, flow: &FlowGraph, is_inside: impl Fn(Block) -> bool) -> Option<usize> {
        let rounds_by = |&block: &Block| {
            let branch = function
                .last(block)
                .filter(|&last| function.opcode(last) == G_BRCOND && flow.dominates(block, self.latch))?;
            let (condition, yes, no) = G_BRCOND::operands(function, branch, false);
            let compare = function.definition(condition).filter(|&inst| function.opcode(inst) == G_ICMP)?;
            let (predicate, x, y) = G_ICMP::operands(function, compare, false);
            let leaves = if is_inside(yes) { predicate.inverse() } else { predicate };
            (is_inside(yes) != is_inside(no)).then(|| self.rounds_until(function, leaves, x, y))?
        };
        self.blocks.iter().filter_map(rounds_by).min()
    }

    /// The round in which `counter` first compares with `bound` as `predicate` says.
    fn rounds_until(
        &self,
        function: &Function,
        predicate: IntPredicate,
        counter: Value,
        bound: Value,
    ) -> Option<usize> {
        let (variable, ahead) = split_step(function, counter);
        let phi = function.phis(self.blocks[0]).find(|&phi| function.result(phi) == variable)?;
        let from = |block| incoming(function, phi).find(|own| own.1 == block).map(|own| own.0);
        let (stepped, step) = split_step(function, from(self.latch)?);
        let ((origin, start), (same, end)) = measure(function, from(self.entry)?).zip(measure(function, bound))?;
        let is_comparable =
            origin == same && (origin.is_none() || [IntPredicate::Eq, IntPredicate::Ne].contains(&predicate));
        let value_in = |round: i64| start.wrapping_add(ahead).wrapping_add(step.wrapping_mul(round));
        let last = (0..=MAX_ROUNDS)
            .find(|&round| holds(predicate, value_in(round as i64), end, function.ty(counter).bits()))?;
        (stepped == variable && is_comparable).then_some(last + 1)
    }

    /// Puts a copy of one round on the edge from `from` to the header, and gives the copy of the latch.
    fn peel(&self, function: &mut Function, duplicator: &mut Duplicator, folder: &mut Folder, from: Block) -> Block {
        let header = self.blocks[0];
        let mut b = Builder::new(function);
        let copies: Few<Block> = self.blocks.iter().map(|_| b.new_block()).collect();
        let copy_of = |block: Block| self.blocks.iter().position(|&own| own == block).map(|at| copies[at]);
        b.switch_to(from);
        for (&block, &copy) in self.blocks.iter().zip(&copies) {
            b.switch_to(copy);
            let mut values = Few::new();
            for phi in b.function.phis(block).collect::<Few<_>>() {
                let value = if block == header {
                    incoming(b.function, phi).find(|own| own.1 == from).unwrap_or_default().0
                } else {
                    let new = duplicator.copy(&mut b, phi);
                    b.function.map_blocks(new, |own| copy_of(own).unwrap_or(own));
                    b.function.result(new)
                };
                values.push((b.function.result(phi), value));
            }
            values.into_iter().for_each(|(old, new)| duplicator.bind(&mut b, block, old, new));
            duplicator.copy_body(&mut b, folder, block);
            let Some(branch) = b.function.last(block) else { continue };
            let last = duplicator.copy(&mut b, branch);
            let mut outside: Few<Block> = targets(b.function, block).collect();
            outside.retain(|to| *to == header || copy_of(*to).is_none());
            outside.dedup();
            b.function.map_blocks(last, |to| copy_of(to).filter(|_| to != header).unwrap_or(to));
            outside.into_iter().for_each(|to| duplicator.add_edge(b.function, block, copy, to));
        }
        self.blocks.iter().for_each(|&block| duplicator.unbind(function, block));
        for phi in function.phis(header).collect::<Few<_>>() {
            function.retain_incoming(phi, |own| own != from);
        }
        redirect(function, from, |to| if to == header { copies[0] } else { to });
        copy_of(self.latch).unwrap_or(from)
    }
}
