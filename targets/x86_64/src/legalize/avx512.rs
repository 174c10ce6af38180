//! What AVX-512 makes legal. These steps come ahead of the others, in a function that has mask registers.
//!
//! Without AVX-512VL a short vector is padded to 512 bits for what only AVX-512 has.

use super::types;
use super::vector::{has_lanes, has_plain_floats, is_packed, keeps_subnormals};
use crate::features::*;
use crate::vfpclass;
use gisel::generic::*;
use gisel::lower::simd;
use gisel::{Query, Type, legalize};

legalize! {
    pub static RULES;

    // What SSE and AVX have on shorter vectors.
    G_ADD | G_SUB | G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_ABS =>
        legal(v16i32 | v8i64),
        legal(v64i8 | v32i16) if AVX512BW;
    G_MUL | G_SHL | G_LSHR | G_ASHR => legal(v16i32 | v8i64), legal(v32i16) if AVX512BW;
    G_SADDSAT | G_UADDSAT | G_SSUBSAT | G_USUBSAT | G_UAVG | G_PACK_SIGNED | G_PACK_UNSIGNED =>
        legal(v64i8 | v32i16) if AVX512BW;
    G_UMULH | G_SMULH => legal(v32i16) if AVX512BW;
    G_PAIR_DOT => legal(v16i32) if AVX512BW;
    G_BYTE_DISTANCE => legal(v8i64) if AVX512BW;
    G_LOOK_UP => legal(v64i8) if AVX512BW;
    G_UMUL_LOW | G_SMUL_LOW => legal(v8i64);
    G_BLEND => legal(v64i8 | v32i16 | v16i32 | v8i64);
    G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FSQRT | G_FMA | G_FNEG | G_FABS | G_FFLOOR | G_FCEIL | G_FTRUNC | G_FROUNDEVEN
        | G_FRINT | G_FNEARBYINT => legal(v16f32 | v8f64);
    G_FMULADD => legal(v16f32 | v8f64) if FUSE;
    G_FLESSER | G_FGREATER => legal(v16f32 | v8f64) if keeps_subnormals();
    G_SITOFP => legal((v16f32, v16i32), (v8f64, v8i32));
    G_FPTOSI => legal((v16i32, v16f32), (v8i32, v8f64));
    G_FPEXT => legal((v8f64, v8f32), (v16f32, v16f16));
    G_FPTRUNC => legal((v8f32, v8f64), (v16f16, v16f32));
    G_ZEXT | G_SEXT => legal((v16i32, v16i8 | v16i16), (v8i64, v8i16 | v8i32)), legal((v32i16, v32i8)) if AVX512BW;
    G_ZEXT_LOW | G_CONVERT_LOW => legal((v8i64, v16i8));
    G_TRUNC =>
        legal((v16i8 | v16i16, v16i32), (v8i16 | v8i32, v8i64)),
        legal((v32i8, v32i16)) if AVX512BW,
        legal((v8i16, v8i32), (v4i32, v4i64)) if AVX512VL,
        legal((v16i8, v16i16)) if AVX512VL && AVX512BW;

    // What they do not have.
    for (LENGTH, bytes, words, doublewords, quadwords, halves, singles, doubles, pointers) in [
        (AVX512F, v64i8, v32i16, v16i32, v8i64, v32f16 | v32bf16, v16f32, v8f64, v8ptr),
        (
            AVX512VL, v16i8 | v32i8, v8i16 | v16i16, v4i32 | v8i32, v2i64 | v4i64, v8f16 | v16f16 | v8bf16 | v16bf16,
            v4f32 | v8f32, v2f64 | v4f64, v2ptr | v4ptr,
        ),
    ] {
        G_ICMP => legal(doublewords | quadwords | pointers) if LENGTH, legal(bytes | words) if LENGTH && AVX512BW;
        G_FCMP | G_FCMPS => legal(singles | doubles) if LENGTH;
        G_IS_FPCLASS => legal(singles | doubles) if LENGTH && AVX512DQ && vfpclass::serves();
        G_SELECT | G_MASKED_LOAD | G_MASKED_STORE | G_VECTOR_COMPRESS | G_VECTOR_EXPAND | G_COMPRESSING_STORE
            | G_EXPANDING_LOAD => legal(doublewords | quadwords | singles | doubles | pointers) if LENGTH;
        G_SELECT | G_MASKED_LOAD | G_MASKED_STORE => legal(bytes | words | halves) if LENGTH && AVX512BW;
        G_VECTOR_COMPRESS | G_VECTOR_EXPAND | G_COMPRESSING_STORE | G_EXPANDING_LOAD =>
            legal(bytes | words | halves) if LENGTH && VBMI2;
        G_PERMUTE =>
            legal(doublewords | quadwords) if LENGTH,
            legal(words) if LENGTH && AVX512BW,
            legal(bytes) if LENGTH && VBMI;
        G_FSHL | G_FSHR =>
            legal(words | doublewords | quadwords) if LENGTH && VBMI2,
            legal(doublewords | quadwords) if LENGTH && is_rotation();
        G_CTLZ => legal(doublewords | quadwords) if LENGTH && AVX512CD;
        G_CTPOP => legal(doublewords | quadwords) if LENGTH && VPOPCNTDQ, legal(bytes | words) if LENGTH && BITALG;
        G_UITOFP => legal((singles, doublewords)) if LENGTH;
        G_FPTOUI => legal((doublewords, singles)) if LENGTH;
        G_SITOFP | G_UITOFP => legal((doubles, quadwords)) if LENGTH && AVX512DQ;
        G_FPTOSI | G_FPTOUI => legal((quadwords, doubles)) if LENGTH && AVX512DQ;
        G_GATHER | G_SCATTER =>
            legal((doublewords | singles, doublewords), (quadwords | doubles | pointers, quadwords)) if LENGTH;
    }
    for (LENGTH, doublewords, quadwords, singles, doubles, pointers) in [
        (AVX512F, v8i32, v8i64, v8f32, v8f64, v8ptr), (AVX512VL, v4i32, v4i64, v4f32, v4f64, v4ptr),
    ] {
        G_UITOFP => legal((doubles, doublewords)) if LENGTH;
        G_FPTOUI => legal((doublewords, doubles)) if LENGTH;
        G_SITOFP | G_UITOFP => legal((singles, quadwords)) if LENGTH && AVX512DQ;
        G_FPTOSI | G_FPTOUI => legal((quadwords, singles)) if LENGTH && AVX512DQ;
        G_GATHER | G_SCATTER =>
            legal((doublewords | singles, quadwords), (quadwords | doubles | pointers, doublewords)) if LENGTH;
    }
    G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_ABS | G_ASHR => legal(v2i64 | v4i64) if AVX512VL;
    G_SHL | G_LSHR | G_ASHR => legal(v8i16 | v16i16) if AVX512VL && AVX512BW;
    G_ICMP | G_FCMP | G_FCMPS | G_IS_FPCLASS | G_SELECT | G_FSHL | G_FSHR | G_CTLZ | G_CTPOP | G_UITOFP | G_FPTOUI =>
        more,
        fewer;
    G_TRUNC => fewer;

    // Masks.
    G_BITCAST =>
        legal(
            (i8, v8i1), (v8i1, i8), (i16, v16i1), (v16i1, i16), (i32, v32i1), (v32i1, i32), (i64, v64i1), (v64i1, i64),
        ),
        custom(simd::cast_in_chunks::<64>) if AVX512BW && simd::casts_mask(),
        custom(simd::cast_in_chunks::<16>) if simd::casts_mask();
    for masks in [v2i1 | v4i1 | v8i1 | v16i1 | v32i1 | v64i1] {
        G_LOAD | G_STORE => custom(simd::access_mask) for masks if has_bank();
        G_SELECT => custom(simd::select_masks) for masks;
        G_EXTRACT_VECTOR_ELT => custom(simd::lane_of_mask) for masks;
        G_BUILD_VECTOR => custom(simd::build_mask) for masks;
        G_SPLAT_VECTOR => lower(masks);
        G_EXTRACT_SUBVECTOR => legal(masks);
        G_VECREDUCE_OR | G_VECREDUCE_AND | G_VECREDUCE_XOR => custom(simd::reduce_mask) for masks;
        G_SHUFFLE_VECTOR =>
            custom(simd::shuffle_masks::<8>) for (masks, masks) if AVX512BW && !simd::moves_parts(),
            custom(simd::shuffle_masks::<32>) for (masks, masks) if !simd::moves_parts();
    }
    G_ZEXT | G_SEXT | G_ANYEXT => custom(simd::extend_mask) for (_, v2i1 | v4i1 | v8i1 | v16i1 | v32i1 | v64i1);
    G_TRUNC => custom(simd::truncate_to_mask) for v2i1 | v4i1 | v8i1 | v16i1 | v32i1 | v64i1;

    // What is made of others.
    G_MASKED_LOAD | G_MASKED_STORE | G_GATHER | G_SCATTER =>
        custom(simd::access_in_chunks::<128, 512>) if ZMM && AVX512VL && has_masked_access(),
        custom(simd::access_in_chunks::<512, 512>) if ZMM && has_masked_access(),
        custom(simd::access_in_chunks::<128, 256>) if AVX512VL && has_masked_access();
    G_ICMP_MASK | G_FCMP_MASK => lower if fills_zmm(0);
    G_SIGN_BITS => lower if fills_zmm(1);
    G_IS_FPCLASS => lower if has_plain_floats(0);
    G_ZEXT | G_SEXT | G_ANYEXT => custom(simd::widen_in_chunks::<512>) if fills_zmm(0);
    G_CTPOP => custom(simd::count_ones_by_table::<512>) if AVX512BW && fills_zmm(0);
    G_SPLAT_VECTOR =>
        custom(simd::splat_in_chunks::<256>) for v64i8 | v32i16 | v32f16 | v32bf16 if !AVX512BW,
        custom(simd::splat_in_chunks::<512>) if fills_zmm(0) && !has_bank();
}

