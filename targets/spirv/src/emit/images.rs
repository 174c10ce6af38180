//! The encodings of accesses to textures and typed buffers.

use super::access::Pointee;
use super::variables::Variable;
use super::{Encoder, Word};
use crate::instructions::Id;
use gisel::SymbolId;
use gisel_shader::{Resource, ResourceKind, ShaderStage};
use rspirv::spirv::{Capability, ImageOperands, Op, StorageClass};

/// The loaded image, and the type of its texels.
fn open(e: &mut Encoder, symbol: SymbolId, which: Id) -> Option<(u32, Resource, u32)> {
    let variable = e.variable(symbol)?;
    let pointer = variable.pick(e, which);
    let image = e.temporary(Op::Load, variable.single, &[pointer]);
    variable.mark(e, image);
    Some((image, variable.resource?, e.declarations.plain_type(Op::TypeVector, &[variable.element, 4])))
}

pub fn read(e: &mut Encoder, result: Id, symbol: SymbolId, which: Id, position: Id, level: Id) {
    let Some((image, resource, texel)) = open(e, symbol, which) else { return };
    let operands = [image, position.word(e), ImageOperands::LOD.bits(), level.word(e)];
    if resource.writable && resource.format == 0 {
        e.declarations.require(Capability::StorageImageReadWithoutFormat);
    }
    let count = if resource.writable || resource.kind == ResourceKind::Typed { 2 } else { 4 };
    e.define_from(if resource.writable { Op::ImageRead } else { Op::ImageFetch }, result, texel, &operands[..count]);
}

pub fn write(e: &mut Encoder, symbol: SymbolId, which: Id, position: Id, x: Id) {
    let Some((image, resource, texel)) = open(e, symbol, which) else { return };
    if resource.format == 0 {
        e.declarations.require(Capability::StorageImageWriteWithoutFormat);
    }
    let operands = [image, position.word(e), e.converted(x, texel)];
    e.code.push(Op::ImageWrite, &[&operands]);
}

pub fn size(e: &mut Encoder, result: Id, symbol: SymbolId, which: Id) {
    let Some((image, ..)) = open(e, symbol, which) else { return };
    e.declarations.require(Capability::ImageQuery);
    e.define(Op::ImageQuerySize, result, &[image]);
}

pub fn pointer(e: &mut Encoder, result: Id, symbol: SymbolId, which: Id, position: Id) {
    let Some(variable) = e.variable(symbol) else { return };
    let pointee = Pointee { class: StorageClass::Image, ty: variable.element };
    let operands = [variable.pick(e, which), position.word(e), e.declarations.word(0)];
    let ty = e.declarations.pointer(pointee.class, pointee.ty);
    let id = e.temporary(Op::ImageTexelPointer, ty, &operands);
    variable.mark(e, id);
    e.frame.chains.insert(result.0, pointee);
    e.alias(result, id);
}

pub fn sample(e: &mut Encoder, result: Id, image: SymbolId, sampler: SymbolId, position: Id, level: Option<Id>) {
    let (Some(image), Some(sampler)) = (e.variable(image), e.variable(sampler)) else { return };
    let both = [image, sampler].map(|Variable { id, single, .. }| e.temporary(Op::Load, single, &[id]));
    let ty = e.declarations.plain_type(Op::TypeSampledImage, &[image.single]);
    let mut operands = vec![e.temporary(Op::SampledImage, ty, &both), position.word(e)];
    match level {
        Some(level) => operands.extend([ImageOperands::LOD.bits(), level.word(e)]),
        None => e.only_in(ShaderStage::Fragment),
    }
    e.define(if level.is_some() { Op::ImageSampleExplicitLod } else { Op::ImageSampleImplicitLod }, result, &operands);
}
