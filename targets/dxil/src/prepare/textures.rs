//! Accesses to images, as DXIL's operations on handles and scalars.

use super::*;
use crate::instructions::Filter;
use crate::profile::Model;
use gisel::shader::Dimension;
use gisel_shader::{Descriptor, ImageAccess};

/// The offsets that an instruction can hold.
const IMMEDIATE_OFFSETS: std::ops::RangeInclusive<i64> = -8..=7;
/// The field of a texture's dimensions that counts its levels or its samples.
const COUNT_FIELD: u8 = 3;
const FACES: u32 = 6;

fn filter(function: &Function, opcode: Opcode, access: &ImageAccess) -> Filter {
    let has = |modifier| access.get(modifier).is_some();
    let [plain, compared] = match access.get(Modifier::Level) {
        _ if opcode == G_IMAGE_GATHER => [Filter::Gather, Filter::GatherCmp],
        Some(level) if function.small_constant(level) == Some(0) => [Filter::Level, Filter::CmpLevelZero],
        Some(_) => [Filter::Level, Filter::CmpLevel],
        None if has(Modifier::DeltaX) => [Filter::Grad, Filter::CmpGrad],
        None if has(Modifier::Bias) => [Filter::Bias, Filter::CmpBias],
        None => [Filter::Sample, Filter::Cmp],
    };
    if has(Modifier::Compare) { compared } else { plain }
}

/// The first shader model that has `access`, and what it is that earlier ones lack.
pub fn least_model(function: &Function, inst: Inst, access: &ImageAccess) -> Option<(Model, &'static str)> {
    let opcode = function.opcode(inst);
    if access.resource.writable && access.resource.image.multisampled {
        return Some((7, "a writable multisampled image"));
    } else if opcode != G_IMAGE_SAMPLE {
        return None;
    }
    let moves = access.get(Modifier::Offset).is_some_and(|offset| function.constant_bits(offset).is_none());
    match filter(function, opcode, access) {
        Filter::CmpGrad | Filter::CmpBias => Some((8, "comparing depths with a bias or gradients")),
        Filter::CmpLevel => Some((7, "comparing depths at a level other than 0")),
        _ if access.lane.is_int() => Some((7, "sampling integers")),
        _ => moves.then_some((7, "sampling at an offset that is no constant")),
    }
}

/// The lanes of `given`, and undefined ones after them.
fn padded<const N: usize>(b: &mut Builder, given: Option<Value>, lane: Type) -> [Value; N] {
    let lanes = given.map(|given| b.lanes(given)).unwrap_or_default();
    std::array::from_fn(|at| lanes.get(at).copied().unwrap_or_else(|| b.unused(lane)))
}

impl Rewriter<'_> {
    fn open(&self, b: &mut Builder, Descriptor { variable, which }: Descriptor) -> Result<(Binding, Value)> {
        self.handle(b, variable, Some(which)).ok_or_else(|| self.refuse(variable, "is not a resource"))
    }
}

pub fn access(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let Some(access) = ImageAccess::of(r.module, b.function(), inst)? else { return Ok(None) };
    let opcode = b.function().opcode(inst);
    if let Some((model, what)) = least_model(b.function(), inst, &access).filter(|own| own.0 > r.features.model()) {
        let error =
            Error::unsupported(format!("{what} needs shader model 6.{model}, and this is 6.{}", r.features.model()));
        return Err(error.with_help(format!("compile for `shadermodel6.{model}`, or name no model")));
    }
    let (binding, handle) = r.open(b, access.image)?;
    let Some(position) = access.position else { return Ok(Some(vec![query(b, inst, &access, handle)])) };
    let record = match access.sampler.map(|sampler| r.open(b, sampler)).transpose()? {
        Some((_, sampler)) if opcode == G_IMAGE_DETAIL => {
            let [u, v, w] = padded(b, Some(position), Type::F32);
            let levels = [1, 0].map(|clamps| b.level_at(handle, sampler, u, v, w, clamps));
            return Ok(Some(vec![b.build_vector(&levels)]));
        }
        Some((_, sampler)) => sample(b, opcode, &access, [handle, sampler])?,
        None if opcode == G_IMAGE_READ => read(b, &access, handle, position)?,
        None => return write(b, inst, &access, handle).map(Some),
    };
    let is_one_float = opcode == G_IMAGE_SAMPLE && access.get(Modifier::Compare).is_some();
    let mut results = match opcode == G_IMAGE_READ {
        true => stages::whole_texel(b, binding, access.lane, record),
        false if is_one_float => fields(b, Type::F32, record, 1),
        false => vec![emit!(b, build_vector(&self::fields(access.lane, record, 4)))],
    };
    results.extend((b.function().results(inst).len() > 1).then(|| b.is_mapped(record)));
    Ok(Some(results))
}

