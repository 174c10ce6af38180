//! Shrink-wrapping: the blocks at the start of a function that can run before its frame is made.

use crate::dsl::Properties;
use crate::{Base, Block, Function, Operand, RegisterSet};

/// The most copies of the prologue that a function gets.
const PROLOGUES: usize = 2;
/// The most instructions of a returning block that is copied for the paths with no frame.
const COPIED: usize = 6;

/// The blocks of an allocated function that run with no frame, and the blocks that they lead to.
#[derive(Default)]
#[non_exhaustive]
pub struct BareBlocks {
    blocks: Vec<bool>,
    /// The blocks that need the prologue on the way from a bare one.
    pub entrances: Vec<Block>,
    /// The short returning blocks that need a second copy for the way from a bare one.
    pub exits: Vec<Block>,
}

impl BareBlocks {
    /// Finds them, if some path could then return with no frame. The frame is what saves `preserved`.
    pub fn find(function: &Function, preserved: RegisterSet) -> Option<BareBlocks> {
        let is_tied = |&operand: &Operand| {
            let mut found =
                matches!(operand, Operand::Address(at) if matches!(at.base(), Base::Slot(_) | Base::Outgoing));
            operand.each_value(|value| found |= value.register().is_some_and(|own| preserved.contains(own)));
            found
        };
        let needs_frame = |block| {
            function.insts(block).any(|inst| {
                let mut operands = function.results(inst).iter().chain(function.operands(inst));
                let opcode = function.opcode(inst);
                opcode.is(Properties::CALL)
                    || opcode.declaration().clobbers.0 & preserved.0 != 0
                    || operands.any(is_tied)
            })
        };
        if !function.labels.is_empty() || needs_frame(Function::ENTRY) {
            return None;
        }
        let successors = |block| {
            function.last(block).into_iter().flat_map(|last| function.operands(last)).filter_map(|to| to.block())
        };
        let returns = |block| {
            successors(block).next().is_none()
                && function.last(block).is_some_and(|last| !function.opcode(last).is(Properties::COLD))
        };

        // A block is bare if it needs no frame, and no block that does can lead to it.
        let mut blocks = vec![false; function.block_count()];
        let (mut seen, mut reached, mut framed, mut done) = (blocks.clone(), vec![Function::ENTRY], Vec::new(), 0);
        while let Some(&block) = reached.get(done) {
            (blocks[block.index()], done) = (true, done + 1);
            for to in successors(block).filter(|to| !std::mem::replace(&mut seen[to.index()], true)) {
                if needs_frame(to) { framed.push(to) } else { reached.push(to) }
            }
        }
        if !reached.iter().any(|&block| returns(block)) {
            return None;
        }
        seen.fill(false);
        while let Some(block) = framed.pop() {
            blocks[block.index()] = false;
            framed.extend(successors(block).filter(|to| !std::mem::replace(&mut seen[to.index()], true)));
        }
        reached.retain(|block| blocks[block.index()]);
        let mut border: Vec<Block> =
            reached.iter().flat_map(|&block| successors(block)).filter(|to| !blocks[to.index()]).collect();
        border.sort_unstable();
        border.dedup();
        let is_exit =
            |&block: &Block| returns(block) && function.insts(block).nth(COPIED).is_none() && !needs_frame(block);
        let (exits, entrances): (Vec<Block>, Vec<Block>) = border.into_iter().partition(is_exit);
        let pays = entrances.len() <= PROLOGUES && (!exits.is_empty() || reached.iter().any(|&block| returns(block)));
        (pays && exits.len() <= COPIED).then_some(BareBlocks { blocks, entrances, exits })
    }

    /// Whether `block` runs with no frame.
    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.blocks.get(block.index()) == Some(&true)
    }
}
