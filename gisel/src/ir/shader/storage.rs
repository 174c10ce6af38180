//! The variables of shaders: where each one lives, and how the pipeline finds it.

use super::{Image, Port};
use crate::{Data, DataType, Definition, Error, Module, Result, Symbol, SymbolId, enumeration};

/// LLVM's number for the address space that a workgroup shares.
const WORKGROUP_ADDRESS_SPACE: u32 = 3;

enumeration! {
    /// How a resource is addressed. `Structured` and `Typed` have the type `[0 x element]`, and a `Texture` has
    /// the type of its texel.
    ResourceKind { Structured, Bytes, Uniform, Typed, Texture, Sampler }
}

/// A buffer, a texture or a sampler, and where it is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Resource {
    /// How it is addressed.
    pub kind: ResourceKind,
    /// Whether shaders may write to it.
    pub writable: bool,
    /// Its descriptor set or register space.
    pub space: u32,
    /// Its binding or register.
    pub binding: u32,
    /// How many resources are bound there. 0 is any number.
    pub count: u32,
    /// Whether the integers of its texels are signed.
    pub signed: bool,
    /// Whether the lanes of a wave may pick different ones of its `count`.
    pub nonuniform: bool,
    /// Whether other workgroups can see its writes while the shader runs.
    pub coherent: bool,
    /// The format of its texels, by SPIR-V's numbers. 0 is unknown.
    pub format: u32,
    /// Whether shaders never read it.
    pub write_only: bool,
    /// The shape of a texture.
    pub image: Image,
}

/// A register of Direct3D, in the class that its resource has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShaderRegister {
    /// Its register space.
    pub space: u32,
    /// Its number.
    pub number: u32,
}

/// Where a global variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// In the frame of an entry point: it was a stack slot.
    Local,
    /// Each invocation has its own. This is the default.
    Private,
    /// Each workgroup has its own, whose first contents are undefined.
    Workgroup,
    /// The application binds it.
    Resource(Resource),
    /// Vulkan's push constants, which a shader can only read.
    Push,
    /// The stage is given it.
    Input(Port),
    /// The stage gives it.
    Output(Port),
}

/// The name by which Direct3D knows an input or an output, such as `COLOR1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Semantic {
    name: Box<str>,
    index: Option<u32>,
}

/// The place of a variable in a constant buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CbufferMember {
    /// The name of the variable that holds the handle of the buffer.
    pub cbuffer: Box<str>,
    /// How many members come before this one.
    pub index: usize,
}

/// The type of a handle to a resource, which in LLVM is a target extension type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HandleType {
    /// Its family.
    pub kind: HandleKind,
    /// Its integer parameters, whose meanings depend on the family.
    pub parameters: Vec<u32>,
}

/// A family of handles.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HandleKind {
    /// `spirv.VulkanBuffer`.
    VulkanBuffer,
    /// `spirv.Image`.
    Image,
    /// `spirv.SignedImage`.
    SignedImage,
    /// `dx.CBuffer`.
    Cbuffer,
    /// `dx.RawBuffer`.
    RawBuffer,
    /// `dx.TypedBuffer`.
    TypedBuffer,
    /// A family that no target supports. It is only an error if an entry point uses it.
    Other(Box<str>),
}

impl HandleKind {
    /// The family that LLVM calls `name`.
    pub fn named(name: &str) -> HandleKind {
        use HandleKind::*;
        let known = [VulkanBuffer, Image, SignedImage, Cbuffer, RawBuffer, TypedBuffer];
        known.into_iter().find(|kind| kind.name() == name).unwrap_or_else(|| Other(name.into()))
    }

    /// LLVM's name for it.
    pub fn name(&self) -> &str {
        match self {
            HandleKind::VulkanBuffer => "spirv.VulkanBuffer",
            HandleKind::Image => "spirv.Image",
            HandleKind::SignedImage => "spirv.SignedImage",
            HandleKind::Cbuffer => "dx.CBuffer",
            HandleKind::RawBuffer => "dx.RawBuffer",
            HandleKind::TypedBuffer => "dx.TypedBuffer",
            HandleKind::Other(name) => name,
        }
    }
}

impl Semantic {
    /// The semantic that HLSL spells as `text`, if that is a word with an optional number at its end.
    pub fn new(text: &str) -> Option<Semantic> {
        let (name, digits) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let is_word = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let index = if digits.is_empty() { None } else { Some(digits.parse().ok()?) };
        is_word.then(|| Semantic { name: name.into(), index })
    }

    /// The word, which Direct3D compares without regard to case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number, which is 0 if none is spelled out.
    pub fn index(&self) -> u32 {
        self.index.unwrap_or(0)
    }

    /// The render target that it names, if it is an `SV_Target`.
    pub fn render_target(&self) -> Option<u32> {
        self.name.eq_ignore_ascii_case("SV_Target").then(|| self.index())
    }
}

impl std::fmt::Display for Semantic {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.index {
            Some(index) => write!(f, "{}{index}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl Resource {
    /// One read-only resource.
    pub fn new(kind: ResourceKind, space: u32, binding: u32) -> Resource {
        Resource {
            kind,
            writable: false,
            space,
            binding,
            count: 1,
            signed: false,
            nonuniform: false,
            coherent: false,
            format: 0,
            write_only: false,
            image: Image::PLANE,
        }
    }

    /// One read-only texture.
    pub fn texture(image: Image, space: u32, binding: u32) -> Resource {
        Resource { image, ..Resource::new(ResourceKind::Texture, space, binding) }
    }

    /// The same resource, which shaders may write to.
    pub fn writable(self) -> Resource {
        Resource { writable: true, ..self }
    }
}

impl Storage {
    /// Defines `name` as a variable of type `ty` that lives here.
    pub fn declare(self, module: &mut Module, name: &str, ty: impl Into<DataType>) -> Result<SymbolId> {
        let id = module.define_data(name, Data::new(ty, Vec::new()))?;
        self.assign(&mut module[id]);
        Ok(id)
    }

    /// Makes `symbol` live here.
    pub fn assign(self, symbol: &mut Symbol) {
        symbol.shader_mut().storage = Some(self);
    }

    /// Where the variable `symbol` lives.
    pub fn of(symbol: &Symbol) -> Result<Storage> {
        if !matches!(symbol.definition, Definition::Data(_)) {
            return Err(symbol.error(Error::unsupported, "is not a variable that this module defines"));
        }
        Ok(match symbol.shader().storage {
            Some(storage) => storage,
            None if symbol.shader().address_space == WORKGROUP_ADDRESS_SPACE => Storage::Workgroup,
            None => Storage::Private,
        })
    }
}
