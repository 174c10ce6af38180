//! The natural loops of a function. A cycle that has several entries is none.

use crate::lists::refill;
use crate::{Block, FlowGraph};

pub(crate) struct Loop {
    pub header: Block,
    /// The index of the loop around it.
    pub parent: Option<usize>,
    pub has_inner_loop: bool,
    /// The outermost loop around it that has been found so far, or itself.
    outermost: usize,
}

#[derive(Default)]
pub(crate) struct Loops {
    /// Each comes ahead of the loops around it.
    pub all: Vec<Loop>,
    innermost: Vec<Option<u32>>,
    pending: Vec<Block>,
}

impl Loops {
    /// Walks back from the latches of each header. An inner loop that the walk meets counts as its header alone.
    pub fn compute(&mut self, flow: &FlowGraph) {
        self.all.clear();
        refill(&mut self.innermost, flow.cfg.block_count(), None);
        for &header in flow.order().iter().rev().filter(|&&block| flow.starts_cycle(block)) {
            self.pending.extend(flow.predecessors(header).iter().filter(|&&from| flow.dominates(header, from)));
            if self.pending.is_empty() {
                continue;
            }
            let index = self.all.len();
            self.all.push(Loop { header, parent: None, has_inner_loop: false, outermost: index });
            self.innermost[header.index()] = Some(index as u32);
            while let Some(block) = self.pending.pop() {
                match self.innermost(block).map(|inner| self.outermost(inner)) {
                    None => {
                        self.innermost[block.index()] = Some(index as u32);
                        self.pending.extend(flow.predecessors(block));
                    }
                    Some(inner) if inner != index => {
                        self.all[inner].parent = Some(index);
                        self.all[inner].outermost = index;
                        self.all[index].has_inner_loop = true;
                        self.pending.extend(flow.predecessors(self.all[inner].header));
                    }
                    Some(_) => {}
                }
            }
        }
    }

    fn outermost(&mut self, mut index: usize) -> usize {
        while self.all[index].outermost != index {
            self.all[index].outermost = self.all[self.all[index].outermost].outermost;
            index = self.all[index].outermost;
        }
        index
    }

    /// The index of the innermost loop that has `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<usize> {
        self.innermost.get(block.index())?.map(|index| index as usize)
    }

    /// The one block outside the loop `index` that leads to it.
    pub fn entry(&self, flow: &FlowGraph, index: usize) -> Option<Block> {
        let header = self.all[index].header;
        let mut outside = flow.predecessors(header).iter().filter(|&&from| !flow.dominates(header, from));
        outside.next().copied().filter(|_| outside.next().is_none())
    }
}
