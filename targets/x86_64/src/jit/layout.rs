//! Where each part of an image goes in its one mapping, and the symbols that a linker defines from that.
//!
//! The order is that of GNU ld's default script. All places are offsets from the start of the mapping.

use super::failure;
use super::pages::PAGE;
use super::relocations::{Action, Referent, action};
use gisel::native::{Image, Place, Reference, Section, SectionKind};
use gisel::{Result, SymbolId};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::Range;

/// The size of an entry in the table of addresses, and of a stub.
pub const ENTRY: usize = 16;
/// The size of the code that stands in for `atexit`, and of that for `at_quick_exit`. They come first.
pub const AT_EXIT: usize = 32;
/// A word of zeros ends the unwind table.
const TERMINATOR: usize = 4;

pub static TLS_GET_ADDR: Reference = Reference::External(Cow::Borrowed("__tls_get_addr"));

pub const PREINIT_ARRAY: &[u8] = b".preinit_array";
pub const INIT_ARRAY: &[u8] = b".init_array";
pub const FINI_ARRAY: &[u8] = b".fini_array";

/// The parts of the mapping, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Segment {
    Code,
    Constants,
    Variables,
    Zeros,
    /// These two may lie at any distance from the code.
    LargeConstants,
    LargeVariables,
    ThreadData,
    /// These take no room in the mapping.
    ThreadZeros,
}

/// A section, with what decides its place.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Member<'a> {
    segment: Segment,
    /// The output section, if its members must lie together. Otherwise it is empty.
    output: &'a [u8],
    /// Whether it is in an array of functions and has no priority. Those that have one come first.
    pub is_plain: bool,
    /// The priority, and then the name.
    rank: (u32, &'a [u8]),
    pub index: usize,
    /// Whether it is `.ctors` or `.dtors`, whose words are in the opposite order.
    pub is_reversed: bool,
}

/// Whether `name` is `stem`, or starts with it and a dot.
fn has_stem(name: &[u8], stem: &[u8]) -> bool {
    matches!(name.strip_prefix(stem), Some([] | [b'.', ..]))
}

impl<'a> Member<'a> {
    fn new(index: usize, section: &'a Section) -> Result<Member<'a>> {
        let name = &section.name[..];
        let is_relro = has_stem(name, b".data.rel.ro") || has_stem(name, b".ldata.rel.ro");
        let is_constant = section.kind == SectionKind::ReadOnly || !section.kind.is_loaded() || is_relro;
        let segment = match section.kind {
            _ if matches!(name, b".init" | b".fini") => {
                let name = String::from_utf8_lossy(name);
                return Err(failure(format!("the JIT cannot run code in the section `{name}`")));
            }
            SectionKind::Text => Segment::Code,
            SectionKind::ThreadData => Segment::ThreadData,
            SectionKind::ThreadZeros => Segment::ThreadZeros,
            SectionKind::ReadOnlyZeros => Segment::LargeConstants,
            _ if is_constant && section.linking.large => Segment::LargeConstants,
            _ if is_constant => Segment::Constants,
            _ if section.linking.large => Segment::LargeVariables,
            SectionKind::Zeros => Segment::Zeros,
            _ => Segment::Variables,
        };
        let is_identifier = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let output = if is_identifier { name } else { b"" };
        let member = Member { segment, output, is_plain: true, rank: (0, b""), index, is_reversed: false };
        let arrays: [(&[u8], _); 4] =
            [(INIT_ARRAY, INIT_ARRAY), (b".ctors", INIT_ARRAY), (FINI_ARRAY, FINI_ARRAY), (b".dtors", FINI_ARRAY)];
        Ok(match arrays.into_iter().find(|array| has_stem(name, array.0)) {
            Some((stem, output)) => {
                let (is_plain, is_reversed) = (name == stem, stem != output);
                let rank = if is_plain { member.rank } else { (priority(name, is_reversed), name) };
                Member { segment: Segment::Constants, output, is_plain, rank, is_reversed, ..member }
            }
            None if name == PREINIT_ARRAY => Member { segment: Segment::Constants, output: name, ..member },
            None => member,
        })
    }
}

/// The number that ends `name`. Those of `.ctors` and `.dtors` count down, and a name without one comes last.
fn priority(name: &[u8], is_reversed: bool) -> u32 {
    let digits = name.rsplit(|&byte| byte == b'.').next().and_then(|digits| std::str::from_utf8(digits).ok());
    let number = digits.and_then(|digits| digits.parse::<u32>().ok());
    number.and_then(|number| if is_reversed { 65535u32.checked_sub(number) } else { Some(number) }).unwrap_or(u32::MAX)
}

/// The sections in the order of their places. An output section is writable if any of its members is.
fn members<'a>(image: &'a Image) -> Result<Vec<Member<'a>>> {
    let members = image.sections().iter().enumerate().map(|(index, section)| Member::new(index, section));
    let mut members = members.collect::<Result<Vec<_>>>()?;
    members.sort_unstable_by_key(|member| (member.output, member.segment));
    for output in members.chunk_by_mut(|a, b| a.output == b.output).filter(|all| !all[0].output.is_empty()) {
        let is_writable = output
            .iter()
            .any(|own| !matches!(own.segment, Segment::Code | Segment::Constants | Segment::LargeConstants));
        let segment = match (output[0].segment, output[output.len() - 1].segment) {
            (first, last) if first == last || first == Segment::ThreadData || !is_writable => first,
            (first, last) if first != Segment::Code && last < Segment::ThreadData => Segment::Variables,
            _ => {
                let name = String::from_utf8_lossy(output[0].output);
                return Err(failure(format!("the section `{name}` mixes variables with code or with thread-locals")));
            }
        };
        output.iter_mut().for_each(|member| member.segment = segment);
    }
    members.sort_unstable();
    Ok(members)
}

