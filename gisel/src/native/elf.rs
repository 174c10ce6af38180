//! An image as a relocatable ELF object, with unwind tables.

use super::{Fragment, Image, Place, Reference, Relocation, Section, SectionKind};
use crate::{DataRelocation, Definition, Error, ErrorKind, Linkage, Result, SymbolId, Visibility};
use object::write::{self, Object, SectionId, SymbolSection};
use object::{RelocationFlags, SymbolFlags, SymbolKind, SymbolScope, elf};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

struct Writer<'a> {
    image: &'a Image<'a>,
    object: Object<'a>,
    sections: Vec<Option<SectionId>>,
    symbols: Vec<Option<write::SymbolId>>,
    externals: FxHashMap<&'a str, write::SymbolId>,
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Link, format!("cannot write the object: {error}"))
}

impl Image<'_> {
    /// The bytes of a position-independent ELF object. Inside a rayon pool, two threads share the work on a large one.
    pub fn to_elf(&self) -> Result<Vec<u8>> {
        let mut object = Object::new(object::BinaryFormat::Elf, self.format.architecture, object::Endianness::Little);
        object.flags = object::FileFlags::Elf {
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            e_flags: elf::FileFlags(self.format.flags),
        };
        let symbols = vec![None; self.module.symbols().len()];
        let mut writer = Writer { image: self, object, sections: Vec::new(), symbols, externals: FxHashMap::default() };
        let is_shared = self.module.symbols().len() > 500 && rayon::current_thread_index().is_some();
        let (contents, unwind) = match is_shared {
            true => rayon::join(|| writer.contents(), || self.unwind_table()),
            false => (writer.contents(), self.unwind_table()),
        };
        let unwind = contents.and(unwind)?;
        writer.unwind_table(&unwind)?;
        // Without this section the linker warns, and makes the stack executable.
        writer.object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), object::SectionKind::Other);
        writer.object.write().map_err(failure)
    }
}

impl<'a> Writer<'a> {
    fn contents(&mut self) -> Result<()> {
        let image = self.image;
        self.sections = image.sections.iter().map(|section| self.section(section)).collect();
        for (id, symbol) in image.module.symbols() {
            if image.placement(id).is_some() && symbol.linkage != Linkage::Private {
                self.symbol(id);
            }
        }
        (0..image.sections.len()).try_for_each(|index| self.relocations(index))?;
        self.groups();
        Ok(())
    }

    fn section(&mut self, section: &'a Section) -> Option<SectionId> {
        use object::SectionKind as Kind;
        let (kind, array) = match section.kind {
            _ if section.name == Image::COMMON => return None,
            SectionKind::Text => (Kind::Text, None),
            SectionKind::ReadOnly => (Kind::ReadOnlyData, None),
            SectionKind::Data => (Kind::Data, None),
            SectionKind::Zeros => (Kind::UninitializedData, None),
            SectionKind::ThreadData => (Kind::Tls, None),
            SectionKind::ThreadZeros => (Kind::UninitializedTls, None),
            SectionKind::Constructors => (Kind::Data, Some(elf::SHT_INIT_ARRAY)),
            SectionKind::Destructors => (Kind::Data, Some(elf::SHT_FINI_ARRAY)),
        };
        let id = self.object.add_section(Vec::new(), section.name.clone(), kind);
        let (written, align) = (self.object.section_mut(id), section.align.bytes().into());
        if let Some(sh_type) = array {
            written.flags = object::SectionFlags::Elf { sh_type, sh_flags: elf::SHF_ALLOC | elf::SHF_WRITE };
        }
        if let (object::SectionFlags::Elf { sh_flags, .. }, Some(_)) =
            (self.object.section_flags_mut(id), &section.comdat)
        {
            *sh_flags |= elf::SHF_GROUP;
        }
        let written = self.object.section_mut(id);
        if kind.is_bss() {
            written.append_bss(section.size, align);
        } else if section.size == section.contents.bytes.len() as u64 {
            written.set_data(&section.contents.bytes[..], align);
        } else {
            let mut bytes = section.contents.bytes.clone();
            bytes.resize(section.size as usize, 0);
            written.set_data(bytes, align);
        }
        Some(id)
    }

    fn symbol(&mut self, id: SymbolId) -> write::SymbolId {
        if let Some(known) = self.symbols[id.index()] {
            return known;
        }
        let (symbol, placement) = (&self.image.module[id], self.image.placement(id));
        let (section, value) = match placement.map(|at| (self.sections[at.place.section], at.place)) {
            None => (SymbolSection::Undefined, 0),
            Some((None, place)) => (SymbolSection::Common, self.image.sections[place.section].align.bytes().into()),
            Some((Some(section), place)) => (SymbolSection::Section(section), place.offset),
        };
        let is_code = placement.is_some_and(|at| self.image.sections[at.place.section].kind == SectionKind::Text);
        let (kind, st_type) = match symbol.definition {
            _ if symbol.thread_local => (SymbolKind::Tls, elf::STT_TLS),
            Definition::Imported | Definition::Label => (SymbolKind::Unknown, elf::STT_NOTYPE),
            _ if symbol.indirect => (SymbolKind::Text, elf::STT_GNU_IFUNC),
            _ if is_code => (SymbolKind::Text, elf::STT_FUNC),
            _ => (SymbolKind::Data, elf::STT_OBJECT),
        };
        let weak = symbol.linkage == Linkage::Weak || symbol.linkage == Linkage::Common && !self.image.is_common(id);
        let (scope, binding) = match symbol.is_internal() {
            true => (SymbolScope::Compilation, elf::STB_LOCAL),
            false => (SymbolScope::Dynamic, if weak { elf::STB_WEAK } else { elf::STB_GLOBAL }),
        };
        let visibility = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let flags = SymbolFlags::Elf { st_info: elf::SymbolInfo::new(binding, st_type), st_other: visibility.into() };
        let (name, size) = (symbol.name().to_vec(), placement.map_or(0, |at| at.size));
        let added = self.object.add_symbol(write::Symbol { name, value, size, kind, scope, weak, section, flags });
        *self.symbols[id.index()].insert(added)
    }

