//! Lays the functions and the variables of a module out in the sections of its image.

use super::section::{Linking, Splitting, Wish};
use super::{
    Code, Fragment, Handlers, Image, ObjectFormat, Place, Placement, Reference, Relocation, Section, SectionKind,
};
use crate::native::assembler::Room;
use crate::{Align, Data, DataRelocation, DataType, Definition, Error, Module, Result, Symbol, SymbolId, Type};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// The least alignment of a function, and that of its literals.
const FUNCTION_ALIGN: Align = Align::of(Type::I128);
const ADDRESS_ALIGN: Align = Align::of(Type::PTR);
const ADDRESS_SIZE: u8 = 8;
/// What would need more padding than this starts a section of its own, and leaves the padding to the linker.
const MAX_PADDING: u64 = 1 << 12;
/// Constants of zeros are written out while the contents stay below this, since gold protects no section without them.
const WRITTEN_ZEROS: u64 = 1 << 27;
/// One that is no larger than this is always written out.
const SMALL_ZEROS: u64 = 1 << 16;
/// So many of the first sections are searched before the table is, since nearly everything goes to one of them.
const USUAL_SECTIONS: usize = 8;

struct Layout<'m> {
    module: &'m Module,
    image: Image<'m>,
    splitting: Splitting,
    /// The section that is being filled for each wish.
    open: FxHashMap<Wish<'m>, usize>,
    usual: Vec<(Wish<'m>, usize)>,
    pointers: FxHashMap<SymbolId, Place>,
    /// The size of all the sections that have contents.
    contents: u64,
}

/// What is appended to a section: `prefix`, and then at an aligned place `bytes` and zeros up to `size`.
struct Item<'a> {
    prefix: &'a [u8],
    align: Align,
    bytes: &'a [u8],
    size: u64,
}

impl<'a> Item<'a> {
    fn new(align: Align, bytes: &'a [u8]) -> Item<'a> {
        Item { prefix: &[], align, bytes, size: bytes.len() as u64 }
    }
}

/// Lays out `functions`, which are in the order of their symbols, the module's variables, and the target's `note`.
/// The `rooms` of its assembly come first, and their places are given too.
pub(in crate::native) fn image<'m>(
    module: &'m Module,
    format: &'static ObjectFormat,
    functions: Vec<(SymbolId, Box<Code>)>,
    note: &[u8],
    splitting: Splitting,
    rooms: Vec<Room>,
) -> Result<(Image<'m>, Vec<Place>)> {
    let ((sections, assembled, frames), placements) = (Default::default(), vec![None; module.symbols().len()]);
    let image =
        Image { module: Cow::Borrowed(module), format, sections, debug_sections: 0, placements, assembled, frames };
    let (open, usual, pointers) = Default::default();
    let mut layout = Layout { module, image, splitting, open, usual, pointers, contents: 0 };
    let text = layout.section(Wish::plain(b".text", SectionKind::Text));
    if !splitting.functions {
        let contents = &mut layout.image.sections[text].contents;
        contents
            .bytes
            .reserve(functions.iter().map(|own| own.1.text.bytes.len() + FUNCTION_ALIGN.bytes() as usize).sum());
        contents.relocations.reserve(functions.iter().map(|own| own.1.text.relocations.len()).sum());
    }
    let mut places = Vec::new();
    for Room { wish, align, size } in rooms {
        let place = layout.append(wish, Item { size, ..Item::new(align, &[]) });
        places.push(place.map_err(|problem| Error::unsupported(format!("the assembly {problem}")))?);
    }
    for (id, code) in functions {
        layout.add_function(id, *code).map_err(|problem| module[id].error(Error::unsupported, problem))?;
    }
    for (id, symbol) in module.symbols() {
        if let Definition::Data(data) = &symbol.definition {
            layout.add_data(id, data).map_err(|problem| symbol.error(Error::unsupported, problem))?;
        }
    }
    layout.add_aliases()?;
    layout.add_arrays(note).map_err(|problem| Error::unsupported(format!("a constructor {problem}")))?;
    Ok((layout.image, places))
}

/// What is wrong with a symbol, as the rest of a sentence about it.
type Placed<T> = Result<T, &'static str>;

impl<'m> Layout<'m> {
    fn section(&mut self, wish: Wish<'m>) -> usize {
        let known = self.usual.iter().find(|own| own.0 == wish).map(|own| &own.1).or_else(|| self.open.get(&wish));
        known.copied().unwrap_or_else(|| self.start_section(wish))
    }

    fn start_section(&mut self, wish: Wish<'m>) -> usize {
        let (index, Wish { name, kind, linking }) = (self.image.sections.len(), wish.clone());
        let (name, (contents, addresses)) = (name.into_owned(), Default::default());
        self.image.sections.push(Section { name, kind, linking, align: Align::ONE, size: 0, contents, addresses });
        self.usual.retain(|own| own.0 != wish);
        if self.usual.len() < USUAL_SECTIONS && wish.linking == Linking::default() {
            self.usual.push((wish.clone(), index));
        }
        self.open.insert(wish, index);
        index
    }

