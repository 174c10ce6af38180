//! The instructions on images. An image and a sampler are the addresses of their resources.

use super::{Body, Local, Pointer};
use crate::types::{ImageType, Kind};
use crate::words::Instruction;
use gisel::IntPredicate::Ne;
use gisel::{Error, Flags, Opcode, Result, Type, Value, emit};
use gisel_shader::lanes_of;
use gisel_shader::opcodes::*;
use rspirv::spirv::{ImageOperands, Op};
use std::rc::Rc;

/// What an instruction that reaches texels does.
#[derive(Clone, Copy)]
struct Form {
    opcode: Opcode,
    /// What its third operand is, unless that is the mask of the image operands.
    third: Option<Modifier>,
    is_projected: bool,
    is_sparse: bool,
}

fn form(op: Op) -> Option<Form> {
    use Op::*;
    let compare = Some(Modifier::Compare);
    let (opcode, third, is_projected) = match op {
        ImageSampleImplicitLod
        | ImageSampleExplicitLod
        | ImageSparseSampleImplicitLod
        | ImageSparseSampleExplicitLod => (G_IMAGE_SAMPLE, None, false),
        ImageSampleDrefImplicitLod
        | ImageSampleDrefExplicitLod
        | ImageSparseSampleDrefImplicitLod
        | ImageSparseSampleDrefExplicitLod => (G_IMAGE_SAMPLE, compare, false),
        ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => (G_IMAGE_SAMPLE, None, true),
        ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => (G_IMAGE_SAMPLE, compare, true),
        ImageGather | ImageSparseGather => (G_IMAGE_GATHER, Some(Modifier::Component), false),
        ImageDrefGather | ImageSparseDrefGather => (G_IMAGE_GATHER, compare, false),
        ImageFetch | ImageSparseFetch | ImageRead | ImageSparseRead => (G_IMAGE_READ, None, false),
        _ => return None,
    };
    let is_sparse = (ImageSparseSampleImplicitLod as u32..=ImageSparseRead as u32).contains(&(op as u32));
    Some(Form { opcode, third, is_projected, is_sparse })
}

/// The image operands of one instruction.
#[derive(Default)]
struct Operands {
    modifiers: Vec<(Modifier, Value)>,
    /// The offset of each of the four texels of a gather.
    offsets: Vec<Value>,
    flags: Flags,
}

