//! Loads, stores and atomic operations on general registers.

use crate::emit::{Row, asm, sequences};
use crate::registers::*;
use gisel::{Address, External, RegisterSet, SymbolId, instructions};

instructions! {
    pub static MEMORY: Row => asm!;

    // A load fills the register with zeros, and a `LoadSigned` with the sign.
    Load8(m: Address) -> (d: Gpr) { reads, encode(movzx Rd(d), BYTE [m]) }
    Load16(m: Address) -> (d: Gpr) { reads, encode(movzx Rd(d), WORD [m]) }
    Load32(m: Address) -> (d: Gpr) { reads, encode(mov Rd(d), [m]) }
    Load64(m: Address) -> (d: Gpr) { reads, encode(mov Rq(d), [m]) }
    LoadSigned8(m: Address) -> (d: Gpr) { reads, encode(movsx Rq(d), BYTE [m]) }
    LoadSigned16(m: Address) -> (d: Gpr) { reads, encode(movsx Rq(d), WORD [m]) }
    LoadSigned32(m: Address) -> (d: Gpr) { reads, encode(movsxd Rq(d), DWORD [m]) }

    for (N, R, SIZE, IMMEDIATE, narrow) in [
        (8, Rb, BYTE, BYTE, i8), (16, Rw, WORD, WORD, i16), (32, Rd, DWORD, DWORD, i32), (64, Rq, QWORD, DWORD, i32),
    ] {
        Store~N(m: Address, a: Gpr) { writes, encode(mov [m], R(a)) }
        Store~N~i(m: Address, n: i32) { writes, encode(mov SIZE [m], IMMEDIATE n as narrow) }
        Xchg~N(m: Address, a: Gpr) -> (d: Gpr = a) { reads, writes, encode(xchg [m], R(d)) }
        Xadd~N(m: Address, a: Gpr) -> (d: Gpr = a) { reads, writes, encode(lock xadd [m], R(d)) }
        Cmpxchg~N(m: Address, expected: Gpr @ RAX, new: Gpr) -> (old: Gpr @ RAX) {
            reads, writes, encode(lock cmpxchg [m], R(new)),
        }
    }
    Mfence() { reads, writes, encode(mfence) }
    Prefetch(m: Address) { writes, encode(prefetcht0 [m]) }
    CopyBytes(to: Gpr @ RDI, from: Gpr @ RSI, count: Gpr @ RCX) {
        reads, writes, clobbers = RegisterSet::of(&[RDI, RSI, RCX]), encode(rep movsb),
    }

    LoadGot(symbol: SymbolId) -> (d: Gpr) { encode = sequences::load_from_got(d, sequences::symbol(symbol)) }
    LoadGotExternal(name: External) -> (d: Gpr) { encode = sequences::load_from_got(d, sequences::external(name)) }
    ThreadLocal(symbol: SymbolId) -> (d: Gpr @ RAX) { clobbers = VOLATILE, encode = sequences::thread_local(symbol) }
}
