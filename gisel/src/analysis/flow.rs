//! The control flow of a function, for passes that a target adds to the pipeline.

use crate::analysis::cfg::Cfg;
use crate::analysis::dominators::Dominators;
use crate::{Block, Function};

/// The edges and the dominator tree of a function's reachable blocks, as they were when this was made.
pub struct FlowGraph {
    cfg: Cfg,
    dominators: Dominators,
    order: Vec<Block>,
    positions: Vec<u32>,
    parents: Vec<Option<Block>>,
    predecessors: Vec<Vec<Block>>,
}

impl FlowGraph {
    /// Analyses `function`, each of whose blocks ends in a terminator.
    pub fn new(function: &Function) -> FlowGraph {
        let mut cfg = Cfg::default();
        let mut dominators = Dominators::default();
        let count = function.block_count();
        cfg.compute(function);
        dominators.compute(&cfg);
        let order: Vec<Block> = cfg.post_order().iter().rev().copied().collect();
        let mut positions = vec![u32::MAX; count];
        let mut predecessors = vec![Vec::new(); count];
        for (position, &block) in (0..).zip(&order) {
            positions[block.index()] = position;
            for successor in cfg.successors(block) {
                predecessors[successor.index()].push(block);
            }
        }
        FlowGraph { parents: dominators.parents(), cfg, dominators, order, positions, predecessors }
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

    /// The reachable blocks that branch to `block`, without repeats.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    /// The immediate dominator of `block`. The entry and unreachable blocks have none.
    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.parents[block.index()]
    }

    /// Whether every path from the entry to `block` passes `dominator`.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.dominators.dominates(dominator, block)
    }
}
