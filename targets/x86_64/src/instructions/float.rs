//! Scalar floats in XMM registers. The bits above a scalar are unspecified.

use super::semantics;
use crate::emit::{Encoder, Row, asm, jumps, transfers};
use crate::features::{AVX512DQ, AVX512F, EVEX, F16C, FMA, SSE4_1};
use crate::registers::*;
use gisel::{Address, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static FLOAT: Row => asm!;

    for (N, s, scalar, packed, W) in [
        (32, ss, "(E)VEX.LIG.F3.0F.WIG/W0", "(E)VEX.LIG.0F.WIG/W0", "W0"),
        (64, sd, "(E)VEX.LIG.F2.0F.WIG/W1", "(E)VEX.LIG.66.0F.WIG/W1", "W1"),
    ] {
        LoadF~N(m: Address) -> (d: Xmm) {
            reads,
            extended = AVX512F,
            loads = N,
            encode = transfers::load_scalar(N, d, m),
            meaning = zext(Type::I128, read(Type::int(N), m)),
        }
        StoreF~N(m: Address, a: Xmm) {
            writes,
            extended = AVX512F,
            encode = transfers::store_scalar(N, m, a),
            meaning = semantics::store(N, m, a),
        }
        ToXmm~N(a: Gpr) -> (d: Xmm) {
            extended = AVX512F,
            encode = transfers::from_general(N, d, a.into()),
            meaning = zext(Type::I128, semantics::movzx(N, a)),
        }
        FromXmm~N(a: Xmm) -> (d: Gpr) {
            extended = AVX512F,
            encode = transfers::to_general(N, d.into(), a),
            meaning = semantics::movzx(N, a),
        }
        /// Its mask passes through `k0`.
        Fpclass~N(x: Xmm, categories: u8) -> (d: Gpr) {
            needs = AVX512DQ,
            extended = AVX512F,
            encode(
                "EVEX.LIG.66.0F3A" W "67 /r ib", reg = 0, rm = x, imm = categories;
                "VEX.L0.0F.W0 93 /r", reg = d, rm = 0
            ),
            meaning = zext(Type::I64, semantics::has_class(low(Type::int(N), x), categories)),
        }

        for (Op, op, commutes, code, computed) in [
            // The operands of these two may change places, so the bits above the result are those of either.
            (Add, add, true, "58 /r", fadd(low(Type::F~N, a), low(Type::F~N, b))),
            (Mul, mul, true, "59 /r", fmul(low(Type::F~N, a), low(Type::F~N, b))),
            (Sub, sub, false, "5C /r", semantics::sub~s(a, b)),
            (Div, div, false, "5E /r", semantics::div~s(a, b)),
            (Min, min, false, "5D /r", semantics::min~s(a, b)),
            (Max, max, false, "5F /r", semantics::max~s(a, b)),
        ] {
            Op~F~N(a: Xmm, b: Xmm | Op~F~N~m) -> (d: Xmm = a) {
                commutative = commutes,
                relaxed,
                extended = AVX512F,
                encode(vex(scalar code, reg = d, vvvv = a, rm = b) else op~s Rx(d), Rx(b)),
                meaning = computed,
            }
            Op~F~N~m(a: Xmm, m: Address) -> (d: Xmm = a) {
                reads,
                relaxed,
                extended = AVX512F,
                encode(vex(scalar code, reg = d, vvvv = a, rm = m, bytes = N / 8) else op~s Rx(d), [m]),
                meaning = semantics::op~s(a, m),
            }
        }
        SqrtF~N(a: Xmm) -> (d: Xmm = a) {
            relaxed,
            extended = AVX512F,
            encode(vex(scalar "51 /r", reg = d, vvvv = a, rm = a) else sqrt~s Rx(d), Rx(d)),
            meaning = semantics::merged(a, fsqrt(low(Type::F~N, a))),
        }
        FmaF~N(a: Xmm, b: Xmm, c: Xmm | Address) -> (d: Xmm = a) {
            needs = FMA,
            extended = AVX512F,
            memory_bits = N,
            encode("(E)VEX.LIG.66.0F38" W "A9 /r", reg = d, vvvv = b, rm = c, bytes = N / 8),
            meaning = semantics::merged(a, fma(low(Type::F~N, a), low(Type::F~N, b), low(Type::F~N, c))),
        }
        for (Op, op, code) in [(Fma, fma, "B9 /r"), (Fms, fms, "BB /r"), (Fnma, fnma, "BD /r"), (Fnms, fnms, "BF /r")] {
            Op~IntoF~N(c: Xmm, a: Xmm, b: Xmm | Address) -> (d: Xmm = c) {
                needs = FMA,
                extended = AVX512F,
                memory_bits = N,
                encode("(E)VEX.LIG.66.0F38" W code, reg = d, vvvv = a, rm = b, bytes = N / 8),
                meaning = semantics::merged(c, semantics::op(low(Type::F~N, a), low(Type::F~N, b), low(Type::F~N, c))),
            }
        }
        for (Op, op, code) in [(Ucomi, ucomi, "2E /r"), (Comi, comi, "2F /r")] {
            Op~N(a: Xmm, b: Xmm | Address) {
                relaxed,
                extended = AVX512F,
                memory_bits = N,
                encode(vex(packed code, reg = a, rm = b, bytes = N / 8) else op~s Rx(a), Rx(b)),
                meaning = semantics::compare_floats(Type::F~N, a, b),
            }
        }
        for (M, R, WIDTH) in [(32, Rd, "W0"), (64, Rq, "W1")] {
            FromInt~M~F~N(a: Gpr) -> (d: Xmm) {
                extended = EVEX,
                encode = transfers::after_clearing(d, |e: &mut Encoder| {
                    asm!(e; vex(scalar WIDTH "2A /r", reg = d, vvvv = d, rm = a) else cvtsi2~s Rx(d), R(a))
                }),
                meaning = semantics::alone(sitofp(Type::F~N, low(Type::I~M, a))),
            }
            Truncate~M~F~N(a: Xmm) -> (d: Gpr) {
                extended = AVX512F,
                encode(vex(scalar WIDTH "2C /r", reg = d, rm = a) else cvtt~s~2~si R(d), Rx(a)),
                meaning = semantics::to_integer(M, low(Type::F~N, a)),
            }
            Rint~M~F~N(a: Xmm) -> (d: Gpr) {
                extended = AVX512F,
                encode(vex(scalar WIDTH "2D /r", reg = d, rm = a) else cvt~s~2~si R(d), Rx(a)),
                meaning = semantics::to_integer(M, frint(low(Type::F~N, a))),
            }
        }
    }
    for (N, op, code) in [
        (32, roundss, "VEX.LIG.66.0F3A.WIG 0A /r ib"), (64, roundsd, "VEX.LIG.66.0F3A.WIG 0B /r ib"),
    ] {
        RoundF~N(a: Xmm, mode: u8) -> (d: Xmm = a) {
            relaxed,
            needs = SSE4_1,
            encode(vex(code, reg = d, vvvv = a, rm = a, imm = mode) else op Rx(d), Rx(d), BYTE mode as i8),
            meaning = semantics::merged(a, semantics::round(low(Type::F~N, a), mode)),
        }
    }
    for (Op, op, code, converted) in [
        (Cvtss2sd, cvtss2sd, "(E)VEX.LIG.F3.0F.WIG/W0 5A /r", fpext(Type::F64, low(Type::F32, a))),
        (Cvtsd2ss, cvtsd2ss, "(E)VEX.LIG.F2.0F.WIG/W1 5A /r", fptrunc(Type::F32, low(Type::F64, a))),
    ] {
        Op(a: Xmm) -> (d: Xmm = a) {
            relaxed,
            extended = AVX512F,
            encode(vex(code, reg = d, vvvv = a, rm = a) else op Rx(d), Rx(d)),
            meaning = semantics::merged(a, converted),
        }
    }
    Cvtph2ps(a: Xmm) -> (d: Xmm) {
        needs = F16C,
        encode("VEX.128.66.0F38.W0 13 /r", reg = d, rm = a),
        meaning = semantics::cvtph2ps(a),
    }
    /// It rounds in the current mode.
    Cvtps2ph(a: Xmm) -> (d: Xmm) {
        needs = F16C,
        encode("VEX.128.66.0F3A.W0 1D /r ib", reg = a, rm = d, imm = 4),
        meaning = semantics::cvtps2ph(a),
    }
    CmovXmm(no: Xmm, yes: Xmm, condition: Cond) -> (d: Xmm = no) {
        extended = EVEX,
        encode = jumps::only_if(condition, |e: &mut Encoder| {
            asm!(e; vex("(E)VEX.0F.WIG 28 /r", bits = 128, reg = d, rm = yes) else movaps Rx(d), Rx(yes))
        }),
        meaning = semantics::move_if(condition, yes, no),
    }
}
