//! Parses LLVM IR text in one pass over borrowed bytes, with no tokens and no syntax tree.
//!
//! Only this folder knows the syntax. It resolves the text's names, and hands each thing to the
//! [translator](crate::translate) as soon as it has read it. [`Parser::new`] reads everything but the function bodies,
//! whose ends it finds by searching for braces, and the metadata, which is read when the translator asks for it.

mod attributes;
mod body;
mod constant;
mod debug;
mod entities;
mod function;
mod literal;
mod metadata;
mod module;
mod symbol;
mod tokens;
mod types;
mod variable;

pub use body::Scratch;

use crate::translate::Translator;
use crate::translate::nodes::Nodes;
use gisel::text::{Scanner, line_end};
use gisel::{Error, Function, Result, SymbolId, Threads, Vocabulary};
use rustc_hash::FxHashMap;

/// The size in bytes of the shortest text that takes longer to read than another thread takes to wake up.
const MIN_PARALLEL_TEXT: usize = 2 << 20;

fn threads_for(text: &[u8]) -> Threads {
    Threads::when(text.len() >= MIN_PARALLEL_TEXT)
}

/// What a text defines only so that the rest of it can use a name or a number.
struct Definitions<'t> {
    text: Scanner<'t>,
    types: types::NamedTypes<'t>,
    groups: FxHashMap<u64, attributes::Group>,
    nodes: metadata::Index,
    /// Those nodes, if the module has debug information.
    table: Nodes<'t>,
}

/// All that a type, a constant or an attribute may refer to.
#[derive(Clone, Copy)]
struct Scope<'m, 't> {
    definitions: &'m Definitions<'t>,
    translator: &'m Translator,
}

/// A module whose symbols have been translated, and whose function bodies are still text.
pub struct Parser<'t> {
    definitions: Definitions<'t>,
    pub translator: Translator,
    /// Where the parts of each function stand, by symbol.
    functions: Vec<Option<function::Parts>>,
}

impl<'t> Parser<'t> {
    pub fn new(text: &'t [u8], vocabulary: &Vocabulary) -> Result<Parser<'t>> {
        let text = Scanner::new(text)?;
        let entities::Found { entities, nodes, block_addresses } = entities::find(text)?;
        let definitions = Definitions {
            text,
            types: Default::default(),
            groups: FxHashMap::default(),
            nodes,
            table: Nodes::default(),
        };
        let mut parser = Parser { definitions, translator: Translator::new(vocabulary), functions: Vec::new() };
        parser.entities(&entities, &block_addresses)?;
        if parser.translator.wants_debug_info() {
            parser.definitions.table = parser.definitions.read_table()?;
            parser.translator.add_debug_info(&parser.definitions);
        }
        Ok(parser)
    }

    #[inline]
    fn scope(&self) -> Scope<'_, 't> {
        Scope { definitions: &self.definitions, translator: &self.translator }
    }

    fn parts(&self, id: SymbolId) -> Option<&function::Parts> {
        self.functions.get(id.index())?.as_ref()
    }

    /// The length in bytes of the body of `id`.
    pub fn body_size(&self, id: SymbolId) -> usize {
        self.parts(id).map_or(0, |parts| parts.body.len())
    }

    /// Fills the empty `function` with the body of `id`.
    pub fn body(&self, id: SymbolId, function: &mut Function, scratch: &mut Scratch<'t>) -> Result<()> {
        let parts = self.parts(id).ok_or_else(|| Error::invalid("this is no function"))?;
        body::parse(self.scope(), id, parts, function, scratch)
    }
}

/// The target triple that `text` names.
pub fn triple(text: &[u8]) -> Result<Option<String>> {
    let first = Scanner::new(text)?;
    let mut searched = 0;
    while let Some(distance) = memchr::memmem::find(&text[searched..], b"triple") {
        let at = searched + distance;
        let mut s = memchr::memrchr2(b'\n', b'\r', &text[..at]).map_or(first, |line| first.at(line));
        if s.keyword("target") && s.keyword("triple") && s.eat(b'=') {
            return Ok(Some(String::from_utf8_lossy(&s.string()?).into_owned()));
        }
        searched = line_end(text, at);
    }
    Ok(None)
}
