//! What a compiled module is made of: sections and symbols, the tables for the unwinder and the debugger, and the
//! ELF file.

mod dwarf;
mod elf;
mod image;
pub(super) mod layout;
pub(super) mod lsda;
mod section;
mod unwind;

pub use image::{Code, Fragment, Handlers, Image, PatchSite, Place, Placement, Reference, Relocation};
pub use lsda::Clause;
pub(crate) use section::Splitting;
pub use section::{Group, Linking, Section, SectionKind};

use super::{CallFrameInstruction, ObjectFormat};
