//! An access to an image as the targets see it: its resources and its operands by name, checked against the image.

use crate::opcodes::*;
use crate::{Resource, ResourceKind, Storage, interface};
use gisel::dsl::Field;
use gisel::shader::{Dimension, Image};
use gisel::*;

/// One of the resources of a variable.
#[derive(Clone, Copy)]
pub struct Descriptor {
    /// The variable.
    pub variable: SymbolId,
    /// Which of its resources.
    pub which: Value,
}

/// An instruction of the family [`IMAGES`], after pointer recovery.
pub struct ImageAccess {
    /// The image.
    pub image: Descriptor,
    /// Its sampler, if it is sampled.
    pub sampler: Option<Descriptor>,
    /// What the image is. A texel buffer is a line.
    pub resource: Resource,
    /// The position, unless this is a question about the whole image.
    pub position: Option<Value>,
    /// The type of a lane of its texels.
    pub lane: Type,
    texel: Type,
    modifiers: [Option<Value>; Modifier::ALL.len()],
}

impl Descriptor {
    fn of(function: &Function, handle: Operand) -> Result<Descriptor> {
        let inst = function.definition(Value::read(handle)).filter(|&inst| function.opcode(inst) == G_DESCRIPTOR);
        let inst = inst.ok_or_else(|| Error::invalid("this is not the address of a resource"))?;
        let (variable, which) = G_DESCRIPTOR::operands(function, inst, false);
        Ok(Descriptor { variable, which })
    }
}

/// `lanes` of `lane`, where one is a scalar.
pub fn lanes_of(lane: Type, lanes: u32) -> Type {
    if lanes == 1 { lane } else { lane.vector(lanes) }
}

impl ImageAccess {
    /// The access that `inst` is, if it is one.
    pub fn of(module: &Module, function: &Function, inst: Inst) -> Result<Option<ImageAccess>> {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        if opcode == G_DESCRIPTOR || !IMAGES.contains(&opcode) {
            return Ok(None);
        }
        let image = Descriptor::of(function, operands[0])?;
        let is_sampled = opcode.has_operand("sampler");
        let sampler = is_sampled.then(|| Descriptor::of(function, operands[1])).transpose()?;
        let symbol = &module[image.variable];
        let (resource, texel) = match (Storage::of(symbol)?, &interface::data(symbol)?.ty.shape) {
            (Storage::Resource(own), &Shape::Value(texel)) if own.kind == ResourceKind::Texture => (own, texel),
            (Storage::Resource(mut own), Shape::Array(element, _))
                if own.kind == ResourceKind::Typed
                    && let Shape::Value(texel) = element.shape =>
            {
                own.image = Image::new(Dimension::Line);
                (own, texel)
            }
            _ => return Err(refusal(symbol, opcode, "it is no texture and no typed buffer")),
        };
        let mut modifiers = [None; Modifier::ALL.len()];
        for pair in operands[opcode.operand_count()..].chunks(2) {
            modifiers[Modifier::read(pair[0]) as usize] = pair[1].value();
        }
        let position = opcode.has_operand("position").then(|| Value::read(operands[1 + usize::from(is_sampled)]));
        Ok(Some(ImageAccess { image, sampler, resource, position, lane: texel.element(), texel, modifiers }))
    }

    /// The operand of `modifier`, if there is one.
    pub fn get(&self, modifier: Modifier) -> Option<Value> {
        self.modifiers[modifier as usize]
    }

    /// Whether the image has levels of detail.
    pub fn has_levels(&self) -> bool {
        let Resource { kind, writable, image, .. } = self.resource;
        kind == ResourceKind::Texture && !writable && !image.multisampled && image.attachment.is_none()
    }

    /// Fails unless the resources and the types of the access `inst` suit one another.
    pub(crate) fn check(&self, module: &Module, function: &Function, inst: Inst) -> Result<()> {
        let opcode = function.opcode(inst);
        let problem = self.unsuitable_resource(module, opcode).or_else(|| self.wrong_type(function, inst));
        match problem.or_else(|| self.wrong_modifier(function, opcode)) {
            Some(problem) => Err(refusal(&module[self.image.variable], opcode, problem)),
            None => Ok(()),
        }
    }

