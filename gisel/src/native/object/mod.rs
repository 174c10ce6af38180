//! What a compiled module is made of: sections and symbols, the tables for the unwinder and the debugger, and the
//! ELF file.

mod assembled;
mod dwarf;
mod elf;
mod image;
pub(super) mod layout;
pub(super) mod lsda;
mod section;
mod unwind;

pub use assembled::{Assembled, SymbolKind};
pub use image::{Code, Fragment, Handlers, Image, PatchSite, Place, Placement, Reference, Relocation};
pub use lsda::Clause;
pub(crate) use section::Splitting;
pub(super) use section::Wish;
pub use section::{Declared, Group, Linking, Section, SectionKind};
pub use unwind::Frame;

use super::{CallFrameInstruction, ObjectFormat};
