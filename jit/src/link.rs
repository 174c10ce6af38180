//! The steps from an image to code that can run: lay it out, find it memory, write it, and make it known.

use crate::code::{Registration, Table};
use crate::layout::{Layout, Plan};
use crate::memory::arena::{self, Piece};
use crate::memory::{Mapping, cannot_map, pages};
use crate::runtime::unwinder::UnwindTable;
use crate::startup::Startup;
use crate::tls::Template;
use crate::tools::debugger::Announcement;
use crate::tools::{Tools, perf};
use crate::writer::{Addresses, Context, Writer};
use gisel::Result;
use gisel::native::{Fragment, Image, SectionKind, Sites, SymbolKind};
use libc::{PROT_READ, PROT_WRITE};
use memmap2::MmapMut;
use std::ops::Range;
use std::sync::Arc;

/// A module shares the pages of the arena if it has no more code than this, and no more variables.
const SMALL: u64 = 64 << 10;
/// Its constants are executable there, so it may have no more of those than this.
const FEW_CONSTANTS: u64 = 4 << 10;
/// The least and the most that such a module is aligned to.
const SMALL_ALIGNS: [usize; 2] = [16, 64];

/// The memory of a module or a thunk, and its place in the map. Fields are dropped in order, so the memory goes last.
pub struct Resident {
    _registration: Registration,
    pub extras: Option<Box<Extras>>,
    code: Piece,
}

/// What most small functions do without.
#[derive(Default)]
pub struct Extras {
    unwind_table: Option<UnwindTable>,
    announcement: Option<Announcement>,
    pub thread_locals: Option<Arc<Template>>,
    variables: Option<Piece>,
    mapping: Option<Mapping>,
}

impl Resident {
    /// A thunk, which `table` describes.
    pub fn of_thunk(code: Piece, size: usize, table: Table) -> Resident {
        Resident { _registration: Registration::new(code.start(), size, table), extras: None, code }
    }

    /// Frees all but the addresses of the code, which are then never used again.
    pub fn keep_addresses(mut self) {
        std::mem::replace(&mut self.code, Piece::NONE).into_raw();
        std::mem::forget(self.extras.as_mut().and_then(|extras| extras.mapping.take()));
    }
}

/// A module that has just been linked.
pub struct Linked<'a> {
    pub resident: Resident,
    pub startup: Option<Startup>,
    pub layout: Layout<'a>,
    pub addresses: Addresses,
}

/// Where a module goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Placing {
    /// To the arena if it is small.
    Any,
    /// To a mapping of its own with pages of this size, as the program of the process.
    Program(usize),
}

/// The alignment of `image` in the arena, if it is small enough for that.
fn small_align(image: &Image) -> Option<usize> {
    let [mut code, mut constants, mut variables] = [0; 3];
    let mut align = SMALL_ALIGNS[0];
    for section in image.program_sections() {
        let total = match section.kind {
            _ if section.linking.large => return None,
            SectionKind::Text => &mut code,
            SectionKind::Zeros | SectionKind::ThreadData | SectionKind::ThreadZeros => &mut variables,
            SectionKind::Data if !crate::sections::is_relro(section) => &mut variables,
            SectionKind::ReadOnlyZeros => return None,
            _ => &mut constants,
        };
        *total += section.size + u64::from(section.align.bytes());
        align = align.max(section.align.bytes() as usize);
    }
    (code <= SMALL && variables <= SMALL && constants <= FEW_CONSTANTS && align <= SMALL_ALIGNS[1]).then_some(align)
}

/// Memory that is still to be written.
enum Room {
    Shared { code: Piece, variables: Piece },
    Own { memory: MmapMut, skipped: usize },
}

impl Room {
    fn new(layout: &Layout, page: usize, is_shared: bool) -> Result<(Room, Addresses)> {
        if is_shared {
            let split = layout.variables.start;
            let (code, variables) = arena::allocate(split, layout.thread_data.end - split, page)?;
            let addresses = Addresses { code: code.start(), variables: variables.start(), dso_handle: code.start() };
            return Ok((Room::Shared { code, variables }, addresses));
        }
        // The system only aligns a mapping to its pages, so a stricter alignment needs room to skip.
        let slack = layout.align - pages::size();
        let memory = MmapMut::map_anon(layout.thread_data.end.next_multiple_of(page) + slack).map_err(cannot_map)?;
        let start = memory.as_ptr().expose_provenance();
        let code = start.next_multiple_of(layout.align);
        let addresses = Addresses { code, variables: code + layout.variables.start, dso_handle: start };
        Ok((Room::Own { memory, skipped: code - start }, addresses))
    }
}

