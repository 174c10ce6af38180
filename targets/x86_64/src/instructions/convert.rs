//! The instructions that change the width or the kind of lanes. A number in a name is that of the wider register's
//! bits.

use super::semantics;
use crate::emit::{Row, asm};
use crate::features::*;
use crate::registers::*;
use gisel::{Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static CONVERT: Row => asm!;

    for (sizes, from, to, Widest, WIDEST, unsigned, signed) in [
        (bw, 8, 16, Ymm, AVX512BW, "30 /r", "20 /r"),
        (bd, 8, 32, Xmm, AVX512F, "31 /r", "21 /r"),
        (bq, 8, 64, Xmm, AVX512F, "32 /r", "22 /r"),
        (wd, 16, 32, Ymm, AVX512F, "33 /r", "23 /r"),
        (wq, 16, 64, Xmm, AVX512F, "34 /r", "24 /r"),
        (dq, 32, 64, Ymm, AVX512F, "35 /r", "25 /r"),
    ] {
        for (Op, op, is_signed, code) in [(Pmovzx, pmovzx, false, unsigned), (Pmovsx, pmovsx, true, signed)] {
            Op~sizes~128(a: Xmm | Address) -> (d: Xmm) {
                relaxed,
                needs = SSE4_1,
                extended = EVEX,
                masked = (Mask, to),
                memory_bits = 128 / to * from,
                encode(
                    vex("(E)VEX.66.0F38.W0" code, bits = 128, reg = d, rm = a, bytes = 16 / (to / from))
                    else op~sizes Rx(d), Rx(a)
                ),
                meaning = semantics::extend(128, Type::int(to), Type::int(from), a, is_signed),
            }
            for (N, From, To, FEATURE, EXTENDED) in [(256, Xmm, Ymm, AVX2, EVEX), (512, Widest, Zmm, WIDEST, AVX512F)] {
                Op~sizes~N(a: From | Address) -> (d: To) {
                    needs = FEATURE,
                    extended = EXTENDED,
                    masked = (Mask, to),
                    memory_bits = N / to * from,
                    encode("(E)VEX.66.0F38.W0" code, bits = N, reg = d, rm = a, bytes = N / to * from / 8),
                    meaning = semantics::extend(N, Type::int(to), Type::int(from), a, is_signed),
                }
            }
        }
    }
    for (Op, N, From, To, from, to, FEATURES, code) in [
        (Pmovwb256, 256, Ymm, Xmm, 16, 8, AVX512VL && AVX512BW, "30 /r"),
        (Pmovdw256, 256, Ymm, Xmm, 32, 16, AVX512VL, "33 /r"),
        (Pmovqd256, 256, Ymm, Xmm, 64, 32, AVX512VL, "35 /r"),
        (Pmovwb512, 512, Zmm, Ymm, 16, 8, AVX512BW, "30 /r"),
        (Pmovdb512, 512, Zmm, Xmm, 32, 8, AVX512F, "31 /r"),
        (Pmovdw512, 512, Zmm, Ymm, 32, 16, AVX512F, "33 /r"),
        (Pmovqw512, 512, Zmm, Xmm, 64, 16, AVX512F, "34 /r"),
        (Pmovqd512, 512, Zmm, Ymm, 64, 32, AVX512F, "35 /r"),
    ] {
        Op(a: From) -> (d: To) {
            needs = FEATURES,
            extended = AVX512F,
            masked = (Mask, to),
            encode("EVEX.F3.0F38.W0" code, bits = N, reg = a, rm = d),
            meaning = trunc(Type::int(to).vector(N / from), semantics::lanes_of(Type::int(from), a)),
        }
    }

    for (Op, op, code) in [
        (Cvtps2pd, cvtps2pd, "(E)VEX.0F.WIG/W0 5A /r"), (Cvtdq2pd, cvtdq2pd, "(E)VEX.F3.0F.WIG/W0 E6 /r"),
    ] {
        Op~128(a: Xmm | Address) -> (d: Xmm) {
            relaxed,
            extended = EVEX,
            memory_bits = 64,
            encode(vex(code, bits = 128, reg = d, rm = a, bytes = 8) else op Rx(d), Rx(a)),
            meaning = semantics::op(128, a),
        }
        for (N, From, To, EXTENDED) in [(256, Xmm, Ymm, EVEX), (512, Ymm, Zmm, AVX512F)] {
            Op~N(a: From | Address) -> (d: To) {
                extended = EXTENDED,
                masked = (Mask, 64),
                encode(code, bits = N, reg = d, rm = a, bytes = N / 16),
                meaning = semantics::op(N, a),
            }
        }
    }
    for (Op, Wide, op, code) in [
        (Cvtpd2ps, Vcvtpd2ps, cvtpd2ps, "(E)VEX.66.0F.WIG/W1 5A /r"),
        (Cvttpd2dq, Vcvttpd2dq, cvttpd2dq, "(E)VEX.66.0F.WIG/W1 E6 /r"),
    ] {
        Op(a: Xmm | Address) -> (d: Xmm) {
            relaxed,
            extended = EVEX,
            encode(vex(code, bits = 128, reg = d, rm = a) else op Rx(d), Rx(a)),
            meaning = semantics::op(a),
        }
        for (Name, N, From, To, EXTENDED) in [(Wide, 256, Ymm, Xmm, EVEX), (Op~512, 512, Zmm, Ymm, AVX512F)] {
            Name(a: From | Address) -> (d: To) {
                extended = EXTENDED,
                masked = (Mask, 32),
                encode(code, bits = N, reg = d, rm = a),
                meaning = semantics::op(a),
            }
        }
    }
    for (N, Half, Whole, EXTENDED, LENGTH) in [(256, Xmm, Ymm, EVEX, AVX512VL), (512, Ymm, Zmm, AVX512F, AVX512F)] {
        FromHalves~N(a: Half | Address) -> (d: Whole) {
            needs = F16C,
            extended = EXTENDED,
            masked = (Mask, 32),
            encode("(E)VEX.66.0F38.W0 13 /r", bits = N, reg = d, rm = a, bytes = N / 16),
            meaning = fpext(Type::F32.vector(N / 32), semantics::lanes_of(Type::F16, a)),
        }
        /// It rounds in the current mode.
        ToHalves~N(a: Whole) -> (d: Half) {
            needs = F16C,
            extended = EXTENDED,
            masked = (Mask, 16),
            encode("(E)VEX.66.0F3A.W0 1D /r ib", bits = N, reg = a, rm = d, imm = 4),
            meaning = fptrunc(Type::F16.vector(N / 32), semantics::lanes_of(Type::F32, a)),
        }
        for (Op, op, From, To, lane, size, FEATURE, code) in [
            (Cvtudq2pd, cvtudq2pd, Half, Whole, 64, N / 16, AVX512F, "EVEX.F3.0F.W0 7A /r"),
            (Cvttps2qq, cvttps2qq, Half, Whole, 64, N / 16, AVX512DQ, "EVEX.66.0F.W0 7A /r"),
            (Cvttps2uqq, cvttps2uqq, Half, Whole, 64, N / 16, AVX512DQ, "EVEX.66.0F.W0 78 /r"),
            (Cvttpd2udq, cvttpd2udq, Whole, Half, 32, N / 8, AVX512F, "EVEX.0F.W1 78 /r"),
            (Cvtqq2ps, cvtqq2ps, Whole, Half, 32, N / 8, AVX512DQ, "EVEX.0F.W1 5B /r"),
            (Cvtuqq2ps, cvtuqq2ps, Whole, Half, 32, N / 8, AVX512DQ, "EVEX.F2.0F.W1 7A /r"),
        ] {
            Op~N(a: From | Address) -> (d: To) {
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                masked = (Mask, lane),
                encode(code, bits = N, reg = d, rm = a, bytes = size),
                meaning = semantics::op(a),
            }
        }
    }
}
