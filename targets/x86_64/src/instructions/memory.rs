//! Loads, stores and atomic operations on general registers.

use super::semantics;
use crate::emit::{Row, asm, sequences};
use crate::registers::*;
use gisel::{Address, External, RegisterSet, SymbolId, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static MEMORY: Row => asm!;

    // A load fills the register with zeros, and a `LoadSigned` with the sign.
    Load8(m: Address) -> (d: Gpr) {
        reads,
        zero_above = 8,
        encode(movzx Rd(d), BYTE [m]),
        meaning = semantics::movzx(8, m),
    }
    Load16(m: Address) -> (d: Gpr) {
        reads,
        zero_above = 16,
        encode(movzx Rd(d), WORD [m]),
        meaning = semantics::movzx(16, m),
    }
    Load32(m: Address) -> (d: Gpr) { reads, zero_above = 32, encode(mov Rd(d), [m]), meaning = semantics::movzx(32, m) }
    Load64(m: Address) -> (d: Gpr) { reads, encode(mov Rq(d), [m]), meaning = semantics::movzx(64, m) }
    for (N, R) in [(32, Rd), (64, Rq)] {
        LoadSigned8To~N(m: Address) -> (d: Gpr) {
            reads,
            zero_above = N,
            encode(movsx R(d), BYTE [m]),
            meaning = semantics::movsx(8, N, m),
        }
        LoadSigned16To~N(m: Address) -> (d: Gpr) {
            reads,
            zero_above = N,
            encode(movsx R(d), WORD [m]),
            meaning = semantics::movsx(16, N, m),
        }
    }
    LoadSigned32To64(m: Address) -> (d: Gpr) {
        reads,
        encode(movsxd Rq(d), DWORD [m]),
        meaning = semantics::movsx(32, 64, m),
    }

    for (N, R, SIZE, IMMEDIATE, narrow) in [
        (8, Rb, BYTE, BYTE, i8), (16, Rw, WORD, WORD, i16), (32, Rd, DWORD, DWORD, i32), (64, Rq, QWORD, DWORD, i32),
    ] {
        Store~N(m: Address, a: Gpr) { writes, encode(mov [m], R(a)), meaning = semantics::store(N, m, a) }
        Store~N~i(m: Address, n: i32) {
            writes,
            encode(mov SIZE [m], IMMEDIATE n as narrow),
            meaning = semantics::store(N, m, immediate(n)),
        }
        Xchg~N(m: Address, a: Gpr) -> (d: Gpr = a) {
            reads,
            writes,
            encode(xchg [m], R(d)),
            meaning = semantics::exchange(N, m, a),
        }
        Xadd~N(m: Address, a: Gpr) -> (d: Gpr = a) {
            reads,
            writes,
            encode(lock xadd [m], R(d)),
            meaning = semantics::exchange(N, m, semantics::add(N, m, a)),
        }
        Cmpxchg~N(m: Address, expected: Gpr @ RAX, new: Gpr) -> (old: Gpr @ RAX) {
            reads,
            writes,
            encode(lock cmpxchg [m], R(new)),
            meaning = semantics::cmpxchg(N, m, expected, new),
        }
    }
    for (Op, op) in [(Add, add), (Sub, sub), (And, and), (Or, or), (Xor, xor)] {
        for (N, R) in [(8, Rb), (16, Rw), (32, Rd), (64, Rq)] {
            Op~N~mr(m: Address, a: Gpr) {
                reads,
                writes,
                encode(op [m], R(a)),
                meaning = semantics::store(N, m, semantics::op(N, m, a)),
            }
        }
        Op~8~mi(m: Address, n: i32) {
            reads,
            writes,
            encode(op BYTE [m], BYTE n as i8),
            meaning = semantics::store(8, m, semantics::op(8, m, immediate(n))),
        }
        Op~16~mi(m: Address, n: i32) {
            reads,
            writes,
            encode(op WORD [m], short(WORD n)),
            meaning = semantics::store(16, m, semantics::op(16, m, immediate(n))),
        }
        Op~32~mi(m: Address, n: i32) {
            reads,
            writes,
            encode(op DWORD [m], short(n)),
            meaning = semantics::store(32, m, semantics::op(32, m, immediate(n))),
        }
        Op~64~mi(m: Address, n: i32) {
            reads,
            writes,
            encode(op QWORD [m], short(n)),
            meaning = semantics::store(64, m, semantics::op(64, m, immediate(n))),
        }
    }
    Mfence() { reads, writes, encode(mfence), meaning = () }
    Prefetch(m: Address) { writes, encode(prefetcht0 [m]), meaning = () }
    CopyBytes(to: Gpr @ RDI, from: Gpr @ RSI, count: Gpr @ RCX) {
        reads,
        writes,
        clobbers = RegisterSet::of(&[RDI, RSI, RCX]),
        encode(rep movsb),
    }

    LoadGot(symbol: SymbolId) -> (d: Gpr) {
        cheap,
        encode = sequences::load_from_got(d, sequences::symbol(symbol)),
        meaning = address_of(symbol),
    }
    LoadGotExternal(name: External) -> (d: Gpr) { encode = sequences::load_from_got(d, sequences::external(name)) }
    ThreadLocal(symbol: SymbolId) -> (d: Gpr @ RAX) {
        call,
        clobbers = VOLATILE,
        encode = sequences::thread_local(symbol),
        meaning = thread_local(Type::PTR, symbol),
    }
}
