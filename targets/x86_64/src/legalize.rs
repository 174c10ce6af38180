//! What is legal. The first step that applies decides, and an opcode that none fits takes its declared default.

use crate::features::*;
use crate::{abi, vfpclass};
use gisel::generic::*;
use gisel::lower::fpclass;
use gisel::{AtomicOp, Builder, Inst, Query, Type, Value, emit, legalize};

legalize! {
    pub static RULES;

    // Integers. An operation whose low bits only depend on low bits needs no widening.
    G_ADD | G_SUB => legal(i1 | i8 | i16 | i32 | i64, v16i8 | v8i16 | v4i32 | v2i64),
        legal(v32i8 | v16i16 | v8i32 | v4i64) if AVX2;
    G_MUL => legal(i1 | i8 | i16 | i32 | i64, v8i16), legal(v4i32) if SSE4_1, legal(v16i16 | v8i32) if AVX2;
    G_AND | G_OR | G_XOR => legal;
    G_SHL => legal(i8 | i16 | i32 | i64);
    G_LSHR | G_ASHR | G_SDIV | G_UDIV | G_SREM | G_UREM | G_UMULH | G_SMULH | G_FSHL | G_FSHR => legal(i32 | i64);
    G_UADDO | G_SADDO | G_USUBO | G_SSUBO | G_SMULO | G_CTLZ | G_CTTZ | G_BSWAP => legal(i32 | i64);
    G_CTPOP => legal(i32 | i64) if POPCNT;
    G_ICMP => legal(i8 | i16 | i32 | i64 | ptr);
    G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR => more, fewer;
    G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_ICMP | G_CTPOP | G_CTLZ | G_CTTZ | G_BSWAP
        | G_BITREVERSE => widen(i32, i64), narrow(i64);
    G_SELECT => legal(i1 | i8 | i16 | i32 | i64 | ptr | f16 | bf16 | f32 | f64 | f80 | f128);

    // Conversions.
    G_TRUNC | G_ANYEXT | G_ZEXT | G_SEXT => legal(i1 | i8 | i16 | i32 | i64);
    G_PTRTOINT | G_INTTOPTR => legal;
    G_BITCAST => legal((i16, f16 | bf16), (f16 | bf16, i16), (i32, f32), (f32, i32), (i64, f64), (f64, i64)),
        legal if stays_in_bank(), custom(through_lanes) for (i128, f128) if !SOFT_FLOAT,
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
    G_FNEG | G_FABS => legal(f16 | bf16 | f32 | f64 | f80 | f128, v4f32 | v2f64), more, fewer;
    G_FCMP | G_FCMPS => legal(f32 | f64 | f80);
    G_FFLOOR | G_FCEIL | G_FTRUNC | G_FROUNDEVEN | G_FRINT | G_FNEARBYINT => legal(f32 | f64) if SSE4_1;
    G_IS_FPCLASS => custom(fpclass::by_compare) for f32 | f64 if !SOFT_FLOAT && fpclass::is_quiet_nan_test(),
        legal(f32 | f64) if AVX512DQ && vfpclass::serves();
    G_GET_ROUNDING => legal;

    // Vectors.
    G_BUILD_VECTOR => legal(v8i16 | v4i32 | v2i64 | v2ptr | v4f32 | v2f64), custom(from_words) for v16i8 | v8f16 | v8bf16;
    G_EXTRACT_VECTOR_ELT => legal if reads_lane_of(128), custom(from_half) if reads_lane_of(256);
    G_EXTRACT_SUBVECTOR => legal if takes_half();
    G_CONCAT_VECTORS => legal if joins_halves();

    // Memory.
    G_LOAD | G_STORE | G_THREAD_LOCAL | G_PREFETCH | G_FENCE => legal;
    G_PTR_ADD => legal(ptr);
    G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_CMPXCHG => legal(i8 | i16 | i32 | i64 | ptr);
    G_ATOMICRMW => legal(i8 | i16 | i32 | i64 | ptr) if is_one_instruction();
    G_ATOMIC_LOAD | G_ATOMIC_STORE => bitcast(i16), bitcast(i32), bitcast(i64);
    G_DYN_STACKALLOC => legal(i64), widen(i64);
    G_STACKSAVE | G_STACKRESTORE | G_FRAME_ADDRESS | G_RETURN_ADDRESS | G_VASTART => legal;
    G_VACOPY => custom(abi::copy_list);
    G_VAARG => custom(abi::next_argument) if !SOFT_FLOAT, custom(abi::next_argument) for i8 | i16 | i32 | i64 | ptr;

    // Values and control.
    G_PHI | G_FREEZE | G_BR | G_BRCOND | G_BRJT | G_BRINDIRECT | G_UNREACHABLE | G_TRAP | G_DEBUGTRAP => legal;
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

/// Whether the instruction reads a known lane of a register of `bits` bits.
fn reads_lane_of(query: &Query, bits: u32) -> bool {
    let ([vector, index], (_, lane)) =
        (types(query), G_EXTRACT_VECTOR_ELT::operands(query.function(), query.inst(), false));
    let is_lane = query.function().small_constant(lane).is_some_and(|lane| (0..vector.lanes().into()).contains(&lane));
    is_lane && index == Type::I32 && vector.total_bits() == bits && query.bank(vector).is_some()
}

fn takes_half(query: &Query) -> bool {
    let ([half, whole], (_, start)) =
        (types(query), G_EXTRACT_SUBVECTOR::operands(query.function(), query.inst(), false));
    whole.lanes() == 2 * half.lanes() && start.is_multiple_of(half.lanes())
}

fn joins_halves(query: &Query) -> bool {
    let [whole, half] = types(query);
    whole.lanes() == 2 * half.lanes()
}

/// Moves between an f128 and an i128 as two lanes, and not through memory.
fn through_lanes(b: &mut Builder, inst: Inst, to: Type, results: &mut Vec<Value>) {
    let (x,) = G_BITCAST::operands(b.function(), inst, false);
    results.push(emit!(b, bitcast(to, bitcast(Type::I64.vector(2), x))));
}

/// SSE2 inserts no lane that is narrower than an i16.
fn from_words(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (lanes,) = G_BUILD_VECTOR::operands(b.function(), inst, false);
    let lanes = b.values(lanes);
    let word = |lanes: &[Value]| match *lanes {
        [low, high] => emit!(b, or(zext(Type::I16, low), shl(anyext(Type::I16, high), 8))),
        _ => b.to_bits(lanes[0]),
    };
    let words: Vec<Value> = lanes.chunks(lanes.len() / 8).map(word).collect();
    results.push(emit!(b, bitcast(ty, build_vector(&words))));
}

fn from_half(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (vector, lane) = G_EXTRACT_VECTOR_ELT::operands(b.function(), inst, false);
    let (lane, half) = (b.function().small_constant(lane).unwrap_or(0) as u32, ty.lanes() / 2);
    results.push(emit!(b, lane(extract_subvector(ty.element().vector(half), vector, lane - lane % half), lane % half)));
}
