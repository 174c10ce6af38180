//! The encodings of accesses to textures and typed buffers.

use super::access::Pointee;
use super::{Encoder, Word};
use crate::instructions::Id;
use gisel::{Error, SymbolId, Type};
use gisel_shader::{Resource, ResourceKind, ShaderStage};
use rspirv::spirv::{Capability, Decoration, ImageOperands, Op, StorageClass};

/// A variable, and which of its resources.
type Descriptor = (SymbolId, Id);

/// A loaded resource.
#[derive(Clone, Copy)]
struct Loaded {
    id: u32,
    ty: u32,
    resource: Resource,
    /// The type of its texels.
    texel: u32,
}

fn load(e: &mut Encoder, (symbol, which): Descriptor) -> Option<Loaded> {
    let variable = e.variable(symbol)?;
    let Some(resource) = variable.resource else {
        e.fail(e.module[symbol].error(Error::invalid, "is no resource"));
        return None;
    };
    let pointer = variable.pick(e, which);
    let id = e.temporary(Op::Load, variable.single, &[pointer]);
    variable.mark(e, id);
    let texel = e.declarations.plain_type(Op::TypeVector, &[variable.element, 4]);
    Some(Loaded { id, ty: variable.single, resource, texel })
}

/// The image of `descriptor`, without any sampler that it is combined with.
fn open(e: &mut Encoder, descriptor: Descriptor) -> Option<Loaded> {
    let loaded = load(e, descriptor)?;
    let Some(ty) = e.declarations.inner(loaded.ty, None) else { return Some(loaded) };
    let id = e.temporary(Op::Image, ty, &[loaded.id]);
    if loaded.resource.nonuniform {
        e.declarations.decorate(id, Decoration::NonUniform, &[]);
    }
    Some(Loaded { id, ty, ..loaded })
}

/// `image` together with `sampler`.
fn combine(e: &mut Encoder, image: Descriptor, sampler: Descriptor) -> Option<Loaded> {
    if image.0 == sampler.0 {
        return load(e, image);
    }
    let (image, sampler) = (open(e, image)?, load(e, sampler)?);
    if sampler.resource.kind != ResourceKind::Sampler {
        e.fail(Error::unsupported("Vulkan cannot take the sampler out of a combined image"));
    }
    let ty = e.declarations.plain_type(Op::TypeSampledImage, &[image.ty]);
    let id = e.temporary(Op::SampledImage, ty, &[image.id, sampler.id]);
    if image.resource.nonuniform || sampler.resource.nonuniform {
        e.declarations.decorate(id, Decoration::NonUniform, &[]);
    }
    Some(Loaded { id, ty, ..image })
}

/// What the operands of an instruction on an image, and its result, are.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// It takes a sampler, and gives a texel.
    Filtered,
    /// It takes a sampler, and gives floats.
    Compared,
    /// It gives or takes a texel.
    Plain,
    /// It gives numbers.
    Query,
}

/// The form of `op`, and whether it takes derivatives.
fn form(op: Op) -> Option<(Form, bool)> {
    use Op::*;
    Some(match op {
        ImageSampleImplicitLod | ImageSparseSampleImplicitLod => (Form::Filtered, true),
        ImageSampleExplicitLod | ImageSparseSampleExplicitLod | ImageGather | ImageSparseGather => {
            (Form::Filtered, false)
        }
        ImageSampleDrefImplicitLod | ImageSparseSampleDrefImplicitLod | ImageQueryLod => (Form::Compared, true),
        ImageSampleDrefExplicitLod | ImageSparseSampleDrefExplicitLod | ImageDrefGather | ImageSparseDrefGather => {
            (Form::Compared, false)
        }
        ImageFetch | ImageSparseFetch | ImageRead | ImageSparseRead | ImageWrite => (Form::Plain, false),
        ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples => (Form::Query, false),
        _ => return None,
    })
}

/// How many operands follow `mask`: one for each bit, and two for the gradient.
pub(super) fn operand_count(mask: ImageOperands) -> usize {
    mask.bits().count_ones() as usize + usize::from(mask.contains(ImageOperands::GRAD))
}

