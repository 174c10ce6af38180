//! A compiled module, laid out in sections but not yet at any address. Object files, listings and JITs start here.

use super::{CallFrameInstruction, ObjectFormat};
use crate::{Align, Data, DataRelocation, Definition, Error, Linkage, Module, Result, Symbol, SymbolId};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// A position in an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// The index of the section. Within one function's [`Code`], it is [`Code::TEXT`] or [`Code::LITERALS`].
    pub section: usize,
    /// The distance from its start.
    pub offset: u64,
}

/// What a relocation refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    /// A symbol of the module.
    Symbol(SymbolId),
    /// A routine of the platform's libraries.
    External(Cow<'static, str>),
    /// A place that has no symbol.
    Place(Place),
    /// A word that holds the address of a symbol. An image has a place for it, and refers to that.
    Pointer(SymbolId),
}

impl Reference {
    /// The place, if this is one.
    pub fn place(&self) -> Option<Place> {
        if let Reference::Place(place) = *self { Some(place) } else { None }
    }
}

/// A hole that the target's code leaves for an address.
#[derive(Clone, Debug)]
pub struct Relocation {
    /// Where the hole is.
    pub offset: u64,
    /// Its ELF type.
    pub kind: u32,
    /// What it refers to.
    pub target: Reference,
    /// Its ELF addend.
    pub addend: i64,
}

impl Relocation {
    /// The `kind` of 32 bits that already hold the distance to `target` from an earlier place. Only listings need it.
    pub const DISTANCE: u32 = 0;
}

/// What the unwinder needs to find a function's landing pads.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Handlers {
    /// The word that holds the address of the personality routine.
    pub personality: Reference,
    /// The table that the routine reads.
    pub table: Place,
}

/// Bytes with holes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Fragment {
    /// The bytes.
    pub bytes: Vec<u8>,
    /// The holes, in order.
    pub relocations: Vec<Relocation>,
}

/// One encoded function.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Code {
    /// The alignment that the instructions count on.
    pub align: Option<Align>,
    /// The instructions.
    pub text: Fragment,
    /// Constants and jump tables, whose start is aligned to 16 bytes.
    pub literals: Fragment,
    /// The offset of each block that has a symbol.
    pub labels: Vec<(SymbolId, u32)>,
    /// How the frame changes, by offset.
    pub unwind: Vec<(u32, CallFrameInstruction)>,
    /// Its landing pads.
    pub handlers: Option<Handlers>,
}

impl Code {
    /// The [`Place::section`] of `text`.
    pub const TEXT: usize = 0;
    /// The [`Place::section`] of `literals`.
    pub const LITERALS: usize = 1;
}

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SectionKind {
    /// Instructions.
    Text,
    /// Constants.
    ReadOnly,
    /// Variables, and constants that hold addresses.
    Data,
    /// Variables that start as zeros.
    Zeros,
    /// The first contents of each thread's variables.
    ThreadData,
    /// Thread variables that start as zeros.
    ThreadZeros,
    /// The addresses of functions to run before `main`.
    Constructors,
    /// The addresses of functions to run at exit.
    Destructors,
}

/// A run of code or data that is placed as a whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Section {
    /// Its ELF name.
    pub name: Vec<u8>,
    /// What it holds.
    pub kind: SectionKind,
    /// The group that the linker keeps or drops with it.
    pub comdat: Option<Box<[u8]>>,
    /// Its alignment.
    pub align: Align,
    /// Its size. What lies past `contents` is zeros.
    pub size: u64,
    /// Its first bytes, and the holes that code leaves.
    pub contents: Fragment,
    /// The addresses that its variables hold.
    pub addresses: Vec<DataRelocation>,
}

/// Where a symbol is defined.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Placement {
    /// Its start.
    pub place: Place,
    /// Its size in bytes.
    pub size: u64,
    /// For a function, how its frame changes.
    pub unwind: Vec<(u32, CallFrameInstruction)>,
    /// For a function, its landing pads.
    pub handlers: Option<Handlers>,
}

impl Placement {
    fn new(place: Place, size: u64) -> Placement {
        Placement { place, size, unwind: Vec::new(), handlers: None }
    }
}

/// The name of a section, and its comdat.
type SectionKey = (Vec<u8>, Option<Box<[u8]>>);

/// A compiled module.
pub struct Image<'m> {
    pub(super) module: &'m Module,
    pub(super) format: &'static ObjectFormat,
    pub(super) sections: Vec<Section>,
    placements: Vec<Option<Placement>>,
    names: FxHashMap<SectionKey, usize>,
    pointers: FxHashMap<SymbolId, Place>,
}

impl<'m> Image<'m> {
    /// The most bytes that a section with contents may hold.
    pub const MAX_SECTION: u64 = 1 << 30;