    fn append(&mut self, wish: Wish<'m>, item: Item) -> Placed<Place> {
        let start = |size: u64| (size + item.prefix.len() as u64).next_multiple_of(item.align.bytes().into());
        let spare = (u64::from(item.align.bytes()) > MAX_PADDING && !wish.kind.is_zeros()).then(|| wish.clone());
        let mut index = self.section(wish);
        if let Some(wish) = spare.filter(|_| self.image.sections[index].size > 0) {
            index = self.start_section(wish);
        }
        let section = &mut self.image.sections[index];
        let (offset, before) = (start(section.size), section.size);
        section.size = offset + item.size;
        section.align = section.align.max(item.align);
        if section.kind.is_zeros() {
            let is_within = section.size <= DataType::MAX_SIZE;
            return is_within.then_some(Place { section: index, offset }).ok_or("takes its section past 128 TiB");
        }
        self.contents += section.size - before;
        if section.size > Image::MAX_SECTION {
            return Err("takes its section past the limit of 1 GiB of contents");
        } else if self.contents > Image::MAX_CONTENTS {
            return Err("takes the object past the limit of 4 GiB of contents");
        }
        if !(item.bytes.is_empty() && item.prefix.is_empty()) {
            let padding = if section.kind == SectionKind::Text { self.image.format.padding } else { 0 };
            let (bytes, end) = (&mut section.contents.bytes, offset as usize + item.bytes.len());
            bytes.try_reserve(end - bytes.len()).map_err(|_| "needs more memory than there is")?;
            bytes.resize(offset as usize - item.prefix.len(), padding);
            bytes.extend_from_slice(item.prefix);
            bytes.extend_from_slice(item.bytes);
        }
        Ok(Place { section: index, offset })
    }

    fn add_function(&mut self, id: SymbolId, code: Code) -> Placed<()> {
        let symbol: &'m Symbol = &self.module[id];
        let Code { align, prefix, patch_site, text, mut literals, labels, unwind, unfamiliar, handlers, .. } = code;
        let align = symbol.align.max(align).unwrap_or(FUNCTION_ALIGN).max(FUNCTION_ALIGN);
        let place = self.append(
            Wish::of_function(symbol, self.splitting),
            Item { prefix: &prefix, ..Item::new(align, &text.bytes) },
        )?;
        let (size, mut starts) = (text.bytes.len() as u64, [place; 2]);
        // Linkers keep every table of exceptions. Beside a jump table, one would keep the function too.
        let table = handlers.as_ref().map(|handlers| literals.split_off(handlers.table.offset));
        if !literals.bytes.is_empty() {
            let wish = Wish::beside(symbol, ".rodata", self.splitting);
            starts[Code::LITERALS] = self.append(wish, Item::new(FUNCTION_ALIGN, &literals.bytes))?;
        }
        for (start, fragment) in starts.into_iter().zip([text, literals]) {
            self.add_holes(start, fragment, starts)?;
        }
        if let Some(site) = patch_site {
            let linking = Linking { associated: Some(id), ..Linking::beside(symbol) };
            let wish = Wish { linking, ..Wish::plain(site.section.into_vec(), SectionKind::Data) };
            self.add_place(wish, Place { offset: place.offset.wrapping_add_signed(site.offset.into()), ..place })?;
        }
        let handlers = match handlers.zip(table) {
            Some((Handlers { personality, .. }, table)) => {
                let wish = Wish::beside(symbol, ".gcc_except_table", self.splitting);
                let start = self.append(wish, Item::new(Align::ONE, &table.bytes))?;
                self.add_holes(start, table, starts)?;
                Some(Handlers { personality: self.locate(personality, starts)?, table: start })
            }
            None => None,
        };
        for (label, offset) in labels {
            let place = Place { offset: place.offset + u64::from(offset), ..place };
            self.image.placements[label.index()] = Some(Placement::new(place, 0));
        }
        self.image.placements[id.index()] = Some(Placement {
            prefix: prefix.len() as u32,
            unwind,
            unfamiliar,
            handlers,
            sites: code.sites,
            signature: code.signature,
            ..Placement::new(place, size)
        });
        Ok(())
    }

    /// Adds the holes of a function's `fragment`, whose bytes are at `start`.
    fn add_holes(&mut self, start: Place, fragment: Fragment, starts: [Place; 2]) -> Placed<()> {
        for hole in fragment.relocations {
            let target = self.locate(hole.target, starts)?;
            let hole = Relocation { offset: start.offset + hole.offset, target, ..hole };
            self.image.sections[start.section].contents.relocations.push(hole);
        }
        Ok(())
    }

