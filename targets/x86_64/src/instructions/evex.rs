//! The arithmetic that only AVX-512 has.

use super::{broadcast_lane, semantics};
use crate::emit::{Row, asm};
use crate::features::*;
use crate::registers::*;
use gisel::instructions;

instructions! {
    /// The rows, for the encoder.
    pub static EVEX_ROWS: Row => asm!;

    for (N, Class, LENGTH) in [(128, Xmm, AVX512VL), (256, Ymm, AVX512VL), (512, Zmm, AVX512F)] {
        for (Op, op, FEATURE, commutes, lane, code) in [
            (Pminsq, pminsq, AVX512F, true, 64, "EVEX.66.0F38.W1 39 /r"),
            (Pminuq, pminuq, AVX512F, true, 64, "EVEX.66.0F38.W1 3B /r"),
            (Pmaxsq, pmaxsq, AVX512F, true, 64, "EVEX.66.0F38.W1 3D /r"),
            (Pmaxuq, pmaxuq, AVX512F, true, 64, "EVEX.66.0F38.W1 3F /r"),
            (Pmullq, pmullq, AVX512DQ, true, 64, "EVEX.66.0F38.W1 40 /r"),
            (Psravq, psravq, AVX512F, false, 64, "EVEX.66.0F38.W1 46 /r"),
            (Psllvw, psllvw, AVX512BW, false, 16, "EVEX.66.0F38.W1 12 /r"),
            (Psrlvw, psrlvw, AVX512BW, false, 16, "EVEX.66.0F38.W1 10 /r"),
            (Psravw, psravw, AVX512BW, false, 16, "EVEX.66.0F38.W1 11 /r"),
            (Prolvd, prolvd, AVX512F, false, 32, "EVEX.66.0F38.W0 15 /r"),
            (Prolvq, prolvq, AVX512F, false, 64, "EVEX.66.0F38.W1 15 /r"),
            (Prorvd, prorvd, AVX512F, false, 32, "EVEX.66.0F38.W0 14 /r"),
            (Prorvq, prorvq, AVX512F, false, 64, "EVEX.66.0F38.W1 14 /r"),
        ] {
            Op~N(a: Class, b: Class | Address) -> (d: Class) {
                commutative = commutes,
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                masked = (Mask, lane),
                broadcast = broadcast_lane(FEATURE, lane),
                encode(code, bits = N, reg = d, vvvv = a, rm = b),
                meaning = semantics::op(a, b),
            }
        }
        for (Op, op, FEATURE, lane, code) in [
            (Pabsq, pabsq, AVX512F, 64, "EVEX.66.0F38.W1 1F /r"),
            (Plzcntd, plzcntd, AVX512CD, 32, "EVEX.66.0F38.W0 44 /r"),
            (Plzcntq, plzcntq, AVX512CD, 64, "EVEX.66.0F38.W1 44 /r"),
            (Popcntb, popcntb, BITALG, 8, "EVEX.66.0F38.W0 54 /r"),
            (Popcntw, popcntw, BITALG, 16, "EVEX.66.0F38.W1 54 /r"),
            (Popcntd, popcntd, VPOPCNTDQ, 32, "EVEX.66.0F38.W0 55 /r"),
            (Popcntq, popcntq, VPOPCNTDQ, 64, "EVEX.66.0F38.W1 55 /r"),
            (Cvtudq2ps, cvtudq2ps, AVX512F, 32, "EVEX.F2.0F.W0 7A /r"),
            (Cvttps2udq, cvttps2udq, AVX512F, 32, "EVEX.0F.W0 78 /r"),
            (Cvtqq2pd, cvtqq2pd, AVX512DQ, 64, "EVEX.F3.0F.W1 E6 /r"),
            (Cvtuqq2pd, cvtuqq2pd, AVX512DQ, 64, "EVEX.F3.0F.W1 7A /r"),
            (Cvttpd2qq, cvttpd2qq, AVX512DQ, 64, "EVEX.66.0F.W1 7A /r"),
            (Cvttpd2uqq, cvttpd2uqq, AVX512DQ, 64, "EVEX.66.0F.W1 78 /r"),
        ] {
            Op~N(a: Class | Address) -> (d: Class) {
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                masked = (Mask, lane),
                encode(code, bits = N, reg = d, rm = a),
                meaning = semantics::op(a),
            }
        }
        for (Op, op, lane, code) in [
            (Psraq, psraq, 64, "EVEX.66.0F.W1 72 /4 ib"),
            (Prold, prold, 32, "EVEX.66.0F.W0 72 /1 ib"),
            (Prolq, prolq, 64, "EVEX.66.0F.W1 72 /1 ib"),
        ] {
            Op~N~i(a: Class | Address, n: u8) -> (d: Class) {
                needs = LENGTH,
                extended = AVX512F,
                masked = (Mask, lane),
                encode(code, bits = N, vvvv = d, rm = a, imm = n),
                meaning = semantics::op(a, immediate(n)),
            }
        }
        Psraq~N(a: Class, count: Xmm) -> (d: Class) {
            needs = LENGTH,
            extended = AVX512F,
            masked = (Mask, 64),
            encode("EVEX.66.0F.W1 E2 /r", bits = N, reg = d, vvvv = a, rm = count),
            meaning = semantics::psraq(a, count),
        }
        // `a` is the half that moves into the result: the high one to the left, and the low one to the right.
        for (Op, op, lane, code) in [
            (Pshldvw, pshldvw, 16, "EVEX.66.0F38.W1 70 /r"),
            (Pshldvd, pshldvd, 32, "EVEX.66.0F38.W0 71 /r"),
            (Pshldvq, pshldvq, 64, "EVEX.66.0F38.W1 71 /r"),
            (Pshrdvw, pshrdvw, 16, "EVEX.66.0F38.W1 72 /r"),
            (Pshrdvd, pshrdvd, 32, "EVEX.66.0F38.W0 73 /r"),
            (Pshrdvq, pshrdvq, 64, "EVEX.66.0F38.W1 73 /r"),
        ] {
            Op~N(a: Class, b: Class, counts: Class | Address) -> (d: Class = a) {
                needs = LENGTH && VBMI2,
                extended = AVX512F,
                masked = (Mask, lane),
                encode(code, bits = N, reg = d, vvvv = b, rm = counts),
                meaning = semantics::op(a, b, counts),
            }
        }
        /// For each bit, the bit of `table` that those of the three operands number.
        Pternlogd~N(a: Class, b: Class, c: Class | Address, table: u8) -> (d: Class = a) {
            needs = LENGTH,
            extended = AVX512F,
            masked = (Mask, 32),
            broadcast = 32,
            encode("EVEX.66.0F3A.W0 25 /r ib", bits = N, reg = d, vvvv = b, rm = c, imm = table),
            meaning = semantics::pternlogd(a, b, c, table),
        }
    }
}
