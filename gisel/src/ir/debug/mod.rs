//! Debug information, from which a native target writes DWARF. It changes no instruction.
//!
//! A module's [`Info`] describes the source in DWARF's own terms: entries that have a tag and attributes. It says nothing
//! of the code. A function's [`Body`] ties the instructions and the values to those entries.
//!
//! ```
//! use gisel::debug::{DW_LANG_C, Position};
//! use gisel::{Builder, Function, Module};
//!
//! let mut module = Module::new();
//! let file = module.debug.add_file(b"main.toy", b"/home/me");
//! let unit = module.debug.add_unit(file, b"toy 1.0", DW_LANG_C);
//! let subprogram = module.debug.add_subprogram(b"main", file, 1);
//!
//! let mut function = Function::new(&[], &[]);
//! let mut b = Builder::new(&mut function);
//! b.describe(unit, subprogram);
//! b.set_position(Position::new(file, 2, 5));
//! b.ret(&[]);
//! module.define("main", function)?;
//! # Ok::<(), gisel::Error>(())
//! ```

mod body;
mod names;
mod sizes;

pub(crate) use body::{Arrival, Definition};
pub use body::{Binding, Body, Piece, Position, Scope, Span, Variable, Watched};
#[doc(no_inline)]
pub use gimli::constants::*;
#[doc(hidden)]
pub use names::constant_named;

use crate::{Location, Slot, SymbolId};
use std::num::NonZeroU32;

/// An entry of an [`Info`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId(NonZeroU32);

impl EntryId {
    /// The entry that is added after `index` others. Entries may refer to later ones.
    #[inline]
    pub fn new(index: usize) -> EntryId {
        EntryId(NonZeroU32::MIN.saturating_add(index.try_into().unwrap_or(u32::MAX)))
    }

    /// Its position among the entries.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// A range in one of the lists of an [`Info`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    start: u32,
    end: u32,
}

impl Run {
    #[inline]
    fn append<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Run {
        let start = list.len() as u32;
        list.extend_from_slice(items);
        Run { start, end: list.len() as u32 }
    }

    #[inline]
    fn of<T>(self, list: &[T]) -> &[T] {
        list.get(self.start as usize..self.end as usize).unwrap_or_default()
    }
}

/// A step of a DWARF expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// Pushes the value that a function [watches](Body::watched) under this number.
    Watched(u32),
    /// Pushes the address of a slot of the function.
    Slot(Slot),
    /// Pushes the address of a symbol, or of this thread's copy.
    Symbol(SymbolId),
    /// Pushes a number.
    Number(u64),
    /// Replaces an address with so many bytes from there.
    Load(u8),
    /// Ends a part of the object that has so many bits.
    Piece(u64),
    /// An operation that has no operand.
    Plain(DwOp),
}

/// The value of an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// The attribute only has to be there.
    Flag,
    /// A number, or one of DWARF's constants.
    Unsigned(u64),
    /// A number that may be negative.
    Signed(i64),
    /// A string, from [`Info::add_bytes`].
    Text(Run),
    /// The bytes of a larger number, from the same.
    Block(Run),
    /// Another entry.
    Entry(EntryId),
    /// An expression, from [`Info::add_expression`].
    Expression(Run),
}

/// An attribute of an entry.
pub type Attribute = (DwAt, Value);

/// What every entry has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// What it describes. A file has `DW_TAG_file_type`.
    pub tag: DwTag,
    /// The entry that it is in. Without one it is in each entry that lists it as a child, or else in the unit.
    pub parent: Option<EntryId>,
    /// The file of its declaration.
    pub file: Option<EntryId>,
    /// The line of its declaration, or 0.
    pub line: u32,
}

impl Entry {
    /// An entry with no parent and no place in the source.
    pub fn new(tag: DwTag) -> Entry {
        Entry { tag, parent: None, file: None, line: 0 }
    }
}

