//! An image as a relocatable ELF object: its symbols and its relocations, which [`file`] then writes.

mod file;

use super::{Fragment, Group, Image, Place, Reference, Relocation, Section, SectionKind, SymbolKind};
use crate::{DataRelocation, Error, Linkage, Result, SymbolId, Visibility};
use object::elf;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A module with more symbols than this has its unwind table made on a second thread.
const MANY_SYMBOLS: usize = 500;

/// The position of a symbol in [`Object::symbols`].
type SymbolNumber = u32;

#[derive(Clone, Copy)]
enum Home {
    Undefined,
    Common,
    Absolute,
    /// An index in [`Object::sections`].
    Section(usize),
}

struct ElfSymbol<'a> {
    name: &'a [u8],
    info: elf::SymbolInfo,
    visibility: elf::SymbolVisibility,
    home: Home,
    value: u64,
    size: u64,
}

struct ElfRelocation {
    offset: u64,
    kind: u32,
    symbol: SymbolNumber,
    addend: i64,
}

struct ElfSection<'a> {
    section: &'a Section,
    address: u64,
    relocations: Vec<ElfRelocation>,
    /// The distances that are known already, each with its place and its size.
    distances: Vec<(u64, u8, i64)>,
    symbol: Option<SymbolNumber>,
}

struct Object<'a> {
    image: &'a Image<'a>,
    /// Those of the image, with the same indices, and then those that only an object file has.
    sections: Vec<ElfSection<'a>>,
    symbols: Vec<ElfSymbol<'a>>,
    /// Each group's signature and members.
    groups: Vec<(&'a Group, SymbolNumber, Vec<usize>)>,
    numbers: Vec<Option<SymbolNumber>>,
    externals: FxHashMap<&'a str, SymbolNumber>,
}

impl Image<'_> {
    /// The bytes of a position-independent ELF object. Inside a rayon pool, two threads share the work on a large one.
    pub fn to_elf(&self) -> Result<Vec<u8>> {
        self.to_elf_at(&[])
    }

    /// The same object as a debugger wants it from a JIT, with the `addresses` that the sections have in memory. Those
    /// of [`Image::sections`] come first, and then that of the unwind table.
    pub fn to_elf_at(&self, addresses: &[u64]) -> Result<Vec<u8>> {
        let threads = crate::Threads::when(self.module.symbols().len() > MANY_SYMBOLS);
        let (object, unwind) = threads.join(|| Object::new(self), || self.unwind_table());
        let frames = Section::of(b".eh_frame", SectionKind::ReadOnly, crate::Align::of(crate::Type::PTR), unwind?);
        // Without this section the linker warns, and makes the stack executable.
        let stack = Section::of(file::STACK_NOTE, SectionKind::Unloaded, crate::Align::ONE, Fragment::default());
        let comment = self.comment();
        let mut object = object?;
        for section in [&frames, &comment, &stack] {
            object.add_section(section);
            object.relocate(object.sections.len() - 1)?;
        }
        for (section, &address) in object.sections.iter_mut().zip(addresses) {
            section.address = address;
        }
        file::write(&object)
    }

    /// The section starts with an empty string.
    fn comment(&self) -> Section {
        let mut strings = Fragment { bytes: vec![0], ..Fragment::default() };
        for producer in self.producers() {
            strings.bytes.extend(producer);
            strings.bytes.push(0);
        }
        Section::of(Section::COMMENT, SectionKind::Unloaded, crate::Align::ONE, strings)
    }
}

