//! The top of the frame, and the instructions that make it, leave it and use it.
//!
//! Below the stack arguments come the argument registers of a variadic function, `ra`, and the preserved registers.
//! The framework lays out the rest. The frame pointer `s0` points just above `ra`.

use crate::emit::*;
use crate::instructions::ROWS;
use crate::registers::*;
use gisel::native::emit::{Emit, Encode};
use gisel::native::frame::{FrameBuilder, FrameLayout, STACK_CHECK_FAILURE, STACK_GUARD, Stack};
use gisel::native::{CallFrameInstruction as Unwind, DwarfRegister, Encoders, Reference, landing};
use gisel::{Address, Align, Attributes, Base, Function, Opcode, Register, Result, SymbolId};
use std::sync::LazyLock;

pub const WORD: u32 = 8;
pub const SAVE_AREA: i32 = ARGUMENTS.len() as i32 * WORD as i32;
const TOP: Address = Address::new(Base::Outgoing);

pub const STACK: Stack = Stack {
    pointer: SP.register(),
    frame_pointer: S0.register(),
    word: WORD,
    align: 16,
    pushed_by_call: 0,
    preserved: PRESERVED,
    dwarf_name: |register| Some(dwarf_name(register)),
};

pub const fn dwarf_name(register: Register) -> DwarfRegister {
    DwarfRegister(register.index() as u16)
}

pub fn lay_out(function: &Function) -> Result<FrameLayout> {
    let mut frame = FrameBuilder::new(&STACK);
    if function.attributes.contains(Attributes::VARIADIC) {
        frame.reserve_to(SAVE_AREA as u32);
    }
    if function.frame.reserved.contains(S0.register()) {
        frame.set_frame_pointer();
    }
    let changed = function.frame.written.union(function.frame.reserved);
    for register in [RA.register()].into_iter().chain(PRESERVED.iter().filter(|&own| changed.contains(own))) {
        frame.save(register, WORD);
    }
    // An exception and its selector wait in the scratch area.
    frame.scratch = if landing::has_invokes(function) { 2 * WORD } else { 0 };
    frame.finish(function)
}

impl<'a> Emit<'a> for Encoder<'a> {
    const TARGET: &'static str = "riscv64";
    const JUMP: u32 = JAL;

    fn encoders() -> impl Fn(Opcode) -> Option<Encode<Self>> {
        static ENCODERS: LazyLock<Encoders<AnyEncode>> = LazyLock::new(|| Encoders::new(ROWS));
        |opcode| ENCODERS.get(opcode).map(|encode| encode as Encode<Self>)
    }

    fn plugin_encoder(&self, opcode: Opcode) -> Option<Encode<Self>> {
        self.plugins.encoder(opcode).map(|encode| encode as Encode<Self>)
    }

    fn prologue(&mut self) {
        let &FrameLayout { size, frame_pointer, ref saves, .. } = self.frame;
        self.add(SP, SP, -size);
        self.out.note(Unwind::CfaOffset(size));
        for save in saves {
            let store = if FPR_BANK.registers().contains(save.register) { FSD } else { SD };
            self.store(store, TOP.plus(size - save.depth), encoding(save.register));
            self.out.note(Unwind::Offset(dwarf_name(save.register), -save.depth));
        }
        if self.function.attributes.contains(Attributes::VARIADIC) {
            for (offset, register) in (size - SAVE_AREA..).step_by(WORD as usize).zip(ARGUMENTS) {
                self.store(SD, TOP.plus(offset), encoding(register));
            }
        }
        if let Some(depth) = frame_pointer {
            self.add(S0, SP, size - depth);
            self.out.note(Unwind::Cfa(dwarf_name(S0.register()), depth));
        }
    }

    fn epilogue(&mut self) {
        let &FrameLayout { size, frame_pointer, ref saves, .. } = self.frame;
        if let Some(depth) = frame_pointer {
            self.add(SP, S0, depth - size);
            self.out.note(Unwind::Cfa(dwarf_name(SP.register()), size));
        }
        for save in saves {
            let load = if FPR_BANK.registers().contains(save.register) { FLD } else { LD };
            self.load(load, encoding(save.register), TOP.plus(size - save.depth));
            self.out.note(Unwind::Restore(dwarf_name(save.register)));
        }
        self.add(SP, SP, size);
        self.out.note(Unwind::CfaOffset(0));
    }

    fn store_canary(&mut self, canary: Address) {
        self.load_guard();
        self.store(SD, canary, T5);
    }

    fn check_canary(&mut self, canary: Address) {
        self.load_guard();
        self.load(LD, T6, canary);
        let intact = self.out.label();
        self.out.jump(branch_kind(BEQ, T5, T6), intact);
        self.call(Reference::External(STACK_CHECK_FAILURE.into()));
        self.out.bind(intact);
    }

    fn save_exception(&mut self) {
        let scratch = self.frame.scratch.unwrap_or(TOP);
        self.store(SD, scratch, encoding(ARGUMENTS[0]));
        self.store(SD, scratch.plus(WORD as i32), encoding(ARGUMENTS[1]));
    }
}

impl Encoder<'_> {
    fn load_guard(&mut self) {
        self.load_from_got(T5, Reference::External(STACK_GUARD.into()));
        self.i(LD, T5, T5, 0);
    }

    pub(crate) fn land(&mut self, exception: Gpr, selector: Gpr, personality: SymbolId) {
        let scratch = self.frame.scratch.unwrap_or(TOP);
        self.landing_pad(personality);
        self.load(LD, exception, scratch);
        self.load(LD, selector, scratch.plus(WORD as i32));
    }

    pub(crate) fn ret(&mut self) {
        self.leave(|e| e.i(JALR, ZERO, RA, 0));
    }

    /// Takes `size` bytes from the stack, above the arguments of calls.
    pub fn allocate(&mut self, d: Gpr, size: Gpr, align: Align) {
        self.add(T5, SP, self.frame.outgoing);
        self.r(SUB, T5, T5, size);
        self.constant(T6, -i64::from(align.bytes().max(STACK.align)));
        self.r(AND, d, T5, T6);
        self.add(SP, d, -self.frame.outgoing);
    }
}
