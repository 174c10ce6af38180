//! What is legal on vectors of integers, and how lanes move. An opcode that no step fits is done lane by lane.

use super::types;
use crate::features::*;
use crate::shuffle;
use gisel::generic::*;
use gisel::lower::simd;
use gisel::{Builder, FloatPredicate, Inst, IntPredicate, Query, Type, Value, emit, legalize};

legalize! {
    pub static RULES;

    G_ADD | G_SUB => legal(v16i8 | v8i16 | v4i32 | v2i64), legal(v32i8 | v16i16 | v8i32 | v4i64) if AVX2;
    G_MUL => legal(v8i16 | v4i32 | v2i64), legal(v16i16 | v8i32 | v4i64) if AVX2;
    G_SADDSAT | G_UADDSAT | G_SSUBSAT | G_USUBSAT => legal(v16i8 | v8i16), legal(v32i8 | v16i16) if AVX2;
    G_SMIN | G_SMAX => legal(v8i16);
    G_UMIN | G_UMAX => legal(v16i8);
    G_SMIN | G_SMAX | G_UMIN | G_UMAX => legal(v16i8 | v8i16 | v4i32) if SSE4_1, legal(v32i8 | v16i16 | v8i32) if AVX2;
    G_ABS => legal(v16i8 | v8i16 | v4i32) if SSSE3, legal(v32i8 | v16i16 | v8i32) if AVX2;
    G_SHL | G_LSHR => legal(v4i32 | v2i64 | v8i32 | v4i64) if AVX2, legal(v2i64) if is_uniform();
    G_ASHR => legal(v4i32 | v8i32) if AVX2;
    G_SHL | G_LSHR | G_ASHR => legal(v8i16 | v4i32) if is_uniform(), legal(v16i16) if AVX2 && is_uniform_constant();
    G_ICMP_MASK =>
        custom(simd::compare_by_order) if is_packed() && !is_plain_compare(),
        legal(v16i8 | v8i16 | v4i32),
        legal(v2i64) if SSE4_2,
        legal(v32i8 | v16i16 | v8i32 | v4i64) if AVX2;
    G_FCMP_MASK => legal((_, v4f32 | v2f64 | v8f32 | v4f64)) if is_plain_compare();
    G_SITOFP => legal((v4f32, v4i32), (v8f32, v8i32));
    G_FPTOSI => legal((v4i32, v4f32), (v8i32, v8f32));
    G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_SMIN | G_SMAX | G_UMIN | G_UMAX
        | G_ABS | G_SADDSAT | G_UADDSAT | G_SSUBSAT | G_USUBSAT | G_ICMP_MASK | G_FCMP_MASK | G_SITOFP | G_FPTOSI =>
        more,
        fewer;

    // What has no instruction for its lanes is made of others that have.
    G_ICMP_MASK => custom(simd::compare_by_sign) if is_packed();
    G_SMIN | G_SMAX | G_UMIN | G_UMAX => custom(simd::extreme_by_mask) if is_packed();
    G_MUL => custom(simd::in_wider_lanes) if is_packed();
    G_SHL | G_LSHR | G_ASHR => custom(simd::shift_by_constant) if is_packed() && simd::is_shift_by_constant();
    G_FSHL | G_FSHR => custom(simd::funnel_by_constant) if is_packed() && is_uniform_constant();
    G_ABS | G_FCOPYSIGN => lower if is_packed();
    G_CTPOP => custom(simd::count_ones) if is_packed();
    G_BSWAP => custom(simd::reverse_bytes) if is_packed();
    G_ZEXT | G_SEXT | G_ANYEXT | G_TRUNC => custom(simd::resize_by_shuffle) if is_packed();
    G_PTRTOINT | G_INTTOPTR => more, fewer;
    G_PTR_ADD => custom(simd::add_to_pointers) if is_packed();
    G_VECREDUCE_ADD | G_VECREDUCE_MUL | G_VECREDUCE_AND | G_VECREDUCE_OR | G_VECREDUCE_XOR | G_VECREDUCE_SMIN
        | G_VECREDUCE_SMAX | G_VECREDUCE_UMIN | G_VECREDUCE_UMAX => custom(simd::reduce_by_halves) if is_packed();
    G_SIGN_BITS =>
        legal((i8 | i16 | i32 | i64, v16i8 | v8i16 | v4i32 | v2i64)),
        legal((i8 | i16 | i32 | i64, v32i8 | v8i32 | v4i64)) if AVX2,
        custom(simd::sign_bits_in_chunks) if has_packed_operand();

    G_SHUFFLE_VECTOR =>
        legal if shuffle::is_native(),
        custom(shuffle::compose) if is_packed() && shuffle::is_composite(),
        custom(simd::shuffle_in_chunks) if is_packed() && !is_one_register();
    G_BUILD_VECTOR =>
        legal(v8i16 | v4i32 | v2i64 | v2ptr | v4f32 | v2f64),
        custom(from_words) for v16i8 | v8f16 | v8bf16;
    G_INSERT_VECTOR_ELT => custom(simd::insert_by_shuffle) if is_packed() && simd::inserts_into_register();
    G_EXTRACT_VECTOR_ELT => legal if reads_lane_of(128), custom(from_half) if reads_lane_of(256);
    G_EXTRACT_SUBVECTOR => legal if takes_half();
    G_CONCAT_VECTORS => legal if joins_halves();
}

