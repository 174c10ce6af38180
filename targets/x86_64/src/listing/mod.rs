//! An image as assembly text in AT&T syntax, which the GNU assembler accepts.

mod assembled;
mod frames;

use crate::relocations::*;
use gisel::native::{Assembled, Image, Place, Placement, Reference, Relocation, Section, SectionKind, SymbolKind};
use gisel::{DataRelocation, Linkage, SymbolId, Visibility};
use iced_x86::{Decoder, Formatter, GasFormatter, Instruction, Mnemonic};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::fmt::{self, Write};

/// The text of `image`, which was compiled for [`X86_64`](crate::X86_64). Its instructions are decoded from its bytes.
pub fn listing(image: &Image) -> String {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_uppercase_hex(false);
    options.set_space_after_operand_separator(true);
    options.set_rip_relative_addresses(true);
    let mut listing = Listing { image, marks: BTreeMap::new(), functions: Vec::new(), formatter, out: String::new() };
    listing.module().expect("writing to a string cannot fail");
    listing.out
}

const CS_PREFIX: u8 = 0x2e;
const TLS_ROUTINE: &str = "__tls_get_addr";
/// The least alignment of a function.
const FUNCTION_ALIGN: u32 = 16;
/// How many bytes a line of `.ascii` holds.
const LINE_BYTES: usize = 48;
const PROGBITS: u32 = 1;
/// The types of sections that the assembler has names for.
const SECTION_TYPES: [(u32, &str); 6] =
    [(PROGBITS, "progbits"), (7, "note"), (8, "nobits"), (14, "init_array"), (15, "fini_array"), (16, "preinit_array")];

/// What stands between two instructions or bytes, in the order of printing.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Unwind,
    End,
    Padding,
    Start,
    Label,
}

struct Listing<'a> {
    image: &'a Image<'a>,
    marks: BTreeMap<(Place, Rank), String>,
    /// Where the prefix of each function starts, with the placement of its code.
    functions: Vec<(Place, &'a Placement)>,
    formatter: GasFormatter,
    out: String,
}

/// A name, in quotes unless it is a plain identifier. The assembler takes no escapes there but for `"` and `\`.
fn name(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    let is_plain =
        text.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)) && !text.starts_with(char::is_numeric);
    if is_plain {
        text.into()
    } else {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    }
}

/// Bytes in quotes, as a directive takes them.
fn string(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

fn label(place: Place) -> String {
    format!(".L{}_{:x}", place.section, place.offset)
}

fn plus(addend: i64) -> String {
    if addend == 0 { String::new() } else { format!("{addend:+}") }
}

/// A part of a function.
enum Piece {
    Instruction(Instruction),
    /// A statement of assembly that may hold data, labels or relocations of any kind.
    Statement(Assembled),
}

/// The pieces of `function`. An instruction of a plugin that the decoder does not know is invalid, but has its true
/// length.
fn pieces(image: &Image, function: &Placement) -> impl Iterator<Item = Piece> {
    let section = &image.sections()[function.place.section];
    let entry = function.place.offset;
    let code = &section.contents.bytes[entry as usize..][..function.size as usize];
    let mut decoder = Decoder::with_ip(64, code, entry, 0);
    let mut unfamiliar = function.unfamiliar.iter().peekable();
    std::iter::from_fn(move || {
        let start = decoder.position();
        let place = decoder.can_decode().then(|| Place { offset: decoder.ip(), ..function.place })?;
        if let Some(statement) = image.assembled_at(place).filter(|own| !own.is_plain) {
            let end = statement.place.offset + statement.size;
            decoder.set_position((end - entry) as usize).ok()?;
            decoder.set_ip(end);
            return Some(Piece::Statement(statement));
        }
        let mut instruction = decoder.decode();
        if let Some(range) = unfamiliar.next_if(|range| range.start as usize <= start)
            && range.end as usize > start
            && (instruction.is_invalid() || decoder.position() != range.end as usize)
        {
            decoder.set_position(range.end as usize).ok()?;
            decoder.set_ip(entry + u64::from(range.end));
            instruction = Instruction::default();
            instruction.set_len(range.end as usize - start);
            instruction.set_next_ip(decoder.ip());
        }
        Some(Piece::Instruction(instruction))
    })
}

fn hole<'s>(section: &'s Section, instruction: &Instruction) -> Option<&'s Relocation> {
    let holes = &section.contents.relocations;
    holes
        .get(holes.partition_point(|hole| hole.offset < instruction.ip()))
        .filter(|hole| hole.offset < instruction.next_ip())
}

