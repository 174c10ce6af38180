//! What is legal. The first step that applies decides, and an opcode that none fits takes its declared default.
//!
//! No vector is a register type, so the defaults scalarize them all. i64, i16 and f16 are legal only where the
//! function's [`features`](crate::features) make them register types.

use crate::features::*;
use crate::instructions::Filter;
use crate::lower::{self, waves};
use crate::opcodes::*;
use gisel::generic::*;
use gisel::lower::{fpclass, words};
use gisel::{Flags, FpClass, Query, Type, legalize};
use gisel_shader::opcodes::*;
use rustc_hash::FxHashSet;

legalize! {
    pub static RULES;

    // Integers.
    G_AND | G_OR | G_XOR => legal;
    G_ADD | G_SUB | G_MUL | G_SDIV | G_UDIV | G_SREM | G_UREM | G_SHL | G_LSHR | G_ASHR | G_ICMP
        => legal(i16 | i32 | i64);
    G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_ABS | G_IMAD => legal(i16 | i32 | i64);
    G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_ICMP
        => widen(i32), widen(i64) if INT64, narrow(i64) if INT64, narrow(i32);
    G_CTPOP | G_CTLZ | G_CTTZ | G_BITREVERSE => legal(i32), widen(i32), narrow(i32);
    G_BSWAP => widen(i32), narrow(i32);
    G_UMULH => custom(lower::unsigned_high_half) for i32 if !INT64, custom(lower::unsigned_high_half) for i64;
    G_SMULH => custom(lower::signed_high_half) for i32 if !INT64, custom(lower::signed_high_half) for i64;
    G_FIRST_BIT_LOW | G_TOP_BIT_UNSIGNED | G_TOP_BIT_SIGNED => legal((i32, i16 | i32 | i64));
    G_IDOT => custom(lower::integer_dot);
    G_SDOT4ADD | G_UDOT4ADD => legal if SM6_4;

    // Conversions. The bits of an f64 are two words.
    G_TRUNC | G_ANYEXT | G_ZEXT | G_SEXT | G_FPEXT | G_FPTRUNC => legal;
    G_UITOFP => legal;
    G_SITOFP => legal((_, i16 | i32 | i64));
    G_FPTOSI | G_FPTOUI => legal(i16 | i32 | i64);
    G_SITOFP | G_UITOFP => widen[1](i32, i64);
    G_BITCAST => legal((i16, f16), (f16, i16), (i32, f32), (f32, i32)),
        custom(lower::to_words) for (v2i32, f64), custom(lower::from_words) for (f64, v2i32),
        custom(lower::through_words) for (i64, f64), custom(lower::through_words) for (f64, i64);
    G_SPLIT_DOUBLE => custom(lower::split_double) for i32;
    G_AS_DOUBLE | G_HALF_TO_FLOAT | G_FLOAT_TO_HALF | G_WORDS => legal;
    G_UNPACK_HALVES => custom(lower::unpack_halves);
    G_PACK_HALVES => custom(lower::pack_halves);

    // Floats. What an operation of DXIL has no f64 overload for takes the framework's expansion, in f64.
    G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FCMP | G_FCMPS | G_FABS | G_FMULADD | G_SATURATE | G_FMINNUM | G_FMAXNUM
        => legal;
    G_FNEG => legal if allows(Flags::NNAN), custom(lower::negate_double) for f64;
    G_FCOPYSIGN => custom(words::copysign) for f64;
    G_FMA => legal(f64), legal if allows(Flags::AFN), scalarize, lower(f16);
    G_FTAN | G_FSIN | G_FCOS | G_FASIN | G_FACOS | G_FATAN | G_FSINH | G_FCOSH | G_FTANH | G_FEXP2 | G_FLOG2 | G_FSQRT
        | G_RSQRT | G_FRAC | G_FFLOOR | G_FCEIL | G_FTRUNC | G_FROUNDEVEN | G_FRINT | G_FNEARBYINT => legal(f16 | f32);
    G_FEXP | G_FEXP10 | G_FLOG | G_FLOG10 => legal(f32), legal(f16) if allows(Flags::AFN);
    G_FREM => legal(f16 | f32) if allows(Flags::AFN);
    G_FPOW => custom(lower::rough_power) for f16 | f32 if allows(Flags::AFN | Flags::NNAN);
    G_FATAN2 => custom(lower::rough_angle) for f16 | f32 if allows(Flags::AFN | Flags::NINF | Flags::NSZ);
    G_IS_FPCLASS => legal(f32) if has_own_test(), custom(fpclass::by_words) for f64;
    G_FCLAMP => custom(lower::saturate) if clamps_to_unit();
    G_DOT2 | G_DOT3 | G_DOT4 => legal(f16 | f32);
    G_DOT2ADD => legal if SM6_4;
    G_FDOT => custom(lower::float_dot) for v2f16 | v3f16 | v4f16 | v2f32 | v3f32 | v4f32;
    G_FDOT | G_LERP | G_SMOOTHSTEP | G_DEGREES | G_RADIANS | G_NORM | G_DISTANCE | G_NORMALIZE | G_CROSS | G_REFLECT
        | G_REFRACT | G_FACEFORWARD | G_FWIDTH | G_FWIDTH_COARSE | G_FWIDTH_FINE | G_FLOORED_FREM | G_ASINH
        | G_ACOSH | G_ATANH => custom(lower::with_its_flags);

    // Invocations and waves.
    G_THREAD_ID | G_GROUP_ID | G_LOCAL_ID => legal(i32), custom(lower::from_word);
    G_GRID_OFFSET => custom(lower::nothing);
    G_LOCAL_INDEX | G_BARRIER | G_FENCE | G_LANE_INDEX | G_LANE_COUNT | G_WAVE_IS_FIRST | G_WAVE_ALL | G_WAVE_ANY
        | G_WAVE_COUNT_BITS | G_BALLOT => legal;
    G_WAVE_BALLOT => custom(lower::ballot);
    G_WAVE_READ => legal, custom(read_each_lane) if is_vector(), widen(i32, i64);
    G_WAVE_FIRST => legal, widen(i32, i64);
    G_QUAD_READ => custom(read_each_lane) if is_vector();
    G_QUAD_READ | G_QUAD_SWAP => legal(i16 | i32 | i64 | f16 | f32 | f64), widen(i32, i64);
    G_WAVE_FOLD => legal(i16 | i32 | i64 | f16 | f32 | f64) if has_own_fold(), scalarize,
        custom(waves::fold) if !has_own_fold();
    G_GROUP_FENCE => legal;
    G_WAVE_SUM | G_WAVE_MIN | G_WAVE_MAX | G_WAVE_UMIN | G_WAVE_UMAX
        => legal(i16 | i32 | i64 | f16 | f32 | f64), widen(i32, i64);

    // Stages, resources and arrays.
    G_DDX | G_DDY | G_DDX_COARSE | G_DDY_COARSE | G_DDX_FINE | G_DDY_FINE => legal(f16 | f32);
    G_INPUT_LANE | G_OUTPUT_LANE | G_DISCARD | G_DISCARD_IF | G_TEXTURE_LOAD | G_TEXTURE_STORE | G_FILTERED
        | G_FILTERED_LEVEL
        => legal;
    G_FILTER_IMAGE => legal if has_filter();
    G_LEVEL_AT | G_LOAD_IMAGE | G_UPDATE_IMAGE | G_EXCHANGE_IMAGE | G_LEVEL_DIMENSIONS | G_SAMPLE_INDEX
        | G_SAMPLE_OFFSET | G_COVERAGE | G_INNER_COVERAGE => legal;
    G_STORE_IMAGE => legal(i32 | f32);
    G_STORE_SAMPLE => legal(i32 | f32) if SM6_7;
    G_LANE_AT_CENTROID | G_LANE_AT_SAMPLE | G_LANE_AT_OFFSET => legal(f16 | f32);
    G_LANE_AT_VERTEX | G_VIEW => legal if SM6_1;
    G_IS_HELPER => legal if SM6_6;
    G_RESOURCE | G_UNUSED | G_FIELD | G_IS_MAPPED | G_RAW_LOAD | G_RAW_STORE | G_TYPED_LOAD | G_TYPED_STORE | G_ROW_LOAD
        | G_BUFFER_UPDATE | G_BUFFER_EXCHANGE | G_DIMENSIONS | G_BUFFER_COUNT => legal;
    G_READ | G_WRITE | G_UPDATE | G_EXCHANGE => legal;

    // Values and control.
    G_PHI | G_SELECT | G_BR | G_BRCOND | G_UNREACHABLE | G_ENTRY | G_RETURN => legal;
    G_FREEZE => custom(lower::same);
    G_SWITCH => legal(i32) if has_distinct_cases(), custom(lower::switch_on_word);
}

