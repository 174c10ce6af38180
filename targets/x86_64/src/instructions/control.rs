//! Branches, calls and the stack.

use crate::emit::{Encoder, Row, asm, frame, sequences};
use crate::registers::*;
use gisel::{Address, Align, Base, Block, External, RegisterSet, SymbolId, instructions};

instructions! {
    pub static CONTROL: Row => asm!;

    Jmp(to: Block) { terminator, encode = sequences::jump(to) }
    Jcc(condition: Cond, yes: Block, no: Block) { terminator, encode = sequences::branch(condition, yes, no) }
    JmpIndirect(address: Gpr, targets: ..Block) { terminator, encode(jmp Rq(address)) }
    JmpTable(index: Gpr, targets: ..Block) {
        terminator, early, clobbers = RegisterSet::of(&[R10, R11]), encode = sequences::jump_table(index, targets),
    }
    Unreachable() { terminator, encode(ud2) }
    Ud2() { writes, encode(ud2) }
    Int3() { writes, encode(int3) }

    /// It defines the parameters that arrive in registers.
    Parameters() { writes, variadic, encode = sequences::nothing() }
    SaveArguments(vectors: u8) { writes, encode = frame::save_arguments(vectors) }
    Ret(crossing: Crossing) { terminator, variadic, encode = frame::leave(crossing, |e: &mut Encoder| asm!(e; ret)) }
    Call(callee: SymbolId, crossing: Crossing) {
        writes, variadic, clobbers = VOLATILE, encode = sequences::call(Some(sequences::symbol(callee)), crossing),
    }
    CallExternal(callee: External, crossing: Crossing) {
        writes, variadic, clobbers = VOLATILE, encode = sequences::call(Some(sequences::external(callee)), crossing),
    }
    CallIndirect(callee: Gpr @ R11, crossing: Crossing) {
        writes, variadic, clobbers = VOLATILE, encode = sequences::call(None, crossing),
    }
    /// The return that follows it is never reached.
    TailCall(callee: Gpr @ R11, crossing: Crossing) {
        writes, variadic, encode = frame::leave(crossing, |e: &mut Encoder| asm!(e; jmp r11)),
    }

    Allocate(size: Gpr, align: Align) -> (d: Gpr) {
        writes, early, clobbers = RegisterSet::of(&[R11]), encode = frame::allocate(d, size, align),
    }
    GetStack() -> (d: Gpr) { writes, encode(lea Rq(d), [Address::new(Base::Outgoing)]) }
    SetStack(a: Gpr) { writes, encode(mov rsp, Rq(a)) }
    FrameAddress(depth: u8) -> (d: Gpr) { reads, encode = frame::address(d, depth) }
}
