//! The table that tells a personality routine where each call lands, and what is caught there.
//!
//! Its format is GCC's language-specific data area, which the routines of C, C++ and Rust all read.

use super::{Assembly, Code, Fragment, Handlers, Label, Place, Reference, Relocation};
use crate::{Block, Error, Function, Result, SymbolId};
use gimli::leb128::write::{Leb128, uleb128_size};
use rustc_hash::FxHashMap;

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

struct Call {
    range: [Label; 2],
    lands_at: Label,
    block: Block,
}

#[derive(Default)]
pub(super) struct Table {
    personality: Option<SymbolId>,
    calls: Vec<Call>,
    /// The selector values of each pad's clauses: a type's number, a filter's negative offset, or 0 for a cleanup.
    pads: FxHashMap<Block, Vec<i64>>,
    /// The types from number 2 on. Number 1 is any type.
    types: FxHashMap<SymbolId, u32>,
    filters: Vec<u8>,
}

/// Exception handling.
impl Assembly {
    /// Says that `block` has a landing pad, and which routine reads the function's table.
    pub fn landing_pad(&mut self, block: Block, personality: SymbolId) -> Result<()> {
        self.handlers.pads.insert(block, Vec::new());
        let agrees = *self.handlers.personality.get_or_insert(personality) == personality;
        if agrees { Ok(()) } else { Err(Error::invalid("the landing pads of a function need one personality")) }
    }

    /// Adds a clause to the landing pad of `block`.
    pub fn clause(&mut self, block: Block, clause: Clause) -> Result<()> {
        let selector = match clause {
            Clause::Cleanup => 0,
            Clause::Catch(symbol) => symbol.map_or(1, |symbol| self.type_number(symbol)).into(),
            Clause::Filter(allowed) => {
                let start = self.handlers.filters.len() as i64;
                for number in allowed.into_iter().map(|symbol| self.type_number(symbol)).chain([0]).collect::<Vec<_>>()
                {
                    self.handlers.filters.extend(Leb128::unsigned(number.into()).bytes());
                }
                -1 - start
            }
        };
        let pad = self.handlers.pads.get_mut(&block);
        pad.map(|pad| pad.push(selector)).ok_or_else(|| Error::invalid("a clause must follow a landing pad"))
    }

    /// The selector that a landing pad gets when it catches the type that `symbol` describes.
    pub fn type_number(&mut self, symbol: SymbolId) -> u32 {
        let next = self.handlers.types.len() as u32 + 2;
        *self.handlers.types.entry(symbol).or_insert(next)
    }

    /// Says that the call between two labels unwinds to `lands_at`, from where control goes on to `block`.
    pub fn unwinds(&mut self, range: [Label; 2], lands_at: Label, block: Block) {
        self.handlers.calls.push(Call { range, lands_at, block });
    }
}

impl Table {
    /// The pad that `block` leads to. Allocation may have put moves on the way.
    fn pad(&self, function: &Function, block: Block) -> Result<&[i64]> {
        let next = |&block: &Block| function.operands(function.last(block)?).first()?.block();
        let pad = std::iter::successors(Some(block), next).take(8).find_map(|block| self.pads.get(&block));
        pad.map(Vec::as_slice).ok_or_else(|| Error::invalid("a call unwinds to a block that has no landing pad"))
    }

    /// Appends the table to `out`, if a call needs one. `relative` is the ELF type of a 32-bit distance.
    pub fn write(
        &self,
        assembly: &Assembly,
        function: &Function,
        size: u32,
        relative: u32,
        out: &mut Fragment,
    ) -> Result<Option<Handlers>> {
        let (mut actions, mut chains, mut sites, mut covered) = (Vec::new(), FxHashMap::default(), Vec::new(), 0);
        for call in &self.calls {
            let pad = self.pad(function, call.block)?;
            let action = *chains.entry(pad).or_insert_with(|| chain(&mut actions, pad));
            let [start, end] = call.range.map(|label| assembly.offset(label));
            // A call that the table leaves out ends the program, so the stretches between invokes are listed too.
            sites.extend([(covered, start, 0, 0), (start, end, assembly.offset(call.lands_at), action)]);
            covered = end;
        }
        let Some(personality) = self.personality.filter(|_| !sites.is_empty()) else { return Ok(None) };
        sites.push((covered, size, 0, 0));
        sites.retain(|site| site.0 < site.1);

        let length: usize = sites.iter().map(|site| 12 + uleb128_size(site.3)).sum();
        let types = 1 + uleb128_size(length as u64) + length + actions.len() + 4 * (self.types.len() + 1);
        let table = Place { section: Code::LITERALS, offset: out.bytes.len() as u64 };
        out.bytes.extend([gimli::DW_EH_PE_omit.0, super::unwind::INDIRECT.0]);
        out.bytes.extend(Leb128::unsigned(types as u64).bytes());
        out.bytes.push(gimli::DW_EH_PE_udata4.0);
        out.bytes.extend(Leb128::unsigned(length as u64).bytes());
        let word = |out: &mut Fragment, value: u32, hole: Option<(u32, Reference)>| {
            let offset = out.bytes.len() as u64;
            out.relocations.extend(hole.map(|(kind, target)| Relocation { offset, kind, target, addend: 0 }));
            out.bytes.extend(value.to_le_bytes());
        };
        for (start, end, landing, action) in sites {
            for (from, to) in [(0, start), (start, end), (0, landing)] {
                let target = Reference::Place(Place { section: Code::TEXT, offset: to.into() });
                word(out, to - from, (to > from).then_some((Relocation::DISTANCE, target)));
            }
            out.bytes.extend(Leb128::unsigned(action).bytes());
        }
        out.bytes.extend(actions);
        let mut types: Vec<_> = self.types.iter().map(|(&symbol, &number)| (number, symbol)).collect();
        types.sort_unstable();
        types.iter().rev().for_each(|&(_, symbol)| word(out, 0, Some((relative, Reference::Pointer(symbol)))));
        word(out, 0, None);
        out.bytes.extend(&self.filters);
        Ok(Some(Handlers { personality: Reference::Pointer(personality), table }))
    }
}

/// Appends the action records of a pad, and gives the number that refers to the first. A cleanup comes last.
fn chain(actions: &mut Vec<u8>, pad: &[i64]) -> u64 {
    let mut selectors: Vec<i64> = pad.iter().copied().filter(|&selector| selector != 0).collect();
    if selectors.is_empty() {
        return 0;
    }
    selectors.extend(pad.contains(&0).then_some(0));
    let first = actions.len() as u64 + 1;
    for (left, &selector) in (0..selectors.len()).rev().zip(&selectors) {
        actions.extend(Leb128::signed(selector).bytes());
        actions.push((left > 0).into());
    }
    first
}
