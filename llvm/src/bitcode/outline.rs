//! Finds the module in a file, and the blocks and the records of that module, without reading any block.

use super::codes::{block, module};
use super::stream::{Block, Entry, Shared, Span, damaged, part, text};
use gisel::{Error, Location, Result};
use std::ops::Range;

const MAGIC: &[u8] = b"BC\xc0\xde";
/// A wrapper has this, a version, and then the offset and the size of the bitcode.
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
const WRAPPED_OFFSET: usize = 8;
/// A block has at least a header and a length. Fewer bytes at the end of a file are padding.
const MIN_BLOCK: usize = 8;
/// The version of modules whose names are in a table of strings.
const VERSION: u64 = 2;
/// A later release may give a record another meaning.
const LATEST_RELEASE: u32 = 22;

/// Whether `bytes` start as bitcode does.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// A record of the module itself.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub code: u32,
    pub operands: &'a [u64],
    pub at: Location,
}

impl Record<'_> {
    /// The operand at `index`. A writer leaves out the last ones if they are zeros.
    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        self.operands.get(index).copied().unwrap_or(0)
    }
}

pub struct Outline<'t> {
    pub bytes: &'t [u8],
    pub shared: Shared,
    /// The names of the symbols.
    strings: &'t [u8],
    blocks: Vec<Span>,
    records: Vec<(u32, Range<usize>, Location)>,
    operands: Vec<u64>,
}

impl<'t> Outline<'t> {
    pub fn new(bytes: &'t [u8]) -> Result<Outline<'t>> {
        let (module, strings) = find_module(bytes)?;
        let (shared, blocks, records, operands) = Default::default();
        let mut outline = Outline { bytes, shared, strings, blocks, records, operands };
        let mut reader = Block::plain(bytes, module);
        loop {
            match reader.start_entry()? {
                Entry::End => break,
                Entry::Block(span) if span.id == block::INFO => outline.shared.read(bytes, span)?,
                Entry::Block(span) => outline.blocks.push(span),
                Entry::Record(code) => {
                    let start = outline.operands.len();
                    reader.operands(|operand| outline.operands.push(operand))?;
                    outline.records.push((code, start..outline.operands.len(), reader.location()));
                }
            }
        }
        if outline.records_of(module::VERSION).next().is_none_or(|record| record.get(0) != VERSION) {
            return Err(too_old("this bitcode is from before LLVM 5").at(Location::at(module.start)));
        }
        Ok(outline)
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.records.iter().map(|(code, range, at)| Record {
            code: *code,
            operands: &self.operands[range.clone()],
            at: *at,
        })
    }

    pub fn records_of(&self, code: u32) -> impl Iterator<Item = Record<'_>> {
        self.records().filter(move |record| record.code == code)
    }

    pub fn spans_of(&self, id: u32) -> impl Iterator<Item = Span> {
        self.blocks.iter().copied().filter(move |span| span.id == id)
    }

    pub fn open(&self, span: Span) -> Block<'_> {
        Block::new(self.bytes, span, &self.shared)
    }

    /// Gives `each` the records of the blocks of the kind `id`.
    pub fn each_record(&self, id: u32, mut each: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let mut operands = Vec::new();
        for span in self.spans_of(id) {
            let mut reader = self.open(span);
            while let Some(code) = reader.record(&mut operands)? {
                each(Record { code, operands: &operands, at: reader.location() })?;
            }
        }
        Ok(())
    }

    /// The strings that the records of a kind of block are.
    pub fn names_in(&self, id: u32) -> Result<Vec<Vec<u8>>> {
        let mut names = Vec::new();
        self.each_record(id, |record| {
            names.push(text(record.operands));
            Ok(())
        })?;
        Ok(names)
    }

    /// The name of a symbol or a comdat.
    pub fn name(&self, record: Record) -> Result<&'t [u8]> {
        part(self.strings, record.get(0), record.get(1)).ok_or_else(|| damaged("this has no name", record.at))
    }
}

pub fn too_old(message: &str) -> Error {
    Error::unsupported(message).with_help("convert the file with `opt` from LLVM 15 or later")
}

/// The target triple of the module in `bytes`. It stands ahead of the symbols, so those are not read.
pub fn triple(bytes: &[u8]) -> Result<Option<String>> {
    let mut reader = Block::plain(bytes, find_module(bytes)?.0);
    let mut operands = Vec::new();
    while let Some(code) = reader.record(&mut operands)? {
        if code == module::TRIPLE {
            return Ok(Some(String::from_utf8_lossy(&text(&operands)).into_owned()));
        }
    }
    Ok(None)
}

/// The blocks that follow the magic number.
fn contents(bytes: &[u8]) -> Option<Span> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let (start, size) = match bytes.starts_with(WRAPPER_MAGIC) {
        true => (word(WRAPPED_OFFSET)?, word(WRAPPED_OFFSET + 4)?),
        false => (0, bytes.len()),
    };
    let is_bitcode = start.is_multiple_of(4) && bytes.get(start..start + size)?.starts_with(MAGIC);
    is_bitcode.then(|| Span::outermost(start + MAGIC.len(), start + size))
}

/// The block of the module, and the table of its strings.
fn find_module(bytes: &[u8]) -> Result<(Span, &[u8])> {
    if bytes.len() > Location::MAX_TEXT {
        return Err(Error::unsupported("an input has at most 4 GiB"));
    }
    let all = contents(bytes).ok_or_else(|| damaged("its wrapper holds none", Location::at(0)))?;
    let mut reader = Block::plain(bytes, all);
    let mut operands = Vec::new();
    let mut module = None;
    let mut strings = None;
    while reader.remaining() > MIN_BLOCK {
        let Entry::Block(span) = reader.start_entry()? else { return Err(reader.damaged("this is no block")) };
        match span.id {
            block::MODULE if module.is_some() => {
                return Err(Error::unsupported("this file has more than one module").at(reader.location()));
            }
            block::MODULE => module = Some(span),
            block::IDENTIFICATION => {
                Block::plain(bytes, span).record(&mut operands)?;
                check_producer(&text(&operands)).map_err(|error| error.at(reader.location()))?;
            }
            block::STRINGS => {
                Block::plain(bytes, span).record(&mut operands)?;
                strings = if let [offset, length] = operands[..] { part(bytes, offset, length) } else { None };
            }
            _ => {}
        }
    }
    let missing = |what| damaged(what, Location::at(all.end));
    Ok((module.ok_or_else(|| missing("it has no module"))?, strings.ok_or_else(|| missing("it has no names"))?))
}

/// Refuses a `producer` such as `LLVM23.1.0`.
fn check_producer(producer: &[u8]) -> Result<()> {
    let producer = String::from_utf8_lossy(producer);
    match producer.strip_prefix("LLVM").and_then(|version| version.split('.').next()?.parse::<u32>().ok()) {
        Some(release) if release > LATEST_RELEASE => Err(Error::unsupported(format!(
            "this bitcode is from LLVM {release}, and gisel reads that of LLVM 15 to {LATEST_RELEASE}"
        ))),
        _ => Ok(()),
    }
}