    fn unsuitable_resource(&self, module: &Module, opcode: Opcode) -> Option<&'static str> {
        let Resource { writable, image, .. } = self.resource;
        let is_sampler = |sampler: Descriptor| match Storage::of(&module[sampler.variable]) {
            Ok(Storage::Resource(own)) => own.kind == ResourceKind::Sampler || own.image.combined,
            _ => false,
        };
        let is_flat = matches!(image.dimension, Dimension::Plane | Dimension::Cube);
        let is_atomic = opcode.has_operand("ordering");
        let problems = [
            (![Type::I32, Type::F32].contains(&self.lane), "the lanes of its texels are not i32 or f32"),
            (image.multisampled && image.dimension != Dimension::Plane, "only a plane has several samples"),
            (image.arrayed && image.dimension == Dimension::Volume, "a volume has no layers"),
            (image.attachment.is_some() && opcode != G_IMAGE_READ, "an input attachment can only be read"),
            (self.sampler.is_some_and(|sampler| !is_sampler(sampler)), "its sampler is none"),
            ((self.sampler.is_some() || opcode == G_IMAGE_LEVELS) && !self.has_levels(), "it has no levels of detail"),
            (opcode == G_IMAGE_GATHER && !is_flat, "it is no plane and no cube"),
            (opcode == G_IMAGE_SAMPLES && !image.multisampled, "it is not multisampled"),
            (opcode == G_IMAGE_READ && !writable && image.dimension == Dimension::Cube, "a cube can only be sampled"),
            ((opcode == G_IMAGE_WRITE || is_atomic) && !writable, "it is not writable"),
            (is_atomic && self.texel != Type::I32, "a texel is not one integer"),
        ];
        problems.into_iter().find(|row| row.0).map(|row| row.1)
    }

    fn wrong_type(&self, function: &Function, inst: Inst) -> Option<&'static str> {
        let (opcode, [ty, _]) = (function.opcode(inst), function.type_parameters(inst));
        let image = self.resource.image;
        let position = match self.sampler {
            Some(_) if opcode == G_IMAGE_DETAIL => lanes_of(Type::F32, image.axes()),
            Some(_) => lanes_of(Type::F32, image.sampled_coordinates()),
            None => lanes_of(Type::I32, image.texel_coordinates()),
        };
        let result = match self.get(Modifier::Compare) {
            _ if opcode == G_IMAGE_SIZE => lanes_of(Type::I32, image.sizes()),
            _ if opcode.declaration().operands.repeated.is_empty() => ty,
            Some(_) if opcode == G_IMAGE_SAMPLE => Type::F32,
            _ => self.lane.vector(4),
        };
        if self.position.is_some_and(|own| function.ty(own) != position) {
            Some("the position does not have its coordinates")
        } else {
            (ty != result || function.results(inst).len() > 2).then_some("the result has another type")
        }
    }

    fn wrong_modifier(&self, function: &Function, opcode: Opcode) -> Option<&'static str> {
        let image = self.resource.image;
        let has = |modifier| self.get(modifier).is_some();
        let [samples, gathers, reads] = [G_IMAGE_SAMPLE, G_IMAGE_GATHER, G_IMAGE_READ].map(|own| own == opcode);
        let is_explicit = has(Modifier::Level) || has(Modifier::DeltaX);
        let is_texel = reads || opcode == G_IMAGE_WRITE;
        let wanted = |modifier| match modifier {
            Modifier::Bias => (samples && !is_explicit).then_some(Type::F32),
            Modifier::Level if reads => self.has_levels().then_some(Type::I32),
            Modifier::Level => (samples && !has(Modifier::DeltaX)).then_some(Type::F32),
            Modifier::DeltaX | Modifier::DeltaY => {
                (samples && has(Modifier::DeltaX) && has(Modifier::DeltaY)).then_some(lanes_of(Type::F32, image.axes()))
            }
            Modifier::LeastLevel => (samples && !has(Modifier::Level)).then_some(Type::F32),
            Modifier::Offset => {
                let is_fetched = reads
                    && !self.resource.writable
                    && self.resource.kind == ResourceKind::Texture
                    && image.attachment.is_none();
                let is_allowed = (samples || gathers || is_fetched) && image.dimension != Dimension::Cube;
                is_allowed.then_some(lanes_of(Type::I32, image.axes()))
            }
            Modifier::Compare => {
                let is_depth = self.lane == Type::F32 && image.dimension != Dimension::Volume;
                ((samples || gathers) && is_depth).then_some(Type::F32)
            }
            Modifier::Component => (gathers && !has(Modifier::Compare)).then_some(Type::I32),
            Modifier::Sample => (is_texel && image.multisampled).then_some(Type::I32),
        };
        let is_wrong = |&own: &Modifier| self.get(own).is_some_and(|value| Some(function.ty(value)) != wanted(own));
        if Modifier::ALL.iter().any(is_wrong) {
            Some("a modifier does not apply, or has the wrong type")
        } else {
            (is_texel && image.multisampled && !has(Modifier::Sample)).then_some("this names no sample")
        }
    }
}

fn refusal(image: &Symbol, opcode: Opcode, problem: &str) -> Error {
    Error::invalid(format!("`{}` does not suit this {opcode}: {problem}", String::from_utf8_lossy(image.name())))
}
