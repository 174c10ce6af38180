//! Calls that may unwind to a landing pad.
//!
//! To the allocator an invoke is a call and then a branch, so it may put moves between the two. The unwinder therefore
//! lands on a stub that puts the exception aside, makes those moves too, and goes on to the pad.

use super::{Encoder, asm, frame, hardening, jumps};
use crate::instructions::{self, Pop80};
use crate::registers::Gpr;
use gisel::native::{Clause, Label};
use gisel::{Address, Base, Block, Inst, Result, SymbolId};
use rustc_hash::FxHashMap;

/// Where the exception and its selector wait, in the red zone.
const EXCEPTION: Address = Address::new(Base::Outgoing).plus(-frame::RED_ZONE);

pub struct Invoke {
    block: Block,
    call: Inst,
    range: [Label; 2],
}

/// Encodes a call with `write`, and notes it if its block ends in an invoke.
pub(super) fn call(e: &mut Encoder, write: impl FnOnce(&mut Encoder)) {
    if e.function.last(e.block).is_none_or(|last| e.function.opcode(last) != instructions::Invoke::OPCODE) {
        return write(e);
    }
    let (start, ()) = (e.out.label(), write(e));
    e.invokes.pop_if(|earlier| earlier.block == e.block);
    e.invokes.push(Invoke { block: e.block, call: e.inst, range: [start, e.out.label()] });
}

pub fn pad(e: &mut Encoder, exception: Gpr, selector: Gpr, personality: SymbolId) {
    let result = e.out.landing_pad(e.block, personality);
    e.check(result);
    asm!(e; mov Rq(exception), [EXCEPTION]; mov Rd(selector), [EXCEPTION.plus(8)]);
}

pub fn clause(e: &mut Encoder, clause: Clause) {
    let result = e.out.clause(e.block, clause);
    e.check(result);
}

pub fn type_number(e: &mut Encoder, d: Gpr, symbol: SymbolId) {
    let number = e.out.type_number(symbol) as i32;
    asm!(e; mov Rd(d), DWORD number);
}

impl Encoder<'_> {
    pub(super) fn landings(&mut self) -> Result<()> {
        let (function, mut shared) = (self.function, FxHashMap::default());
        for Invoke { block, call, range } in std::mem::take(&mut self.invokes) {
            let last = function.last(block);
            let Some(pad) = last.and_then(|last| function.operands(last)[1].block()) else { continue };
            let moves = std::iter::successors(function.next(call), |&inst| function.next(inst));
            let moves = moves.filter(|&inst| Some(inst) != last && function.opcode(inst) != Pop80::OPCODE);
            let key = (pad, moves.clone().next());
            if !shared.contains_key(&key) {
                frame::describe(self, false);
                shared.entry(key).or_insert(self.out.label());
                let e = &mut *self;
                hardening::mark_target(e);
                asm!(e; mov [EXCEPTION], rax; mov [EXCEPTION.plus(8)], edx);
                self.run(block, moves)?;
                jumps::jump(self, pad);
            }
            self.out.unwinds(range, shared[&key], pad);
        }
        Ok(())
    }
}