    /// What a function's `target` is in the image, where its fragments have the given `starts`.
    fn locate(&mut self, target: Reference, starts: [Place; 2]) -> Placed<Reference> {
        Ok(match target {
            Reference::Place(place) => Reference::Place(moved(place, starts)),
            Reference::External(name) if let Some(own) = self.module.find(&*name) => Reference::Symbol(own),
            Reference::Pointer(symbol) if let Some(&place) = self.pointers.get(&symbol) => Reference::Place(place),
            Reference::Pointer(symbol) => {
                let place = self.add_address(Wish::of_pointer(&self.module[symbol]), symbol)?;
                self.pointers.insert(symbol, place);
                Reference::Place(place)
            }
            other => other,
        })
    }

    fn add_data(&mut self, id: SymbolId, data: &Data) -> Placed<()> {
        let symbol: &'m Symbol = &self.module[id];
        let bytes = &data.bytes[..data.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        let is_zeros = bytes.is_empty() && data.relocations.is_empty();
        let is_sparse = data.ty.size > SMALL_ZEROS && self.contents + data.ty.size > WRITTEN_ZEROS;
        let wish = Wish::of_data(symbol, data, is_zeros, is_sparse, self.splitting);
        if wish.kind.is_zeros() && !is_zeros {
            return Err("is not all zeros, and its section can hold nothing else");
        } else if matches!(wish.kind, SectionKind::ThreadData | SectionKind::ThreadZeros) != symbol.thread_local {
            return Err("and its section must both be thread-local, or neither");
        }
        let item = Item { size: data.ty.size, ..Item::new(symbol.align.unwrap_or(data.ty.align), bytes) };
        let place = self.append(wish, item)?;
        let moved = data.relocations.iter().map(|r| DataRelocation { offset: place.offset + r.offset, ..*r });
        self.image.sections[place.section].addresses.extend(moved);
        self.image.placements[id.index()] = Some(Placement::new(place, data.ty.size));
        Ok(())
    }

    fn add_aliases(&mut self) -> Result<()> {
        let (module, mut aliasees) = (self.module, None);
        for (id, symbol) in module.symbols() {
            if matches!(symbol.definition, Definition::Alias(..))
                && let Some(aliasee) = aliasees.get_or_insert_with(|| module.aliasees())[id.index()]
            {
                self.image.placements[id.index()] = self.image.placement(aliasee.symbol).map(|whole| {
                    let place = Place { offset: whole.place.offset.wrapping_add_signed(aliasee.offset), ..whole.place };
                    Placement::new(place, whole.size.saturating_sub(aliasee.offset as u64))
                });
            }
            if self.image.placement(id).is_none() && !matches!(symbol.definition, Definition::Imported) {
                return Err(symbol.error(Error::invalid, "is a label that no function places"));
            }
        }
        Ok(())
    }

    fn add_arrays(&mut self, note: &[u8]) -> Placed<()> {
        let module = self.module;
        let arrays = [
            (".init_array", SectionKind::Constructors, &module.constructors),
            (".fini_array", SectionKind::Destructors, &module.destructors),
        ];
        for (array, kind, functions) in arrays {
            for &(priority, symbol) in functions {
                self.add_address(Wish::plain(Section::of_priority(array, priority), kind), symbol)?;
            }
        }
        if !note.is_empty() {
            self.append(Wish::plain(b".note.gnu.property", SectionKind::ReadOnly), Item::new(ADDRESS_ALIGN, note))?;
        }
        Ok(())
    }

    fn add_word(&mut self, wish: Wish<'m>) -> Placed<Place> {
        self.append(wish, Item::new(ADDRESS_ALIGN, &[0; ADDRESS_SIZE as usize]))
    }

    /// Appends the address of `symbol` to a section.
    fn add_address(&mut self, wish: Wish<'m>, symbol: SymbolId) -> Placed<Place> {
        let word = self.add_word(wish)?;
        let address = DataRelocation { offset: word.offset, size: ADDRESS_SIZE, symbol, minus: None, addend: 0 };
        self.image.sections[word.section].addresses.push(address);
        Ok(word)
    }

    /// Appends the address of `place` to a section.
    fn add_place(&mut self, wish: Wish<'m>, place: Place) -> Placed<()> {
        let word = self.add_word(wish)?;
        let kind =
            (self.image.format.data_relocation)(ADDRESS_SIZE, false).ok_or("has an address that no data can hold")?;
        let hole = Relocation { offset: word.offset, kind, target: Reference::Place(place), addend: 0 };
        self.image.sections[word.section].contents.relocations.push(hole);
        Ok(())
    }
}

fn moved(place: Place, starts: [Place; 2]) -> Place {
    Place { offset: starts[place.section].offset + place.offset, ..starts[place.section] }
}
