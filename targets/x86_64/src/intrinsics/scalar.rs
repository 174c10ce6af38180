//! Intrinsics on general registers, and those that only have an effect.

use crate::emit::{Encoder, Row, asm};
use crate::features::{AVX, BMI, BMI2, CRC32, CX16, RDRAND, RDSEED, SOFT_FLOAT, SSE3};
use crate::instructions::*;
use crate::registers::*;
use crate::select::address;
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::lower::transfer;
use gisel::{
    Address, Builder, Inst, IntPredicate, Selector, Type, Value, emit, instructions, legalize, opcodes, select,
};

opcodes! {
    pub static OPCODES: trait Scalars;

    for (OP, names) in [
        (X86_BEXTR, ["llvm.x86.bmi.bextr.32", "llvm.x86.bmi.bextr.64"]),
        (X86_BZHI, ["llvm.x86.bmi.bzhi.32", "llvm.x86.bmi.bzhi.64"]),
        (X86_PDEP, ["llvm.x86.bmi.pdep.32", "llvm.x86.bmi.pdep.64"]),
        (X86_PEXT, ["llvm.x86.bmi.pext.32", "llvm.x86.bmi.pext.64"]),
    ] {
        /// The BMI instruction of this name.
        OP<T: Int + Scalar>(a: T, b: T) -> T { opaque, builder = none, llvm(names[0], names[1]) }
    }
    /// `crc32`.
    X86_CRC32<T: Int + Scalar, U: Int + Scalar>(crc: T, data: U) -> T {
        opaque,
        builder = none,
        llvm(
            "llvm.x86.sse42.crc32.32.8", "llvm.x86.sse42.crc32.32.16", "llvm.x86.sse42.crc32.32.32",
            "llvm.x86.sse42.crc32.64.64",
        ),
    }
    for (OP, step, narrow, wide) in [
        (X86_ADC, uadde, "llvm.x86.addcarry.32", "llvm.x86.addcarry.64"),
        (X86_SBB, usube, "llvm.x86.subborrow.32", "llvm.x86.subborrow.64"),
    ] {
        /// The carry and the result of `adc` or `sbb`.
        OP<T: Int + Scalar>(carry: i8, a: T, b: T) -> (i8, T) {
            builder = none,
            llvm(narrow, wide),
            require(T.bits() > 1, "the operands have room for a carry"),
            eval = {
                let (total, out) = step(a, b, icmp(IntPredicate::Ne, carry, 0));
                (zext(Type::I8, out), total)
            },
        }
    }
    for (OP, name) in [
        (X86_PAUSE, "llvm.x86.sse2.pause"),
        (X86_LFENCE, "llvm.x86.sse2.lfence"),
        (X86_MFENCE, "llvm.x86.sse2.mfence"),
        (X86_SFENCE, "llvm.x86.sse.sfence"),
        (X86_VZEROALL, "llvm.x86.avx.vzeroall"),
    ] {
        /// The instruction of this name.
        OP() { opaque, reads, writes, builder = none, llvm = name }
    }
    /// Nothing: calls and returns clear the upper halves where that is needed.
    X86_VZEROUPPER() { builder = none, llvm = "llvm.x86.avx.vzeroupper", eval = () }
    for (OP, name) in [
        (X86_CLFLUSH, "llvm.x86.sse2.clflush"),
        (X86_LDMXCSR, "llvm.x86.sse.ldmxcsr"),
        (X86_STMXCSR, "llvm.x86.sse.stmxcsr"),
    ] {
        /// The instruction of this name.
        OP(address: ptr) { opaque, reads, writes, builder = none, llvm = name }
    }
    /// `monitor`.
    X86_MONITOR(address: ptr, extensions: i32, hints: i32) {
        opaque,
        reads,
        writes,
        builder = none,
        llvm = "llvm.x86.sse3.monitor",
    }
    /// `mwait`.
    X86_MWAIT(extensions: i32, hints: i32) { opaque, reads, writes, builder = none, llvm = "llvm.x86.sse3.mwait" }
    /// `rdtsc`.
    X86_RDTSC() -> i64 { opaque, writes, builder = none, llvm("llvm.x86.rdtsc", "llvm.readcyclecounter") }
    /// `rdtscp`.
    X86_RDTSCP() -> (i64, i32) { opaque, writes, builder = none, llvm = "llvm.x86.rdtscp" }
    /// `xgetbv`.
    X86_XGETBV(register: i32) -> i64 { opaque, writes, builder = none, llvm = "llvm.x86.xgetbv" }
    for (OP, names) in [
        (X86_RDRAND, ["llvm.x86.rdrand.16", "llvm.x86.rdrand.32", "llvm.x86.rdrand.64"]),
        (X86_RDSEED, ["llvm.x86.rdseed.16", "llvm.x86.rdseed.32", "llvm.x86.rdseed.64"]),
    ] {
        /// Random bits, and whether there were any.
        OP<T: Int + Scalar>() -> (T, i32) { opaque, writes, builder = none, llvm(names[0], names[1], names[2]) }
    }
    /// `lock cmpxchg16b`, on the halves of the expected value and then of the new one. It gives the old halves.
    X86_CMPXCHG16B(address: ptr, a: i64, d: i64, b: i64, c: i64) -> (i64, i64) { opaque, reads, writes }
}

