//! Puts what has been assembled into an image: the bytes, the symbols, and a value or a relocation for each hole.
//!
//! The image gets a copy of the module as soon as the assembly adds a symbol to it or changes one.

use super::expression::{Base, Sum, Term};
use super::run::{Fixup, Position, does_not_fit};
use super::symbols::{Meaning, NameId, PRIVATE_PREFIX, Version};
use super::{Assembler, Hole, Inline};
use crate::native::object::Wish;
use crate::native::{Assembled, Image, Place, Placement, Reference, Relocation, SectionKind, SymbolKind};
use crate::{Align, Definition, Error, Linkage, Result, SymbolId};
use rustc_hash::FxHashMap;

/// Room that a run needs in a section.
pub(in crate::native) struct Room {
    pub wish: Wish<'static>,
    pub align: Align,
    pub size: u64,
}

fn quote(name: &[u8]) -> String {
    format!("`{}`", String::from_utf8_lossy(name))
}

/// Laying out.
impl Assembler<'_> {
    /// The runs that lie in sections, in the order in which they do.
    fn runs_in_sections(&self) -> Vec<usize> {
        let mut runs: Vec<usize> = (0..self.runs.len()).filter(|&run| self.runs[run].home.is_some()).collect();
        runs.sort_by_key(|&run| self.runs[run].home);
        runs
    }

    /// What the sections need, once they are relaxed.
    pub(super) fn rooms(&self) -> Vec<Room> {
        let room = |run: usize| {
            let (run, (section, _)) = (&self.runs[run], self.runs[run].home?);
            Some(Room { wish: self.sections.homes[section].wish.clone(), align: run.align, size: run.size() })
        };
        self.runs_in_sections().into_iter().filter_map(room).collect()
    }

    /// The alignment and the size of a relaxed statement.
    pub(super) fn extent(&self, Inline(run): Inline) -> (Align, u32) {
        (self.runs[run].align, self.runs[run].size() as u32)
    }

    pub(super) fn place_of(&self, at: Position) -> Place {
        let start = self.runs[at.run].place.expect("every run is placed before it is linked");
        Place { offset: start.offset + self.runs[at.run].offset(at), ..start }
    }

    /// Completes `image`, which has the [rooms](Assembler::rooms) and the statements at the given places.
    pub(super) fn link(
        mut self,
        image: &mut Image,
        rooms: &[Place],
        statements: impl Iterator<Item = (Inline, Place)>,
    ) -> Result<()> {
        let contents = (0..self.runs.len()).map(|run| self.fill_gaps(run)).collect::<Result<Vec<_>>>()?;
        let in_sections = self.runs_in_sections().into_iter().zip(rooms.iter().copied());
        for (run, place) in in_sections.chain(statements.map(|(Inline(run), place)| (run, place))) {
            self.runs[run].place = Some(place);
            self.write_run(image, run, &contents[run], place)?;
        }
        for name in self.names.ids() {
            let placement = self.names[name].symbol.and_then(|id| image.placement(id));
            self.names[name].place = placement.map(|placement| placement.place);
        }
        let mut aliases = FxHashMap::default();
        for name in self.names.ids() {
            self.export(image, name, &mut aliases).map_err(|error| self.blame(&self.names[name].origin, error))?;
        }
        for run in 0..self.runs.len() {
            for fixup in std::mem::take(&mut self.runs[run].fixups) {
                self.fill_hole(image, &fixup).map_err(|error| self.blame(&fixup.origin, error))?;
            }
        }
        self.link_frames(image)?;
        self.link_partners(image)?;
        for version in std::mem::take(&mut self.names.versions) {
            self.add_version(image, &version, &mut aliases).map_err(|error| self.blame(&version.origin, error))?;
        }
        image.finish_assembly(&aliases);
        Ok(())
    }

    fn write_run(&self, image: &mut Image, run: usize, bytes: &[u8], place: Place) -> Result<()> {
        let (run, section) = (&self.runs[run], &mut image.sections[place.section]);
        if section.kind.is_zeros() {
            let problem = || format!("the assembly puts more than zeros in {}", quote(&section.name));
            let is_blank = bytes.is_empty() && run.fixups.is_empty();
            let location = self.module.assembly.first().map_or(self.origin.location, |first| first.1);
            return if is_blank { Ok(()) } else { Err(Error::invalid(problem()).at(location)) };
        }
        let (start, end) = (place.offset as usize, (place.offset + run.size()) as usize);
        let contents = &mut section.contents.bytes;
        contents.resize(contents.len().max(end), 0);
        contents[start..end].fill(0);
        contents[start..][..bytes.len()].copy_from_slice(bytes);
        if end > start {
            image.assembled.push(Assembled { place, size: run.size(), is_plain: run.is_plain && run.home.is_none() });
        }
        Ok(())
    }

    fn link_partners(&mut self, image: &mut Image) -> Result<()> {
        for run in self.runs_in_sections() {
            let Some(name) = self.runs[run].home.and_then(|(own, _)| self.sections.homes[own].partner) else {
                continue;
            };
            let partner = match self.evaluate(name.into())?.terms[..] {
                [term @ Term { base: Base::Section(_), .. }] => self.symbol_for(image, term)?,
                _ => {
                    let error = Error::invalid(format!("{} is in no section", quote(&self.names[name].text)));
                    return Err(self.blame(&self.names[name].origin, error));
                }
            };
            let section = self.place_of(Position { run, bytes: 0, gaps: 0 }).section;
            image.sections[section].linking.associated = Some(partner);
        }
        Ok(())
    }
}

