//! Reads LLVM IR, as text or as bitcode, into gMIR.
//!
//! [`read`] parses everything but function bodies. A [`Compiler`](gisel::Compiler) then reads each body on the thread
//! that compiles it, in one pass over borrowed bytes. A module gives the same object from either form.
//! `docs/llvm.md` says what becomes of each attribute, module flag and kind of metadata.
//! Instructions and intrinsics find their opcodes through the `llvm` names in the declarations.
//!
//! ```
//! let text = b"define float @f(float %x) {\n  %y = call float @llvm.tan.f32(float %x)\n  ret float %y\n}";
//! let module = gisel_llvm::read(text, &gisel::Vocabulary::default())?.into_module()?;
//! assert!(gisel::text::print(&module, &gisel::Vocabulary::default()).contains("%1:f32 = G_FTAN %0"));
//! # Ok::<(), gisel::Error>(())
//! ```

// `text` and `bitcode` parse, `translate` builds gMIR from what either has read, and `table` says what each name asks
// for.
mod bitcode;
mod table;
mod text;
mod translate;

pub use bitcode::is_bitcode;
#[doc(hidden)]
pub use table::reference;

use gisel::{BodyReader, Definition, Function, Module, Program, Result, SymbolId, Vocabulary};

/// A module whose function bodies have not been read yet.
pub struct LlvmModule<'t>(Parser<'t>);

enum Parser<'t> {
    Text(Box<text::Parser<'t>>),
    Bitcode(Box<bitcode::Parser<'t>>),
}

/// Reads the symbols of `input`, which is text or bitcode. The opcodes of `vocabulary` give the instructions and
/// intrinsics their meaning.
///
/// Inside a rayon pool, it shares the work on a large input with the pool's threads.
pub fn read<'t>(input: &'t [u8], vocabulary: &Vocabulary) -> Result<LlvmModule<'t>> {
    let mut module = LlvmModule(match is_bitcode(input) {
        true => Parser::Bitcode(Box::new(bitcode::Parser::new(input, vocabulary)?)),
        false => Parser::Text(Box::new(text::Parser::new(input, vocabulary)?)),
    });
    let addresses = translate::tracking::addresses_in_bodies(&module);
    match &mut module.0 {
        Parser::Text(parser) => parser.translator.mark_untracked_functions(addresses),
        Parser::Bitcode(parser) => parser.translator.mark_untracked_functions(addresses),
    }
    Ok(module)
}

/// The target triple that `input` names. It picks the vocabulary for [`read`].
pub fn triple(input: &[u8]) -> Result<Option<String>> {
    if is_bitcode(input) { bitcode::triple(input) } else { text::triple(input) }
}

impl LlvmModule<'_> {
    /// Has `optnone` hold even if every function has it. Otherwise such a module is taken for a debug build, which `-O2`
    /// optimizes.
    pub fn keep_optnone(&mut self) {
        match &mut self.0 {
            Parser::Text(parser) => parser.translator.keep_optnone(),
            Parser::Bitcode(parser) => parser.translator.keep_optnone(),
        }
    }

    /// Reads and verifies every body.
    pub fn into_module(self) -> Result<Module> {
        let mut module = self.module().clone();
        let mut read = self.bodies();
        for (id, _) in self.module().symbols().filter(|(_, symbol)| matches!(symbol.definition, Definition::Deferred)) {
            let mut function = Function::default();
            read(id, &mut function)?;
            module[id].definition = Definition::Function(Box::new(function));
        }
        gisel::verify(&module)?;
        Ok(module)
    }
}

impl Program for LlvmModule<'_> {
    fn module(&self) -> &Module {
        match &self.0 {
            Parser::Text(parser) => parser.translator.module(),
            Parser::Bitcode(parser) => parser.translator.module(),
        }
    }

    fn size(&self, symbol: SymbolId) -> usize {
        match &self.0 {
            Parser::Text(parser) => parser.body_size(symbol),
            Parser::Bitcode(parser) => parser.body_size(symbol),
        }
    }

    fn bodies(&self) -> BodyReader<'_> {
        match &self.0 {
            Parser::Text(parser) => {
                let mut scratch = text::Scratch::default();
                Box::new(move |id, function| parser.body(id, function, &mut scratch))
            }
            Parser::Bitcode(parser) => {
                let mut scratch = bitcode::Scratch::default();
                Box::new(move |id, function| parser.body(id, function, &mut scratch))
            }
        }
    }
}
