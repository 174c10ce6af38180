//! Reads LLVM IR text, as clang 22 writes it, into gMIR.
//!
//! [`read`] parses everything but function bodies, whose ends it finds by searching for braces. A
//! [`Compiler`](gisel::Compiler) then reads each body on the thread that compiles it, in one pass over borrowed bytes.
//! `docs/llvm.md` says what becomes of each attribute, module flag and kind of metadata.
//! Instructions and intrinsics find their opcodes through the `llvm` names in the declarations.
//!
//! ```
//! let text = b"define float @f(float %x) {\n  %y = call float @llvm.tan.f32(float %x)\n  ret float %y\n}";
//! let module = gisel_llvm::read(text, &gisel::Vocabulary::default())?.into_module()?;
//! assert!(gisel::text::print(&module, &gisel::Vocabulary::default()).contains("%1:f32 = G_FTAN %0"));
//! # Ok::<(), gisel::Error>(())
//! ```

mod aggregate;
mod assembly;
mod atomic;
mod attributes;
mod body;
mod call;
mod constant;
mod control;
mod entities;
mod globals;
mod header;
mod instruction;
mod intrinsic;
mod memory;
mod metadata;
mod operand;
mod parameters;
mod settings;
mod shader;
mod special;
mod table;
mod types;
mod unwinding;
mod variable;
mod weights;

#[doc(hidden)]
pub use table::reference;

use gisel::text::Scanner;
use gisel::{BodyReader, Definition, Function, Module, Opcode, Program, Result, SymbolId, Vocabulary};
use rustc_hash::{FxHashMap, FxHashSet};

/// The threads for reading `text`. Less than 2 MiB is read sooner than another thread wakes up.
fn threads_for(text: &[u8]) -> gisel::Threads {
    gisel::Threads::when(text.len() >= 1 << 21)
}

/// A module whose function bodies are still text.
pub struct LlvmModule<'t> {
    text: Scanner<'t>,
    module: Module,
    types: types::Types<'t>,
    groups: FxHashMap<u64, attributes::Group>,
    /// What the text says of each function, by symbol.
    headers: Vec<Option<header::Header>>,
    /// The labels whose addresses are taken, by function.
    labels: FxHashMap<SymbolId, FxHashMap<Vec<u8>, SymbolId>>,
    opcodes: FxHashMap<&'static [u8], Opcode>,
    nodes: metadata::Index,
    settings: settings::Settings,
    /// Whether the triple is that of x86-64, or there is none.
    is_x86: bool,
    /// The comdats that the linker does not deduplicate.
    plain_groups: FxHashSet<Vec<u8>>,
    /// What the metadata of symbols asks for, until every symbol is declared.
    attachments: Vec<(SymbolId, metadata::Effect, Scanner<'t>)>,
}

/// Reads the symbols of `text`. The opcodes of `vocabulary` give the instructions and intrinsics their meaning.
///
/// Inside a rayon pool, it shares the work on a large text with the pool's threads.
pub fn read<'t>(text: &'t [u8], vocabulary: &Vocabulary) -> Result<LlvmModule<'t>> {
    let names = |opcode: Opcode| opcode.llvm_names().iter().map(move |name| (name.as_bytes(), opcode));
    let (module, types, groups, headers, labels, settings, plain_groups, attachments) = Default::default();
    let opcodes = vocabulary.opcodes().flat_map(names).collect();
    let text = Scanner::new(text)?;
    let entities::Found { entities, nodes, block_addresses } = entities::find(text)?;
    let mut reader = LlvmModule {
        text,
        module,
        types,
        groups,
        headers,
        labels,
        opcodes,
        nodes,
        settings,
        is_x86: true,
        plain_groups,
        attachments,
    };
    reader.read_entities(&entities, &block_addresses)?;
    Ok(reader)
}

/// The target triple that `text` names. It picks the vocabulary for [`read`].
pub fn triple(text: &[u8]) -> Result<Option<String>> {
    let (first, mut done) = (Scanner::new(text)?, 0);
    while let Some(at) = memchr::memmem::find(&text[done..], b"triple").map(|length| done + length) {
        let mut s = memchr::memrchr2(b'\n', b'\r', &text[..at]).map_or(first, |line| first.at(line));
        if s.keyword("target") && s.keyword("triple") && s.eat(b'=') {
            return Ok(Some(String::from_utf8_lossy(&s.string()?).into_owned()));
        }
        done = gisel::text::line_end(text, at);
    }
    Ok(None)
}

impl LlvmModule<'_> {
    /// Reads and verifies every body.
    pub fn into_module(self) -> Result<Module> {
        let (mut module, mut read) = (self.module.clone(), self.bodies());
        for (id, _) in self.module.symbols().filter(|(_, symbol)| matches!(symbol.definition, Definition::Deferred)) {
            let mut function = Function::default();
            read(id, &mut function)?;
            module[id].definition = Definition::Function(Box::new(function));
        }
        gisel::verify(&module).map(|()| module)
    }
}

impl Program for LlvmModule<'_> {
    fn module(&self) -> &Module {
        &self.module
    }

    fn size(&self, symbol: SymbolId) -> usize {
        self.headers.get(symbol.index()).and_then(Option::as_ref).map_or(0, |header| header.body.len())
    }

    fn bodies(&self) -> BodyReader<'_> {
        let mut scratch = body::Scratch::default();
        Box::new(move |id, function| body::read(self, id, function, &mut scratch))
    }
}
