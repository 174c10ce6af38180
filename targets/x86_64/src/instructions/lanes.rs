//! The instructions that move lanes or change their width.

use super::semantics;
use crate::emit::{Row, asm};
use crate::features::{AVX2, SSE4_1, SSSE3};
use crate::registers::*;
use gisel::{Address, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static LANES: Row => asm!;

    for (Op, op) in [
        (Punpcklbw, punpcklbw), (Punpcklwd, punpcklwd), (Punpckldq, punpckldq), (Punpcklqdq, punpcklqdq),
        (Punpckhbw, punpckhbw), (Punpckhwd, punpckhwd), (Punpckhdq, punpckhdq), (Punpckhqdq, punpckhqdq),
    ] {
        Op(a: Xmm, b: Xmm) -> (d: Xmm = a) { encode(op Rx(d), Rx(b)), meaning = semantics::op(a, b) }
        Op~256(a: Ymm, b: Ymm) -> (d: Ymm) {
            needs = AVX2,
            encode(wide(a): op Rx(d), Rx(b)),
            meaning = semantics::op(a, b),
        }
    }
    for (Op, op) in [(Pshufd, pshufd), (Pshuflw, pshuflw), (Pshufhw, pshufhw)] {
        Op(a: Xmm, order: u8) -> (d: Xmm) {
            encode(op Rx(d), Rx(a), BYTE order as i8),
            meaning = semantics::op(a, order),
        }
        Op~256(a: Ymm, order: u8) -> (d: Ymm) {
            needs = AVX2,
            encode(wide(0): op Rx(d), Rx(a), BYTE order as i8),
            meaning = semantics::op(a, order),
        }
    }
    for (Op, op) in [(Psrldq, psrldq), (Pslldq, pslldq)] {
        Op(a: Xmm, bytes: u8) -> (d: Xmm = a) { encode(op Rx(d), BYTE bytes as i8), meaning = semantics::op(a, bytes) }
    }
    for (Op, op, NARROW) in [(Palignr, palignr, SSSE3), (Pblendw, pblendw, SSE4_1)] {
        Op(a: Xmm, b: Xmm, n: u8) -> (d: Xmm = a) {
            needs = NARROW,
            encode(op Rx(d), Rx(b), BYTE n as i8),
            meaning = semantics::op(a, b, n),
        }
        Op~256(a: Ymm, b: Ymm, n: u8) -> (d: Ymm) {
            needs = AVX2,
            encode(wide(a): op Rx(d), Rx(b), BYTE n as i8),
            meaning = semantics::op(a, b, n),
        }
    }
    Blendps256(a: Ymm, b: Ymm, choices: u8) -> (d: Ymm) {
        encode(wide(a): blendps Rx(d), Rx(b), BYTE choices as i8),
        meaning = semantics::blendps(a, b, choices),
    }
    Permd(order: Ymm, a: Ymm) -> (d: Ymm) {
        needs = AVX2,
        encode(vpermd Ry(d), Ry(order), Ry(a)),
        meaning = semantics::permd(order, a),
    }
    Permq(a: Ymm, order: u8) -> (d: Ymm) {
        needs = AVX2,
        encode(vpermq Ry(d), Ry(a), BYTE order as i8),
        meaning = semantics::permq(a, order),
    }
    Perm2(a: Ymm, b: Ymm, halves: u8) -> (d: Ymm) {
        encode(vperm2f128 Ry(d), Ry(a), Ry(b), BYTE halves as i8),
        meaning = semantics::perm2(a, b, halves),
    }
    Pextrw(a: Xmm, lane: u8) -> (d: Gpr) {
        encode(pextrw Rd(d), Rx(a), BYTE lane as i8),
        meaning = semantics::pextrw(a, lane),
    }
    Pinsrw(a: Xmm, word: Gpr, lane: u8) -> (d: Xmm = a) {
        encode(pinsrw Rx(d), Rd(word), BYTE lane as i8),
        meaning = semantics::pinsrw(a, word, lane),
    }
    UpperHalf(a: Ymm) -> (d: Xmm) { encode(vextractf128 Rx(d), Ry(a), 1), meaning = shuffle_vector(a, a, &[2, 3]) }
    JoinHalves(low: Xmm, high: Xmm) -> (d: Ymm) {
        encode(vinsertf128 Ry(d), Ry(low), Rx(high), 1),
        meaning = semantics::join(low, high),
    }
    /// A 128-bit move clears the upper half.
    ZeroUpper(low: Xmm) -> (d: Ymm) { encode(vmovaps Rx(d), Rx(low)), meaning = semantics::zero_extended(low) }

    for (size, SIZE, lane) in [(b, BYTE, I8), (w, WORD, I16), (d, DWORD, I32), (q, QWORD, I64)] {
        for (N, Class, R) in [(128, Xmm, Rx), (256, Ymm, Ry)] {
            Pbroadcast~size~N(a: Xmm) -> (d: Class) {
                needs = AVX2,
                encode(vpbroadcast~size R(d), Rx(a)),
                meaning = semantics::broadcast(N, low(Type::lane, a)),
            }
            Pbroadcast~size~N~m(m: Address) -> (d: Class) {
                reads,
                needs = AVX2,
                encode(vpbroadcast~size R(d), SIZE [m]),
                meaning = semantics::broadcast(N, read(Type::lane, m)),
            }
        }
    }
    for (sizes, from, to) in [
        (bw, I8, I16), (bd, I8, I32), (bq, I8, I64), (wd, I16, I32), (wq, I16, I64), (dq, I32, I64),
    ] {
        for (Op, op, is_signed) in [(Pmovzx, pmovzx, false), (Pmovsx, pmovsx, true)] {
            Op~sizes~128(a: Xmm) -> (d: Xmm) {
                needs = SSE4_1,
                encode(op~sizes Rx(d), Rx(a)),
                meaning = semantics::extend(128, Type::to, Type::from, a, is_signed),
            }
            Op~sizes~256(a: Xmm) -> (d: Ymm) {
                needs = AVX2,
                encode(wide(0): op~sizes Rx(d), Rx(a)),
                meaning = semantics::extend(256, Type::to, Type::from, a, is_signed),
            }
        }
    }
    for (sizes, from, to) in [(bw, I8, I16), (wd, I16, I32), (dq, I32, I64)] {
        for (Op, op, is_signed) in [(Pmovzx, pmovzx, false), (Pmovsx, pmovsx, true)] {
            Op~sizes~256~m(m: Address) -> (d: Ymm) {
                reads,
                needs = AVX2,
                encode(wide(0): op~sizes Rx(d), [m]),
                meaning = semantics::extend(256, Type::to, Type::from, read(Type::I128, m), is_signed),
            }
        }
    }
    for (Op, op) in [(Cvtps2pd, cvtps2pd), (Cvtdq2pd, cvtdq2pd)] {
        Op~128(a: Xmm) -> (d: Xmm) { encode(op Rx(d), Rx(a)), meaning = semantics::op(128, a) }
        Op~256(a: Xmm) -> (d: Ymm) { encode(wide(0): op Rx(d), Rx(a)), meaning = semantics::op(256, a) }
    }
    for (Op, Wide, op) in [(Cvtpd2ps, Vcvtpd2ps, cvtpd2ps), (Cvttpd2dq, Vcvttpd2dq, cvttpd2dq)] {
        Op(a: Xmm) -> (d: Xmm) { encode(op Rx(d), Rx(a)), meaning = semantics::op(a) }
        Wide(a: Ymm) -> (d: Xmm) { encode(wide(0): op Rx(d), Rx(a)), meaning = semantics::op(a) }
    }
}
