//! Parses LLVM bitcode, as LLVM 15 to 22 write it.
//!
//! Only this folder knows the records. It resolves their numbers, and hands the [translator](crate::translate) the same
//! things in the same order as the parser of text does. [`Parser::new`] reads everything but the instructions, which
//! are read for one function at a time, on any thread. A location is the offset of the byte in which a record starts.

mod attributes;
mod body;
mod codes;
mod constants;
mod initializer;
mod metadata;
mod module;
mod names;
mod outline;
mod prelude;
mod stream;
mod symbols;
mod types;

pub use body::Scratch;
pub use outline::{is_bitcode, triple};

use crate::translate::Translator;
use gisel::{Error, Function, Result, SymbolId, Vocabulary};
use std::borrow::Cow;

/// What a module defines so that the rest of it can refer to it by number.
#[derive(Default)]
struct Definitions<'t> {
    types: types::Types,
    attributes: attributes::Lists,
    constants: constants::Table,
    metadata: metadata::Table<'t>,
    intrinsics: Vec<Cow<'t, [u8]>>,
    bundle_tags: Vec<Vec<u8>>,
    sync_scopes: Vec<Vec<u8>>,
}

/// All that a constant may refer to.
#[derive(Clone, Copy)]
struct Scope<'m> {
    translator: &'m Translator,
    types: &'m types::Types,
    constants: constants::Constants<'m>,
}

impl Definitions<'_> {
    /// The scope outside functions.
    fn scope<'m>(&'m self, translator: &'m Translator) -> Scope<'m> {
        let global = &self.constants;
        let constants = constants::Constants { global, local: global, first_local: usize::MAX };
        Scope { translator, types: &self.types, constants }
    }
}

/// What is read with the body of a function.
struct Parts {
    span: stream::Span,
    prelude: prelude::Prelude,
    /// The numbers of its type, of its list of attributes and of its personality routine.
    ty: u64,
    attributes: u64,
    personality: Option<u64>,
}

/// A module whose symbols have been translated, and whose function bodies are still bits.
pub struct Parser<'t> {
    bytes: &'t [u8],
    shared: stream::Shared,
    definitions: Definitions<'t>,
    pub translator: Translator,
    /// The parts of each function, by symbol.
    functions: Vec<Option<Parts>>,
}

impl<'t> Parser<'t> {
    pub fn new(bytes: &'t [u8], vocabulary: &Vocabulary) -> Result<Parser<'t>> {
        let outline = outline::Outline::new(bytes)?;
        let mut translator = Translator::new(vocabulary);
        module::apply_settings(&outline, &mut translator)?;
        let definitions = Definitions::read(&outline, &translator)?;
        translator.apply_module_flags(&definitions)?;
        let mut parser = Parser { bytes, shared: Default::default(), definitions, translator, functions: Vec::new() };
        module::Symbols { outline: &outline, parser: &mut parser }.read()?;
        parser.translator.finish(&parser.definitions)?;
        if parser.translator.wants_debug_info() {
            parser.translator.add_debug_info(&parser.definitions);
        }
        Ok(Parser { shared: outline.shared, ..parser })
    }

    fn scope(&self) -> Scope<'_> {
        self.definitions.scope(&self.translator)
    }

    fn parts(&self, id: SymbolId) -> Option<&Parts> {
        self.functions.get(id.index())?.as_ref()
    }

    /// The length in bytes of the body of `id`.
    pub fn body_size(&self, id: SymbolId) -> usize {
        self.parts(id).map_or(0, |parts| parts.span.end - parts.span.start)
    }

    /// Fills the empty `function` with the body of `id`.
    pub fn body(&self, id: SymbolId, function: &mut Function, scratch: &mut Scratch) -> Result<()> {
        let parts = self.parts(id).ok_or_else(|| Error::invalid("this is no function"))?;
        body::parse(self, id, parts, function, scratch)
    }
}
