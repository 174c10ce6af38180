//! The entries of one compile unit. It gets a copy of each entry that it needs, as if its source were compiled alone.
//!
//! An entry is made when something first refers to it, together with the entries around it and the children that it
//! lists. Its attributes wait in a queue, so nothing recurses. The output thus depends on what refers to what, and not on
//! the numbers of the entries.

use super::files::Files;
use super::{invalid, locations};
use crate::debug::*;
use crate::native::debug::{Encoded, Places};
use crate::{Error, Module, Result};
use gimli::Encoding;
use gimli::write::{self, AttributeValue, Dwarf, Expression, LineProgram, UnitEntryId};
use std::collections::VecDeque;

/// How deep entries may nest. gimli's writer recurses.
pub const MAX_DEPTH: u32 = 2048;
/// A string that is shorter than this takes less room in its entry than a relocation would.
const SHORT_STRING: usize = 12;
/// A unit may have this many copies of each entry, which only children that many entries share come near.
const COPIES_PER_ENTRY: usize = 64;

/// An entry of the output.
#[derive(Clone, Copy)]
pub struct Made {
    pub id: UnitEntryId,
    depth: u32,
}

/// What each entry has become, in the unit that last needed it.
pub struct Known(Vec<Option<(EntryId, Made)>>);

impl Known {
    pub fn new(info: &Info) -> Known {
        Known(vec![None; info.entry_count()])
    }
}

pub struct Unit<'a> {
    module: &'a Module,
    pub info: &'a Info,
    root: EntryId,
    pub out: write::Unit,
    pub files: Files<'a>,
    pub dwarf: &'a mut Dwarf,
    known: &'a mut Known,
    /// The entries that have no attributes yet.
    pending: VecDeque<(EntryId, UnitEntryId)>,
    /// The children that belong in another entry than the one that lists them.
    elsewhere: Vec<EntryId>,
    /// The marks of variable arguments, which follow the parameters that are added later.
    ellipses: Vec<UnitEntryId>,
    pub has_thread_offsets: bool,
}

