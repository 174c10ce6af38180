//! OpenCL C's builtins for images and samplers.

use super::builtins::{Call, Expanded};
use crate::opcodes::*;
use gisel::dsl::Field;
use gisel::generic::G_SELECT;
use gisel::shader::{ImageUse, KernelHandle, KernelImage};
use gisel::*;
use rspirv::spirv::{ImageOperands, Op};

/// OpenCL C's numbers of the first order of channels and of the first type. SPIR-V counts both from 0.
const FIRST_ORDER: u32 = 0x10b0;
const FIRST_CHANNEL_TYPE: u32 = 0x10d0;

pub fn image(call: &mut Call) -> Expanded {
    if call.name == "__translate_sampler_initializer" {
        let bits = call.constant(0)?;
        return call.result.is_pointer().then(|| Some(call.b.kernel_sampler(call.result, bits as u32)));
    }
    let KernelHandle::Image(shape, access) = KernelHandle::of(call.b.ty(*call.arguments.first()?))? else {
        return None;
    };
    match call.name {
        "read_imagef" | "read_imagei" | "read_imageui" | "read_imageh" if access != ImageUse::Write => {
            read(call).map(Some)
        }
        "write_imagef" | "write_imagei" | "write_imageui" | "write_imageh" if access != ImageUse::Read => write(call),
        name => query(call, name.strip_prefix("get_image_")?, shape).map(Some),
    }
}

fn emit(b: &mut Builder, op: Op, ty: Type, mask: ImageOperands, arguments: &[Value]) -> Option<Value> {
    let plain = |value| Operand::Argument(value, Passing::PLAIN);
    let head = [op as u32, mask.bits()].map(u32::operand);
    let operands: Vec<Operand> = head.into_iter().chain(arguments.iter().copied().map(plain)).collect();
    let result = (ty != Type::TOKEN).then(|| b.function_mut().add_value(ty));
    b.push(G_KERNEL_IMAGE, result.map(plain).as_slice(), &operands);
    result
}

fn read(Call { b, arguments, result, .. }: &mut Call) -> Option<Value> {
    if KernelHandle::of(b.ty(*arguments.get(1)?)) != Some(KernelHandle::Sampler) {
        return (arguments.len() == 2).then(|| emit(b, Op::ImageRead, *result, ImageOperands::NONE, arguments))?;
    }
    // The image, the sampler and the position may be followed by a level, or by two gradients.
    let mask = match arguments.len() {
        3 | 4 => ImageOperands::LOD,
        5 => ImageOperands::GRAD,
        _ => return None,
    };
    if arguments.len() == 3 {
        arguments.push(b.float(Type::F32, 0.0));
    }
    let texel = emit(b, Op::ImageSampleExplicitLod, result.element().vector(4), mask, arguments)?;
    Some(if result.is_vector() { texel } else { b.lane(texel, 0) })
}

fn write(Call { b, arguments, .. }: &mut Call) -> Expanded {
    (arguments.len() == 3).then(|| emit(b, Op::ImageWrite, Type::TOKEN, ImageOperands::NONE, arguments))
}

fn query(Call { b, arguments, result, .. }: &mut Call, what: &str, shape: KernelImage) -> Option<Value> {
    let mut ask = |op, ty, arguments: &[Value]| emit(b, op, ty, ImageOperands::NONE, arguments);
    let image = arguments[0];
    match what {
        "channel_order" => return ask(Op::ImageQueryOrder, Type::I32, &[image]).map(|own| b.add(own, FIRST_ORDER)),
        "channel_data_type" => {
            return ask(Op::ImageQueryFormat, Type::I32, &[image]).map(|own| b.add(own, FIRST_CHANNEL_TYPE));
        }
        "num_mip_levels" => return ask(Op::ImageQueryLevels, Type::I32, &[image]),
        _ => {}
    }
    let [_, _, arrayed] = shape.operands();
    let ty = gisel_shader::lanes_of(Type::I32, shape.axes() + arrayed);
    let level = b.int(Type::I32, 0);
    let all = match shape {
        KernelImage::Buffer => emit(b, Op::ImageQuerySize, ty, ImageOperands::NONE, &[image])?,
        _ => emit(b, Op::ImageQuerySizeLod, ty, ImageOperands::NONE, &[image, level])?,
    };
    let all = b.lanes(all);
    let (sides, layers) = all.split_at(shape.axes() as usize);
    match what {
        "array_size" if result.is_int() && !result.is_vector() => Some(b.resize(*result, *layers.first()?, false)),
        "dim" if sides.len() == 3 => Some(b.build_vector(&[sides, &[level]].concat())),
        "dim" if sides.len() == 2 => Some(b.build_vector(sides)),
        _ => sides.get(["width", "height", "depth"].iter().position(|&side| side == what)?).copied(),
    }
}

/// SPIR-V cannot select among images or samplers, so this branches.
pub fn choose(b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
    let (condition, yes, no) = G_SELECT::operands(b.function(), inst, false);
    KernelHandle::of(b.ty(yes))?;
    let sides = [b.new_block(), b.new_block()];
    let tail = b.split();
    b.brcond(condition, sides[0], sides[1]);
    for side in sides {
        b.switch_to(side);
        b.br(tail);
    }
    b.before(tail, inst);
    Some(vec![b.phi(b.ty(yes), &[(yes, sides[0]), (no, sides[1])])])
}