    /// Lays out `functions`, which are in the order of their symbols, and the module's variables.
    pub(crate) fn new(
        module: &'m Module,
        format: &'static ObjectFormat,
        functions: Vec<(SymbolId, Box<Code>)>,
    ) -> Result<Self> {
        let placements = vec![None; module.symbols().len()];
        let mut image = Image {
            module,
            format,
            sections: Vec::new(),
            placements,
            names: FxHashMap::default(),
            pointers: FxHashMap::default(),
        };
        let text = image.section(b".text", SectionKind::Text, None);
        let size: usize = functions.iter().map(|function| function.1.text.bytes.len() + 16).sum();
        image.sections[text].contents.bytes.reserve(size);
        image.sections[text]
            .contents
            .relocations
            .reserve(functions.iter().map(|own| own.1.text.relocations.len()).sum());
        functions.into_iter().try_for_each(|(id, code)| image.add_function(id, *code))?;
        for (id, symbol) in module.symbols() {
            if let Definition::Data(data) = &symbol.definition {
                image.add_data(id, data)?;
            }
        }
        for (id, symbol) in module.symbols() {
            if let (Definition::Alias(..), Some((target, offset))) = (&symbol.definition, module.resolve(id)) {
                image.placements[id.index()] = image.placement(target).map(|whole| {
                    let place = Place { offset: whole.place.offset.wrapping_add_signed(offset), ..whole.place };
                    Placement::new(place, whole.size.saturating_sub(offset as u64))
                });
            }
            if image.placement(id).is_none() && !matches!(symbol.definition, Definition::Imported) {
                return Err(symbol.error(Error::invalid, "is a label that no function places"));
            }
        }
        image.add_array(".init_array", SectionKind::Constructors, &module.constructors);
        image.add_array(".fini_array", SectionKind::Destructors, &module.destructors);
        Ok(image)
    }

    /// The module that was compiled.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// The sections.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// Where `symbol` is, unless it is imported.
    pub fn placement(&self, symbol: SymbolId) -> Option<&Placement> {
        self.placements.get(symbol.index())?.as_ref()
    }

    /// Whether `symbol` is a common symbol, whose memory the linker provides.
    pub fn is_common(&self, symbol: SymbolId) -> bool {
        let zeros = self.placement(symbol).is_some_and(|at| self.sections[at.place.section].name == Self::COMMON);
        zeros && self.module[symbol].linkage == Linkage::Common
    }

    /// The name of the section that stands in for the common symbols. Object files leave it out.
    pub const COMMON: &'static [u8] = b"*COM*";

    fn section(&mut self, name: &[u8], kind: SectionKind, comdat: Option<&[u8]>) -> usize {
        let is_plain = |section: &Section| comdat.is_none() && section.comdat.is_none() && section.name == name;
        let index = self.sections.iter().take(8).position(is_plain).unwrap_or_else(|| {
            *self.names.entry((name.to_vec(), comdat.map(Into::into))).or_insert_with(|| {
                let (name, comdat, (contents, addresses)) = (name.to_vec(), comdat.map(Into::into), Default::default());
                self.sections.push(Section { name, kind, comdat, align: Align::ONE, size: 0, contents, addresses });
                self.sections.len() - 1
            })
        });
        // A named section that holds both constants and variables is writable.
        if self.sections[index].kind == SectionKind::ReadOnly {
            self.sections[index].kind = kind;
        }
        index
    }

    /// Appends `bytes`, and then zeros up to `size`, to a section on behalf of `symbol`.
    fn append(&mut self, symbol: &Symbol, index: usize, align: Align, bytes: &[u8], size: u64) -> Result<Place> {
        let section = &mut self.sections[index];
        let offset = section.size.next_multiple_of(align.bytes().into());
        (section.size, section.align) = (offset + size, section.align.max(align));
        let is_zeros = matches!(section.kind, SectionKind::Zeros | SectionKind::ThreadZeros) && bytes.is_empty();
        if section.size > if is_zeros { crate::DataType::MAX_SIZE } else { Self::MAX_SECTION } {
            return Err(symbol.error(Error::unsupported, "takes its section past the limit of 1 GiB of contents"));
        }
        if !bytes.is_empty() {
            let padding = if section.kind == SectionKind::Text { self.format.padding } else { 0 };
            section.contents.bytes.resize(offset as usize, padding);
            section.contents.bytes.extend_from_slice(bytes);
        }
        Ok(Place { section: index, offset })
    }