impl Body<'_, '_, '_, '_> {
    pub(super) fn image(&mut self, own: &Instruction) -> Result<bool> {
        let result = match own.op {
            Op::SampledImage => {
                let [image, sampler] = own.words()?;
                let both = [self.leaves(image)?, self.leaves(sampler)?];
                return self.define(own, both.concat());
            }
            Op::Image => self.handles(own.word(0)?)?.1[0],
            Op::ImageWrite => return self.write_image(own).map(|()| true),
            Op::ImageTexelPointer => return self.texel_pointer(own).map(|()| true),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let (ty, [image, _]) = self.handles(own.word(0)?)?;
                let level = match own.op {
                    Op::ImageQuerySizeLod => self.integer(own.word(1)?, Type::I32, false)?,
                    _ => self.b.int(Type::I32, 0),
                };
                self.b.image_size(lanes_of(Type::I32, ty.image.sizes()), image, level)
            }
            Op::ImageQueryLevels | Op::ImageQuerySamples => {
                let (_, [image, _]) = self.handles(own.word(0)?)?;
                if own.op == Op::ImageQueryLevels { self.b.image_levels(image) } else { self.b.image_samples(image) }
            }
            Op::ImageQueryLod => {
                let (ty, [image, sampler]) = self.handles(own.word(0)?)?;
                let position = self.coordinates(own.word(1)?, Type::F32, ty.image.axes())?;
                self.b.image_detail(image, sampler, position)
            }
            Op::ImageSparseTexelsResident => {
                let [code] = self.values(own)?;
                self.b.icmp(Ne, code, 0)
            }
            op if let Some(form) = form(op) => return self.read_image(own, form),
            _ => return Ok(false),
        };
        self.define(own, [result])
    }

    /// The type of the image `id`, its address and that of its sampler. One that has no sampler stands for both.
    fn handles(&mut self, id: u32) -> Result<(ImageType, [Value; 2])> {
        let local = self.local(id)?;
        match (&local.ty.kind, &local.leaves[..]) {
            (&Kind::Image(ty), &[image, sampler] | &[image @ sampler]) => Ok((ty, [image, sampler])),
            _ => Err(Error::invalid(format!("%{id} is not an image"))),
        }
    }

    /// The first `count` lanes of `id`, each as a `lane`. SPIR-V allows more of them, and other widths.
    fn coordinates(&mut self, id: u32, lane: Type, count: u32) -> Result<Value> {
        let given = self.value(id)?;
        let ty = self.b.ty(given);
        if ty.lanes() < count || ty.is_float() != lane.is_float() {
            return Err(Error::invalid(format!("%{id} is of type {ty}, and this needs {}", lanes_of(lane, count))));
        }
        let lanes: Vec<Value> =
            if ty.lanes() == count { vec![given] } else { self.b.lanes(given)[..count as usize].into() };
        let kept = self.vector(&lanes);
        Ok(self.b.resize(lanes_of(lane, count), kept, true))
    }

    fn image_operands(&mut self, words: &[u32], ty: ImageType, opcode: Opcode) -> Result<Operands> {
        let mut all = Operands::default();
        let Some((&mask, ids)) = words.split_first() else { return Ok(all) };
        let mut ids = ids.iter().copied();
        let mut next = || ids.next().ok_or_else(|| Error::invalid("this has fewer image operands than its mask names"));
        let axes = ty.image.axes();
        for operand in ImageOperands::from_bits_retain(mask).iter() {
            let wanted: &[(Modifier, Type, u32)] = match operand {
                ImageOperands::BIAS => &[(Modifier::Bias, Type::F32, 1)],
                ImageOperands::LOD if opcode == G_IMAGE_READ => &[(Modifier::Level, Type::I32, 1)],
                ImageOperands::LOD => &[(Modifier::Level, Type::F32, 1)],
                ImageOperands::GRAD => &[(Modifier::DeltaX, Type::F32, axes), (Modifier::DeltaY, Type::F32, axes)],
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => &[(Modifier::Offset, Type::I32, axes)],
                ImageOperands::SAMPLE => &[(Modifier::Sample, Type::I32, 1)],
                ImageOperands::MIN_LOD => &[(Modifier::LeastLevel, Type::F32, 1)],
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS if opcode == G_IMAGE_GATHER => {
                    all.offsets = self.leaves(next()?)?.into_vec();
                    &[]
                }
                ImageOperands::MAKE_TEXEL_AVAILABLE
                | ImageOperands::MAKE_TEXEL_VISIBLE
                | ImageOperands::VOLATILE_TEXEL => {
                    if operand != ImageOperands::VOLATILE_TEXEL {
                        next()?;
                    }
                    all.flags = Flags::VOLATILE;
                    &[]
                }
                ImageOperands::SIGN_EXTEND if ty.signed => &[],
                ImageOperands::ZERO_EXTEND if !ty.signed => &[],
                ImageOperands::NON_PRIVATE_TEXEL | ImageOperands::NONTEMPORAL => &[],
                other => return Err(Error::unsupported(format!("this cannot take {other:?}"))),
            };
            for &(modifier, lane, count) in wanted {
                all.modifiers.push((modifier, self.coordinates(next()?, lane, count)?));
            }
        }
        Ok(all)
    }

    fn read_image(&mut self, own: &Instruction, form: Form) -> Result<bool> {
        let (ty, handles) = self.handles(own.word(0)?)?;
        let mut operands = self.image_operands(own.rest(2 + usize::from(form.third.is_some())), ty, form.opcode)?;
        let lane = if form.third == Some(Modifier::Component) { Type::I32 } else { Type::F32 };
        let mut third = form.third.map(|_| self.coordinates(own.word(2)?, lane, 1)).transpose()?;
        let count = ty.image.sampled_coordinates();
        let values = if form.opcode == G_IMAGE_READ {
            vec![handles[0], self.coordinates(own.word(1)?, Type::I32, ty.image.texel_coordinates())?]
        } else {
            let mut position = self.coordinates(own.word(1)?, Type::F32, count)?;
            if form.is_projected {
                let whole = self.coordinates(own.word(1)?, Type::F32, count + 1)?;
                let b = &mut self.b;
                b.set_flags(self.r.flags);
                let divisor = b.lane(whole, count);
                position = emit!(b, fdiv(position, splat(b.ty(position), divisor)));
                third = third.map(|reference| b.fdiv(reference, divisor));
            }
            vec![handles[0], handles[1], position]
        };
        operands.modifiers.extend(form.third.zip(third));
        let is_one_float = form.opcode == G_IMAGE_SAMPLE && third.is_some();
        let types = [if is_one_float { Type::F32 } else { ty.lane.vector(4) }, Type::I1];
        let results = self.access(form.opcode, &types[..=usize::from(form.is_sparse)], &values, operands);
        let wanted = self.r.ty(own.ty)?.leaf_types()?.pop().unwrap_or(types[0]);
        let texel = match wanted.lanes() < types[0].lanes() {
            true => {
                let lanes = self.b.lanes(results[0]);
                self.vector(&lanes[..wanted.lanes() as usize])
            }
            false => results[0],
        };
        let code = results.get(1).map(|&is_resident| self.b.zext(Type::I32, is_resident));
        self.define(own, code.into_iter().chain([texel]))
    }

    /// One access, or for a gather with four offsets one for each, of which the last lane is the texel at that offset.
    fn access(&mut self, opcode: Opcode, types: &[Type], values: &[Value], operands: Operands) -> Vec<Value> {
        let b = &mut self.b;
        b.set_flags(operands.flags);
        let gather = |&offset: &Value| {
            b.image_access(opcode, types, values, &[&operands.modifiers[..], &[(Modifier::Offset, offset)]].concat())
        };
        let each: Vec<Vec<Value>> = operands.offsets.iter().take(5).map(gather).collect();
        let mut results =
            if each.is_empty() { b.image_access(opcode, types, values, &operands.modifiers) } else { Vec::new() };
        b.set_flags(Flags::empty());
        if !each.is_empty() {
            let lanes: Vec<Value> = each.iter().map(|own| b.lane(own[0], 3)).collect();
            results.push(b.build_vector(&lanes));
            results.extend(each.iter().filter_map(|own| own.get(1).copied()).reduce(|all, own| b.and(all, own)));
        }
        results
    }

    fn write_image(&mut self, own: &Instruction) -> Result<()> {
        let [image, position, texel] = own.words()?;
        let (ty, [image, _]) = self.handles(image)?;
        let position = self.coordinates(position, Type::I32, ty.image.texel_coordinates())?;
        let mut texel = self.value(texel)?;
        if self.b.ty(texel).lanes() < 4 {
            let lanes: Vec<Value> = self.b.lanes(texel).into_iter().cycle().take(4).collect();
            texel = self.vector(&lanes);
        }
        let operands = self.image_operands(own.rest(3), ty, G_IMAGE_WRITE)?;
        self.access(G_IMAGE_WRITE, &[], &[image, position, texel], operands);
        Ok(())
    }

    fn texel_pointer(&mut self, own: &Instruction) -> Result<()> {
        let [image, position, sample] = own.words()?;
        let place = self.place(image)?;
        let Kind::Image(ty) = place.ty.kind else {
            return Err(Error::invalid(format!("%{image} does not point to an image")));
        };
        let image = self.load(&place, Flags::empty())?[0];
        let position = self.coordinates(position, Type::I32, ty.image.texel_coordinates())?;
        let leaves = [image, position, self.integer(sample, Type::I32, false)?][..].into();
        let ty = self.r.ty(own.ty)?;
        if !matches!(ty.kind, Kind::Pointer { .. }) {
            return Err(Error::invalid("the result is a pointer"));
        }
        self.r.locals.insert(own.id, Rc::new(Local { ty, leaves, pointer: Pointer::Texel }));
        Ok(())
    }
}
