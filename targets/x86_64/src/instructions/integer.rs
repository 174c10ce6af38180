//! Integer instructions.

use crate::emit::{Row, asm, sequences};
use crate::registers::*;
use gisel::{Address, instructions};

instructions! {
    pub static INTEGER: Row => asm!;

    Mov64(a: Gpr) -> (d: Gpr) { encode(mov Rq(d), Rq(a)) }
    /// It leaves the flags alone, as `Zero` does not.
    MovImm(n: i64) -> (d: Gpr) { encode = sequences::constant(d, n) }
    Zero() -> (d: Gpr) { encode(xor Rd(d), Rd(d)) }
    Movzx8(a: Gpr) -> (d: Gpr) { encode(movzx Rd(d), Rb(a)) }
    Movzx16(a: Gpr) -> (d: Gpr) { encode(movzx Rd(d), Rw(a)) }
    Movzx32(a: Gpr) -> (d: Gpr) { encode(mov Rd(d), Rd(a)) }
    Movsx8(a: Gpr) -> (d: Gpr) { encode(movsx Rq(d), Rb(a)) }
    Movsx16(a: Gpr) -> (d: Gpr) { encode(movsx Rq(d), Rw(a)) }
    Movsx32(a: Gpr) -> (d: Gpr) { encode(movsxd Rq(d), Rd(a)) }
    Set(condition: Cond) -> (d: Gpr) { encode(if condition: seto Rb(d)) }
    Cmov(no: Gpr, yes: Gpr, condition: Cond) -> (d: Gpr = no) { encode(if condition: cmovo Rq(d), Rq(yes)) }

    for (N, R, SIZE, widen) in [(32, Rd, DWORD, cdq), (64, Rq, QWORD, cqo)] {
        Lea~N(m: Address) -> (d: Gpr) { encode(lea R(d), [m]) }
        for (Op, op) in [(Add, add), (Sub, sub), (And, and), (Or, or), (Xor, xor), (Imul, imul)] {
            Op~N~rr(a: Gpr, b: Gpr) -> (d: Gpr = a) { encode(op R(d), R(b)) }
            Op~N~rm(a: Gpr, m: Address) -> (d: Gpr = a) { reads, encode(op R(d), [m]) }
        }
        for (Op, op) in [(Add, add), (Sub, sub), (And, and), (Or, or), (Xor, xor)] {
            Op~N~ri(a: Gpr, n: i32) -> (d: Gpr = a) { encode(op R(d), short(n)) }
        }
        Imul~N~ri(a: Gpr, n: i32) -> (d: Gpr) { encode(imul R(d), R(a), short(n)) }
        for (Op, op) in [(Neg, neg), (Not, not), (Bswap, bswap)] {
            Op~N(a: Gpr) -> (d: Gpr = a) { encode(op R(d)) }
        }
        for (Op, op) in [(MulWide, mul), (ImulWide, imul)] {
            Op~N(a: Gpr @ RAX, b: Gpr) -> (low: Gpr @ RAX, high: Gpr @ RDX) { encode(op R(b)) }
        }
        Div~N(a: Gpr @ RAX, b: Gpr) -> (quotient: Gpr @ RAX, rest: Gpr @ RDX) { early, encode(xor edx, edx; div R(b)) }
        Idiv~N(a: Gpr @ RAX, b: Gpr) -> (quotient: Gpr @ RAX, rest: Gpr @ RDX) { early, encode(widen; idiv R(b)) }

        for (Op, op) in [(Shl, shl), (Shr, shr), (Sar, sar), (Rol, rol), (Ror, ror)] {
            Op~N~ri(a: Gpr, n: u8) -> (d: Gpr = a) { encode(op R(d), BYTE n as i8) }
            Op~N~rc(a: Gpr, n: Gpr @ RCX) -> (d: Gpr = a) { encode(op R(d), cl) }
        }
        for (Op, op) in [(Shld, shld), (Shrd, shrd)] {
            Op~N~ri(a: Gpr, b: Gpr, n: u8) -> (d: Gpr = a) { encode(op R(d), R(b), BYTE n as i8) }
            Op~N~rc(a: Gpr, b: Gpr, n: Gpr @ RCX) -> (d: Gpr = a) { encode(op R(d), R(b), cl) }
        }
        for (Op, op) in [(Popcnt, popcnt), (Lzcnt, lzcnt), (Tzcnt, tzcnt), (Bsr, bsr), (Bsf, bsf)] {
            Op~N(a: Gpr) -> (d: Gpr) { encode(op R(d), R(a)) }
        }

        Cmp~N~ri(a: Gpr, n: i32) { encode(cmp R(a), short(n)) }
        Cmp~N~mi(m: Address, n: i32) { reads, encode(cmp SIZE [m], short(n)) }
        Test~N~ri(a: Gpr, n: i32) { encode(test R(a), DWORD n) }
    }
    for (N, R, SIZE, narrow) in [(8, Rb, BYTE, i8), (16, Rw, WORD, i16)] {
        Cmp~N~ri(a: Gpr, n: i32) { encode(cmp R(a), SIZE n as narrow) }
        Cmp~N~mi(m: Address, n: i32) { reads, encode(cmp SIZE [m], SIZE n as narrow) }
        Test~N~ri(a: Gpr, n: i32) { encode(test R(a), SIZE n as narrow) }
    }
    for (N, R) in [(8, Rb), (16, Rw), (32, Rd), (64, Rq)] {
        Cmp~N~rr(a: Gpr, b: Gpr) { encode(cmp R(a), R(b)) }
        Cmp~N~rm(a: Gpr, m: Address) { reads, encode(cmp R(a), [m]) }
        Test~N~rr(a: Gpr, b: Gpr) { encode(test R(a), R(b)) }
    }
}
