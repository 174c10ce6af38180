//! The machine instructions. A row has the fixed bits of the encoding, as the manual lists them, and the meaning.
#![allow(clippy::identity_op, reason = "the templates join fields of which some are zero")]

use crate::emit::{ADDI, BEQ, JALR, Row, word};
use crate::registers::*;
use gisel::IntPredicate::{self, *};
use gisel::dsl::Machine;
use gisel::generic::G_BRJT;
use gisel::native::{Reference, emit::Emit};
use gisel::{Address, Align, Block, External, FloatPredicate, FpClass, SymbolId, Type, Value, emit, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static ROWS: Row => word!;

    // Integers. A name that ends in `w` works on 32 bits, and extends the sign of its result.
    Mv(a: Gpr) -> (d: Gpr) { encode(i(ADDI, d, a, 0)), meaning = a }
    Li(n: i64) -> (d: Gpr) { cheap, encode(constant(d, n)), meaning = immediate(n) }
    for (Op, bits, op) in [
        (Add, 0x33, add), (Sub, 0x4000_0033, sub), (And, 0x7033, and), (Or, 0x6033, or), (Xor, 0x4033, xor),
        (Mul, 0x0200_0033, mul), (Mulh, 0x0200_1033, smulh), (Mulhu, 0x0200_3033, umulh),
    ] {
        Op(a: Gpr, b: Gpr) -> (d: Gpr) { encode(r(bits, d, a, b)), meaning = op(a, b) }
    }
    for (Op, bits, op) in [(Addi, 0x13, add), (Andi, 0x7013, and), (Ori, 0x6013, or), (Xori, 0x4013, xor)] {
        Op(a: Gpr, n: Imm12) -> (d: Gpr) { encode(i(bits, d, a, n.0)), meaning = op(a, immediate(n)) }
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
        Op~i(a: Gpr, n: Imm12) -> (d: Gpr) {
            encode(i(bits - 0x20, d, a, n.0 & 63)), meaning = op(a, and(immediate(n), 63)),
        }
        Op~w(a: Gpr, n: Gpr) -> (d: Gpr) {
            encode(r(bits | 8, d, a, n)), meaning = sext(Type::I64, op(low(Type::I32, a), and(low(Type::I32, n), 31))),
        }
        Op~iw(a: Gpr, n: Imm12) -> (d: Gpr) {
            encode(i(bits - 0x18, d, a, n.0 & 31)),
            meaning = sext(Type::I64, op(low(Type::I32, a), and(low(Type::I32, immediate(n)), 31))),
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

    // Floats. Bit 25 picks double precision, and 7 in bits 12 to 14 the current rounding mode.
    Fmv(a: Fpr) -> (d: Fpr) { encode(r(0x2200_0053, d, a, a)), meaning = a }
    for (P, N, double, size) in [(S, 32, 0, 0x2000), (D, 64, 1 << 25, 0x3000)] {
        Fload~P(m: Address) -> (d: Fpr) {
            reads, encode(load(0x07 | size, d, m)), meaning = self::boxed(read(Type::F~N, m)),
        }
        Fstore~P(m: Address, a: Fpr) { writes, encode(store(0x27 | size, m, a)), meaning = write(m, low(Type::F~N, a)) }
        for (Op, bits, result) in [
            (Fadd, 0x7053, fadd(x, y)), (Fsub, 0x0800_7053, fsub(x, y)), (Fmul, 0x1000_7053, fmul(x, y)),
            (Fdiv, 0x1800_7053, fdiv(x, y)), (Fmin, 0x2800_0053, fminimumnum(x, y)),
            (Fmax, 0x2800_1053, fmaximumnum(x, y)), (Fsgnj, 0x2000_0053, fcopysign(x, y)),
            (Fsgnjn, 0x2000_1053, fcopysign(x, fneg(y))),
            (Fsgnjx, 0x2000_2053, fcopysign(x, bitcast(Type::F~N, xor(to_bits(x), to_bits(y))))),
        ] {
            Op~P(a: Fpr, b: Fpr) -> (d: Fpr) {
                encode(r(bits | double, d, a, b)),
                meaning = { let (x, y) = (self::unboxed(N, a), self::unboxed(N, b)); self::boxed(result) },
            }
        }
        for (Op, bits, Order) in [(Feq, 0xa000_2053, Oeq), (Flt, 0xa000_1053, Olt), (Fle, 0xa000_0053, Ole)] {
            Op~P(a: Fpr, b: Fpr) -> (d: Gpr) {
                encode(r(bits | double, d, a, b)),
                meaning = zext(Type::I64, fcmp(FloatPredicate::Order, self::unboxed(N, a), self::unboxed(N, b))),
            }
        }
        Fmadd~P(a: Fpr, b: Fpr, c: Fpr) -> (d: Fpr) {
            encode(r(0x7043 | double | u32::from(c) << 27, d, a, b)),
            meaning = self::boxed(fma(self::unboxed(N, a), self::unboxed(N, b), self::unboxed(N, c))),
        }
        Fsqrt~P(a: Fpr) -> (d: Fpr) {
            encode(r(0x5800_7053 | double, d, a, ZERO)), meaning = self::boxed(fsqrt(self::unboxed(N, a))),
        }
        Fclass~P(a: Fpr) -> (d: Gpr) {
            encode(r(0xe000_1053 | double, d, a, ZERO)), meaning = self::classify(self::unboxed(N, a)),
        }
        ToBits~P(a: Fpr) -> (d: Gpr) {
            encode(r(0xe000_0053 | double, d, a, ZERO)), meaning = resize(Type::I64, low(Type::I~N, a), true),
        }
        FromBits~P(a: Gpr) -> (d: Fpr) {
            encode(r(0xf000_0053 | double, d, a, ZERO)), meaning = self::boxed(low(Type::F~N, a)),
        }
        for (Int, kind, ty, sign, highest) in [
            (W, 0u32, I32, si, i32::MAX.into()), (Wu, 1u32, I32, ui, -1), (L, 2u32, I64, si, i64::MAX),
            (Lu, 3u32, I64, ui, -1),
        ] {
            /// It saturates, and a NaN gives the highest number.
            To~Int~P(a: Fpr) -> (d: Gpr) {
                encode(r(0xc000_1053 | double, d, a, kind)),
                meaning = {
                    let x = self::unboxed(N, a);
                    resize(Type::I64, select(isnan(x), int(Type::ty, highest), fpto~sign~_sat(Type::ty, x)), true)
                },
            }
            From~Int~P(a: Gpr) -> (d: Fpr) {
                encode(r(0xd000_7053 | double, d, a, kind)),
                meaning = self::boxed(sign~tofp(Type::F~N, low(Type::ty, a))),
            }
        }
    }
    Widen(a: Fpr) -> (d: Fpr) { encode(r(0x4200_0053, d, a, ZERO)), meaning = fpext(Type::F64, self::unboxed(32, a)) }
    Narrow(a: Fpr) -> (d: Fpr) { encode(r(0x4010_7053, d, a, ZERO)), meaning = self::boxed(fptrunc(Type::F32, a)) }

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

/// The register that holds the float `x`. An f32 is NaN-boxed: it has ones above it.
fn boxed(m: &mut Machine, x: Value) -> Value {
    if m.ty(x) == Type::F32 { emit!(m, build_vector(&[x, int(Type::F32, -1)])) } else { x }
}

/// The float of so many bits in `register`. An f32 that is not NaN-boxed counts as the canonical NaN.
fn unboxed(m: &mut Machine, bits: u32, register: Value) -> Value {
    if bits == 64 {
        return register;
    }
    let is_boxed = emit!(m, icmp(Eq, lane(bitcast(Type::I32.vector(2), register), 1), -1));
    emit!(m, select(is_boxed, low(Type::F32, register), f64::NAN))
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