/// The place that a known distance is measured from.
fn origin(section: &Section, hole: &Relocation) -> Option<Place> {
    let place = hole.target.place().filter(|_| hole.kind == Relocation::DISTANCE)?;
    let distance = u32::from_le_bytes(*section.contents.bytes[hole.offset as usize..].first_chunk()?);
    Some(Place { offset: place.offset - u64::from(distance), ..place })
}

impl Listing<'_> {
    fn symbol(&self, id: SymbolId) -> String {
        match self.image.placement(id).filter(|_| self.image.module()[id].linkage == Linkage::Private) {
            Some(placement) => label(placement.place),
            None if self.version(id).is_some() => format!("versioned.{}", id.index()),
            None => name(self.image.module()[id].name()),
        }
    }

    /// The name of a symbol that has a version. The assembler only takes that as a second name of another symbol.
    fn version(&self, id: SymbolId) -> Option<&str> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.@".contains(c);
        let name = str::from_utf8(self.image.module()[id].name()).ok()?;
        Some(name).filter(|name| name.contains('@') && !name.starts_with('@') && name.chars().all(is_plain))
    }

    fn reference(&self, target: &Reference) -> String {
        match target {
            Reference::Symbol(id) | Reference::Pointer(id) => self.symbol(*id),
            Reference::External(routine) => name(routine.as_bytes()),
            Reference::Place(place) => label(*place),
        }
    }

    fn mark_label(&mut self, place: Place) {
        self.marks.insert((place, Rank::Label), format!("{}:\n", label(place)));
    }

    fn mark_symbol(&mut self, id: SymbolId) -> fmt::Result {
        let (image, name) = (self.image, self.symbol(id));
        let (symbol, mut head) = (&image.module()[id], String::new());
        match symbol.linkage {
            Linkage::Weak => writeln!(head, "\t.weak {name}")?,
            Linkage::External | Linkage::Common if image.placement(id).is_some() || symbol.retained => {
                writeln!(head, "\t.globl {name}")?
            }
            _ => {}
        }
        if symbol.visibility != Visibility::Default {
            writeln!(head, "\t.{} {name}", symbol.visibility)?;
        }
        if let Some(version) = self.version(id).filter(|_| symbol.linkage != Linkage::Private) {
            writeln!(
                head,
                "\t.symver {name}, {version}{}",
                if image.placement(id).is_some() { ", remove" } else { "" }
            )?;
        }
        let Some(placement) = image.placement(id) else { return self.out.write_str(&head) };
        let (place, section) = (placement.place, &image.sections()[placement.place.section]);
        if image.is_common(id) {
            return writeln!(self.out, "{head}\t.comm {name}, {}, {}", placement.size, section.align.bytes());
        } else if section.name == Image::ABSOLUTE {
            return writeln!(self.out, "{head}\t.set {name}, {}", place.offset as i64);
        } else if symbol.linkage == Linkage::Private {
            self.mark_label(place);
        } else if let Some(kind) = placement.kind {
            let kind = match kind {
                SymbolKind::Function => "function",
                SymbolKind::Indirect => "gnu_indirect_function",
                SymbolKind::Object => "object",
                SymbolKind::Label => "notype",
            };
            writeln!(head, "\t.type {name}, @{kind}\n\t.size {name}, {}\n{name}:", placement.size)?;
        } else {
            let code = if symbol.indirect { "gnu_indirect_function" } else { "function" };
            let kind = if section.kind == SectionKind::Text { code } else { "object" };
            writeln!(head, "\t.type {name}, @{kind}\n{name}:")?;
            *self.marks.entry((Place { offset: place.offset + placement.size, ..place }, Rank::End)).or_default() +=
                &if placement.size > 0 { format!("\t.size {name}, . - {name}\n") } else { String::new() };
        }

        // A statement may count on any alignment that the function has.
        let has_statements =
            self.end_of_assembly(place.section, place.offset.wrapping_add(placement.size)) > place.offset;
        let align = if has_statements { Some(section.align.at(place.offset)) } else { symbol.align };
        let align = align.map_or(FUNCTION_ALIGN, |align| align.bytes().max(FUNCTION_ALIGN));
        if symbol.is_function() {
            // The entry is what is aligned, so the padding comes ahead of the prefix.
            let prefix = place.offset - u64::from(placement.prefix);
            let padding = u64::from(placement.prefix).wrapping_neg() % u64::from(align);
            let start = format!(
                "\n\t.balign {align}\n{}",
                if padding > 0 { format!("\t.skip {padding}, 0xcc\n") } else { String::new() }
            );
            *self.marks.entry((Place { offset: prefix, ..place }, Rank::Padding)).or_default() += &start;
            self.functions.push((Place { offset: prefix, ..place }, placement));
        }
        *self.marks.entry((place, Rank::Start)).or_default() += &head;
        Ok(())
    }

    fn module(&mut self) -> fmt::Result {
        let image = self.image;
        if let Some(name) = image.file_name() {
            writeln!(self.out, "\t.file {}", string(name))?;
        }
        for producer in image.producers() {
            writeln!(self.out, "\t.ident {}", string(producer))?;
        }
        image.module().symbols().try_for_each(|(id, _)| self.mark_symbol(id))?;
        image.frames().try_for_each(|frame| self.mark_frame(&frame))?;
        for section in image.sections() {
            for hole in &section.contents.relocations {
                if let Reference::Place(place) = hole.target {
                    self.mark_label(place);
                    if let Some(origin) = origin(section, hole) {
                        self.mark_label(origin);
                    }
                }
            }
        }
        self.functions.sort_unstable_by_key(|&(start, function)| (start, function.place, function.size));
        for (place, function) in self.functions.clone() {
            let section = &image.sections()[place.section];
            let instruction = |piece| if let Piece::Instruction(own) = piece { Some(own) } else { None };
            let jumps = pieces(image, function).filter_map(instruction).filter(|jump| jump.near_branch_target() != 0);
            for jump in jumps.filter(|jump| hole(section, jump).is_none()) {
                self.mark_label(Place { offset: jump.near_branch_target(), ..place });
            }
        }
        let mut names = FxHashSet::default();
        for (index, section) in image.sections().iter().enumerate().filter(|(_, section)| section.is_real()) {
            self.section(index, section, !names.insert(&section.name))?;
            writeln!(self.out, "\t.balign {}", section.align.bytes())?;
            if section.kind == SectionKind::Text { self.code(index, section)? } else { self.data(index, section)? }
        }
        writeln!(self.out, "\n\t.section .note.GNU-stack, \"\", @progbits")
    }

    fn section(&mut self, index: usize, section: &Section, is_repeated: bool) -> fmt::Result {
        let flags: String = section.elf_flags().map(|(_, letter)| letter).collect();
        // The assembler refuses constants with no contents.
        let kind = if section.kind == SectionKind::ReadOnlyZeros { PROGBITS } else { section.elf_type().0 };
        let kind =
            SECTION_TYPES.iter().find(|row| row.0 == kind).map_or_else(|| format!("{kind:#x}"), |row| row.1.into());
        write!(self.out, "\n\t.section {}, \"{flags}\", @{kind}", name(&section.name))?;
        if flags.contains('M') {
            write!(self.out, ", {}", section.entry_size())?;
        }
        if let Some(partner) = section.linking.associated {
            write!(self.out, ", {}", self.image.placement(partner).map_or("0".into(), |_| self.symbol(partner)))?;
        }
        if let Some(group) = &section.linking.group {
            write!(self.out, ", {}{}", name(&group.name), if group.is_comdat { ", comdat" } else { "" })?;
        }
        if is_repeated { writeln!(self.out, ", unique, {index}") } else { writeln!(self.out) }
    }

    fn marks_at(&mut self, section: usize, offset: u64) {
        let place = Place { section, offset };
        self.out.extend(self.marks.range((place, Rank::Unwind)..=(place, Rank::Label)).map(|mark| mark.1.as_str()));
    }

    fn code(&mut self, index: usize, section: &Section) -> fmt::Result {
        let first = self.functions.partition_point(|own| own.0.section < index);
        let mut done = None;
        // The module's own assembly comes ahead of the functions.
        let next = self.functions.get(first).map(|own| own.0).filter(|start| start.section == index);
        let end = self.end_of_assembly(index, next.map_or(section.size, |start| start.offset));
        self.raw(index, 0..end, &mut done)?;
        self.marks_once(index, end, &mut done);
        for at in first..self.functions.partition_point(|own| own.0.section <= index) {
            let (start, function) = self.functions[at];
            let (entry, end) = (function.place.offset, function.place.offset + function.size);
            for offset in start.offset..entry {
                self.marks_once(index, offset, &mut done);
                writeln!(self.out, "\t.byte {:#04x}", section.contents.bytes[offset as usize])?;
            }
            for piece in pieces(self.image, function) {
                let instruction = match piece {
                    Piece::Instruction(instruction) => instruction,
                    Piece::Statement(Assembled { place, size, .. }) => {
                        self.raw(index, place.offset..place.offset + size, &mut done)?;
                        continue;
                    }
                };
                self.marks_once(index, instruction.ip(), &mut done);
                let line = self.instruction(index, section, &instruction);
                writeln!(self.out, "\t{line}")?;
            }
            self.marks_once(index, end, &mut done);
        }
        Ok(())
    }

    /// One function may end where the next starts.
    fn marks_once(&mut self, section: usize, offset: u64, done: &mut Option<u64>) {
        if done.replace(offset) != Some(offset) {
            self.marks_at(section, offset);
        }
    }

    /// The bytes of an instruction that has no name. Its hole can only be the distance to a memory operand.
    fn nameless(&self, section: &Section, instruction: &Instruction) -> String {
        let bytes = |from: u64, to: u64| {
            let all = section.contents.bytes[from as usize..to as usize].iter().map(|byte| format!("{byte:#04x}"));
            (from < to).then(|| format!(".byte {}", all.collect::<Vec<_>>().join(", ")))
        };
        let (start, end) = (instruction.ip(), instruction.next_ip());
        let Some(hole) = hole(section, instruction) else { return bytes(start, end).unwrap_or_default() };
        let distance = format!(".4byte {}{} - .", self.reference(&hole.target), plus(hole.addend));
        let lines = [bytes(start, hole.offset), Some(distance), bytes(hole.offset + 4, end)];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n\t")
    }

    fn instruction(&mut self, index: usize, section: &Section, instruction: &Instruction) -> String {
        if instruction.is_invalid() {
            return self.nameless(section, instruction);
        }
        let mut text = String::new();
        self.formatter.format(instruction, &mut text);
        let mnemonic = text.split(' ').next().unwrap_or_default();
        // The formatter leaves out the prefixes that change nothing, which a kernel still looks for.
        let prefix = if section.contents.bytes[instruction.ip() as usize] == CS_PREFIX { ".byte 0x2e\n\t" } else { "" };
        match hole(section, instruction).map(|hole| (hole, self.reference(&hole.target))) {
            None if instruction.near_branch_target() != 0 => {
                format!(
                    "{prefix}{mnemonic} {}",
                    label(Place { section: index, offset: instruction.near_branch_target() })
                )
            }
            // The assembler would choose a shorter form.
            None if instruction.mnemonic() == Mnemonic::Nop && instruction.len() > 1 => {
                format!(".nops {}", instruction.len())
            }
            None => text,
            Some((hole, target)) => {
                let relative = |reference: String| text.replacen("(%rip)", &format!("{reference}(%rip)"), 1);
                match hole.kind {
                    R_TLSGD => format!(".byte 0x66\n\tlea {target}@TLSGD(%rip), %rdi"),
                    R_PLT32 if target == TLS_ROUTINE => format!(".byte 0x66, 0x66, 0x48\n\tcall {target}@PLT"),
                    R_GOTPCRELX if target == TLS_ROUTINE => {
                        format!(".byte 0x66, 0x48\n\tcall *{target}@GOTPCREL(%rip)")
                    }
                    R_PLT32 => format!("{prefix}{mnemonic} {target}@PLT"),
                    R_GOTPCREL | R_REX_GOTPCRELX | R_GOTPCRELX => relative(format!("{target}@GOTPCREL")),
                    R_GOTTPOFF => relative(format!("{target}@GOTTPOFF")),
                    R_TPOFF32 => format!("lea {target}@TPOFF(%rax), %rax"),
                    _ => relative(format!(
                        "{target}{}",
                        plus(hole.addend + (instruction.next_ip() - hole.offset) as i64)
                    )),
                }
            }
        }
    }

    fn data(&mut self, index: usize, section: &Section) -> fmt::Result {
        let distance = |hole: &Relocation| {
            let from = origin(section, hole).map_or(".".into(), label);
            let target = format!("{}{}", self.reference(&hole.target), plus(hole.addend));
            let field = match hole.kind {
                R_64 => (8, target),
                R_32 => (4, target),
                R_DTPOFF64 => (8, format!("{target}@dtpoff")),
                _ => (4, format!("{target} - {from}")),
            };
            (hole.offset, field)
        };
        let address = |&DataRelocation { offset, size, symbol, minus, addend }: &DataRelocation| {
            let minus = minus.map(|minus| format!(" - {}", self.symbol(minus))).unwrap_or_default();
            (offset, (size, format!("{}{}{minus}", self.symbol(symbol), plus(addend))))
        };
        let holes: BTreeMap<_, _> =
            section.contents.relocations.iter().map(distance).chain(section.addresses.iter().map(address)).collect();
        let mut at = if section.kind.is_zeros() { 0 } else { self.end_of_assembly(index, section.size) };
        self.raw(index, 0..at, &mut None)?;
        while at < section.size {
            self.marks_at(index, at);
            if let Some((size, value)) = holes.get(&at) {
                writeln!(self.out, "\t.{} {value}", ["byte", "2byte", "4byte", "8byte"][size.ilog2() as usize])?;
                at += u64::from(*size);
                continue;
            }
            let next_mark = self
                .marks
                .range((Place { section: index, offset: at + 1 }, Rank::Unwind)..)
                .next()
                .map(|mark| mark.0.0);
            let stops = [
                next_mark.filter(|mark| mark.section == index).map(|mark| mark.offset),
                holes.range(at..).next().map(|hole| *hole.0),
            ];
            let end = stops.into_iter().flatten().fold(section.size, u64::min);
            let known = &section.contents.bytes;
            let bytes = &known[known.len().min(at as usize)..known.len().min(end as usize)];
            let bytes = &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
            for line in bytes.chunks(LINE_BYTES) {
                writeln!(self.out, "\t.ascii {}", string(line))?;
            }
            if at + (bytes.len() as u64) < end {
                writeln!(self.out, "\t.zero {}", end - at - bytes.len() as u64)?;
            }
            at = end;
        }
        self.marks_at(index, section.size);
        Ok(())
    }
}
