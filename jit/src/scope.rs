//! The symbols of a JIT that a new module refers to. They come ahead of its own definitions and of all libraries.

use gisel::SymbolId;
use gisel::native::Reference;
use rustc_hash::FxHashMap;

/// What such a symbol is.
#[derive(Clone, Copy)]
pub enum Binding {
    /// The entry of a function that can be redefined.
    Entry(usize),
    /// Any other address.
    Fixed(usize),
    /// The two words that `__tls_get_addr` takes for a thread-local variable.
    ThreadLocal([usize; 2]),
}

#[derive(Default)]
pub struct Scope<'a> {
    pub symbols: FxHashMap<SymbolId, Binding>,
    /// Those that the module calls by name, as it does the routines of libraries.
    pub routines: FxHashMap<&'a str, Binding>,
}

impl Scope<'_> {
    pub fn get(&self, target: &Reference) -> Option<Binding> {
        match target {
            Reference::Symbol(id) | Reference::Pointer(id) => self.symbols.get(id).copied(),
            Reference::External(name) => self.routines.get(&**name).copied(),
            Reference::Place(_) => None,
        }
    }

    /// Whether all the entries are nearer than `reach` to all the `size` bytes from `start` on.
    pub fn is_within(&self, reach: usize, start: usize, size: usize) -> bool {
        let is_near = |binding: &Binding| !matches!(*binding, Binding::Entry(at) if at.abs_diff(start) + size >= reach);
        self.symbols.values().chain(self.routines.values()).all(is_near)
    }
}
