//! What is legal on vectors, and how lanes move. An opcode that no step fits is done lane by lane.

use super::types;
use crate::features::*;
use crate::shuffle::{narrow, permutes, wide, widest};
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::lower::{divide, simd};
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
    G_SHL | G_LSHR | G_ASHR =>
        legal(v8i16 | v4i32) if is_uniform(),
        legal(v16i16) if AVX2 && (is_uniform_constant() || is_splat()),
        custom(simd::shift_in_pairs) for v16i16 | v32i8 if AVX2 && !simd::is_shift_by_constant();
    G_ICMP_MASK =>
        custom(simd::compare_by_extreme) if is_packed() && has_unsigned_extremes() && simd::is_unsigned_bound(),
        custom(simd::compare_by_order) if is_packed() && !is_plain_compare(),
        legal(v16i8 | v8i16 | v4i32),
        legal(v2i64) if SSE4_2,
        legal(v32i8 | v16i16 | v8i32 | v4i64) if AVX2;
    G_FCMP_MASK => legal((_, v4f32 | v2f64 | v8f32 | v4f64)) if is_plain_compare();
    G_PACK_SIGNED => legal(v16i8 | v8i16), legal(v32i8 | v16i16) if AVX2;
    G_PACK_UNSIGNED => legal(v16i8), legal(v8i16) if SSE4_1, legal(v32i8 | v16i16) if AVX2;
    G_UAVG => legal(v16i8 | v8i16), legal(v32i8 | v16i16) if AVX2;
    G_UMULH | G_SMULH => legal(v8i16), legal(v16i16) if AVX2;
    G_PAIR_DOT => legal(v4i32), legal(v8i32) if AVX2;
    G_UMUL_LOW | G_BYTE_DISTANCE => legal(v2i64), legal(v4i64) if AVX2;
    G_SMUL_LOW => legal(v2i64) if SSE4_1, legal(v4i64) if AVX2;
    G_BLEND => legal(v16i8 | v8i16 | v4i32 | v2i64 | v8i32 | v4i64) if AVX, legal(v32i8 | v16i16) if AVX2;
    G_LOOK_UP => legal(v16i8) if SSSE3, legal(v32i8) if AVX2;
    G_FLESSER | G_FGREATER => legal(f32 | f64, v4f32 | v2f64 | v8f32 | v4f64) if keeps_subnormals();
    G_LOAD_WHERE | G_STORE_WHERE => legal(v4i32 | v2i64 | v8i32 | v4i64) if AVX;
    G_SITOFP => legal((v4f32, v4i32), (v8f32, v8i32), (v4f64, v4i32));
    G_FPTOSI => legal((v4i32, v4f32), (v8i32, v8f32), (v4i32, v4f64));
    G_FPEXT => legal((v4f64, v4f32)), legal((v8f32, v8f16)) if F16C;
    G_FPTRUNC => legal((v4f32, v4f64)), legal((v8f16, v8f32)) if F16C;
    G_ZEXT | G_SEXT => legal((v16i16, v16i8), (v8i32, v8i16), (v4i64, v4i32)) if AVX2;
    G_ZEXT_LOW | G_CONVERT_LOW =>
        legal((v8i16 | v4i32 | v2i64, v16i8), (v4i32 | v2i64, v8i16), (v2i64, v4i32)) if SSE4_1,
        legal((v8i32 | v4i64, v16i8), (v4i64, v8i16)) if AVX2;
    G_CONVERT_LOW => legal((v2f64, v4f32 | v4i32), (v4f32 | v4i32, v2f64));
    G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_SMIN | G_SMAX | G_UMIN | G_UMAX
        | G_ABS | G_SADDSAT | G_UADDSAT | G_SSUBSAT | G_USUBSAT | G_ICMP_MASK | G_FCMP_MASK | G_SITOFP | G_FPTOSI
        | G_FPEXT | G_FPTRUNC | G_UAVG | G_UMULH | G_SMULH | G_PAIR_DOT | G_UMUL_LOW | G_SMUL_LOW | G_BYTE_DISTANCE
        | G_FLESSER | G_FGREATER | G_BLEND =>
        more,
        fewer;

    // What has no instruction for its lanes is made of others that have.
    G_ICMP_MASK => custom(simd::compare_by_sign) if is_packed();
    G_UMIN | G_UMAX => custom(simd::extreme_by_saturation) if is_packed() && has_lanes(0, 16);
    G_SMIN | G_SMAX | G_UMIN | G_UMAX => custom(simd::extreme_by_mask) if is_packed();
    G_UADDSAT | G_USUBSAT => custom(simd::saturate_by_extreme) if is_packed() && !has_short_lanes(0);
    G_FMINNUM | G_FMINIMUMNUM | G_FMINIMUM =>
        custom(simd::extreme_number::<true>) if is_plain_float() && keeps_subnormals();
    G_FMAXNUM | G_FMAXIMUMNUM | G_FMAXIMUM =>
        custom(simd::extreme_number::<false>) if is_plain_float() && keeps_subnormals();
    G_FROUND => custom(simd::round_by_truncation) if SSE4_1 && is_plain_float();
    G_FCMP_MASK => custom(simd::compare_in_two) if has_plain_floats(1) && needs_two_compares();
    G_MUL => custom(simd::multiply_in_pairs) if has_pairs_of(8);
    G_UMULH => custom(simd::high_product_in_pairs) if has_pairs_of(32);
    G_SMULH =>
        custom(simd::high_product_in_pairs) if SSE4_1 && has_pairs_of(32),
        custom(simd::high_product_by_unsigned) if has_pairs_of(32);
    G_UMULH | G_SMULH => lower if has_pairs_of(8);
    G_SDIV | G_UDIV | G_SREM | G_UREM =>
        custom(divide::by_constant) if is_packed() && !has_lanes(0, 64) && divide::has_constant_divisor(),
        custom(divide::by_constants) if is_packed() && !has_lanes(0, 64) && divide::has_constant_divisors();
    G_SHL | G_LSHR | G_ASHR => custom(simd::shift_by_constant) if is_packed() && simd::is_shift_by_constant();
    G_SHL => custom(simd::shift_by_exponent) if is_packed() && has_lanes(0, 32);
    G_ASHR => custom(simd::shift_by_logical) if is_packed() && has_lanes(0, 64) && (AVX2 || is_uniform());
    G_SHL | G_LSHR | G_ASHR =>
        custom(simd::shift_in_pairs) if AVX2 && (has_pairs_of(8) || has_pairs_of(16)),
        custom(simd::shift_by_steps) if has_pairs_of(8) || has_pairs_of(16);
    G_FSHL | G_FSHR =>
        custom(simd::rotate_by_shuffle) if is_packed() && rotates_lanes(),
        custom(simd::funnel_by_constant) if is_packed() && is_uniform_constant(),
        custom(simd::funnel_by_shifts) if is_packed() && (AVX2 || has_short_lanes(0));
    G_ABS | G_FCOPYSIGN | G_BLEND | G_BITREVERSE => lower if is_packed();
    G_CTLZ | G_CTTZ => lower if is_packed() && (has_short_lanes(0) || AVX2 && has_lanes(0, 32));
    G_CTPOP =>
        custom(simd::count_ones_by_table::<256>) if AVX2 && is_wide(),
        custom(simd::count_ones_by_table::<128>) if SSSE3 && is_packed(),
        custom(simd::count_ones) if is_packed();
    G_BSWAP => custom(simd::reverse_bytes) if is_packed();
    G_ZEXT | G_SEXT | G_ANYEXT =>
        custom(simd::widen_in_chunks::<256>) if AVX2 && is_wide(),
        custom(simd::widen_in_chunks::<128>) if SSE4_1 && is_packed();
    G_TRUNC => custom(simd::truncate_by_shuffle) if SSSE3 && is_packed() && reads_one_register();
    G_TRUNC => custom(simd::truncate_by_packs) if !AVX2 && is_packed() && has_lanes(0, 8) && has_lanes(1, 32);
    G_ZEXT | G_SEXT | G_ANYEXT | G_TRUNC => custom(simd::resize_by_shuffle) if is_packed();
    G_SITOFP | G_UITOFP => custom(simd::convert_through_words) if has_plain_floats(0) && has_short_lanes(1);
    G_FPTOSI | G_FPTOUI => custom(simd::convert_through_words) if has_plain_floats(1) && has_short_lanes(0);
    G_UITOFP =>
        custom(simd::unsigned_by_halves) if has_plain_floats(0) && has_lanes(1, 32),
        custom(simd::unsigned_by_exponents) if has_plain_floats(0) && has_lanes(0, 64) && has_lanes(1, 64);
    G_FPTOUI => custom(simd::unsigned_by_offset) if has_plain_floats(1) && has_lanes(0, 32);
    G_SITOFP | G_FPEXT => custom(simd::widen_in_chunks::<128>) if has_plain_floats(0) && has_lanes(0, 64) && has_lanes(1, 32);
    G_FPTOSI | G_FPTRUNC => custom(simd::halve_in_chunks) if has_plain_floats(1) && has_lanes(1, 64) && has_lanes(0, 32);
    G_PTRTOINT | G_INTTOPTR => more, fewer;
    G_PTR_ADD => custom(simd::add_to_pointers) if is_packed();
    G_VECREDUCE_ADD | G_VECREDUCE_MUL | G_VECREDUCE_AND | G_VECREDUCE_OR | G_VECREDUCE_XOR | G_VECREDUCE_SMIN
        | G_VECREDUCE_SMAX | G_VECREDUCE_UMIN | G_VECREDUCE_UMAX => custom(simd::reduce_by_halves) if is_packed();
    G_VECREDUCE_FMIN | G_VECREDUCE_FMAX | G_VECREDUCE_FMINIMUM | G_VECREDUCE_FMAXIMUM =>
        custom(simd::reduce_by_halves) if has_plain_floats(0);
    G_VECREDUCE_FADD | G_VECREDUCE_FMUL => custom(simd::regroup_by_halves) if is_packed() && simd::may_regroup();
    G_SIGN_BITS =>
        legal((i8 | i16 | i32 | i64, v16i8 | v8i16 | v4i32 | v2i64)),
        legal((i8 | i16 | i32 | i64, v32i8 | v8i32 | v4i64)) if AVX2,
        custom(simd::sign_bits_in_chunks) if has_packed_operand();

    G_SHUFFLE_VECTOR =>
        legal if narrow::is_native(),
        legal if AVX && wide::is_native(),
        legal if AVX512F && widest::is_native(),
        custom(simd::shuffle_by_parts) if simd::moves_parts(),
        custom(permutes::by_select) if AVX512F && permutes::is_blend(),
        custom(permutes::by_indices) if AVX512F && permutes::is_permute(),
        custom(widest::by_sides) if AVX512BW && widest::stays_in_quarters(),
        custom(simd::shuffle_in_chunks::<512>) if ZMM && is_packed() && widest::serves_chunks(),
        custom(narrow::by_pairs) if !SSE4_1 && is_packed() && narrow::moves_doublewords(),
        custom(narrow::compose) if is_packed() && narrow::is_composite(),
        custom(wide::compose::<true>) if AVX2 && is_wide() && wide::is_composite(),
        custom(wide::compose::<false>) if AVX && is_wide() && wide::is_composite(),
        custom(simd::shuffle_in_wide_chunks) if AVX2 && is_wide() && simd::is_wide_shuffle(),
        custom(simd::shuffle_in_chunks::<128>) if is_packed() && !is_one_register();
    G_SPLAT_VECTOR =>
        legal(v16i8 | v8i16 | v4i32 | v2i64 | v2ptr | v4f32 | v2f64),
        legal if AVX2,
        legal(v8f32 | v4f64) if AVX,
        custom(simd::splat_in_chunks::<256>) if AVX2 && is_wide(),
        custom(simd::splat_in_chunks::<128>) if is_packed() && !has_short_floats();
    G_BUILD_VECTOR =>
        legal(v16i8 | v8i16) if has_one_lane(),
        custom(by_insertion) for v8i16,
        custom(by_insertion) for v16i8 | v4i32 | v2i64 if SSE4_1 && has_later_variable(),
        legal(v4i32 | v2i64 | v2ptr | v4f32 | v2f64),
        custom(from_words) for v16i8 | v8f16 | v8bf16;
    G_INSERT_VECTOR_ELT =>
        legal((v8i16, i32)) if inserts_known_lane(),
        legal((v16i8 | v4i32 | v2i64, i32)) if SSE4_1 && inserts_known_lane(),
        custom(simd::insert_by_shuffle) if is_packed() && simd::inserts_into_register();
    G_EXTRACT_VECTOR_ELT =>
        legal if reads_lane_of(128),
        custom(from_half) if reads_lane_of(256) || reads_lane_of(512),
        custom(simd::extract_from_memory) if is_packed() && simd::reads_unknown_lane();
    G_EXTRACT_SUBVECTOR => legal if takes_part(), custom(simd::lengthen) if lengthens();
    G_CONCAT_VECTORS => legal if joins_halves(), custom(simd::join_in_halves) if joins_quarters();
}

