//! What a compiler takes: a module, or a reader that gives its bodies one at a time.

use crate::{Error, Function, Module, Result, SymbolId};

/// Fills an empty function with the body of a symbol.
pub type BodyReader<'a> = Box<dyn FnMut(SymbolId, &mut Function) -> Result<()> + 'a>;

/// A module whose function bodies may still be text.
pub trait Program: Sync {
    /// The symbols.
    fn module(&self) -> &Module;

    /// A reader of bodies, for one thread.
    fn bodies(&self) -> BodyReader<'_>;

    /// A guess at the size of a body, in any unit. Threads take the large ones first, so that they end together.
    fn size(&self, symbol: SymbolId) -> usize {
        self.module().function(symbol).map_or(0, Function::inst_count)
    }

    /// Whether the body of a symbol is known to have passed the verifier.
    #[doc(hidden)]
    fn is_verified(&self, _: SymbolId) -> bool {
        false
    }
}

impl Program for Module {
    fn is_verified(&self, id: SymbolId) -> bool {
        self.verified.get(id.index()) == Some(&true)
    }

    fn module(&self) -> &Module {
        self
    }

    fn bodies(&self) -> BodyReader<'_> {
        Box::new(|id, function| {
            function.copy_from(self.function(id).ok_or_else(|| self[id].error(Error::invalid, "has no body"))?);
            Ok(())
        })
    }
}
