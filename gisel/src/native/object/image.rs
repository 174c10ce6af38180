//! A compiled module, laid out in sections but not yet at any address. Object files, listings and JITs start here.

use super::{Assembled, CallFrameInstruction, Frame, ObjectFormat, Section, SymbolKind};
use crate::native::Sites;
use crate::{Align, Linkage, Module, Signature, SymbolId};
use std::borrow::Cow;
use std::ops::Range;

/// A position in an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// The index of the section. Within one function's [`Code`], it is [`Code::TEXT`] or [`Code::LITERALS`].
    pub section: usize,
    /// The distance from its start.
    pub offset: u64,
}

/// What a relocation refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    /// A symbol of the module.
    Symbol(SymbolId),
    /// A routine of the platform's libraries.
    External(Cow<'static, str>),
    /// A place that has no symbol.
    Place(Place),
    /// A word that holds the address of a symbol. An image has a place for it, and refers to that.
    Pointer(SymbolId),
}

impl Reference {
    /// The place, if this is one.
    pub fn place(&self) -> Option<Place> {
        if let Reference::Place(place) = *self { Some(place) } else { None }
    }
}

/// A hole that the target's code leaves for an address.
#[derive(Clone, Debug)]
pub struct Relocation {
    /// Where the hole is.
    pub offset: u64,
    /// Its ELF type.
    pub kind: u32,
    /// What it refers to.
    pub target: Reference,
    /// Its ELF addend.
    pub addend: i64,
}

impl Relocation {
    /// The `kind` of 32 bits that already hold the distance to `target` from an earlier place. Only listings need it.
    pub const DISTANCE: u32 = 0;
}

/// What the unwinder needs to find a function's landing pads.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Handlers {
    /// The word that holds the address of the personality routine.
    pub personality: Reference,
    /// The table that the routine reads.
    pub table: Place,
}

/// Bytes with holes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Fragment {
    /// The bytes.
    pub bytes: Vec<u8>,
    /// The holes, in order.
    pub relocations: Vec<Relocation>,
}

impl Fragment {
    /// Takes away the bytes from `offset` on, with their holes.
    pub(super) fn split_off(&mut self, offset: u64) -> Fragment {
        let holes = self.relocations.extract_if(.., |hole| hole.offset >= offset);
        let relocations = holes.map(|hole| Relocation { offset: hole.offset - offset, ..hole }).collect();
        Fragment { bytes: self.bytes.split_off(offset as usize), relocations }
    }
}

/// The no-operations of a function that a tracer may overwrite.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PatchSite {
    /// Where they start, from the function's entry.
    pub offset: i32,
    /// The section that lists them.
    pub section: Box<[u8]>,
}

/// One encoded function.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Code {
    /// The alignment that the instructions count on.
    pub align: Option<Align>,
    /// The bytes ahead of its entry.
    pub prefix: Vec<u8>,
    /// Its patchable no-operations.
    pub patch_site: Option<PatchSite>,
    /// The instructions.
    pub text: Fragment,
    /// Constants and jump tables, whose start is aligned to 16 bytes.
    pub literals: Fragment,
    /// The offset of each block that has a symbol.
    pub labels: Vec<(SymbolId, u32)>,
    /// How the frame changes, by offset.
    pub unwind: Vec<(u32, CallFrameInstruction)>,
    /// The offsets of the instructions that a disassembler may not know, in order.
    pub unfamiliar: Vec<Range<u32>>,
    /// Its landing pads.
    pub handlers: Option<Handlers>,
    /// Its traps and safepoints, if it has any.
    pub sites: Option<Box<Sites>>,
    /// Its signature, unless it was read after the legalizer.
    pub signature: Option<Signature>,
    pub(in crate::native) debug: Option<crate::native::debug::Description>,
}

impl Code {
    /// The [`Place::section`] of `text`.
    pub const TEXT: usize = 0;
    /// The [`Place::section`] of `literals`.
    pub const LITERALS: usize = 1;
}

