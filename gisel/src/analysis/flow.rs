//! The control flow of a function, for the optimizer and for passes that a target adds to the pipeline.

use crate::analysis::cfg::Cfg;
use crate::analysis::dominators::Dominators;
use crate::lists::{Lists, refill};
use crate::{Block, Function};

/// The edges and the dominator tree of a function's reachable blocks, as they were when this was computed.
#[derive(Default)]
pub struct FlowGraph {
    pub(crate) cfg: Cfg,
    pub(crate) dominators: Dominators,
    order: Vec<Block>,
    preorder: Vec<Block>,
    positions: Vec<u32>,
    edges: Vec<(u32, Block)>,
    predecessors: Lists<Block>,
}

impl FlowGraph {
    /// Analyses `function`, each of whose blocks ends in a terminator.
    pub fn new(function: &Function) -> FlowGraph {
        let mut flow = FlowGraph::default();
        flow.compute(function);
        flow
    }

    pub(crate) fn compute(&mut self, function: &Function) {
        self.cfg.compute(function);
        self.complete();
    }

    /// Derives everything else from the CFG.
    pub(crate) fn complete(&mut self) {
        self.dominators.compute(&self.cfg);
        self.dominators.preorder(&mut self.preorder);
        self.order.clear();
        self.order.extend(self.cfg.post_order().iter().rev());
        refill(&mut self.positions, self.cfg.block_count(), u32::MAX);
        self.edges.clear();
        for (position, &block) in (0..).zip(&self.order) {
            self.positions[block.index()] = position;
            self.edges.extend(self.cfg.successors(block).map(|successor| (successor.0, block)));
        }
        self.predecessors.group(self.cfg.block_count(), &self.edges);
    }

    /// The reachable blocks in the [preorder](Dominators::preorder) of the dominator tree.
    pub(crate) fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// Whether an edge that closes a cycle leads to `block`.
    pub(crate) fn starts_cycle(&self, block: Block) -> bool {
        self.predecessors(block).last().is_some_and(|&from| self.position(from) >= self.position(block))
    }

    /// The reachable blocks in reverse postorder: each comes after the blocks that dominate it.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Where [`FlowGraph::order`] has `block`, if it is reachable.
    pub fn position(&self, block: Block) -> Option<usize> {
        Some(self.positions[block.index()]).filter(|&position| position != u32::MAX).map(|position| position as usize)
    }

    /// The blocks that `block` branches to, without repeats.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.cfg.successors(block)
    }

    /// The reachable blocks that branch to `block`, without repeats, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.of(block.0)
    }

    /// The immediate dominator of `block`. The entry and unreachable blocks have none.
    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.dominators.parent(block)
    }

    /// Whether every path from the entry to `block` passes `dominator`.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.dominators.dominates(dominator, block)
    }
}
