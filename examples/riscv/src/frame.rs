//! The frame, and the instructions that make and leave it.
//!
//! From high to low: stack arguments, the argument registers of a variadic function, `ra`, preserved registers, slots,
//! dynamic allocations, and at `sp` the arguments of calls. Slots are addressed from `sp`, unless `s0` is reserved.

use crate::emit::Encoder;
use crate::registers::*;
use gisel::native::{CallFrameInstruction as Unwind, DwarfRegister};
use gisel::{Address, Align, Attributes, Base, Error, Function, Result};

pub const ALIGN: u32 = 16;
pub const SAVE_AREA: i32 = 64;
const ANCHOR: u32 = S0.index() as u32;
const TOP: Address = Address::new(Base::Outgoing);

/// Depths are measured down from the stack arguments.
pub struct Frame {
    pub slots: Vec<i32>,
    /// Each register that the prologue saves, with its depth.
    saves: Vec<(u32, i32)>,
    /// The depth that `s0` points to, if it is the anchor.
    anchor: Option<i32>,
    size: i32,
    outgoing: i32,
}

impl Frame {
    pub fn new(function: &Function) -> Result<Frame> {
        let (frame, is) = (function.frame, |attribute| function.attributes.contains(attribute));
        if is(Attributes::STACK_PROTECTOR) {
            return Err(Error::unsupported("riscv64 has no stack protector").with_help("use `-fno-stack-protector`"));
        }
        let area = if is(Attributes::VARIADIC) { SAVE_AREA } else { 0 };
        let kept = PRESERVED.iter().filter(|&own| frame.written.union(frame.reserved).contains(own));
        let saves: Vec<_> =
            [RA].into_iter().chain(kept.map(|own| own.index() as u32)).zip((area + 8..).step_by(8)).collect();
        let mut depth = area as u64 + 8 * saves.len() as u64;
        let place = |slot: &gisel::StackSlot| {
            depth = slot.below(depth, ALIGN);
            depth as i32
        };
        let slots = function.slots().iter().map(place).collect();
        let outgoing = frame.outgoing.next_multiple_of(ALIGN);
        let size = depth.next_multiple_of(ALIGN.into()) + u64::from(outgoing);
        if size >= 1 << 30 {
            return Err(Error::unsupported("the frame reaches the limit of 1 GiB"));
        }
        Ok(Frame {
            slots,
            saves,
            anchor: frame.reserved.contains(S0).then_some(area),
            size: size as i32,
            outgoing: outgoing as i32,
        })
    }

    /// The base register and the offset of what lies at `depth`.
    pub fn locate(&self, depth: i32) -> (u32, i32) {
        self.anchor.map_or((SP, self.size - depth), |anchor| (ANCHOR, anchor - depth))
    }
}

impl Encoder<'_> {
    fn add(&mut self, d: u32, a: u32, offset: i32) {
        let (base, offset) = self.near(a, offset);
        self.i(0x13, d, base, offset);
    }

    pub fn prologue(&mut self) {
        let &Frame { size, anchor, ref saves, .. } = self.frame;
        self.add(SP, SP, -size);
        self.out.note(Unwind::CfaOffset(size));
        for &(register, depth) in saves {
            self.store(if register < 32 { 0x3023 } else { 0x3027 }, TOP.plus(size - depth), register % 32);
            self.out.note(Unwind::Offset(DwarfRegister(register as u16), -depth));
        }
        if self.function.attributes.contains(Attributes::VARIADIC) {
            (0..8).for_each(|at| self.store(0x3023, TOP.plus(size - SAVE_AREA + 8 * at), A0 + at as u32));
        }
        if let Some(depth) = anchor {
            self.add(ANCHOR, SP, size - depth);
            self.out.note(Unwind::Cfa(DwarfRegister(ANCHOR as u16), depth));
        }
    }

    pub fn epilogue(&mut self) {
        let &Frame { size, anchor, ref saves, .. } = self.frame;
        self.out.note(Unwind::RememberState);
        if let Some(depth) = anchor {
            self.add(SP, ANCHOR, depth - size);
            self.out.note(Unwind::Cfa(DwarfRegister(SP as u16), size));
        }
        for &(register, depth) in saves {
            self.load(if register < 32 { 0x3003 } else { 0x3007 }, register % 32, TOP.plus(size - depth));
            self.out.note(Unwind::Restore(DwarfRegister(register as u16)));
        }
        self.add(SP, SP, size);
        self.out.note(Unwind::CfaOffset(0));
        self.i(0x67, ZERO, RA, 0);
        self.out.note(Unwind::RestoreState);
    }

    /// Takes `size` bytes from the stack, above the arguments of calls.
    pub fn allocate(&mut self, d: Gpr, size: Gpr, align: Align) {
        self.add(T5, SP, self.frame.outgoing);
        self.r(0x4000_0033, T5, T5, size);
        self.constant(T6, -i64::from(align.bytes().max(ALIGN)));
        self.r(0x7033, d, T5, T6);
        self.add(SP, d.into(), -self.frame.outgoing);
    }
}
