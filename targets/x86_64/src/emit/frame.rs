//! The top of the frame, and the instructions that make and leave it. [`gisel::native::frame`] lays out the rest.
//!
//! ```text
//! stack arguments            depth 0, and up
//! return address
//! room for tail calls        with a copy of the return address at its bottom
//! pushed registers           rbp first, if it is the frame pointer
//! save area                  the argument registers of a variadic function
//! stored registers           those that only a rare convention gives back
//! canary, slots
//! scratch area               if there is no red zone
//! dynamic allocations
//! arguments of calls         at rsp
//! red zone
//! ```
//!
//! The stack pointer never rests further than one guard region below the last place that was touched, so that a guard
//! page is never skipped.

use super::{Encoder, Needs, asm, hardening, sequences, transfers};
use crate::abi::{self, ARGUMENTS, VECTOR_ARGUMENTS};
use crate::features::{Features, MASKS, YMM};
use crate::registers::*;
use gisel::native::emit::Emit;
use gisel::native::frame::{FrameBuilder, FrameLayout, MAX_SIZE, Save, Stack, at_depth};
use gisel::native::{Assembly, CallFrameInstruction as Unwind, DwarfRegister};
use gisel::{
    Address, Align, Attributes, Base, Error, Function, Operand, Register, RegisterSet, Result, TrapCode, Value,
};

/// The alignment of the stack at a call.
pub const ALIGN: u32 = 16;
pub const WORD: u32 = 8;
/// The size of the guard region below a stack, unless a function names another. It is one of the CPU's pages.
const GUARD_SIZE: u32 = 4096;
/// The depth of the return address.
const RETURN_ADDRESS: i32 = WORD as i32;
/// The depth after the return address, the six registers that every function gives back, and `r11`.
const MOST_PUSHES: i32 = RETURN_ADDRESS + 7 * WORD as i32;

/// The save area has the general argument registers, and then the vector ones.
pub const GENERAL_SAVE_SIZE: i32 = ARGUMENTS.len() as i32 * WORD as i32;
pub const SAVE_AREA_SIZE: i32 = GENERAL_SAVE_SIZE + VECTOR_ARGUMENTS.len() as i32 * XMM_BYTES as i32;
const SAVE_AREA_DEPTH: i32 = MOST_PUSHES + SAVE_AREA_SIZE;
/// Where a variadic function keeps its argument registers.
pub const SAVE_AREA: Address = at_depth(SAVE_AREA_DEPTH);

/// How much of the red zone is in use. An address below [`Base::Outgoing`] lies there, or else in the scratch area.
pub const RED_ZONE: i32 = 32;
/// Sixteen bytes of the red zone, for one instruction's own use.
pub const SCRATCH: Address = Address::new(Base::Outgoing).plus(-16);
const TOP: Address = Address::new(Base::Value(Value::physical(RSP)));

pub const STACK: Stack = Stack {
    pointer: RSP,
    frame_pointer: RBP,
    word: WORD,
    align: ALIGN,
    pushed_by_call: WORD,
    preserved: PRESERVED,
    dwarf_name: |register| (!VECTORS.contains(register)).then(|| dwarf_name(register)),
};

/// The name in DWARF of a general register. The first eight are in another order than their encodings.
pub const fn dwarf_name(register: Register) -> DwarfRegister {
    const FIRST: [u16; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    DwarfRegister(if register.index() < FIRST.len() { FIRST[register.index()] } else { register.index() as u16 })
}

/// The alignment that the stack has when `function` starts.
#[inline]
pub fn entry_alignment(function: &Function) -> u32 {
    let promised = if function.attributes.contains(Attributes::REALIGN) { WORD } else { ALIGN };
    promised.min(call_alignment(function))
}

/// The alignment that the functions which `function` calls count on.
#[inline]
pub fn call_alignment(function: &Function) -> u32 {
    function.options.as_ref().and_then(|options| options.stack_align).map_or(ALIGN, Align::bytes)
}

/// The registers that an allocated function, or anything that it calls, may read or write.
pub(super) fn touched(function: &Function) -> RegisterSet {
    let mut all = function.frame.written;
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        all |= function.clobbers(inst).any();
        for mut operand in function.results(inst).iter().chain(function.operands(inst)).copied() {
            operand.map_values(|value| {
                all = all.union(RegisterSet::of(value.register().as_slice()));
                value
            });
        }
    }
    all
}

