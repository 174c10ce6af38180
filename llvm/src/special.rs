//! The `llvm.*` variables and the named metadata that end up in the object: lists of constructors, and notes to the linker.

use crate::table::NAMED;
use crate::{LlvmModule, constant, metadata};
use gisel::native::Section;
use gisel::text::Scanner;
use gisel::{Align, Data, DataRelocation, DataType, Definition, Linkage, Result, SymbolId, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Variable {
    Constructors,
    Destructors,
    Used,
    /// It is a variable like any other.
    Data,
}

/// What named metadata does, given its operands.
pub type NamedEffect = for<'t> fn(&mut LlvmModule<'t>, &[Scanner<'t>]) -> Result<()>;

struct Entry {
    priority: u16,
    function: SymbolId,
    /// The symbol whose group it is kept or dropped with.
    key: Option<SymbolId>,
}

impl<'t> LlvmModule<'t> {
    /// Takes a special variable from its `global` or `constant` on, as far as its initializer goes.
    pub(crate) fn special_variable(&mut self, s: &mut Scanner<'t>, variable: Variable) -> Result<()> {
        if !s.keyword("global") {
            s.expect_keyword("constant")?;
        }
        self.types.parse(s)?;
        if constant::is_zeros(s) {
            return Ok(());
        }
        s.expect(b'[')?;
        if variable == Variable::Used {
            let mut used = Vec::new();
            s.list(b']', |s| self.typed_symbol(s).map(|symbol| used.extend(symbol)))?;
            for id in used {
                self.module[id].retained |=
                    !matches!(self.module[id].definition, Definition::Imported | Definition::Alias(..));
            }
            return Ok(());
        }
        let mut entries = Vec::new();
        s.list(b']', |s| self.entry(s).map(|entry| entries.push(entry)))?;
        // An entry with no function ends the list, and one whose key is elsewhere belongs to another module.
        let is_own =
            |entry: &Entry| entry.key.is_none_or(|key| !matches!(self.module[key].definition, Definition::Imported));
        let entries: Vec<Entry> = entries.into_iter().map_while(|entry| entry).filter(is_own).collect();
        let (list, array) = match variable {
            Variable::Constructors => (&mut self.module.constructors, ".init_array"),
            _ => (&mut self.module.destructors, ".fini_array"),
        };
        if entries.iter().all(|entry| entry.key.is_none()) {
            list.extend(entries.iter().map(|entry| (entry.priority, entry.function)));
            return Ok(());
        }
        // Only a variable can be in a group. All the entries become such, so that they keep their order.
        for (number, Entry { priority, function, key }) in entries.into_iter().enumerate() {
            let mut data = Data::new(Type::PTR, Vec::new());
            data.relocations.push(DataRelocation { offset: 0, size: 8, symbol: function, minus: None, addend: 0 });
            let id =
                self.add_section_data(format!("llvm{array}.{number}"), &Section::of_priority(array, priority), data)?;
            self.module[id].comdat = key.map(|key| self.module[key].name().into());
        }
        Ok(())
    }

    fn typed_symbol(&self, s: &mut Scanner) -> Result<Option<SymbolId>> {
        let ty = self.types.value(s)?;
        Ok(constant::address(self, s, ty, 0)?.symbol)
    }

    fn entry(&self, s: &mut Scanner) -> Result<Option<Entry>> {
        self.types.parse(s)?;
        if constant::is_zeros(s) {
            return Ok(None);
        }
        s.expect(b'{')?;
        s.expect_keyword("i32")?;
        let priority = u16::try_from(s.number::<i64>()?).unwrap_or(u16::MAX);
        s.expect(b',')?;
        let function = self.typed_symbol(s)?;
        let key = s.eat(b',').then(|| self.typed_symbol(s)).transpose()?.flatten();
        s.expect(b'}')?;
        Ok(function.map(|function| Entry { priority, function, key }))
    }

    fn add_section_data(&mut self, name: String, section: &[u8], data: Data) -> Result<SymbolId> {
        let id = self.module.define_data(name, data)?;
        self.module[id].linkage = Linkage::Private;
        self.module[id].section = Some(section.into());
        Ok(id)
    }

    /// Adds a section of `strings`, each with a NUL after it.
    fn add_strings(&mut self, section: &[u8], strings: Vec<Vec<u8>>) -> Result<()> {
        let bytes: Vec<u8> = strings.into_iter().flat_map(|string| string.into_iter().chain([0])).collect();
        if !bytes.is_empty() {
            let data = Data::new(DataType::array(Type::I8.into(), bytes.len() as u64), bytes);
            let id = self.add_section_data(format!("llvm{}", section.escape_ascii()), section, data)?;
            self.module[id].align = Some(Align::ONE);
        }
        Ok(())
    }

    /// The strings in all of `nodes`.
    fn strings(&self, nodes: &[Scanner<'t>]) -> Result<Vec<Vec<u8>>> {
        let operands = nodes.iter().map(|&node| self.operands(node)).collect::<Result<Vec<_>>>()?;
        operands.into_iter().flatten().map(metadata::string).collect()
    }

    pub(crate) fn read_named_metadata(&mut self) -> Result<()> {
        for (name, start, tuple) in self.named_nodes()? {
            if let Some(effect) = NAMED.effect_if_known(&name, &start)? {
                effect(self, &self.operands(tuple)?)?;
            }
        }
        Ok(())
    }
}

pub fn dependent_libraries<'t>(m: &mut LlvmModule<'t>, nodes: &[Scanner<'t>]) -> Result<()> {
    m.add_strings(Section::DEPENDENT_LIBRARIES, m.strings(nodes)?)
}

pub fn linker_options<'t>(m: &mut LlvmModule<'t>, nodes: &[Scanner<'t>]) -> Result<()> {
    m.add_strings(Section::LINKER_OPTIONS, m.strings(nodes)?)
}

pub fn command_line<'t>(m: &mut LlvmModule<'t>, nodes: &[Scanner<'t>]) -> Result<()> {
    m.add_strings(Section::COMMAND_LINE, [vec![Vec::new()], m.strings(nodes)?].concat())
}