/// The classes that `IsNaN`, `IsInf`, `IsFinite` and `IsNormal` test. The validator takes no f16 for them.
const TESTS: [FpClass; 4] = [FpClass::NAN, FpClass::INFINITY, FpClass::FINITE, FpClass::NORMAL];

fn has_own_test(query: &Query) -> bool {
    let (_, mask) = G_IS_FPCLASS::operands(query.function(), query.inst(), false);
    TESTS.contains(&mask) || TESTS.contains(&!mask)
}

fn clamps_to_unit(query: &Query) -> bool {
    let function = query.function();
    let (x, low, high) = G_FCLAMP::operands(function, query.inst(), false);
    let lane = function.ty(x).element();
    let has_saturate = [Type::F32, Type::F64].contains(&lane) || lane == Type::F16 && query.has(NATIVE16.bits());
    if !has_saturate {
        return false;
    }
    let format = lane.format();
    let one = (format.bias() as u128) << format.exponent_shift();
    function.splat_constant(low) == Some(0) && function.splat_constant(high).is_some_and(|bits| bits as u128 == one)
}

fn has_own_fold(query: &Query) -> bool {
    let (_, how, scan, cluster) = G_WAVE_FOLD::operands(query.function(), query.inst(), false);
    cluster == 0 && (scan == Scan::Reduce || scan == Scan::Exclusive && how <= Fold::Product)
}

fn has_filter(query: &Query) -> bool {
    match G_FILTER_IMAGE::operands(query.function(), query.inst(), false).0 {
        Filter::CmpLevel => query.has(SM6_7.bits()),
        Filter::CmpGrad | Filter::CmpBias => query.has(SM6_8.bits()),
        _ => true,
    }
}

fn has_distinct_cases(query: &Query) -> bool {
    let mut seen = FxHashSet::default();
    let (_, _, cases) = G_SWITCH::operands(query.function(), query.inst(), false);
    cases.of(query.function()).iter().step_by(2).all(|key| seen.insert(key))
}

fn allows(query: &Query, flags: Flags) -> bool {
    query.function().flags(query.inst()).contains(flags)
}

fn is_vector(query: &Query) -> bool {
    query.function().type_parameters(query.inst())[0].is_vector()
}
