//! Encoding of allocated functions. Each instruction's row has its bytes, and this walks the blocks.

mod canary;
mod draft;
mod encoder;
pub mod frame;
pub mod hardening;
pub mod jumps;
pub mod landing;
pub mod sequences;
mod vex;
pub mod widening;

pub use draft::*;
pub use encoder::*;

use crate::instructions::{self, is_tail_call};
use gisel::native::{Assembly, BareBlocks, Encoders, Label};
use gisel::{Block, Error, Function, Inst, Module, Opcode, Operand, Result};
use rustc_hash::FxHashSet;
use std::sync::LazyLock;

type Encode = fn(&mut Encoder, &[Operand], &[Operand]);
pub type Row = (Opcode, Encode);

static ENCODERS: LazyLock<Encoders<Encode>> = LazyLock::new(|| Encoders::new(instructions::all()));

pub fn function(module: &Module, function: &Function, out: &mut Assembly) -> Result<()> {
    // What the instructions need is only known once they are encoded, so a wrong guess costs a second pass.
    let mut assumed = Needs { calls: function.frame.align > 0, ..Needs::default() };
    loop {
        let layout = frame::Layout::new(function, assumed, out)?;
        let mut encoder = Encoder::new(module, function, &layout, assumed, out);
        encoder.body()?;
        if encoder.found == assumed {
            return Ok(());
        }
        assumed = encoder.found;
        out.start(function);
    }
}

impl Encoder<'_> {
    fn body(&mut self) -> Result<()> {
        let function = self.function;
        let bare = self
            .layout
            .can_wait
            .then(|| BareBlocks::find(function, crate::registers::PRESERVED))
            .flatten()
            .unwrap_or_default();
        self.detours = bare.entrances.iter().chain(&bare.exits).map(|&block| (block, self.out.label())).collect();
        let entrance =
            |e: &Self, block| e.detours[..bare.entrances.len()].iter().find(|own| own.0 == block).map(|own| own.1);
        let marked: FxHashSet<Block> =
            function.labels.iter().filter(|_| self.tracks_branches).map(|own| own.1).collect();
        self.is_bare = true;
        hardening::entry(self);
        if !bare.contains(Function::ENTRY) {
            frame::prologue(self);
        }
        for block in function.blocks() {
            if let Some(label) = entrance(self, block) {
                frame::describe(self, true);
                self.out.bind(label);
                frame::prologue(self);
            }
            frame::describe(self, bare.contains(block));
            self.out.bind(block.into());
            if self.tracks_branches && marked.contains(&block) {
                hardening::mark_target(self);
            }
            self.following = function.next_block(block).map(|next| entrance(self, next).unwrap_or(next.into()));
            self.run(block, function.insts(block))?;
        }
        self.following = None;
        self.landings()?;
        for &block in &bare.exits {
            frame::describe(self, true);
            self.out.bind(self.target(block));
            self.run(block, function.insts(block))?;
        }
        hardening::thunk(self);
        Ok(())
    }

    #[inline]
    fn run(&mut self, block: Block, insts: impl Iterator<Item = Inst>) -> Result<()> {
        let (function, encoders) = (self.function, &*ENCODERS);
        self.block = block;
        for inst in insts {
            let opcode = function.opcode(inst);
            self.inst = inst;
            match encoders.get(opcode) {
                Some(encode) => encode(self, function.results(inst), function.operands(inst)),
                _ => self.fault = Some(Error::invalid(format!("{opcode} is no instruction of x86_64"))),
            }
            if self.fault.is_some()
                && let Some(fault) = self.fault.take()
            {
                return Err(fault.at(function.location(inst)));
            } else if is_tail_call(opcode) {
                break;
            }
        }
        Ok(())
    }

    /// Where a jump from the current block to `block` goes.
    #[inline]
    fn target(&self, block: Block) -> Label {
        self.detours.iter().find(|own| own.0 == block && self.is_bare).map_or(block.into(), |own| own.1)
    }
}
