//! The extended instruction sets: GLSL.std.450 for Vulkan, and OpenCL.std.

use super::arithmetic::exactly;
use super::forward;
use crate::features::*;
use crate::instructions::*;
use crate::opcodes::G_OPENCL;
use gisel::dsl::ty;
use gisel::generic::*;
use gisel::{Operand, Selector, Type, Value, select};
use gisel_shader::opcodes::*;
use rspirv::spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

select! {
    pub static RULES;

    for (OP, ForVulkan, for_opencl) in [
        (G_FTAN, Tan, tan), (G_FSIN, Sin, sin), (G_FCOS, Cos, cos), (G_FASIN, Asin, asin), (G_FACOS, Acos, acos),
        (G_FATAN, Atan, atan), (G_FSINH, Sinh, sinh), (G_FCOSH, Cosh, cosh), (G_FTANH, Tanh, tanh), (G_FEXP, Exp, exp),
        (G_FEXP2, Exp2, exp2), (G_FLOG, Log, log), (G_FLOG2, Log2, log2), (G_FSQRT, Sqrt, sqrt), (G_FABS, FAbs, fabs),
        (G_FFLOOR, Floor, floor), (G_FCEIL, Ceil, ceil), (G_FTRUNC, Trunc, trunc), (G_FROUNDEVEN, RoundEven, rint),
        (G_FRINT, RoundEven, rint), (G_FNEARBYINT, RoundEven, rint), (G_ABS, SAbs, s_abs),
    ] {
        (OP x) if VULKAN => ExtInst1(Glsl::ForVulkan as u32, x);
        (OP x) => ExtInst1(Cl::for_opencl as u32, x);
    }
    for (OP, ForVulkan, for_opencl) in [
        (G_FATAN2, Atan2, atan2), (G_FPOW, Pow, pow), (G_FLDEXP, Ldexp, ldexp), (G_FMINNUM, NMin, fmin),
        (G_FMAXNUM, NMax, fmax), (G_SMIN, SMin, s_min), (G_SMAX, SMax, s_max), (G_UMIN, UMin, u_min),
        (G_UMAX, UMax, u_max),
    ] {
        (OP a b) if VULKAN => ExtInst2(Glsl::ForVulkan as u32, a, b);
        (OP a b) => ExtInst2(Cl::for_opencl as u32, a, b);
    }
    (G_FMA a b c) if VULKAN => exactly(ExtInst3(Glsl::Fma as u32, a, b, c));
    (G_FMA a b c) => ExtInst3(Cl::fma as u32, a, b, c);
    (G_FMULADD a b c) if VULKAN => ExtInst3(Glsl::Fma as u32, a, b, c);
    (G_FMULADD a b c) => ExtInst3(Cl::mad as u32, a, b, c);

    // Only Vulkan.
    for (OP, Name) in [
        (G_FRAC, Fract), (G_RSQRT, InverseSqrt), (G_DEGREES, Degrees), (G_RADIANS, Radians), (G_NORM, Length),
        (G_NORMALIZE, Normalize), (G_FIRST_BIT_LOW, FindILsb), (G_FIRST_BIT_UHIGH, FindUMsb),
        (G_FIRST_BIT_SHIGH, FindSMsb), (G_UNPACK_HALVES, UnpackHalf2x16), (G_PACK_HALVES, PackHalf2x16),
        (G_ASINH, Asinh), (G_ACOSH, Acosh), (G_ATANH, Atanh), (G_FSIGN, FSign), (G_PACK_SNORM8, PackSnorm4x8),
        (G_PACK_UNORM8, PackUnorm4x8), (G_PACK_SNORM16, PackSnorm2x16), (G_PACK_UNORM16, PackUnorm2x16),
        (G_UNPACK_SNORM8, UnpackSnorm4x8), (G_UNPACK_UNORM8, UnpackUnorm4x8), (G_UNPACK_SNORM16, UnpackSnorm2x16),
        (G_UNPACK_UNORM16, UnpackUnorm2x16),
    ] {
        (OP x) => ExtInst1(Glsl::Name as u32, x);
    }
    for (OP, Name) in [(G_STEP, Step), (G_DISTANCE, Distance), (G_CROSS, Cross), (G_REFLECT, Reflect)] {
        (OP a b) => ExtInst2(Glsl::Name as u32, a, b);
    }
    for (OP, Name) in [(G_LERP, FMix), (G_SMOOTHSTEP, SmoothStep), (G_REFRACT, Refract), (G_FACEFORWARD, FaceForward)] {
        (OP a b c) => ExtInst3(Glsl::Name as u32, a, b, c);
    }
    (G_SATURATE x) => ExtInst3(Glsl::NClamp as u32, x, float(ty(x), 0.0), float(ty(x), 1.0));
    (G_FLOORED_FREM a b) => FMod(a, b);
    (G_QUANTIZE x) => QuantizeToF16(x);
    (G_UEXTRACT x offset count) => BitFieldUExtract(x, offset, count);
    (G_SEXTRACT x offset count) => BitFieldSExtract(x, offset, count);
    (G_INSERT_BITS x field offset count) => BitFieldInsert(x, field, offset, count);

    // Only OpenCL.
    for (OP, name) in [
        (G_FEXP10, exp10), (G_FLOG10, log10), (G_FROUND, round), (G_CTPOP, popcount), (G_CTLZ, clz), (G_CTTZ, ctz),
    ] {
        (OP x) => ExtInst1(Cl::name as u32, x);
    }
    for (OP, name) in [
        (G_FREM, fmod), (G_FPOWI, pown), (G_FCOPYSIGN, copysign), (G_UMULH, u_mul_hi), (G_SMULH, s_mul_hi),
        (G_UADDSAT, u_add_sat), (G_SADDSAT, s_add_sat), (G_USUBSAT, u_sub_sat), (G_SSUBSAT, s_sub_sat),
    ] {
        (OP a b) => ExtInst2(Cl::name as u32, a, b);
    }
    (G_OPENCL number _) => custom(forward([ExtInstVoid::OPCODE, ExtInst::OPCODE], Operand::Immediate(number.into())));
}

fn float(s: &mut Selector, ty: Type, number: f64) -> Value {
    s.float(ty, number)
}
