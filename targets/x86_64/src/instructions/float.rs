//! Scalar floats in XMM registers. The bits above a scalar are unspecified.

use super::semantics;
use crate::emit::{Encoder, Row, asm, jumps, sequences};
use crate::features::{AVX512DQ, F16C, FMA, SSE4_1};
use crate::registers::*;
use gisel::{Address, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static FLOAT: Row => asm!;

    for (N, R, mov, double) in [(32, Rd, movd, false), (64, Rq, movq, true)] {
        LoadF~N(m: Address) -> (d: Xmm) {
            reads,
            encode(mov Rx(d), [m]),
            meaning = zext(Type::I128, read(Type::int(N), m)),
        }
        StoreF~N(m: Address, a: Xmm) { writes, encode(mov [m], Rx(a)), meaning = semantics::store(N, m, a) }
        ToXmm~N(a: Gpr) -> (d: Xmm) { encode(mov Rx(d), R(a)), meaning = zext(Type::I128, semantics::movzx(N, a)) }
        FromXmm~N(a: Xmm) -> (d: Gpr) { encode(mov R(d), Rx(a)), meaning = semantics::movzx(N, a) }
        Fpclass~N(x: Xmm, categories: u8) -> (d: Gpr) {
            needs = AVX512DQ,
            encode = sequences::classify(d, x, double, categories),
            meaning = semantics::classify(N, x, categories),
        }
    }
    for (N, s) in [(32, ss), (64, sd)] {
        for (Op, op) in [(Add, add), (Mul, mul)] {
            // Its operands may change places, so the bits above the result are those of either.
            Op~F~N(a: Xmm, b: Xmm | Op~F~N~m) -> (d: Xmm = a) {
                commutative,
                encode(op~s Rx(d), Rx(b)),
                meaning = f~op(low(Type::F~N, a), low(Type::F~N, b)),
            }
        }
        for (Op, op) in [(Sub, sub), (Div, div), (Min, min), (Max, max)] {
            Op~F~N(a: Xmm, b: Xmm | Op~F~N~m) -> (d: Xmm = a) {
                encode(op~s Rx(d), Rx(b)),
                meaning = semantics::op~s(a, b),
            }
        }
        for (Op, op) in [(Add, add), (Sub, sub), (Mul, mul), (Div, div), (Min, min), (Max, max)] {
            Op~F~N~m(a: Xmm, m: Address) -> (d: Xmm = a) {
                reads,
                encode(op~s Rx(d), [m]),
                meaning = semantics::op~s(a, m),
            }
        }
        SqrtF~N(a: Xmm) -> (d: Xmm = a) {
            encode(sqrt~s Rx(d), Rx(d)),
            meaning = semantics::merged(a, fsqrt(low(Type::F~N, a))),
        }
        RoundF~N(a: Xmm, mode: u8) -> (d: Xmm = a) {
            needs = SSE4_1,
            encode(round~s Rx(d), Rx(d), BYTE mode as i8),
            meaning = semantics::merged(a, semantics::round(low(Type::F~N, a), mode)),
        }
        FmaF~N(a: Xmm, b: Xmm, c: Xmm) -> (d: Xmm = a) {
            needs = FMA,
            encode(vfmadd213~s Rx(d), Rx(b), Rx(c)),
            meaning = semantics::merged(a, fma(low(Type::F~N, a), low(Type::F~N, b), low(Type::F~N, c))),
        }
        Ucomi~N(a: Xmm, b: Xmm) { encode(ucomi~s Rx(a), Rx(b)), meaning = semantics::compare_floats(Type::F~N, a, b) }
        Comi~N(a: Xmm, b: Xmm) { encode(comi~s Rx(a), Rx(b)), meaning = semantics::compare_floats(Type::F~N, a, b) }
        for (M, R) in [(32, Rd), (64, Rq)] {
            // Clearing the register first keeps the conversion from waiting for its old value.
            FromInt~M~F~N(a: Gpr) -> (d: Xmm) {
                encode(xorps Rx(d), Rx(d); cvtsi2~s Rx(d), R(a)),
                meaning = semantics::alone(sitofp(Type::F~N, low(Type::I~M, a))),
            }
            Truncate~M~F~N(a: Xmm) -> (d: Gpr) {
                encode(cvtt~s~2~si R(d), Rx(a)),
                meaning = semantics::to_integer(M, low(Type::F~N, a)),
            }
            Rint~M~F~N(a: Xmm) -> (d: Gpr) {
                encode(cvt~s~2~si R(d), Rx(a)),
                meaning = semantics::to_integer(M, frint(low(Type::F~N, a))),
            }
        }
    }
    Cvtss2sd(a: Xmm) -> (d: Xmm = a) {
        encode(cvtss2sd Rx(d), Rx(d)),
        meaning = semantics::merged(a, fpext(Type::F64, low(Type::F32, a))),
    }
    Cvtsd2ss(a: Xmm) -> (d: Xmm = a) {
        encode(cvtsd2ss Rx(d), Rx(d)),
        meaning = semantics::merged(a, fptrunc(Type::F32, low(Type::F64, a))),
    }
    Cvtph2ps(a: Xmm) -> (d: Xmm) { needs = F16C, encode(vcvtph2ps Rx(d), Rx(a)), meaning = semantics::cvtph2ps(a) }
    /// It rounds in the current mode.
    Cvtps2ph(a: Xmm) -> (d: Xmm) { needs = F16C, encode(vcvtps2ph Rx(d), Rx(a), 4), meaning = semantics::cvtps2ph(a) }
    CmovXmm(no: Xmm, yes: Xmm, condition: Cond) -> (d: Xmm = no) {
        encode = jumps::only_if(condition, |e: &mut Encoder| asm!(e; movaps Rx(d), Rx(yes))),
        meaning = semantics::move_if(condition, yes, no),
    }
}
