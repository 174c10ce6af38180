//! Calls that may unwind to a landing pad.
//!
//! To the allocator an invoke is a call and then a branch, so it may put moves between the two. The unwinder therefore
//! lands on a stub, which puts the exception aside, makes those moves too, and goes on to the pad:
//!
//! ```text
//! call f              stub:  save the exception       pad:  LandingPad, which loads the exception
//! moves                      the same moves                 its clauses
//! jump normal                jump pad
//! ```

use super::emit::{Emit, Emitter, instructions};
use super::pseudo::Invoke;
use super::{Label, Mark};
use crate::dsl::Properties;
use crate::{Block, Function, Inst, Result, SymbolId};
use rustc_hash::FxHashMap;

/// Whether any call in `function` unwinds to a landing pad.
pub fn has_invokes(function: &Function) -> bool {
    function.blocks().filter_map(|block| function.last(block)).any(|last| function.opcode(last) == Invoke::OPCODE)
}

impl Emitter<'_> {
    /// Says that the current block has a landing pad, and which routine reads the function's table.
    pub fn landing_pad(&mut self, personality: SymbolId) {
        let result = self.out.landing_pad(self.block, personality);
        self.check(result);
    }
}

struct Stub {
    label: Label,
    /// The block of the call, and the call.
    block: Block,
    call: Inst,
    pad: Block,
}

/// The stubs that a function still has to encode.
#[derive(Default)]
pub(super) struct Stubs {
    all: Vec<Stub>,
    /// For each pad, the one stub of the calls that have no moves after them.
    shared: FxHashMap<Block, Label>,
}

/// What lies between `call` and the end of its block, and must also run when it throws.
fn moves_after<'a, E: Emit<'a>>(function: &Function, call: Inst) -> impl Iterator<Item = Inst> {
    let later = std::iter::successors(function.next(call), |&inst| function.next(inst));
    later.filter(|&inst| function.next(inst).is_some() && !E::needs_normal_return(function.opcode(inst)))
}

impl Stubs {
    /// Encodes `block`, which ends in an invoke, and marks its last call as one that unwinds to a stub.
    #[inline(never)]
    pub fn encode_invoking_block<'a, E: Emit<'a>>(&mut self, e: &mut E, block: Block) -> Result<()> {
        let function = e.function;
        let call = function.insts(block).filter(|&inst| function.opcode(inst).is(Properties::CALL)).last();
        let pad = function.last(block).and_then(|invoke| function.operands(invoke)[1].block());
        let Some((call, pad)) = call.zip(pad) else { return instructions(e, block, function.insts(block)) };

        instructions(e, block, function.insts(block).take_while(|&inst| inst != call))?;
        let start = e.out.label();
        instructions(e, block, std::iter::once(call))?;
        let mut new_stub = || {
            let label = e.out.label();
            self.all.push(Stub { label, block, call, pad });
            label
        };
        let has_moves = moves_after::<E>(function, call).next().is_some();
        let lands_at = if has_moves { new_stub() } else { *self.shared.entry(pad).or_insert_with(new_stub) };
        e.out.mark(Mark::CallSite { start, lands_at, pad });
        instructions(e, block, std::iter::successors(function.next(call), |&inst| function.next(inst)))
    }

    /// Encodes the stubs.
    #[inline]
    pub fn encode<'a, E: Emit<'a>>(self, e: &mut E) -> Result<()> {
        for Stub { label, block, call, pad } in self.all {
            e.set_has_frame(true);
            e.out.bind(label);
            e.step(None);
            e.branch_target();
            e.save_exception();
            instructions(e, block, moves_after::<E>(e.function, call))?;
            e.jump(pad);
        }
        Ok(())
    }
}
