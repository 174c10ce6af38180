//! The instructions that move lanes.

use super::semantics;
use crate::emit::{Row, asm};
use crate::features::*;
use crate::registers::*;
use gisel::{Address, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static LANES: Row => asm!;

    for (Op, op, WIDEST, lane, code) in [
        (Punpcklbw, punpcklbw, AVX512BW, 8, "(E)VEX.66.0F.WIG 60 /r"),
        (Punpckhbw, punpckhbw, AVX512BW, 8, "(E)VEX.66.0F.WIG 68 /r"),
        (Punpcklwd, punpcklwd, AVX512BW, 16, "(E)VEX.66.0F.WIG 61 /r"),
        (Punpckhwd, punpckhwd, AVX512BW, 16, "(E)VEX.66.0F.WIG 69 /r"),
        (Punpckldq, punpckldq, AVX512F, 32, "(E)VEX.66.0F.WIG/W0 62 /r"),
        (Punpckhdq, punpckhdq, AVX512F, 32, "(E)VEX.66.0F.WIG/W0 6A /r"),
        (Punpcklqdq, punpcklqdq, AVX512F, 64, "(E)VEX.66.0F.WIG/W1 6C /r"),
        (Punpckhqdq, punpckhqdq, AVX512F, 64, "(E)VEX.66.0F.WIG/W1 6D /r"),
    ] {
        Op(a: Xmm, b: Xmm | Address) -> (d: Xmm = a) {
            relaxed,
            extended = EVEX,
            masked = (Mask, lane),
            encode(vex(code, bits = 128, reg = d, vvvv = a, rm = b) else op Rx(d), Rx(b)),
            meaning = semantics::op(a, b),
        }
        for (N, Class, FEATURE, EXTENDED) in [(256, Ymm, AVX2, EVEX), (512, Zmm, WIDEST, AVX512F)] {
            Op~N(a: Class, b: Class | Address) -> (d: Class) {
                needs = FEATURE,
                extended = EXTENDED,
                masked = (Mask, lane),
                encode(code, bits = N, reg = d, vvvv = a, rm = b),
                meaning = semantics::op(a, b),
            }
        }
    }
    for (Op, op, WIDEST, lane, code) in [
        (Pshufd, pshufd, AVX512F, 32, "(E)VEX.66.0F.WIG/W0 70 /r ib"),
        (Pshuflw, pshuflw, AVX512BW, 16, "(E)VEX.F2.0F.WIG 70 /r ib"),
        (Pshufhw, pshufhw, AVX512BW, 16, "(E)VEX.F3.0F.WIG 70 /r ib"),
    ] {
        Op(a: Xmm | Address, order: u8) -> (d: Xmm) {
            relaxed,
            extended = EVEX,
            masked = (Mask, lane),
            encode(vex(code, bits = 128, reg = d, rm = a, imm = order) else op Rx(d), Rx(a), BYTE order as i8),
            meaning = semantics::op(a, order),
        }
        for (N, Class, FEATURE, EXTENDED) in [(256, Ymm, AVX2, EVEX), (512, Zmm, WIDEST, AVX512F)] {
            Op~N(a: Class | Address, order: u8) -> (d: Class) {
                needs = FEATURE,
                extended = EXTENDED,
                masked = (Mask, lane),
                encode(code, bits = N, reg = d, rm = a, imm = order),
                meaning = semantics::op(a, order),
            }
        }
    }
    for (Op, op, code) in [
        (Psrldq, psrldq, "(E)VEX.66.0F.WIG 73 /3 ib"), (Pslldq, pslldq, "(E)VEX.66.0F.WIG 73 /7 ib"),
    ] {
        Op(a: Xmm, bytes: u8) -> (d: Xmm = a) {
            relaxed,
            extended = EVEX,
            encode(vex(code, bits = 128, vvvv = d, rm = a, imm = bytes) else op Rx(d), BYTE bytes as i8),
            meaning = semantics::op(a, bytes),
        }
    }
    for (Narrow, Op, op, NARROW, WIDE, WIDEST, lane, code) in [
        (Shufps128, Shufps, shufps, SSE2, AVX, AVX512F, 32, "(E)VEX.0F.WIG/W0 C6 /r ib"),
        (Palignr, Palignr, palignr, SSSE3, AVX2, AVX512BW, 8, "(E)VEX.66.0F3A.WIG 0F /r ib"),
    ] {
        Narrow(a: Xmm, b: Xmm | Address, n: u8) -> (d: Xmm = a) {
            relaxed,
            needs = NARROW,
            extended = EVEX,
            masked = (Mask, lane),
            encode(vex(code, bits = 128, reg = d, vvvv = a, rm = b, imm = n) else op Rx(d), Rx(b), BYTE n as i8),
            meaning = semantics::op(a, b, n),
        }
        for (N, Class, FEATURE, EXTENDED) in [(256, Ymm, WIDE, EVEX), (512, Zmm, WIDEST, AVX512F)] {
            Op~N(a: Class, b: Class | Address, n: u8) -> (d: Class) {
                needs = FEATURE,
                extended = EXTENDED,
                masked = (Mask, lane),
                encode(code, bits = N, reg = d, vvvv = a, rm = b, imm = n),
                meaning = semantics::op(a, b, n),
            }
        }
    }
    Pblendw(a: Xmm, b: Xmm | Address, n: u8) -> (d: Xmm = a) {
        relaxed,
        needs = SSE4_1,
        encode(
            vex("VEX.128.66.0F3A.WIG 0E /r ib", reg = d, vvvv = a, rm = b, imm = n) else pblendw Rx(d), Rx(b),
            BYTE n as i8
        ),
        meaning = semantics::pblendw(a, b, n),
    }
    for (Op, op, FEATURE, code) in [
        (Pblendw256, pblendw, AVX2, "VEX.256.66.0F3A.WIG 0E /r ib"),
        (Blendps256, blendps, AVX, "VEX.256.66.0F3A.WIG 0C /r ib"),
        (Perm2, perm2, AVX, "VEX.256.66.0F3A.W0 06 /r ib"),
    ] {
        Op(a: Ymm, b: Ymm | Address, n: u8) -> (d: Ymm) {
            needs = FEATURE,
            encode(code, reg = d, vvvv = a, rm = b, imm = n),
            meaning = semantics::op(a, b, n),
        }
    }
    for (Op, op, code) in [(Unpcklps256, punpckldq, "VEX.256.0F.WIG 14 /r"), (Unpckhps256, punpckhdq, "VEX.256.0F.WIG 15 /r")] {
        Op(a: Ymm, b: Ymm | Address) -> (d: Ymm) { encode(code, reg = d, vvvv = a, rm = b), meaning = semantics::op(a, b) }
    }
    for (Op, lane, code) in [(Broadcastss256, 32, "VEX.256.66.0F38.W0 18 /r"), (Broadcastsd256, 64, "VEX.256.66.0F38.W0 19 /r")] {
        Op(m: Address) -> (all: Ymm) {
            reads,
            encode(code, reg = all, rm = m),
            meaning = semantics::broadcast(256, read(Type::int(lane), m)),
        }
    }
    Permq(a: Ymm | Address, order: u8) -> (d: Ymm) {
        needs = AVX2,
        extended = EVEX,
        masked = (Mask, 64),
        encode("(E)VEX.66.0F3A.W1 00 /r ib", bits = 256, reg = d, rm = a, imm = order),
        meaning = semantics::permq(a, order),
    }
    Shufi64x2(a: Zmm, b: Zmm | Address, order: u8) -> (d: Zmm) {
        extended = AVX512F,
        masked = (Mask, 64),
        encode("EVEX.512.66.0F3A.W1 43 /r ib", reg = d, vvvv = a, rm = b, imm = order),
        meaning = semantics::quarters(a, b, order),
    }

    // Any lanes of one register, or of two. `Permt2` overwrites the first of those, and `Permi2` the order.
    for (Op, N, Class, lane, FEATURES, EXTENDED, code) in [
        (Permd, 256, Ymm, 32, AVX2, EVEX, "(E)VEX.66.0F38.W0 36 /r"),
        (Permd512, 512, Zmm, 32, AVX512F, AVX512F, "EVEX.66.0F38.W0 36 /r"),
        (Permq256, 256, Ymm, 64, AVX512VL, AVX512F, "EVEX.66.0F38.W1 36 /r"),
        (Permq512, 512, Zmm, 64, AVX512F, AVX512F, "EVEX.66.0F38.W1 36 /r"),
        (Permw128, 128, Xmm, 16, AVX512VL && AVX512BW, AVX512F, "EVEX.66.0F38.W1 8D /r"),
        (Permw256, 256, Ymm, 16, AVX512VL && AVX512BW, AVX512F, "EVEX.66.0F38.W1 8D /r"),
        (Permw512, 512, Zmm, 16, AVX512BW, AVX512F, "EVEX.66.0F38.W1 8D /r"),
        (Permb128, 128, Xmm, 8, AVX512VL && VBMI, AVX512F, "EVEX.66.0F38.W0 8D /r"),
        (Permb256, 256, Ymm, 8, AVX512VL && VBMI, AVX512F, "EVEX.66.0F38.W0 8D /r"),
        (Permb512, 512, Zmm, 8, VBMI, AVX512F, "EVEX.66.0F38.W0 8D /r"),
    ] {
        Op(order: Class, a: Class | Address) -> (d: Class) {
            needs = FEATURES,
            extended = EXTENDED,
            masked = (Mask, lane),
            encode(code, bits = N, reg = d, vvvv = order, rm = a),
            meaning = semantics::permute(lane, a, a, order),
        }
    }
    for (N, Class, LENGTH) in [(128, Xmm, AVX512VL), (256, Ymm, AVX512VL), (512, Zmm, AVX512F)] {
        for (size, lane, FEATURE, over_table, over_order) in [
            (b, 8, VBMI, "EVEX.66.0F38.W0 7D /r", "EVEX.66.0F38.W0 75 /r"),
            (w, 16, AVX512BW, "EVEX.66.0F38.W1 7D /r", "EVEX.66.0F38.W1 75 /r"),
            (d, 32, AVX512F, "EVEX.66.0F38.W0 7E /r", "EVEX.66.0F38.W0 76 /r"),
            (q, 64, AVX512F, "EVEX.66.0F38.W1 7E /r", "EVEX.66.0F38.W1 76 /r"),
        ] {
            Permt2~size~N(first: Class, order: Class, second: Class | Address) -> (result: Class = first) {
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                masked = (Mask, lane),
                encode(over_table, bits = N, reg = result, vvvv = order, rm = second),
                meaning = semantics::permute(lane, first, second, order),
            }
            Permi2~size~N(order: Class, first: Class, second: Class | Address) -> (result: Class = order) {
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                masked = (Mask, lane),
                encode(over_order, bits = N, reg = result, vvvv = first, rm = second),
                meaning = semantics::permute(lane, first, second, order),
            }
        }
    }

    Pextrw(a: Xmm, lane: u8) -> (d: Gpr) {
        encode(vex("VEX.128.66.0F.W0 C5 /r ib", reg = d, rm = a, imm = lane) else pextrw Rd(d), Rx(a), BYTE lane as i8),
        meaning = semantics::pextrw(a, lane),
    }
    Pinsrw(a: Xmm, word: Gpr, lane: u8) -> (d: Xmm = a) {
        relaxed,
        encode(
            vex("VEX.128.66.0F.W0 C4 /r ib", reg = d, vvvv = a, rm = word, imm = lane)
            else pinsrw Rx(d), Rd(word), BYTE lane as i8
        ),
        meaning = semantics::pinsr(16, a, word, lane),
    }
    for (size, BITS, vex_form, legacy) in [
        (b, 8, "VEX.128.66.0F3A.W0 20 /r ib", "66 0F 3A 20 /r ib"),
        (d, 32, "VEX.128.66.0F3A.W0 22 /r ib", "66 0F 3A 22 /r ib"),
        (q, 64, "VEX.128.66.0F3A.W1 22 /r ib", "66 REX.W 0F 3A 22 /r ib"),
    ] {
        Pinsr~size(a: Xmm, new: Gpr, lane: u8) -> (d: Xmm = a) {
            relaxed,
            needs = SSE4_1,
            encode(vex(vex_form, reg = d, vvvv = a, rm = new, imm = lane) else legacy, reg = d, rm = new, imm = lane),
            meaning = semantics::pinsr(BITS, a, new, lane),
        }
    }
    for (size, BITS, FEATURE, vex_form, legacy) in [
        (b, 8, SSE4_1, "VEX.128.66.0F3A.W0 20 /r ib", "66 0F 3A 20 /r ib"),
        (w, 16, SSE2, "VEX.128.66.0F.W0 C4 /r ib", "66 0F C4 /r ib"),
        (d, 32, SSE4_1, "VEX.128.66.0F3A.W0 22 /r ib", "66 0F 3A 22 /r ib"),
        (q, 64, SSE4_1, "VEX.128.66.0F3A.W1 22 /r ib", "66 REX.W 0F 3A 22 /r ib"),
    ] {
        Pinsr~size~m(a: Xmm, m: Address, lane: u8) -> (d: Xmm = a) {
            reads,
            relaxed,
            needs = FEATURE,
            encode(vex(vex_form, reg = d, vvvv = a, rm = m, imm = lane) else legacy, reg = d, rm = m, imm = lane),
            meaning = semantics::pinsr(BITS, a, read(Type::int(BITS), m), lane),
        }
    }
    for (Upper, Join, Widen, N, Half, Whole, EXTENDED, extract, insert) in [
        (
            UpperHalf, JoinHalves, ZeroUpper, 256, Xmm, Ymm, EVEX, "(E)VEX.66.0F3A.W0 19 /r ib",
            "(E)VEX.66.0F3A.W0 18 /r ib",
        ),
        (
            UpperHalf512, JoinHalves512, ZeroUpper512, 512, Ymm, Zmm, AVX512F, "EVEX.66.0F3A.W1 3B /r ib",
            "EVEX.66.0F3A.W1 3A /r ib",
        ),
    ] {
        Upper(a: Whole) -> (d: Half) {
            extended = EXTENDED,
            encode(extract, bits = N, reg = a, rm = d, imm = 1),
            meaning = semantics::part(N / 2, a, 1),
        }
        Join(low: Half, high: Half | Address) -> (d: Whole) {
            extended = EXTENDED,
            encode(insert, bits = N, reg = d, vvvv = low, rm = high, bytes = N / 16, imm = 1),
            meaning = semantics::join(low, high),
        }
        /// A move of a shorter register clears the rest.
        Widen(low: Half | Address) -> (d: Whole) {
            needs = AVX,
            extended = EVEX,
            encode("(E)VEX.0F.WIG 10 /r", bits = N / 2, reg = d, rm = low),
            meaning = semantics::zero_extended(low),
        }
    }
    Quarter(a: Zmm, n: u8) -> (d: Xmm) {
        extended = AVX512F,
        encode("EVEX.512.66.0F3A.W0 39 /r ib", reg = a, rm = d, imm = n),
        meaning = semantics::part(128, a, n % 4),
    }

    for (size, lane, WIDEST, code, from_general) in [
        (b, 8, AVX512BW, "(E)VEX.66.0F38.W0 78 /r", "EVEX.66.0F38.W0 7A /r"),
        (w, 16, AVX512BW, "(E)VEX.66.0F38.W0 79 /r", "EVEX.66.0F38.W0 7B /r"),
        (d, 32, AVX512F, "(E)VEX.66.0F38.W0 58 /r", "EVEX.66.0F38.W0 7C /r"),
        (q, 64, AVX512F, "(E)VEX.66.0F38.W0/W1 59 /r", "EVEX.66.0F38.W1 7C /r"),
    ] {
        for (N, Class, FEATURE, EXTENDED, LENGTH) in [
            (128, Xmm, AVX2, EVEX, AVX512VL), (256, Ymm, AVX2, EVEX, AVX512VL), (512, Zmm, WIDEST, AVX512F, AVX512F),
        ] {
            Pbroadcast~size~N(a: Xmm) -> (all: Class) {
                needs = FEATURE,
                extended = EXTENDED,
                masked = (Mask, lane),
                encode(code, bits = N, reg = all, rm = a),
                meaning = semantics::broadcast(N, low(Type::int(lane), a)),
            }
            Pbroadcast~size~N~m(m: Address) -> (all: Class) {
                reads,
                needs = FEATURE,
                extended = EXTENDED,
                masked = (Mask, lane),
                splats = lane,
                encode(code, bits = N, reg = all, rm = m, bytes = Type::int(lane).bytes()),
                meaning = semantics::broadcast(N, read(Type::int(lane), m)),
            }
            Pbroadcast~size~N~r(a: Gpr) -> (all: Class) {
                needs = WIDEST && LENGTH,
                extended = AVX512F,
                masked = (Mask, lane),
                encode(from_general, bits = N, reg = all, rm = a),
                meaning = semantics::broadcast(N, low(Type::int(lane), a)),
            }
        }
    }
}
