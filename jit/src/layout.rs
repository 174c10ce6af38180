//! Where each part of an image goes in memory, and the symbols that a linker defines from that.
//!
//! ```text
//! read, execute   the stubs for constructors and `atexit`, the code, the PLT
//! read            the GOT, the constants, the unwind table
//! read, write     the GOT entries of indirect functions, the variables, the zeros
//! read            the large constants
//! read, write     the large variables, the first contents of the thread-local variables
//! ```
//!
//! Each line starts on a page, except that the first two share one if they fit in it. All places are offsets from the
//! start of the first line. A small module is laid out as if pages were as small as its alignment. Its first two lines
//! then go to the executable part of the arena, and the others to the writable part.

use crate::scope::{Binding, Scope};
use crate::sections::{self, FINI_ARRAY, INIT_ARRAY, Member, PREINIT_ARRAY, Segment};
use crate::target::Machine;
use crate::{Referent, Stub};
use gisel::native::{Image, Reference};
use gisel::{Result, SymbolId};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::Range;

// The stubs of a module that has anything to do at its start or at exit.
pub const ATEXIT_STUB: usize = 0;
pub const AT_QUICK_EXIT_STUB: usize = Stub::OTHER_SIZE;
pub const OUTERMOST_STUB: usize = 2 * Stub::OTHER_SIZE;
const STUBS_END: usize = 3 * Stub::OTHER_SIZE;
/// The imports with which a module registers something for exit.
const EXIT_IMPORTS: [&str; 3] = ["atexit", "at_quick_exit", "__dso_handle"];

/// A GOT entry has two words, since a thread-local variable needs both.
const GOT_ENTRY_SIZE: usize = 2 * size_of::<usize>();
/// The alignment of the end of each segment, and so of the tables that follow one.
const SEGMENT_ALIGN: usize = 16;
/// A length of zero ends the unwind table.
const UNWIND_TERMINATOR_SIZE: usize = size_of::<u32>();

pub static TLS_GET_ADDR: Reference = Reference::External(Cow::Borrowed("__tls_get_addr"));

/// The offsets of a GOT entry, and of the PLT entry that jumps through it.
#[derive(Clone, Copy)]
pub struct Entry {
    pub got: usize,
    pub plt: usize,
}

/// What a layout depends on besides its image.
#[derive(Clone, Copy)]
pub struct Plan {
    /// What the parts with different protections start at a multiple of.
    pub page: usize,
    /// Whether the code will reach the entries of the scope with no PLT.
    pub reaches_entries: bool,
    /// Whether the module becomes the program of the process.
    pub is_program: bool,
}

/// Where everything goes.
pub struct Layout<'a> {
    pub image: &'a Image<'a>,
    members: Vec<Member<'a>>,
    /// The start of each section.
    pub sections: Vec<usize>,
    /// The number of each target that has entries in the GOT and the PLT.
    entries: FxHashMap<&'a Reference, usize>,
    /// The indirect functions, in order. The GOT entry of each is writable, and holds its resolver until that has run.
    pub indirect: Vec<SymbolId>,
    /// Whether it starts with the stubs for constructors and `atexit`.
    pub has_stubs: bool,
    pub plt: Range<usize>,
    got: usize,
    pub unwind_table: usize,
    /// The pages of constants, which are none if the constants share the page of the code.
    pub constants: Range<usize>,
    pub variables: Range<usize>,
    /// Where the variables that start as zeros begin.
    zeros: usize,
    pub large_constants: Range<usize>,
    /// The first contents of the thread-local variables, which end the mapping.
    pub thread_data: Range<usize>,
    /// The size and the alignment of one thread's variables.
    pub thread_size: usize,
    pub thread_align: usize,
    /// The alignment of the whole, which is at least a page.
    pub align: usize,
}