/// Whether `ty` has several lanes of a kind that XMM registers hold.
fn packs(query: &Query, ty: Type) -> bool {
    ty.lanes() > 1 && (8..=64).contains(&ty.bits()) && query.bank(ty.element().vector(128 / ty.bits())).is_some()
}

pub(super) fn is_packed(query: &Query) -> bool {
    let [first, second] = types(query);
    packs(query, first) && (!second.is_vector() || packs(query, second))
}

/// Whether YMM registers hold such lanes too.
fn is_wide(query: &Query) -> bool {
    let fits = |ty: Type| !ty.is_vector() || query.bank(ty.element().vector(256 / ty.bits())).is_some();
    is_packed(query) && types(query).into_iter().all(fits)
}

pub(super) fn has_lanes(query: &Query, parameter: usize, bits: u32) -> bool {
    types(query)[parameter].bits() == bits
}

fn has_short_lanes(query: &Query, parameter: usize) -> bool {
    types(query)[parameter].bits() < 32
}

fn has_pairs_of(query: &Query, bits: u32) -> bool {
    is_packed(query) && has_lanes(query, 0, bits) && types(query)[0].lanes().is_multiple_of(2)
}

/// Whether a type parameter has lanes of f32 or f64, in code that does not look at the exceptions.
pub(super) fn has_plain_floats(query: &Query, parameter: usize) -> bool {
    is_packed(query) && !has_short_lanes(query, parameter) && !query.is_strict()
}

