//! The loops of a reducible function, and how they nest.
//!
//! A loop also holds the blocks that a convergence token ties to its iterations, although control can only leave from
//! there. The invocations that leave in different iterations must not meet before those blocks.

use super::tokens::Tied;
use gisel::*;
use petgraph::unionfind::UnionFind;

/// SPIR-V allows 1023 levels of control flow, and a loop takes up to two.
const MAX_DEPTH: u32 = 480;

/// The loop nesting forest of a function.
pub struct Loops {
    is_header: Vec<bool>,
    owners: Vec<Option<Block>>,
}

impl Loops {
    /// The loops of `function`, which is reducible.
    pub fn of(function: &Function, flow: &FlowGraph) -> Loops {
        Loops::nest(function, flow, Tied::default())
    }

    /// The loops of `function` with their `tied` blocks, if structured control flow can hold them.
    pub(super) fn find(function: &Function, flow: &FlowGraph, tied: Tied) -> Result<Loops> {
        if !crate::reduce::is_reducible(flow) {
            return Err(Error::invalid("a legalized shader has a loop with several entries"));
        }
        let loops = Loops::nest(function, flow, tied);
        let depths = loops.depths(flow);
        if let Some(&block) = flow.order().iter().find(|block| depths[block.index()] > MAX_DEPTH) {
            let error = Error::unsupported(format!("loops nest more than {MAX_DEPTH} deep, which SPIR-V cannot hold"));
            return Err(error.at(function.last(block).map_or(Location::UNKNOWN, |last| function.location(last))));
        }
        Ok(loops)
    }

    fn nest(function: &Function, flow: &FlowGraph, mut tied: Tied) -> Loops {
        let count = function.block_count();
        let mut loops = Loops { is_header: vec![false; count], owners: vec![None; count] };
        // Each set is an outermost loop so far, or one block. Inner headers come first.
        let mut sets = UnionFind::<usize>::new(count);
        let mut leaders = vec![Function::ENTRY; count];
        for &block in flow.order().iter() {
            leaders[block.index()] = block;
        }
        for &header in flow.order().iter().rev() {
            let mut pending = flow.predecessors(header).to_vec();
            pending.retain(|&from| flow.dominates(header, from));
            if pending.is_empty() {
                continue;
            }
            loops.is_header[header.index()] = true;
            pending.extend(tied.remove(&header).unwrap_or_default());
            while let Some(block) = pending.pop() {
                let leader = leaders[sets.find_mut(block.index())];
                if sets.union(header.index(), leader.index()) {
                    loops.owners[leader.index()] = Some(header);
                    leaders[sets.find_mut(header.index())] = header;
                    pending.extend(flow.predecessors(leader));
                }
            }
        }
        loops
    }

    /// How many loops are around each block, leaving out the one that it heads.
    pub fn depths(&self, flow: &FlowGraph) -> Vec<u32> {
        let mut depths = vec![0; self.owners.len()];
        for &block in flow.order() {
            depths[block.index()] = self.owner(block).map_or(0, |owner| depths[owner.index()] + 1);
        }
        depths
    }

    /// Whether `block` is the header of a loop.
    pub fn is_header(&self, block: Block) -> bool {
        self.is_header[block.index()]
    }

    /// The header of the innermost loop around `block`, leaving out the one that it heads.
    pub fn owner(&self, block: Block) -> Option<Block> {
        self.owners[block.index()]
    }

    /// The header of the innermost loop that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<Block> {
        Some(block).filter(|&block| self.is_header(block)).or(self.owner(block))
    }

    /// Whether the loop of `header` holds `block`.
    pub fn holds(&self, header: Block, block: Block) -> bool {
        std::iter::successors(Some(block), |&own| self.owner(own)).any(|own| own == header)
    }

    /// The header of the outermost loop that holds `from` and not `to`, which `from` dominates.
    pub fn left(&self, from: Block, to: Block) -> Option<Block> {
        let around = std::iter::successors(self.innermost(from), |&header| self.owner(header));
        around.take_while(|&header| Some(header) != self.owner(to)).last()
    }
}
