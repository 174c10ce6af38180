//! Encoding of allocated functions. The framework walks the blocks, and each instruction's row has its bytes.

mod canary;
mod draft;
mod encoder;
mod form;
pub mod frame;
pub mod hardening;
pub mod jumps;
pub mod landing;
pub mod sequences;
mod vex;
pub mod widening;

pub use draft::*;
pub use encoder::*;
pub use form::{Fields, Form};

use crate::instructions::{self, Pop80};
use gisel::native::emit::{Emit, Emitter, Encode};
use gisel::native::{Assembly, Encoders, Plugins, emit};
use gisel::{Address, Function, Module, Opcode, Operand, Result};
use std::sync::LazyLock;

pub type AnyEncode = fn(&mut Encoder, &[Operand], &[Operand]);
/// The type of the rows of an `instructions!` for x86-64.
pub type Row = (Opcode, AnyEncode);

static ENCODERS: LazyLock<Encoders<AnyEncode>> = LazyLock::new(|| Encoders::new(instructions::all()));

pub fn function(module: &Module, function: &Function, plugins: &Plugins<AnyEncode>, out: &mut Assembly) -> Result<()> {
    // What the instructions need is only known once they are encoded, so a wrong guess costs a second pass.
    let mut assumed = Needs { calls: function.frame.align > 0, ..Needs::default() };
    loop {
        let (layout, prologue) = frame::lay_out(function, assumed, out)?;
        let mut encoder = Encoder::new(Emitter::new(module, function, &layout, out), plugins, prologue, assumed);
        emit::function(&mut encoder)?;
        if encoder.found == assumed {
            return Ok(());
        }
        assumed = encoder.found;
        out.start(function);
    }
}

/// Encodes an instruction of a plugin. Only the target's own are known to have VEX forms with the same opcodes.
fn encode_as_written(e: &mut Encoder, results: &[Operand], operands: &[Operand]) {
    let Some(encode) = e.plugins.encoder(e.function.opcode(e.inst())) else { return };
    let prefers_vex = std::mem::replace(&mut e.prefers_vex, false);
    encode(e, results, operands);
    e.prefers_vex = prefers_vex;
}

impl<'a> Emit<'a> for Encoder<'a> {
    const TARGET: &'static str = "x86_64";
    const JUMP: u32 = jumps::ALWAYS;

    #[inline]
    fn encoders() -> impl Fn(Opcode) -> Option<Encode<Self>> {
        let encoders = &*ENCODERS;
        |opcode| encoders.get(opcode).map(|encode| encode as Encode<Self>)
    }

    #[inline]
    fn plugin_encoder(&self, opcode: Opcode) -> Option<Encode<Self>> {
        self.plugins.encoder(opcode).map(|_| encode_as_written as Encode<Self>)
    }

    fn prologue(&mut self) {
        frame::prologue(self);
    }

    fn epilogue(&mut self) {
        frame::epilogue(self);
    }

    fn start(&mut self) {
        hardening::entry(self);
    }

    fn end(&mut self) {
        hardening::thunk(self);
    }

    fn branch_target(&mut self) {
        hardening::mark_target(self);
    }

    fn store_canary(&mut self, canary: Address) {
        canary::store(self, canary);
    }

    fn check_canary(&mut self, canary: Address) {
        canary::check(self, canary);
    }

    fn save_exception(&mut self) {
        landing::save_exception(self);
    }

    fn needs_normal_return(opcode: Opcode) -> bool {
        opcode == Pop80::OPCODE
    }
}