/// Where everything goes.
pub struct Layout<'a> {
    pub image: &'a Image<'a>,
    members: Vec<Member<'a>>,
    /// The start of each section.
    pub sections: Vec<usize>,
    /// The number of each target that needs an entry and a stub.
    pub entries: FxHashMap<&'a Reference, usize>,
    /// The indirect functions, in order. The entry of each is a variable, which holds its resolver until that has run.
    pub indirect: Vec<SymbolId>,
    pub stubs: Range<usize>,
    pub table: usize,
    /// Where the unwind table is.
    pub frames: usize,
    /// The pages of constants, and of variables. The large ones come second.
    pub constants: [Range<usize>; 2],
    pub variables: [Range<usize>; 2],
    /// Where the variables that start as zeros begin.
    zeros: usize,
    /// The first contents of the thread-local variables, which end the mapping.
    pub thread_data: Range<usize>,
    pub thread_size: usize,
    pub thread_align: usize,
    pub align: usize,
}

impl<'a> Layout<'a> {
    pub fn new(image: &'a Image<'a>, unwind_size: usize) -> Result<Layout<'a>> {
        let mut entries = FxHashMap::default();
        for relocation in image.sections().iter().flat_map(|section| &section.contents.relocations) {
            let is_here = matches!(relocation.target, Reference::Symbol(id) if image.placement(id).is_some());
            let targets: &[&Reference] = match action(relocation.kind) {
                Some(Action::Fill(_, Referent::Entry, _)) => &[&relocation.target],
                Some(Action::Fill(_, Referent::Callee, _)) if !is_here => &[&relocation.target],
                Some(Action::Generalize) => &[&relocation.target, &TLS_GET_ADDR],
                _ => &[],
            };
            for &target in targets {
                let next = entries.len();
                entries.entry(target).or_insert(next);
            }
        }
        let indirect: Vec<_> = image.module().symbols().filter(|(_, own)| own.indirect).map(|(id, _)| id).collect();
        let members = members(image)?;
        let strictest = |from: Segment| {
            let members = members.iter().filter(|member| member.segment >= from);
            members.map(|member| image.sections()[member.index].align.bytes() as usize).fold(ENTRY, usize::max)
        };
        let (thread_align, align) = (strictest(Segment::ThreadData), strictest(Segment::Code).max(PAGE));

