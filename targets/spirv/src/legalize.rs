//! What is legal. The first step that applies decides, and an opcode that none fits takes its declared default.
//!
//! A plain `legal` means every type that the environment has.

use crate::features::*;
use crate::lower;
use crate::opcodes::*;
use gisel::FloatPredicate::{Ord, Uno};
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::lower::{fpclass, words};
use gisel::{Flags, FpClass, Query, legalize};
use gisel_shader::opcodes::*;

legalize! {
    pub static RULES;

    for (BOOLS, WORDS, SINGLES, HALVES) in [(
        i1 | v2i1 | v3i1 | v4i1 | v8i1 | v16i1, i32 | v2i32 | v3i32 | v4i32, f32 | v2f32 | v3f32 | v4f32,
        f16 | v2f16 | v3f16 | v4f16,
    )] {
        // Integers. Booleans only have logic.
        G_ADD | G_SUB | G_MUL | G_SHL | G_LSHR | G_ASHR | G_UDIV | G_SDIV | G_UREM | G_SREM | G_ICMP | G_CTPOP | G_CTLZ
            | G_CTTZ | G_WAVE_SUM | G_WAVE_MIN | G_WAVE_MAX | G_WAVE_UMIN | G_WAVE_UMAX
            => widen(i32) for i1, scalarize(BOOLS);
        G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_ABS | G_UMULH | G_SMULH | G_UADDSAT | G_SADDSAT | G_USUBSAT | G_SSUBSAT
            => lower(BOOLS);
        // Vulkan leaves the remainder of a negative number undefined.
        G_SREM => custom(lower::remainder_by_division) if VULKAN;
        G_ICMP => custom(lower::compare_addresses) if has_pointers();
        G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_UDIV | G_SDIV | G_UREM | G_SREM
            | G_ICMP | G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_ABS | G_UMULH | G_SMULH | G_SELECT => legal;
        G_CTPOP | G_CTLZ | G_CTTZ | G_UADDSAT | G_SADDSAT | G_USUBSAT | G_SSUBSAT => legal if OPENCL;
        // Vulkan only counts and reverses the bits of words.
        G_CTPOP | G_BITREVERSE => legal(WORDS) if VULKAN;
        G_FIRST_BIT_LOW | G_FIRST_BIT_UHIGH | G_FIRST_BIT_SHIGH => legal((WORDS, WORDS)) if VULKAN;
        G_CTLZ | G_CTTZ => custom(lower::count_zeros) for WORDS;
        G_CTPOP | G_CTLZ | G_CTTZ | G_BITREVERSE => widen(i32), narrow(i32);
        G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_ICMP | G_BSWAP
            => widen(i32, i64) if INT64, narrow(i64) if INT64, widen(i32), narrow(i32) if !INT64;
        G_UDIV | G_SDIV | G_UREM | G_SREM => widen(i32, i64) if INT64, widen(i32), scalarize, lower;

        // Conversions.
        G_TRUNC => custom(lower::lowest_bit) for BOOLS;
        G_BITCAST => lower(BOOLS, (_, BOOLS));
        G_SITOFP | G_UITOFP => widen[1](i32) for (_, i1), scalarize((_, BOOLS));
        G_FPTOSI | G_FPTOUI => widen(i32) for i1, scalarize(BOOLS);
        G_TRUNC | G_ANYEXT | G_ZEXT | G_SEXT | G_BITCAST | G_FPEXT | G_FPTRUNC | G_SITOFP | G_UITOFP | G_FPTOSI
            | G_FPTOUI | G_PTRTOINT | G_INTTOPTR | G_ADDRSPACE_CAST | G_CHECKED_CAST
            => legal;
        G_CONVERT => legal if OPENCL;
        G_SITOFP | G_UITOFP => widen(f32), widen[1](i32, i64), scalarize, lower;
        G_FPTOSI | G_FPTOUI => widen[1](f32), widen(i32, i64), scalarize, lower;
        G_UNPACK_HALVES => legal if VULKAN;
        G_HALF_TO_FLOAT => custom(lower::low_half) for f32 if VULKAN, scalarize;

        // Floats.
        G_FCMP => custom(lower::compare_order) if VULKAN && tests_order();
        G_FCMPS => custom(lower::compare_quietly);
        G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FNEG | G_FABS | G_FCMP | G_FMULADD | G_FMINNUM | G_FMAXNUM => legal;
        G_IS_FPCLASS => legal if has_class_test(), scalarize(v2f64 | v3f64 | v4f64) if VULKAN,
            custom(fpclass::by_words) for f64 if VULKAN, lower;
        G_FCOPYSIGN => legal if OPENCL, scalarize(v2f64 | v3f64 | v4f64), custom(words::copysign) for f64, lower;

        // The math family. GLSL.std.450 has its transcendentals for 16 and 32 bits, and leaves more inputs undefined.
        // Vulkan only promises the precision of an f32 for an f64, and lavapipe's roundings stop at 2^24.
        G_FFLOOR | G_FCEIL | G_FTRUNC | G_FROUNDEVEN | G_FRINT | G_FNEARBYINT
            => lower(f64 | v2f64 | v3f64 | v4f64) if VULKAN && !is_approximate();
        G_FMA | G_FSQRT | G_FFLOOR | G_FCEIL | G_FTRUNC | G_FROUNDEVEN | G_FRINT | G_FNEARBYINT
            => legal, scalarize, lower;
        G_FTAN | G_FSIN | G_FCOS | G_FASIN | G_FACOS | G_FATAN | G_FATAN2 | G_FSINH | G_FCOSH | G_FTANH | G_FEXP
            | G_FEXP2 | G_FLOG | G_FLOG2
            => legal if OPENCL, legal(HALVES | SINGLES), scalarize, lower;
        G_FPOW | G_FREM => legal if OPENCL, legal(HALVES | SINGLES) if is_approximate();
        G_FPOW => custom(lower::power) for HALVES | SINGLES;
        G_FEXP10 | G_FLOG10 => legal if OPENCL, custom(lower::in_base_two) for HALVES | SINGLES if is_approximate();
        G_FROUND => legal if OPENCL;
        G_FLDEXP | G_FPOWI => legal((_, WORDS | v8i32 | v16i32)) if OPENCL;
        G_FLDEXP => legal((_, WORDS)) if is_approximate();
        G_FPOW | G_FREM | G_FEXP10 | G_FLOG10 | G_FROUND | G_FLDEXP | G_FPOWI | G_FFREXP | G_FMODF | G_FSINCOS | G_LRINT
            | G_LROUND => lower;

        // The functions of the shading languages.
        G_FDOT => legal(v2f16 | v3f16 | v4f16 | v2f32 | v3f32 | v4f32 | v2f64 | v3f64 | v4f64);
        G_SATURATE | G_FRAC | G_RSQRT | G_LERP | G_STEP | G_SMOOTHSTEP | G_NORM | G_DISTANCE | G_NORMALIZE | G_CROSS
            | G_REFLECT | G_REFRACT | G_FACEFORWARD => legal if VULKAN;
        G_DEGREES | G_RADIANS | G_ASINH | G_ACOSH | G_ATANH => legal(HALVES | SINGLES) if VULKAN;
        G_FSIGN | G_FLOORED_FREM | G_QUANTIZE | G_PACK_HALVES | G_PACK_SNORM8 | G_PACK_UNORM8 | G_PACK_SNORM16
            | G_PACK_UNORM16 | G_UNPACK_SNORM8 | G_UNPACK_UNORM8 | G_UNPACK_SNORM16 | G_UNPACK_UNORM16
            => legal if VULKAN;
        G_UEXTRACT | G_SEXTRACT | G_INSERT_BITS => legal(i32) if VULKAN;
        G_FWIDTH | G_FWIDTH_COARSE | G_FWIDTH_FINE => legal(SINGLES) if VULKAN;

        // Vectors.
        G_BUILD_VECTOR | G_SHUFFLE_VECTOR => legal;
        G_EXTRACT_VECTOR_ELT => legal((_, i8 | i16 | i32 | i64));
        // SPIR-V leaves a lane past the end undefined, which for a write may be any lane.
        G_INSERT_VECTOR_ELT => legal((_, i8 | i16 | i32 | i64)) if has_constant_index();

        // Memory, by address for OpenCL and by place for Vulkan.
        G_LOAD | G_STORE => custom(lower::boolean_access) for BOOLS, legal if OPENCL;
        G_PTR_ADD => legal if OPENCL;
        G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_CMPXCHG => legal(i32 | i64);
        G_ATOMIC_LOAD | G_ATOMIC_STORE => bitcast(i32), bitcast(i64);
        G_ATOMICRMW => legal(i32 | i64) if is_one_instruction();
        G_COPY_BYTES | G_OPENCL | G_KERNEL_IMAGE => legal if OPENCL && depends_on_arguments();
        G_KERNEL_SAMPLER => legal if OPENCL;
        G_IMAGE => legal if VULKAN && depends_on_arguments();
        G_UPDATE | G_MEMBER_UPDATE => legal(i32 | i64) if VULKAN && is_one_instruction();
        G_TEXEL_UPDATE => legal if VULKAN && is_one_instruction();
        G_EXCHANGE | G_MEMBER_EXCHANGE => legal(i32 | i64) if VULKAN;
        G_MEMBER_READ | G_MEMBER_WRITE | G_MEMBER_LENGTH | G_TEXEL_EXCHANGE | G_GROUP_FENCE => legal if VULKAN;
        G_READ | G_WRITE | G_LENGTH | G_BUFFER_TEXEL | G_SET_BUFFER_TEXEL => legal if VULKAN;
        G_FENCE | G_BARRIER | G_WAVE_BARRIER => legal;

        // Invocations. A position in the grid is a `size_t` for OpenCL.
        G_GROUP_SIZE | G_GRID_SIZE | G_GRID_OFFSET => unsupported if VULKAN;
        G_THREAD_ID | G_GROUP_ID | G_LOCAL_ID | G_GROUP_COUNT | G_GROUP_SIZE | G_GRID_SIZE | G_GRID_OFFSET
            => legal(i64) if ADDRESS64, custom(lower::position::<64>) if ADDRESS64, legal(i32),
               custom(lower::position::<32>);
        G_SPECIALIZED => legal if VULKAN && has_constant_default();
        G_LOCAL_INDEX => legal if VULKAN, custom(lower::local_index);
        G_LANE_INDEX | G_LANE_COUNT | G_WAVE_INDEX | G_WAVE_COUNT => legal;
        G_WAVE_IS_FIRST | G_WAVE_ALL | G_WAVE_ANY | G_WAVE_COUNT_BITS | G_WAVE_BALLOT | G_CONVERGE | G_CONVERGENCE_LOOP
            => legal if VULKAN;
        G_WAVE_READ | G_WAVE_SUM | G_WAVE_MIN | G_WAVE_MAX | G_WAVE_UMIN | G_WAVE_UMAX | G_WAVE_FIRST | G_QUAD_READ
            | G_QUAD_SWAP => legal if VULKAN, widen(i32, i64);
        G_WAVE_READ | G_QUAD_READ => custom(read_each_lane) if VULKAN && is_vector();
        G_WAVE_FOLD => unsupported for BOOLS, legal if VULKAN;
        G_BUILTIN | G_COLLECTIVE | G_BROADCAST | G_SCOPED | G_MEMORY_BARRIER | G_CONTROL_BARRIER
            => legal if OPENCL;

        // Graphics.
        G_INPUT | G_OUTPUT | G_DISCARD | G_SAMPLE | G_SAMPLE_LEVEL | G_TEXEL | G_SET_TEXEL => legal if VULKAN;
        G_INPUT_PART | G_OUTPUT_PART | G_IS_HELPER | G_TERMINATE => legal if VULKAN;
        G_INPUT_AT_CENTROID | G_INPUT_AT_SAMPLE | G_INPUT_AT_OFFSET => legal(SINGLES) if VULKAN;
        G_DDX | G_DDY | G_DDX_COARSE | G_DDY_COARSE | G_DDX_FINE | G_DDY_FINE => legal(SINGLES) if VULKAN, widen(f32);

        // Values and control.
        G_PHI | G_FREEZE | G_BR | G_BRCOND | G_UNREACHABLE => legal;
        G_SWITCH => legal(i32 | i64), custom(lower::wider_switch);
        G_CALL => custom(lower::refuse_routine) if calls_routine(), unsupported if VULKAN;
        G_ENTRY | G_CALL | G_RETURN => pass(i1);
    }
}

