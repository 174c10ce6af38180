//! What is legal. The first step that applies decides, and an opcode that none fits takes its declared default.

pub mod avx512;
pub mod vector;

use crate::abi::preserve_none;
use crate::features::*;
use crate::{abi, intrinsics, vfpclass};
use gisel::generic::*;
use gisel::lower::{access, divide, fpclass};
use gisel::{AtomicOp, Builder, Function, Inst, Query, Type, Value, emit, legalize};

legalize! {
    pub static RULES;

    // Integers. An operation whose low bits only depend on low bits needs no widening.
    G_MUL => custom(by_odd_factor) for i32 | i64 if has_short_factor();
    G_ADD | G_SUB | G_MUL => legal(i1 | i8 | i16 | i32 | i64);
    G_AND | G_OR | G_XOR => legal;
    G_SHL | G_LSHR | G_ASHR => legal(i8 | i16 | i32 | i64);
    G_SDIV | G_UDIV | G_SREM | G_UREM => custom(divide::by_constant) for i32 | i64 if divide::has_constant_divisor();
    G_SDIV | G_UDIV | G_SREM | G_UREM | G_UMULH | G_SMULH | G_FSHL | G_FSHR | G_ABS => legal(i32 | i64);
    G_FSHL => legal(i8 | i16) if is_constant_rotation();
    G_UADDO | G_SADDO | G_USUBO | G_SSUBO | G_SMULO | G_UMULO | G_CTLZ | G_CTTZ => legal(i32 | i64);
    G_UADDE | G_USUBE => legal(i32 | i64);
    G_ADD_PAIR | G_SUB_PAIR | G_UMUL_PAIR | G_SMUL_PAIR => legal(i64);
    G_BSWAP => legal(i16 | i32 | i64);
    G_CTPOP => legal(i32 | i64) if POPCNT;
    G_ICMP => legal(i8 | i16 | i32 | i64 | ptr);
    G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_ICMP | G_CTPOP | G_CTLZ | G_CTTZ
        | G_BSWAP | G_BITREVERSE =>
        widen(i32, i64),
        narrow(i64);
    G_SELECT => legal(i1 | i8 | i16 | i32 | i64 | ptr | f16 | bf16 | f32 | f64 | f80 | f128);

    // Conversions.
    G_TRUNC | G_ANYEXT | G_ZEXT | G_SEXT => legal(i1 | i8 | i16 | i32 | i64);
    G_PTRTOINT | G_INTTOPTR => legal;
    G_BITCAST =>
        legal((i16, f16 | bf16), (f16 | bf16, i16), (i32, f32), (f32, i32), (i64, f64), (f64, i64)),
        legal if stays_in_bank(),
        custom(through_lanes) for (i128, f128) if !SOFT_FLOAT,
        custom(through_lanes) for (f128, i128) if !SOFT_FLOAT;
    G_FPEXT => legal((f64, f32), (f80, f32 | f64)), legal((f32, f16)) if F16C;
    G_FPTRUNC => legal((f32, f64), (f32 | f64, f80)), legal((f16, f32)) if F16C;
    G_SITOFP => legal((f32 | f64 | f80, i32 | i64));
    G_FPTOSI | G_LRINT => legal((i32 | i64, f32 | f64 | f80));
    G_UITOFP => lower((f32 | f64 | f80, i1 | i8 | i16 | i32 | i64)) if !SOFT_FLOAT;
    G_FPTOUI => lower((i1 | i8 | i16 | i32 | i64, f32 | f64 | f80)) if !SOFT_FLOAT;

    // Floats.
    G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FSQRT => legal(f32 | f64 | f80, v4f32 | v2f64 | v8f32 | v4f64), more, fewer;
    G_FMA => legal(f32 | f64, v4f32 | v2f64 | v8f32 | v4f64) if FMA, more, fewer;
    G_FMULADD => legal(f32 | f64, v4f32 | v2f64 | v8f32 | v4f64) if FUSE, more, fewer, lower;
    G_FNEG | G_FABS => legal(f16 | bf16 | f32 | f64 | f80 | f128, v4f32 | v2f64 | v8f32 | v4f64), more, fewer;
    G_FCMP | G_FCMPS => legal(f32 | f64 | f80);
    G_FFLOOR | G_FCEIL | G_FTRUNC | G_FROUNDEVEN | G_FRINT | G_FNEARBYINT =>
        legal(f32 | f64, v4f32 | v2f64 | v8f32 | v4f64) if SSE4_1,
        more,
        fewer;
    G_IS_FPCLASS =>
        custom(fpclass::by_compare) for f32 | f64 if !SOFT_FLOAT && fpclass::is_quiet_nan_test(),
        legal(f32 | f64) if AVX512DQ && vfpclass::serves();
    G_GET_ROUNDING => legal;

    // Memory.
    G_LOAD | G_STORE | G_THREAD_LOCAL | G_PREFETCH | G_FENCE => legal;
    G_PTR_ADD => legal(ptr);
    G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_CMPXCHG => legal(i8 | i16 | i32 | i64 | ptr);
    G_ATOMIC_LOAD => legal(f128) if AVX && CX16, custom(load_as_vector) for i128 if AVX && CX16 && !SOFT_FLOAT;
    G_ATOMIC_CMPXCHG | G_ATOMIC_LOAD | G_ATOMIC_STORE => custom(intrinsics::by_cmpxchg16b) for i128 if CX16;
    G_ATOMICRMW => legal(i8 | i16 | i32 | i64 | ptr) if is_one_instruction();
    G_ATOMIC_LOAD | G_ATOMIC_STORE => bitcast(i16), bitcast(i32), bitcast(i64);
    G_DYN_STACKALLOC => legal(i64), widen(i64);
    G_STACKSAVE | G_STACKRESTORE | G_FRAME_ADDRESS | G_RETURN_ADDRESS | G_VASTART => legal;
    G_MEMCPY | G_MEMMOVE | G_MEMSET => custom(access::in_vectors) if !SOFT_FLOAT;
    G_CLEAR_CACHE => custom(caches_are_coherent);
    G_VACOPY => custom(abi::copy_list);
    G_VAARG => custom(abi::next_argument) if !SOFT_FLOAT, custom(abi::next_argument) for i8 | i16 | i32 | i64 | ptr;

    // Values and control.
    G_PHI | G_FREEZE | G_BR | G_BRCOND | G_BRJT | G_BRINDIRECT | G_UNREACHABLE | G_TRAP | G_DEBUGTRAP => legal;
    G_TRAP_WITH | G_TRAP_IF | G_FAULT_START | G_FAULT_END | G_STACK_LIMIT => legal;
    G_INVOKE | G_LANDINGPAD | G_CATCH | G_CATCH_ALL | G_FILTER | G_CLEANUP | G_TYPE_ID | G_INLINE_ASM => legal;
    G_CALL => custom(preserve_none::add_marks) if preserve_none::needs_marks();
    G_ENTRY | G_CALL | G_RETURN => pass(i32);
}

