//! The string comparisons of SSE4.2.

use super::special::XMM0;
use crate::emit::{Row, asm};
use crate::features::SSE4_2;
use crate::instructions::*;
use crate::registers::*;
use gisel::dsl::Number;
use gisel::{instructions, legalize, opcodes, select};

opcodes! {
    pub static OPCODES: trait Strings;

    /// The index that `pcmpistri` gives.
    X86_PCMPISTRI(a: v16i8, b: v16i8, n: Number) -> i32 { opaque, builder = none, llvm = "llvm.x86.sse42.pcmpistri128" }
    /// The mask that `pcmpistrm` gives.
    X86_PCMPISTRM(a: v16i8, b: v16i8, n: Number) -> v16i8 {
        opaque,
        builder = none,
        llvm = "llvm.x86.sse42.pcmpistrm128",
    }
    /// The index that `pcmpestri` gives.
    X86_PCMPESTRI(a: v16i8, la: i32, b: v16i8, lb: i32, n: Number) -> i32 {
        opaque,
        builder = none,
        llvm = "llvm.x86.sse42.pcmpestri128",
    }
    /// The mask that `pcmpestrm` gives.
    X86_PCMPESTRM(a: v16i8, la: i32, b: v16i8, lb: i32, n: Number) -> v16i8 {
        opaque,
        builder = none,
        llvm = "llvm.x86.sse42.pcmpestrm128",
    }
    for (FLAG, implicit, explicit) in [
        (A, "llvm.x86.sse42.pcmpistria128", "llvm.x86.sse42.pcmpestria128"),
        (C, "llvm.x86.sse42.pcmpistric128", "llvm.x86.sse42.pcmpestric128"),
        (O, "llvm.x86.sse42.pcmpistrio128", "llvm.x86.sse42.pcmpestrio128"),
        (S, "llvm.x86.sse42.pcmpistris128", "llvm.x86.sse42.pcmpestris128"),
        (Z, "llvm.x86.sse42.pcmpistriz128", "llvm.x86.sse42.pcmpestriz128"),
    ] {
        /// A condition after `pcmpistri`.
        X86_PCMPISTRI~FLAG(a: v16i8, b: v16i8, n: Number) -> i32 { opaque, builder = none, llvm = implicit }
        /// A condition after `pcmpestri`.
        X86_PCMPESTRI~FLAG(a: v16i8, la: i32, b: v16i8, lb: i32, n: Number) -> i32 {
            opaque,
            builder = none,
            llvm = explicit,
        }
    }
}

instructions! {
    pub static ROWS: Row => asm!;

    for (Op, op, Class, REGISTER, implicit, explicit) in [
        (Stri, stri, Gpr, RCX, "VEX.128.66.0F3A.W0 63 /r ib", "VEX.128.66.0F3A.W0 61 /r ib"),
        (Strm, strm, Xmm, XMM0, "VEX.128.66.0F3A.W0 62 /r ib", "VEX.128.66.0F3A.W0 60 /r ib"),
    ] {
        Pcmpi~Op(a: Xmm, b: Xmm, n: u8) -> (d: Class @ REGISTER) {
            needs = SSE4_2,
            encode(vex(implicit, reg = a, rm = b, imm = n) else pcmpi~op Rx(a), Rx(b), BYTE n as i8),
        }
        Pcmpe~Op(a: Xmm, la: Gpr @ RAX, b: Xmm, lb: Gpr @ RDX, n: u8) -> (d: Class @ REGISTER) {
            needs = SSE4_2,
            encode(vex(explicit, reg = a, rm = b, imm = n) else pcmpe~op Rx(a), Rx(b), BYTE n as i8),
        }
    }
}

legalize! {
    pub static LEGALIZE;

    for OP in [STRI, STRM, STRIA, STRIC, STRIO, STRIS, STRIZ] {
        X86_PCMPI~OP | X86_PCMPE~OP => legal if SSE4_2;
    }
}

select! {
    pub static SELECT;

    for (OP, Op) in [(STRI, Stri), (STRM, Strm)] {
        (X86_PCMPI~OP a b n) => Pcmpi~Op(a, b, n as u8);
        (X86_PCMPE~OP a la b lb n) => Pcmpe~Op(a, la, b, lb, n as u8);
    }
    for (FLAG, Holds) in [(A, A), (C, B), (O, O), (S, S), (Z, E)] {
        (X86_PCMPISTRI~FLAG a b n) => { PcmpiStri(a, b, n as u8); Movzx8(Set(Cond::Holds)) };
        (X86_PCMPESTRI~FLAG a la b lb n) => { PcmpeStri(a, la, b, lb, n as u8); Movzx8(Set(Cond::Holds)) };
    }
}
