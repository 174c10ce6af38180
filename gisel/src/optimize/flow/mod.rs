//! Changes of the control flow. Each leaves the [`FlowGraph`] and the phis up to date.

mod duplicate;
mod join;
mod selects;
mod thread;
mod unroll;

use crate::lists::{Few, refill};
use crate::{Block, Builder, FlowGraph, Function};

#[derive(Default)]
pub(super) struct Tidier {
    /// Whether each block has a label, so that it must stay where it is.
    is_labelled: Vec<bool>,
    /// Another block for each, whose meaning is up to the step.
    partners: Vec<Block>,
    /// How often terminators name each block.
    entries: Vec<u32>,
    duplicator: duplicate::Duplicator,
}

impl Tidier {
    /// Computes `flow`, drops the blocks that nothing leads to, and takes the edges that are gone out of the phis.
    pub fn prune(&mut self, function: &mut Function, flow: &mut FlowGraph) {
        flow.compute(function);
        self.drop_unreachable(function, flow);
    }

    /// The same for a `flow` that is up to date.
    pub fn drop_unreachable(&mut self, function: &mut Function, flow: &FlowGraph) {
        if function.blocks().count() > flow.order().len() {
            self.find_labels(function);
            let mut kept: Few<Block> = function.blocks().collect();
            for &block in kept.iter().filter(|&&block| flow.position(block).is_none()) {
                function.clear_block(block);
                if self.is_labelled[block.index()] {
                    let mut b = Builder::new(function);
                    b.switch_to(block);
                    b.unreachable();
                }
            }
            kept.retain(|block| function.first(*block).is_some());
            function.set_layout(&kept);
        }
        self.partners.clear();
        for &block in flow.order() {
            let sources = flow.predecessors(block);
            if function.phis(block).next().is_none_or(|phi| function.operands(phi).len() == 2 * sources.len()) {
                continue;
            }
            self.partners.resize(function.block_count(), Function::ENTRY);
            sources.iter().for_each(|from| self.partners[from.index()] = block);
            for phi in function.phis(block).collect::<Few<_>>() {
                function.retain_incoming(phi, |from| self.partners[from.index()] == block);
            }
        }
    }

    fn find_labels(&mut self, function: &Function) {
        refill(&mut self.is_labelled, function.block_count(), false);
        for &(_, block) in &function.labels {
            self.is_labelled[block.index()] = true;
        }
    }
}
