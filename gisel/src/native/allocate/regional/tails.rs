//! Tail merging, after allocation. Blocks that end in the same instructions and go to the same place share one copy.

use super::layout::destination;
use crate::dsl::Properties;
use crate::native::allocate::watch;
use crate::{Block, Builder, Function, Inst, Opcode, Operand};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// A shorter tail is not worth the jump to it, unless it is all that its block has.
const MIN_TAIL: usize = 3;

/// The instructions of `block` ahead of its terminator, the last first.
fn backwards(function: &Function, block: Block) -> impl Iterator<Item = Inst> {
    std::iter::successors(function.last(block), |&inst| function.previous(inst)).skip(1)
}

/// How many instructions the two blocks end in alike. Calls and traps stay apart, so that an address tells which ran,
/// and the clauses of a landing pad stay in its block.
fn common_length(function: &Function, one: Block, other: Block) -> usize {
    let is_same = |&(a, b): &(Inst, Inst)| {
        function.opcode(a) == function.opcode(b)
            && function.fields(a) == function.fields(b)
            && !function.opcode(a).is(Properties::CALL | Properties::TRAPS | Properties::FRAME)
    };
    backwards(function, one).zip(backwards(function, other)).take_while(is_same).count()
}

pub fn merge(function: &mut Function, blocks: &[Block], jump: Opcode) {
    // For a destination and a last instruction, a block that has them.
    let mut known: FxHashMap<(Block, u64), Block> = FxHashMap::default();
    let mut tails = Vec::new();
    for &block in &blocks[1..] {
        while let Some(key) = key_of(function, block, jump) {
            let earlier = *known.entry(key).or_insert(block);
            let length = if earlier == block { 0 } else { common_length(function, earlier, block) };
            let [is_all_of_earlier, is_all] =
                [earlier, block].map(|own| backwards(function, own).nth(length).is_none());
            // A jump to a computed jump is about to become a copy of that.
            let dispatches = function.last(key.0).is_some_and(|last| function.opcode(last).is(Properties::COMPUTED));
            if length == 0 || !is_all && (length < MIN_TAIL || dispatches) {
                break;
            }
            let tail = if is_all_of_earlier { earlier } else { split(function, earlier, length, jump) };
            known.insert(key, tail);
            known.extend(key_of(function, earlier, jump).filter(|_| tail != earlier).map(|own| (own, earlier)));
            cut(function, block, length, tail);
            tails.push(tail);
        }
    }
    watch::forget_merged(function, &tails);
}

fn key_of(function: &Function, block: Block, jump: Opcode) -> Option<(Block, u64)> {
    let to = destination(function, function.last(block), jump)?;
    let last = backwards(function, block).next()?;
    Some((to, FxBuildHasher.hash_one((function.opcode(last).index(), function.operands(last)))))
}

/// Moves the last `length` instructions of `block`, and its jump, to a new block.
fn split(function: &mut Function, block: Block, length: usize, jump: Opcode) -> Block {
    let tail = Builder::new(function).new_block();
    for _ in 0..=length {
        let Some(last) = function.last(block) else { break };
        function.remove(block, last);
        function.insert(tail, last, function.first(tail));
    }
    let mut b = Builder::new(function);
    b.switch_to(tail);
    b.switch_to(block);
    b.push(jump, &[], &[Operand::Block(tail)]);
    tail
}

/// Makes `block` go to `tail` in place of its last `length` instructions.
fn cut(function: &mut Function, block: Block, length: usize, tail: Block) {
    for inst in backwards(function, block).take(length).collect::<Vec<_>>() {
        function.remove(block, inst);
    }
    if let Some(jump) = function.last(block) {
        function.set_operands(jump, &[Operand::Block(tail)]);
    }
}
