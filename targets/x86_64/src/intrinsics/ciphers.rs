//! The intrinsics of SHA and GFNI, and the key schedule of AES.

use super::shapes::{by_halves, has_width, is_wide, names};
use super::special::XMM0;
use crate::emit::{Row, asm};
use crate::features::*;
use crate::registers::*;
use gisel::dsl::Number;
use gisel::{instructions, legalize, opcodes, select};

opcodes! {
    pub static OPCODES: trait Ciphers;

    for (OP, name) in [
        (SHA1NEXTE, "sha1nexte"), (SHA1MSG1, "sha1msg1"), (SHA1MSG2, "sha1msg2"), (SHA256MSG1, "sha256msg1"),
        (SHA256MSG2, "sha256msg2"),
    ] {
        /// The instruction of this name.
        X86_~OP<R: Vector, V: Vector>(a: R, b: V) -> R { opaque, builder = none, llvm_names = names!(name) }
    }
    /// `sha1rnds4`.
    X86_SHA1RNDS4<R: Vector, V: Vector>(a: V, b: V, n: Number) -> R {
        opaque,
        builder = none,
        llvm = "llvm.x86.sha1rnds4",
    }
    /// `sha256rnds2`.
    X86_SHA256RNDS2(a: v4i32, b: v4i32, keys: v4i32) -> v4i32 { opaque, builder = none, llvm = "llvm.x86.sha256rnds2" }
    /// `aeskeygenassist`.
    X86_AESKEYGENASSIST<V: Vector>(a: V, n: Number) -> V {
        opaque,
        builder = none,
        llvm = "llvm.x86.aesni.aeskeygenassist",
    }
    /// `gf2p8mulb`.
    X86_GF2P8MULB<V: Vector>(a: V, b: V) -> V {
        opaque,
        builder = none,
        llvm_names = names!("vgf2p8mulb.": 128, 256, 512),
    }
    for (OP, stem) in [(GF2P8AFFINEQB, "vgf2p8affineqb."), (GF2P8AFFINEINVQB, "vgf2p8affineinvqb.")] {
        /// The instruction of this name.
        X86_~OP<V: Vector>(a: V, b: V, n: Number) -> V {
            opaque,
            builder = none,
            llvm_names = names!(stem: 128, 256, 512),
        }
    }
}

instructions! {
    pub static ROWS: Row => asm!;

    // These have no VEX form.
    for (Op, op) in [
        (Sha1nexte, sha1nexte), (Sha1msg1, sha1msg1), (Sha1msg2, sha1msg2), (Sha256msg1, sha256msg1),
        (Sha256msg2, sha256msg2),
    ] {
        Op(a: Xmm, b: Xmm) -> (d: Xmm = a) { needs = SHA, encode(op Rx(d), Rx(b)) }
    }
    Sha1rnds4(a: Xmm, b: Xmm, n: u8) -> (d: Xmm = a) { needs = SHA, encode(sha1rnds4 Rx(d), Rx(b), BYTE n as i8) }
    Sha256rnds2(a: Xmm, b: Xmm, keys: Xmm @ XMM0) -> (d: Xmm = a) { needs = SHA, encode(sha256rnds2 Rx(d), Rx(b)) }

    Aeskeygenassist(a: Xmm, n: u8) -> (d: Xmm) {
        needs = AES,
        encode(
            vex("VEX.128.66.0F3A.WIG DF /r ib", reg = d, rm = a, imm = n) else aeskeygenassist Rx(d), Rx(a),
            BYTE n as i8
        ),
    }

    Gf2p8mulb128(a: Xmm, b: Xmm) -> (d: Xmm = a) {
        relaxed,
        needs = GFNI,
        encode(vex("VEX.128.66.0F38.W0 CF /r", reg = d, vvvv = a, rm = b) else "66 0F38 CF /r", reg = d, rm = b),
    }
    for (N, Class, EXTENDED) in [(256, Ymm, EVEX), (512, Zmm, AVX512F)] {
        Gf2p8mulb~N(a: Class, b: Class | Address) -> (d: Class) {
            needs = GFNI,
            extended = EXTENDED,
            masked = (Mask, 8),
            encode("(E)VEX.66.0F38.W0 CF /r", bits = N, reg = d, vvvv = a, rm = b),
        }
    }
    for (Op, code) in [(Gf2p8affineqb, "CE /r ib"), (Gf2p8affineinvqb, "CF /r ib")] {
        Op~128(a: Xmm, b: Xmm, n: u8) -> (d: Xmm = a) {
            relaxed,
            needs = GFNI,
            encode(
                vex("VEX.128.66.0F3A.W1" code, reg = d, vvvv = a, rm = b, imm = n)
                else "66 0F3A" code, reg = d, rm = b, imm = n
            ),
        }
        for (N, Class, EXTENDED) in [(256, Ymm, EVEX), (512, Zmm, AVX512F)] {
            Op~N(a: Class, b: Class | Address, n: u8) -> (d: Class) {
                needs = GFNI,
                extended = EXTENDED,
                masked = (Mask, 8),
                encode("(E)VEX.66.0F3A.W1" code, bits = N, reg = d, vvvv = a, rm = b, imm = n),
            }
        }
    }
}

legalize! {
    pub static LEGALIZE;

    X86_SHA1NEXTE | X86_SHA1MSG1 | X86_SHA1MSG2 | X86_SHA256MSG1 | X86_SHA256MSG2 | X86_SHA1RNDS4 =>
        legal if SHA && has_width(128);
    X86_SHA256RNDS2 => legal if SHA;
    X86_AESKEYGENASSIST => legal if AES && has_width(128);
    X86_GF2P8MULB | X86_GF2P8AFFINEQB | X86_GF2P8AFFINEINVQB =>
        legal(v16i8 | v32i8 | v64i8) if GFNI,
        custom(by_halves) if is_wide();
}

select! {
    pub static SELECT;

    for (OP, Op) in [
        (SHA1NEXTE, Sha1nexte), (SHA1MSG1, Sha1msg1), (SHA1MSG2, Sha1msg2), (SHA256MSG1, Sha256msg1),
        (SHA256MSG2, Sha256msg2),
    ] {
        (X86_~OP a b) => Op(a, b);
    }
    (X86_SHA1RNDS4 a b n) => Sha1rnds4(a, b, n as u8);
    (X86_SHA256RNDS2 a b keys) => Sha256rnds2(a, b, keys);
    (X86_AESKEYGENASSIST a n) => Aeskeygenassist(a, n as u8);
    for (N, bytes) in [(128, v16i8), (256, v32i8), (512, v64i8)] {
        (X86_GF2P8MULB a b): bytes => Gf2p8mulb~N(a, b);
        (X86_GF2P8AFFINEQB a b n): bytes => Gf2p8affineqb~N(a, b, n as u8);
        (X86_GF2P8AFFINEINVQB a b n): bytes => Gf2p8affineinvqb~N(a, b, n as u8);
    }
}