/// The entries of a module. A unit gets those that it lists, those of its functions, and all that these refer to.
#[derive(Clone, Debug)]
pub struct Info {
    /// The version of DWARF, which is 4 or 5.
    pub version: u16,
    /// Whether the offsets in its sections have 64 bits.
    pub is_dwarf64: bool,
    /// The entries of the compile units. A module with none has no debug information.
    pub units: Vec<EntryId>,
    /// The place in the input that an error in the entries names.
    pub location: Location,
    entries: Vec<(Entry, Run, Run)>,
    attributes: Vec<Attribute>,
    children: Vec<EntryId>,
    bytes: Vec<u8>,
    ops: Vec<Op>,
}

impl Default for Info {
    fn default() -> Info {
        let (units, entries, attributes, children, bytes, ops) = Default::default();
        Info {
            version: 5,
            is_dwarf64: false,
            units,
            location: Location::UNKNOWN,
            entries,
            attributes,
            children,
            bytes,
            ops,
        }
    }
}

impl Info {
    /// How many entries there are.
    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    /// Adds an entry. Its `children` are written with it, in this order.
    #[inline]
    pub fn add(&mut self, entry: Entry, attributes: &[Attribute], children: &[EntryId]) -> EntryId {
        let attributes = Run::append(&mut self.attributes, attributes);
        let children = Run::append(&mut self.children, children);
        self.entries.push((entry, attributes, children));
        EntryId::new(self.entries.len() - 1)
    }

    /// Keeps `bytes` for an attribute.
    #[inline]
    pub fn add_bytes(&mut self, bytes: &[u8]) -> Run {
        Run::append(&mut self.bytes, bytes)
    }

    /// Keeps `ops` for an attribute.
    pub fn add_expression(&mut self, ops: &[Op]) -> Run {
        Run::append(&mut self.ops, ops)
    }

    /// Adds a source file. A `name` that is relative starts from `directory`.
    pub fn add_file(&mut self, name: &[u8], directory: &[u8]) -> EntryId {
        let name = Value::Text(self.add_bytes(name));
        let directory = Value::Text(self.add_bytes(directory));
        self.add(Entry::new(DW_TAG_file_type), &[(DW_AT_name, name), (DW_AT_comp_dir, directory)], &[])
    }

    /// Adds a compile unit for `file`, which the tool `producer` has compiled.
    pub fn add_unit(&mut self, file: EntryId, producer: &[u8], language: DwLang) -> EntryId {
        let producer = Value::Text(self.add_bytes(producer));
        let attributes = [(DW_AT_producer, producer), (DW_AT_language, Value::Unsigned(language.0.into()))];
        let unit = self.add(Entry { file: Some(file), ..Entry::new(DW_TAG_compile_unit) }, &attributes, &[]);
        self.units.push(unit);
        unit
    }

    /// Adds a function of the source that starts at `line` of `file`.
    pub fn add_subprogram(&mut self, name: &[u8], file: EntryId, line: u32) -> EntryId {
        let attributes = [(DW_AT_name, Value::Text(self.add_bytes(name))), (DW_AT_external, Value::Flag)];
        self.add(Entry { file: Some(file), line, ..Entry::new(DW_TAG_subprogram) }, &attributes, &[])
    }

    /// The entry `id`, if there is one.
    #[inline]
    pub fn entry(&self, id: EntryId) -> Option<Entry> {
        self.entries.get(id.index()).map(|own| own.0)
    }

    /// The attributes of `id`.
    #[inline]
    pub fn attributes(&self, id: EntryId) -> &[Attribute] {
        self.entries.get(id.index()).map_or(&[], |own| own.1.of(&self.attributes))
    }

    /// The children that `id` lists.
    #[inline]
    pub fn children(&self, id: EntryId) -> &[EntryId] {
        self.entries.get(id.index()).map_or(&[], |own| own.2.of(&self.children))
    }

    /// The bytes of a string or a block.
    #[inline]
    pub fn bytes(&self, run: Run) -> &[u8] {
        run.of(&self.bytes)
    }

    /// The steps of an expression.
    pub fn expression(&self, run: Run) -> &[Op] {
        run.of(&self.ops)
    }

    /// The bytes of the attribute `name` of `id`, or none if it has no such string or block.
    pub fn bytes_of(&self, id: EntryId, name: DwAt) -> &[u8] {
        match self.attributes(id).iter().find(|own| own.0 == name) {
            Some(&(_, Value::Text(run) | Value::Block(run))) => self.bytes(run),
            _ => &[],
        }
    }
}