/// Where a symbol is defined.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Placement {
    /// Its start.
    pub place: Place,
    /// Its size in bytes.
    pub size: u64,
    /// For a function, how many bytes ahead of its start belong to it.
    pub prefix: u32,
    /// For a function, how its frame changes.
    pub unwind: Vec<(u32, CallFrameInstruction)>,
    /// For a function, the offsets of the instructions that a disassembler may not know, in order.
    pub unfamiliar: Vec<Range<u32>>,
    /// For a function, its landing pads.
    pub handlers: Option<Handlers>,
    /// For a function, its traps, safepoints and lines, if it has any.
    pub sites: Option<Box<Sites>>,
    /// For a function, its signature, unless it was read after the legalizer.
    pub signature: Option<Signature>,
    /// What it is, if assembly has defined it.
    pub kind: Option<SymbolKind>,
    /// For a function, whether others have copies of its code.
    pub is_inlined: bool,
    /// Whether assembly has added to its frame, which is then among the image's own.
    pub(in crate::native) has_assembled_frame: bool,
}

impl Placement {
    pub(in crate::native) fn new(place: Place, size: u64) -> Placement {
        let (unwind, unfamiliar, handlers, sites, signature, kind) = Default::default();
        Placement {
            place,
            size,
            prefix: 0,
            unwind,
            unfamiliar,
            handlers,
            sites,
            signature,
            kind,
            is_inlined: false,
            has_assembled_frame: false,
        }
    }
}

/// A compiled module.
pub struct Image<'m> {
    /// It is a copy if a definition has been discarded, or if assembly has added a symbol or changed one.
    pub(in crate::native) module: Cow<'m, Module>,
    pub(super) format: &'static ObjectFormat,
    pub(in crate::native) sections: Vec<Section>,
    /// How many of the last sections are those of DWARF.
    pub(super) debug_sections: usize,
    pub(in crate::native) placements: Vec<Option<Placement>>,
    pub(in crate::native) assembled: Vec<Assembled>,
    /// The frames that assembly describes.
    pub(in crate::native) frames: Vec<Frame>,
}

impl Image<'_> {
    /// The most bytes that a section with contents may hold.
    pub const MAX_SECTION: u64 = 1 << 30;
    /// The most bytes that all such sections may hold.
    pub const MAX_CONTENTS: u64 = 1 << 32;
    /// The name of the section that stands in for the common symbols. Object files leave it out.
    pub const COMMON: &'static [u8] = b"*COM*";
    /// The name of the section that stands in for the symbols that are numbers. Object files leave it out too.
    pub const ABSOLUTE: &'static [u8] = b"*ABS*";

    /// The module that was compiled, with the symbols of its assembly.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The image with an empty module in place of its own, and that one if it is a copy.
    pub(in crate::native) fn detach(self) -> (Image<'static>, Option<Module>) {
        let Image { module, format, sections, debug_sections, placements, assembled, frames } = self;
        let copy = if let Cow::Owned(copy) = module { Some(copy) } else { None };
        (
            Image {
                module: Cow::Owned(Module::new()),
                format,
                sections,
                debug_sections,
                placements,
                assembled,
                frames,
            },
            copy,
        )
    }

    /// The name of the file symbol: the last part of the module's source, as far as a symbol can hold it.
    pub fn file_name(&self) -> Option<&[u8]> {
        let path = self.module.source.as_deref()?.split(|&byte| byte == 0).next()?;
        path.rsplit(|&byte| byte == b'/').next().filter(|name| !name.is_empty())
    }

    /// The strings of `.comment`: the tools that made the module, and then gisel.
    pub fn producers(&self) -> impl Iterator<Item = &[u8]> {
        let own = concat!("gisel ", env!("CARGO_PKG_VERSION")).as_bytes();
        self.module.producers.iter().map(|producer| &**producer).chain([own])
    }

    /// The machine that it was compiled for.
    pub fn architecture(&self) -> crate::native::Architecture {
        self.format.architecture
    }

    /// The sections.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// Those that come ahead of the debug information, and are all that a running program needs.
    pub fn program_sections(&self) -> &[Section] {
        &self.sections[..self.sections.len() - self.debug_sections]
    }

    /// Where `symbol` is, unless it is imported.
    pub fn placement(&self, symbol: SymbolId) -> Option<&Placement> {
        self.placements.get(symbol.index())?.as_ref()
    }

    /// Whether `symbol` is a common symbol, whose memory the linker provides.
    pub fn is_common(&self, symbol: SymbolId) -> bool {
        let zeros = self.placement(symbol).is_some_and(|at| self.sections[at.place.section].name == Self::COMMON);
        zeros && self.module[symbol].linkage == Linkage::Common
    }
}
