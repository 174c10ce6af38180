//! Changes of control flow in the middle of a stage, and how phis catch up with them.

use crate::{Block, Builder, Function, Inst, Operand, Value};
use rustc_hash::FxHashMap;

/// Changes of control flow that phis have yet to follow. Updating them at each change would be quadratic.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edits {
    /// For each split block, the block that took its terminator, in the order of splitting.
    pub splits: Vec<(Block, Block)>,
    /// The block that now stands on the edge between two others.
    edges: FxHashMap<(Block, Block), Block>,
}

impl Edits {
    /// Points the phis of `function` at the blocks that really precede them.
    pub fn apply(function: &mut Function) {
        let Edits { splits, edges } = std::mem::take(&mut function.edits);
        if splits.is_empty() && edges.is_empty() {
            return;
        }
        // A block's first split takes its terminator, so it is the last to write its entry.
        let mut exit: Vec<Block> = (0..function.block_count() as u32).map(Block).collect();
        for &(head, tail) in splits.iter().rev() {
            exit[head.index()] = exit[tail.index()];
        }
        let phis: Vec<_> =
            function.blocks().flat_map(|block| function.phis(block).map(move |phi| (block, phi))).collect();
        for (block, phi) in phis {
            let range = function.operand_range(phi);
            for operand in &mut function.pool[range] {
                if let Operand::Block(from) = operand {
                    *from = exit[from.index()];
                    *from = edges.get(&(*from, block)).copied().unwrap_or(*from);
                }
            }
        }
    }
}

/// Control flow inside a lowering.
impl Builder<'_> {
    /// Builds a loop in the middle of a block. `body` gets the loop's variables, which start as `initial`, and returns
    /// whether to go round again and their next values. The last of those are the result.
    pub fn repeat(&mut self, initial: &[Value], body: impl FnOnce(&mut Self, &[Value]) -> Round) -> Vec<Value> {
        // The phis name only `before` and `latch`, which hold nothing that could be lowered and split in turn.
        let [before, header, latch, tail] = [(); 4].map(|()| self.new_block());
        let resume = self.cut_off(tail);
        self.br(before);
        self.switch_to(before);
        self.br(header);
        self.switch_to(header);
        let phis: Vec<Value> = initial.iter().map(|&value| self.phi(self.ty(value), &[])).collect();
        let (again, next) = body(self, &phis);
        self.brcond(again, latch, tail);
        self.switch_to(latch);
        self.br(header);
        for ((&phi, &first), &next) in phis.iter().zip(initial).zip(&next) {
            self.set_incoming(phi, &[(first, before), (next, latch)]);
        }
        self.switch_to(tail);
        self.before = resume;
        next
    }

    /// Builds a branch in the middle of a block. The result is what `body` gives if `condition` holds, and else
    /// `usual`.
    #[doc(hidden)]
    pub fn replace_if<const N: usize>(
        &mut self,
        condition: Value,
        usual: [Value; N],
        body: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        // As in a loop, the phis name only blocks that hold nothing else.
        let [skipped, start, done, tail] = [(); 4].map(|()| self.new_block());
        let resume = self.cut_off(tail);
        self.brcond(condition, start, skipped);
        self.switch_to(start);
        let others = body(self);
        self.br(done);
        for block in [skipped, done] {
            self.switch_to(block);
            self.br(tail);
        }
        self.switch_to(tail);
        self.before = resume;
        std::array::from_fn(|at| self.phi(self.ty(usual[at]), &[(usual[at], skipped), (others[at], done)]))
    }

    /// Moves the rest of the block to `tail`, and returns its first instruction.
    fn cut_off(&mut self, tail: Block) -> Option<Inst> {
        let resume = self.before.take();
        if let Some(from) = resume {
            self.function.move_tail(self.block, from, tail);
            self.function.edits.splits.push((self.block, tail));
        }
        resume
    }

    /// A block through which any number of new branches can reach `to`, in place of the edge from `from`.
    pub(crate) fn edge(&mut self, from: Block, to: Block) -> Block {
        if self.function.phis(to).next().is_none() {
            return to;
        }
        self.split_edge(from, to)
    }

    /// The same, but never `to` itself.
    pub(crate) fn split_edge(&mut self, from: Block, to: Block) -> Block {
        if let Some(&edge) = self.function.edits.edges.get(&(from, to)) {
            return edge;
        }
        let edge = self.new_block();
        let current = self.block;
        self.function.edits.edges.insert((from, to), edge);
        self.switch_to(edge);
        self.br(to);
        self.switch_to(current);
        edge
    }
}

/// What one round of [`Builder::repeat`] gives: whether to go round again, and the next values of the variables.
type Round = (Value, Vec<Value>);
