//! The control-flow graph.

use crate::generic::G_UNREACHABLE;
use crate::{Block, Builder, Function, Operand};
use fixedbitset::FixedBitSet;
use petgraph::visit::{DfsPostOrder, GraphBase, GraphRef, IntoNeighbors, Visitable};

/// The successors of each block, without repeats, and an order of the reachable ones.
#[derive(Default)]
pub(crate) struct Cfg {
    starts: Vec<u32>,
    successors: Vec<u32>,
    seen_from: Vec<u32>,
    search: DfsPostOrder<u32, FixedBitSet>,
    post_order: Vec<Block>,
}

/// A graph as petgraph sees it: where the successors of each node start, with one more entry for the end, and all those.
#[derive(Clone, Copy)]
pub(crate) struct Graph<'a>(pub &'a [u32], pub &'a [u32]);

impl GraphBase for Graph<'_> {
    type EdgeId = ();
    type NodeId = u32;
}

impl GraphRef for Graph<'_> {}

impl<'a> IntoNeighbors for Graph<'a> {
    type Neighbors = std::iter::Copied<std::slice::Iter<'a, u32>>;

    #[inline]
    fn neighbors(self, block: u32) -> Self::Neighbors {
        self.1[self.0[block as usize] as usize..self.0[block as usize + 1] as usize].iter().copied()
    }
}

impl Visitable for Graph<'_> {
    type Map = FixedBitSet;

    fn visit_map(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.0.len())
    }

    fn reset_map(&self, map: &mut FixedBitSet) {
        map.clear();
        map.grow(self.0.len());
    }
}

impl Cfg {
    pub fn compute(&mut self, function: &Function) {
        self.starts.clear();
        self.successors.clear();
        self.seen_from.clear();
        self.seen_from.resize(function.block_count(), u32::MAX);
        for block in 0..function.block_count() as u32 {
            self.starts.push(self.successors.len() as u32);
            let operands = function.last(Block(block)).map_or(&[][..], |last| function.operands(last));
            for successor in operands.iter().filter_map(|operand| operand.block()) {
                if std::mem::replace(&mut self.seen_from[successor.index()], block) != block {
                    self.successors.push(successor.0);
                }
            }
        }
        self.starts.push(self.successors.len() as u32);

        let graph = Graph(&self.starts, &self.successors);
        self.search.reset(graph);
        self.search.move_to(Function::ENTRY.0);
        self.post_order.clear();
        while let Some(block) = self.search.next(graph) {
            self.post_order.push(Block(block));
        }
    }

    pub fn graph(&self) -> Graph<'_> {
        Graph(&self.starts, &self.successors)
    }

    pub fn block_count(&self) -> usize {
        self.seen_from.len()
    }

    #[inline]
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.graph().neighbors(block.0).map(Block)
    }

    /// The reachable blocks, each before the blocks that dominate it.
    pub fn post_order(&self) -> &[Block] {
        &self.post_order
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.search.finished.contains(block.index())
    }

    /// Empties the unreachable blocks, which stay in the layout because their addresses may be taken.
    pub fn clear_unreachable(&self, function: &mut Function) {
        if self.post_order.len() == function.block_count() {
            return;
        }
        for block in function.blocks().collect::<Vec<_>>() {
            if self.is_reachable(block) {
                for phi in function.phis(block).collect::<Vec<_>>() {
                    let live = |pair: &&[Operand]| pair[1].block().is_some_and(|from| self.is_reachable(from));
                    let kept: Vec<Operand> = function.operands(phi).chunks(2).filter(live).flatten().copied().collect();
                    function.set_operands(phi, &kept);
                }
            } else if function.first(block).is_some_and(|first| function.opcode(first) != G_UNREACHABLE) {
                while let Some(inst) = function.first(block) {
                    function.remove(block, inst);
                }
                let mut builder = Builder::new(function);
                builder.switch_to(block);
                builder.unreachable();
            }
        }
    }
}
