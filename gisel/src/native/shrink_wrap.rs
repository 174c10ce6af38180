//! Shrink-wrapping: the blocks at the start of a function that can run before its frame is made.
//!
//! A block is *frameless* if it needs no frame, and no block that does can lead to it. Where control passes from a
//! frameless block to another kind, a copy of the prologue runs first. A short block that returns is copied in place of
//! that, so that an early exit never makes the frame.

use crate::dsl::Properties;
use crate::{Base, Block, Function, Operand, RegisterSet};

/// The most copies of the prologue that a function gets.
const MAX_PROLOGUES: usize = 2;
/// The most returning blocks that are copied, and the most instructions in each.
const MAX_EXITS: usize = 6;
const MAX_EXIT_LENGTH: usize = 6;

/// Where an allocated function makes its frame. By default that is at its entry.
#[derive(Default)]
pub struct ShrinkWrapping {
    frameless: Vec<bool>,
    /// The blocks that need the prologue on the way from a frameless one.
    pub prologues: Vec<Block>,
    /// The returning blocks that need a second copy for the way from a frameless one.
    pub exits: Vec<Block>,
}

/// Whether `block` calls, touches the frame, or uses one of the `preserved` registers.
fn needs_frame(function: &Function, block: Block, preserved: RegisterSet) -> bool {
    let uses_frame = |&operand: &Operand| {
        let mut found = matches!(operand, Operand::Address(at) if matches!(at.base(), Base::Slot(_) | Base::Outgoing));
        operand.each_value(|value| found |= value.register().is_some_and(|own| preserved.contains(own)));
        found
    };
    function.insts(block).any(|inst| {
        function.opcode(inst).is(Properties::CALL)
            || !(function.clobbers(inst).any() & preserved).is_empty()
            || function.results(inst).iter().chain(function.operands(inst)).any(uses_frame)
    })
}

fn successors(function: &Function, block: Block) -> impl Iterator<Item = Block> {
    function.last(block).into_iter().flat_map(|last| function.operands(last)).filter_map(|operand| operand.block())
}

fn returns(function: &Function, block: Block) -> bool {
    let is_expected = function.last(block).is_some_and(|last| !function.opcode(last).is(Properties::COLD));
    is_expected && successors(function, block).next().is_none()
}

impl ShrinkWrapping {
    /// The plan for `function`, if some path could then return with no frame. The frame is what saves `preserved`.
    pub fn find(function: &Function, preserved: RegisterSet) -> Option<ShrinkWrapping> {
        let needs_frame = |block| needs_frame(function, block, preserved);
        let returns = |block| returns(function, block);
        if !function.labels.is_empty() || needs_frame(Function::ENTRY) {
            return None;
        }

        // Walk from the entry, and stop at each block that needs the frame.
        let mut frameless = vec![false; function.block_count()];
        let mut seen = frameless.clone();
        let (mut reached, mut framed) = (vec![Function::ENTRY], Vec::new());
        let mut next = 0;
        while let Some(&block) = reached.get(next) {
            frameless[block.index()] = true;
            next += 1;
            for to in successors(function, block).filter(|to| !std::mem::replace(&mut seen[to.index()], true)) {
                if needs_frame(to) { framed.push(to) } else { reached.push(to) }
            }
        }
        if !reached.iter().any(|&block| returns(block)) {
            return None;
        }

        // Whatever those blocks lead to has the frame too.
        seen.fill(false);
        while let Some(block) = framed.pop() {
            frameless[block.index()] = false;
            framed.extend(successors(function, block).filter(|to| !std::mem::replace(&mut seen[to.index()], true)));
        }
        reached.retain(|block| frameless[block.index()]);

        let mut border: Vec<Block> =
            reached.iter().flat_map(|&block| successors(function, block)).filter(|to| !frameless[to.index()]).collect();
        border.sort_unstable();
        border.dedup();
        let is_short = |block| function.insts(block).nth(MAX_EXIT_LENGTH).is_none();
        let (exits, prologues): (Vec<Block>, Vec<Block>) =
            border.into_iter().partition(|&block| returns(block) && is_short(block) && !needs_frame(block));
        let has_frameless_return = !exits.is_empty() || reached.iter().any(|&block| returns(block));
        let pays = has_frameless_return && prologues.len() <= MAX_PROLOGUES && exits.len() <= MAX_EXITS;
        pays.then_some(ShrinkWrapping { frameless, prologues, exits })
    }

    /// Whether `block` runs inside the frame.
    #[inline]
    pub fn has_frame(&self, block: Block) -> bool {
        self.frameless.get(block.index()) != Some(&true)
    }
}