pub fn link<'a>(context: Context, image: &'a Image, placing: Placing, tools: Tools) -> Result<Linked<'a>> {
    let Context { machine, scope, .. } = context;
    let unwind_table = image.unwind_table()?;
    let (page, is_shared) = match placing {
        Placing::Program(page) => (page, false),
        Placing::Any => small_align(image).map_or_else(|| (pages::size(), false), |align| (align, true)),
    };
    // Entries are nearly always within reach, and only the address of the module can tell for sure.
    let mut plan = Plan { page, reaches_entries: true, is_program: placing != Placing::Any };
    let (layout, mut room, addresses) = loop {
        let layout = Layout::new(image, unwind_table.bytes.len(), machine, scope, plan)?;
        let (room, addresses) = Room::new(&layout, page, is_shared)?;
        if !plan.reaches_entries || scope.is_within(machine.call_reach, addresses.code, layout.plt.end) {
            break (layout, room, addresses);
        }
        plan.reaches_entries = false;
    };

    let mut staged = Vec::new();
    let bytes = match &mut room {
        Room::Shared { .. } => {
            staged.resize(layout.thread_data.end, 0);
            &mut staged[..]
        }
        Room::Own { memory, skipped } => &mut memory[*skipped..],
    };
    let mut writer = Writer::new(context, &layout, bytes, addresses);
    let mut extras = Extras { thread_locals: writer.write(&unwind_table)?, ..Extras::default() };
    let startup = writer.startup();

    let code = match room {
        Room::Shared { mut code, mut variables } => {
            let (executable, writable) = staged.split_at(layout.variables.start);
            machine.publish(&mut code, executable)?;
            variables.write_data(writable);
            extras.variables = (!writable.is_empty()).then_some(variables);
            code
        }
        Room::Own { memory, skipped } => {
            let mapping = protect(memory, skipped, &layout).map_err(cannot_map)?;
            (machine.flush_instruction_cache)(&mapping.bytes()[skipped..skipped + layout.plt.end]);
            extras.mapping = Some(mapping);
            Piece::NONE
        }
    };
    let resident = make_known(&layout, addresses, &unwind_table, tools, code, extras)?;
    Ok(Linked { resident, startup, layout, addresses })
}

fn protect(memory: MmapMut, skipped: usize, layout: &Layout) -> std::io::Result<Mapping> {
    let mapping = Mapping::executable(memory)?;
    let data = [
        (layout.constants.clone(), PROT_READ),
        (layout.variables.clone(), PROT_READ | PROT_WRITE),
        (layout.large_constants.clone(), PROT_READ),
        (layout.large_constants.end..layout.thread_data.end, PROT_READ | PROT_WRITE),
    ];
    for (range, access) in data.into_iter().filter(|(range, _)| !range.is_empty()) {
        // SAFETY: from here on, only the code of the mapping is read.
        unsafe { mapping.protect(skipped + range.start..skipped + range.end, access) }?;
    }
    Ok(mapping)
}

/// The name, the offsets and the sites of each function, other than an alias.
fn functions<'a>(layout: &'a Layout) -> impl Iterator<Item = (&'a [u8], Range<u32>, Option<&'a Sites>)> {
    layout.image.module().symbols().filter_map(|(id, symbol)| {
        let placement = layout.image.placement(id)?;
        let start = (layout.sections[placement.place.section] as u64).wrapping_add(placement.place.offset) as u32;
        let is_function = symbol.is_function() || placement.kind == Some(SymbolKind::Function);
        is_function
            .then(|| (symbol.name(), start..start.saturating_add(placement.size as u32), placement.sites.as_deref()))
    })
}

/// For each entry of `unwind_table` that describes code, the offset of that code and its own.
fn frames(layout: &Layout, unwind_table: &Fragment) -> Vec<(u32, u32)> {
    /// An entry starts with its length and the distance to its CIE, which is 0 in a CIE itself. Its code's start follows.
    const FIELD: usize = size_of::<u32>();
    let field =
        |at: usize| unwind_table.bytes.get(at..)?.first_chunk().map(|&bytes| u32::from_le_bytes(bytes) as usize);
    let entries = std::iter::successors(Some(0), |&entry| Some(entry + FIELD + field(entry)?));
    let mut holes = unwind_table.relocations.iter();
    let frame = |entry: usize| {
        field(entry + FIELD).filter(|&distance| distance != 0)?;
        let code = holes.find(|hole| hole.offset as usize == entry + 2 * FIELD)?.target.place()?;
        Some(((layout.sections[code.section] + code.offset as usize) as u32, (layout.unwind_table + entry) as u32))
    };
    entries.filter_map(frame).collect()
}

/// Tells the map, the unwinder and the `tools` of a module that has been written.
fn make_known(
    layout: &Layout,
    addresses: Addresses,
    unwind_table: &Fragment,
    tools: Tools,
    code: Piece,
    mut extras: Extras,
) -> Result<Resident> {
    let image = layout.image;
    let unwind_address = addresses.of(layout, layout.unwind_table);
    if tools.perf_map {
        let absolute = |code: Range<u32>| addresses.code + code.start as usize..addresses.code + code.end as usize;
        perf::append(functions(layout).map(|(name, code, _)| (name, absolute(code))), "")?;
    }
    if tools.debugger {
        let loaded = |index| layout.sections.get(index).map_or(0, |&start| addresses.of(layout, start));
        let starts = (0..image.sections().len()).map(loaded).chain([unwind_address]).map(|start| start as u64);
        extras.announcement = Some(Announcement::new(image.to_elf_at(&starts.collect::<Vec<_>>())?.into()));
    }
    // SAFETY: the table is complete, and the extras withdraw it before the memory is freed.
    extras.unwind_table = unsafe { UnwindTable::register(unwind_address) };
    let table = Table::new(image.module(), functions(layout), frames(layout, unwind_table));
    let registration = Registration::new(addresses.code, layout.plt.start, table);
    let is_plain = matches!(
        extras,
        Extras { unwind_table: None, announcement: None, thread_locals: None, variables: None, mapping: None }
    );
    Ok(Resident { _registration: registration, extras: (!is_plain).then(|| Box::new(extras)), code })
}