/// Symbols.
impl Assembler<'_> {
    /// Gives the module a symbol for `name` if it needs one, and all that the assembly says of it. A symbol of the
    /// module that only stands for an import goes to `aliases`.
    fn export(&mut self, image: &mut Image, name: NameId, aliases: &mut FxHashMap<SymbolId, SymbolId>) -> Result<()> {
        let own = self.names[name].clone();
        let is_needed = own.symbol.is_some() || own.is_exported();
        if own.text.is_empty() || own.text.starts_with(PRIVATE_PREFIX) && !is_needed {
            return Ok(());
        } else if let Meaning::Unknown = own.meaning {
            if own.linkage.is_some() || own.visibility.is_some() || own.kind.is_some() || own.is_optional {
                self.describe_symbol(image, name);
            }
            return Ok(());
        }
        let place = match self.evaluate(name.into()) {
            Ok(sum) => match sum.terms[..] {
                [] if is_needed => Place { section: image.absolute_section(), offset: sum.constant as u64 },
                [Term { base: Base::Section(section), offset, modifier: None, is_subtracted: false, .. }] => {
                    Place { section, offset: offset.wrapping_add(sum.constant) as u64 }
                }
                _ if !is_needed => return Ok(()),
                [term] if sum.constant == 0 && term.modifier.is_none() && !term.is_subtracted => {
                    let import = self.symbol_for(image, term)?;
                    aliases.extend(own.symbol.map(|alias| (alias, import)));
                    return Ok(());
                }
                _ => return Err(Error::invalid("a symbol stands for a number, or for an address in a section")),
            },
            Err(error) => return if is_needed { Err(error) } else { Ok(()) },
        };
        self.define_symbol(image, name, place).map(drop)
    }

    fn declare(&mut self, image: &mut Image, name: NameId) -> SymbolId {
        let own = &mut self.names[name];
        *own.symbol.get_or_insert_with(|| {
            let module = image.module.to_mut();
            let made_up = || format!(".L assembly {}", module.symbols().len()).into_bytes();
            let id = module.declare(if own.text.is_empty() { made_up() } else { own.text.to_vec() });
            module[id].location = own.origin.location;
            image.placements.resize(module.symbols().len(), None);
            id
        })
    }

    /// Applies the directives about a symbol that the assembly does not define.
    fn describe_symbol(&mut self, image: &mut Image, name: NameId) {
        let is_import = !self.is_in_module(name);
        let is_optional = self.names[name].is_optional && self.names[name].symbol.is_none();
        let (id, own) = (self.declare(image, name), &self.names[name]);
        let symbol = &mut image.module.to_mut()[id];
        symbol.visibility = own.visibility.unwrap_or(symbol.visibility);
        symbol.indirect |= !is_import && own.kind == Some(SymbolKind::Indirect);
        match own.linkage {
            Some(Linkage::External) if is_import => symbol.retained = true,
            Some(Linkage::External) if !symbol.is_internal() => {}
            Some(Linkage::Internal) if is_import => {}
            Some(linkage) => symbol.linkage = linkage,
            None if is_optional => symbol.linkage = Linkage::Weak,
            None => {}
        }
    }

    /// The type and the size of what `name` is an alias of.
    fn inherited(&self, image: &Image, name: NameId) -> (Option<SymbolKind>, u64) {
        let Meaning::Value(value) = self.names[name].meaning else { return (None, 0) };
        let Ok(Sum { constant: 0, terms }) = self.evaluate(value) else { return (None, 0) };
        let Some(target) = terms.first().map(|term| term.name) else { return (None, 0) };
        match self.names[target].symbol.filter(|_| self.is_in_module(target)) {
            Some(id) => (image.symbol_kind(id), image.placement(id).map_or(0, |at| at.size)),
            None => (
                self.names[target].kind,
                self.names[target].size.and_then(|size| self.constant(size)).unwrap_or(0) as u64,
            ),
        }
    }

    fn define_symbol(&mut self, image: &mut Image, name: NameId, place: Place) -> Result<SymbolId> {
        let (id, (kind, size), own) = (self.declare(image, name), self.inherited(image, name), &self.names[name]);
        let unknown = || Error::invalid(format!("the `.size` of {} is no number", quote(&own.text)));
        let size = own.size.map_or(Ok(size), |size| self.constant(size).map(|size| size as u64).ok_or_else(unknown))?;
        let kind = own.kind.or(kind).unwrap_or(SymbolKind::Label);
        let symbol = &mut image.module.to_mut()[id];
        symbol.definition = Definition::Label;
        // LLVM makes a symbol weak if the module declares it so.
        symbol.linkage = match symbol.linkage {
            Linkage::Weak => Linkage::Weak,
            _ => own.linkage.unwrap_or(Linkage::Internal),
        };
        symbol.visibility = own.visibility.unwrap_or(symbol.visibility);
        symbol.indirect = kind == SymbolKind::Indirect;
        symbol.thread_local =
            matches!(image.sections[place.section].kind, SectionKind::ThreadData | SectionKind::ThreadZeros);
        image.placements[id.index()] = Some(Placement { kind: Some(kind), ..Placement::new(place, size) });
        Ok(id)
    }

    /// The module's symbol for `term`, which is made now if the term has had no need of one.
    pub(super) fn symbol_for(&mut self, image: &mut Image, term: Term) -> Result<SymbolId> {
        let own = &self.names[term.name];
        match (own.symbol, term.base) {
            (Some(id), _) => Ok(id),
            (None, Base::Section(section)) => {
                self.define_symbol(image, term.name, Place { section, offset: term.offset as u64 })
            }
            (None, _) if own.text.is_empty() => Err(Error::invalid("no label of that number comes after it")),
            (None, _) if own.text.starts_with(PRIVATE_PREFIX) => {
                Err(Error::invalid(format!("the label {} is not defined", quote(&own.text))))
            }
            (None, _) => {
                self.describe_symbol(image, term.name);
                Ok(self.declare(image, term.name))
            }
        }
    }

    fn add_version(
        &mut self,
        image: &mut Image,
        version: &Version,
        aliases: &mut FxHashMap<SymbolId, SymbolId>,
    ) -> Result<()> {
        let [term] = self.evaluate(version.name.into())?.terms[..] else {
            return Err(Error::invalid("only an address can have a version"));
        };
        let original = self.symbol_for(image, term)?;
        let placement = image.placement(original).map(|at| (at.place, at.size));
        let versioned = String::from_utf8_lossy(&version.versioned);
        let versioned = versioned.replace("@@@", if placement.is_some() { "@@" } else { "@" });
        if placement.is_none() && versioned.contains("@@") {
            return Err(Error::invalid("a default version needs a symbol that is defined here"));
        }
        let kind = image.symbol_kind(original);
        let module = image.module.to_mut();
        let (id, old) = (module.declare(&versioned), module[original].clone());
        image.placements.resize(module.symbols().len(), None);
        let new = &mut module[id];
        (new.linkage, new.visibility, new.location) = (old.linkage, old.visibility, old.location);
        (new.thread_local, new.indirect) = (old.thread_local, old.indirect);
        let Some((place, size)) = placement else {
            module[original].retained = false;
            aliases.insert(original, id);
            return Ok(());
        };
        if image.placements[id.index()].as_ref().is_some_and(|at| at.place != place) {
            return Err(Error::invalid(format!("`{versioned}` is defined twice")));
        }
        new.definition = Definition::Label;
        // The linker binds the plain name to the default version.
        let plain = versioned.split_once("@@").and_then(|(plain, _)| module.find(plain));
        aliases.extend(plain.filter(|own| image.placements[own.index()].is_none()).map(|own| (own, id)));
        image.placements[id.index()] = Some(Placement { kind, ..Placement::new(place, size) });
        if !version.keeps_original {
            module[original].linkage = Linkage::Private;
            aliases.insert(original, id);
        }
        Ok(())
    }
}