/// What the prologue and the epilogue need to know beyond the layout.
#[derive(Clone, Copy)]
pub struct Prologue {
    /// How many of the saved registers are pushed. The others are stored.
    pushes: usize,
    /// The depth at which those start.
    top: i32,
    /// Whether it aligns `rsp`, and to what.
    realigns: bool,
    align: i32,
    /// The size of the guard region.
    guard_size: i32,
}

impl Prologue {
    /// The depth of the last register that is pushed.
    fn pushed_depth(self) -> i32 {
        self.top + self.pushes as i32 * WORD as i32
    }
}

pub(super) fn lay_out(function: &Function, needs: Needs, out: &Assembly) -> Result<(FrameLayout, Prologue)> {
    let is = |attribute| function.attributes.contains(attribute);
    if is(Attributes::NAKED) {
        return lay_out_naked(function);
    }
    let written = function.frame.written;
    let align = function.frame.align.max(function.frame.slot_align).max(ALIGN).max(call_alignment(function));
    let align = Align::new(align.into()).unwrap_or(Align::MAX).bytes();
    let realigns = align > ALIGN || is(Attributes::REALIGN);
    let has_frame_pointer = function.frame.reserved.contains(RBP) || realigns;
    let also_preserved = abi::also_preserved(function);

    let mut frame = FrameBuilder::new(&STACK);
    let top = WORD + function.frame.tail_room;
    frame.reserve_to(top);
    if has_frame_pointer {
        if written.contains(RBP) && has_operand_in(function, RBP) {
            return Err(Error::unsupported("this function's frame needs rbp, which its instructions overwrite"));
        }
        frame.save(RBP, WORD);
        frame.set_frame_pointer();
    }
    let mut pushes = usize::from(has_frame_pointer);
    // The prologue itself may need `r11` before there is room to store it.
    let early = also_preserved.contains(R11).then_some(R11);
    let unsaved = written - has_frame_pointer.then_some(RBP);
    for register in (abi::preserved(function) & unsaved).iter().chain(early) {
        frame.save(register, WORD);
        pushes += 1;
    }
    if is(Attributes::VARIADIC) {
        frame.reserve_to(SAVE_AREA_DEPTH as u32);
    }
    let is_usual_convention = also_preserved == RegisterSet::default();
    if !is_usual_convention {
        save_changed(&mut frame, function, also_preserved, out)?;
    }
    frame.scratch = if needs.scratch { RED_ZONE as u32 } else { 0 };
    frame.entry_align = entry_alignment(function);
    frame.body_align = if needs.calls || has_frame_pointer || is(Attributes::STACK_PROTECTOR) { ALIGN } else { WORD };
    frame.outgoing_align = align;
    let mut layout = frame.finish(function)?;

    let guard_size = function.options.as_ref().and_then(|options| options.probe_size).unwrap_or(GUARD_SIZE);
    let guard_size = (guard_size.min(MAX_SIZE) / ALIGN * ALIGN).max(ALIGN) as i32;
    let prologue = Prologue { pushes, top: top as i32, realigns, align: align as i32, guard_size };
    // A prologue that probes overwrites `r11`, which is only free at the entry.
    let may_probe = layout.size >= guard_size - prologue.align - RED_ZONE;
    let has_limit = function.frame.limit.is_some();
    let needs_r11 = may_probe || has_limit || is(Attributes::STACK_PROTECTOR);
    if is(Attributes::PRESERVE_NONE) && needs_r11 && has_parameter_in_r11(function) {
        return Err(Error::unsupported(
            "a canary, a large frame or a limit on the stack needs r11, which holds a parameter of this function",
        ));
    } else if has_limit && early.is_some() {
        return Err(Error::unsupported("a limit on the stack needs r11, which this function has to give back"));
    }
    layout.may_shrink_wrap &= top == WORD && is_usual_convention && !(may_probe || needs.scratch || needs.early_frame);
    Ok((layout, prologue))
}

/// A statement of assembly that only clobbers the frame pointer saves it by itself.
fn has_operand_in(function: &Function, register: Register) -> bool {
    let insts = function.blocks().flat_map(|block| function.insts(block));
    let mut fields = insts.flat_map(|inst| function.results(inst).iter().chain(function.operands(inst)));
    fields.any(|own| own.value().and_then(Value::register) == Some(register))
}