/// Whether `ty` has several lanes of a kind that XMM registers hold.
fn packs(query: &Query, ty: Type) -> bool {
    ty.lanes() > 1 && (8..=64).contains(&ty.bits()) && query.bank(ty.element().vector(128 / ty.bits())).is_some()
}

fn is_packed(query: &Query) -> bool {
    let [first, second] = types(query);
    packs(query, first) && (!second.is_vector() || packs(query, second))
}

fn has_packed_operand(query: &Query) -> bool {
    packs(query, types(query)[1])
}

fn is_one_register(query: &Query) -> bool {
    types(query).iter().all(|ty| ty.total_bits() == 128)
}

fn count(query: &Query) -> Option<Value> {
    query.function().operands(query.inst()).last()?.value()
}

/// Whether every lane shifts by the same count.
fn is_uniform(query: &Query) -> bool {
    count(query).is_some_and(|count| simd::is_uniform(query.function(), count))
}

fn is_uniform_constant(query: &Query) -> bool {
    count(query).and_then(|count| simd::splat(query.function(), count)).is_some()
}

fn is_plain_compare(query: &Query) -> bool {
    use FloatPredicate::{False, One, True, Ueq};
    let function = query.function();
    let inst = query.inst();
    if function.opcode(inst) == G_FCMP_MASK {
        return !matches!(G_FCMP_MASK::operands(function, inst, false).0, False | One | Ueq | True);
    }
    matches!(G_ICMP_MASK::operands(function, inst, false).0, IntPredicate::Eq | IntPredicate::Sgt)
}

/// Whether the instruction reads a known lane of a register of `bits` bits.
fn reads_lane_of(query: &Query, bits: u32) -> bool {
    let [vector, index] = types(query);
    let (_, lane) = G_EXTRACT_VECTOR_ELT::operands(query.function(), query.inst(), false);
    let is_lane = query.function().small_constant(lane).is_some_and(|lane| (0..vector.lanes().into()).contains(&lane));
    is_lane && index == Type::I32 && vector.total_bits() == bits && query.bank(vector).is_some()
}

fn takes_half(query: &Query) -> bool {
    let [half, whole] = types(query);
    let (_, start) = G_EXTRACT_SUBVECTOR::operands(query.function(), query.inst(), false);
    whole.lanes() == 2 * half.lanes() && start.is_multiple_of(half.lanes())
}

fn joins_halves(query: &Query) -> bool {
    let [whole, half] = types(query);
    whole.lanes() == 2 * half.lanes()
}

/// SSE2 inserts no lane that is narrower than an i16.
fn from_words(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (lanes,) = G_BUILD_VECTOR::operands(b.function(), inst, false);
    let lanes = b.values(lanes);
    let word = |lanes: &[Value]| match *lanes {
        [low, high] if b.function().is_undefined(low) && b.function().is_undefined(high) => b.undefined(Type::I16),
        [low, high] if b.function().is_undefined(high) => b.anyext(Type::I16, low),
        [only] if b.function().is_undefined(only) => b.undefined(Type::I16),
        [low, high] => emit!(b, or(zext(Type::I16, low), shl(anyext(Type::I16, high), 8))),
        _ => b.to_bits(lanes[0]),
    };
    let words: Vec<Value> = lanes.chunks(lanes.len() / 8).map(word).collect();
    results.push(emit!(b, bitcast(ty, build_vector(&words))));
}

fn from_half(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (vector, lane) = G_EXTRACT_VECTOR_ELT::operands(b.function(), inst, false);
    let lane = b.function().small_constant(lane).unwrap_or(0) as u32;
    let half = ty.lanes() / 2;
    results.push(emit!(b, lane(extract_subvector(ty.element().vector(half), vector, lane - lane % half), lane % half)));
}
