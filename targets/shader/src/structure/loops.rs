//! The loops of a reducible function, and how they nest.
//!
//! A loop also holds the blocks that a convergence token ties to its rounds, although control can only leave from
//! there. The invocations that leave in different rounds must not meet before those blocks.

use super::tokens::Tied;
use gisel::*;
use petgraph::unionfind::UnionFind;

/// SPIR-V allows 1023 levels of control flow, and a loop takes up to two.
const MAX_DEPTH: u32 = 480;

pub struct Loops {
    is_header: Vec<bool>,
    owners: Vec<Option<Block>>,
}

impl Loops {
    /// Finds the loops.
    pub fn find(function: &Function, flow: &FlowGraph, mut tied: Tied) -> Result<Loops> {
        let count = function.block_count();
        let mut loops = Loops { is_header: vec![false; count], owners: vec![None; count] };
        // Each set is an outermost loop so far, or one block. Inner headers come first.
        let (mut sets, mut leaders) = (UnionFind::<usize>::new(count), vec![Function::ENTRY; count]);
        flow.order().iter().for_each(|&block| leaders[block.index()] = block);
        for &header in flow.order().iter().rev() {
            let mut pending = flow.predecessors(header).to_vec();
            if pending.iter().any(|&from| flow.position(from) >= flow.position(header) && !flow.dominates(header, from))
            {
                return Err(Error::invalid("a legalized shader has a loop with several entries"));
            }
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
        let mut depths = vec![0; count];
        for &block in flow.order() {
            depths[block.index()] = loops.owner(block).map_or(0, |owner| depths[owner.index()] + 1);
            if depths[block.index()] > MAX_DEPTH {
                let error =
                    Error::unsupported(format!("loops nest more than {MAX_DEPTH} deep, which SPIR-V cannot hold"));
                return Err(error.at(function.last(block).map_or(Location::UNKNOWN, |last| function.location(last))));
            }
        }
        Ok(loops)
    }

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
