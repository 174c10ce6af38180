//! The instructions of LLVM 3.7 that DXIL allows, with their words in text and their numbers in bitcode.

use super::{Math, Ssa};
use crate::bitcode::{FIRST_INT_PREDICATE, Operator};
use crate::emit::operands::divisor;
use crate::emit::{Row, flow, plain};
use crate::flags::ShaderFlags;
use gisel::generic::G_SWITCH;
use gisel::{AtomicOp, Block, FloatPredicate, IntPredicate, Operand, SymbolId, instructions};

const NONE: ShaderFlags = ShaderFlags::empty();
const EXTENDED: ShaderFlags = ShaderFlags::DOUBLE_EXTENSIONS;

instructions! {
    pub static LLVM: Row => op!;

    /// A constant of the result's type. Like the next, it takes no instruction.
    Literal(bits: i64) -> (d: Ssa) {
        encode = plain::literal(d, Some(bits)),
        meaning = low(result_type(), immediate(bits)),
    }
    Undefined() -> (d: Ssa) { encode = plain::literal(d, None), meaning = undefined(result_type()) }

    for (Op, word, number) in [
        (Add, add, 0), (Sub, sub, 1), (Mul, mul, 2), (URem, urem, 5), (SRem, srem, 6),
        (Shl, shl, 7), (LShr, lshr, 8), (AShr, ashr, 9), (And, and, 10), (Or, or, 11), (Xor, xor, 12),
    ] {
        Op(a: Ssa, b: Ssa) -> (d: Ssa) {
            encode = plain::binary(d, Operator::new(stringify!(word), number), a, b, Math::Precise, NONE),
            meaning = word(a, b),
        }
    }
    for (Op, word, number) in [(UDiv, udiv, 3), (SDiv, sdiv, 4)] {
        Op(a: Ssa, b: Ssa) -> (d: Ssa) {
            encode = plain::binary(d, Operator::new(stringify!(word), number), a, divisor(b), Math::Precise, NONE),
            meaning = word(a, b),
        }
    }
    for (Op, word, number, demands) in [
        (FAdd, fadd, 0, NONE), (FSub, fsub, 1, NONE), (FMul, fmul, 2, NONE), (FDiv, fdiv, 4, EXTENDED),
        (FRem, frem, 6, NONE),
    ] {
        Op(a: Ssa, b: Ssa, math: Math) -> (d: Ssa) {
            encode = plain::binary(d, Operator::new(stringify!(word), number), a, b, math, demands),
            meaning = word(a, b),
        }
    }
    for (Op, word, number, demands) in [
        (Trunc, trunc, 0, NONE), (ZExt, zext, 1, NONE), (SExt, sext, 2, NONE), (FPToUI, fptoui, 3, EXTENDED),
        (FPToSI, fptosi, 4, EXTENDED), (UIToFP, uitofp, 5, EXTENDED), (SIToFP, sitofp, 6, EXTENDED),
        (FPTrunc, fptrunc, 7, NONE), (FPExt, fpext, 8, NONE), (BitCast, bitcast, 11, NONE),
    ] {
        Op(a: Ssa) -> (d: Ssa) {
            encode = plain::cast(d, Operator::new(stringify!(word), number), a, demands),
            meaning = word(result_type(), a),
        }
    }
    FCmp(predicate: FloatPredicate, a: Ssa, b: Ssa) -> (d: Ssa) {
        encode = plain::compare(d, predicate as u8, a, b),
        meaning = fcmp(predicate, a, b),
    }
    ICmp(predicate: IntPredicate, a: Ssa, b: Ssa) -> (d: Ssa) {
        encode = plain::compare(d, FIRST_INT_PREDICATE + predicate as u8, a, b),
        meaning = icmp(predicate, a, b),
    }
    Select(condition: Ssa, yes: Ssa, no: Ssa) -> (d: Ssa) {
        encode = plain::select(d, condition, yes, no),
        meaning = select(condition, yes, no),
    }
    ExtractValue(record: Ssa, at: u8) -> (d: Ssa) { encode = plain::extract(d, record, at) }

    GetElementPtr(array: SymbolId, index: Ssa) -> (d: Ssa) { encode = plain::element(d, array, index) }
    Load(address: Ssa) -> (d: Ssa) { reads, encode = plain::load(d, address) }
    Store(address: Ssa, value: Ssa) { writes, encode = plain::store(address, value) }
    AtomicRmw(op: AtomicOp, address: Ssa, value: Ssa) -> (d: Ssa) {
        reads, writes,
        encode = plain::update(d, op, address, value),
    }
    CmpXchg(address: Ssa, expected: Ssa, new: Ssa) -> (d: Ssa) {
        reads, writes,
        encode = plain::exchange(d, address, expected, new),
    }

    Br(to: Block) { terminator, encode = flow::jump(to), meaning = br(to) }
    CondBr(condition: Ssa, yes: Block, no: Block) {
        terminator,
        encode = flow::branch(condition, yes, no),
        meaning = brcond(condition, yes, no),
    }
    Switch(value: Ssa, default: Block, cases: ..(i32, Block)) {
        terminator,
        encode = flow::switch(value, default, cases),
        meaning = { push(G_SWITCH, &[], &[&[value.into(), Operand::Block(default)], cases].concat()); },
    }
    Ret() { terminator, encode = flow::leave() }
}