fn is_vector(query: &Query) -> bool {
    query.function().type_parameters(query.inst())[0].is_vector()
}

fn has_pointers(query: &Query) -> bool {
    query.function().type_parameters(query.inst())[0].is_pointer()
}

/// The types of arguments are no type parameters, so the answer for one instruction says nothing of the next.
fn depends_on_arguments(_: &Query) -> bool {
    true
}

fn has_constant_index(query: &Query) -> bool {
    let (.., index) = G_INSERT_VECTOR_ELT::operands(query.function(), query.inst(), false);
    query.function().small_constant(index).is_some()
}

fn is_approximate(query: &Query) -> bool {
    query.function().flags(query.inst()).contains(Flags::AFN)
}

fn has_constant_default(query: &Query) -> bool {
    query.function().small_constant(G_SPECIALIZED::operands(query.function(), query.inst(), false).1).is_some()
}

fn tests_order(query: &Query) -> bool {
    matches!(G_FCMP::operands(query.function(), query.inst(), false).0, Ord | Uno)
}

fn has_class_test(query: &Query) -> bool {
    let (x, mask) = G_IS_FPCLASS::operands(query.function(), query.inst(), false);
    let is_kernel_test = query.has(OPENCL.bits()) && [FpClass::FINITE, FpClass::NORMAL].contains(&mask);
    // OpenCL drivers compute on halves, but often lack their library.
    let is_kernel_half = query.has(OPENCL.bits()) && query.function().ty(x).bits() == 16;
    !is_kernel_half && (is_kernel_test || [FpClass::NAN, FpClass::INFINITY].contains(&mask))
}

fn is_one_instruction(query: &Query) -> bool {
    let (opcode, operands) = (query.function().opcode(query.inst()), query.function().operands(query.inst()));
    let at = opcode.declaration().operands.fixed.iter().position(|field| field.0 == "op");
    at.is_some_and(|at| gisel_shader::is_native_update(Field::read(operands[at])))
}

fn calls_routine(query: &Query) -> bool {
    gisel_shader::callee(query.function(), query.inst()).is_err()
}