/// `bytes` as a string of DWARF, which ends at a NUL.
pub fn text(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// `number` with `DW_OP_constu`. gdb knows the index of a virtual method in no other form, and gimli would pick a shorter.
fn spelled_out(number: u64) -> Expression {
    Expression::raw([&[DW_OP_constu.0], gimli::leb128::write::Leb128::unsigned(number).bytes()].concat())
}

fn too_deep() -> Error {
    Error::unsupported(format!("an entry of the debug information is in itself, or more than {MAX_DEPTH} deep"))
}

impl<'a> Unit<'a> {
    pub fn new(
        module: &'a Module,
        root: EntryId,
        encoding: Encoding,
        dwarf: &'a mut Dwarf,
        known: &'a mut Known,
    ) -> Result<Unit<'a>> {
        let info = &module.debug;
        let own = info.entry(root).ok_or_else(|| invalid("names a unit that is not there"))?;
        let files = Files::new(info, own.file, encoding, &mut dwarf.line_strings);
        let out = write::Unit::new(encoding, LineProgram::none());
        let (pending, elsewhere, ellipses) = Default::default();
        let mut unit = Unit {
            module,
            info,
            root,
            out,
            files,
            dwarf,
            known,
            pending,
            elsewhere,
            ellipses,
            has_thread_offsets: false,
        };
        let top = unit.out.root();
        unit.add_attributes(root, top)?;
        for (name, text) in [(DW_AT_name, unit.files.name), (DW_AT_comp_dir, unit.files.directory)] {
            let value = unit.string(text);
            unit.set(top, name, value);
        }
        for &child in info.children(root) {
            unit.demand(child)?;
        }
        Ok(unit)
    }

    pub fn finish(mut self) -> Result<write::Unit> {
        self.complete()?;
        for parent in std::mem::take(&mut self.ellipses) {
            self.out.add(parent, DW_TAG_unspecified_parameters);
        }
        self.out.line_program = self.files.program;
        Ok(self.out)
    }

    /// Gives all entries their attributes, and makes those that they refer to.
    pub fn complete(&mut self) -> Result<()> {
        loop {
            if let Some((entry, made)) = self.pending.pop_front() {
                self.add_attributes(entry, made)?;
            } else if let Some(entry) = self.elsewhere.pop() {
                self.demand(entry)?;
            } else {
                return Ok(());
            }
        }
    }

    pub fn top(&self) -> Made {
        Made { id: self.out.root(), depth: 0 }
    }

    #[inline]
    pub fn entry(&self, id: EntryId) -> Result<Entry> {
        self.info.entry(id).ok_or_else(|| invalid("names an entry that is not there"))
    }

    #[inline]
    fn find(&self, id: EntryId) -> Option<Made> {
        self.known.0.get(id.index())?.filter(|own| own.0 == self.root).map(|own| own.1)
    }

    /// The one entry of this unit that `id` is.
    #[inline]
    pub fn demand(&mut self, id: EntryId) -> Result<Made> {
        self.find(id).map_or_else(|| self.make(id), Ok)
    }

    fn make(&mut self, id: EntryId) -> Result<Made> {
        let mut missing = smallvec::SmallVec::<[EntryId; 4]>::new();
        let mut outer = self.top();
        let mut next = Some(id);
        while let Some(id) = next {
            let entry = self.entry(id)?;
            if let Some(made) = self.find(id).or((entry.tag == DW_TAG_compile_unit).then_some(outer)) {
                outer = made;
                break;
            } else if missing.len() > MAX_DEPTH as usize {
                return Err(too_deep());
            }
            missing.push(id);
            next = entry.parent;
        }
        for id in missing.into_iter().rev() {
            outer = self.find(id).map_or_else(|| self.add_with_children(id, outer), Ok)?;
        }
        Ok(outer)
    }

    /// Adds an entry with `tag` and nothing else.
    #[inline]
    pub fn add(&mut self, parent: Made, tag: DwTag) -> Result<Made> {
        if parent.depth >= MAX_DEPTH {
            return Err(too_deep());
        } else if tag == DW_TAG_null {
            return Err(invalid("has an entry with no tag"));
        }
        Ok(Made { id: self.out.add(parent.id, tag), depth: parent.depth + 1 })
    }

    fn add_with_children(&mut self, id: EntryId, parent: Made) -> Result<Made> {
        let first = self.add(parent, self.entry(id)?.tag)?;
        self.known.0[id.index()] = Some((self.root, first));
        let mut outers = smallvec::SmallVec::<[(EntryId, Made); 4]>::from_slice(&[(id, first)]);
        let mut budget = COPIES_PER_ENTRY * self.info.entry_count();
        while let Some((outer, made)) = outers.pop() {
            self.pending.push_back((outer, made.id));
            for &child in self.info.children(outer) {
                budget = budget.checked_sub(1).ok_or_else(|| invalid("has too many copies of an entry"))?;
                match self.entry(child)? {
                    Entry { tag, .. } if tag == DW_TAG_unspecified_parameters => self.ellipses.push(made.id),
                    Entry { parent: None, tag, .. } => outers.push((child, self.add(made, tag)?)),
                    Entry { parent, tag, .. } if parent == Some(outer) && self.find(child).is_none() => {
                        let inner = self.add(made, tag)?;
                        self.known.0[child.index()] = Some((self.root, inner));
                        outers.push((child, inner));
                    }
                    _ => self.elsewhere.push(child),
                }
            }
        }
        Ok(first)
    }

    #[inline]
    pub fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.out.get_mut(entry).set(name, value);
    }

    #[inline]
    pub fn file(&mut self, file: Option<EntryId>) -> AttributeValue {
        AttributeValue::FileIndex(Some(self.files.id(file, &mut self.dwarf.line_strings)))
    }

    fn string(&mut self, bytes: &[u8]) -> AttributeValue {
        match text(bytes) {
            short if short.len() < SHORT_STRING => AttributeValue::String(short.into()),
            long => AttributeValue::StringRef(self.dwarf.strings.add(long)),
        }
    }

    /// The expression for `ops`, unless it needs an address that the object cannot have.
    fn expression(&self, ops: &[Op]) -> Option<Expression> {
        let mut encoded = Encoded::default();
        Places::of_module(self.module, self.has_thread_offsets).push(&mut encoded, ops, &[])?;
        Some(locations::expression(encoded))
    }

    fn add_attributes(&mut self, id: EntryId, made: UnitEntryId) -> Result<()> {
        let Entry { file, line, .. } = self.entry(id)?;
        let attributes = self.info.attributes(id);
        self.out.get_mut(made).reserve(attributes.len() + if line == 0 { 0 } else { 2 });
        for &(name, value) in attributes {
            let value = match value {
                _ if [DW_AT_null, DW_AT_sibling].contains(&name) => return Err(invalid(format_args!("has {name}"))),
                Value::Flag => AttributeValue::FlagPresent,
                Value::Unsigned(number) => AttributeValue::Udata(number),
                Value::Signed(number) => AttributeValue::Sdata(number),
                Value::Text(run) => self.string(self.info.bytes(run)),
                Value::Block(run) => AttributeValue::Block(self.info.bytes(run).into()),
                Value::Entry(other) => AttributeValue::UnitRef(self.demand(other)?.id),
                Value::Expression(run) if let &[Op::Number(index)] = self.info.expression(run) => {
                    AttributeValue::Exprloc(spelled_out(index))
                }
                Value::Expression(run) => match self.expression(self.info.expression(run)) {
                    Some(expression) => AttributeValue::Exprloc(expression),
                    None => continue,
                },
            };
            self.set(made, name, value);
        }
        if line != 0 {
            let file = self.file(file);
            self.set(made, DW_AT_decl_file, file);
            self.set(made, DW_AT_decl_line, AttributeValue::Udata(line.into()));
        }
        Ok(())
    }
}