impl<'a> Object<'a> {
    fn new(image: &'a Image<'a>) -> Result<Object<'a>> {
        let (sections, symbols, groups, externals) = Default::default();
        let numbers = vec![None; image.module.symbols().len()];
        let mut object = Object { image, sections, symbols, groups, numbers, externals };
        image.sections.iter().for_each(|section| object.add_section(section));
        // A file symbol covers the local symbols that come after it.
        if let Some(name) = image.file_name() {
            object.add_label(name, elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_FILE), Home::Absolute, 0);
        }
        for (id, symbol) in image.module.symbols() {
            let is_wanted =
                if image.placement(id).is_some() { symbol.linkage != Linkage::Private } else { symbol.retained };
            if is_wanted {
                object.symbol(id);
            }
        }
        (0..image.sections.len()).try_for_each(|index| object.relocate(index))?;
        object.add_groups();
        Ok(object)
    }

    fn add_section(&mut self, section: &'a Section) {
        let (relocations, distances) = Default::default();
        self.sections.push(ElfSection { section, address: 0, relocations, distances, symbol: None });
    }

    fn add_symbol(&mut self, symbol: ElfSymbol<'a>) -> SymbolNumber {
        self.symbols.push(symbol);
        self.symbols.len() as SymbolNumber - 1
    }

    fn add_label(&mut self, name: &'a [u8], info: elf::SymbolInfo, home: Home, value: u64) -> SymbolNumber {
        self.add_symbol(ElfSymbol { name, info, visibility: elf::STV_DEFAULT, home, value, size: 0 })
    }

    fn symbol(&mut self, id: SymbolId) -> SymbolNumber {
        if let Some(known) = self.numbers[id.index()] {
            return known;
        }
        let (image, is_common) = (self.image, self.image.is_common(id));
        let (symbol, placement) = (&image.module[id], image.placement(id));
        let (home, value) = match placement.map(|at| at.place) {
            None => (Home::Undefined, 0),
            Some(place) if is_common => (Home::Common, image.sections[place.section].align.bytes().into()),
            Some(place) if image.sections[place.section].name == Image::ABSOLUTE => (Home::Absolute, place.offset),
            Some(place) => (Home::Section(place.section), place.offset),
        };
        let kind = match image.symbol_kind(id) {
            _ if symbol.thread_local => elf::STT_TLS,
            None | Some(SymbolKind::Label) => elf::STT_NOTYPE,
            Some(SymbolKind::Indirect) => elf::STT_GNU_IFUNC,
            Some(SymbolKind::Function) => elf::STT_FUNC,
            Some(SymbolKind::Object) => elf::STT_OBJECT,
        };
        let binding = match symbol.linkage {
            _ if symbol.is_internal() => elf::STB_LOCAL,
            Linkage::Weak => elf::STB_WEAK,
            Linkage::Common if !is_common => elf::STB_WEAK,
            _ => elf::STB_GLOBAL,
        };
        let visibility = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let (info, size) = (elf::SymbolInfo::new(binding, kind), placement.map_or(0, |at| at.size));
        let added = self.add_symbol(ElfSymbol { name: symbol.name(), info, visibility, home, value, size });
        *self.numbers[id.index()].insert(added)
    }

    /// The ELF symbol for `target`, and the offset from it.
    fn reference(&mut self, target: &'a Reference) -> (SymbolNumber, i64) {
        match target {
            Reference::Symbol(id) | Reference::Pointer(id) => self.named(*id),
            Reference::Place(place) => self.unnamed(*place),
            Reference::External(name) if let Some(&known) = self.externals.get(&**name) => (known, 0),
            Reference::External(name) => {
                let info = elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_NOTYPE);
                let symbol = self.add_label(name.as_bytes(), info, Home::Undefined, 0);
                self.externals.insert(name, symbol);
                (symbol, 0)
            }
        }
    }

    /// A private symbol needs no name, unless the linker may have to make an entry for it in one of its tables.
    fn named(&mut self, id: SymbolId) -> (SymbolNumber, i64) {
        let symbol = &self.image.module[id];
        let is_nameless = symbol.linkage == Linkage::Private && !symbol.thread_local && !symbol.large;
        match self.image.placement(id).filter(|_| is_nameless) {
            Some(placement) => self.unnamed(placement.place),
            None => (self.symbol(id), 0),
        }
    }

    fn unnamed(&mut self, place: Place) -> (SymbolNumber, i64) {
        let symbol = self.sections[place.section].symbol.unwrap_or_else(|| {
            self.add_label(b"", elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_SECTION), Home::Section(place.section), 0)
        });
        self.sections[place.section].symbol = Some(symbol);
        (symbol, place.offset as i64)
    }

    fn relocate(&mut self, index: usize) -> Result<()> {
        let section = self.sections[index].section;
        let mut relocations = Vec::with_capacity(section.contents.relocations.len() + section.addresses.len());
        let mut previous = 0;
        for hole in section.contents.relocations.iter().filter(|hole| hole.kind != Relocation::DISTANCE) {
            let (symbol, offset) = match self.image.format.paired_relocations.contains(&hole.kind) {
                true => (self.add_label(b".L0", LOCAL_LABEL, Home::Section(index), previous), 0),
                false => self.reference(&hole.target),
            };
            let addend = offset.wrapping_add(hole.addend);
            relocations.push(ElfRelocation { offset: hole.offset, kind: hole.kind, symbol, addend });
            previous = hole.offset;
        }
        for address in &section.addresses {
            relocations.extend(self.address(index, address)?);
        }
        self.sections[index].relocations = relocations;
        Ok(())
    }

    /// The relocation for an address in the section `index`, unless it is a distance that is known already.
    fn address(&mut self, index: usize, address: &DataRelocation) -> Result<Option<ElfRelocation>> {
        let (image, &DataRelocation { offset, size, symbol, minus, mut addend }) = (self.image, address);
        let unsupported =
            || image.module[symbol].error(Error::unsupported, "is in a constant that an object file cannot express");
        // The linker may take another definition of a weak symbol, and the address of an ifunc is not its resolver's.
        let settled = |id: SymbolId| {
            let is_open =
                matches!(image.module[id].linkage, Linkage::Weak | Linkage::Common) || image.module[id].indirect;
            image.placement(id).filter(|_| !is_open).map(|placement| placement.place)
        };
        if let Some(minus) = minus {
            let from = image.placement(minus).filter(|_| !image.is_common(minus)).ok_or_else(unsupported)?.place;
            if let Some(to) = settled(symbol).filter(|to| to.section == from.section) {
                let distance = addend.wrapping_add(to.offset.wrapping_sub(from.offset) as i64);
                self.sections[index].distances.push((offset, size, distance));
                return Ok(None);
            } else if symbol == minus {
                self.sections[index].distances.push((offset, size, addend));
                return Ok(None);
            } else if from.section != index {
                return Err(unsupported());
            }
            addend = addend.wrapping_add(offset.wrapping_sub(from.offset) as i64);
        }
        let kind = (image.format.data_relocation)(size, minus.is_some()).ok_or_else(unsupported)?;
        let (symbol, start) = self.named(symbol);
        Ok(Some(ElfRelocation { offset, kind, symbol, addend: addend.wrapping_add(start) }))
    }

    fn add_groups(&mut self) {
        let mut groups: BTreeMap<&Group, Vec<usize>> = BTreeMap::new();
        for (index, section) in self.image.sections.iter().enumerate() {
            if let Some(group) = &section.linking.group {
                groups.entry(group).or_default().push(index);
            }
        }
        for (group, members) in groups {
            let signature = match self.image.module.find(&group.name) {
                Some(id) => self.symbol(id),
                None => self.add_label(&group.name, LOCAL_LABEL, Home::Section(members[0]), 0),
            };
            self.groups.push((group, signature, members));
        }
    }
}

const LOCAL_LABEL: elf::SymbolInfo = elf::SymbolInfo(0);
