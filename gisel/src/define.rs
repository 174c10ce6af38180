//! How functions from the builder enter a module: verified, in SSA form, and with their calls checked.
//!
//! The verifier checks a call against a signature that the module knows. Any other call stays open until its callee is
//! declared or defined, here or in a JIT, so the order of the definitions makes no difference.

use crate::optimize::ssa;
use crate::verify::Verifier;
use crate::{Definition, Error, Function, Inst, Module, OpenCall, Result, Signature, Symbol, SymbolId, prepare};
use smallvec::SmallVec;
use std::cell::Cell;

/// A function with fewer instructions than this leaves the memory of its checks to the thread's next one.
const FEW_INSTRUCTIONS: usize = 1 << 17;

thread_local! {
    static IDLE: Cell<Option<Box<(Verifier, ssa::Construction)>>> = const { Cell::new(None) };
}

impl Module {
    /// Verifies `function`, turns its variables into phis, and defines `name` as it.
    pub fn define(&mut self, name: impl AsRef<[u8]>, mut function: Function) -> Result<SymbolId> {
        let name = name.as_ref();
        let calls = self.finish(&mut function).map_err(|error| error.in_function(name))?;
        let id = self.declare(name);
        let signature = function.signature().filter(|_| !self.has_unchecked_calls);
        let (recursive, open): (Vec<_>, Vec<_>) =
            self.calls_left_open(id, &function, &calls).partition(|own| own.0 == id);
        if let Some(signature) = &signature
            && matches!(self[id].definition, Definition::Imported)
        {
            self.check_calls(id, signature)?;
            recursive.iter().try_for_each(|(_, call)| self.check_call(&self[id], signature, call))?;
        }
        self.define_as(name, Definition::Function(Box::new(function)))?;
        self.open_calls.remove(&id);
        for (callee, call) in open {
            self.open_calls.entry(callee).or_default().push(call);
        }
        let count = self.symbols().len();
        self.verified.resize(count, false);
        self.verified[id.index()] = true;
        Ok(id)
    }

    /// The symbol called `name`, as a function whose calls and whose definition must have `signature`.
    pub fn declare_function(&mut self, name: impl AsRef<[u8]>, signature: &Signature) -> Result<SymbolId> {
        let id = self.declare(name);
        self.check_calls(id, signature)?;
        self.open_calls.remove(&id);
        if self[id].signature().is_none() {
            self[id].declared = Some(Box::new(signature.clone()));
        }
        Ok(id)
    }

    /// Fails unless all that the module knows of the function `id`, and of its calls, suits `signature`.
    pub fn check_calls(&self, id: SymbolId, signature: &Signature) -> Result<()> {
        let symbol = &self[id];
        if let Some(known) = symbol.signature().filter(|known| known != signature) {
            return Err(symbol.error(Error::invalid, &format!("has both the signatures {known} and {signature}")));
        }
        self.open_calls.get(&id).into_iter().flatten().try_for_each(|call| self.check_call(symbol, signature, call))
    }

    fn check_call(&self, callee: &Symbol, signature: &Signature, call: &OpenCall) -> Result<()> {
        let checked = signature.check_call(callee.name(), &call.signature);
        checked.map_err(|error| error.at(call.location).in_function(self[call.caller].name()))
    }

    /// Verifies `function`, takes its variables away, and gives its calls.
    fn finish(&self, function: &mut Function) -> Result<SmallVec<[Inst; 8]>> {
        let mut memory = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let (verifier, construction) = &mut *memory;
        verifier.function(self, function)?;
        verifier.unused_floating(self, function)?;
        if prepare::has_variables(function) {
            let (cfg, dominators) = verifier.flow();
            prepare::variables(function, cfg, dominators, construction)?;
        }
        function.trim();
        let calls = verifier.calls[..].into();
        if function.inst_count() < FEW_INSTRUCTIONS {
            IDLE.try_with(|idle| idle.set(Some(memory))).ok();
        }
        Ok(calls)
    }

    /// Those `calls` of `function` that the verifier could not check, each with its callee.
    fn calls_left_open(
        &self,
        caller: SymbolId,
        function: &Function,
        calls: &[Inst],
    ) -> impl Iterator<Item = (SymbolId, OpenCall)> {
        let is_checked = !self.has_unchecked_calls && function.stage() < crate::Stage::Legalize;
        calls.iter().filter(move |_| is_checked).filter_map(move |&call| {
            let callee = function.named_callee(call).filter(|&callee| self[callee].signature().is_none())?;
            let (location, signature) = (function.location(call), function.signature_of_call(call));
            Some((callee, OpenCall { caller, location, signature }))
        })
    }
}
