//! What targets with registers and object files share: the allocators, the assembly of functions, the image and
//! the ELF writer.

mod allocate;
mod assembly;
mod bare;
mod compile;
mod elf;
mod encoders;
pub mod guards;
mod handlers;
mod image;
mod layout;
mod section;
mod unwind;

pub use assembly::{Assembly, Jumps, Label};
pub use bare::BareBlocks;
pub(crate) use compile::Workspace;
pub use encoders::Encoders;
pub use handlers::Clause;
pub use image::{Code, Fragment, Handlers, Image, PatchSite, Place, Placement, Reference, Relocation};
pub use section::{Group, Linking, Section, SectionKind};

use crate::{Attributes, Error, Function, Module, Protections, Result, Target};
pub use gimli::Register as DwarfRegister;
pub use gimli::write::CallFrameInstruction;
pub use object::Architecture;

/// The facts about a target that an object file needs.
pub struct ObjectFormat {
    /// The machine.
    pub architecture: Architecture,
    /// The ELF relocation for an address of the given size in bytes, absolute or relative to its own place.
    pub data_relocation: fn(size: u8, relative: bool) -> Option<u32>,
    /// The `e_flags` of the ELF header.
    pub flags: u32,
    /// The relocations whose symbol is the place of the relocation before them, as the low halves of RISC-V's are.
    pub paired_relocations: &'static [u32],
    /// The byte that pads between functions.
    pub padding: u8,
    /// The forms of jumps.
    pub jumps: Jumps,
    /// The register that holds the return address, in DWARF's numbering.
    pub return_address: DwarfRegister,
    /// How to unwind at the first instruction of a function.
    pub initial_frame: &'static [CallFrameInstruction],
}

/// A [`Target`] that runs allocated machine code.
pub trait NativeTarget: Target {
    /// The facts for object files.
    fn format(&self) -> &'static ObjectFormat;

    /// Encodes `function`, which has been through allocation, into the empty `assembly`.
    fn encode(&self, module: &Module, function: &Function, assembly: &mut Assembly) -> Result<()>;

    /// Fails if `function` asks for something that this target does not do. By default it does none of
    /// [`Attributes::REQUESTS`], and takes no [`Options`](crate::Options).
    fn accept(&self, function: &Function) -> Result<()> {
        refuse_requests(self.name(), function, Attributes::REQUESTS)
    }

    /// The contents of `.note.gnu.property` for a module that has `protections`. By default they are refused.
    fn property_note(&self, protections: Protections) -> Result<Vec<u8>> {
        let names = crate::text::flag_names(protections);
        Err(Error::unsupported(format!("{} has no protection of control flow for{names}", self.name())))
    }
}

/// Fails if `function` has one of the `refused` attributes, or any options.
pub fn refuse_requests(target: &str, function: &Function, refused: Attributes) -> Result<()> {
    let mut names = crate::text::flag_names(function.attributes & refused);
    names.extend(function.options.as_deref().map(crate::text::options::print));
    if names.is_empty() {
        Ok(())
    } else {
        Err(Error::unsupported(format!("{target} cannot honour `{}`", names.trim())))
    }
}

impl crate::StackSlot {
    /// How far down the frame the slot starts, if `depth` bytes are taken and the stack is aligned to `align`. A slot
    /// that needs more alignment is padded, and its users align its address.
    #[inline]
    pub fn below(&self, depth: u64, align: u32) -> u64 {
        let padding = if self.align.bytes() > align { self.align.bytes() } else { 0 };
        (depth + self.ty.size.min(1 << 32) + u64::from(padding)).next_multiple_of(self.align.bytes().min(align).into())
    }
}