    fn add_function(&mut self, id: SymbolId, code: Code) -> Result<()> {
        let (module, standard) = (self.module, Align::of(crate::Type::I128));
        let (symbol, Code { align, text, literals, labels, unwind, handlers }) = (&module[id], code);
        let (size, comdat) = (text.bytes.len() as u64, symbol.comdat.as_deref());
        let section = self.section(symbol.section.as_deref().unwrap_or(b".text"), SectionKind::Text, comdat);
        let mut starts = [self.append(
            symbol,
            section,
            symbol.align.max(align).unwrap_or(standard).max(standard),
            &text.bytes,
            size,
        )?; 2];
        if !literals.bytes.is_empty() {
            let section = self.section(b".rodata", SectionKind::ReadOnly, comdat);
            starts[Code::LITERALS] =
                self.append(symbol, section, standard, &literals.bytes, literals.bytes.len() as u64)?;
        }
        for (start, fragment) in starts.into_iter().zip([text, literals]) {
            for hole in fragment.relocations {
                let hole =
                    Relocation { offset: start.offset + hole.offset, target: self.locate(hole.target, starts), ..hole };
                self.sections[start.section].contents.relocations.push(hole);
            }
        }
        let handlers = handlers
            .map(|own| Handlers { personality: self.locate(own.personality, starts), table: moved(own.table, starts) });
        let place = starts[Code::TEXT];
        for (label, offset) in labels {
            let place = Place { offset: place.offset + u64::from(offset), ..place };
            self.placements[label.index()] = Some(Placement::new(place, 0));
        }
        self.placements[id.index()] = Some(Placement { place, size, unwind, handlers });
        Ok(())
    }

    /// What a function's `target` is in the image, where its fragments have the given `starts`.
    fn locate(&mut self, target: Reference, starts: [Place; 2]) -> Reference {
        match target {
            Reference::Place(place) => Reference::Place(moved(place, starts)),
            Reference::External(name) if let Some(own) = self.module.find(&*name) => Reference::Symbol(own),
            Reference::Pointer(symbol) => {
                let place = self
                    .pointers
                    .get(&symbol)
                    .copied()
                    .unwrap_or_else(|| self.add_address(b".data.rel.ro", SectionKind::Data, symbol));
                Reference::Place(*self.pointers.entry(symbol).or_insert(place))
            }
            other => other,
        }
    }

    fn add_data(&mut self, id: SymbolId, data: &Data) -> Result<()> {
        let symbol = &self.module[id];
        let bytes = &data.bytes[..data.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        let named = |prefix: &[u8]| symbol.section.as_deref().map(|name| name.starts_with(prefix));
        let zeros = bytes.is_empty() && data.relocations.is_empty();
        let (name, kind): (&[u8], _) = match data.constant {
            _ if symbol.thread_local && zeros && named(b".tbss") != Some(false) => (b".tbss", SectionKind::ThreadZeros),
            _ if symbol.thread_local => (b".tdata", SectionKind::ThreadData),
            _ if named(b".init_array") == Some(true) => (b"", SectionKind::Constructors),
            _ if named(b".fini_array") == Some(true) => (b"", SectionKind::Destructors),
            // Only a writable section can leave its zeros out of the file.
            true if zeros && data.ty.size > 1 << 16 && symbol.section.is_none() => (b".bss", SectionKind::Zeros),
            true if data.relocations.is_empty() => (b".rodata", SectionKind::ReadOnly),
            true => (b".data.rel.ro", SectionKind::Data),
            false if zeros && symbol.linkage == Linkage::Common && symbol.section.is_none() => {
                (Self::COMMON, SectionKind::Zeros)
            }
            false if zeros && named(b".bss") != Some(false) => (b".bss", SectionKind::Zeros),
            false => (b".data", SectionKind::Data),
        };
        let section = self.section(symbol.section.as_deref().unwrap_or(name), kind, symbol.comdat.as_deref());
        let place = self.append(symbol, section, symbol.align.unwrap_or(data.ty.align), bytes, data.ty.size)?;
        let moved = data.relocations.iter().map(|r| DataRelocation { offset: place.offset + r.offset, ..*r });
        self.sections[section].addresses.extend(moved);
        self.placements[id.index()] = Some(Placement::new(place, data.ty.size));
        Ok(())
    }

    fn add_array(&mut self, name: &str, kind: SectionKind, functions: &[(u16, SymbolId)]) {
        for &(priority, symbol) in functions {
            let name = if priority == u16::MAX { name.to_owned() } else { format!("{name}.{priority:05}") };
            self.add_address(name.as_bytes(), kind, symbol);
        }
    }

    /// Appends the address of `symbol` to a section.
    fn add_address(&mut self, name: &[u8], kind: SectionKind, symbol: SymbolId) -> Place {
        let index = self.section(name, kind, None);
        let section = &mut self.sections[index];
        let offset = section.size.next_multiple_of(8);
        section.addresses.push(DataRelocation { offset, size: 8, symbol, minus: None, addend: 0 });
        (section.size, section.align) = (offset + 8, section.align.max(Align::of(crate::Type::PTR)));
        Place { section: index, offset }
    }
}

fn moved(place: Place, starts: [Place; 2]) -> Place {
    Place { offset: starts[place.section].offset + place.offset, ..starts[place.section] }
}