    fn label(&mut self, name: &[u8], scope: SymbolScope, section: SymbolSection) -> write::SymbolId {
        let (name, kind, flags) = (name.to_vec(), SymbolKind::Label, SymbolFlags::None);
        self.object.add_symbol(write::Symbol { name, value: 0, size: 0, kind, scope, weak: false, section, flags })
    }

    /// The ELF symbol for `target`, and the offset from it.
    fn reference(&mut self, target: &'a Reference) -> (write::SymbolId, i64) {
        match target {
            Reference::Symbol(id) | Reference::Pointer(id) => self.named(*id),
            Reference::Place(place) => self.unnamed(*place),
            Reference::External(name) => {
                let known = self.externals.get(&**name).copied();
                let symbol = known
                    .unwrap_or_else(|| self.label(name.as_bytes(), SymbolScope::Dynamic, SymbolSection::Undefined));
                self.externals.insert(name, symbol);
                (symbol, 0)
            }
        }
    }

    fn named(&mut self, id: SymbolId) -> (write::SymbolId, i64) {
        let symbol = &self.image.module[id];
        match self.image.placement(id).filter(|_| symbol.linkage == Linkage::Private && !symbol.thread_local) {
            Some(placement) => self.unnamed(placement.place),
            None => (self.symbol(id), 0),
        }
    }

    fn unnamed(&mut self, place: Place) -> (write::SymbolId, i64) {
        let section = self.sections[place.section].expect("common symbols are referred to by name");
        (self.object.section_symbol(section), place.offset as i64)
    }

    fn relocate(
        &mut self,
        section: SectionId,
        offset: u64,
        kind: u32,
        (symbol, addend): (write::SymbolId, i64),
        more: i64,
    ) -> Result<()> {
        let (flags, addend) = (RelocationFlags::Elf { r_type: elf::RelocationType(kind) }, addend.wrapping_add(more));
        self.object.add_relocation(section, write::Relocation { offset, symbol, addend, flags }).map_err(failure)
    }

    fn relocations(&mut self, index: usize) -> Result<()> {
        let (image, Some(id)) = (self.image, self.sections[index]) else { return Ok(()) };
        self.holes(id, &image.sections[index].contents)?;
        for &DataRelocation { offset, size, symbol, minus, mut addend } in &image.sections[index].addresses {
            let place = |id| image.placement(id).map(|placement| placement.place);
            let unsupported = || {
                image.module[symbol].error(Error::unsupported, "is in a constant that an object file cannot express")
            };
            match (place(symbol), minus.map(place)) {
                (_, None) => {}
                (Some(to), Some(Some(from))) if to.section == from.section => {
                    let distance = addend.wrapping_add(to.offset.wrapping_sub(from.offset) as i64).to_le_bytes();
                    let hole = &mut self.object.section_mut(id).data_mut()[offset as usize..];
                    hole.iter_mut().zip(distance).take(size.into()).for_each(|(byte, new)| *byte = new);
                    continue;
                }
                (_, Some(Some(from))) if from.section == index => {
                    addend = addend.wrapping_add(offset.wrapping_sub(from.offset) as i64)
                }
                _ => return Err(unsupported()),
            }
            let (kind, target) =
                ((image.format.data_relocation)(size, minus.is_some()).ok_or_else(unsupported)?, self.named(symbol));
            self.relocate(id, offset, kind, target, addend)?;
        }
        Ok(())
    }

    fn groups(&mut self) {
        let mut groups: BTreeMap<&[u8], Vec<SectionId>> = BTreeMap::new();
        for (section, id) in self.image.sections.iter().zip(&self.sections) {
            section.comdat.as_deref().inspect(|name| groups.entry(name).or_default().extend(id));
        }
        for (name, sections) in groups {
            let symbol = match self.image.module.find(name) {
                Some(id) => self.symbol(id),
                None => self.label(name, SymbolScope::Compilation, SymbolSection::Section(sections[0])),
            };
            self.object.add_comdat(write::Comdat { kind: object::ComdatKind::Any, symbol, sections });
        }
    }

    fn unwind_table(&mut self, table: &'a Fragment) -> Result<()> {
        let id = self.object.add_section(Vec::new(), b".eh_frame".to_vec(), object::SectionKind::ReadOnlyData);
        self.object.set_section_data(id, &table.bytes[..], 8);
        self.holes(id, table)
    }

    fn holes(&mut self, id: SectionId, fragment: &'a Fragment) -> Result<()> {
        let mut previous = 0;
        fragment.relocations.iter().filter(|hole| hole.kind != Relocation::DISTANCE).try_for_each(|hole| {
            let before = std::mem::replace(&mut previous, hole.offset);
            let target = if self.image.format.paired_relocations.contains(&hole.kind) {
                let label = self.label(b".L0", SymbolScope::Compilation, SymbolSection::Section(id));
                self.object.symbol_mut(label).value = before;
                (label, 0)
            } else {
                self.reference(&hole.target)
            };
            self.relocate(id, hole.offset, hole.kind, target, hole.addend)
        })
    }
}
