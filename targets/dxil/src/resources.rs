//! Resources as Direct3D describes them: class, registers, shape and element.

use crate::opcodes::Scalar;
use gisel::shader::{Dimension, Normalization, RegisterClass, ShaderAttributes, TexelFormat};
use gisel::{DataType, Definition, Error, Result, Shape, Symbol, Type};
use gisel_shader::{Resource, ResourceKind, Storage};

const MAX_STRIDE: u32 = 2048;
const MAX_CONSTANT_BYTES: u32 = 65536;

/// Bits of the first word of the properties of a resource.
const IS_UAV: u32 = 1 << 12;
const GLOBALLY_COHERENT: u32 = 1 << 14;
const HAS_COUNTER_OR_COMPARES: u32 = 1 << 15;

#[derive(Clone, Copy, PartialEq)]
pub struct Binding {
    /// Its space and its binding are those of Direct3D.
    pub resource: Resource,
    /// The size of an element of a structured buffer, or of all of a constant buffer.
    pub size: u32,
    /// What one access to a typed buffer or a texture moves. A 64-bit lane is two words.
    pub texel: Option<Type>,
    pub has_counter: bool,
    pub has_atomic_64: bool,
    pub compares: bool,
}

/// The type of the variable `symbol`.
pub fn data_type(symbol: &Symbol) -> Result<&DataType> {
    match &symbol.definition {
        Definition::Data(data) => Ok(&data.ty),
        _ => Err(symbol.error(Error::invalid, "is not a variable")),
    }
}

/// The type of a lane of a texel, an input or an output, with DXIL's numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum ComponentType {
    I16 = 2,
    U16 = 3,
    I32 = 4,
    U32 = 5,
    F16 = 8,
    F32 = 9,
}

/// The same numbers for f32 lanes that are stored as fractions.
const SNORM: u32 = 13;
const UNORM: u32 = 14;

/// DXIL's numbers for the kinds of resources, with HLSL's names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Texture1D = 1,
    Texture2D,
    Texture2DMS,
    Texture3D,
    TextureCube,
    Texture1DArray,
    Texture2DArray,
    Texture2DMSArray,
    TextureCubeArray,
    Buffer,
    ByteAddressBuffer,
    StructuredBuffer,
    ConstantBuffer,
    SamplerState,
}

impl ComponentType {
    pub fn of(lane: Type, signed: bool) -> ComponentType {
        match (lane, signed) {
            (Type::F16, _) => ComponentType::F16,
            (Type::F32, _) => ComponentType::F32,
            (Type::I16, true) => ComponentType::I16,
            (Type::I16, false) => ComponentType::U16,
            (_, true) => ComponentType::I32,
            (_, false) => ComponentType::U32,
        }
    }
}

impl Binding {
    /// The binding of `symbol`, if it is a resource.
    pub fn of(symbol: &Symbol) -> Result<Option<Binding>> {
        let mut resource = match Storage::of(symbol)? {
            Storage::Resource(resource) => resource,
            Storage::Push => Resource::new(ResourceKind::Uniform, 0, 0),
            _ => return Ok(None),
        };
        if let Some(register) = symbol.shader().register {
            resource.space = register.space;
            resource.binding = register.number;
        }
        let kind = resource.kind;
        let whole = data_type(symbol)?;
        let refuse = |problem: &str| Err(symbol.error(Error::unsupported, problem));
        let element = match &whole.shape {
            Shape::Array(element, _) if kind == ResourceKind::Structured || kind == ResourceKind::Typed => element,
            _ => whole,
        };
        let size = u32::try_from(element.size).unwrap_or(u32::MAX);
        let texel = match (kind, &element.shape) {
            (ResourceKind::Typed | ResourceKind::Texture, &Shape::Value(ty))
                if Scalar::of(ty.element()).is_some() && ty.bits() > 1 && ty.lanes() <= 4 && ty.bytes() <= 16 =>
            {
                Some(if ty.bits() == 64 { Type::I32.vector(2 * ty.lanes()) } else { ty })
            }
            (ResourceKind::Typed | ResourceKind::Texture, _) => {
                return refuse("needs a texel of at most four lanes and 16 bytes, whose lanes have 16, 32 or 64 bits");
            }
            (ResourceKind::Structured, _) if size == 0 || size > MAX_STRIDE || !size.is_multiple_of(2) => {
                return refuse(&format!(
                    "has elements of {size} bytes, and DXIL needs an even number up to {MAX_STRIDE}"
                ));
            }
            (ResourceKind::Uniform, _) if size > MAX_CONSTANT_BYTES => {
                return refuse(&format!("is larger than the {MAX_CONSTANT_BYTES} bytes that a constant buffer holds"));
            }
            (ResourceKind::Uniform | ResourceKind::Sampler, _) if resource.writable => {
                return refuse("cannot be writable");
            }
            _ if resource.binding.checked_add(resource.count).is_none() => {
                return refuse("goes past the last register");
            }
            _ => None,
        };
        let &ShaderAttributes { has_counter, compares, .. } = symbol.shader();
        Ok(Some(Binding { resource, size, texel, has_counter, has_atomic_64: false, compares }))
    }