/// The same of the first, which may also be a scalar.
fn is_plain_float(query: &Query) -> bool {
    let ty = types(query)[0];
    let is_scalar = [Type::F32, Type::F64].contains(&ty) && query.bank(Type::F32.vector(4)).is_some();
    has_plain_floats(query, 0) || is_scalar && !query.is_strict()
}

fn has_short_floats(query: &Query) -> bool {
    types(query)[0].is_float() && has_short_lanes(query, 0)
}

fn has_unsigned_extremes(query: &Query) -> bool {
    has_lanes(query, 0, 8) || query.has(SSE4_1.bits()) && !has_lanes(query, 0, 64)
}

fn needs_two_compares(query: &Query) -> bool {
    matches!(G_FCMP_MASK::operands(query.function(), query.inst(), false).0, FloatPredicate::One | FloatPredicate::Ueq)
}

pub(super) fn keeps_subnormals(query: &Query) -> bool {
    !query.may_flush_inputs()
}

/// Whether the instruction rotates by whole lanes of a size that shuffles move.
fn rotates_lanes(query: &Query) -> bool {
    simd::rotates_by(query, if query.has(SSSE3.bits()) { 8 } else { 16 })
}

fn reads_one_register(query: &Query) -> bool {
    types(query)[1].total_bits() <= if query.has(AVX2.bits()) { 256 } else { 128 }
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

fn is_splat(query: &Query) -> bool {
    let function = query.function();
    count(query).and_then(|own| function.definition(own)).is_some_and(|inst| function.opcode(inst) == G_SPLAT_VECTOR)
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

fn takes_part(query: &Query) -> bool {
    let [part, whole] = types(query);
    let (_, start) = G_EXTRACT_SUBVECTOR::operands(query.function(), query.inst(), false);
    whole.lanes() > part.lanes() && start.is_multiple_of(part.lanes())
}

fn has_banks(query: &Query) -> bool {
    types(query).into_iter().all(|ty| query.bank(ty).is_some())
}

fn lengthens(query: &Query) -> bool {
    let [long, short] = types(query);
    let (_, start) = G_EXTRACT_SUBVECTOR::operands(query.function(), query.inst(), false);
    has_banks(query) && long.lanes() > short.lanes() && start == 0
}

fn joins_quarters(query: &Query) -> bool {
    let [whole, part] = types(query);
    has_banks(query) && whole.lanes() >= 4 * part.lanes()
}

fn joins_halves(query: &Query) -> bool {
    let [whole, half] = types(query);
    whole.lanes() == 2 * half.lanes()
}

/// The lanes of a `G_BUILD_VECTOR` after its first.
fn later_lanes<'a>(query: &'a Query) -> impl Iterator<Item = Value> + 'a {
    query.function().operands(query.inst())[1..].iter().map(|&lane| Value::read(lane))
}