fn query(b: &mut Builder, inst: Inst, access: &ImageAccess, handle: Value) -> Value {
    let image = access.resource.image;
    let level = b.function().operands(inst).get(1).map(|&level| Value::read(level));
    let record = match level {
        _ if !access.has_levels() => b.dimensions(handle),
        Some(level) => b.level_dimensions(handle, level),
        None => b.level_dimensions(handle, 0),
    };
    if level.is_none() {
        return b.field(Type::I32, record, COUNT_FIELD);
    }
    let mut sizes = fields(b, Type::I32, record, image.sizes());
    if image.dimension == Dimension::Cube && image.arrayed && access.resource.writable {
        sizes[2] = b.udiv(sizes[2], FACES);
    }
    if sizes.len() > 1 { b.build_vector(&sizes) } else { sizes[0] }
}

fn sample(b: &mut Builder, opcode: Opcode, access: &ImageAccess, handles: [Value; 2]) -> Result<Value> {
    let how = filter(b.function(), opcode, access);
    let image = access.resource.image;
    let coordinates: [Value; 4] = padded(b, access.position, Type::F32);
    let zeros = (image.dimension != Dimension::Cube).then(|| b.int(gisel_shader::lanes_of(Type::I32, image.axes()), 0));
    let mut integers: [Value; 3] = padded(b, access.get(Modifier::Offset).or(zeros), Type::I32);
    let is_far =
        |&offset: &Value| b.function().small_constant(offset).is_some_and(|own| !IMMEDIATE_OFFSETS.contains(&own));
    if opcode == G_IMAGE_GATHER {
        integers[2] = access.get(Modifier::Component).unwrap_or_else(|| b.int(Type::I32, 0));
        if !b.function().small_constant(integers[2]).is_some_and(|component| (0..4).contains(&component)) {
            return Err(Error::invalid("the component to gather is a constant from 0 to 3"));
        }
    } else if integers.iter().any(is_far) {
        return Err(Error::unsupported("Direct3D samples at offsets from -8 to 7"));
    }
    let mut floats = Vec::from_iter(access.get(Modifier::Compare).into_iter().chain(access.get(Modifier::Bias)));
    match how {
        Filter::Level | Filter::CmpLevel => floats.extend(access.get(Modifier::Level)),
        Filter::CmpLevelZero | Filter::Gather | Filter::GatherCmp => {}
        _ => {
            for gradient in [Modifier::DeltaX, Modifier::DeltaY].into_iter().filter_map(|own| access.get(own)) {
                floats.extend(padded::<3>(b, Some(gradient), Type::F32));
            }
            floats.extend(padded::<1>(b, access.get(Modifier::LeastLevel), Type::F32));
        }
    }
    let values = handles.into_iter().chain(coordinates).chain(integers).chain(floats).map(Operand::Value);
    let operands: Vec<Operand> =
        [Filter::operand(how), Scalar::operand(scalar(access.lane)?)].into_iter().chain(values).collect();
    Ok(b.build(G_FILTER_IMAGE, [Type::PTR], &operands)[0])
}

fn read(b: &mut Builder, access: &ImageAccess, handle: Value, position: Value) -> Result<Value> {
    let lane = scalar(access.lane)?;
    if access.resource.kind == ResourceKind::Typed {
        return Ok(b.typed_load(handle, position, lane));
    }
    let mut coordinates: [Value; 3] = padded(b, Some(position), Type::I32);
    for (coordinate, offset) in
        coordinates.iter_mut().zip(access.get(Modifier::Offset).map_or(Vec::new(), |own| b.lanes(own)))
    {
        *coordinate = b.add(*coordinate, offset);
    }
    let level = match access.get(Modifier::Sample).or(access.get(Modifier::Level)) {
        Some(level) => level,
        None if access.resource.writable => b.unused(Type::I32),
        None => b.int(Type::I32, 0),
    };
    let [u, v, w] = coordinates;
    Ok(b.load_image(handle, level, u, v, w, lane))
}

/// A store or an atomic access.
fn write(b: &mut Builder, inst: Inst, access: &ImageAccess, handle: Value) -> Result<Vec<Value>> {
    let opcode = b.function().opcode(inst);
    let [u, v, w] = padded(b, access.position, Type::I32);
    if opcode == G_IMAGE_WRITE {
        let [red, green, blue, alpha] = padded(b, b.function().operands(inst)[2].value(), access.lane);
        match access.get(Modifier::Sample) {
            _ if access.resource.kind == ResourceKind::Typed => b.typed_store(red, green, blue, alpha, handle, u),
            Some(sample) => b.store_sample(red, green, blue, alpha, handle, u, v, w, sample),
            None => b.store_image(red, green, blue, alpha, handle, u, v, w),
        }
        return Ok(Vec::new());
    } else if access.resource.image.multisampled {
        return Err(Error::unsupported("Direct3D has no atomics on a multisampled image"));
    } else if opcode == G_IMAGE_EXCHANGE {
        let (.., expected, new, _) = G_IMAGE_EXCHANGE::operands(b.function(), inst, false);
        return Ok(vec![b.exchange_image(handle, u, v, w, expected, new)]);
    }
    let (.., op, value, _) = G_IMAGE_UPDATE::operands(b.function(), inst, false);
    let (op, value) = if op == AtomicOp::Sub { (AtomicOp::Add, b.neg(value)) } else { (op, value) };
    Ok(vec![b.update_image(op, handle, u, v, w, value)])
}