/// Numbers the targets that need entries in the GOT and the PLT, in the order of their first uses.
fn number_entries<'a>(
    image: &'a Image,
    machine: &Machine,
    scope: &Scope,
    plan: Plan,
) -> FxHashMap<&'a Reference, usize> {
    let mut entries = FxHashMap::default();
    for relocation in image.program_sections().iter().flat_map(|section| &section.contents.relocations) {
        let binding = scope.get(&relocation.target);
        let is_near = match binding {
            Some(binding) => matches!(binding, Binding::Entry(_)) && plan.reaches_entries,
            None => matches!(relocation.target, Reference::Symbol(id) if image.placement(id).is_some()),
        };
        let targets: &[&Reference] = match (machine.referent)(relocation.kind) {
            Some(Referent::Got) => &[&relocation.target],
            Some(Referent::Plt) if !is_near => &[&relocation.target],
            Some(Referent::Symbol) if !is_near && matches!(binding, Some(Binding::Entry(_))) => &[&relocation.target],
            Some(Referent::ThreadLocal) => &[&relocation.target, &TLS_GET_ADDR],
            _ => &[],
        };
        for &target in targets {
            let next = entries.len();
            entries.entry(target).or_insert(next);
        }
    }
    entries
}

impl<'a> Layout<'a> {
    /// Lays out `image` and an unwind table of `unwind_size` bytes.
    pub fn new(image: &'a Image<'a>, unwind_size: usize, machine: &Machine, scope: &Scope, plan: Plan) -> Result<Self> {
        let page = plan.page;
        let entries = number_entries(image, machine, scope, plan);
        let indirect: Vec<_> =
            image.module().symbols().filter(|(_, symbol)| symbol.indirect).map(|(id, _)| id).collect();
        let members = sections::order(image)?;
        let is_exit_routine =
            |target: &&Reference| matches!(target, Reference::External(name) if EXIT_IMPORTS.contains(&&**name));
        let has_stubs = plan.is_program
            || !indirect.is_empty()
            || members.iter().any(|member| [PREINIT_ARRAY, INIT_ARRAY, FINI_ARRAY].contains(&member.output))
            || EXIT_IMPORTS.iter().any(|name| image.module().find(name).is_some())
            || entries.keys().any(is_exit_routine);
        let strictest_align = |from: Segment| {
            let members = members.iter().filter(|member| member.segment >= from);
            members.map(|member| image.sections()[member.index].align.bytes() as usize).fold(SEGMENT_ALIGN, usize::max)
        };
        let thread_align = strictest_align(Segment::ThreadData);
        let align = strictest_align(Segment::Code).max(page);

        // This places the sections of a segment from `end` on, and gives the new end.
        let mut sections = vec![0; members.len()];
        let mut place = |mut end: usize, segment: Segment| {
            for member in members.iter().filter(|member| member.segment == segment) {
                let section = &image.sections()[member.index];
                sections[member.index] = end.next_multiple_of(section.align.bytes() as usize);
                end = sections[member.index] + section.size as usize;
            }
            end.next_multiple_of(SEGMENT_ALIGN)
        };
        let plt_start = place(if has_stubs { STUBS_END } else { 0 }, Segment::Code);
        let plt = plt_start..plt_start + Stub::PLT_SIZE * (entries.len() + indirect.len());
        let got_size = GOT_ENTRY_SIZE * entries.len();
        // A page and a change of its protection cost more than compiling a small function, so its constants share its
        // page.
        let shared_end = place(plt.end + got_size, Segment::Constants) + unwind_size + UNWIND_TERMINATOR_SIZE;
        let got = if shared_end <= page { plt.end } else { plt.end.next_multiple_of(page) };
        let unwind_table = place(got + got_size, Segment::Constants);
        let variables = (unwind_table + unwind_size + UNWIND_TERMINATOR_SIZE).next_multiple_of(page);
        let zeros = place(variables + GOT_ENTRY_SIZE * indirect.len(), Segment::Variables);
        let zeros_end = place(zeros, Segment::Zeros);
        let large_constants = zeros_end.next_multiple_of(page);
        let large_variables = place(large_constants, Segment::LargeConstants).next_multiple_of(page);
        let thread_start = place(large_variables, Segment::LargeVariables).next_multiple_of(thread_align);
        let thread_data = thread_start..place(thread_start, Segment::ThreadData);
        let thread_size = place(thread_data.end, Segment::ThreadZeros) - thread_start;
        Ok(Layout {
            image,
            members,
            sections,
            entries,
            indirect,
            has_stubs,
            plt,
            got,
            unwind_table,
            constants: got.next_multiple_of(page)..variables,
            variables: variables..zeros_end,
            zeros,
            large_constants: large_constants..large_variables,
            thread_data,
            thread_size,
            thread_align,
            align,
        })
    }

