//! Loads, stores and atomic operations on general registers.

use crate::emit::{Row, asm, sequences};
use crate::registers::*;
use gisel::{Address, External, RegisterSet, SymbolId, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static MEMORY: Row => asm!;

    // A load fills the register with zeros, and a `LoadSigned` with the sign.
    Load8(m: Address) -> (d: Gpr) { reads, encode(movzx Rd(d), BYTE [m]) }
    Load16(m: Address) -> (d: Gpr) { reads, encode(movzx Rd(d), WORD [m]) }
    Load32(m: Address) -> (d: Gpr) { reads, encode(mov Rd(d), [m]) }
    Load64(m: Address) -> (d: Gpr) { reads, encode(mov Rq(d), [m]) }
    for (N, R) in [(32, Rd), (64, Rq)] {
        LoadSigned8To~N(m: Address) -> (d: Gpr) { reads, encode(movsx R(d), BYTE [m]) }
        LoadSigned16To~N(m: Address) -> (d: Gpr) { reads, encode(movsx R(d), WORD [m]) }
    }
    LoadSigned32To64(m: Address) -> (d: Gpr) { reads, encode(movsxd Rq(d), DWORD [m]) }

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
    for (Op, op) in [(Add, add), (Sub, sub), (And, and), (Or, or), (Xor, xor)] {
        for (N, R) in [(8, Rb), (16, Rw), (32, Rd), (64, Rq)] {
            Op~N~mr(m: Address, a: Gpr) { reads, writes, encode(op [m], R(a)) }
        }
        Op~8~mi(m: Address, n: i32) { reads, writes, encode(op BYTE [m], BYTE n as i8) }
        Op~16~mi(m: Address, n: i32) { reads, writes, encode(op WORD [m], WORD n as i16) }
        Op~32~mi(m: Address, n: i32) { reads, writes, encode(op DWORD [m], short(n)) }
        Op~64~mi(m: Address, n: i32) { reads, writes, encode(op QWORD [m], short(n)) }
    }
    Mfence() { reads, writes, encode(mfence) }
    Prefetch(m: Address) { writes, encode(prefetcht0 [m]) }
    CopyBytes(to: Gpr @ RDI, from: Gpr @ RSI, count: Gpr @ RCX) {
        reads, writes, clobbers = RegisterSet::of(&[RDI, RSI, RCX]), encode(rep movsb),
    }

    LoadGot(symbol: SymbolId) -> (d: Gpr) { cheap, encode = sequences::load_from_got(d, sequences::symbol(symbol)) }
    LoadGotExternal(name: External) -> (d: Gpr) { encode = sequences::load_from_got(d, sequences::external(name)) }
    ThreadLocal(symbol: SymbolId) -> (d: Gpr @ RAX) { call, clobbers = VOLATILE, encode = sequences::thread_local(symbol) }
}
