//! What a shader shows to its pipeline: entry points, resources, inputs and outputs.
//!
//! Readers write these [attributes](ShaderAttributes) on symbols, and the shader targets read them. The other targets
//! ignore them, so the same module also runs on a CPU.

mod block;
mod entry;
mod image;
mod kernel;
mod port;
mod root_signature;
mod storage;

pub use block::{BlockMember, BlockType};
pub use entry::{DepthBound, EntryPoint, ShaderStage, WaveSize};
pub use image::{Dimension, Image, Normalization, TexelFormat};
pub use kernel::{ImageUse, KernelHandle, KernelImage};
pub use port::{Builtin, Interpolation, Port, Qualifiers, Sampling};
pub use root_signature::{DescriptorRange, RegisterClass, RootContents, RootParameter, RootSignature, StaticSampler};
pub use storage::{CbufferMember, HandleKind, HandleType, Resource, ResourceKind, Semantic, ShaderRegister, Storage};

/// What a symbol is to a shader or a kernel. [`Symbol::shader`](crate::Symbol::shader) gives it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ShaderAttributes {
    /// How a pipeline starts this function.
    pub entry: Option<EntryPoint>,
    /// How Direct3D binds the resources of this entry point.
    pub root_signature: Option<RootSignature>,
    /// Where this variable lives. [`Storage::of`] supplies the default.
    pub storage: Option<Storage>,
    /// The address space of this variable, by LLVM's numbers.
    pub address_space: u32,
    /// The name of this variable or entry point in the source. Unlike the name of its symbol, it need not be unique.
    pub source_name: Option<Box<str>>,
    /// The members of this buffer or of these push constants, for reflection. Code reaches them by their offsets. On an
    /// input or an output, it tells matrices from arrays.
    pub members: Option<BlockType>,
    /// Where Direct3D binds this resource, if that is not the register of its binding in the space of its set.
    pub register: Option<ShaderRegister>,
    /// Whether this sampler compares depths, which Direct3D has to be told.
    pub compares: bool,
    /// Whether the shader uses the counter of this buffer.
    pub has_counter: bool,
    /// Whether this variable has HLSL's layout, although the code reaches it by the offsets of its type.
    pub has_hlsl_layout: bool,
    /// The name by which Direct3D knows this input or output.
    pub semantic: Option<Semantic>,
    /// What else this input or output states.
    pub qualifiers: Qualifiers,
    /// Whether the integers of this input or output are signed.
    pub is_signed: bool,
    /// Whether this input or output may share a register of Direct3D's with others. This is the default.
    pub is_packed: bool,
    /// The type of handle that this symbol stands for. The symbol's own type is that of the handle's contents.
    pub handle: Option<HandleType>,
    /// The constant buffer that this variable is a member of.
    pub member: Option<CbufferMember>,
}

impl ShaderAttributes {
    /// The attributes of a symbol that has none.
    pub const NONE: ShaderAttributes = ShaderAttributes {
        entry: None,
        root_signature: None,
        storage: None,
        address_space: 0,
        source_name: None,
        members: None,
        register: None,
        compares: false,
        has_counter: false,
        has_hlsl_layout: false,
        semantic: None,
        qualifiers: Qualifiers::NONE,
        is_signed: false,
        is_packed: true,
        handle: None,
        member: None,
    };
}

impl Default for ShaderAttributes {
    fn default() -> ShaderAttributes {
        ShaderAttributes::NONE
    }
}