    pub fn class(&self) -> RegisterClass {
        match self.resource.kind {
            ResourceKind::Uniform => RegisterClass::Cbv,
            ResourceKind::Sampler => RegisterClass::Sampler,
            _ if self.resource.writable => RegisterClass::Uav,
            _ => RegisterClass::Srv,
        }
    }

    pub fn stride(&self) -> Option<u32> {
        (self.resource.kind == ResourceKind::Structured).then_some(self.size)
    }

    pub fn is_raw(&self) -> bool {
        matches!(self.resource.kind, ResourceKind::Structured | ResourceKind::Bytes)
    }

    pub fn last_register(&self) -> u32 {
        self.resource.count.checked_sub(1).map_or(u32::MAX, |more| self.resource.binding.saturating_add(more))
    }

    /// Direct3D writes a cube as an array of its faces.
    pub fn form(&self) -> Form {
        let image = self.resource.image;
        let forms = match (self.resource.kind, image.dimension) {
            (ResourceKind::Texture, _) if image.multisampled => [Form::Texture2DMS, Form::Texture2DMSArray],
            (ResourceKind::Texture, Dimension::Line) => [Form::Texture1D, Form::Texture1DArray],
            (ResourceKind::Texture, Dimension::Volume) => [Form::Texture3D; 2],
            (ResourceKind::Texture, Dimension::Cube) if self.resource.writable => [Form::Texture2DArray; 2],
            (ResourceKind::Texture, Dimension::Cube) => [Form::TextureCube, Form::TextureCubeArray],
            (ResourceKind::Texture, _) => [Form::Texture2D, Form::Texture2DArray],
            (ResourceKind::Typed, _) => return Form::Buffer,
            (ResourceKind::Bytes, _) => return Form::ByteAddressBuffer,
            (ResourceKind::Structured, _) => return Form::StructuredBuffer,
            (ResourceKind::Uniform, _) => return Form::ConstantBuffer,
            _ => return Form::SamplerState,
        };
        forms[usize::from(image.arrayed)]
    }

    pub fn shape(&self) -> u32 {
        self.form() as u32
    }

    /// A writable resource has to say whether its view holds fractions.
    pub fn component_type(&self) -> Option<u32> {
        let lane = self.texel?.element();
        let is_declared = self.resource.writable && lane == Type::F32;
        Some(match TexelFormat(self.resource.format).normalization().filter(|_| is_declared) {
            Some(Normalization::Unsigned) => UNORM,
            Some(Normalization::Signed) => SNORM,
            None => ComponentType::of(lane, self.resource.signed) as u32,
        })
    }

    /// The two words that `AnnotateHandle` takes.
    pub fn properties(&self) -> [u32; 2] {
        let mut kind = self.shape();
        if self.resource.writable {
            kind |= IS_UAV;
        }
        if self.resource.writable && self.resource.coherent {
            kind |= GLOBALLY_COHERENT;
        }
        if self.has_counter || self.compares {
            kind |= HAS_COUNTER_OR_COMPARES;
        }
        let detail = match (self.component_type(), self.texel) {
            (Some(component), Some(texel)) => component | texel.lanes() << 8,
            _ if self.stride().is_some() || self.class() == RegisterClass::Cbv => self.size,
            _ => 0,
        };
        [kind, detail]
    }
}

/// The resources of one shader, by class and then by register.
pub struct Resources(pub Vec<(gisel::SymbolId, Binding)>);

impl Resources {
    pub fn of(module: &gisel::Module, variables: &[gisel::SymbolId]) -> Result<Resources> {
        let described = |&id: &gisel::SymbolId| Binding::of(&module[id]).map(|own| Some((id, own?))).transpose();
        let mut all: Vec<_> = variables.iter().filter_map(described).collect::<Result<_>>()?;
        let place = |binding: &Binding| (binding.class(), binding.resource.space);
        all.sort_by_key(|(_, binding)| (place(binding), binding.resource.binding));
        for [(first, low), (second, high)] in all.array_windows() {
            if place(low) == place(high) && high.resource.binding <= low.last_register() {
                let other = String::from_utf8_lossy(module[*first].name());
                let error = module[*second].error(Error::invalid, &format!("is bound to a register of `{other}`"));
                let help = "in Direct3D, an array takes one register for each of its resources";
                return Err(if low.resource.count == 1 { error } else { error.with_help(help) });
            }
        }
        Ok(Resources(all))
    }

    pub fn of_class(&self, class: RegisterClass) -> &[(gisel::SymbolId, Binding)] {
        &self.0[self.start_of(class)..self.0.partition_point(|own| own.1.class() <= class)]
    }

    pub fn start_of(&self, class: RegisterClass) -> usize {
        self.0.partition_point(|own| own.1.class() < class)
    }
}
