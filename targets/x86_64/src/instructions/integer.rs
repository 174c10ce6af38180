//! Integer instructions.

use super::memory::*;
use crate::emit::{Row, asm, sequences};
use crate::registers::*;
use gisel::{Address, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static INTEGER: Row => asm!;

    Mov64(a: Gpr) -> (d: Gpr) { encode(mov Rq(d), Rq(a)) }
    MovImm(n: i64) -> (d: Gpr) { cheap, encode = sequences::constant(d, n) }
    Undefined() -> (d: Gpr) { encode = sequences::nothing() }
    Movzx8(a: Gpr | Load8) -> (d: Gpr) { encode(movzx Rd(d), Rb(a)) }
    Movzx16(a: Gpr | Load16) -> (d: Gpr) { encode(movzx Rd(d), Rw(a)) }
    Movzx32(a: Gpr | Load32) -> (d: Gpr) { encode(mov Rd(d), Rd(a)) }
    Movsx32To64(a: Gpr | LoadSigned32To64) -> (d: Gpr) { encode(movsxd Rq(d), Rd(a)) }
    Set(condition: Cond) -> (d: Gpr) { encode(if condition: seto Rb(d)) }

    for (N, R, SIZE, widen) in [(32, Rd, DWORD, cdq), (64, Rq, QWORD, cqo)] {
        Movsx8To~N(a: Gpr) -> (d: Gpr) { encode(movsx R(d), Rb(a)) }
        Movsx16To~N(a: Gpr) -> (d: Gpr) { encode(movsx R(d), Rw(a)) }
        Cmov~N~rr(no: Gpr, yes: Gpr | Cmov~N~rm, condition: Cond) -> (d: Gpr = no) { encode(if condition: cmovo R(d), R(yes)) }
        Cmov~N~rm(no: Gpr, m: Address, condition: Cond) -> (d: Gpr = no) { reads, encode(if condition: cmovo R(d), [m]) }
        Lea~N(m: Address) -> (d: Gpr) { cheap, encode(lea R(d), [m]) }
        // A sum is an `add` or a `lea`, as its registers fall, so it says nothing in the flags.
        Sum~N~rr(a: Gpr, b: Gpr | Sum~N~rm) -> (d: Gpr) { encode = sequences::sum~N~rr(d, a, b) }
        Sum~N~ri(a: Gpr, n: i32) -> (d: Gpr) { encode = sequences::sum~N~ri(d, a, n) }
        Sum~N~rm(a: Gpr, m: Address) -> (d: Gpr) { reads, encode = sequences::sum~N~rm(d, a, m) }
        for (Op, op) in [(Add, add), (And, and), (Or, or), (Xor, xor), (Imul, imul)] {
            Op~N~rr(a: Gpr, b: Gpr | Op~N~rm) -> (d: Gpr = a) { commutative, encode(op R(d), R(b)) }
        }
        Sub~N~rr(a: Gpr, b: Gpr | Sub~N~rm) -> (d: Gpr = a) { encode(sub R(d), R(b)) }
        for (Op, op) in [(Add, add), (Sub, sub), (And, and), (Or, or), (Xor, xor), (Imul, imul)] {
            Op~N~rm(a: Gpr, m: Address) -> (d: Gpr = a) { reads, encode(op R(d), [m]) }
        }
        for (Op, op) in [(Add, add), (Sub, sub), (And, and), (Or, or), (Xor, xor)] {
            Op~N~ri(a: Gpr, n: i32) -> (d: Gpr = a) { encode(op R(d), short(n)) }
        }
        Imul~N~ri(a: Gpr | Imul~N~mi, n: i32) -> (d: Gpr) { encode(imul R(d), R(a), short(n)) }
        Imul~N~mi(m: Address, n: i32) -> (d: Gpr) { reads, encode(imul R(d), [m], short(n)) }
        for (Op, op) in [(Neg, neg), (Not, not), (Bswap, bswap)] {
            Op~N(a: Gpr) -> (d: Gpr = a) { encode(op R(d)) }
        }
        for (Op, op) in [(MulWide, mul), (ImulWide, imul)] {
            Op~N(a: Gpr @ RAX, b: Gpr) -> (low: Gpr @ RAX, high: Gpr @ RDX) { encode(op R(b)) }
        }
        Div~N(a: Gpr @ RAX, b: Gpr) -> (quotient: Gpr @ RAX, rest: Gpr @ RDX) { early, encode(xor edx, edx; div R(b)) }
        Idiv~N(a: Gpr @ RAX, b: Gpr) -> (quotient: Gpr @ RAX, rest: Gpr @ RDX) { early, encode(widen; idiv R(b)) }
        for (Op, op) in [(Shld, shld), (Shrd, shrd)] {
            Op~N~ri(a: Gpr, b: Gpr, n: u8) -> (d: Gpr = a) { encode(op R(d), R(b), BYTE n as i8) }
            Op~N~rc(a: Gpr, b: Gpr, n: Gpr @ RCX) -> (d: Gpr = a) { encode(op R(d), R(b), cl) }
        }
        for (Op, op) in [(Popcnt, popcnt), (Lzcnt, lzcnt), (Tzcnt, tzcnt), (Bsr, bsr), (Bsf, bsf), (Blsr, blsr)] {
            Op~N(a: Gpr) -> (d: Gpr) { encode(op R(d), R(a)) }
        }
        for (Op, op) in [(Shlx, shlx), (Shrx, shrx), (Sarx, sarx), (Bzhi, bzhi), (Andn, andn), (Bextr, bextr), (Pdep, pdep), (Pext, pext)] {
            Op~N(a: Gpr, b: Gpr) -> (d: Gpr) { encode(op R(d), R(a), R(b)) }
        }
        Cmp~N~ri(a: Gpr | Cmp~N~mi, n: i32) { encode(cmp R(a), short(n)) }
        Cmp~N~mi(m: Address, n: i32) { reads, encode(cmp SIZE [m], short(n)) }
        Test~N~ri(a: Gpr | Test~N~mi, n: i32) { encode(test R(a), DWORD n) }
        Test~N~mi(m: Address, n: i32) { reads, encode(test SIZE [m], DWORD n) }
        Bt~N(a: Gpr, n: Gpr) { encode(bt R(a), R(n)) }
    }
    for (N, R, SIZE, narrow) in [(8, Rb, BYTE, i8), (16, Rw, WORD, i16)] {
        Cmp~N~ri(a: Gpr | Cmp~N~mi, n: i32) { encode(cmp R(a), SIZE n as narrow) }
        Cmp~N~mi(m: Address, n: i32) { reads, encode(cmp SIZE [m], SIZE n as narrow) }
        Test~N~ri(a: Gpr | Test~N~mi, n: i32) { encode(test R(a), SIZE n as narrow) }
        Test~N~mi(m: Address, n: i32) { reads, encode(test SIZE [m], SIZE n as narrow) }
    }
    for (N, R, SIZE) in [(8, Rb, BYTE), (16, Rw, WORD), (32, Rd, DWORD), (64, Rq, QWORD)] {
        for (Op, op) in [(Shl, shl), (Shr, shr), (Sar, sar), (Rol, rol), (Ror, ror)] {
            Op~N~ri(a: Gpr, n: u8) -> (d: Gpr = a) { encode(op R(d), BYTE n as i8) }
            Op~N~rc(a: Gpr, n: Gpr @ RCX) -> (d: Gpr = a) { encode(op R(d), cl) }
        }
        Cmp~N~rr(a: Gpr, b: Gpr | Cmp~N~rm) { encode(cmp R(a), R(b)) }
        Cmp~N~rm(a: Gpr, m: Address) { reads, encode(cmp R(a), [m]) }
        Test~N~rr(a: Gpr, b: Gpr) { encode(test R(a), R(b)) }
        Test~N~r(a: Gpr | Test~N~m) { encode(test R(a), R(a)) }
        Test~N~m(m: Address) { reads, encode(cmp SIZE [m], BYTE 0) }
    }
}
