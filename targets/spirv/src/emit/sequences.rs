//! The encodings of constants, and of arithmetic that needs more than its own instruction.

use super::declarations::class_of;
use super::{Encoder, Word};
use crate::instructions::Id;
use gisel::{Error, Type};
use gisel_shader::ShaderStage;
use rspirv::spirv::{Capability, Decoration, ExecutionMode, GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl};

pub fn constant(e: &mut Encoder, result: Id, lanes: impl Iterator<Item = i64>) {
    let ty = e.function.ty(result.0);
    let own = e.type_of(result);
    let d = &mut e.declarations;
    let mut lanes = lanes.map(|bits| bits as u64);
    let id = match (ty.is_vector(), ty.is_pointer()) {
        (true, _) => {
            let lanes: Vec<u32> = lanes.map(|bits| d.scalar(ty.element(), bits)).collect();
            d.constant_of(Op::ConstantComposite, own, &lanes)
        }
        (false, false) => {
            let bits = lanes.next().unwrap_or(0);
            let id = d.scalar(ty, bits);
            e.frame.numbers.insert(id, bits as u32);
            id
        }
        (false, true) => match lanes.next().filter(|&bits| bits != 0).map(|bits| d.scalar(ty.as_int(), bits)) {
            Some(address) => e.temporary(Op::ConvertUToPtr, own, &[address]),
            None => d.constant_of(Op::ConstantNull, own, &[]),
        },
    };
    e.alias(result, id);
}

pub fn specialized(e: &mut Encoder, result: Id, number: u32, bits: i64) {
    let id = e.declarations.specialized(e.function.ty(result.0), number, bits as u64);
    e.alias(result, id);
}

pub fn undefined(e: &mut Encoder, result: Id) {
    let ty = e.type_of(result);
    let id = e.declarations.constant_of(Op::Undef, ty, &[]);
    e.alias(result, id);
}

/// Without this mode, Vulkan lets a driver assume that floats of the width of `x` are never NaNs, infinities or −0.
fn preserve_specials(e: &mut Encoder, x: Id) {
    if e.is_shader {
        e.declarations.require(Capability::SignedZeroInfNanPreserve);
        e.frame.demands.modes.insert(vec![ExecutionMode::SignedZeroInfNanPreserve as u32, e.function.ty(x.0).bits()]);
    }
}

pub fn unfused(e: &mut Encoder, x: Id) {
    let id = x.word(e);
    e.declarations.decorate(id, Decoration::NoContraction, &[]);
}

pub fn precise(e: &mut Encoder, x: Id) {
    unfused(e, x);
    preserve_specials(e, x);
}

pub fn class_test(e: &mut Encoder, op: Op, result: Id, x: Id) {
    let id = x.word(e);
    e.define(op, result, &[id]);
    preserve_specials(e, x);
}

pub fn high_product(e: &mut Encoder, signed: bool, result: Id, a: Id, b: Id) {
    let half = e.type_of(result);
    let operands = [a.word(e), b.word(e)];
    let ty = e.declarations.plain_type(Op::TypeStruct, &[half, half]);
    let both = e.temporary(if signed { Op::SMulExtended } else { Op::UMulExtended }, ty, &operands);
    e.define(Op::CompositeExtract, result, &[both, 1]);
}

/// Defines `result` by the instruction that has the number `op`.
fn numbered(e: &mut Encoder, op: u32, result: Id, operands: &[u32]) {
    match Op::from_u32(op) {
        Some(op) => e.define(op, result, operands),
        None => e.fail(Error::invalid(format!("SPIR-V has no instruction {op}"))),
    }
}

pub fn rounded(e: &mut Encoder, op: u32, mode: u32, result: Id, x: Id) {
    let id = result.word(e);
    let x = x.word(e);
    e.declarations.decorate(id, Decoration::FPRoundingMode, &[mode]);
    numbered(e, op, result, &[x]);
}

pub fn collective(e: &mut Encoder, op: u32, result: Id, scope: Id, operation: u32, x: Id) {
    e.declarations.require(Capability::Groups);
    let operands = [scope.word(e), operation, x.word(e)];
    numbered(e, op, result, &operands);
}

pub fn interpolate(e: &mut Encoder, how: Glsl, result: Id, operands: &[Id]) {
    e.only_in(ShaderStage::Fragment);
    e.declarations.require(Capability::InterpolationFunction);
    let mut words = vec![*e.instruction_set.get_or_insert_with(|| e.declarations.fresh()), how as u32];
    words.extend(operands.iter().map(|operand| operand.word(e)));
    e.define(Op::ExtInst, result, &words);
}

/// An extended instruction. Those of OpenCL.std take typed pointers, and some of them end in a literal.
pub fn extended(e: &mut Encoder, number: u32, result: Option<Id>, operands: impl IntoIterator<Item = Id>) {
    let ty = result.map_or(Type::TOKEN, |result| e.function.ty(result.0));
    let own = Cl::from_u32(number);
    let mut words = vec![*e.instruction_set.get_or_insert_with(|| e.declarations.fresh()), number];
    let mut operands: Vec<Id> = operands.into_iter().collect();
    let literal = match own.filter(|_| !e.is_shader) {
        Some(Cl::vload_halfn | Cl::vloada_halfn) => Some(ty.lanes()),
        Some(Cl::vstore_half_r | Cl::vstore_halfn_r | Cl::vstorea_halfn_r) => {
            operands.pop().and_then(|mode| e.constant(mode))
        }
        _ => None,
    };
    for operand in operands {
        let given = e.function.ty(operand.0);
        let d = &mut e.declarations;
        let pointee = match own.filter(|_| given.is_pointer()) {
            None | Some(Cl::printf) => None,
            Some(Cl::frexp | Cl::remquo | Cl::lgamma_r) => Some(d.ty(ty.with_element(Type::I32))),
            Some(Cl::fract | Cl::modf | Cl::sincos) => Some(d.ty(ty)),
            // The rest move halves, which needs no arithmetic on them.
            Some(_) => {
                d.require(Capability::Float16Buffer);
                Some(d.plain_type(Op::TypeFloat, &[16]))
            }
        };
        let wanted = pointee.map(|pointee| d.pointer(class_of(given), pointee));
        words.push(if let Some(wanted) = wanted { e.converted(operand, wanted) } else { operand.word(e) });
    }
    words.extend(literal);
    let ty = e.declarations.ty(ty);
    let id = e.temporary(Op::ExtInst, ty, &words);
    if let Some(result) = result {
        e.alias(result, id);
    }
}
