//! Whole XMM and YMM registers. No load or store needs alignment, except where an SSE operation reads a literal.

use crate::emit::{Encoder, Row, asm, sequences};
use crate::registers::*;
use gisel::{Address, instructions};

instructions! {
    pub static VECTOR: Row => asm!;

    Mov128(a: Xmm) -> (d: Xmm) { encode(movaps Rx(d), Rx(a)) }
    Load128(m: Address) -> (d: Xmm) { reads, encode(movups Rx(d), [m]) }
    Store128(m: Address, a: Xmm) { writes, encode(movups [m], Rx(a)) }
    Zero128() -> (d: Xmm) { encode(xorps Rx(d), Rx(d)) }
    Mov256(a: Ymm) -> (d: Ymm) { encode(vmovaps Ry(d), Ry(a)) }
    Load256(m: Address) -> (d: Ymm) { reads, encode(vmovups Ry(d), [m]) }
    Store256(m: Address, a: Ymm) { writes, encode(vmovups [m], Ry(a)) }
    Zero256() -> (d: Ymm) { encode(vxorps Ry(d), Ry(d), Ry(d)) }

    for (Op, op) in [
        (Paddb, paddb), (Paddw, paddw), (Paddd, paddd), (Paddq, paddq),
        (Psubb, psubb), (Psubw, psubw), (Psubd, psubd), (Psubq, psubq), (Pmullw, pmullw), (Pmulld, pmulld),
        (Andps, andps), (Orps, orps), (Xorps, xorps),
        (Addps, addps), (Subps, subps), (Mulps, mulps), (Divps, divps),
        (Addpd, addpd), (Subpd, subpd), (Mulpd, mulpd), (Divpd, divpd),
    ] {
        Op~128(a: Xmm, b: Xmm) -> (d: Xmm = a) { encode(op Rx(d), Rx(b)) }
        Op~256(a: Ymm, b: Ymm) -> (d: Ymm) { encode(v~op Ry(d), Ry(a), Ry(b)) }
    }
    for p in [ps, pd] {
        Sqrt~p~128(a: Xmm) -> (d: Xmm) { encode(sqrt~p Rx(d), Rx(a)) }
        Sqrt~p~256(a: Ymm) -> (d: Ymm) { encode(vsqrt~p Ry(d), Ry(a)) }
    }
    for (N, Class, R) in [(128, Xmm, Rx), (256, Ymm, Ry)] {
        Fmaps~N(a: Class, b: Class, c: Class) -> (d: Class = a) { encode(vfmadd213ps R(d), R(b), R(c)) }
        Fmapd~N(a: Class, b: Class, c: Class) -> (d: Class = a) {
            encode = sequences::with_vex_w(|e: &mut Encoder| asm!(e; vfmadd213pd R(d), R(b), R(c))),
        }
    }
    for (Op, op) in [(Andps, andps), (Xorps, xorps)] {
        Op~Literal(a: Xmm, m: Address) -> (d: Xmm = a) { encode(op Rx(d), [m]) }
    }

    for (Op, op) in [(Punpckldq, punpckldq), (Punpcklqdq, punpcklqdq)] {
        Op(a: Xmm, b: Xmm) -> (d: Xmm = a) { encode(op Rx(d), Rx(b)) }
    }
    Pshufd(a: Xmm, order: u8) -> (d: Xmm) { encode(pshufd Rx(d), Rx(a), BYTE order as i8) }
    Psrldq(a: Xmm, bytes: u8) -> (d: Xmm = a) { encode(psrldq Rx(d), BYTE bytes as i8) }
    Pextrw(a: Xmm, lane: u8) -> (d: Gpr) { encode(pextrw Rd(d), Rx(a), BYTE lane as i8) }
    Pinsrw(a: Xmm, word: Gpr, lane: u8) -> (d: Xmm = a) { encode(pinsrw Rx(d), Rd(word), BYTE lane as i8) }
    UpperHalf(a: Ymm) -> (d: Xmm) { encode(vextractf128 Rx(d), Ry(a), 1) }
    JoinHalves(low: Xmm, high: Xmm) -> (d: Ymm) { encode(vinsertf128 Ry(d), Ry(low), Rx(high), 1) }
}
