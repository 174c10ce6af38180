//! Which functions an indirect branch may reach, in a module that tracks those. The others need no landing mark.

use super::Translator;
use super::attributes::Facts;
use super::function::Header;
use gisel::generic::{G_CALL, G_GLOBAL_VALUE};
use gisel::{Attributes, Definition, Function, Operand, Program, Protections, SymbolId, Traits};

/// The symbols that the bodies of `program` use other than as the callee of a direct call, if that matters to it.
pub fn addresses_in_bodies(program: &impl Program) -> Vec<SymbolId> {
    let module = program.module();
    let functions = || module.symbols().filter(|(_, symbol)| symbol.is_function());
    let mut taken = Vec::new();
    if module.protections.contains(Protections::BRANCHES) && functions().any(|(_, symbol)| symbol.is_internal()) {
        let mut read = program.bodies();
        let mut function = Function::default();
        for (id, _) in functions() {
            function.clear();
            // An error comes again when the body is compiled.
            if read(id, &mut function).is_ok() {
                add_addresses(&function, &mut taken);
            }
        }
    }
    taken
}

fn add_addresses(function: &Function, taken: &mut Vec<SymbolId>) {
    let address = |operand: &Operand| {
        let global = operand.value().and_then(|value| function.floating(value));
        let global = global.filter(|&inst| function.opcode(inst) == G_GLOBAL_VALUE);
        match global.map_or(*operand, |inst| function.operands(inst)[0]) {
            Operand::Symbol(symbol) => Some(symbol),
            _ => None,
        }
    };
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        let callees = usize::from(function.opcode(inst) == G_CALL);
        taken.extend(function.operands(inst).iter().skip(callees).filter_map(address));
    }
}

impl Translator {
    /// Marks the functions that say that they need no landing mark, and the internal ones whose address is neither
    /// among those `in_bodies` nor anywhere else in the module.
    pub fn mark_untracked_functions(&mut self, in_bodies: Vec<SymbolId>) {
        let module = &self.module;
        if !module.protections.contains(Protections::BRANCHES) {
            return;
        }
        let mut taken = in_bodies;
        taken.extend(module.constructors.iter().chain(&module.destructors).map(|&(_, function)| function));
        for (id, symbol) in module.symbols() {
            match &symbol.definition {
                Definition::Data(data) => taken.extend(data.relocations.iter().map(|address| address.symbol)),
                Definition::Alias(target, _) => taken.push(*target),
                _ => taken.extend((symbol.retained || symbol.traits.contains(Traits::USED)).then_some(id)),
            }
        }
        let mut is_address_taken = vec![false; module.symbols().len()];
        for id in taken {
            is_address_taken[id.index()] = true;
        }
        for ((id, symbol), header) in module.symbols().zip(&mut self.headers) {
            let Some(Header { attributes: own, .. }) = header else { continue };
            let is_only_called = symbol.is_internal() && !is_address_taken[id.index()];
            own.attributes.set(Attributes::UNTRACKED, is_only_called || own.facts.contains(Facts::UNTRACKED));
        }
    }
}
