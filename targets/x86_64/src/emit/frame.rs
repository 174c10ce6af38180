//! The frame, and the instructions that make and leave it.
//!
//! From high to low: stack arguments, return address, saved `rbp`, the argument registers of a variadic function,
//! preserved registers, slots, dynamic allocations, and at `rsp` the arguments of calls. A function that needs none of
//! those has no frame. Every page is touched in order as the stack grows, so that a guard page is never skipped.

use super::{Encoder, asm, sequences};
use crate::registers::{Cond, Crossing, Gpr, PRESERVED};
use gisel::native::{CallFrameInstruction as Unwind, DwarfRegister};
use gisel::{Address, Align, Attributes, Base, Error, Function, Register, Result, Value};

const MAX_SIZE: u64 = 1 << 30;
const PAGE: i32 = 4096;
/// The alignment of `rbp`. A slot that needs more is padded, and its users align its address.
pub const ALIGN: u32 = 16;
const SAVE_AREA_SIZE: i32 = 176;
/// Where a variadic function keeps its argument registers.
pub const SAVE_AREA: Address = Address::new(Base::Incoming).plus(-16 - SAVE_AREA_SIZE);
/// Sixteen bytes of the red zone, for one instruction's own use.
pub const SCRATCH: Address = Address::new(Base::Outgoing).plus(-16);

pub const DWARF_RSP: DwarfRegister = DwarfRegister(7);
const DWARF_RBP: DwarfRegister = DwarfRegister(6);

pub struct Layout {
    /// The offset of each slot from `rbp`, and of each literal from the first.
    pub(super) slots: Vec<i32>,
    pub(super) literals: Vec<u32>,
    /// The distance from `rbp` down to `rsp`, and the part of it that calls use.
    pub(super) size: i32,
    outgoing: i32,
    align: i32,
}

/// The preserved registers that `function` writes, each with its offset from `rbp`.
fn saved(function: &Function) -> impl Iterator<Item = (Register, i32)> {
    let top = if function.attributes.contains(Attributes::VARIADIC) { -SAVE_AREA_SIZE } else { 0 };
    let written = function.frame.written;
    PRESERVED.iter().filter(move |&register| written.contains(register)).zip((1..).map(move |count| top - 8 * count))
}

fn from_rbp(offset: i32) -> Address {
    Address::new(Base::Incoming).plus(offset - 16)
}

impl Layout {
    pub fn new(function: &Function) -> Result<Layout> {
        let top = if function.attributes.contains(Attributes::VARIADIC) { SAVE_AREA_SIZE } else { 0 };
        let mut depth = top as u64 + 8 * saved(function).count() as u64;
        let slots = function.slots().iter().map(|slot| {
            let padding = if slot.align.bytes() > ALIGN { slot.align.bytes() } else { 0 };
            depth = (depth + slot.ty.size.min(MAX_SIZE) + u64::from(padding))
                .next_multiple_of(slot.align.bytes().min(ALIGN).into());
            (depth as i32).wrapping_neg()
        });
        let slots = slots.collect();
        let align = Align::new(function.frame.align.max(ALIGN).into()).unwrap_or(Align::MAX).bytes();
        let outgoing = u64::from(function.frame.outgoing).next_multiple_of(align.into());
        let size = depth.next_multiple_of(ALIGN.into()) + outgoing;
        if size >= MAX_SIZE {
            return Err(Error::unsupported("the frame reaches the limit of 1 GiB"));
        }
        let mut end = 0u32;
        let literals = function.literals().iter().map(|literal| {
            let start = end.next_multiple_of(literal.len().next_power_of_two() as u32);
            end = start + literal.len() as u32;
            start
        });
        Ok(Layout {
            slots,
            literals: literals.collect(),
            size: size as i32,
            outgoing: outgoing as i32,
            align: align as i32,
        })
    }
}

fn note(e: &mut Encoder, change: Unwind) {
    e.code.unwind.push((e.offset() as u32, change));
}

pub(super) fn prologue(e: &mut Encoder) {
    if !e.assumed.frame {
        return;
    }
    asm!(e; push rbp);
    note(e, Unwind::CfaOffset(16));
    note(e, Unwind::Offset(DWARF_RBP, -16));
    asm!(e; mov rbp, rsp);
    note(e, Unwind::CfaRegister(DWARF_RBP));
    let (size, mask) = (e.layout.size, -e.layout.align);
    if size - mask > PAGE {
        asm!(e; lea r11, [from_rbp(-size)]; and r11, short(mask));
        descend_to_r11(e);
    } else if size > 0 {
        asm!(e; sub rsp, short(size));
        if mask < -(ALIGN as i32) {
            asm!(e; and rsp, short(mask));
        }
    }
    for (register, offset) in saved(e.function) {
        let number = register.index() as u8;
        asm!(e; mov [from_rbp(offset)], Rq(number));
        // DWARF numbers rbx and r12 to r15 as the encoding does.
        note(e, Unwind::Offset(DwarfRegister(number.into()), offset - 16));
    }
}

fn descend_to_r11(e: &mut Encoder) {
    let (top, here) = (e.offset(), Address::new(Base::Outgoing));
    asm!(e; or DWORD [here], BYTE 0; sub rsp, PAGE; cmp rsp, r11);
    sequences::jump_back(e, Cond::A, top);
    asm!(e; mov rsp, r11);
}

/// Leaves the frame, and then the function by `exit`.
pub fn leave(e: &mut Encoder, crossing: Crossing, exit: impl FnOnce(&mut Encoder)) {
    sequences::clear_upper_halves(e, crossing);
    if !e.assumed.frame {
        return exit(e);
    }
    for (register, offset) in saved(e.function) {
        let number = register.index() as u8;
        asm!(e; mov Rq(number), [from_rbp(offset)]);
    }
    asm!(e; leave);
    note(e, Unwind::RememberState);
    note(e, Unwind::Cfa(DWARF_RSP, 8));
    exit(e);
    note(e, Unwind::RestoreState);
}

/// Takes `size` bytes from the stack, and leaves their address in `result`. It overwrites `r11`.
pub fn allocate(e: &mut Encoder, result: Gpr, size: Gpr, align: Align) {
    let (outgoing, mask) = (e.layout.outgoing, -e.layout.align.max(align.bytes() as i32));
    asm!(e; lea Rq(result), [Address::new(Base::Outgoing).plus(outgoing)]; sub Rq(result), Rq(size); and Rq(result), short(mask));
    asm!(e; mov r11, Rq(result); sub r11, short(outgoing));
    descend_to_r11(e);
}

/// The frame pointer of the function `depth` calls up.
pub fn address(e: &mut Encoder, result: Gpr, depth: u8) {
    asm!(e; lea Rq(result), [from_rbp(0)]);
    let link = Address::new(Base::Value(Value::physical(Register::new(result.into()))));
    (0..depth).for_each(|_| asm!(e; mov Rq(result), [link]));
}

/// Stores the general argument registers, and the first `vectors` vector ones, for `va_arg`.
pub fn save_arguments(e: &mut Encoder, vectors: u8) {
    for (at, register) in (0..).zip(crate::abi::ARGUMENTS) {
        let number = register.index() as u8;
        asm!(e; mov [SAVE_AREA.plus(8 * at)], Rq(number));
    }
    (0..vectors.min(8)).for_each(|number| asm!(e; movups [SAVE_AREA.plus(48 + 16 * i32::from(number))], Rx(number)));
}