fn has_bank(query: &Query) -> bool {
    query.bank(types(query)[0]).is_some()
}

/// Whether AVX-512 computes on lanes of `ty`, in some register.
fn has_lanes_of(query: &Query, ty: Type) -> bool {
    let is_held =
        ty.lanes() > 1 && (8..=64).contains(&ty.bits()) && query.bank(ty.element().vector(128 / ty.bits())).is_some();
    is_held && (ty.bits() >= 32 || query.has(AVX512BW.bits()))
}

/// Whether a type parameter takes up more than half a ZMM register, and instructions on those have its lanes.
fn fills_zmm(query: &Query, parameter: usize) -> bool {
    let ty = types(query)[parameter];
    query.has(ZMM.bits()) && ty.total_bits() > 256 && has_lanes_of(query, ty) && (parameter == 1 || is_packed(query))
}

fn has_masked_access(query: &Query) -> bool {
    let is_word = |parameter| has_lanes(query, parameter, 32) || has_lanes(query, parameter, 64);
    has_lanes_of(query, types(query)[0]) && (!types(query)[1].is_vector() || is_word(0) && is_word(1))
}

fn is_rotation(query: &Query) -> bool {
    let (high, low, _) = G_FSHL::operands(query.function(), query.inst(), false);
    high == low
}
