//! The description of one unit of code, in a few bytes for each function.
//!
//! ```text
//! counts   of the blocks and of the frames, 4 bytes each
//! blocks   for each, the offset of its code and the place of its rows, 4 bytes each
//! frames   for each, the offset of its code and that of its entry in the unwind table, 4 bytes each
//! rest     functions, files and rows, as numbers in LEB128 and strings that follow their lengths
//! ```
//!
//! A *row* has all that is true of the code from its offset up to the next row's. A *block* has the place of its function,
//! and a few rows. A search is therefore a bisection of the blocks and a short walk.

use gisel::debug::{DW_AT_comp_dir, DW_AT_name, EntryId};
use gisel::native::{DwarfRegister, Line, Root, Sites};
use gisel::{Module, TrapCode};
use rustc_hash::FxHashMap;
use std::ops::Range;

const ROWS_PER_BLOCK: usize = 16;
/// A row starts with its distance from the one before, above these bits, which say what else it has.
const HAS_POSITION: u64 = 1;
const HAS_TRAP: u64 = 2;
const HAS_ROOTS: u64 = 4;
const ROW_BITS: u32 = 3;

type Pair = [u8; 8];

fn pair(first: u32, second: u32) -> Pair {
    (u64::from(second) << u32::BITS | u64::from(first)).to_le_bytes()
}

fn halves(pair: Pair) -> (u32, u32) {
    let both = u64::from_le_bytes(pair);
    (both as u32, (both >> u32::BITS) as u32)
}

/// The last of `pairs` whose first half is at most `offset`.
fn bisect(pairs: &[Pair], offset: u32) -> Option<(u32, u32)> {
    pairs[..pairs.partition_point(|&own| halves(own).0 <= offset)].last().map(|&own| halves(own))
}

pub struct Table(Box<[u8]>);

/// What is true of one address.
#[derive(Clone, Copy, Default)]
pub struct Row<'t> {
    pub function: &'t [u8],
    /// The offset of that function.
    pub start: u32,
    /// The name and the directory of the file, the line and the column.
    pub position: Option<(&'t [u8], &'t [u8], u32, u32)>,
    pub trap: Option<TrapCode>,
    roots: &'t [u8],
}

struct Reader<'t>(&'t [u8]);

impl<'t> Reader<'t> {
    fn number(&mut self) -> Option<u64> {
        leb128::read::unsigned(&mut self.0).ok()
    }

    fn small(&mut self) -> Option<u32> {
        self.number().map(|number| number as u32)
    }

    fn string(&mut self) -> Option<&'t [u8]> {
        let length = self.number()?;
        self.0.split_off(..length as usize)
    }
}

impl<'t> Row<'t> {
    pub fn roots(self) -> impl Iterator<Item = Root> + use<'t> {
        let mut reader = Reader(self.roots);
        std::iter::from_fn(move || {
            let (register, size) = (reader.small()? as u16, reader.small()? as u8);
            let offset = leb128::read::signed(&mut reader.0).ok()? as i32;
            Some(Root { frame_pointer: register.checked_sub(1).map(DwarfRegister), offset, size })
        })
    }
}

impl Table {
    fn parts(&self) -> Option<(&[Pair], &[Pair], &[u8])> {
        let (&counts, all) = self.0.split_first_chunk()?;
        let (blocks, frames) = halves(counts);
        let (pairs, rest) = all.split_at_checked((blocks + frames) as usize * size_of::<Pair>())?;
        let (blocks, frames) = pairs.as_chunks().0.split_at(blocks as usize);
        Some((blocks, frames, rest))
    }

    /// The offsets of the last frame that starts at `offset` or before, and of its entry in the unwind table.
    pub fn frame(&self, offset: u32) -> Option<(u32, u32)> {
        bisect(self.parts()?.1, offset)
    }

    /// The row of `offset`, if that is in a function.
    pub fn row(&self, offset: u32) -> Option<Row<'_>> {
        let (blocks, _, rest) = self.parts()?;
        let reader_at = |place: u32| rest.get(place as usize..).map(Reader);
        let (mut reached, place) = bisect(blocks, offset)?;
        let mut rows = reader_at(place)?;
        let mut function = reader_at(rows.small()?)?;
        let (start, size) = (function.small()?, function.small()?);
        let plain = Row { function: function.string()?, start, ..Row::default() };
        let mut row = plain;
        for _ in 0..rows.number()? {
            let head = rows.number()?;
            reached += (head >> ROW_BITS) as u32;
            if reached > offset {
                break;
            }
            row = plain;
            if head & HAS_POSITION != 0 {
                let mut file = reader_at(rows.small()?)?;
                row.position = Some((file.string()?, file.string()?, rows.small()?, rows.small()?));
            }
            if head & HAS_TRAP != 0 {
                row.trap = Some(TrapCode(rows.small()? as u16));
            }
            if head & HAS_ROOTS != 0 {
                row.roots = rows.string()?;
            }
        }
        (offset - start < size).then_some(row)
    }

    /// The table of a thunk of `size` bytes that stands in for the function `name`.
    pub fn of_thunk(name: &[u8], size: u32, trap: Option<TrapCode>) -> Table {
        let mut builder = Builder::default();
        builder.add_function(name, 0..size, &[Change { trap, ..Change::default() }]);
        builder.finish(Vec::new())
    }

    /// The table of `functions` of `module`, each with its name and its offsets, and of the `frames` in the unwind table.
    pub fn new<'a>(
        module: &Module,
        functions: impl Iterator<Item = (&'a [u8], Range<u32>, Option<&'a Sites>)>,
        frames: Vec<(u32, u32)>,
    ) -> Table {
        let mut builder = Builder::default();
        for (name, code, sites) in functions.filter(|own| !own.1.is_empty()) {
            let changes = sites.map(|sites| changes(sites, code.len() as u32)).unwrap_or_default();
            for line in changes.iter().filter_map(|change| change.line) {
                builder.add_file(module, line.file);
            }
            builder.add_function(name, code, &changes);
        }
        builder.finish(frames)
    }
}