fn has_one_lane(query: &Query) -> bool {
    later_lanes(query).all(|lane| query.function().is_undefined(lane))
}

fn has_later_variable(query: &Query) -> bool {
    later_lanes(query).any(|lane| query.function().floating(lane).is_none())
}

fn inserts_known_lane(query: &Query) -> bool {
    let (vector, _, index) = G_INSERT_VECTOR_ELT::operands(query.function(), query.inst(), false);
    let lanes = query.function().ty(vector).lanes();
    query.function().small_constant(index).is_some_and(|index| (0..lanes.into()).contains(&index))
}

/// A `G_BUILD_VECTOR` from its first lane alone, and an insertion for each other that matters.
fn by_insertion(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (lanes,) = G_BUILD_VECTOR::operands(b.function(), inst, false);
    let lanes = b.values(lanes);
    let mut first = vec![b.undefined(ty.element()); lanes.len()];
    first[0] = lanes[0];
    let mut vector = b.build_vector(&first);
    for (at, &lane) in (1..).zip(&lanes[1..]) {
        if !b.function().is_undefined(lane) {
            vector = emit!(b, insert_vector_elt(vector, lane, int(Type::I32, at)));
        }
    }
    results.push(vector);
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
    results.push(emit!(
        b,
        lane(simd::reuse(subvector(ty.element().vector(half), vector, lane - lane % half)), lane % half)
    ));
}
