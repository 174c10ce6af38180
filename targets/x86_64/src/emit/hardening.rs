//! What hardening and tracing add at a function's entry, at its indirect branches and at its returns.

use super::{Encoder, asm, frame, jumps, sequences, transfers};
use crate::abi;
use crate::features::*;
use crate::registers::*;
use crate::relocations::R_PLT32;
use gisel::native::calls::Place;
use gisel::native::{CallFrameInstruction as Unwind, Mark, Reference};
use gisel::{Address, Attributes, Base, Error, Operand, Protections, Register, RegisterSet, ZeroedRegisters};

const CS_PREFIX: u8 = 0x2e;
const NOTRACK_PREFIX: u8 = 0x3e;
const NOP: u8 = 0x90;
const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
const RETURN_THUNK: &str = "__x86_return_thunk";
const X87_REGISTERS: usize = 8;
/// The size of the short jump that a hot patch writes over the entry.
const HOTPATCH_SIZE: u16 = 2;
const WORD: i32 = frame::WORD as i32;
const TOP: Address = Address::new(Base::Outgoing);

/// The note that tells the linker which of Intel's control-flow checks the code is ready for.
pub fn property_note(protections: Protections) -> Vec<u8> {
    const NT_GNU_PROPERTY_TYPE_0: u32 = 5;
    const GNU_PROPERTY_X86_FEATURE_1_AND: u32 = 0xc000_0002;
    let [branches, returns] =
        [Protections::BRANCHES, Protections::RETURNS].map(|own| u32::from(protections.contains(own)));
    let (name, property) = (*b"GNU\0", [GNU_PROPERTY_X86_FEATURE_1_AND, 4, branches | returns << 1, 0]);
    let header = [name.len() as u32, size_of_val(&property) as u32, NT_GNU_PROPERTY_TYPE_0, u32::from_le_bytes(name)];
    header.into_iter().chain(property).flat_map(u32::to_le_bytes).collect()
}

/// Makes this place a valid target of an indirect branch, if the module is checked for those.
#[inline]
pub(super) fn mark_target(e: &mut Encoder) {
    if e.tracks_branches {
        e.raw(&ENDBR64);
    }
}

/// What comes ahead of the prologue.
#[inline]
pub(super) fn entry(e: &mut Encoder) {
    let attributes = e.function.attributes;
    if !attributes.contains(Attributes::UNTRACKED) {
        mark_target(e);
    }
    let mut nops = if attributes.contains(Attributes::HOTPATCH) { HOTPATCH_SIZE } else { 0 };
    let function = e.function;
    if let Some(options) = &function.options {
        e.out.prefix.resize(options.prefix_nops.into(), NOP);
        e.out.prefix.extend(&options.prefix);
        if options.prefix_nops > 0 {
            let back = e.offset() + e.out.prefix.len();
            e.out.mark(Mark::PatchSite(back as u32));
        } else if options.entry_nops > 0 {
            e.out.mark(Mark::PatchSite(0));
        }
        nops = options.entry_nops.max(nops);
    }
    jumps::nops(&mut e.out.text.bytes, nops.into());
    if attributes.contains(Attributes::FENTRY) {
        asm!(e; call DWORD 0);
        e.relocate(R_PLT32, Reference::External("__fentry__".into()));
    }
}

/// Stops the CPU from running on, speculatively, past the instruction before.
pub(super) fn trap_if(e: &mut Encoder, feature: Features) {
    if e.has(feature) {
        asm!(e; int3);
    }
}

/// Kernels patch a branch to a thunk in place, and ask for the room of this prefix to do so.
fn thunk_prefix(e: &mut Encoder) {
    if e.has(Features::CS_PREFIX) {
        e.raw(&[CS_PREFIX]);
    }
}

pub(super) fn ret(e: &mut Encoder) {
    if e.function.attributes.contains(Attributes::RETURN_THUNK) {
        thunk_prefix(e);
        sequences::jump_to(e, Reference::External(RETURN_THUNK.into()));
    } else {
        asm!(e; ret);
        trap_if(e, Features::TRAP_AFTER_RETURNS);
    }
}

/// Calls the address in `r11` or jumps to it, by way of a retpoline. `kind` is [`jumps::CALL`] or [`jumps::ALWAYS`].
pub(super) fn through_thunk(e: &mut Encoder, kind: u32) {
    thunk_prefix(e);
    if e.has(Features::EXTERNAL_THUNK) {
        if kind == jumps::CALL {
            asm!(e; call DWORD 0)
        } else {
            asm!(e; jmp DWORD 0)
        }
        e.relocate(R_PLT32, Reference::External("__x86_indirect_thunk_r11".into()));
    } else {
        let thunk = e.thunk.unwrap_or_else(|| e.out.label());
        e.thunk = Some(thunk);
        e.out.jump(kind, thunk);
    }
    if kind == jumps::ALWAYS {
        trap_if(e, Features::TRAP_AFTER_JUMPS);
    }
}

/// Calls the place after a loop, so that the CPU predicts a return into that loop and no further.
fn capture_speculation(e: &mut Encoder) {
    let after = e.out.label();
    e.out.jump(jumps::CALL, after);
    let capture = e.out.label();
    asm!(e; pause; lfence);
    e.out.jump(jumps::ALWAYS, capture);
    e.out.bind(after);
}

/// The function's own retpoline, if any of its branches needs one.
pub(super) fn thunk(e: &mut Encoder) {
    let Some(thunk) = e.thunk else { return };
    frame::describe_entry(e);
    e.out.bind(thunk);
    capture_speculation(e);
    e.out.note(Unwind::CfaOffset(2 * WORD));
    asm!(e; mov [TOP], r11; ret);
    trap_if(e, Features::TRAP_AFTER_RETURNS);
}

