//! Intrinsics that reach into the frame or the thread: GCC's `__builtin_setjmp` and its like.

use crate::emit::{Encoder, Row, asm, draft};
use crate::instructions::*;
use crate::registers::*;
use gisel::{Address, Attributes, Base, RegisterSet, Selector, Value, instructions, legalize, opcodes, select};

opcodes! {
    pub static OPCODES: trait Frames;

    /// Notes its own place in a `buffer` that has the frame and stack pointers, and gives 0. A jump back gives 1.
    X86_SETJMP(buffer: ptr) -> i32 {
        opaque, frame, reads, writes, returns_twice, builder = none, llvm = "llvm.eh.sjlj.setjmp",
    }
    /// Jumps back to where `buffer` was filled.
    X86_LONGJMP(buffer: ptr) { opaque, reads, writes, builder = none, llvm = "llvm.eh.sjlj.longjmp" }
    /// Where the return address is.
    X86_RETURN_SLOT() -> ptr { opaque, frame, builder = none, llvm = "llvm.addressofreturnaddress" }
    /// The stack pointer from before the call, plus `offset`.
    X86_CALL_FRAME(offset: i32) -> ptr { opaque, frame, builder = none, llvm = "llvm.eh.dwarf.cfa" }
    /// The address of the thread's control block.
    X86_THREAD_POINTER() -> ptr { opaque, reads, builder = none, llvm = "llvm.thread.pointer" }
}

const ALL_BUT_THE_FRAME: RegisterSet =
    VOLATILE.union(RegisterSet::of(&[RBX, general(12), general(13), general(14), general(15)]));

/// The three words of the buffer of `__builtin_setjmp`.
const SAVED_FRAME: Address = Address::new(Base::Value(Value::physical(RDI)));
const SAVED_PLACE: Address = SAVED_FRAME.plus(8);
const SAVED_STACK: Address = SAVED_FRAME.plus(16);
/// The offset of the return address from the incoming arguments.
const RETURN_ADDRESS: i32 = -8;

const fn general(number: u8) -> gisel::Register {
    gisel::Register::new(number)
}

instructions! {
    pub static ROWS: Row => asm!;

    SetJump(buffer: Gpr @ RDI) -> (d: Gpr @ RAX) {
        reads,
        writes,
        clobbers = ALL_BUT_THE_FRAME,
        reserves = RBP,
        encode = self::set_jump(),
    }
    LongJump(buffer: Gpr @ RDI) {
        reads,
        writes,
        encode(mov rbp, [SAVED_FRAME]; mov rsp, [SAVED_STACK]; jmp QWORD [SAVED_PLACE]),
    }
    ThreadPointer() -> (d: Gpr @ RAX) { reads, encode = self::thread_pointer() }
}

legalize! {
    pub static LEGALIZE;

    X86_SETJMP | X86_LONGJMP | X86_RETURN_SLOT | X86_CALL_FRAME | X86_THREAD_POINTER => legal;
}

select! {
    pub static SELECT;

    (X86_SETJMP buffer) => custom(returns_twice(buffer));
    (X86_LONGJMP buffer) => LongJump(buffer);
    (X86_RETURN_SLOT) => Lea64(Address::new(Base::Incoming).plus(RETURN_ADDRESS));
    (X86_CALL_FRAME offset) => Lea64(Address::new(Base::Incoming).indexed(Movsx32To64(offset), 0));
    (X86_THREAD_POINTER) => ThreadPointer();
}

fn returns_twice(s: &mut Selector, buffer: Value) -> Value {
    s.function_mut().attributes |= Attributes::SETJMP;
    SetJump(s, buffer)
}

/// The place that is noted is that of the last instruction, which the first pass skips.
fn set_jump(e: &mut Encoder) {
    e.finish(draft!(lea rax, [rip + 8]));
    e.finish(draft!(mov[rdi + 8], rax));
    e.finish(draft!(xor eax, eax));
    e.finish(draft!(jmp BYTE 5));
    e.finish(draft!(mov eax, 1));
}

fn thread_pointer(e: &mut Encoder) {
    e.finish(draft!(fs mov rax, [0]));
}
