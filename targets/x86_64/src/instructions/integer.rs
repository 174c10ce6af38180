//! Integer instructions.

use super::memory::*;
use super::semantics;
use crate::emit::{Encoder, Row, asm, flags, sequences};
use crate::features::{BMI, BMI2, LZCNT, POPCNT};
use crate::registers::*;
use gisel::IntPredicate::Ne;
use gisel::{Address, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static INTEGER: Row => asm!;

    Mov64(a: Gpr) -> (d: Gpr) { encode(mov Rq(d), Rq(a)), meaning = a }
    MovImm(n: i64) -> (d: Gpr) { cheap, encode = sequences::constant(d, n), meaning = immediate(n) }
    Undefined() -> (d: Gpr) { encode = sequences::nothing(), meaning = undefined(Type::I64) }
    Movzx8(a: Gpr | Load8) -> (d: Gpr) { zero_above = 8, encode(movzx Rd(d), Rb(a)), meaning = semantics::movzx(8, a) }
    Movzx16(a: Gpr | Load16) -> (d: Gpr) {
        zero_above = 16,
        encode(movzx Rd(d), Rw(a)),
        meaning = semantics::movzx(16, a),
    }
    Movzx32(a: Gpr | Load32) -> (d: Gpr) {
        zero_above = 32,
        encode(mov Rd(d), Rd(a)),
        meaning = semantics::movzx(32, a),
    }
    Movsx32To64(a: Gpr | LoadSigned32To64) -> (d: Gpr) {
        encode(movsxd Rq(d), Rd(a)),
        meaning = semantics::movsx(32, 64, a),
    }
    Set(condition: Cond) -> (d: Gpr) {
        encode(if condition: seto Rb(d)),
        meaning = zext(Type::I8, semantics::holds(condition)),
    }

    /// Copies the lowest bit to the carry flag.
    SetCarry(carry: Gpr) {
        encode = flags::unless_carried(carry, |e: &mut Encoder| asm!(e; bt Rd(carry), 0)),
        meaning = semantics::bt(32, carry, int(Type::I32, 0)),
    }
    /// Sets the carry flag unless the lowest byte is zero.
    SetCarryIfAny(carry: Gpr) {
        encode = flags::unless_carried(carry, |e: &mut Encoder| asm!(e; cmp Rb(carry), 1; cmc)),
        meaning = semantics::bt(32, zext(Type::I32, icmp(Ne, semantics::movzx(8, carry), 0)), int(Type::I32, 0)),
    }

    for (N, R, SIZE, widen) in [(32, Rd, DWORD, cdq), (64, Rq, QWORD, cqo)] {
        Movsx8To~N(a: Gpr) -> (d: Gpr) {
            zero_above = N,
            encode(movsx R(d), Rb(a)),
            meaning = semantics::movsx(8, N, a),
        }
        Movsx16To~N(a: Gpr) -> (d: Gpr) {
            zero_above = N,
            encode(movsx R(d), Rw(a)),
            meaning = semantics::movsx(16, N, a),
        }
        Cmov~N~rr(no: Gpr, yes: Gpr | Cmov~N~rm, condition: Cond) -> (d: Gpr = no) {
            zero_above = N,
            encode(if condition: cmovo R(d), R(yes)),
            meaning = semantics::cmov(N, no, yes, condition),
        }
        Cmov~N~rm(no: Gpr, m: Address, condition: Cond) -> (d: Gpr = no) {
            reads,
            zero_above = N,
            encode(if condition: cmovo R(d), [m]),
            meaning = semantics::cmov(N, no, m, condition),
        }
        Lea~N(m: Address) -> (d: Gpr) {
            cheap,
            zero_above = N,
            encode = sequences::address~N(d, m),
            meaning = semantics::lea(N, m),
        }
        // A sum is an `add` or a `lea`, as its registers fall, so it says nothing in the flags.
        Sum~N~rr(a: Gpr, b: Gpr | Sum~N~rm) -> (d: Gpr) {
            zero_above = N,
            encode = sequences::sum~N~rr(d, a, b),
            meaning = semantics::sum(N, a, b),
        }
        Sum~N~ri(a: Gpr, n: i32) -> (d: Gpr) {
            zero_above = N,
            encode = sequences::sum~N~ri(d, a, n),
            meaning = semantics::sum(N, a, immediate(n)),
        }
        Sum~N~rm(a: Gpr, m: Address) -> (d: Gpr) {
            reads,
            zero_above = N,
            encode = sequences::sum~N~rm(d, a, m),
            meaning = semantics::sum(N, a, m),
        }
        for (Op, op) in [(Add, add), (And, and), (Or, or), (Xor, xor), (Imul, imul)] {
            Op~N~rr(a: Gpr, b: Gpr | Op~N~rm) -> (d: Gpr = a) {
                commutative,
                zero_above = N,
                encode(op R(d), R(b)),
                meaning = semantics::op(N, a, b),
            }
        }
        Sub~N~rr(a: Gpr, b: Gpr | Sub~N~rm) -> (d: Gpr = a) {
            zero_above = N,
            encode(sub R(d), R(b)),
            meaning = semantics::sub(N, a, b),
        }
        for (Op, op) in [(Add, add), (Sub, sub), (And, and), (Or, or), (Xor, xor), (Imul, imul)] {
            Op~N~rm(a: Gpr, m: Address) -> (d: Gpr = a) {
                reads,
                zero_above = N,
                encode(op R(d), [m]),
                meaning = semantics::op(N, a, m),
            }
        }
        for (Op, op) in [(Add, add), (Sub, sub), (And, and), (Or, or), (Xor, xor)] {
            Op~N~ri(a: Gpr, n: i32) -> (d: Gpr = a) {
                zero_above = N,
                encode(op R(d), short(n)),
                meaning = semantics::op(N, a, immediate(n)),
            }
        }
        for (Op, op) in [(Adc, adc), (Sbb, sbb)] {
            Op~N~rr(a: Gpr, addend: Gpr) -> (d: Gpr = a) {
                zero_above = N,
                encode(op R(d), R(addend)),
                meaning = semantics::op(N, a, addend),
            }
            Op~N~ri(a: Gpr, addend: i32) -> (d: Gpr = a) {
                zero_above = N,
                encode(op R(d), short(addend)),
                meaning = semantics::op(N, a, immediate(addend)),
            }
        }
        Imul~N~ri(a: Gpr | Imul~N~mi, n: i32) -> (d: Gpr) {
            zero_above = N,
            encode(imul R(d), R(a), short(n)),
            meaning = semantics::imul(N, a, immediate(n)),
        }
        Imul~N~mi(m: Address, n: i32) -> (d: Gpr) {
            reads,
            zero_above = N,
            encode(imul R(d), [m], short(n)),
            meaning = semantics::imul(N, m, immediate(n)),
        }
        for (Op, op) in [(Neg, neg), (Not, not), (Bswap, bswap)] {
            Op~N(a: Gpr) -> (d: Gpr = a) { zero_above = N, encode(op R(d)), meaning = semantics::op(N, a) }
        }
        for (Op, op, signed) in [(MulWide, mul, false), (ImulWide, imul, true)] {
            Op~N(a: Gpr @ RAX, b: Gpr) -> (low: Gpr @ RAX, high: Gpr @ RDX) {
                encode(op R(b)),
                meaning = semantics::multiply(N, a, b, signed),
            }
        }
        Mulx~N(a: Gpr @ RDX, b: Gpr | Mulx~N~m) -> (low: Gpr, high: Gpr) {
            needs = BMI2,
            encode(mulx R(high), R(low), R(b)),
            meaning = semantics::mulx(N, a, b),
        }
        Mulx~N~m(a: Gpr @ RDX, m: Address) -> (low: Gpr, high: Gpr) {
            reads,
            needs = BMI2,
            encode(mulx R(high), R(low), [m]),
            meaning = semantics::mulx(N, a, m),
        }
        Div~N(a: Gpr @ RAX, b: Gpr) -> (quotient: Gpr @ RAX, rest: Gpr @ RDX) {
            early,
            zero_above = N,
            encode(xor edx, edx; div R(b)),
            meaning = semantics::divide(N, a, b, false),
        }
        Idiv~N(a: Gpr @ RAX, b: Gpr) -> (quotient: Gpr @ RAX, rest: Gpr @ RDX) {
            early,
            zero_above = N,
            encode(widen; idiv R(b)),
            meaning = semantics::divide(N, a, b, true),
        }
        for (Op, op) in [(Shld, shld), (Shrd, shrd)] {
            Op~N~ri(a: Gpr, b: Gpr, n: u8) -> (d: Gpr = a) {
                encode(op R(d), R(b), BYTE n as i8),
                meaning = semantics::op(N, a, b, immediate(n)),
            }
            Op~N~rc(a: Gpr, b: Gpr, n: Gpr @ RCX) -> (d: Gpr = a) {
                encode(op R(d), R(b), cl),
                meaning = semantics::op(N, a, b, n),
            }
        }
        for (Op, op, FEATURE) in [(Popcnt, popcnt, POPCNT), (Lzcnt, lzcnt, LZCNT), (Blsr, blsr, BMI)] {
            Op~N(a: Gpr) -> (d: Gpr) {
                needs = FEATURE,
                zero_above = N,
                encode(op R(d), R(a)),
                meaning = semantics::op(N, a),
            }
        }
        // Every CPU runs this. Without BMI it is `bsf`, and its meaning says so.
        Tzcnt~N(a: Gpr) -> (d: Gpr) { zero_above = N, encode(tzcnt R(d), R(a)), meaning = semantics::tzcnt(N, a) }
        // For zero, these leave the whole register undefined.
        for (Op, op) in [(Bsr, bsr), (Bsf, bsf)] {
            Op~N(a: Gpr) -> (d: Gpr) { encode(op R(d), R(a)), meaning = semantics::op(N, a) }
        }
        for (Op, op, FEATURE) in [
            (Shlx, shlx, BMI2), (Shrx, shrx, BMI2), (Sarx, sarx, BMI2), (Bzhi, bzhi, BMI2), (Andn, andn, BMI),
        ] {
            Op~N(a: Gpr, b: Gpr) -> (d: Gpr) {
                needs = FEATURE,
                zero_above = N,
                encode(op R(d), R(a), R(b)),
                meaning = semantics::op(N, a, b),
            }
        }
        Rorx~N(a: Gpr, n: u8) -> (d: Gpr) {
            needs = BMI2,
            zero_above = N,
            encode(rorx R(d), R(a), BYTE n as i8),
            meaning = semantics::ror(N, a, immediate(n)),
        }
        for (Op, op, FEATURE) in [(Bextr, bextr, BMI), (Pdep, pdep, BMI2), (Pext, pext, BMI2)] {
            Op~N(a: Gpr, b: Gpr) -> (d: Gpr) {
                needs = FEATURE,
                encode(op R(d), R(a), R(b)),
                meaning = semantics::op(N, a, b),
            }
        }
        Cmp~N~ri(a: Gpr | Cmp~N~mi, n: i32) {
            encode = flags::unless_repeated(|e: &mut Encoder| asm!(e; cmp R(a), short(n))),
            meaning = semantics::cmp(N, a, immediate(n)),
        }
        Cmp~N~mi(m: Address, n: i32) {
            reads,
            encode(cmp SIZE [m], short(n)),
            meaning = semantics::cmp(N, m, immediate(n)),
        }
        Test~N~ri(a: Gpr | Test~N~mi, n: i32) {
            encode(test R(a), DWORD n),
            meaning = semantics::test(N, a, immediate(n)),
        }
        Test~N~mi(m: Address, n: i32) {
            reads,
            encode(test SIZE [m], DWORD n),
            meaning = semantics::test(N, m, immediate(n)),
        }
        Bt~N(a: Gpr, n: Gpr) { encode(bt R(a), R(n)), meaning = semantics::bt(N, a, n) }
    }
    for (N, R, SIZE, narrow) in [(8, Rb, BYTE, i8), (16, Rw, WORD, i16)] {
        Cmp~N~ri(a: Gpr | Cmp~N~mi, n: i32) {
            encode(cmp R(a), short(SIZE n)),
            meaning = semantics::cmp(N, a, immediate(n)),
        }
        Cmp~N~mi(m: Address, n: i32) {
            reads,
            encode(cmp SIZE [m], short(SIZE n)),
            meaning = semantics::cmp(N, m, immediate(n)),
        }
        Test~N~ri(a: Gpr | Test~N~mi, n: i32) {
            encode = flags::unless_repeated(|e: &mut Encoder| asm!(e; test R(a), SIZE n as narrow)),
            meaning = semantics::test(N, a, immediate(n)),
        }
        Test~N~mi(m: Address, n: i32) {
            reads,
            encode(test SIZE [m], SIZE n as narrow),
            meaning = semantics::test(N, m, immediate(n)),
        }
    }
    // An instruction on 8 or 16 bits leaves the rest of the register as it is.
    for (N, R, SIZE, ABOVE) in [(8, Rb, BYTE, 64), (16, Rw, WORD, 64), (32, Rd, DWORD, 32), (64, Rq, QWORD, 64)] {
        for (Op, op) in [(Shl, shl), (Shr, shr), (Sar, sar), (Rol, rol), (Ror, ror)] {
            Op~N~ri(a: Gpr, n: u8) -> (d: Gpr = a) {
                zero_above = ABOVE,
                encode(op R(d), BYTE n as i8),
                meaning = semantics::op(N, a, immediate(n)),
            }
            Op~N~rc(a: Gpr, n: Gpr @ RCX) -> (d: Gpr = a) {
                zero_above = ABOVE,
                encode(op R(d), cl),
                meaning = semantics::op(N, a, n),
            }
        }
        Cmp~N~rr(a: Gpr, b: Gpr | Cmp~N~rm) {
            encode = flags::unless_repeated(|e: &mut Encoder| asm!(e; cmp R(a), R(b))),
            meaning = semantics::cmp(N, a, b),
        }
        Cmp~N~rm(a: Gpr, m: Address) { reads, encode(cmp R(a), [m]), meaning = semantics::cmp(N, a, m) }
        Test~N~rr(a: Gpr, b: Gpr) { encode(test R(a), R(b)), meaning = semantics::test(N, a, b) }
        Test~N~r(a: Gpr | Test~N~m) {
            encode = flags::unless_tested(a, N, |e: &mut Encoder| asm!(e; test R(a), R(a))),
            meaning = semantics::test(N, a, a),
        }
        Test~N~m(m: Address) { reads, encode(cmp SIZE [m], short(SIZE 0)), meaning = semantics::cmp(N, m, 0) }
    }
}
