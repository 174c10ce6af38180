//! Skips empty blocks, and joins each block to the one that is its only way in.

use super::Tidier;
use crate::dsl::Field;
use crate::generic::{G_BR, G_BRCOND, G_BRINDIRECT, G_LANDINGPAD, G_PHI};
use crate::lists::{Few, refill};
use crate::optimize::edit::incoming;
use crate::optimize::log::deed;
use crate::optimize::passes::Context;
use crate::{Block, Builder, FlowGraph, Function};

/// How many empty blocks in a row are skipped. The bound also ends a cycle of them.
const MAX_HOPS: usize = 8;

impl Tidier {
    pub fn join(&mut self, function: &mut Function, context: &mut Context, flow: &mut FlowGraph) {
        if flow.order().len() == 1 {
            return;
        }
        self.find_labels(function);
        let mut has_changed = false;
        for &block in flow.order().iter().filter(|_| context.has_free_flow()) {
            has_changed |= skip_empty_blocks(function, block);
        }
        self.count_entries(function, flow);
        self.partners.clear();
        self.partners.extend((0..function.block_count() as u32).map(Block));
        let (mut has_joined, mut has_replaced) = (false, false);
        for &block in flow.order().iter().filter(|block| self.entries[block.index()] > 0) {
            while let Some(next) =
                jump_target(function, block).filter(|&next| next != block && self.entries[next.index()] == 1)
                && !self.is_labelled[next.index()]
                && function.first_after_phis(next).is_some_and(|first| function.opcode(first) != G_LANDINGPAD)
            {
                has_replaced |= function.phis(next).next().is_some();
                absorb(function, context, block, next, &self.partners);
                self.partners[next.index()] = block;
                has_joined = true;
            }
        }
        if has_joined {
            for phi in flow.order().iter().flat_map(|&block| function.phis(block)).collect::<Few<_>>() {
                function.map_blocks(phi, |from| self.partners[from.index()]);
            }
        }
        if has_replaced {
            function.apply_replacements();
        }
        if has_changed || has_joined {
            self.prune(function, flow);
        }
    }

    /// Leaves out the edges of the blocks that have been skipped by all that led to them.
    fn count_entries(&mut self, function: &Function, flow: &FlowGraph) {
        refill(&mut self.entries, function.block_count(), 0);
        self.entries[Function::ENTRY.index()] = 1;
        for to in flow.order().iter().flat_map(|&block| targets(function, block)) {
            self.entries[to.index()] += 1;
        }
        for &block in flow.order() {
            if self.entries[block.index()] == 0 {
                targets(function, block).for_each(|to| self.entries[to.index()] -= 1);
            }
        }
    }
}

/// The blocks that the terminator of `block` names.
#[inline]
pub(super) fn targets(function: &Function, block: Block) -> impl Iterator<Item = Block> {
    function.last(block).map_or(&[][..], |last| function.operands(last)).iter().filter_map(|own| own.block())
}

/// Where `block` goes, if it ends in a jump.
pub(super) fn jump_target(function: &Function, block: Block) -> Option<Block> {
    let last = function.last(block).filter(|&last| function.opcode(last) == G_BR)?;
    Some(Block::read(function.operands(last)[0]))
}

/// An empty block ahead of a phi stays, since it is where the phi's copies go.
fn skip_empty_blocks(function: &mut Function, block: Block) -> bool {
    let Some(last) = function.last(block).filter(|&last| function.opcode(last) != G_BRINDIRECT) else { return false };
    let has_no_phis = |&to: &Block| function.phis(to).next().is_none();
    let hop = |&from: &Block| {
        jump_target(function, from).filter(|_| function.first(from) == function.last(from)).filter(has_no_phis)
    };
    if targets(function, block).all(|to| hop(&to).is_none()) {
        return false;
    }
    let end = |to| std::iter::successors(Some(to), hop).take(MAX_HOPS).last().unwrap_or(to);
    let ends: Few<Block> = targets(function, block).map(end).collect();
    if function.opcode(last) == G_BRCOND && ends[0] == ends[1] {
        let mut b = Builder::new(function);
        b.before(block, last);
        b.br(ends[0]);
        function.remove(block, last);
    } else {
        let mut ends = ends.into_iter();
        function.map_blocks(last, |old| ends.next().unwrap_or(old));
    }
    true
}

/// Puts the instructions of `next` in the place of the jump of `block`. `owners` has where each block has gone.
fn absorb(function: &mut Function, context: &mut Context, block: Block, next: Block, owners: &[Block]) {
    while let Some(phi) = function.first(next).filter(|&first| function.opcode(first) == G_PHI) {
        let only = incoming(function, phi).find(|own| owners[own.1.index()] == block);
        only.into_iter().for_each(|(value, _)| function.replace(function.result(phi), value));
        function.remove(next, phi);
    }
    if let Some(jump) = function.last(block) {
        function.remove(block, jump);
        context.log.note(function, jump, deed!(FLOW, "its target has no other way in, and has been joined to it"));
    }
    function.absorb(block, next);
}