instructions! {
    pub static ROWS: Row => asm!;

    for (N, R, D) in [(8, Rb, Rd), (16, Rw, Rd), (32, Rd, Rd), (64, Rq, Rq)] {
        Crc~N(crc: Gpr, data: Gpr) -> (d: Gpr = crc) { needs = CRC32, encode(crc32 D(d), R(data)) }
    }
    for (Op, op) in [(Pause, pause), (Lfence, lfence), (Sfence, sfence)] {
        Op() { writes, encode(op) }
    }
    for (Op, op) in [(Clflush, clflush), (Ldmxcsr, ldmxcsr), (Stmxcsr, stmxcsr)] {
        Op(m: Address) { reads, writes, encode(op [m]) }
    }
    Vzeroall() { writes, needs = AVX, clobbers = VECTORS, encode(vzeroall) }
    Monitor(address: Gpr @ RAX, extensions: Gpr @ RCX, hints: Gpr @ RDX) { writes, needs = SSE3, encode("0F 01 C8") }
    Mwait(extensions: Gpr @ RCX, hints: Gpr @ RAX) { writes, needs = SSE3, encode("0F 01 C9") }
    Ud1(kind: u8) { writes, encode = self::trap_with_kind(kind) }
    Rdtsc() -> (low: Gpr @ RAX, high: Gpr @ RDX) { writes, encode(rdtsc) }
    Rdtscp() -> (low: Gpr @ RAX, high: Gpr @ RDX, id: Gpr @ RCX) { writes, encode(rdtscp) }
    Xgetbv(register: Gpr @ RCX) -> (low: Gpr @ RAX, high: Gpr @ RDX) { writes, encode(xgetbv) }
    for (Op, op, FEATURE) in [(Rdrand, rdrand, RDRAND), (Rdseed, rdseed, RDSEED)] {
        Op() -> (d: Gpr) { writes, needs = FEATURE, encode(op Rq(d)) }
    }
    Cmpxchg16b(
        m: Address,
        a: Gpr @ RAX,
        d: Gpr @ RDX,
        b: Gpr @ RBX,
        c: Gpr @ RCX,
    ) -> (low: Gpr @ RAX, high: Gpr @ RDX) {
        reads,
        writes,
        needs = CX16,
        encode(lock cmpxchg16b [m]),
    }
}

legalize! {
    pub static LEGALIZE;

    X86_BEXTR => legal(i32 | i64) if BMI;
    X86_BZHI | X86_PDEP | X86_PEXT => legal(i32 | i64) if BMI2;
    X86_ADC | X86_SBB => legal(i32 | i64);
    X86_CMPXCHG16B => legal if CX16;
    X86_VZEROALL => legal if AVX;
    X86_MONITOR | X86_MWAIT => legal if SSE3;
    X86_CRC32 => legal((i32, i8 | i16 | i32), (i64, i64)) if CRC32;
    X86_RDRAND => legal if RDRAND;
    X86_RDSEED => legal if RDSEED;
    X86_PAUSE | X86_LFENCE | X86_MFENCE | X86_SFENCE | X86_CLFLUSH | X86_LDMXCSR | X86_STMXCSR | X86_RDTSC
        | X86_RDTSCP | X86_XGETBV | G_UBSANTRAP => legal;
    G_MEMCPY_INLINE | G_MEMSET_INLINE => custom(transfer::in_vectors) if !SOFT_FLOAT;
}

