//! The instructions of each block that are not known to be legal.

use crate::{Block, Function, Inst};
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Suspects {
    insts: Vec<Inst>,
    blocks: Vec<Range<u32>>,
    /// How many belong to the blocks that have ended.
    ended: u32,
}

impl Suspects {
    pub fn start(&mut self, function: &Function) {
        self.insts.clear();
        self.blocks.resize(function.block_count(), 0..0);
        self.ended = 0;
    }

    #[inline]
    pub fn add(&mut self, inst: Inst) {
        self.insts.push(inst);
    }

    /// Gives `block` those that were added since the last one ended.
    #[inline]
    pub fn end_block(&mut self, block: Block) {
        self.blocks[block.index()] = std::mem::replace(&mut self.ended, self.insts.len() as u32)..self.ended;
    }

    /// Those of `block`, unless it is newer than the list.
    #[inline]
    pub(super) fn of(&self, block: Block) -> Option<&[Inst]> {
        self.blocks.get(block.index()).map(|range| &self.insts[range.start as usize..range.end as usize])
    }
}
