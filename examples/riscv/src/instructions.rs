//! The machine instructions. A row has the fixed bits of the encoding, as the manual lists them, and the meaning.
#![allow(clippy::identity_op, reason = "the templates join fields of which some are zero")]

use crate::emit::{ADDI, BEQ, JALR, Row, word};
use crate::registers::*;
use gisel::IntPredicate::{self, *};
use gisel::dsl::Machine;
use gisel::generic::G_BRJT;
use gisel::native::{Reference, emit::Emit};
use gisel::{Address, Align, Block, External, FpClass, SymbolId, Type, Value, emit, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static ROWS: Row => word!;

    // Integers. A name that ends in `w` works on 32 bits, and extends the sign of its result.
    Mv(a: Gpr) -> (d: Gpr) { encode(i(ADDI, d, a, 0)), meaning = a }
    Li(n: i64) -> (d: Gpr) { cheap, encode(constant(d, n)), meaning = int(Type::I64, n) }
    for (Op, bits, op) in [
        (Add, 0x33, add), (Sub, 0x4000_0033, sub), (And, 0x7033, and), (Or, 0x6033, or), (Xor, 0x4033, xor),
        (Mul, 0x0200_0033, mul), (Mulh, 0x0200_1033, smulh), (Mulhu, 0x0200_3033, umulh),
    ] {
        Op(a: Gpr, b: Gpr) -> (d: Gpr) { encode(r(bits, d, a, b)), meaning = op(a, b) }
    }
    for (Op, bits, op) in [(Addi, 0x13, add), (Andi, 0x7013, and), (Ori, 0x6013, or), (Xori, 0x4013, xor)] {
        Op(a: Gpr, n: Imm12) -> (d: Gpr) { encode(i(bits, d, a, n.0)), meaning = op(a, n) }
    }
    for (Op, bits, op) in [
        (Div, 0x0200_4033, sdiv), (Divu, 0x0200_5033, udiv), (Rem, 0x0200_6033, srem), (Remu, 0x0200_7033, urem),
    ] {
        Op(a: Gpr, b: Gpr) -> (d: Gpr) { encode(r(bits, d, a, b)), meaning = op(a, b) }
        Op~w(a: Gpr, b: Gpr) -> (d: Gpr) {
            encode(r(bits | 8, d, a, b)), meaning = sext(Type::I64, op(low(Type::I32, a), low(Type::I32, b))),
        }
    }
    for (Op, bits, op) in [(Sll, 0x1033, shl), (Srl, 0x5033, lshr), (Sra, 0x4000_5033, ashr)] {
        Op(a: Gpr, n: Gpr) -> (d: Gpr) { encode(r(bits, d, a, n)), meaning = op(a, and(n, 63)) }
        Op~i(a: Gpr, n: Imm12) -> (d: Gpr) { encode(i(bits - 0x20, d, a, n.0 & 63)), meaning = op(a, n & 63) }
        Op~w(a: Gpr, n: Gpr) -> (d: Gpr) {
            encode(r(bits | 8, d, a, n)), meaning = sext(Type::I64, op(low(Type::I32, a), and(low(Type::I32, n), 31))),
        }
        Op~iw(a: Gpr, n: Imm12) -> (d: Gpr) {
            encode(i(bits - 0x18, d, a, n.0 & 31)), meaning = sext(Type::I64, op(low(Type::I32, a), n & 31)),
        }
    }
    for (Op, bits, Order) in [(Less, 0x2033, Slt), (LessUnsigned, 0x3033, Ult)] {
        Op(a: Gpr, b: Gpr) -> (d: Gpr) { encode(r(bits, d, a, b)), meaning = zext(Type::I64, icmp(Order, a, b)) }
    }
    Seqz(a: Gpr) -> (d: Gpr) { encode(i(0x3013, d, a, 1)), meaning = zext(Type::I64, icmp(Eq, a, 0)) }
    Snez(a: Gpr) -> (d: Gpr) { encode(r(0x3033, d, ZERO, a)), meaning = zext(Type::I64, icmp(Ne, a, 0)) }
    Sextw(a: Gpr) -> (d: Gpr) { encode(i(0x1b, d, a, 0)), meaning = sext(Type::I64, low(Type::I32, a)) }
    for (Op, Class, bits) in [(Choose, Gpr, 0x6033), (Fchoose, Fpr, 0x2200_0053)] {
        /// A branch over one move.
        Op(no: Class, yes: Class, test: Gpr) -> (d: Class = no) {
            encode(s(BEQ, test, ZERO, 8); r(bits, d, yes, yes)), meaning = select(icmp(Ne, test, 0), yes, no),
        }
    }

    // Memory.
    for (Op, bits, ty, signed) in [
        (Lb, 0x03, I8, true), (Lh, 0x1003, I16, true), (Lw, 0x2003, I32, true), (Ld, 0x3003, I64, true),
        (Lbu, 0x4003, I8, false), (Lhu, 0x5003, I16, false), (Lwu, 0x6003, I32, false),
    ] {
        Op(m: Address) -> (d: Gpr) {
            reads, encode(load(bits, d, m)), meaning = resize(Type::I64, read(Type::ty, m), signed),
        }
    }
    for (Op, bits, ty) in [(Sb, 0x23, I8), (Sh, 0x1023, I16), (Sw, 0x2023, I32), (Sd, 0x3023, I64)] {
        Op(m: Address, a: Gpr) { writes, encode(store(bits, m, a)), meaning = write(m, low(Type::ty, a)) }
    }
    La(m: Address) -> (d: Gpr) { cheap, encode(load(ADDI, d, m)), meaning = pointer(m) }
    LoadGot(symbol: SymbolId) -> (d: Gpr) { cheap, encode(symbol_from_got(d, symbol)), meaning = address_of(symbol) }
    LoadGotExternal(name: External) -> (d: Gpr) { encode(external_from_got(d, name)) }
    ThreadLocal(symbol: SymbolId) -> (d: Gpr) {
        encode(thread_local_address(d, symbol)), meaning = thread_local(Type::PTR, symbol),
    }
    Fence() { reads, writes, encode(word(0x0330_000f)), meaning = () }

    // Floats. Bit 25 picks double precision, and 7 in bits 12 to 14 the current rounding mode. Only the rules on
    // integers and class tests are proved, so the rest need no meaning: they are checked by running them.
    Fmv(a: Fpr) -> (d: Fpr) { encode(r(0x2200_0053, d, a, a)) }
    for (P, ty, double, size) in [(S, F32, 0, 0x2000), (D, F64, 1 << 25, 0x3000)] {
        Fload~P(m: Address) -> (d: Fpr) { reads, encode(load(0x07 | size, d, m)), meaning = read(Type::ty, m) }
        Fstore~P(m: Address, a: Fpr) { writes, encode(store(0x27 | size, m, a)) }
        for (Op, bits) in [
            (Fadd, 0x7053), (Fsub, 0x0800_7053), (Fmul, 0x1000_7053), (Fdiv, 0x1800_7053), (Fmin, 0x2800_0053),
            (Fmax, 0x2800_1053), (Fsgnj, 0x2000_0053), (Fsgnjn, 0x2000_1053), (Fsgnjx, 0x2000_2053),
        ] {
            Op~P(a: Fpr, b: Fpr) -> (d: Fpr) { encode(r(bits | double, d, a, b)) }
        }
        for (Op, bits) in [(Feq, 0xa000_2053), (Flt, 0xa000_1053), (Fle, 0xa000_0053)] {
            Op~P(a: Fpr, b: Fpr) -> (d: Gpr) { encode(r(bits | double, d, a, b)) }
        }
        Fmadd~P(a: Fpr, b: Fpr, c: Fpr) -> (d: Fpr) { encode(r(0x7043 | double | u32::from(c) << 27, d, a, b)) }
        Fsqrt~P(a: Fpr) -> (d: Fpr) { encode(r(0x5800_7053 | double, d, a, ZERO)) }
        Fclass~P(a: Fpr) -> (d: Gpr) {
            encode(r(0xe000_1053 | double, d, a, ZERO)), meaning = self::classify(low(Type::ty, a)),
        }
        ToBits~P(a: Fpr) -> (d: Gpr) { encode(r(0xe000_0053 | double, d, a, ZERO)) }
        FromBits~P(a: Gpr) -> (d: Fpr) { encode(r(0xf000_0053 | double, d, a, ZERO)) }
        for (Int, kind) in [(W, 0u32), (Wu, 1u32), (L, 2u32), (Lu, 3u32)] {
            To~Int~P(a: Fpr) -> (d: Gpr) { encode(r(0xc000_1053 | double, d, a, kind)) }
            From~Int~P(a: Gpr) -> (d: Fpr) { encode(r(0xd000_7053 | double, d, a, kind)) }
        }
    }
    Widen(a: Fpr) -> (d: Fpr) { encode(r(0x4200_0053, d, a, ZERO)) }
    Narrow(a: Fpr) -> (d: Fpr) { encode(r(0x4010_7053, d, a, ZERO)) }

    // Control, calls and the stack.
    J(to: Block) { terminator, encode(jump(to)), meaning = br(to) }
    Branch(predicate: IntPredicate, a: Gpr, b: Gpr, yes: Block, no: Block) {
        terminator, encode(branch_if(predicate, a, b, yes, no)), meaning = brcond(icmp(predicate, a, b), yes, no),
    }
    BranchOnZero(predicate: IntPredicate, a: Gpr, yes: Block, no: Block) {
        terminator, encode(branch_if(predicate, a, ZERO, yes, no)), meaning = brcond(icmp(predicate, a, 0), yes, no),
    }
    JumpTable(index: Gpr, targets: ..Block) {
        terminator, encode(through_table(index, targets)),
        meaning = { push(G_BRJT, &[], &[&[index.into()], targets].concat()); },
    }
    Jr(address: Gpr, targets: ..Block) { terminator, computed, encode(i(JALR, ZERO, address, 0)) }
    Unreachable() { terminator, cold, encode(word(0xc000_1073)) }
    Unimp() { writes, encode(word(0xc000_1073)) }
    Ebreak() { writes, encode(word(0x0010_0073)) }
    AlignLoop() { writes, encode(nothing()) }
    Ret() { terminator, variadic, encode(ret()), meaning = ret(&[]) }
    CallSymbol(callee: SymbolId) {
        writes, variadic, call, clobbers = VOLATILE, encode(call(Reference::Symbol(callee))),
    }
    CallExternal(callee: External) { writes, variadic, call, clobbers = VOLATILE, encode(call_external(callee)) }
    CallIndirect(callee: Gpr) { writes, variadic, call, clobbers = VOLATILE, encode(i(JALR, RA, callee, 0)) }
    LandingPad(personality: SymbolId) -> (exception: Gpr, selector: Gpr) {
        writes, encode(land(exception, selector, personality)),
    }
    TypeNumber(symbol: SymbolId) -> (d: Gpr) { encode(type_number(d, symbol)) }
    Allocate(size: Gpr, align: Align) -> (d: Gpr) { writes, reserves = S0.register(), encode(allocate(d, size, align)) }
    GetStack() -> (d: Gpr) { writes, reserves = S0.register(), encode(i(ADDI, d, SP, 0)) }
    SetStack(a: Gpr) { writes, reserves = S0.register(), encode(i(ADDI, SP, a, 0)) }
}

/// The classes in the order of the bits that `fclass` sets, from the manual.
const CLASSES: [FpClass; 10] = [
    FpClass::NEGATIVE_INFINITY,
    FpClass::NEGATIVE_NORMAL,
    FpClass::NEGATIVE_SUBNORMAL,
    FpClass::NEGATIVE_ZERO,
    FpClass::POSITIVE_ZERO,
    FpClass::POSITIVE_SUBNORMAL,
    FpClass::POSITIVE_NORMAL,
    FpClass::POSITIVE_INFINITY,
    FpClass::SIGNALING_NAN,
    FpClass::QUIET_NAN,
];

fn classify(m: &mut Machine, x: Value) -> Value {
    let none = m.int(Type::I64, 0);
    (0..)
        .zip(CLASSES)
        .fold(none, |all, (bit, class)| emit!(m, select(is_fpclass(x, class), int(Type::I64, 1 << bit), all)))
}
