//! Arithmetic on whole vector registers, as SSE and AVX have it, with the forms that AVX-512 adds to the same.
//!
//! A row on 128 bits has its SSE encoding, and a VEX one for functions with AVX.

use super::{broadcast_lane, semantics};
use crate::emit::{Row, asm};
use crate::features::*;
use crate::registers::*;
use gisel::{Address, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static VECTOR: Row => asm!;

    // Each family has its features at 128, 256 and 512 bits. Each member has the bits of its result's lanes.
    for (NARROW, WIDE, WIDEST, commutes, family) in [
        (SSE2, AVX2, AVX512BW, true, [
            (Paddb, paddb, 8, "(E)VEX.66.0F.WIG FC /r"),
            (Paddw, paddw, 16, "(E)VEX.66.0F.WIG FD /r"),
            (Pmullw, pmullw, 16, "(E)VEX.66.0F.WIG D5 /r"),
            (Paddsb, paddsb, 8, "(E)VEX.66.0F.WIG EC /r"),
            (Paddsw, paddsw, 16, "(E)VEX.66.0F.WIG ED /r"),
            (Paddusb, paddusb, 8, "(E)VEX.66.0F.WIG DC /r"),
            (Paddusw, paddusw, 16, "(E)VEX.66.0F.WIG DD /r"),
            (Pminsw, pminsw, 16, "(E)VEX.66.0F.WIG EA /r"),
            (Pminub, pminub, 8, "(E)VEX.66.0F.WIG DA /r"),
            (Pmaxsw, pmaxsw, 16, "(E)VEX.66.0F.WIG EE /r"),
            (Pmaxub, pmaxub, 8, "(E)VEX.66.0F.WIG DE /r"),
            (Pavgb, pavgb, 8, "(E)VEX.66.0F.WIG E0 /r"),
            (Pavgw, pavgw, 16, "(E)VEX.66.0F.WIG E3 /r"),
            (Pmulhw, pmulhw, 16, "(E)VEX.66.0F.WIG E5 /r"),
            (Pmulhuw, pmulhuw, 16, "(E)VEX.66.0F.WIG E4 /r"),
            (Pmaddwd, pmaddwd, 32, "(E)VEX.66.0F.WIG F5 /r"),
        ]),
        (SSE2, AVX2, AVX512BW, false, [
            (Psubb, psubb, 8, "(E)VEX.66.0F.WIG F8 /r"),
            (Psubw, psubw, 16, "(E)VEX.66.0F.WIG F9 /r"),
            (Psubsb, psubsb, 8, "(E)VEX.66.0F.WIG E8 /r"),
            (Psubsw, psubsw, 16, "(E)VEX.66.0F.WIG E9 /r"),
            (Psubusb, psubusb, 8, "(E)VEX.66.0F.WIG D8 /r"),
            (Psubusw, psubusw, 16, "(E)VEX.66.0F.WIG D9 /r"),
            (Packuswb, packuswb, 8, "(E)VEX.66.0F.WIG 67 /r"),
            (Packsswb, packsswb, 8, "(E)VEX.66.0F.WIG 63 /r"),
            (Packssdw, packssdw, 16, "(E)VEX.66.0F.WIG/W0 6B /r"),
        ]),
        (SSSE3, AVX2, AVX512BW, false, [
            (Pshufb, pshufb, 8, "(E)VEX.66.0F38.WIG 00 /r"),
            (Pmaddubsw, pmaddubsw, 16, "(E)VEX.66.0F38.WIG 04 /r"),
            (Pmulhrsw, pmulhrsw, 16, "(E)VEX.66.0F38.WIG 0B /r"),
        ]),
        (SSE4_1, AVX2, AVX512BW, true, [
            (Pminsb, pminsb, 8, "(E)VEX.66.0F38.WIG 38 /r"),
            (Pminuw, pminuw, 16, "(E)VEX.66.0F38.WIG 3A /r"),
            (Pmaxsb, pmaxsb, 8, "(E)VEX.66.0F38.WIG 3C /r"),
            (Pmaxuw, pmaxuw, 16, "(E)VEX.66.0F38.WIG 3E /r"),
        ]),
        (SSE4_1, AVX2, AVX512BW, false, [
            (Packusdw, packusdw, 16, "(E)VEX.66.0F38.WIG/W0 2B /r"),
        ]),
        (SSE2, AVX2, AVX512F, true, [
            (Paddd, paddd, 32, "(E)VEX.66.0F.WIG/W0 FE /r"),
            (Paddq, paddq, 64, "(E)VEX.66.0F.WIG/W1 D4 /r"),
            (Pmuludq, pmuludq, 64, "(E)VEX.66.0F.WIG/W1 F4 /r"),
        ]),
        (SSE2, AVX2, AVX512F, false, [
            (Psubd, psubd, 32, "(E)VEX.66.0F.WIG/W0 FA /r"),
            (Psubq, psubq, 64, "(E)VEX.66.0F.WIG/W1 FB /r"),
        ]),
        (SSE4_1, AVX2, AVX512F, true, [
            (Pmulld, pmulld, 32, "(E)VEX.66.0F38.WIG/W0 40 /r"),
            (Pminsd, pminsd, 32, "(E)VEX.66.0F38.WIG/W0 39 /r"),
            (Pminud, pminud, 32, "(E)VEX.66.0F38.WIG/W0 3B /r"),
            (Pmaxsd, pmaxsd, 32, "(E)VEX.66.0F38.WIG/W0 3D /r"),
            (Pmaxud, pmaxud, 32, "(E)VEX.66.0F38.WIG/W0 3F /r"),
            (Pmuldq, pmuldq, 64, "(E)VEX.66.0F38.WIG/W1 28 /r"),
        ]),
        (SSE2, AVX, AVX512F, true, [
            (Addps, addps, 32, "(E)VEX.0F.WIG/W0 58 /r"),
            (Addpd, addpd, 64, "(E)VEX.66.0F.WIG/W1 58 /r"),
            (Mulps, mulps, 32, "(E)VEX.0F.WIG/W0 59 /r"),
            (Mulpd, mulpd, 64, "(E)VEX.66.0F.WIG/W1 59 /r"),
        ]),
        (SSE2, AVX, AVX512F, false, [
            (Subps, subps, 32, "(E)VEX.0F.WIG/W0 5C /r"),
            (Subpd, subpd, 64, "(E)VEX.66.0F.WIG/W1 5C /r"),
            (Divps, divps, 32, "(E)VEX.0F.WIG/W0 5E /r"),
            (Divpd, divpd, 64, "(E)VEX.66.0F.WIG/W1 5E /r"),
            (Minps, minps, 32, "(E)VEX.0F.WIG/W0 5D /r"),
            (Minpd, minpd, 64, "(E)VEX.66.0F.WIG/W1 5D /r"),
            (Maxps, maxps, 32, "(E)VEX.0F.WIG/W0 5F /r"),
            (Maxpd, maxpd, 64, "(E)VEX.66.0F.WIG/W1 5F /r"),
        ]),
    ] {
        for (Op, op, lane, code) in family {
            Op~128(a: Xmm, b: Xmm | Address) -> (d: Xmm = a) {
                commutative = commutes,
                relaxed,
                needs = NARROW,
                extended = EVEX,
                masked = (Mask, lane),
                broadcast = broadcast_lane(WIDEST, lane),
                encode(vex(code, bits = 128, reg = d, vvvv = a, rm = b) else op Rx(d), Rx(b)),
                meaning = semantics::op(a, b),
            }
            for (N, Class, FEATURE, EXTENDED) in [(256, Ymm, WIDE, EVEX), (512, Zmm, WIDEST, AVX512F)] {
                Op~N(a: Class, b: Class | Address) -> (d: Class) {
                    commutative = commutes,
                    needs = FEATURE,
                    extended = EXTENDED,
                    masked = (Mask, lane),
                    broadcast = broadcast_lane(WIDEST, lane),
                    encode(code, bits = N, reg = d, vvvv = a, rm = b),
                    meaning = semantics::op(a, b),
                }
            }
        }
    }
    Psadbw128(a: Xmm, b: Xmm | Address) -> (d: Xmm = a) {
        commutative,
        relaxed,
        extended = EVEX,
        encode(vex("(E)VEX.66.0F.WIG F6 /r", bits = 128, reg = d, vvvv = a, rm = b) else psadbw Rx(d), Rx(b)),
        meaning = semantics::psadbw(a, b),
    }
    for (N, Class, FEATURE, EXTENDED) in [(256, Ymm, AVX2, EVEX), (512, Zmm, AVX512BW, AVX512F)] {
        Psadbw~N(a: Class, b: Class | Address) -> (d: Class) {
            commutative,
            needs = FEATURE,
            extended = EXTENDED,
            encode("(E)VEX.66.0F.WIG F6 /r", bits = N, reg = d, vvvv = a, rm = b),
            meaning = semantics::psadbw(a, b),
        }
    }

    for (Op, op, meaning_of, commutes, code) in [
        (Pand, pand, andps, true, "(E)VEX.66.0F.WIG/W0 DB /r"),
        (Pandn, pandn, andnps, false, "(E)VEX.66.0F.WIG/W0 DF /r"),
        (Por, por, orps, true, "(E)VEX.66.0F.WIG/W0 EB /r"),
        (Pxor, pxor, xorps, true, "(E)VEX.66.0F.WIG/W0 EF /r"),
    ] {
        Op~128(a: Xmm, b: Xmm | Address) -> (d: Xmm = a) {
            commutative = commutes,
            relaxed,
            extended = EVEX,
            masked = (Mask, 32),
            broadcast = 32,
            encode(vex(code, bits = 128, reg = d, vvvv = a, rm = b) else op Rx(d), Rx(b)),
            meaning = semantics::meaning_of(a, b),
        }
        Op~256(a: Ymm, b: Ymm | Address) -> (d: Ymm) {
            commutative = commutes,
            needs = AVX2,
            extended = EVEX,
            masked = (Mask, 32),
            broadcast = 32,
            encode(code, bits = 256, reg = d, vvvv = a, rm = b),
            meaning = semantics::meaning_of(a, b),
        }
    }
    // On ZMM registers the forms for floats need AVX-512DQ, so those for integers stand in.
    for (Op, op, commutes, code, widest) in [
        (Andps, andps, true, "(E)VEX.0F.WIG/W0 54 /r", "EVEX.512.66.0F.W0 DB /r"),
        (Andnps, andnps, false, "(E)VEX.0F.WIG/W0 55 /r", "EVEX.512.66.0F.W0 DF /r"),
        (Orps, orps, true, "(E)VEX.0F.WIG/W0 56 /r", "EVEX.512.66.0F.W0 EB /r"),
        (Xorps, xorps, true, "(E)VEX.0F.WIG/W0 57 /r", "EVEX.512.66.0F.W0 EF /r"),
    ] {
        Op~128(a: Xmm, b: Xmm | Address) -> (d: Xmm = a) {
            commutative = commutes,
            relaxed,
            extended = EVEX,
            masked = (Mask, 32),
            broadcast = 32,
            encode(vex(code, bits = 128, reg = d, vvvv = a, rm = b) else op Rx(d), Rx(b)),
            meaning = semantics::op(a, b),
        }
        Op~256(a: Ymm, b: Ymm | Address) -> (d: Ymm) {
            commutative = commutes,
            extended = EVEX,
            masked = (Mask, 32),
            broadcast = 32,
            encode(code, bits = 256, reg = d, vvvv = a, rm = b),
            meaning = semantics::op(a, b),
        }
        Op~512(a: Zmm, b: Zmm | Address) -> (d: Zmm) {
            commutative = commutes,
            extended = AVX512F,
            masked = (Mask, 32),
            broadcast = 32,
            encode(widest, reg = d, vvvv = a, rm = b),
            meaning = semantics::op(a, b),
        }
    }
    // The SSE forms need an aligned address, which a literal has.
    for (Op, op, code) in [(Andps, andps, "(E)VEX.0F.WIG/W0 54 /r"), (Xorps, xorps, "(E)VEX.0F.WIG/W0 57 /r")] {
        Op~Literal(a: Xmm, m: Address) -> (d: Xmm = a) {
            relaxed,
            extended = EVEX,
            encode(vex(code, bits = 128, reg = d, vvvv = a, rm = m) else op Rx(d), [m]),
            meaning = semantics::op(a, read(Type::I128, m)),
        }
    }

    // The EVEX forms of the compares give a mask, so they are other rows.
    for (Op, op, NARROW, commutes, code) in [
        (Pcmpeqb, pcmpeqb, SSE2, true, "VEX.66.0F.WIG 74 /r"),
        (Pcmpeqw, pcmpeqw, SSE2, true, "VEX.66.0F.WIG 75 /r"),
        (Pcmpeqd, pcmpeqd, SSE2, true, "VEX.66.0F.WIG 76 /r"),
        (Pcmpeqq, pcmpeqq, SSE4_1, true, "VEX.66.0F38.WIG 29 /r"),
        (Pcmpgtb, pcmpgtb, SSE2, false, "VEX.66.0F.WIG 64 /r"),
        (Pcmpgtw, pcmpgtw, SSE2, false, "VEX.66.0F.WIG 65 /r"),
        (Pcmpgtd, pcmpgtd, SSE2, false, "VEX.66.0F.WIG 66 /r"),
        (Pcmpgtq, pcmpgtq, SSE4_2, false, "VEX.66.0F38.WIG 37 /r"),
    ] {
        Op~128(a: Xmm, b: Xmm | Address) -> (d: Xmm = a) {
            commutative = commutes,
            relaxed,
            needs = NARROW,
            encode(vex(code, bits = 128, reg = d, vvvv = a, rm = b) else op Rx(d), Rx(b)),
            meaning = semantics::op(a, b),
        }
        Op~256(a: Ymm, b: Ymm | Address) -> (d: Ymm) {
            commutative = commutes,
            needs = AVX2,
            encode(code, bits = 256, reg = d, vvvv = a, rm = b),
            meaning = semantics::op(a, b),
        }
    }
    for (Op, op, code) in [(Cmpps, cmpps, "VEX.0F.WIG C2 /r ib"), (Cmppd, cmppd, "VEX.66.0F.WIG C2 /r ib")] {
        Op~128(a: Xmm, b: Xmm | Address, n: u8) -> (d: Xmm = a) {
            relaxed,
            encode(vex(code, bits = 128, reg = d, vvvv = a, rm = b, imm = n) else op Rx(d), Rx(b), BYTE n as i8),
            meaning = semantics::op(a, b, n),
        }
        Op~256(a: Ymm, b: Ymm | Address, n: u8) -> (d: Ymm) {
            encode(code, bits = 256, reg = d, vvvv = a, rm = b, imm = n),
            meaning = semantics::op(a, b, n),
        }
    }
    for (Op, op, WIDE, code) in [
        (Pmovmskb, pmovmskb, AVX2, "VEX.66.0F.WIG D7 /r"),
        (Movmskps, movmskps, AVX, "VEX.0F.WIG 50 /r"),
        (Movmskpd, movmskpd, AVX, "VEX.66.0F.WIG 50 /r"),
    ] {
        Op~128(a: Xmm) -> (d: Gpr) {
            zero_above = 16,
            encode(vex(code, bits = 128, reg = d, rm = a) else op Rd(d), Rx(a)),
            meaning = semantics::op(a),
        }
        Op~256(a: Ymm) -> (d: Gpr) {
            needs = WIDE,
            zero_above = 32,
            encode(code, bits = 256, reg = d, rm = a),
            meaning = semantics::op(a),
        }
    }
    for (Op, op, WIDE, code) in [
        (Pblendvb, pblendvb, AVX2, "VEX.66.0F3A.W0 4C /r /is4"),
        (Blendvps, blendvps, AVX, "VEX.66.0F3A.W0 4A /r /is4"),
        (Blendvpd, blendvpd, AVX, "VEX.66.0F3A.W0 4B /r /is4"),
    ] {
        for (N, Class, FEATURE) in [(128, Xmm, AVX), (256, Ymm, WIDE)] {
            Op~N(no: Class, yes: Class | Address, signs: Class) -> (d: Class) {
                needs = FEATURE,
                encode(code, bits = N, reg = d, vvvv = no, rm = yes, imm = u8::from(signs) << 4),
                meaning = semantics::op(no, yes, signs),
            }
        }
    }

    for (Op, op, WIDEST, lane, by_register, by_immediate) in [
        (Psllw, psllw, AVX512BW, 16, "(E)VEX.66.0F.WIG F1 /r", "(E)VEX.66.0F.WIG 71 /6 ib"),
        (Psrlw, psrlw, AVX512BW, 16, "(E)VEX.66.0F.WIG D1 /r", "(E)VEX.66.0F.WIG 71 /2 ib"),
        (Psraw, psraw, AVX512BW, 16, "(E)VEX.66.0F.WIG E1 /r", "(E)VEX.66.0F.WIG 71 /4 ib"),
        (Pslld, pslld, AVX512F, 32, "(E)VEX.66.0F.WIG/W0 F2 /r", "(E)VEX.66.0F.WIG/W0 72 /6 ib"),
        (Psrld, psrld, AVX512F, 32, "(E)VEX.66.0F.WIG/W0 D2 /r", "(E)VEX.66.0F.WIG/W0 72 /2 ib"),
        (Psrad, psrad, AVX512F, 32, "(E)VEX.66.0F.WIG/W0 E2 /r", "(E)VEX.66.0F.WIG/W0 72 /4 ib"),
        (Psllq, psllq, AVX512F, 64, "(E)VEX.66.0F.WIG/W1 F3 /r", "(E)VEX.66.0F.WIG/W1 73 /6 ib"),
        (Psrlq, psrlq, AVX512F, 64, "(E)VEX.66.0F.WIG/W1 D3 /r", "(E)VEX.66.0F.WIG/W1 73 /2 ib"),
    ] {
        Op~128(a: Xmm, count: Xmm) -> (d: Xmm = a) {
            relaxed,
            extended = EVEX,
            masked = (Mask, lane),
            encode(vex(by_register, bits = 128, reg = d, vvvv = a, rm = count) else op Rx(d), Rx(count)),
            meaning = semantics::op(a, count),
        }
        Op~128~i(a: Xmm, n: u8) -> (d: Xmm = a) {
            relaxed,
            extended = EVEX,
            masked = (Mask, lane),
            encode(vex(by_immediate, bits = 128, vvvv = d, rm = a, imm = n) else op Rx(d), BYTE n as i8),
            meaning = semantics::op(a, immediate(n)),
        }
        for (N, Class, FEATURE, EXTENDED) in [(256, Ymm, AVX2, EVEX), (512, Zmm, WIDEST, AVX512F)] {
            Op~N(a: Class, count: Xmm) -> (d: Class) {
                needs = FEATURE,
                extended = EXTENDED,
                masked = (Mask, lane),
                encode(by_register, bits = N, reg = d, vvvv = a, rm = count),
                meaning = semantics::op(a, count),
            }
            Op~N~i(a: Class, n: u8) -> (d: Class) {
                needs = FEATURE,
                extended = EXTENDED,
                masked = (Mask, lane),
                encode(by_immediate, bits = N, vvvv = d, rm = a, imm = n),
                meaning = semantics::op(a, immediate(n)),
            }
        }
    }
    for (Op, op, lane, code) in [
        (Psllvd, psllvd, 32, "(E)VEX.66.0F38.W0 47 /r"),
        (Psllvq, psllvq, 64, "(E)VEX.66.0F38.W1 47 /r"),
        (Psrlvd, psrlvd, 32, "(E)VEX.66.0F38.W0 45 /r"),
        (Psrlvq, psrlvq, 64, "(E)VEX.66.0F38.W1 45 /r"),
        (Psravd, psravd, 32, "(E)VEX.66.0F38.W0 46 /r"),
    ] {
        for (N, Class, EXTENDED) in [(128, Xmm, EVEX), (256, Ymm, EVEX), (512, Zmm, AVX512F)] {
            Op~N(a: Class, b: Class | Address) -> (d: Class) {
                needs = AVX2,
                extended = EXTENDED,
                masked = (Mask, lane),
                broadcast = lane,
                encode(code, bits = N, reg = d, vvvv = a, rm = b),
                meaning = semantics::op(a, b),
            }
        }
    }

    for (Op, op, NARROW, WIDE, WIDEST, lane, code) in [
        (Sqrtps, sqrtps, SSE2, AVX, AVX512F, 32, "(E)VEX.0F.WIG/W0 51 /r"),
        (Sqrtpd, sqrtpd, SSE2, AVX, AVX512F, 64, "(E)VEX.66.0F.WIG/W1 51 /r"),
        (Cvtdq2ps, cvtdq2ps, SSE2, AVX, AVX512F, 32, "(E)VEX.0F.WIG/W0 5B /r"),
        (Cvttps2dq, cvttps2dq, SSE2, AVX, AVX512F, 32, "(E)VEX.F3.0F.WIG/W0 5B /r"),
        (Pabsb, pabsb, SSSE3, AVX2, AVX512BW, 8, "(E)VEX.66.0F38.WIG 1C /r"),
        (Pabsw, pabsw, SSSE3, AVX2, AVX512BW, 16, "(E)VEX.66.0F38.WIG 1D /r"),
        (Pabsd, pabsd, SSSE3, AVX2, AVX512F, 32, "(E)VEX.66.0F38.WIG/W0 1E /r"),
    ] {
        Op~128(a: Xmm | Address) -> (d: Xmm) {
            relaxed,
            needs = NARROW,
            extended = EVEX,
            masked = (Mask, lane),
            encode(vex(code, bits = 128, reg = d, rm = a) else op Rx(d), Rx(a)),
            meaning = semantics::op(a),
        }
        for (N, Class, FEATURE, EXTENDED) in [(256, Ymm, WIDE, EVEX), (512, Zmm, WIDEST, AVX512F)] {
            Op~N(a: Class | Address) -> (d: Class) {
                needs = FEATURE,
                extended = EXTENDED,
                masked = (Mask, lane),
                encode(code, bits = N, reg = d, rm = a),
                meaning = semantics::op(a),
            }
        }
    }
    // The EVEX form is `vrndscale`, which takes the upper four bits of `n` for a scale.
    for (Op, op, lane, narrow, widest) in [
        (Roundps, roundps, 32, "VEX.66.0F3A.WIG 08 /r ib", "EVEX.512.66.0F3A.W0 08 /r ib"),
        (Roundpd, roundpd, 64, "VEX.66.0F3A.WIG 09 /r ib", "EVEX.512.66.0F3A.W1 09 /r ib"),
    ] {
        Op(a: Xmm | Address, n: u8) -> (d: Xmm) {
            relaxed,
            needs = SSE4_1,
            encode(vex(narrow, bits = 128, reg = d, rm = a, imm = n) else op Rx(d), Rx(a), BYTE n as i8),
            meaning = semantics::op(a, n),
        }
        Op~256(a: Ymm | Address, n: u8) -> (d: Ymm) {
            encode(narrow, bits = 256, reg = d, rm = a, imm = n),
            meaning = semantics::op(a, n),
        }
        Op~512(a: Zmm | Address, n: u8) -> (d: Zmm) {
            extended = AVX512F,
            masked = (Mask, lane),
            encode(widest, reg = d, rm = a, imm = n & 15),
            meaning = semantics::op(a, n),
        }
    }

    for (N, Class, EXTENDED) in [(128, Xmm, EVEX), (256, Ymm, EVEX), (512, Zmm, AVX512F)] {
        for (suffix, lane, prefix) in [(ps, 32, "(E)VEX.66.0F38.W0"), (pd, 64, "(E)VEX.66.0F38.W1")] {
            Fma~suffix~N(a: Class, b: Class, c: Class | Address) -> (d: Class = a) {
                needs = FMA,
                extended = EXTENDED,
                masked = (Mask, lane),
                broadcast = lane,
                encode(prefix "A8 /r", bits = N, reg = d, vvvv = b, rm = c),
                meaning = semantics::fma~suffix(a, b, c),
            }
            // These add the product to `c`, so they suit a sum that a loop carries. `n` negates that, and `s` negates
            // `c`.
            for (Op, op, code) in [
                (Fma, fma, "B8 /r"), (Fms, fms, "BA /r"), (Fnma, fnma, "BC /r"), (Fnms, fnms, "BE /r"),
            ] {
                Op~Into~suffix~N(c: Class, a: Class, b: Class | Address) -> (d: Class = c) {
                    needs = FMA,
                    extended = EXTENDED,
                    masked = (Mask, lane),
                    broadcast = lane,
                    encode(prefix code, bits = N, reg = d, vvvv = a, rm = b),
                    meaning = semantics::op~suffix(a, b, c),
                }
            }
        }
    }

    for (suffix, mask, load, store) in [
        (ps, I32, "VEX.66.0F38.W0 2C /r", "VEX.66.0F38.W0 2E /r"),
        (pd, I64, "VEX.66.0F38.W0 2D /r", "VEX.66.0F38.W0 2F /r"),
    ] {
        for (N, Class) in [(128, Xmm), (256, Ymm)] {
            MaskLoad~suffix~N(m: Address, signs: Class) -> (d: Class) {
                reads,
                needs = AVX,
                encode(load, bits = N, reg = d, vvvv = signs, rm = m),
                meaning = semantics::load_where(Type::mask, m, signs),
            }
            MaskStore~suffix~N(m: Address, signs: Class, a: Class) {
                writes,
                needs = AVX,
                encode(store, bits = N, reg = a, vvvv = signs, rm = m),
                meaning = semantics::store_where(Type::mask, m, signs, a),
            }
        }
    }
}
