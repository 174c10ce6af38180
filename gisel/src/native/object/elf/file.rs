//! The bytes of an object file. The `object` crate encodes them, in one pass that reserves and one that writes.
//!
//! Its higher level is of no use here: that has no link order and no plain groups, and pads the file to the alignment
//! of each section.

use super::{ElfSection, Home, Object};
use crate::native::Section;
use crate::{Error, ErrorKind, Result};
use object::write::StringId;
use object::write::elf::{Encoder, FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::{Endianness, elf};

pub const STACK_NOTE: &[u8] = b".note.GNU-stack";
/// The most that contents are aligned in the file. The linker aligns them in memory.
const FILE_ALIGN: u32 = 16;
const GROUP_WORD: u64 = 4;

fn failure(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Link, format!("cannot write the object: {error}"))
}

/// Where the header and the contents of a section, or of its relocations, go.
#[derive(Clone, Copy)]
struct Reserved {
    index: SectionIndex,
    name: StringId,
    offset: u64,
}

struct Plan {
    groups: Vec<Reserved>,
    /// For each section that the file has, itself and its relocations.
    sections: Vec<Option<(Reserved, Option<Reserved>)>>,
    /// The symbols in the file's order, which has the local ones first, with their names.
    order: Vec<(usize, Option<StringId>)>,
    indices: Vec<SymbolIndex>,
    locals: u32,
}

pub(super) fn write(object: &Object) -> Result<Vec<u8>> {
    let (header, is_64) = header(object)?;
    let relocation_name = |own: &ElfSection| {
        if own.relocations.is_empty() { Vec::new() } else { [b".rela", &*own.section.name].concat() }
    };
    let relocation_names: Vec<Vec<u8>> = object.sections.iter().map(relocation_name).collect();
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, is_64, &mut bytes);
    let plan = Plan::new(object, &relocation_names, &mut writer)?;
    // The writer takes all its room at once, and would abort if there were too little.
    let room = Vec::<u8>::new().try_reserve_exact(writer.reserved_len() as usize);
    room.map_err(|_| failure("it needs more memory than there is"))?;
    writer.write_file_header(&header).map_err(failure)?;
    plan.write_contents(object, &mut writer);
    plan.write_headers(object, &mut writer, Encoder::new(Endianness::Little, is_64, header.e_machine));
    for (own, reserved) in object.sections.iter().zip(&plan.sections) {
        let start = reserved.map_or(0, |(section, _)| section.offset);
        for &(offset, size, distance) in &own.distances {
            bytes[(start + offset) as usize..][..size.into()].copy_from_slice(&distance.to_le_bytes()[..size.into()]);
        }
    }
    Ok(bytes)
}

/// The file's header, and whether its class is 64 bits. An empty object shows what the library knows of the machine.
fn header(object: &Object) -> Result<(FileHeader, bool)> {
    const CLASS: usize = 4;
    const MACHINE: usize = 18;
    let format = object.image.format;
    let empty = object::write::Object::new(object::BinaryFormat::Elf, format.architecture, Endianness::Little);
    let empty = empty.write().map_err(failure)?;
    // The GNU linker ignores its own extensions in a file that does not announce them.
    let is_gnu = object.sections.iter().any(|own| own.section.linking.retained)
        || object.symbols.iter().any(|symbol| symbol.info.st_type() == elf::STT_GNU_IFUNC);
    let header = FileHeader {
        os_abi: if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
        abi_version: 0,
        e_type: elf::ET_REL,
        e_machine: elf::Machine(u16::from_le_bytes([empty[MACHINE], empty[MACHINE + 1]])),
        e_entry: 0,
        e_flags: elf::FileFlags(format.flags),
    };
    Ok((header, empty[CLASS] == elf::ELFCLASS64.0))
}

fn file_size(section: &Section) -> u64 {
    if section.elf_type() == elf::SHT_NOBITS { 0 } else { section.size }
}

