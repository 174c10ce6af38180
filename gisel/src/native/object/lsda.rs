//! The language-specific data area: the table that tells a personality routine where each call lands, and what is
//! caught there. Its format is GCC's, which the routines of C, C++ and Rust all read.

use super::{Code, Fragment, Handlers, Place, Reference, Relocation};
use crate::native::Assembly;
use crate::{Block, Error, Function, Result, SymbolId};
use gimli::leb128::write::{Leb128, uleb128_size};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The selector of a cleanup, and that of a clause which catches any type. Other types are numbered from there.
const CLEANUP: i64 = 0;
const ANY_TYPE: u32 = 1;
/// The size of an offset in a call site's record, and of an entry in the table of types.
const FIELD_SIZE: usize = 4;
/// A record has the start, the length and the landing place.
const RECORD_FIELDS: usize = 3;
/// The most blocks that allocation may have put between an invoke and its landing pad.
const MAX_EDGE_BLOCKS: usize = 8;

/// What a landing pad wants, after the clauses before it.
#[non_exhaustive]
pub enum Clause {
    /// Exceptions of the type that the symbol describes, or with `None` of any.
    Catch(Option<SymbolId>),
    /// Exceptions of none of these types.
    Filter(Vec<SymbolId>),
    /// Every exception that passes through.
    Cleanup,
}

/// A call that may throw, by its offsets in the finished code.
pub struct CallSite {
    pub range: Range<u32>,
    pub lands_at: u32,
    pub pad: Block,
}

/// A row of the table of call sites. A stretch with no landing pad has zeros.
struct Record {
    range: Range<u32>,
    lands_at: u32,
    action: u64,
}

impl Record {
    fn passing_through(range: Range<u32>) -> Record {
        Record { range, lands_at: 0, action: 0 }
    }
}

/// What the landing pads of one function catch.
#[derive(Default)]
pub struct Lsda {
    personality: Option<SymbolId>,
    /// The selectors of each pad's clauses: a type's number, a filter's negative offset, or [`CLEANUP`].
    pads: FxHashMap<Block, Vec<i64>>,
    types: FxHashMap<SymbolId, u32>,
    filters: Vec<u8>,
}

/// Exception handling.
impl Assembly {
    /// Says that `block` has a landing pad, and which routine reads the function's table.
    pub fn landing_pad(&mut self, block: Block, personality: SymbolId) -> Result<()> {
        self.lsda.pads.insert(block, Vec::new());
        let agrees = *self.lsda.personality.get_or_insert(personality) == personality;
        if agrees { Ok(()) } else { Err(Error::invalid("the landing pads of a function need one personality")) }
    }

    /// Adds a clause to the landing pad of `block`.
    pub fn clause(&mut self, block: Block, clause: Clause) -> Result<()> {
        let selector = match clause {
            Clause::Cleanup => CLEANUP,
            Clause::Catch(symbol) => symbol.map_or(ANY_TYPE, |symbol| self.type_number(symbol)).into(),
            Clause::Filter(allowed) => {
                let start = self.lsda.filters.len() as i64;
                for symbol in allowed {
                    let number = self.type_number(symbol);
                    self.lsda.filters.extend(Leb128::unsigned(number.into()).bytes());
                }
                self.lsda.filters.push(0);
                -1 - start
            }
        };
        let pad = self.lsda.pads.get_mut(&block).ok_or_else(|| Error::invalid("a clause must follow a landing pad"))?;
        pad.push(selector);
        Ok(())
    }

    /// The selector that a landing pad gets when it catches the type that `symbol` describes.
    pub fn type_number(&mut self, symbol: SymbolId) -> u32 {
        let next = ANY_TYPE + 1 + self.lsda.types.len() as u32;
        *self.lsda.types.entry(symbol).or_insert(next)
    }
}

