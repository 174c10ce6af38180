//! The `llvm.*` variables and the named metadata that end up in the object: lists of constructors, and notes to the
//! linker.

use super::Translator;
use super::metadata::{Metadata, Node};
use super::symbol::Declaration;
use crate::table::SPECIAL;
use gisel::native::Section;
use gisel::{Align, Data, DataRelocation, DataType, Definition, Linkage, Location, Result, SymbolId, Traits, Type};
use rustc_hash::FxHashSet;

/// What a global variable is for.
#[derive(Clone, Copy)]
pub enum Role {
    /// It is a variable like any other.
    Data,
    List(ListKind),
}

#[derive(Clone, Copy)]
pub enum ListKind {
    Constructors,
    Destructors,
    Used,
    CompilerUsed,
}

impl Role {
    /// The role of the variable `name`. One that has none is left out.
    pub fn of(name: &[u8], declaration: &Declaration, at: Location) -> Result<Option<Role>> {
        let is_special = declaration.appending || SPECIAL.row(name).is_some();
        if is_special { SPECIAL.effect(name, at) } else { Ok(Some(Role::Data)) }
    }
}

/// An entry of the list of constructors or of destructors. LLVM calls either a structor.
#[derive(Default)]
pub struct Structor {
    pub priority: i64,
    /// An entry with no function ends the list.
    pub function: Option<SymbolId>,
    /// The symbol whose group it is kept or dropped with.
    pub key: Option<SymbolId>,
}

/// The contents of a variable that is a list of symbols.
pub enum List {
    Constructors(Vec<Structor>),
    Destructors(Vec<Structor>),
    Used(Vec<SymbolId>),
    CompilerUsed(Vec<SymbolId>),
}

impl Translator {
    pub fn set_source(&mut self, path: &[u8]) {
        self.module.source = Some(path.into());
    }

    pub fn add_list(&mut self, list: List) {
        self.lists.push(list);
    }

    pub(super) fn apply_list(&mut self, list: List) -> Result<()> {
        match list {
            List::Constructors(entries) => {
                let plain = self.place_structors(&entries, ".init_array")?;
                self.module.constructors.extend(plain);
            }
            List::Destructors(entries) => {
                let plain = self.place_structors(&entries, ".fini_array")?;
                self.module.destructors.extend(plain);
            }
            List::CompilerUsed(symbols) => symbols.into_iter().for_each(|id| self.module[id].traits |= Traits::USED),
            List::Used(symbols) => {
                for id in symbols {
                    let symbol = &mut self.module[id];
                    symbol.retained |= !matches!(symbol.definition, Definition::Imported | Definition::Alias(..));
                    symbol.traits.set(Traits::USED, !symbol.retained);
                }
            }
        }
        Ok(())
    }

    /// Gives the entries for the module's own list. If any has a key, all become variables in the section `array`
    /// instead: only a variable can be in a group, and the entries must keep their order.
    fn place_structors(&mut self, entries: &[Structor], array: &str) -> Result<Vec<(u16, SymbolId)>> {
        let mut own = Vec::new();
        for &Structor { priority, function, key } in entries {
            let Some(function) = function else { break };
            // An entry whose key is defined elsewhere belongs to that module.
            if key.is_none_or(|key| !matches!(self.module[key].definition, Definition::Imported)) {
                own.push((u16::try_from(priority).unwrap_or(u16::MAX), function, key));
            }
        }
        if own.iter().all(|(.., key)| key.is_none()) {
            return Ok(own.into_iter().map(|(priority, function, _)| (priority, function)).collect());
        }
        for (number, (priority, function, key)) in own.into_iter().enumerate() {
            let mut data = Data::new(Type::PTR, Vec::new());
            let size = Type::PTR.bytes() as u8;
            data.relocations.push(DataRelocation { offset: 0, size, symbol: function, minus: None, addend: 0 });
            let section = Section::of_priority(array, priority);
            let id = self.add_section_data(format!("llvm{array}.{number}"), &section, data)?;
            self.module[id].comdat = key.map(|key| self.module[key].name().into());
        }
        Ok(Vec::new())
    }

    fn add_section_data(&mut self, name: String, section: &[u8], data: Data) -> Result<SymbolId> {
        let id = self.module.define_data(name, data)?;
        self.module[id].linkage = Linkage::Private;
        self.module[id].section = Some(section.into());
        Ok(id)
    }

    /// Adds a section that holds `bytes`, unless there are none.
    fn add_section(&mut self, section: &[u8], bytes: Vec<u8>) -> Result<()> {
        if !bytes.is_empty() {
            let data = Data::new(DataType::array(Type::I8.into(), bytes.len() as u64), bytes);
            let id = self.add_section_data(format!("llvm{}", section.escape_ascii()), section, data)?;
            self.module[id].align = Some(Align::ONE);
        }
        Ok(())
    }
}

/// The strings in all of `tuples`, each with a NUL after it.
fn strings(metadata: &dyn Metadata, tuples: &[Node]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for &tuple in tuples {
        for operand in metadata.operands(tuple)? {
            bytes.extend(metadata.string(operand)?);
            bytes.push(0);
        }
    }
    Ok(bytes)
}

pub fn dependent_libraries(translator: &mut Translator, metadata: &dyn Metadata, tuples: &[Node]) -> Result<()> {
    translator.add_section(Section::DEPENDENT_LIBRARIES, strings(metadata, tuples)?)
}

pub fn linker_options(translator: &mut Translator, metadata: &dyn Metadata, tuples: &[Node]) -> Result<()> {
    translator.add_section(Section::LINKER_OPTIONS, strings(metadata, tuples)?)
}

/// A module that was linked from many repeats the same few tools.
pub fn producers(translator: &mut Translator, metadata: &dyn Metadata, tuples: &[Node]) -> Result<()> {
    let mut seen = FxHashSet::default();
    for &tuple in tuples {
        let producer = metadata.string(metadata.operand(tuple, 0, "the name of a tool")?)?;
        if seen.insert(producer.clone()) {
            translator.module.producers.push(producer.into());
        }
    }
    Ok(())
}

/// The section starts with an empty string.
pub fn command_line(translator: &mut Translator, metadata: &dyn Metadata, tuples: &[Node]) -> Result<()> {
    translator.add_section(Section::COMMAND_LINE, [vec![0], strings(metadata, tuples)?].concat())
}
