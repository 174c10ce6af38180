//! Hands the module to the translator in the order that its text would, so that both forms give the same object.

use super::attributes::Lists;
use super::codes::{block, constant, module as code};
use super::constants::{Constant, Contents as Stored};
use super::outline::{Outline, Record};
use super::prelude::Prelude;
use super::stream::{Span, damaged, text};
use super::symbols::{self, Places, alias, function, variable};
use super::types::Types;
use super::{Definitions, Parser, Parts, Scope, metadata, names};
use crate::translate::Translator;
use crate::translate::comdat::Selection;
use crate::translate::constant::Initializer;
use crate::translate::function::{Signature, is_intrinsic};
use crate::translate::nodes::Numbering;
use crate::translate::special::{List, ListKind, Role, Structor};
use crate::translate::symbol::{Declaration, Properties, object_name};
use crate::translate::variable::Contents;
use gisel::{Location, Result, SymbolId, Threads};
use std::borrow::Cow;

/// The size in bytes of the smallest file that takes longer to read than another thread takes to wake up.
const MIN_PARALLEL_SIZE: usize = 1 << 19;

/// The kinds of symbol, in the order in which the text lists them.
const ORDER: [u32; 4] = [code::VARIABLE, code::ALIAS, code::IFUNC, code::FUNCTION];

/// The record of a symbol, and its number among the values.
#[derive(Clone, Copy)]
struct Numbered<'a> {
    number: usize,
    record: Record<'a>,
}