/// The instruction `op`. The image operands of `mask` are the last of `operands`.
pub fn access(
    e: &mut Encoder,
    op: u32,
    results: &[Id],
    [image, sampler]: [Descriptor; 2],
    mask: u32,
    operands: impl IntoIterator<Item = Id>,
) {
    let mask = ImageOperands::from_bits_retain(mask);
    let operands: Vec<Id> = operands.into_iter().collect();
    let optional = operand_count(mask);
    let (Some((op, (form, is_implicit))), Some(fixed)) =
        (Op::from_u32(op).and_then(|op| Some((op, form(op)?))), operands.len().checked_sub(optional))
    else {
        return e.fail(Error::invalid("this is no instruction on an image"));
    };
    let is_sampled = matches!(form, Form::Filtered | Form::Compared);
    let Some(loaded) = (if is_sampled { combine(e, image, sampler) } else { open(e, image) }) else { return };
    if is_implicit || loaded.resource.image.attachment.is_some() {
        e.only_in(ShaderStage::Fragment);
    }
    let is_formless = loaded.resource.writable && loaded.resource.format == 0;
    let needs = [
        (form == Form::Query || op == Op::ImageQueryLod, Capability::ImageQuery),
        (is_formless && matches!(op, Op::ImageRead | Op::ImageSparseRead), Capability::StorageImageReadWithoutFormat),
        (is_formless && op == Op::ImageWrite, Capability::StorageImageWriteWithoutFormat),
        (mask.contains(ImageOperands::OFFSET), Capability::ImageGatherExtended),
        (mask.contains(ImageOperands::MIN_LOD), Capability::MinLod),
        (results.len() > 1, Capability::SparseResidency),
    ];
    e.declarations.capabilities.extend(needs.into_iter().filter(|row| row.0).map(|row| row.1));

    let mut words = vec![loaded.id];
    for (at, &operand) in operands.iter().enumerate() {
        words.extend((at == fixed).then_some(mask.bits()));
        words.push(if op == Op::ImageWrite && at == 1 { e.converted(operand, loaded.texel) } else { operand.word(e) });
    }
    let Some(&result) = results.first() else { return e.code.push(op, &[&words]) };
    let ty = if matches!(form, Form::Filtered | Form::Plain) { loaded.texel } else { e.type_of(result) };
    let Some(&resident) = results.get(1) else { return e.define_from(op, result, ty, &words) };
    let word = e.declarations.ty(Type::I32);
    let pair = e.declarations.plain_type(Op::TypeStruct, &[word, ty]);
    let both = e.temporary(op, pair, &words);
    let code = e.temporary(Op::CompositeExtract, word, &[both, 0]);
    e.define_from(Op::CompositeExtract, result, ty, &[both, 1]);
    e.define(Op::ImageSparseTexelsResident, resident, &[code]);
}

pub fn read(e: &mut Encoder, result: Id, symbol: SymbolId, which: Id, position: Id, level: Id) {
    let Some(resource) = e.variable(symbol).and_then(|variable| variable.resource) else { return };
    let op = if resource.writable { Op::ImageRead } else { Op::ImageFetch };
    let level = (!resource.writable && resource.kind != ResourceKind::Typed).then_some(level);
    let mask = level.map_or(0, |_| ImageOperands::LOD.bits());
    access(e, op as u32, &[result], [(symbol, which); 2], mask, [position].into_iter().chain(level));
}

pub fn write(e: &mut Encoder, symbol: SymbolId, which: Id, position: Id, x: Id) {
    access(e, Op::ImageWrite as u32, &[], [(symbol, which); 2], 0, [position, x]);
}

pub fn size(e: &mut Encoder, result: Id, symbol: SymbolId, which: Id) {
    access(e, Op::ImageQuerySize as u32, &[result], [(symbol, which); 2], 0, []);
}

/// Neither resource is an array, so any value can stand for the index.
pub fn sample(e: &mut Encoder, result: Id, image: SymbolId, sampler: SymbolId, position: Id, level: Option<Id>) {
    let op = if level.is_some() { Op::ImageSampleExplicitLod } else { Op::ImageSampleImplicitLod };
    let mask = level.map_or(0, |_| ImageOperands::LOD.bits());
    access(
        e,
        op as u32,
        &[result],
        [(image, position), (sampler, position)],
        mask,
        [position].into_iter().chain(level),
    );
}

pub fn pointer(e: &mut Encoder, result: Id, symbol: SymbolId, which: Id, position: Id, sample: Option<Id>) {
    let Some(variable) = e.variable(symbol) else { return };
    let pointee = Pointee { class: StorageClass::Image, ty: variable.element };
    let sample = match sample.filter(|_| variable.resource.is_some_and(|resource| resource.image.multisampled)) {
        Some(sample) => sample.word(e),
        None => e.declarations.word(0),
    };
    let operands = [variable.pick(e, which), position.word(e), sample];
    let ty = e.declarations.pointer(pointee.class, pointee.ty);
    let id = e.temporary(Op::ImageTexelPointer, ty, &operands);
    variable.mark(e, id);
    e.frame.chains.insert(result.0, pointee);
    e.alias(result, id);
}
