//! Accesses to images, as SPIR-V's instructions with their operands in SPIR-V's order.

use crate::opcodes::*;
use gisel::dsl::Field;
use gisel::*;
use gisel_shader::ImageAccess;
use gisel_shader::opcodes::*;
use rspirv::spirv::{ImageOperands, Op};

/// The modifiers that are image operands, in the order of their bits.
const OPERANDS: [(Modifier, ImageOperands); 7] = [
    (Modifier::Bias, ImageOperands::BIAS),
    (Modifier::Level, ImageOperands::LOD),
    (Modifier::DeltaX, ImageOperands::GRAD),
    (Modifier::DeltaY, ImageOperands::GRAD),
    (Modifier::Offset, ImageOperands::OFFSET),
    (Modifier::Sample, ImageOperands::SAMPLE),
    (Modifier::LeastLevel, ImageOperands::MIN_LOD),
];

pub fn rewrite(module: &Module, b: &mut Builder, inst: Inst) -> Result<Option<Vec<Value>>> {
    let Some(access) = ImageAccess::of(module, b.function(), inst)? else { return Ok(None) };
    let opcode = b.function().opcode(inst);
    let given = b.function().operands(inst).to_vec();
    let types: Vec<Type> = b.function().results(inst).iter().map(|&result| b.ty(Value::read(result))).collect();
    let image = [Operand::Symbol(access.image.variable), access.image.which.into()];
    if opcode.has_operand("ordering") {
        let own = if opcode == G_IMAGE_UPDATE { G_TEXEL_UPDATE } else { G_TEXEL_EXCHANGE };
        return Ok(Some(b.build_many(own, &types, &[&image, &given[1..]].concat())));
    }
    let mut arguments = Vec::from_iter(access.position);
    match access.get(Modifier::Compare) {
        Some(reference) => arguments.push(reference),
        None if opcode == G_IMAGE_GATHER => {
            arguments.push(access.get(Modifier::Component).unwrap_or_else(|| b.int(Type::I32, 0)));
        }
        None if opcode == G_IMAGE_WRITE => arguments.push(Value::read(given[2])),
        None if opcode == G_IMAGE_SIZE && access.has_levels() => arguments.push(Value::read(given[1])),
        None => {}
    }
    let mut mask = ImageOperands::empty();
    for (modifier, bit) in OPERANDS {
        let Some(value) = access.get(modifier) else { continue };
        let is_constant_offset = modifier == Modifier::Offset && b.function().constant_bits(value).is_some();
        mask |= if is_constant_offset { ImageOperands::CONST_OFFSET } else { bit };
        arguments.push(value);
    }
    if mask.contains(ImageOperands::OFFSET) && opcode != G_IMAGE_GATHER {
        return Err(Error::unsupported("Vulkan only takes an offset that is no constant when it gathers"));
    }
    let sampler = access.sampler.unwrap_or(access.image);
    let op = instruction(opcode, &access)[usize::from(types.len() > 1)];
    let mut operands = vec![u32::operand(op as u32), image[0], image[1]];
    operands.extend([Operand::Symbol(sampler.variable), sampler.which.into(), u32::operand(mask.bits())]);
    operands.extend(arguments.into_iter().map(|value| Operand::Argument(value, Passing::PLAIN)));
    let results: Vec<Value> = types.into_iter().map(|ty| b.function_mut().add_value(ty)).collect();
    let crossing: Vec<Operand> = results.iter().map(|&value| Operand::Argument(value, Passing::PLAIN)).collect();
    b.push(G_IMAGE, &crossing, &operands);
    Ok(Some(results))
}

/// The instruction for `access`, and the one that also tells whether its memory is resident.
fn instruction(opcode: Opcode, access: &ImageAccess) -> [Op; 2] {
    use Op::*;
    let compares = access.get(Modifier::Compare).is_some();
    let is_explicit = access.get(Modifier::Level).or(access.get(Modifier::DeltaX)).is_some();
    let is_stored = access.resource.writable || access.resource.image.attachment.is_some();
    match (compares, is_explicit) {
        _ if opcode == G_IMAGE_READ && is_stored => [ImageRead, ImageSparseRead],
        _ if opcode == G_IMAGE_READ => [ImageFetch, ImageSparseFetch],
        _ if opcode == G_IMAGE_WRITE => [ImageWrite; 2],
        _ if opcode == G_IMAGE_DETAIL => [ImageQueryLod; 2],
        _ if opcode == G_IMAGE_SIZE && access.has_levels() => [ImageQuerySizeLod; 2],
        _ if opcode == G_IMAGE_SIZE => [ImageQuerySize; 2],
        _ if opcode == G_IMAGE_LEVELS => [ImageQueryLevels; 2],
        _ if opcode == G_IMAGE_SAMPLES => [ImageQuerySamples; 2],
        (false, _) if opcode == G_IMAGE_GATHER => [ImageGather, ImageSparseGather],
        (true, _) if opcode == G_IMAGE_GATHER => [ImageDrefGather, ImageSparseDrefGather],
        (false, false) => [ImageSampleImplicitLod, ImageSparseSampleImplicitLod],
        (false, true) => [ImageSampleExplicitLod, ImageSparseSampleExplicitLod],
        (true, false) => [ImageSampleDrefImplicitLod, ImageSparseSampleDrefImplicitLod],
        (true, true) => [ImageSampleDrefExplicitLod, ImageSparseSampleDrefExplicitLod],
    }
}