fn has_parameter_in_r11(function: &Function) -> bool {
    let mut results = function.first(Function::ENTRY).into_iter().flat_map(|entry| function.results(entry));
    results.any(|own| matches!(own, Operand::Fixed(_, R11)))
}

/// A naked function saves nothing, whatever its statements overwrite.
#[cold]
fn lay_out_naked(function: &Function) -> Result<(FrameLayout, Prologue)> {
    let mut frame = FrameBuilder::new(&STACK);
    frame.body_align = WORD;
    let layout = frame.finish(function)?;
    if !layout.is_empty() || function.frame.align > 0 || function.attributes.contains(Attributes::VARIADIC) {
        return Err(Error::invalid("a naked function can have nothing but assembly, with no operand in its frame"));
    }
    let (align, guard_size) = (ALIGN as i32, GUARD_SIZE as i32);
    Ok((layout, Prologue { pushes: 0, top: RETURN_ADDRESS, realigns: false, align, guard_size }))
}

/// Finds room for those of the `preserved` registers that the function may change.
#[cold]
fn save_changed(frame: &mut FrameBuilder, function: &Function, preserved: RegisterSet, out: &Assembly) -> Result<()> {
    let has = |feature: Features| out.has(feature.bits());
    let is = |attribute| function.attributes.contains(attribute);
    if is(Attributes::NO_CALLER_SAVED) && (has(MASKS) || has(Features::EGPR)) {
        return Err(Error::unsupported("x86_64 cannot give back every register of AVX-512 or `egpr`"));
    }
    let touched = touched(function);
    let keeps_upper_halves = has(YMM) && (is(Attributes::NO_CALLER_SAVED) || is(Attributes::PRESERVE_ALL));
    // A function that moves a YMM register also clears the upper halves of all the others.
    let clears_upper_halves = keeps_upper_halves && VECTORS.iter().any(|own| touched.contains(own));
    for register in preserved.iter() {
        if !VECTORS.contains(register) {
            if touched.contains(register) && register != R11 {
                frame.save(register, WORD);
            }
        } else if has(Features::SSE) && (touched.contains(register) || clears_upper_halves) {
            frame.save(register, if keeps_upper_halves { YMM_BYTES } else { XMM_BYTES });
        }
    }
    Ok(())
}

/// The saved registers that the unwinder knows, with their names.
fn described(saves: &[Save]) -> impl Iterator<Item = (&Save, DwarfRegister)> {
    saves.iter().filter_map(|save| Some((save, (STACK.dwarf_name)(save.register)?)))
}

pub(super) fn prologue(e: &mut Encoder) {
    let (frame, Prologue { pushes, top, realigns, align, guard_size }) = (e.frame, e.prologue);
    if top > RETURN_ADDRESS {
        make_room_for_tail_calls(e, top);
    }
    let (pushed, stored) = frame.saves.split_at(pushes);
    let has_frame_pointer = frame.frame_pointer.is_some();
    for save in pushed {
        let (number, is_frame_pointer) = (number(save.register), frame.frame_pointer == Some(save.depth));
        asm!(e; push Rq(number));
        if !has_frame_pointer || is_frame_pointer {
            e.out.note(Unwind::CfaOffset(save.depth));
        }
        e.out.note(Unwind::Offset(dwarf_name(save.register), -save.depth));
        if is_frame_pointer {
            asm!(e; mov rbp, rsp);
            e.out.note(Unwind::CfaRegister(dwarf_name(RBP)));
        }
    }
    let (rest, mask) = (frame.size - e.prologue.pushed_depth(), -align);
    match rest {
        0 if !realigns => {}
        _ if rest + align + RED_ZONE > guard_size => {
            asm!(e; lea r11, [TOP.plus(-rest)]);
            if has_frame_pointer {
                asm!(e; and r11, short(mask));
            } else {
                e.out.note(Unwind::Cfa(dwarf_name(R11), frame.size));
            }
            descend_to_r11(e);
        }
        0 => {}
        _ if rest == WORD as i32 => asm!(e; push rax),
        _ => asm!(e; sub rsp, short(rest)),
    }
    if realigns {
        asm!(e; and rsp, short(mask));
    } else if rest > 0 && !has_frame_pointer {
        e.out.note(Unwind::Cfa(dwarf_name(RSP), frame.size));
    }
    for save in stored {
        let (number, place) = (number(save.register), save.address());
        match save.size {
            WORD => asm!(e; mov [place], Rq(number)),
            bytes => transfers::store(e, bytes, place, number),
        }
    }
    for (save, name) in described(stored) {
        e.out.note(Unwind::Offset(name, -save.depth));
    }
}

