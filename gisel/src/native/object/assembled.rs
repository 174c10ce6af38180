//! What assembly adds to an image, beyond bytes and relocations.

use super::{Fragment, Image, Place, Reference, Section, SectionKind};
use crate::{Align, Definition, SymbolId};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// What the symbol table says that a symbol is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// Only a place.
    Label,
    /// A function.
    Function,
    /// The resolver of a function.
    Indirect,
    /// A variable or a constant.
    Object,
}

/// Bytes that the assembler has made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Assembled {
    /// Where they start.
    pub place: Place,
    /// How many they are.
    pub size: u64,
    /// Whether they are a statement of a function, with nothing but instructions that refer to no place.
    pub is_plain: bool,
}

impl Image<'_> {
    /// All that the assembler has made, in order.
    pub fn assembled(&self) -> &[Assembled] {
        &self.assembled
    }

    /// The part of that which `place` lies in.
    #[inline]
    pub fn assembled_at(&self, place: Place) -> Option<Assembled> {
        let last = self.assembled[..self.assembled.partition_point(|own| own.place <= place)].last()?;
        (last.place.section == place.section && place.offset - last.place.offset < last.size).then_some(*last)
    }

    /// What `symbol` is, unless it is imported.
    pub fn symbol_kind(&self, symbol: SymbolId) -> Option<SymbolKind> {
        let (placement, symbol) = (self.placement(symbol)?, &self.module[symbol]);
        Some(match placement.kind {
            Some(kind) => kind,
            None if matches!(symbol.definition, Definition::Label) => SymbolKind::Label,
            None if symbol.indirect => SymbolKind::Indirect,
            None if self.sections[placement.place.section].kind == SectionKind::Text => SymbolKind::Function,
            None => SymbolKind::Object,
        })
    }

    /// The section whose offsets are the values of the absolute symbols.
    pub(in crate::native) fn absolute_section(&mut self) -> usize {
        if self.sections.last().is_none_or(|last| last.name != Image::ABSOLUTE) {
            self.sections.push(Section::of(Image::ABSOLUTE, SectionKind::Zeros, Align::ONE, Fragment::default()));
        }
        self.sections.len() - 1
    }

    /// Puts what the assembler has added in order. A reference to one of `aliases` goes to the symbol that it stands
    /// for, and one to a routine of the platform goes to the module's symbol if that has one now.
    pub(in crate::native) fn finish_assembly(&mut self, aliases: &FxHashMap<SymbolId, SymbolId>) {
        self.assembled.sort_unstable_by_key(|own| own.place);
        for part in self.assembled.chunk_by(|a, b| a.place.section == b.place.section) {
            self.sections[part[0].place.section].contents.relocations.sort_by_key(|hole| hole.offset);
        }
        if aliases.is_empty() && matches!(self.module, Cow::Borrowed(_)) {
            return;
        }
        let module = &self.module;
        // A name may stand for an import that has a version.
        let follow = |symbol: SymbolId| aliases.get(&symbol).copied().unwrap_or(symbol);
        for section in &mut self.sections {
            for hole in &mut section.contents.relocations {
                match &hole.target {
                    Reference::External(name) if let Some(own) = module.find(&**name) => {
                        hole.target = Reference::Symbol(follow(follow(own)));
                    }
                    &Reference::Symbol(own) => hole.target = Reference::Symbol(follow(follow(own))),
                    _ => {}
                }
            }
            for address in &mut section.addresses {
                address.symbol = follow(follow(address.symbol));
            }
        }
    }
}
