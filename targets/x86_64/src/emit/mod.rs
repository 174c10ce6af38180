//! Encoding of allocated functions. The framework walks the blocks, and each instruction's row has its bytes.

mod canary;
mod draft;
mod encoder;
mod fields;
pub mod flags;
mod form;
pub mod frame;
pub mod hardening;
pub mod jumps;
pub mod landing;
pub mod sequences;
pub mod transfers;
pub mod widening;

pub use draft::*;
pub use encoder::*;
pub use fields::{Fields, Rm};
pub use form::Form;

use crate::features::AVX;
use crate::instructions::{self, Pop80};
use gisel::native::emit::{Emit, Emitter, Encode};
use gisel::native::{Assembly, Encoders, Plugins, emit};
use gisel::{Address, Attributes, Error, Function, Module, Opcode, Operand, Result};
use std::sync::LazyLock;

pub type AnyEncode = fn(&mut Encoder, &[Operand], &[Operand]);
/// The type of the rows of an `instructions!` for x86-64.
pub type Row = (Opcode, AnyEncode);

static ENCODERS: LazyLock<Encoders<AnyEncode>> = LazyLock::new(|| Encoders::new(instructions::all()));

pub fn function(module: &Module, function: &Function, plugins: &Plugins<AnyEncode>, out: &mut Assembly) -> Result<()> {
    if function.attributes.contains(Attributes::RELAXED) && !out.has(AVX.bits()) {
        return Err(Error::invalid("a function that is `relaxed` needs the feature `avx`"));
    }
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

fn encode_for_plugin(e: &mut Encoder, results: &[Operand], operands: &[Operand]) {
    let Some(encode) = e.plugins.encoder(e.function.opcode(e.inst())) else { return };
    e.is_in_plugin = true;
    encode(e, results, operands);
    e.is_in_plugin = false;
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
        self.plugins.encoder(opcode).map(|_| encode_for_plugin as Encode<Self>)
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
        frame::overflow_stub(self);
        hardening::thunk(self);
    }

    fn trap(&mut self) {
        asm!(self; ud2);
    }

    fn check_stack_limit(&mut self, limit: Address) {
        frame::check_limit(self, limit);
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