/// Goes down to the depth `top`, and leaves a copy of the return address there. The arguments of a tail call overwrite
/// the first one, and a chain of frame pointers has each return address right above its link.
fn make_room_for_tail_calls(e: &mut Encoder, top: i32) {
    let mut depth = RETURN_ADDRESS;
    while depth < top - WORD as i32 {
        let step = e.prologue.guard_size.min(top - WORD as i32 - depth);
        depth += step;
        asm!(e; sub rsp, short(step));
        e.out.note(Unwind::CfaOffset(depth));
        if step == e.prologue.guard_size {
            asm!(e; or DWORD [TOP], short(0));
        }
    }
    asm!(e; push QWORD [TOP.plus(depth - RETURN_ADDRESS)]);
    e.out.note(Unwind::CfaOffset(top));
    e.out.note(Unwind::Offset(crate::RETURN_ADDRESS, -top));
}

/// Compares the lowest address that the frame may touch with the word at `limit`. It overwrites `r11`.
pub(super) fn check_limit(e: &mut Encoder, limit: Address) {
    // Below the frame lie the red zone, or the return address of a call.
    let reach = e.frame.size + if e.prologue.realigns { e.prologue.align } else { 0 } + RED_ZONE;
    let overflow = e.out.label();
    e.overflow = Some(overflow);
    match limit.base() {
        Base::Symbol(symbol) if !e.module[symbol].is_near() => {
            let (target, r11) = (e.symbol(symbol), Gpr::of(R11));
            sequences::load_from_got(e, r11, target);
            asm!(e; mov r11, [r11.pointee().plus(limit.offset)]; add r11, short(reach));
            e.out.jump(Cond::B as u32, overflow);
            asm!(e; cmp rsp, r11);
        }
        _ => asm!(e; lea r11, [TOP.plus(-reach)]; cmp r11, [limit]),
    }
    e.out.jump(Cond::B as u32, overflow);
}

/// The trap that [`check_limit`] goes to.
pub(super) fn overflow_stub(e: &mut Encoder) {
    let Some(overflow) = e.overflow else { return };
    describe_entry(e);
    e.out.bind(overflow);
    e.start_stub_of_entry();
    e.trap_with(TrapCode::STACK_OVERFLOW);
}

/// Tells the unwinder that the code from here on has no frame.
pub(super) fn describe_entry(e: &mut Encoder) {
    e.set_has_frame(false);
    e.out.note(Unwind::Cfa(dwarf_name(RSP), RETURN_ADDRESS));
    if e.prologue.top > RETURN_ADDRESS {
        e.out.note(Unwind::Offset(crate::RETURN_ADDRESS, -RETURN_ADDRESS));
    }
}

/// Moves `rsp` down to `r11`, and touches the stack at each step and at the end.
fn descend_to_r11(e: &mut Encoder) {
    let step = e.prologue.guard_size;
    let top = e.out.label();
    asm!(e; or DWORD [TOP], short(0); sub rsp, short(step); cmp rsp, r11);
    e.out.jump(Cond::A as u32, top);
    asm!(e; mov rsp, r11; or DWORD [TOP], short(0));
}

/// Leaves the frame, and then the function by `exit`, which finds the return address `shift` bytes above where the
/// function did. Every register that may hold an argument or a result is kept.
pub fn leave(e: &mut Encoder, crossing: Crossing, shift: i32, exit: impl FnOnce(&mut Encoder)) {
    // Restoring a YMM register comes after this, so its upper half is the caller's again.
    sequences::clear_upper_halves(e, crossing);
    e.leave(|e| {
        let room = e.prologue.top - RETURN_ADDRESS;
        let distance = room.wrapping_add(shift);
        if distance != 0 {
            asm!(e; add rsp, short(distance));
        }
        if room > 0 {
            e.out.note(Unwind::CfaOffset(RETURN_ADDRESS));
            e.out.note(Unwind::Offset(crate::RETURN_ADDRESS, -RETURN_ADDRESS));
        }
        hardening::zero_registers(e);
        exit(e);
    });
}