    fn numbered_entry(&self, number: usize) -> Entry {
        Entry { got: self.got + GOT_ENTRY_SIZE * number, plt: self.plt.start + Stub::PLT_SIZE * number }
    }

    /// The entries of `target`, if any relocation needs them.
    pub fn entry(&self, target: &Reference) -> Option<Entry> {
        self.entries.get(target).map(|&number| self.numbered_entry(number))
    }

    /// Each target that has entries, in the order of the GOT.
    pub fn entries(&self) -> Vec<(&'a Reference, Entry)> {
        let mut all: Vec<_> =
            self.entries.iter().map(|(&target, &number)| (target, self.numbered_entry(number))).collect();
        all.sort_unstable_by_key(|(_, entry)| entry.got);
        all
    }

    /// The entries of an indirect function. Its PLT entry serves as its address.
    pub fn indirect_entry(&self, id: SymbolId) -> Entry {
        let number = self.indirect.partition_point(|other| other.index() < id.index());
        let plt = self.numbered_entry(self.entries.len() + number).plt;
        Entry { got: self.variables.start + GOT_ENTRY_SIZE * number, plt }
    }

    /// The members of the output section `name`, in order, each with its bytes.
    pub fn output(&self, name: &[u8]) -> impl Iterator<Item = (&Member<'a>, Range<usize>)> {
        self.members.iter().filter(move |member| member.output == name).map(|member| {
            let start = self.sections[member.index];
            (member, start..start + self.image.sections()[member.index].size as usize)
        })
    }

    /// The offset of `name`, if it is a symbol that a linker defines.
    pub fn provided(&self, name: &[u8]) -> Option<usize> {
        let start = |output: &[u8]| self.output(output).next().map(|(_, range)| range.start);
        let end = |output: &[u8]| self.output(output).last().map(|(_, range)| range.end);
        Some(match name {
            b"__executable_start" => 0,
            b"etext" | b"_etext" | b"__etext" => self.plt.end,
            b"_GLOBAL_OFFSET_TABLE_" => self.got,
            b"data_start" | b"__data_start" => self.variables.start,
            b"edata" | b"_edata" | b"__bss_start" => self.zeros,
            b"end" | b"_end" => self.variables.end,
            b"__preinit_array_start" => start(PREINIT_ARRAY).unwrap_or(self.got),
            b"__preinit_array_end" => end(PREINIT_ARRAY).unwrap_or(self.got),
            b"__init_array_start" => start(INIT_ARRAY).unwrap_or(self.got),
            b"__init_array_end" => end(INIT_ARRAY).unwrap_or(self.got),
            b"__fini_array_start" => start(FINI_ARRAY).unwrap_or(self.got),
            b"__fini_array_end" => end(FINI_ARRAY).unwrap_or(self.got),
            _ if let Some(output @ [_, ..]) = name.strip_prefix(b"__start_") => start(output)?,
            _ if let Some(output @ [_, ..]) = name.strip_prefix(b"__stop_") => end(output)?,
            _ => return None,
        })
    }
}
