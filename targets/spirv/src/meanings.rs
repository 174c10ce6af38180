//! What the instructions compute, where a row's `meaning` needs more than one expression.

use crate::features::VULKAN;
use gisel::dsl::{Field, Machine};
use gisel::generic::*;
use gisel::{Error, Opcode, Operand, Value};
use gisel_shader::opcodes::*;
use rspirv::spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

#[rustfmt::skip]
static GLSL: &[(Glsl, Opcode)] = &[
    (Glsl::Acos, G_FACOS), (Glsl::Asin, G_FASIN), (Glsl::Atan, G_FATAN), (Glsl::Atan2, G_FATAN2), (Glsl::Ceil, G_FCEIL),
    (Glsl::Cos, G_FCOS), (Glsl::Cosh, G_FCOSH), (Glsl::Cross, G_CROSS), (Glsl::Degrees, G_DEGREES),
    (Glsl::Distance, G_DISTANCE), (Glsl::Exp, G_FEXP), (Glsl::Exp2, G_FEXP2), (Glsl::FAbs, G_FABS),
    (Glsl::FMix, G_LERP), (Glsl::FaceForward, G_FACEFORWARD), (Glsl::FindILsb, G_FIRST_BIT_LOW),
    (Glsl::FindSMsb, G_FIRST_BIT_SHIGH), (Glsl::FindUMsb, G_FIRST_BIT_UHIGH), (Glsl::Floor, G_FFLOOR),
    (Glsl::Fma, G_FMA), (Glsl::Fract, G_FRAC), (Glsl::InverseSqrt, G_RSQRT), (Glsl::Ldexp, G_FLDEXP),
    (Glsl::Length, G_NORM), (Glsl::Log, G_FLOG), (Glsl::Log2, G_FLOG2), (Glsl::NClamp, G_FCLAMP),
    (Glsl::NMax, G_FMAXNUM), (Glsl::NMin, G_FMINNUM), (Glsl::Normalize, G_NORMALIZE), (Glsl::Pow, G_FPOW),
    (Glsl::Radians, G_RADIANS), (Glsl::Reflect, G_REFLECT), (Glsl::Refract, G_REFRACT), (Glsl::RoundEven, G_FROUNDEVEN),
    (Glsl::SAbs, G_ABS), (Glsl::SMax, G_SMAX), (Glsl::SMin, G_SMIN), (Glsl::Sin, G_FSIN), (Glsl::Sinh, G_FSINH),
    (Glsl::SmoothStep, G_SMOOTHSTEP), (Glsl::Sqrt, G_FSQRT), (Glsl::Step, G_STEP), (Glsl::Tan, G_FTAN),
    (Glsl::Tanh, G_FTANH), (Glsl::Trunc, G_FTRUNC), (Glsl::UMax, G_UMAX), (Glsl::UMin, G_UMIN),
    (Glsl::UnpackHalf2x16, G_UNPACK_HALVES), (Glsl::Asinh, G_ASINH), (Glsl::Acosh, G_ACOSH), (Glsl::Atanh, G_ATANH),
    (Glsl::FSign, G_FSIGN), (Glsl::PackHalf2x16, G_PACK_HALVES), (Glsl::PackSnorm4x8, G_PACK_SNORM8),
    (Glsl::PackUnorm4x8, G_PACK_UNORM8), (Glsl::PackSnorm2x16, G_PACK_SNORM16), (Glsl::PackUnorm2x16, G_PACK_UNORM16),
    (Glsl::UnpackSnorm4x8, G_UNPACK_SNORM8), (Glsl::UnpackUnorm4x8, G_UNPACK_UNORM8),
    (Glsl::UnpackSnorm2x16, G_UNPACK_SNORM16), (Glsl::UnpackUnorm2x16, G_UNPACK_UNORM16),
];

#[rustfmt::skip]
static OPENCL: &[(Cl, Opcode)] = &[
    (Cl::acos, G_FACOS), (Cl::asin, G_FASIN), (Cl::atan, G_FATAN), (Cl::atan2, G_FATAN2), (Cl::ceil, G_FCEIL),
    (Cl::clz, G_CTLZ), (Cl::copysign, G_FCOPYSIGN), (Cl::cos, G_FCOS), (Cl::cosh, G_FCOSH), (Cl::ctz, G_CTTZ),
    (Cl::exp, G_FEXP), (Cl::exp10, G_FEXP10), (Cl::exp2, G_FEXP2), (Cl::fabs, G_FABS), (Cl::floor, G_FFLOOR),
    (Cl::fma, G_FMA), (Cl::fmax, G_FMAXNUM), (Cl::fmin, G_FMINNUM), (Cl::fmod, G_FREM), (Cl::ldexp, G_FLDEXP),
    (Cl::log, G_FLOG), (Cl::log10, G_FLOG10), (Cl::log2, G_FLOG2), (Cl::mad, G_FMULADD), (Cl::popcount, G_CTPOP),
    (Cl::pow, G_FPOW), (Cl::pown, G_FPOWI), (Cl::rint, G_FROUNDEVEN), (Cl::round, G_FROUND), (Cl::s_abs, G_ABS),
    (Cl::s_add_sat, G_SADDSAT), (Cl::s_max, G_SMAX), (Cl::s_min, G_SMIN), (Cl::s_mul_hi, G_SMULH),
    (Cl::s_sub_sat, G_SSUBSAT), (Cl::sin, G_FSIN), (Cl::sinh, G_FSINH), (Cl::sqrt, G_FSQRT), (Cl::tan, G_FTAN),
    (Cl::tanh, G_FTANH), (Cl::trunc, G_FTRUNC), (Cl::u_add_sat, G_UADDSAT), (Cl::u_max, G_UMAX), (Cl::u_min, G_UMIN),
    (Cl::u_mul_hi, G_UMULH), (Cl::u_sub_sat, G_USUBSAT),
];

pub fn extended(m: &mut Machine, number: u32, operands: &[Value]) -> Value {
    let found = match m.has(VULKAN.bits()) {
        true => GLSL.iter().find(|row| row.0 as u32 == number).map(|row| row.1),
        false => OPENCL.iter().find(|row| row.0 as u32 == number).map(|row| row.1),
    };
    match found {
        Some(opcode) => m.operation(opcode, operands),
        None => m.fail(Error::unsupported(format!("extended instruction {number} has no meaning"))),
    }
}

pub fn constant(m: &mut Machine, lanes: &[Operand]) -> Value {
    let ty = m.result_type();
    let lanes: Vec<Value> = lanes.iter().map(|&bits| m.int(ty.element(), i64::read(bits))).collect();
    if ty.is_vector() { m.build_vector(&lanes) } else { lanes[0] }
}

pub fn convert(m: &mut Machine, x: Value) -> Value {
    m.operation(if m.result_type().bits() > m.ty(x).bits() { G_FPEXT } else { G_FPTRUNC }, &[x])
}