fn types(query: &Query) -> [Type; 2] {
    query.function().type_parameters(query.inst())
}

fn stays_in_bank(query: &Query) -> bool {
    let [to, from] = types(query).map(|ty| query.bank(ty).map(|bank| bank.name()));
    to == from
}

fn is_one_instruction(query: &Query) -> bool {
    let (op, ..) = G_ATOMICRMW::operands(query.function(), query.inst(), false);
    matches!(op, AtomicOp::Xchg | AtomicOp::Add | AtomicOp::Sub)
}

fn is_constant_rotation(query: &Query) -> bool {
    let (high, low, count) = G_FSHL::operands(query.function(), query.inst(), false);
    high == low && query.function().small_constant(count).is_some()
}

/// Moves between an f128 and an i128 as two lanes, and not through memory.
fn through_lanes(b: &mut Builder, inst: Inst, to: Type, results: &mut Vec<Value>) {
    let (x,) = G_BITCAST::operands(b.function(), inst, false);
    results.push(emit!(b, bitcast(to, bitcast(Type::I64.vector(2), x))));
}

/// Unlike `cmpxchg16b`, this does not write, so it works on read-only memory.
fn load_as_vector(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (address, ordering) = G_ATOMIC_LOAD::operands(b.function(), inst, false);
    results.push(emit!(b, bitcast(ty, atomic_load(Type::F128, address, ordering))));
}

/// The CPU sees written code by itself, so there is nothing to flush.
fn caches_are_coherent(_: &mut Builder, _: Inst, _: Type, _: &mut Vec<Value>) {}

fn factor(function: &Function, product: Inst) -> Option<i64> {
    function.small_constant(G_MUL::operands(function, product, false).1)
}

/// Whether a product takes a `lea` and a shift.
fn has_short_factor(query: &Query) -> bool {
    matches!(factor(query.function(), query.inst()), Some(6 | 12 | 24 | 48 | 10 | 20 | 40 | 80 | 18 | 36 | 72))
}

/// Such a product with the shift apart, so that an address can do that.
fn by_odd_factor(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (x, _) = G_MUL::operands(b.function(), inst, false);
    let factor = factor(b.function(), inst).unwrap_or(1);
    results.push(emit!(b, shl(mul(x, factor >> factor.trailing_zeros()), factor.trailing_zeros())));
}
