//! Arithmetic on whole XMM and YMM registers.
//!
//! No load or store needs alignment, except where an SSE operation reads a literal.

use super::semantics;
use crate::emit::{Encoder, Row, asm, sequences};
use crate::features::{AVX, AVX2, FMA, SSE2, SSE4_1, SSE4_2, SSSE3};
use crate::registers::*;
use gisel::{Address, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static VECTOR: Row => asm!;

    Mov128(a: Xmm) -> (d: Xmm) { encode(movaps Rx(d), Rx(a)), meaning = a }
    Load128(m: Address) -> (d: Xmm) { reads, encode(movups Rx(d), [m]), meaning = read(Type::I128, m) }
    /// With AVX it is atomic.
    LoadAligned128(m: Address) -> (d: Xmm) { reads, writes, encode(movaps Rx(d), [m]), meaning = read(Type::I128, m) }
    Store128(m: Address, a: Xmm) { writes, encode(movups [m], Rx(a)), meaning = write(m, a) }
    Undefined128() -> (d: Xmm) { encode = sequences::nothing(), meaning = undefined(Type::I128) }
    Zero128() -> (d: Xmm) { cheap, encode(xorps Rx(d), Rx(d)), meaning = int(Type::I128, 0) }
    Mov256(a: Ymm) -> (d: Ymm) { encode(vmovaps Ry(d), Ry(a)), meaning = a }
    Load256(m: Address) -> (d: Ymm) { reads, encode(vmovups Ry(d), [m]), meaning = read(Type::int(256), m) }
    Store256(m: Address, a: Ymm) { writes, encode(vmovups [m], Ry(a)), meaning = write(m, a) }
    Zero256() -> (d: Ymm) { cheap, encode(vxorps Ry(d), Ry(d), Ry(d)), meaning = int(Type::int(256), 0) }

    // Each family has the feature of its 128-bit forms, and that of its 256-bit forms.
    for (NARROW, WIDE, family) in [
        (SSE2, AVX2, [
            (Paddb, paddb), (Paddw, paddw), (Paddd, paddd), (Paddq, paddq), (Pmullw, pmullw), (Pmuludq, pmuludq),
            (Paddsb, paddsb), (Paddsw, paddsw), (Paddusb, paddusb), (Paddusw, paddusw), (Pcmpeqb, pcmpeqb),
            (Pcmpeqw, pcmpeqw), (Pcmpeqd, pcmpeqd), (Pminsw, pminsw), (Pminub, pminub), (Pmaxsw, pmaxsw),
            (Pmaxub, pmaxub), (Pavgb, pavgb), (Pavgw, pavgw), (Pmulhw, pmulhw), (Pmulhuw, pmulhuw), (Pmaddwd, pmaddwd),
            (Psadbw, psadbw),
        ]),
        (SSE4_1, AVX2, [
            (Pmulld, pmulld), (Pcmpeqq, pcmpeqq), (Pminsb, pminsb), (Pminsd, pminsd), (Pminuw, pminuw),
            (Pminud, pminud), (Pmaxsb, pmaxsb), (Pmaxsd, pmaxsd), (Pmaxuw, pmaxuw), (Pmaxud, pmaxud),
            (Pmuldq, pmuldq),
        ]),
        (SSE2, AVX, [
            (Andps, andps), (Orps, orps), (Xorps, xorps), (Addps, addps), (Mulps, mulps), (Addpd, addpd),
            (Mulpd, mulpd),
        ]),
    ] {
        for (Op, op) in family {
            Op~128(a: Xmm, b: Xmm) -> (d: Xmm = a) {
                commutative,
                needs = NARROW,
                encode(op Rx(d), Rx(b)),
                meaning = semantics::op(a, b),
            }
            Op~256(a: Ymm, b: Ymm | Op~256~m) -> (d: Ymm) {
                needs = WIDE,
                encode(wide(a): op Rx(d), Rx(b)),
                meaning = semantics::op(a, b),
            }
            Op~256~m(a: Ymm, m: Address) -> (d: Ymm) {
                reads,
                needs = WIDE,
                encode(wide(a): op Rx(d), [m]),
                meaning = semantics::op(a, read(Type::int(256), m)),
            }
        }
    }
    for (NARROW, WIDE, family) in [
        (SSE2, AVX2, [
            (Psubb, psubb), (Psubw, psubw), (Psubd, psubd), (Psubq, psubq), (Psubsb, psubsb), (Psubsw, psubsw),
            (Psubusb, psubusb), (Psubusw, psubusw), (Pcmpgtb, pcmpgtb), (Pcmpgtw, pcmpgtw), (Pcmpgtd, pcmpgtd),
            (Packuswb, packuswb), (Packssdw, packssdw),
        ]),
        (SSSE3, AVX2, [(Pshufb, pshufb)]),
        (SSE4_1, AVX2, [(Packusdw, packusdw)]),
        (SSE4_2, AVX2, [(Pcmpgtq, pcmpgtq)]),
        (SSE2, AVX, [
            (Andnps, andnps), (Subps, subps), (Divps, divps), (Subpd, subpd), (Divpd, divpd), (Minps, minps),
            (Minpd, minpd), (Maxps, maxps), (Maxpd, maxpd),
        ]),
    ] {
        for (Op, op) in family {
            Op~128(a: Xmm, b: Xmm) -> (d: Xmm = a) {
                needs = NARROW,
                encode(op Rx(d), Rx(b)),
                meaning = semantics::op(a, b),
            }
            Op~256(a: Ymm, b: Ymm | Op~256~m) -> (d: Ymm) {
                needs = WIDE,
                encode(wide(a): op Rx(d), Rx(b)),
                meaning = semantics::op(a, b),
            }
            Op~256~m(a: Ymm, m: Address) -> (d: Ymm) {
                reads,
                needs = WIDE,
                encode(wide(a): op Rx(d), [m]),
                meaning = semantics::op(a, read(Type::int(256), m)),
            }
        }
    }
    for (Op, op) in [
        (Psllw, psllw), (Pslld, pslld), (Psllq, psllq), (Psrlw, psrlw), (Psrld, psrld), (Psrlq, psrlq), (Psraw, psraw),
        (Psrad, psrad),
    ] {
        Op~128(a: Xmm, count: Xmm) -> (d: Xmm = a) { encode(op Rx(d), Rx(count)), meaning = semantics::op(a, count) }
        Op~256(a: Ymm, count: Xmm) -> (d: Ymm) {
            needs = AVX2,
            encode(wide(a): op Rx(d), Rx(count)),
            meaning = semantics::op(a, count),
        }
        Op~128~i(a: Xmm, n: u8) -> (d: Xmm = a) {
            encode(op Rx(d), BYTE n as i8),
            meaning = semantics::op(a, immediate(n)),
        }
        Op~256~i(a: Ymm, n: u8) -> (d: Ymm) {
            needs = AVX2,
            encode(wide(d): op Rx(a), BYTE n as i8),
            meaning = semantics::op(a, immediate(n)),
        }
    }
    for (Op, op) in [(Psllvd, psllvd), (Psllvq, psllvq), (Psrlvd, psrlvd), (Psrlvq, psrlvq), (Psravd, psravd)] {
        Op~128(a: Xmm, b: Xmm) -> (d: Xmm) {
            needs = AVX2,
            encode(v~op Rx(d), Rx(a), Rx(b)),
            meaning = semantics::op(a, b),
        }
        Op~256(a: Ymm, b: Ymm) -> (d: Ymm) {
            needs = AVX2,
            encode(v~op Ry(d), Ry(a), Ry(b)),
            meaning = semantics::op(a, b),
        }
    }
    for (NARROW, WIDE, family) in [
        (SSE2, AVX, [(Sqrtps, sqrtps), (Sqrtpd, sqrtpd), (Cvtdq2ps, cvtdq2ps), (Cvttps2dq, cvttps2dq)]),
        (SSSE3, AVX2, [(Pabsb, pabsb), (Pabsw, pabsw), (Pabsd, pabsd)]),
    ] {
        for (Op, op) in family {
            Op~128(a: Xmm) -> (d: Xmm) { needs = NARROW, encode(op Rx(d), Rx(a)), meaning = semantics::op(a) }
            Op~256(a: Ymm) -> (d: Ymm) { needs = WIDE, encode(wide(0): op Rx(d), Rx(a)), meaning = semantics::op(a) }
        }
    }
    for (Op, op, WIDE) in [(Pmovmskb, pmovmskb, AVX2), (Movmskps, movmskps, AVX), (Movmskpd, movmskpd, AVX)] {
        Op~128(a: Xmm) -> (d: Gpr) { encode(op Rd(d), Rx(a)), meaning = semantics::op(a) }
        Op~256(a: Ymm) -> (d: Gpr) { needs = WIDE, encode(wide(0): op Rd(d), Rx(a)), meaning = semantics::op(a) }
    }
    for (Op, op) in [(Cmpps, cmpps), (Cmppd, cmppd), (Shufps, shufps)] {
        Op~128(a: Xmm, b: Xmm, n: u8) -> (d: Xmm = a) {
            encode(op Rx(d), Rx(b), BYTE n as i8),
            meaning = semantics::op(a, b, n),
        }
        Op~256(a: Ymm, b: Ymm, n: u8) -> (d: Ymm) {
            encode(wide(a): op Rx(d), Rx(b), BYTE n as i8),
            meaning = semantics::op(a, b, n),
        }
    }
    for (N, Class, R) in [(128, Xmm, Rx), (256, Ymm, Ry)] {
        Fmaps~N(a: Class, b: Class, c: Class) -> (d: Class = a) {
            needs = FMA,
            encode(vfmadd213ps R(d), R(b), R(c)),
            meaning = semantics::fmaps(a, b, c),
        }
        Fmapd~N(a: Class, b: Class, c: Class) -> (d: Class = a) {
            needs = FMA,
            encode = sequences::with_vex_w(|e: &mut Encoder| asm!(e; vfmadd213pd R(d), R(b), R(c))),
            meaning = semantics::fmapd(a, b, c),
        }
        // These add the product to `c`, so they suit a sum that a loop carries.
        FmaIntops~N(c: Class, a: Class, b: Class) -> (d: Class = c) {
            needs = FMA,
            encode(vfmadd231ps R(d), R(a), R(b)),
            meaning = semantics::fmaps(a, b, c),
        }
        FmaIntopd~N(c: Class, a: Class, b: Class) -> (d: Class = c) {
            needs = FMA,
            encode = sequences::with_vex_w(|e: &mut Encoder| asm!(e; vfmadd231pd R(d), R(a), R(b))),
            meaning = semantics::fmapd(a, b, c),
        }
    }
    for (Op, op) in [(Roundps, roundps), (Roundpd, roundpd)] {
        Op(a: Xmm, n: u8) -> (d: Xmm) {
            needs = SSE4_1,
            encode(op Rx(d), Rx(a), BYTE n as i8),
            meaning = semantics::op(a, n),
        }
        Op~256(a: Ymm, n: u8) -> (d: Ymm) { encode(wide(0): op Rx(d), Rx(a), BYTE n as i8), meaning = semantics::op(a, n) }
    }
    for (op, mask) in [(ps, I32), (pd, I64)] {
        for (N, Class, R) in [(128, Xmm, Rx), (256, Ymm, Ry)] {
            MaskLoad~op~N(m: Address, signs: Class) -> (d: Class) {
                reads,
                needs = AVX,
                encode(vmaskmov~op R(d), R(signs), [m]),
                meaning = semantics::load_where(Type::mask, m, signs),
            }
            MaskStore~op~N(m: Address, signs: Class, a: Class) {
                writes,
                needs = AVX,
                encode(vmaskmov~op [m], R(signs), R(a)),
                meaning = semantics::store_where(Type::mask, m, signs, a),
            }
        }
    }
    for (Op, op) in [(Andps, andps), (Xorps, xorps)] {
        Op~Literal(a: Xmm, m: Address) -> (d: Xmm = a) {
            encode(op Rx(d), [m]),
            meaning = semantics::op(a, read(Type::I128, m)),
        }
    }
}