select! {
    pub static SELECT;

    for (OP, Op) in [(X86_BEXTR, Bextr), (X86_BZHI, Bzhi), (X86_PDEP, Pdep), (X86_PEXT, Pext)] {
        (OP a b): i32 => Op~32(a, b);
        (OP a b): i64 => Op~64(a, b);
    }
    for (N, ty) in [(8, i8), (16, i16), (32, i32), (64, i64)] {
        (X86_CRC32 crc data: ty) => Crc~N(crc, data);
    }
    for (OP, Op) in [
        (X86_PAUSE, Pause), (X86_LFENCE, Lfence), (X86_MFENCE, Mfence), (X86_SFENCE, Sfence), (X86_VZEROALL, Vzeroall),
    ] {
        (OP) => Op();
    }
    for (OP, Op) in [(X86_CLFLUSH, Clflush), (X86_LDMXCSR, Ldmxcsr), (X86_STMXCSR, Stmxcsr)] {
        (OP p) => Op(address(p));
    }
    for (OP, First, Next) in [(X86_ADC, Add, Adc), (X86_SBB, Sub, Sbb)] {
        for (N, ty) in [(32, i32), (64, i64)] {
            (OP (const 0) a: ty b) => with_carry(First~N~rr(a, b));
            (OP carry a: ty (const n: i32)) => { SetCarryIfAny(carry); with_carry(Next~N~ri(a, n)) };
            (OP carry a: ty b) => { SetCarryIfAny(carry); with_carry(Next~N~rr(a, b)) };
        }
    }
    (X86_MONITOR p extensions hints) => Monitor(p, extensions, hints);
    (X86_MWAIT extensions hints) => Mwait(extensions, hints);
    (G_UBSANTRAP kind) => Ud1(kind);
    (X86_RDTSC) => { let (low, high) = Rdtsc(); Or64rr(Shl64ri(high, 32), low) };
    (X86_RDTSCP) => { let (low, high, id) = Rdtscp(); (Or64rr(Shl64ri(high, 32), low), id) };
    (X86_XGETBV register) => { let (low, high) = Xgetbv(register); Or64rr(Shl64ri(high, 32), low) };
    (X86_RDRAND) => (Rdrand(), Movzx8(Set(Cond::B)));
    (X86_RDSEED) => (Rdseed(), Movzx8(Set(Cond::B)));
    (X86_CMPXCHG16B p a d b c) => Cmpxchg16b(address(p), a, d, b, c);
}

/// The carry of the instruction that has just made `total`, and that itself.
fn with_carry(s: &mut Selector, total: Value) -> (Value, Value) {
    (Set(s, Cond::B), total)
}

/// `ud1 eax, [eax + kind]`, whose bytes the handlers of sanitizers and kernels decode. dynasm has no `ud1`.
fn trap_with_kind(e: &mut Encoder, kind: u8) {
    e.raw(&[0x67, 0x0f, 0xb9]);
    match kind {
        0 => e.raw(&[0x00]),
        1..=0x7f => e.raw(&[0x40, kind]),
        _ => e.raw(&[0x80, kind, 0, 0, 0]),
    }
}

/// An atomic load, store or compare-and-exchange of an i128.
pub fn by_cmpxchg16b(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let opcode = b.function().opcode(inst);
    let operands = b.function().operands(inst).to_vec();
    let [first, second] = [0, 1].map(|at| Value::read(operands[at]));
    if opcode == G_ATOMIC_STORE {
        b.atomicrmw(gisel::AtomicOp::Xchg, second, first, gisel::Ordering::SeqCst);
        return;
    }
    let pair = if opcode == G_ATOMIC_LOAD { [b.int(ty, 0); 2] } else { [second, Value::read(operands[2])] };
    let [expected, new] = pair.map(|whole| emit!(b, [trunc(Type::I64, whole), trunc(Type::I64, lshr(whole, 64))]));
    let (low, high) = b.x86_cmpxchg16b(first, expected[0], expected[1], new[0], new[1]);
    let old = emit!(b, or(zext(ty, low), shl(zext(ty, high), 64)));
    results.push(old);
    if opcode == G_ATOMIC_CMPXCHG {
        results.push(b.icmp(IntPredicate::Eq, old, second));
    }
}
