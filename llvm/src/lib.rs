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

// `text` parses, `translate` builds gMIR from what any parser has read, and `table` says what each name asks for.
mod table;
mod text;
mod translate;

#[doc(hidden)]
pub use table::reference;

use gisel::{BodyReader, Definition, Function, Module, Program, Result, SymbolId, Vocabulary};

/// A module whose function bodies are still text.
pub struct LlvmModule<'t>(text::Parser<'t>);

/// Reads the symbols of `text`. The opcodes of `vocabulary` give the instructions and intrinsics their meaning.
///
/// Inside a rayon pool, it shares the work on a large text with the pool's threads.
pub fn read<'t>(text: &'t [u8], vocabulary: &Vocabulary) -> Result<LlvmModule<'t>> {
    text::Parser::new(text, vocabulary).map(LlvmModule)
}

/// The target triple that `text` names. It picks the vocabulary for [`read`].
pub fn triple(text: &[u8]) -> Result<Option<String>> {
    text::triple(text)
}

impl LlvmModule<'_> {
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
        self.0.module()
    }

    fn size(&self, symbol: SymbolId) -> usize {
        self.0.body_size(symbol)
    }

    fn bodies(&self) -> BodyReader<'_> {
        let mut scratch = text::Scratch::default();
        Box::new(move |id, function| self.0.body(id, function, &mut scratch))
    }
}
