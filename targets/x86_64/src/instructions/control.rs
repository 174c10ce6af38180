//! Branches, calls and the stack.

use super::semantics;
use crate::emit::hardening::{self, Target};
use crate::emit::{Row, asm, frame, jumps, landing, sequences};
use crate::registers::*;
use gisel::generic::G_BRJT;
use gisel::{Address, Align, Block, External, RegisterSet, SymbolId, TrapCode, instructions};

instructions! {
    pub static CONTROL: Row => asm!;

    // Branches.
    Jmp(to: Block) { terminator, encode = jumps::jump(to), meaning = br(to) }
    Jcc(condition: Cond, yes: Block, no: Block) {
        terminator,
        encode = jumps::branch(condition, yes, no),
        meaning = brcond(semantics::holds(condition), yes, no),
    }
    JccEither(condition: Cond, other: Cond, yes: Block, no: Block) {
        terminator,
        encode = jumps::branch_on_either(condition, other, yes, no),
        meaning = brcond(or(semantics::holds(condition), semantics::holds(other)), yes, no),
    }
    JmpIndirect(address: Gpr, targets: ..Block) {
        terminator, computed,
        encode = hardening::jump(Target::Register(address)),
    }
    JmpMemory(m: Address, targets: ..Block) { terminator, computed, reads, encode = hardening::jump(Target::Memory(m)) }
    JmpTable(index: Gpr, targets: ..Block) {
        terminator, early,
        clobbers = RegisterSet::of(&[R10, R11]),
        encode = jumps::through_table(index, targets),
        meaning = { push(G_BRJT, &[], &[&[index.into()], targets].concat()); },
    }
    Unreachable() { terminator, cold, encode(ud2) }
    Ud2() { writes, encode(ud2) }
    TrapIf(condition: Cond, code: TrapCode) {
        writes, traps,
        encode = jumps::trap_if(condition, code),
        meaning = trap_if(semantics::holds(condition), code),
    }
    Int3() { writes, encode(int3) }
    AlignLoop() { writes, encode = jumps::align() }

    // Calls and returns.
    SaveArguments(vectors: u8) { writes, encode = frame::save_arguments(vectors) }
    Ret(crossing: Crossing) {
        terminator, variadic,
        encode = frame::leave(crossing, 0, frame::ret),
        meaning = ret(&[]),
    }
    for (Suffix, Callee, reference) in [(Symbol, SymbolId, symbol), (External, External, external)] {
        Call~Suffix(callee: Callee, crossing: Crossing) {
            writes, variadic, call,
            clobbers = VOLATILE,
            encode = sequences::call(sequences::reference(callee), crossing),
        }
    }
    CallIndirect(callee: Gpr | CallMemory, crossing: Crossing) {
        writes, variadic, call,
        clobbers = VOLATILE,
        encode = hardening::call(Target::Register(callee), crossing),
    }
    CallMemory(m: Address, crossing: Crossing) {
        writes, variadic, call,
        clobbers = VOLATILE,
        encode = hardening::call(Target::Memory(m), crossing),
    }
    CallUntracked(callee: Gpr, crossing: Crossing) {
        writes, variadic, call,
        clobbers = VOLATILE,
        encode = hardening::untracked_call(callee, crossing),
    }
    // What follows a tail call in its block is not encoded.
    TailCallSymbol(callee: SymbolId, crossing: Crossing) {
        writes, variadic,
        encode = sequences::tail_call(sequences::symbol(callee), crossing, 0),
    }
    TailCallIndirect(callee: Gpr @ R11, crossing: Crossing) {
        writes, variadic,
        encode = frame::leave(crossing, 0, hardening::tail_call_r11),
    }
    /// The same for a convention that passes an argument in `r11`.
    TailCallThroughR10(callee: Gpr @ R10, crossing: Crossing) {
        writes, variadic,
        encode = frame::leave(crossing, 0, hardening::tail_call_r10),
    }
    /// A tail call whose return address lies `shift` bytes above the function's own.
    ShiftingTailCallSymbol(callee: SymbolId, crossing: Crossing, shift: i32) {
        writes, variadic,
        encode = sequences::tail_call(sequences::symbol(callee), crossing, shift),
    }
    ShiftingTailCallIndirect(callee: Gpr @ R11, crossing: Crossing, shift: i32) {
        writes, variadic,
        encode = frame::leave(crossing, shift, hardening::tail_call_r11),
    }
    /// Inline assembly, with registers in place of its operands.
    InlineAssembly(text: External, intel: u8) { reads, writes, variadic, encode = crate::inline::encode(text, intel) }
    for Class in [Gpr, Xmm, Ymm, Zmm] {
        /// Inline assembly whose text refers to the registers of this instruction.
        Assembly~Class(a: Class, b: Class, c: Class, text: External, style: u8) -> (d: Class) {
            reads,
            writes,
            encode = crate::inline::encode_open(text, style),
        }
        TiedAssembly~Class(a: Class, b: Class, c: Class, text: External, style: u8) -> (d: Class = a) {
            reads,
            writes,
            encode = crate::inline::encode_open(text, style),
        }
    }

    // Exceptions.
    LandingPad(personality: SymbolId) -> (exception: Gpr, selector: Gpr) {
        writes,
        encode = landing::pad(exception, selector, personality),
    }
    TypeNumber(symbol: SymbolId) -> (d: Gpr) { encode = landing::type_number(d, symbol) }

    // The stack.
    Allocate(size: Gpr, align: Align) -> (d: Gpr) {
        writes, early,
        clobbers = RegisterSet::of(&[R11]),
        reserves = RBP,
        encode = frame::allocate(d, size, align),
    }
    GetStack() -> (d: Gpr) { writes, reserves = RBP, encode(mov Rq(d), rsp) }
    SetStack(a: Gpr) { writes, reserves = RBP, encode(mov rsp, Rq(a)) }
    FrameAddress(depth: u8) -> (d: Gpr) { reads, reserves = RBP, encode = frame::address(d, depth) }
}