/// Returns, and removes the stack arguments if the convention says so.
pub fn ret(e: &mut Encoder) {
    let popped = e.function.frame.popped as i32;
    match i16::try_from(popped) {
        Ok(0) => hardening::ret(e),
        Ok(popped) if !e.function.attributes.contains(Attributes::RETURN_THUNK) => {
            asm!(e; ret WORD popped);
            hardening::trap_if(e, Features::TRAP_AFTER_RETURNS);
        }
        _ => {
            asm!(e; push QWORD [TOP]);
            e.out.note(Unwind::CfaOffset(2 * WORD as i32));
            asm!(e; pop QWORD [TOP.plus(popped)]);
            e.out.note(Unwind::CfaOffset(RETURN_ADDRESS));
            asm!(e; add rsp, short(popped));
            hardening::ret(e);
        }
    }
}

pub(super) fn epilogue(e: &mut Encoder) {
    let (frame, pushed_depth) = (e.frame, e.prologue.pushed_depth());
    let (pushed, stored) = frame.saves.split_at(e.prologue.pushes);
    for save in stored {
        let (number, place) = (number(save.register), save.address());
        match save.size {
            WORD => asm!(e; mov Rq(number), [place]),
            bytes => transfers::load(e, bytes, number, place),
        }
    }
    for (_, name) in described(stored) {
        e.out.note(Unwind::Restore(name));
    }
    if frame.frame_pointer.is_none() {
        let rest = frame.size - pushed_depth;
        if rest > 0 {
            asm!(e; add rsp, short(rest));
            e.out.note(Unwind::CfaOffset(pushed_depth));
        }
        for save in pushed.iter().rev() {
            pop(e, save.register);
            e.out.note(Unwind::CfaOffset(save.depth - WORD as i32));
        }
        return;
    }
    if let [_frame_pointer] = pushed {
        asm!(e; leave);
    } else {
        asm!(e; lea rsp, [at_depth(pushed_depth)]);
        for save in pushed.iter().rev() {
            pop(e, save.register);
        }
    }
    let top = e.prologue.top;
    e.out.note(Unwind::Cfa(dwarf_name(RSP), top));
}

fn pop(e: &mut Encoder, register: Register) {
    let number = number(register);
    asm!(e; pop Rq(number));
}

fn require_frame_pointer(e: &mut Encoder) {
    if e.frame.frame_pointer.is_none() {
        e.fail(Error::invalid("this instruction needs a frame that reserves rbp"));
    }
}

/// Takes `size` bytes from the stack, and leaves their address in `result`. It overwrites `r11`.
pub fn allocate(e: &mut Encoder, result: Gpr, size: Gpr, align: Align) {
    require_frame_pointer(e);
    if e.function.frame.slot_align != 0 {
        e.fail(Error::invalid("this instruction needs a frame whose slots do not move with the stack pointer"));
    }
    let (outgoing, mask) = (e.frame.outgoing, -e.prologue.align.max(align.bytes() as i32));
    asm!(e; lea Rq(result), [TOP.plus(outgoing)]; sub Rq(result), Rq(size); and Rq(result), short(mask));
    asm!(e; mov r11, Rq(result); sub r11, short(outgoing));
    descend_to_r11(e);
}

/// The frame pointer of the function `depth` calls up.
pub fn address(e: &mut Encoder, result: Gpr, depth: u8) {
    require_frame_pointer(e);
    asm!(e; mov Rq(result), rbp);
    for _ in 0..depth {
        asm!(e; mov Rq(result), [result.pointee()]);
    }
}

/// Stores the general argument registers, and the first `vectors` vector ones, for `va_arg`.
pub fn save_arguments(e: &mut Encoder, vectors: u8) {
    if e.function.attributes.contains(Attributes::WIN64) {
        for (at, number) in (0..).zip(abi::win64::ARGUMENTS.map(number)) {
            asm!(e; mov [Address::new(Base::Incoming).plus(at * WORD as i32)], Rq(number));
        }
        return;
    }
    for (at, number) in (0..).zip(ARGUMENTS.map(number)) {
        asm!(e; mov [SAVE_AREA.plus(at * WORD as i32)], Rq(number));
    }
    for (at, number) in (0..vectors.into()).zip(VECTOR_ARGUMENTS.map(number)) {
        transfers::store(e, XMM_BYTES, SAVE_AREA.plus(GENERAL_SAVE_SIZE + at * XMM_BYTES as i32), number);
    }
}