/// Holes.
impl Assembler<'_> {
    fn fill_hole(&mut self, image: &mut Image, fixup: &Fixup) -> Result<()> {
        let (place, mut hole) = (self.place_of(fixup.at), fixup.hole);
        let Sum { mut constant, mut terms } = self.evaluate(fixup.value)?;
        let here = Base::Section(place.section);
        if !hole.is_relative
            && let Some(at) =
                terms.iter().position(|own| own.is_subtracted && own.base == here && own.modifier.is_none())
        {
            constant = constant.wrapping_add((place.offset as i64).wrapping_sub(terms.remove(at).offset));
            hole = Hole { is_relative: true, is_signed: true, ..hole };
        }
        let is_merged = |section: usize| image.sections[section].entry_size() > 0;
        // A distance to another run is left to the linker, so that it stays right if a listing is assembled anew.
        let is_beside = |name| matches!(self.names[name].meaning, Meaning::Label(at) if at.run == fixup.at.run);
        let value = match terms[..] {
            [] if !hole.is_relative => constant,
            [] => return Err(Error::unsupported("the distance to a fixed address is not known")),
            // No relocation could reach another definition from a hole of one byte.
            [Term { name, base, offset, modifier: None, is_subtracted: false }]
                if hole.is_relative && base == here && (is_beside(name) && !self.is_open(name) || hole.size == 1) =>
            {
                constant.wrapping_add(offset).wrapping_sub(place.offset as i64)
            }
            [term @ Term { name, base, offset, modifier, is_subtracted: false }] => {
                let kind = (self.set.relocation)(hole, &self.names[name].text, modifier);
                let kind = kind.ok_or_else(|| Error::invalid("no relocation of that kind fits there"))?;
                // The linker goes by the symbol for an entry in one of its tables, and for a string that it merges.
                let target = match base {
                    Base::Section(section) if modifier.is_none() && !self.is_open(name) && !is_merged(section) => {
                        Reference::Place(Place { section, offset: offset as u64 })
                    }
                    _ => Reference::Symbol(self.relocated_symbol(image, term)?),
                };
                let relocation = Relocation { offset: place.offset, kind, target, addend: constant };
                image.sections[place.section].contents.relocations.push(relocation);
                return Ok(());
            }
            _ => {
                terms.into_iter().try_for_each(|term| self.symbol_for(image, term).map(drop))?;
                return Err(Error::invalid(
                    "an address can only be subtracted in its own section, or from another there",
                ));
            }
        };
        if !hole.holds(value) {
            return Err(does_not_fit(value, hole));
        }
        let bytes = &mut image.sections[place.section].contents.bytes[place.offset as usize..];
        bytes[..hole.size.into()].copy_from_slice(&value.to_le_bytes()[..hole.size.into()]);
        Ok(())
    }

    fn relocated_symbol(&mut self, image: &mut Image, term: Term) -> Result<SymbolId> {
        let id = self.symbol_for(image, term)?;
        if term.modifier.is_some_and(|modifier| modifier.is_thread_local) && !image.module[id].thread_local {
            if image.placement(id).is_some() {
                return Err(image.module[id].error(Error::invalid, "is no thread-local variable"));
            }
            image.module.to_mut()[id].thread_local = true;
        }
        // The object would measure a private symbol from the start of its section.
        if image.module[id].linkage == Linkage::Private {
            image.module.to_mut()[id].linkage = Linkage::Internal;
        }
        Ok(id)
    }
}
