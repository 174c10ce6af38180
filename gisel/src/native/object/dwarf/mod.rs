//! The sections of DWARF, from the entries of a module and the descriptions of its functions.

mod entries;
mod files;
mod functions;
mod locations;

use super::{Fragment, Image, Place, Reference, Relocation, Section, SectionKind};
use crate::debug::{DW_OP_const8u, EntryId};
use crate::native::DebugFormat;
use crate::native::debug::Description;
use crate::{Align, Error, Result, SymbolId};
use gimli::write::{self, Address, Dwarf, EndianVec, RelocateWriter, RelocationTarget, Sections};
use gimli::{Encoding, Format, LittleEndian, SectionId};
use rustc_hash::FxHashMap;

/// Every target has addresses of 64 bits.
pub(super) const ADDRESS_SIZE: u8 = 8;

/// A function that has been placed.
struct Placed<'a> {
    start: Address,
    size: u64,
    description: &'a mut Description,
}

/// The bytes of a section, and the holes in them.
#[derive(Clone)]
pub(super) struct Writer {
    pub bytes: EndianVec<LittleEndian>,
    pub holes: Vec<write::Relocation>,
}

impl Default for Writer {
    fn default() -> Writer {
        Writer { bytes: EndianVec::new(LittleEndian), holes: Vec::new() }
    }
}

impl RelocateWriter for Writer {
    type Writer = EndianVec<LittleEndian>;

    #[inline]
    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    #[inline]
    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    #[inline]
    fn relocate(&mut self, relocation: write::Relocation) {
        self.holes.push(relocation);
    }
}

fn invalid(problem: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the debug information {problem}"))
}

fn unwritable(error: write::Error) -> Error {
    invalid(format_args!("cannot be written: {error}"))
}

impl Image<'_> {
    /// Appends the sections that describe the module and its `functions`.
    pub(in crate::native) fn add_dwarf(
        &mut self,
        functions: &mut [(SymbolId, Description)],
        target: &DebugFormat,
    ) -> Result<()> {
        let info = &self.module.debug;
        if !(4..=5).contains(&info.version) {
            return Err(Error::unsupported("the versions of DWARF are 4 and 5"));
        }
        let format = if info.is_dwarf64 { Format::Dwarf64 } else { Format::Dwarf32 };
        let encoding = Encoding { format, version: info.version, address_size: ADDRESS_SIZE };
        // An address counts the symbols first, and then the sections.
        let first_section = self.module.symbols().len();
        let mut by_unit: FxHashMap<EntryId, Vec<Placed>> = FxHashMap::default();
        for (id, description) in functions {
            let Some(placement) = self.placement(*id) else { continue };
            let Place { section, offset } = placement.place;
            let start = Address::Symbol { symbol: first_section + section, addend: offset as i64 };
            by_unit.entry(description.unit).or_default().push(Placed { start, size: placement.size, description });
        }

        let mut dwarf = Dwarf::new();
        let mut known = entries::Known::new(info);
        let mut lists = locations::Lists::new(encoding);
        for &root in &info.units {
            let functions = by_unit.remove(&root).unwrap_or_default();
            if functions.is_empty() && info.children(root).is_empty() {
                continue;
            }
            let mut unit = entries::Unit::new(&self.module, root, encoding, &mut dwarf, &mut known)?;
            unit.has_thread_offsets = target.thread_offset.is_some();
            unit.add_functions(functions, &mut lists)?;
            let unit = unit.finish()?;
            dwarf.units.add(unit);
        }
        if !by_unit.is_empty() {
            return Err(invalid("of a function names a unit that the module does not list"));
        }
        let mut sections = Sections::new(Writer::default());
        dwarf.write(&mut sections).map_err(unwritable)?;
        self.add_sections(sections, lists.finish().map_err(unwritable)?, target)
    }

    fn add_sections(
        &mut self,
        mut sections: Sections<Writer>,
        lists: (SectionId, Writer),
        target: &DebugFormat,
    ) -> Result<()> {
        let of_lists = lists.0;
        let mut written = vec![lists];
        sections.for_each_mut(|id, writer| {
            written.push((id, std::mem::take(writer)));
            Ok::<(), Error>(())
        })?;
        written.retain(|own| !own.1.bytes.slice().is_empty());
        let ids: Vec<SectionId> =
            written.iter().map(|own| if own.0 == of_lists { locations::STAND_IN } else { own.0 }).collect();
        let first = self.sections.len();
        let symbols = self.module.symbols().len();
        for (id, Writer { bytes, mut holes }) in written {
            let mut bytes = bytes.into_vec();
            if bytes.len() as u64 > Image::MAX_SECTION {
                return Err(Error::unsupported(format!("{} passes the limit of 1 GiB of contents", id.name())));
            }
            holes.sort_by_key(|hole| hole.offset);
            let mut relocations = Vec::with_capacity(holes.len());
            for write::Relocation { offset, size, target: referent, addend, .. } in holes {
                let mut kind = if size == ADDRESS_SIZE {
                    (self.format.data_relocation)(size, false)
                } else {
                    Some(target.section_offset)
                };
                let place = |section| Reference::Place(Place { section, offset: addend as u64 });
                let referent = match referent {
                    RelocationTarget::Section(id) => place(first + ids.iter().position(|&own| own == id).unwrap_or(0)),
                    RelocationTarget::Symbol(index) if index >= symbols => place(index - symbols),
                    RelocationTarget::Symbol(index) => {
                        let id = SymbolId(index as u32);
                        // gimli has no operation for an offset that is relocated, so it has written one for an address.
                        if self.module[id].thread_local {
                            bytes[offset - 1] = DW_OP_const8u.0;
                            kind = target.thread_offset;
                        }
                        Reference::Symbol(id)
                    }
                };
                let kind = kind.ok_or_else(|| Error::unsupported("the target lacks a relocation that DWARF needs"))?;
                relocations.push(Relocation { offset: offset as u64, kind, target: referent, addend: 0 });
            }
            let contents = Fragment { bytes, relocations };
            self.sections.push(Section::of(id.name().as_bytes(), SectionKind::Unloaded, Align::ONE, contents));
            self.debug_sections += 1;
        }
        Ok(())
    }
}
