//! The instructions of each block that are not known to be legal. The verifier visits every instruction anyway, so
//! with this list the legalizer need not.

use crate::{Block, Function, Inst};
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Worklist {
    insts: Vec<Inst>,
    blocks: Vec<Range<u32>>,
    /// How many belong to the blocks that have ended.
    ended: u32,
}

impl Worklist {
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
        let end = self.insts.len() as u32;
        self.blocks[block.index()] = self.ended..end;
        self.ended = end;
    }

    /// Those of `block`, unless it is newer than the list.
    #[inline]
    pub fn of(&self, block: Block) -> Option<&[Inst]> {
        self.blocks.get(block.index()).map(|range| &self.insts[range.start as usize..range.end as usize])
    }
}