/// A row, while it is written. Its offset is from the entry of its function.
#[derive(Default)]
struct Change<'a> {
    offset: u32,
    line: Option<Line>,
    trap: Option<TrapCode>,
    roots: &'a [Root],
}

/// The rows of a function of `size` bytes.
fn changes(sites: &Sites, size: u32) -> Vec<Change<'_>> {
    let ranges = sites.traps.iter().map(|own| &own.0).chain(sites.safepoints.iter().map(|own| &own.call));
    let mut offsets: Vec<u32> = ranges.flat_map(|range| [range.start, range.end]).collect();
    offsets.extend(sites.lines().map(|line| line.offset));
    offsets.retain(|&offset| offset < size);
    offsets.sort_unstable();
    offsets.dedup();
    let mut lines = sites.lines().peekable();
    let mut line = None;
    let change_at = |offset: u32| {
        while let Some(next) = lines.next_if(|next| next.offset <= offset) {
            line = Some(next).filter(|next| next.line != 0);
        }
        let trap = sites.traps[sites.traps.partition_point(|own| own.0.end <= offset)..].first();
        let safepoint = sites.safepoints[sites.safepoints.partition_point(|own| own.call.end <= offset)..].first();
        let trap = trap.filter(|own| own.0.contains(&offset)).map(|own| own.1);
        let roots = safepoint.filter(|own| own.call.contains(&offset)).map_or(&[][..], |own| &own.roots);
        Change { offset, line, trap, roots }
    };
    offsets.into_iter().map(change_at).collect()
}

struct Writer(Vec<u8>);

impl Default for Writer {
    /// One with room for a small function.
    fn default() -> Writer {
        Writer(Vec::with_capacity(128))
    }
}

impl Writer {
    fn place(&self) -> u32 {
        self.0.len() as u32
    }

    fn number(&mut self, number: impl Into<u64>) {
        leb128::write::unsigned(&mut self.0, number.into()).expect("a vector takes any bytes");
    }

    fn string(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend(bytes);
    }
}

#[derive(Default)]
struct Builder {
    blocks: Vec<(u32, u32)>,
    rest: Writer,
    files: FxHashMap<Option<EntryId>, u32>,
}

impl Builder {
    fn add_file(&mut self, module: &Module, file: Option<EntryId>) {
        self.files.entry(file).or_insert_with(|| {
            let place = self.rest.place();
            for attribute in [DW_AT_name, DW_AT_comp_dir] {
                self.rest.string(file.map_or(&[], |file| module.debug.bytes_of(file, attribute)));
            }
            place
        });
    }

    fn add_function(&mut self, name: &[u8], code: Range<u32>, changes: &[Change]) {
        let function = self.rest.place();
        self.rest.number(code.start);
        self.rest.number(code.len() as u32);
        self.rest.string(name);
        let mut blocks = changes.chunks(ROWS_PER_BLOCK);
        self.add_block(function, code.start, 0, blocks.next().unwrap_or_default());
        for rows in blocks {
            self.add_block(function, code.start, rows[0].offset, rows);
        }
    }

    /// Adds the block of `rows` that starts `reached` bytes after the `entry` of its function.
    fn add_block(&mut self, function: u32, entry: u32, mut reached: u32, rows: &[Change]) {
        let out = &mut self.rest;
        self.blocks.push((entry + reached, out.place()));
        out.number(function);
        out.number(rows.len() as u32);
        for &Change { offset, line, trap, roots } in rows {
            let parts = [(line.is_some(), HAS_POSITION), (trap.is_some(), HAS_TRAP), (!roots.is_empty(), HAS_ROOTS)];
            let bits: u64 = parts.iter().filter(|part| part.0).map(|part| part.1).sum();
            out.number(u64::from(offset - reached) << ROW_BITS | bits);
            reached = offset;
            if let Some(Line { file, line, column, .. }) = line {
                [self.files[&file], line, column].into_iter().for_each(|number| out.number(number));
            }
            if let Some(TrapCode(code)) = trap {
                out.number(code);
            }
            if !roots.is_empty() {
                out.string(&slots(roots));
            }
        }
    }

    fn finish(mut self, mut frames: Vec<(u32, u32)>) -> Table {
        self.blocks.sort_unstable();
        frames.sort_unstable();
        let counts = (self.blocks.len() as u32, frames.len() as u32);
        let mut bytes =
            Vec::with_capacity(size_of::<Pair>() * (1 + self.blocks.len() + frames.len()) + self.rest.0.len());
        for (first, second) in [counts].into_iter().chain(self.blocks).chain(frames) {
            bytes.extend(pair(first, second));
        }
        bytes.extend(self.rest.0);
        Table(bytes.into())
    }
}

fn slots(roots: &[Root]) -> Vec<u8> {
    let mut out = Writer::default();
    for root in roots {
        out.number(root.frame_pointer.map_or(0, |register| register.0 + 1));
        out.number(root.size);
        leb128::write::signed(&mut out.0, root.offset.into()).expect("a vector takes any bytes");
    }
    out.0
}
