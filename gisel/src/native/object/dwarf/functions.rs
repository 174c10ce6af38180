//! The entries for the code of functions: their scopes with their ranges, and their variables with their locations.
//!
//! A subprogram that has one copy of its code gets these in its own entries. One that has more, because it has been
//! inlined, is abstract: each copy has entries of its own, which refer to the subprogram's as their origin.

use super::entries::{Made, Unit};
use super::locations::{self, Lists};
use super::{Placed, unwritable};
use crate::Result;
use crate::debug::*;
use crate::native::debug::Whereabouts;
use gimli::write::{self, Address, AttributeValue, Expression, RangeList};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// The entry of a scope that has code, and whether it is one of several copies.
#[derive(Clone, Copy)]
struct Emitted {
    made: Made,
    is_copy: bool,
}

fn plus(address: Address, offset: u32) -> Address {
    match address {
        Address::Symbol { symbol, addend } => Address::Symbol { symbol, addend: addend + i64::from(offset) },
        Address::Constant(number) => Address::Constant(number + u64::from(offset)),
    }
}

/// The subprograms that have more than one copy, or an inlined one.
fn abstract_subprograms(functions: &[Placed]) -> FxHashSet<EntryId> {
    let mut seen = FxHashSet::default();
    let mut found = FxHashSet::default();
    for scopes in functions.iter().map(|function| &function.description.scopes) {
        let own = scopes[0].0.entry;
        found.extend((!seen.insert(own)).then_some(own));
        found.extend(scopes.iter().filter(|(scope, code)| scope.is_call && !code.is_empty()).map(|own| own.0.entry));
    }
    found
}

impl Unit<'_> {
    pub(super) fn add_functions(&mut self, functions: Vec<Placed>, lists: &mut Lists) -> Result<()> {
        let abstracts = abstract_subprograms(&functions);
        let mut ranges = Vec::new();
        for function in functions.into_iter().filter(|function| function.size > 0) {
            let Placed { start, size, .. } = function;
            self.files.add_rows(start, size, &function.description.rows, &mut self.dwarf.line_strings);
            ranges.push(write::Range::StartLength { begin: start, length: size });
            let is_copy = abstracts.contains(&function.description.scopes[0].0.entry);
            self.add_function(function, is_copy, lists)?;
            self.complete()?;
        }
        if !ranges.is_empty() {
            let top = self.top().id;
            let ranges = self.out.ranges.add(RangeList(ranges));
            self.set(top, DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
            self.set(top, DW_AT_ranges, AttributeValue::RangeListRef(ranges));
        }
        Ok(())
    }

    fn add_function(&mut self, function: Placed, is_copy: bool, lists: &mut Lists) -> Result<()> {
        let Placed { start, description, .. } = function;
        let mut variables = std::mem::take(&mut description.variables);
        // A scope's variables come ahead of the scopes within it.
        variables.sort_by_key(|variable| variable.1);
        let mut variables = variables.into_iter().peekable();
        let mut emitted: Vec<Option<Emitted>> = Vec::with_capacity(description.scopes.len());
        for (index, (scope, code)) in (0..).zip(&description.scopes) {
            let outer = match index {
                0 => Some(Emitted { made: self.top(), is_copy }),
                _ => emitted[scope.start.scope as usize].filter(|_| !code.is_empty()),
            };
            let own = outer.map(|outer| self.add_scope(scope, index == 0, outer)).transpose()?;
            if let Some(own) = own {
                self.add_code(own.made, start, code);
            }
            while let Some((entry, _, whereabouts)) = variables.next_if(|variable| variable.1 == index) {
                if let Some(own) = own {
                    let made = self.instance(entry, own)?;
                    self.add_whereabouts(made, start, whereabouts, lists)?;
                }
            }
            emitted.push(own);
        }
        Ok(())
    }

    /// The entry that gets the code or the location of `entry` in the scope `outer`.
    fn instance(&mut self, entry: EntryId, outer: Emitted) -> Result<Made> {
        if outer.is_copy { self.add_copy(entry, self.entry(entry)?.tag, outer.made) } else { self.demand(entry) }
    }

    fn add_copy(&mut self, entry: EntryId, tag: DwTag, parent: Made) -> Result<Made> {
        let origin = self.demand(entry)?.id;
        if self.entry(entry)?.tag == DW_TAG_subprogram {
            self.set(origin, DW_AT_inline, AttributeValue::Inline(DW_INL_inlined));
        }
        let copy = self.add(parent, tag)?;
        self.set(copy.id, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        Ok(copy)
    }

    fn add_scope(&mut self, scope: &Scope, is_function: bool, outer: Emitted) -> Result<Emitted> {
        if scope.is_call {
            let made = self.add_copy(scope.entry, DW_TAG_inlined_subroutine, outer.made)?;
            let file = self.file(scope.start.file);
            self.set(made.id, DW_AT_call_file, file);
            self.set(made.id, DW_AT_call_line, AttributeValue::Udata(scope.start.line.into()));
            self.set(made.id, DW_AT_call_column, AttributeValue::Udata(scope.start.column.into()));
            return Ok(Emitted { made, is_copy: true });
        }
        let made = self.instance(scope.entry, outer)?;
        if is_function {
            self.set(made.id, DW_AT_frame_base, AttributeValue::Exprloc(Expression::raw(vec![DW_OP_call_frame_cfa.0])));
        }
        Ok(Emitted { made, ..outer })
    }

    /// Says that `scope` has `code`, in the function that begins at `start`.
    fn add_code(&mut self, scope: Made, start: Address, code: &[Range<u32>]) {
        if let [only] = code {
            self.set(scope.id, DW_AT_low_pc, AttributeValue::Address(plus(start, only.start)));
            self.set(scope.id, DW_AT_high_pc, AttributeValue::Udata(only.len() as u64));
            return;
        }
        let pairs = code.iter().map(|own| write::Range::OffsetPair { begin: own.start.into(), end: own.end.into() });
        let list = RangeList([write::Range::BaseAddress { address: start }].into_iter().chain(pairs).collect());
        let list = self.out.ranges.add(list);
        self.set(scope.id, DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn add_whereabouts(
        &mut self,
        variable: Made,
        start: Address,
        whereabouts: Whereabouts,
        lists: &mut Lists,
    ) -> Result<()> {
        let (name, value) = match whereabouts {
            Whereabouts::Nowhere => return Ok(()),
            Whereabouts::Label(offset) => (DW_AT_low_pc, AttributeValue::Address(plus(start, offset))),
            Whereabouts::Always(encoded) => (DW_AT_location, AttributeValue::Exprloc(locations::expression(encoded))),
            Whereabouts::Listed(entries) => (DW_AT_location, lists.add(start, &entries).map_err(unwritable)?),
        };
        self.set(variable.id, name, value);
        Ok(())
    }
}