/// What waits until every symbol is declared.
#[derive(Default)]
struct Declared<'a> {
    globals: Vec<(SymbolId, Declaration, Numbered<'a>)>,
    lists: Vec<(ListKind, Record<'a>)>,
    /// The blocks whose addresses the constants of functions take: the numbers of a function and of its block.
    block_addresses: Vec<(u64, u64, Location)>,
}

/// Takes the records that concern the whole module.
pub fn apply_settings(outline: &Outline, translator: &mut Translator) -> Result<()> {
    for record in outline.records() {
        match record.code {
            code::TRIPLE => translator.set_triple(&text(record.operands)),
            code::DATA_LAYOUT => translator.set_data_layout(&text(record.operands), record.at)?,
            code::SOURCE_NAME => translator.set_source(&text(record.operands)),
            code::ASSEMBLY => {
                let lines = text(record.operands);
                for line in lines.strip_suffix(b"\n").unwrap_or(&lines).split(|&byte| byte == b'\n') {
                    translator.add_assembly(line, record.at);
                }
            }
            code::COMDAT => {
                const ANY: u64 = 1;
                const NO_DEDUPLICATE: u64 = 4;
                let selection = match record.get(2) {
                    ANY => Selection::Any,
                    NO_DEDUPLICATE => Selection::All,
                    _ => Selection::BySize,
                };
                translator.add_comdat(outline.name(record)?, selection);
            }
            code::VERSION | code::SECTION | code::COLLECTOR | code::SYMBOL_OFFSET | code::HASH => {}
            _ if symbols::is_symbol(&record) => {}
            _ => return Err(damaged("a module has no such record", record.at)),
        }
    }
    Ok(())
}

impl<'t> Definitions<'t> {
    pub(super) fn read(outline: &Outline<'t>, translator: &Translator) -> Result<Definitions<'t>> {
        let types = Types::read(outline, translator.layout())?;
        let mut definitions = Definitions {
            attributes: Lists::read(outline, &types, translator)?,
            types,
            metadata: metadata::Table::read(outline)?,
            bundle_tags: outline.names_in(block::BUNDLE_TAGS)?,
            sync_scopes: outline.names_in(block::SYNC_SCOPES)?,
            ..Definitions::default()
        };
        for record in outline.records().filter(symbols::is_symbol) {
            definitions.constants.add_symbol(symbols::address_space(record), record.at);
        }
        for span in outline.spans_of(block::CONSTANTS) {
            definitions.constants.read(outline.open(span))?;
        }
        Ok(definitions)
    }
}

/// The reading of a module's symbols.
pub struct Symbols<'a, 't> {
    pub outline: &'a Outline<'t>,
    pub parser: &'a mut Parser<'t>,
}

impl<'a, 't> Symbols<'a, 't> {
    pub fn read(mut self) -> Result<()> {
        let places = Places::new(self.outline)?;
        let Declared { globals, lists, block_addresses } = self.declare(&places)?;
        self.declare_labels(block_addresses);
        let threads = Threads::when(self.outline.bytes.len() >= MIN_PARALLEL_SIZE);
        let scope = self.parser.scope();
        let contents = threads.map(&globals, |(_, _, own)| scope.contents(own.record));
        for ((id, declaration, own), contents) in globals.iter().zip(contents) {
            let properties = self.properties(&places, *own)?;
            let Parser { definitions, translator, .. } = self.parser;
            let number = if own.record.code == code::VARIABLE { own.record.get(variable::ATTRIBUTES) } else { 0 };
            let attributes = &definitions.attributes.get(number, own.record.at)?.function;
            translator.add_global(*id, declaration, contents?, attributes, properties);
        }
        for (kind, record) in lists {
            let list = self.parser.scope().list(kind, record)?;
            self.parser.translator.add_list(list);
        }
        Ok(())
    }

    fn declare(&mut self, places: &Places) -> Result<Declared<'a>> {
        let outline = self.outline;
        let mut declared = Declared::default();
        let mut bodies = outline.spans_of(block::FUNCTION);
        let mut unnamed = 0usize..;
        for kind in ORDER {
            let all = outline.records().filter(symbols::is_symbol).enumerate();
            for (number, record) in all.filter(|(_, record)| record.code == kind) {
                let name: Cow<[u8]> = match outline.name(record)? {
                    b"" => unnamed.next().unwrap_or_default().to_string().into_bytes().into(),
                    name => object_name(name.into()),
                };
                let own = Numbered { number, record };
                if kind != code::FUNCTION {
                    self.declare_global(&name, own, &mut declared)?;
                    continue;
                }
                let has_body = record.get(function::IS_DECLARATION) == 0;
                let body = has_body.then(|| bodies.next().ok_or_else(|| damaged("this has no body", record.at)));
                let outcome = self.declare_function(name.clone(), own, body.transpose()?, places, &mut declared);
                outcome.map_err(|error| error.in_function(&name))?;
            }
        }
        Ok(declared)
    }

    fn declare_global(&mut self, name: &[u8], own: Numbered<'a>, declared: &mut Declared<'a>) -> Result<()> {
        let declaration = symbols::declaration(own.record)?;
        match Role::of(name, &declaration, own.record.at)? {
            Some(Role::Data) => {
                let id = self.declare_symbol(name, &declaration, own)?;
                declared.globals.push((id, declaration, own));
            }
            Some(Role::List(kind)) => declared.lists.push((kind, own.record)),
            None => {}
        }
        Ok(())
    }

    fn declare_symbol(&mut self, name: &[u8], declaration: &Declaration, own: Numbered) -> Result<SymbolId> {
        let id = self.parser.translator.declare(name, declaration, own.record.at)?;
        self.parser.definitions.constants.set(own.number, Stored::Symbol(id));
        Ok(id)
    }

    fn properties(&self, places: &Places, own: Numbered) -> Result<Properties> {
        let metadata = &self.parser.definitions.metadata;
        let mut properties = places.properties(own.record)?;
        if let Some((pairs, at)) = metadata.attached.get(&(own.number as u64)) {
            properties.attachments = metadata.attachments(pairs, Numbering::default(), *at)?;
        }
        Ok(properties)
    }

    fn declare_intrinsic(&mut self, name: Cow<'t, [u8]>, own: Numbered) -> Result<()> {
        let Parser { definitions, translator, .. } = self.parser;
        let ty = definitions.types.function(own.record.get(symbols::TYPE), own.record.at)?;
        translator.declare_intrinsic(&name, definitions.types.extension(ty.result).cloned(), own.record.at)?;
        definitions.constants.set(own.number, Stored::Intrinsic(definitions.intrinsics.len() as u32));
        definitions.intrinsics.push(name);
        Ok(())
    }

    fn declare_function(
        &mut self,
        name: Cow<'t, [u8]>,
        own: Numbered,
        body: Option<Span>,
        places: &Places,
        declared: &mut Declared,
    ) -> Result<()> {
        if is_intrinsic(&name) {
            return self.declare_intrinsic(name, own);
        }
        let Record { at, .. } = own.record;
        let declaration = symbols::declaration(own.record)?;
        let id = self.declare_symbol(&name, &declaration, own)?;
        let mut properties = self.properties(places, own)?;
        let Parser { definitions, translator, functions, .. } = self.parser;
        let ty = own.record.get(symbols::TYPE);
        let list = own.record.get(function::ATTRIBUTES);
        if let Some(span) = body {
            let prelude = Prelude::read(self.outline, span, &mut definitions.metadata, &mut declared.block_addresses)?;
            properties.attachments = prelude.attachments(self.outline, &definitions.metadata)?;
            let personality = own.record.get(function::PERSONALITY).checked_sub(1);
            functions.resize_with(id.index(), || None);
            functions.push(Some(Parts { span, prelude, ty, attributes: list, personality }));
        }
        let list = definitions.attributes.get(list, at)?;
        let count = definitions.types.function(ty, at)?.parameters.len();
        let signature = Signature {
            convention: names::convention(own.record.get(function::CONVENTION), at)?,
            returns: list.returns,
            parameters: (0..count).map(|position| list.parameter(position)).collect(),
        };
        translator.add_function(id, &declaration, signature, list.function.clone(), properties, body.is_some())
    }

    /// Declares the blocks whose addresses the module's constants take, and those that are `listed`.
    fn declare_labels(&mut self, listed: Vec<(u64, u64, Location)>) {
        let Parser { definitions, translator, .. } = self.parser;
        let address = |own: Constant| match own.record()? {
            (constant::BLOCK_ADDRESS, &[_, function, block]) => Some((function, block, own.at)),
            _ => None,
        };
        for (function, block, at) in definitions.constants.iter().filter_map(address).chain(listed) {
            if let Some(Stored::Symbol(id)) = definitions.constants.get(function as usize).map(|own| own.contents) {
                translator.declare_label(id, &super::initializer::block_name(block), at);
            }
        }
    }
}

impl Scope<'_> {
    /// What the variable, the alias or the indirect function of `record` stands for.
    fn contents(&self, record: Record) -> Result<Contents> {
        let at = record.at;
        if record.code != code::VARIABLE {
            let address = self.sum(self.constant(record.get(alias::TARGET), at)?)?;
            return Contents::alias(address, record.code == code::IFUNC, at);
        }
        let ty = self.types.sized(record.get(symbols::TYPE), at)?;
        let mut initializer = Initializer::new(ty.clone(), record.get(variable::FLAGS) & 1 != 0);
        if let Some(id) = record.get(variable::INITIALIZER).checked_sub(1) {
            self.initializer(self.constant(id, at)?, ty, &mut initializer, 0)?;
        }
        Ok(Contents::Variable(initializer))
    }

    /// The members of the aggregate `id`. One of zeros has none.
    fn entries(&self, id: u64, at: Location) -> Result<&[u64]> {
        match self.constant(id, at)? {
            own if let Some((constant::AGGREGATE, members)) = own.record() => Ok(members),
            Constant { contents: Stored::Null | Stored::Undefined, .. } => Ok(&[]),
            _ => Err(damaged("this is no list", at)),
        }
    }

    fn structor(&self, id: u64, at: Location) -> Result<Structor> {
        let &[priority, function, ref key @ ..] = self.entries(id, at)? else { return Ok(Structor::default()) };
        let priority = if let Stored::Integer(number) = self.constant(priority, at)?.contents { number } else { 0 };
        let key = key.first().map(|&key| self.symbol(key, at)).transpose()?.flatten();
        Ok(Structor { priority, function: self.symbol(function, at)?, key })
    }

    fn list(&self, kind: ListKind, record: Record) -> Result<List> {
        let at = record.at;
        let id = record.get(variable::INITIALIZER).checked_sub(1);
        let entries = id.map(|id| self.entries(id, at)).transpose()?.unwrap_or_default().iter();
        let structors = || entries.clone().map(|&id| self.structor(id, at)).collect::<Result<_>>();
        let symbols = || entries.clone().filter_map(|&id| self.symbol(id, at).transpose()).collect::<Result<_>>();
        Ok(match kind {
            ListKind::Constructors => List::Constructors(structors()?),
            ListKind::Destructors => List::Destructors(structors()?),
            ListKind::Used => List::Used(symbols()?),
            ListKind::CompilerUsed => List::CompilerUsed(symbols()?),
        })
    }
}