impl Plan {
    fn new<'a>(object: &'a Object, relocation_names: &'a [Vec<u8>], writer: &mut Writer<'a>) -> Result<Plan> {
        writer.reserve_file_header();
        let reserve = |writer: &mut Writer<'a>, name: &'a [u8], offset| Reserved {
            index: writer.reserve_section_index(),
            name: writer.add_section_name(name),
            offset,
        };
        let mut groups = Vec::new();
        for (_, _, members) in &object.groups {
            let relocated = members.iter().filter(|&&member| !object.sections[member].relocations.is_empty());
            let offset = writer.reserve_comdat(members.len() + relocated.count());
            groups.push(reserve(writer, b".group", offset));
        }
        let mut sections = Vec::new();
        for (ElfSection { section, relocations, .. }, relocation_name) in object.sections.iter().zip(relocation_names) {
            sections.push(section.is_real().then(|| {
                let offset = writer.reserve(file_size(section), section.align.bytes().min(FILE_ALIGN).into());
                let own = reserve(writer, &section.name, offset);
                let offset = (!relocations.is_empty()).then(|| writer.reserve_relocations(relocations.len(), true));
                (own, offset.map(|offset| reserve(writer, relocation_name, offset)))
            }));
        }
        let mut plan = Plan { groups, sections, order: Vec::new(), indices: Vec::new(), locals: 0 };
        plan.reserve_symbols(object, writer);
        writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        if writer.symtab_shndx_needed() {
            writer.reserve_symtab_shndx_section_index();
        }
        writer.reserve_symtab_shndx();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab().map_err(failure)?;
        writer.reserve_shstrtab_section_index();
        writer.reserve_shstrtab().map_err(failure)?;
        writer.reserve_section_headers();
        Ok(plan)
    }

    fn index(&self, home: Home) -> Option<SectionIndex> {
        let Home::Section(section) = home else { return None };
        self.sections[section].map(|(own, _)| own.index)
    }

    fn reserve_symbols<'a>(&mut self, object: &'a Object, writer: &mut Writer<'a>) {
        self.indices = vec![writer.reserve_null_symbol_index(); object.symbols.len()];
        for is_local in [true, false] {
            let all = object.symbols.iter().enumerate();
            for (number, symbol) in all.filter(|(_, symbol)| (symbol.info.st_bind() == elf::STB_LOCAL) == is_local) {
                self.indices[number] = writer.reserve_symbol_index(self.index(symbol.home));
                self.order.push((number, (!symbol.name.is_empty()).then(|| writer.add_string(symbol.name))));
            }
            if is_local {
                self.locals = writer.symbol_count();
            }
        }
    }

    fn members(&self, members: &[usize]) -> impl Iterator<Item = SectionIndex> {
        let reserved = members.iter().filter_map(|&member| self.sections[member]);
        reserved.flat_map(|(own, relocations)| [Some(own), relocations]).flatten().map(|reserved| reserved.index)
    }

    fn write_contents(&self, object: &Object, writer: &mut Writer) {
        for (group, _, members) in &object.groups {
            if group.is_comdat {
                writer.write_comdat_header();
            } else {
                writer.write_align(GROUP_WORD);
                writer.write(&[0; GROUP_WORD as usize]);
            }
            self.members(members).for_each(|index| writer.write_comdat_entry(index));
        }
        for (ElfSection { section, relocations, .. }, reserved) in object.sections.iter().zip(&self.sections) {
            let Some((own, _)) = reserved else { continue };
            writer.pad_until(own.offset);
            writer.write(&section.contents.bytes);
            writer.pad_until(own.offset + file_size(section));
            if !relocations.is_empty() {
                writer.write_align_relocation();
            }
            for hole in relocations {
                let (r_sym, r_type) = (self.indices[hole.symbol as usize].0, elf::RelocationType(hole.kind));
                writer.write_relocation(true, &Rel { r_offset: hole.offset, r_sym, r_type, r_addend: hole.addend });
            }
        }
        writer.write_null_symbol();
        for &(number, name) in &self.order {
            let symbol = &object.symbols[number];
            writer.write_symbol(&Sym {
                section: self.index(symbol.home).map(|index| index.0),
                st_name: writer.string_offset(name),
                st_info: symbol.info,
                st_other: symbol.visibility.into(),
                st_shndx: match symbol.home {
                    Home::Common => elf::SHN_COMMON,
                    Home::Absolute => elf::SHN_ABS,
                    Home::Undefined | Home::Section(_) => elf::SHN_UNDEF,
                },
                st_value: symbol.value,
                st_size: symbol.size,
            });
        }
        writer.write_symtab_shndx();
        writer.write_strtab();
        writer.write_shstrtab();
    }

    fn write_headers(&self, object: &Object, writer: &mut Writer, encoder: Encoder<Endianness>) {
        let symbols = writer.symtab_index();
        writer.write_null_section_header();
        for ((_, signature, members), group) in object.groups.iter().zip(&self.groups) {
            let (signature, count) = (self.indices[*signature as usize], self.members(members).count());
            writer.write_comdat_section_header(group.name, symbols, signature, group.offset, count);
        }
        for (ElfSection { section, address, relocations, .. }, reserved) in object.sections.iter().zip(&self.sections) {
            let Some((own, table)) = reserved else { continue };
            let sh_flags = section.elf_flags().fold(elf::SectionFlags(0), |all, (flag, _)| all | flag);
            let partner = section.linking.associated.and_then(|partner| object.image.placement(partner));
            writer.write_section_header(&SectionHeader {
                sh_name: writer.section_name_offset(Some(own.name)),
                sh_type: if section.name == STACK_NOTE { elf::SHT_PROGBITS } else { section.elf_type() },
                sh_flags,
                sh_addr: *address,
                sh_offset: own.offset,
                sh_size: section.size,
                sh_link: partner.and_then(|at| self.index(Home::Section(at.place.section))).map_or(0, |index| index.0),
                sh_info: 0,
                sh_addralign: section.align.bytes().into(),
                sh_entsize: section.entry_size().into(),
            });
            if let Some(table) = table {
                let header = encoder.relocation_section_header(true);
                writer.write_section_header(&SectionHeader {
                    sh_name: writer.section_name_offset(Some(table.name)),
                    sh_flags: header.sh_flags | sh_flags & elf::SHF_GROUP,
                    sh_offset: table.offset,
                    sh_size: relocations.len() as u64 * header.sh_entsize,
                    sh_link: symbols.0,
                    sh_info: own.index.0,
                    ..header
                });
            }
        }
        writer.write_symtab_section_header(self.locals);
        writer.write_symtab_shndx_section_header();
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }
}