impl Lsda {
    /// The selectors of the pad that `block` leads to.
    fn selectors(&self, function: &Function, block: Block) -> Result<&[i64]> {
        let next = |&block: &Block| function.operands(function.last(block)?).first()?.block();
        let pad = std::iter::successors(Some(block), next).take(MAX_EDGE_BLOCKS).find_map(|own| self.pads.get(&own));
        pad.map(Vec::as_slice).ok_or_else(|| Error::invalid("a call unwinds to a block that has no landing pad"))
    }

    /// Appends the table to the literals of `code`. `relative` is the ELF type of a 32-bit distance.
    pub fn write(
        &self,
        function: &Function,
        sites: &[CallSite],
        relative: u32,
        code: &mut Code,
    ) -> Result<Option<Handlers>> {
        let (mut actions, mut chains, mut records) = (Vec::new(), FxHashMap::default(), Vec::new());
        let mut covered = 0;
        for site in sites {
            let selectors = self.selectors(function, site.pad)?;
            let action = *chains.entry(selectors).or_insert_with(|| chain(&mut actions, selectors));
            // A call that the table leaves out ends the program, so the stretches between invokes are listed too.
            records.push(Record::passing_through(covered..site.range.start));
            records.push(Record { range: site.range.clone(), lands_at: site.lands_at, action });
            covered = site.range.end;
        }
        let Some(personality) = self.personality else { return Ok(None) };
        records.push(Record::passing_through(covered..code.text.bytes.len() as u32));
        records.retain(|record| !record.range.is_empty());

        let out = &mut code.literals;
        let table = Place { section: Code::LITERALS, offset: out.bytes.len() as u64 };
        let records_size: usize = records.iter().map(|own| RECORD_FIELDS * FIELD_SIZE + uleb128_size(own.action)).sum();
        let types_size = FIELD_SIZE * (self.types.len() + 1);
        let to_end_of_types = 1 + uleb128_size(records_size as u64) + records_size + actions.len() + types_size;
        out.bytes.extend([gimli::DW_EH_PE_omit.0, super::unwind::INDIRECT.0]);
        out.bytes.extend(Leb128::unsigned(to_end_of_types as u64).bytes());
        out.bytes.push(gimli::DW_EH_PE_udata4.0);
        out.bytes.extend(Leb128::unsigned(records_size as u64).bytes());
        for Record { range, lands_at, action } in records {
            for (from, to) in [(0, range.start), (range.start, range.end), (0, lands_at)] {
                let target = Reference::Place(Place { section: Code::TEXT, offset: to.into() });
                field(out, to - from, (to > from).then_some((Relocation::DISTANCE, target)));
            }
            out.bytes.extend(Leb128::unsigned(action).bytes());
        }
        out.bytes.extend(actions);

        // The types are indexed backwards from their end, where a null pointer stands for any type.
        let mut types: Vec<_> = self.types.iter().map(|(&symbol, &number)| (number, symbol)).collect();
        types.sort_unstable();
        for &(_, symbol) in types.iter().rev() {
            field(out, 0, Some((relative, Reference::Pointer(symbol))));
        }
        field(out, 0, None);
        out.bytes.extend(&self.filters);
        Ok(Some(Handlers { personality: Reference::Pointer(personality), table }))
    }
}

fn field(out: &mut Fragment, value: u32, hole: Option<(u32, Reference)>) {
    let offset = out.bytes.len() as u64;
    out.relocations.extend(hole.map(|(kind, target)| Relocation { offset, kind, target, addend: 0 }));
    out.bytes.extend(value.to_le_bytes());
}

/// Appends the action records of a pad, and gives the number that refers to the first. A cleanup comes last.
fn chain(actions: &mut Vec<u8>, pad: &[i64]) -> u64 {
    let mut selectors: Vec<i64> = pad.iter().copied().filter(|&selector| selector != CLEANUP).collect();
    if selectors.is_empty() {
        return 0;
    }
    selectors.extend(pad.contains(&CLEANUP).then_some(CLEANUP));
    let first = actions.len() as u64 + 1;
    for (at, &selector) in selectors.iter().enumerate() {
        let has_next = at + 1 < selectors.len();
        actions.extend(Leb128::signed(selector).bytes());
        actions.push(has_next.into());
    }
    first
}
