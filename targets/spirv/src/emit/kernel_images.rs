//! The types of OpenCL's images and samplers, and the encodings of what a kernel does with them.

use super::declarations::Declarations;
use super::images::operand_count;
use super::{Encoder, Word};
use crate::instructions::Id;
use gisel::shader::{ImageUse, KernelHandle, KernelImage};
use gisel::{Error, Type};
use rspirv::spirv::{Capability, ImageOperands, Op};

/// The fields of a sampler's flags in OpenCL C.
const NORMALIZED: u32 = 1;
const ADDRESSING: u32 = 0xe;
const LINEAR: u32 = 0x20;
const LAST_ADDRESSING_MODE: u32 = 4;

impl Declarations {
    pub(super) fn kernel_handle(&mut self, handle: KernelHandle) -> u32 {
        self.require(Capability::ImageBasic);
        let (KernelHandle::Image(shape, access), Some(operands)) = (handle, handle.operands()) else {
            return self.plain_type(Op::TypeSampler, &[]);
        };
        let needs = [
            (access == ImageUse::Both, Capability::ImageReadWrite),
            (matches!(shape, KernelImage::Line | KernelImage::Lines), Capability::Sampled1D),
            (shape == KernelImage::Buffer, Capability::SampledBuffer),
        ];
        self.capabilities.extend(needs.into_iter().filter(|row| row.0).map(|row| row.1));
        let void = self.ty(Type::TOKEN);
        self.plain_type(Op::TypeImage, &[&[void][..], &operands].concat())
    }
}

pub fn sampler(e: &mut Encoder, result: Id, bits: u32) {
    let addressing = (bits & ADDRESSING) >> 1;
    if KernelHandle::of(e.function.ty(result.0)) != Some(KernelHandle::Sampler) || addressing > LAST_ADDRESSING_MODE {
        return e.fail(Error::invalid(format!("{bits:#x} is no sampler")));
    }
    let ty = e.type_of(result);
    e.declarations.require(Capability::LiteralSampler);
    let operands = [addressing, bits & NORMALIZED, (bits & LINEAR != 0).into()];
    let id = e.declarations.constant_of(Op::ConstantSampler, ty, &operands);
    e.alias(result, id);
}

pub fn access(e: &mut Encoder, op: u32, result: Option<Id>, mask: u32, operands: impl Iterator<Item = Id>) {
    let operands: Vec<Id> = operands.collect();
    let mut words: Vec<u32> = operands.iter().map(|operand| operand.word(e)).collect();
    let mask = ImageOperands::from_bits_retain(mask);
    let optional = operand_count(mask);
    let is_sampled = op == Op::ImageSampleExplicitLod as u32;
    let Some(op) = Op::from_u32(op).filter(|_| words.len() > optional + usize::from(is_sampled)) else {
        return e.fail(Error::invalid("this is no instruction on an image"));
    };
    if optional > 0 {
        words.insert(words.len() - optional, mask.bits());
    }
    if is_sampled {
        let image = e.type_of(operands[0]);
        let ty = e.declarations.plain_type(Op::TypeSampledImage, &[image]);
        words[1] = e.temporary(Op::SampledImage, ty, &words[..2]);
        words.remove(0);
    }
    let is_zero = |level: &Id| e.constant(*level) == Some(0);
    let has_level = optional > 0 || op == Op::ImageQuerySizeLod;
    if op == Op::ImageQueryLevels || has_level && (optional > 1 || !operands.last().is_some_and(is_zero)) {
        e.declarations.capabilities.extend([Capability::ImageBasic, Capability::ImageMipmap]);
    }
    match result {
        Some(result) => e.define(op, result, &words),
        None => e.code.push(op, &[&words]),
    }
}
