//! What targets with registers and object files share: the allocator, the linked image and the ELF writer.

pub(crate) mod allocate;
mod elf;
mod image;

pub use image::{Code, Fragment, Image, Place, Placement, Reference, Relocation, Section, SectionKind};

use crate::{Function, Module, Result, Target};
pub use gimli::Register as DwarfRegister;
pub use gimli::write::CallFrameInstruction;
pub use object::Architecture;

/// The facts about a target that an object file needs.
pub struct ObjectFormat {
    /// The machine.
    pub architecture: Architecture,
    /// The ELF relocation for an address of the given size in bytes, absolute or relative to its own place.
    pub data_relocation: fn(size: u8, relative: bool) -> Option<u32>,
    /// The byte that pads code.
    pub padding: u8,
    /// The register that holds the return address, in DWARF's numbering.
    pub return_address: DwarfRegister,
    /// How to unwind at the first instruction of a function.
    pub initial_frame: &'static [CallFrameInstruction],
}

/// A [`Target`] that runs allocated machine code.
pub trait NativeTarget: Target {
    /// The facts for object files.
    fn format(&self) -> &'static ObjectFormat;

    /// Encodes `function`, which has been through allocation, into the empty `code`.
    fn encode(&self, module: &Module, function: &Function, code: &mut Code) -> Result<()>;
}
