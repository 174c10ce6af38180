//! What targets with registers share, from the calling convention to the object file.
//!
//! A target describes itself, and this module does the work:
//!
//! | The target gives | The framework does |
//! |---|---|
//! | A [`Convention`](calls::Convention) | Lowers [`calls`], entries and returns |
//! | A [`Dialect`](inline::Dialect) | Places the operands of [`inline`] assembly |
//! | An [`InstructionSet`](assembler::InstructionSet) | Reads statements, directives and macros in the [`assembler`] |
//! | A table of [`features`] | Parses lists of features, and caches the tables for each set |
//! | A field for its [`Plugins`] | Adds their instructions, features and rules |
//! | Banks, and the constraints in its rows | Allocates registers |
//! | A [`Stack`](frame::Stack), and the registers to save | Lays out the [`frame`] |
//! | An encoder that implements [`Emit`](emit::Emit) | Walks the blocks, shrink-wraps, and makes [`landing`] stubs |
//! | One instruction that traps | Places conditional traps, and lists the [`Sites`] of traps and safepoints |
//! | An [`ObjectFormat`] | Relaxes jumps, and writes sections, unwind tables and the ELF file |
//! | A [`DebugFormat`] | Follows variables through the code, and writes DWARF |

mod allocate;
pub mod assembler;
mod buffer;
pub mod calls;
mod compile;
mod debug;
pub mod emit;
mod encoders;
pub mod features;
pub mod frame;
pub mod guards;
pub mod inline;
pub mod landing;
mod object;
mod plugins;
pub mod pseudo;
mod shrink_wrap;
mod sites;

pub(crate) use self::object::Splitting;
pub use self::object::{
    Assembled, Clause, Code, Declared, Fragment, Frame, Group, Handlers, Image, Linking, PatchSite, Place, Placement,
    Reference, Relocation, Section, SectionKind, SymbolKind,
};
pub use ::object::Architecture;
pub use buffer::{Assembly, Jumps, Label, Mark};
pub(crate) use compile::Workspace;
pub use encoders::Encoders;
pub use gimli::Register as DwarfRegister;
pub use gimli::write::CallFrameInstruction;
pub use plugins::Plugins;
pub use sites::{Line, Root, Safepoint, Sites};

use crate::{Attributes, Error, Function, Module, Protections, Register, Result, Target};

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

/// The facts about a target that DWARF needs.
pub struct DebugFormat {
    /// DWARF's number for a register. A debugger does not see a variable while it is in a register that has none.
    pub register: fn(Register) -> Option<DwarfRegister>,
    /// The ELF relocation for a 32-bit offset into a section.
    pub section_offset: u32,
    /// The one for the 64-bit offset of a thread-local variable among those of its module. A debugger needs it to see
    /// such variables.
    pub thread_offset: Option<u32>,
}

/// A [`Target`] that runs allocated machine code.
pub trait NativeTarget: Target {
    /// The facts for object files.
    fn format(&self) -> &'static ObjectFormat;

    /// Encodes `function`, which has been through allocation, into the empty `assembly`. A target lays out the frame
    /// with a [`FrameBuilder`](frame::FrameBuilder), and hands its encoder to [`emit::function`].
    fn encode(&self, module: &Module, function: &Function, assembly: &mut Assembly) -> Result<()>;

    /// What assembles the instructions of its assembly. By default all assembly is refused.
    fn instruction_set(&self) -> Option<&'static assembler::InstructionSet> {
        None
    }

    /// Fails if `function` asks for something that this target does not do. By default it does none of
    /// [`Attributes::REQUESTS`], and takes no [`Options`](crate::Options).
    fn accept(&self, function: &Function) -> Result<()> {
        refuse_requests(self.name(), function, Attributes::REQUESTS)
    }

    /// The facts for DWARF. The objects of a target that has none have no debug information.
    fn debug_format(&self) -> Option<&'static DebugFormat> {
        None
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