        let mut sections = vec![0; members.len()];
        let mut place = |mut end: usize, segment: Segment| {
            for member in members.iter().filter(|member| member.segment == segment) {
                let section = &image.sections()[member.index];
                sections[member.index] = end.next_multiple_of(section.align.bytes() as usize);
                end = sections[member.index] + section.size as usize;
            }
            end.next_multiple_of(ENTRY)
        };
        let first_stub = place(2 * AT_EXIT, Segment::Code);
        let stubs = first_stub..first_stub + ENTRY * (entries.len() + indirect.len());
        // A page and a change of its protection cost more than compiling a small function, so its constants share its page.
        let is_small = place(stubs.end + ENTRY * entries.len(), Segment::Constants) + unwind_size + TERMINATOR <= PAGE;
        let table = if is_small { stubs.end } else { stubs.end.next_multiple_of(PAGE) };
        let frames = place(table + ENTRY * entries.len(), Segment::Constants);
        let variables = (frames + unwind_size + TERMINATOR).next_multiple_of(PAGE);
        let zeros = place(variables + ENTRY * indirect.len(), Segment::Variables);
        let end = place(zeros, Segment::Zeros);
        let large_constants = end.next_multiple_of(PAGE);
        let large_variables = place(large_constants, Segment::LargeConstants).next_multiple_of(PAGE);
        let large_end = place(large_variables, Segment::LargeVariables);
        let threads = large_end.next_multiple_of(thread_align);
        let thread_data = threads..place(threads, Segment::ThreadData);
        let thread_size = place(thread_data.end, Segment::ThreadZeros) - threads;
        Ok(Layout {
            image,
            members,
            sections,
            entries,
            indirect,
            stubs,
            table,
            frames,
            constants: [table.next_multiple_of(PAGE)..variables, large_constants..large_variables],
            variables: [variables..end, large_variables..large_end],
            zeros,
            thread_data,
            thread_size,
            thread_align,
            align,
        })
    }

    /// The stub and the entry of an indirect function.
    pub fn indirection(&self, id: SymbolId) -> (usize, usize) {
        let number = self.indirect.partition_point(|other| other.index() < id.index());
        (self.stubs.start + ENTRY * (self.entries.len() + number), self.variables[0].start + ENTRY * number)
    }

    /// The entry of `target`, and its stub.
    pub fn entry(&self, target: &Reference) -> Option<(usize, usize)> {
        self.entries.get(target).map(|number| (self.table + ENTRY * number, self.stubs.start + ENTRY * number))
    }

    pub fn offset(&self, place: Place) -> usize {
        self.sections[place.section].wrapping_add(place.offset as usize)
    }

    /// The members of the output section `name`, in order, each with its bytes.
    pub fn output(&self, name: &[u8]) -> impl Iterator<Item = (&Member<'a>, Range<usize>)> {
        self.members.iter().filter(move |member| member.output == name).map(|member| {
            let start = self.sections[member.index];
            (member, start..start + self.image.sections()[member.index].size as usize)
        })
    }

    /// The place of `name`, if it is a symbol that a linker defines.
    pub fn provided(&self, name: &[u8]) -> Option<usize> {
        let start = |output: &[u8]| self.output(output).next().map(|member| member.1.start);
        let end = |output: &[u8]| self.output(output).last().map(|member| member.1.end);
        Some(match name {
            b"__executable_start" => 0,
            b"etext" | b"_etext" | b"__etext" => self.stubs.end,
            b"_GLOBAL_OFFSET_TABLE_" => self.table,
            b"data_start" | b"__data_start" => self.variables[0].start,
            b"edata" | b"_edata" | b"__bss_start" => self.zeros,
            b"end" | b"_end" => self.variables[0].end,
            b"__preinit_array_start" => start(PREINIT_ARRAY).unwrap_or(self.table),
            b"__preinit_array_end" => end(PREINIT_ARRAY).unwrap_or(self.table),
            b"__init_array_start" => start(INIT_ARRAY).unwrap_or(self.table),
            b"__init_array_end" => end(INIT_ARRAY).unwrap_or(self.table),
            b"__fini_array_start" => start(FINI_ARRAY).unwrap_or(self.table),
            b"__fini_array_end" => end(FINI_ARRAY).unwrap_or(self.table),
            _ if let Some(output @ [_, ..]) = name.strip_prefix(b"__start_") => start(output)?,
            _ if let Some(output @ [_, ..]) = name.strip_prefix(b"__stop_") => end(output)?,
            _ => return None,
        })
    }
}