/// Where an indirect branch finds its target.
#[derive(Clone, Copy)]
pub enum Target {
    Register(Gpr),
    Memory(Address),
}

pub fn call(e: &mut Encoder, target: Target, crossing: Crossing) {
    sequences::call_by(e, crossing, |e| call_to(e, target));
}

fn call_to(e: &mut Encoder, target: Target) {
    match (target, e.has(Features::THUNK_CALLS)) {
        (Target::Register(callee), false) => return asm!(e; call Rq(callee)),
        (Target::Memory(m), false) => return asm!(e; call QWORD [m]),
        (Target::Register(callee), true) => asm!(e; mov r11, Rq(callee)),
        (Target::Memory(m), true) => asm!(e; mov r11, [m]),
    }
    through_thunk(e, jumps::CALL);
}

/// A call whose target need not be marked as one.
pub fn untracked_call(e: &mut Encoder, callee: Gpr, crossing: Crossing) {
    sequences::call_by(e, crossing, |e| {
        if !e.has(Features::THUNK_CALLS) {
            e.raw(&[NOTRACK_PREFIX]);
        }
        call_to(e, Target::Register(callee));
    });
}

pub fn tail_call_r11(e: &mut Encoder) {
    if e.has(Features::THUNK_CALLS) {
        return through_thunk(e, jumps::ALWAYS);
    }
    asm!(e; jmp r11);
    trap_if(e, Features::TRAP_AFTER_JUMPS);
}

pub fn tail_call_r10(e: &mut Encoder) {
    asm!(e; jmp r10);
    trap_if(e, Features::TRAP_AFTER_JUMPS);
}

/// A jump to a block. No register is free here, so its retpoline returns to the target from the stack.
pub fn jump(e: &mut Encoder, target: Target) {
    if e.has(Features::THUNK_JUMPS) {
        match target {
            Target::Register(address) => asm!(e; push Rq(address)),
            Target::Memory(m) => asm!(e; push QWORD [m]),
        }
        capture_speculation(e);
        asm!(e; lea rsp, [TOP.plus(WORD)]; ret);
        return trap_if(e, Features::TRAP_AFTER_RETURNS);
    }
    match target {
        Target::Register(address) => asm!(e; jmp Rq(address)),
        Target::Memory(m) => asm!(e; jmp QWORD [m]),
    }
    trap_if(e, Features::TRAP_AFTER_JUMPS);
}

/// A jump to an entry of a table. The table is read-only and the index is checked, so the blocks need no marks.
pub(super) fn table_jump(e: &mut Encoder, address: Gpr) {
    if e.tracks_branches && !e.has(Features::THUNK_JUMPS) {
        e.raw(&[NOTRACK_PREFIX]);
    }
    jump(e, Target::Register(address));
}

/// Clears the registers that the function asks for, but for those that the current return or tail call passes on.
#[inline]
pub(super) fn zero_registers(e: &mut Encoder) {
    let function = e.function;
    if let Some(options) = function.options.as_ref().filter(|options| !options.zeroed.is_empty()) {
        zero(e, options.zeroed);
    }
}

#[cold]
fn zero(e: &mut Encoder, zeroed: ZeroedRegisters) {
    let (function, is_for_arguments) = (e.function, zeroed.contains(ZeroedRegisters::ARGUMENTS));
    let is_live = |register: Register| {
        let holds = |operand: &Operand| operand.value().and_then(gisel::Value::register) == Some(register);
        function.operands(e.inst()).iter().any(holds)
    };
    let is_argument = |register| abi::ARGUMENTS.contains(&register) || abi::VECTOR_ARGUMENTS.contains(&register);
    let (used, preserved) = (frame::touched(function).union(RegisterSet::of(&[R11])), abi::also_preserved(function));
    let is_wanted = |&register: &Register| {
        let class = if VECTORS.contains(register) { ZeroedRegisters::FLOAT } else { ZeroedRegisters::GENERAL };
        zeroed.contains(class)
            && (used.contains(register) || !zeroed.contains(ZeroedRegisters::USED))
            && (is_argument(register) || !is_for_arguments)
            && !(preserved.contains(register) || is_live(register))
    };
    for register in PLAIN_VOLATILE.iter().filter(is_wanted).collect::<Vec<_>>() {
        let number = number(register);
        match VECTORS.contains(register) {
            false => asm!(e; xor Rd(number), Rd(number)),
            true if e.has(Features::SSE) => transfers::clear(e, number),
            true => {}
        }
    }
    if is_for_arguments {
        return;
    } else if e.has(Features::EGPR) && !zeroed.contains(ZeroedRegisters::USED) {
        e.fail(Error::unsupported("x86_64 cannot clear the registers of the feature `egpr`"));
    }
    if zeroed.contains(ZeroedRegisters::FLOAT) && e.has(Features::X87) {
        let free = X87_REGISTERS - abi::results_of(function).filter(|&place| place == Place::Custom).count();
        for _ in 0..free {
            asm!(e; fldz);
        }
        for _ in 0..free {
            asm!(e; fstp st0);
        }
    }
    if zeroed.contains(ZeroedRegisters::FLOAT) && e.has(MASKS) {
        zero_avx512_registers(e);
    }
}

fn zero_avx512_registers(e: &mut Encoder) {
    for number in 16..32u8 {
        asm!(e; "EVEX.512.66.0F.W0 EF /r", reg = number, vvvv = number, rm = number);
    }
    for number in 0..8u8 {
        asm!(e; "VEX.L1.0F.W0 47 /r", reg = number, vvvv = number, rm = number);
    }
}
