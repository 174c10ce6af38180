//! Which definitions of a module are needed: those that something outside may use, and all that those refer to.

use crate::debug::Op;
use crate::{Base, Definition, Function, Module, Operand, Symbol, SymbolId, Traits, generic};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::LazyLock;

pub(super) struct Reach<'m> {
    module: &'m Module,
    is_reached: Vec<bool>,
    /// Whether something other than a function refers to each symbol.
    pub is_anchored: Vec<bool>,
    /// The members of each group that has not been reached. A linker keeps or drops those together.
    groups: FxHashMap<&'m [u8], Vec<SymbolId>>,
    pending: Vec<SymbolId>,
}

impl<'m> Reach<'m> {
    /// Reaches what must stay in any case, and hands each function among that to `found`.
    pub fn new(module: &'m Module, discards_data: bool, found: impl FnMut(SymbolId)) -> Reach<'m> {
        let none = vec![false; module.symbols().len()];
        let mut reach = Reach {
            module,
            is_reached: none.clone(),
            is_anchored: none,
            groups: FxHashMap::default(),
            pending: Vec::new(),
        };
        for (id, symbol) in module.symbols() {
            if let Some(group) = &symbol.comdat {
                reach.groups.entry(group).or_default().push(id);
            }
            if !is_discardable(symbol, discards_data) {
                reach.anchor(id);
            }
        }
        let named = module.assembly.iter().flat_map(|(text, _)| named_in(module, text));
        for id in module.constructors.iter().chain(&module.destructors).map(|own| own.1).chain(named) {
            reach.anchor(id);
        }
        reach.extend(&[], found);
        reach
    }

    fn anchor(&mut self, id: SymbolId) {
        self.is_anchored[id.index()] = true;
        self.pending.push(id);
    }

    /// Reaches `ids`, and hands each function that it had not reached before to `found`.
    pub fn extend(&mut self, ids: &[SymbolId], mut found: impl FnMut(SymbolId)) {
        self.pending.extend(ids.iter().filter(|id| !self.is_reached[id.index()]));
        while let Some(id) = self.pending.pop() {
            if std::mem::replace(&mut self.is_reached[id.index()], true) {
                continue;
            }
            let symbol = &self.module[id];
            let group = symbol.comdat.as_deref().and_then(|group| self.groups.remove(group));
            group.filter(|members| members.len() > 1).into_iter().flatten().for_each(|member| self.anchor(member));
            symbol.associated.into_iter().for_each(|partner| self.anchor(partner));
            match &symbol.definition {
                Definition::Data(data) => {
                    data.relocations
                        .iter()
                        .flat_map(|own| [Some(own.symbol), own.minus])
                        .flatten()
                        .for_each(|id| self.anchor(id));
                }
                Definition::Alias(target, _) => self.anchor(*target),
                _ if symbol.is_function() || symbol.traits.contains(Traits::AVAILABLE) => found(id),
                _ => {}
            }
        }
    }

    /// The definitions that it has not reached.
    pub fn rest(&self) -> impl Iterator<Item = SymbolId> {
        let is_left = |(id, symbol): &(SymbolId, &Symbol)| {
            !self.is_reached[id.index()] && !matches!(symbol.definition, Definition::Imported)
        };
        self.module.symbols().filter(is_left).map(|own| own.0)
    }
}

fn is_discardable(symbol: &Symbol, discards_data: bool) -> bool {
    let is_own =
        symbol.is_internal() && !is_library_routine(symbol.name()) || symbol.traits.contains(Traits::DISCARDABLE);
    let is_unseen = !(symbol.retained || symbol.traits.contains(Traits::USED) || symbol.associated.is_some());
    match &symbol.definition {
        Definition::Imported => true,
        Definition::Label => false,
        // The linker or the program may find data by its section, and a label in data needs its function.
        Definition::Data(_) => is_own && is_unseen && discards_data && symbol.section.is_none(),
        Definition::Function(function) if !function.labels.is_empty() => false,
        _ => is_own && is_unseen && symbol.shader().entry.is_none(),
    }
}

/// Whether the legalizer may come to call a routine that is called `name`.
fn is_library_routine(name: &[u8]) -> bool {
    /// The names of the C library's routines, and how those of the compiler's own start.
    static ROUTINES: LazyLock<(FxHashSet<Vec<u8>>, Vec<&str>)> = LazyLock::new(|| {
        let math = generic::all().filter_map(|opcode| opcode.declaration().libm);
        let math = math.flat_map(|stem| ["", "f", "l", "f128"].map(|suffix| [stem, suffix].concat()));
        let own = generic::all().filter_map(|opcode| opcode.declaration().runtime?.split('{').next());
        (math.chain(["memcpy", "memmove", "memset"].map(String::from)).map(String::into_bytes).collect(), own.collect())
    });
    ROUTINES.0.contains(name)
        || name.starts_with(b"__") && ROUTINES.1.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// The symbols whose names are words of `text`, which is assembly or the name of a routine.
fn named_in(module: &Module, text: &str) -> impl Iterator<Item = SymbolId> {
    let is_separator = |c: char| !(c.is_alphanumeric() || "_.$".contains(c));
    let words = text.split(is_separator).flat_map(|word| [word, word.trim_start_matches('$')]);
    words.chain(text.split('"')).filter_map(|word| module.find(word))
}

/// Adds the symbols that `function` refers to, or has referred to, to `ids`.
pub(super) fn add_references(module: &Module, function: &Function, ids: &mut Vec<SymbolId>) {
    let symbol = |operand: &Operand| match *operand {
        Operand::Symbol(id) => Some(id),
        Operand::Address(address) if let Base::Symbol(id) = address.base() => Some(id),
        _ => None,
    };
    // The verifier has not looked at a floating instruction that nothing uses.
    ids.extend(function.pool.iter().filter_map(symbol).filter(|id| id.index() < module.symbols().len()));
    add_names(module, function, ids);
}

/// The same for those that it refers to outside its operands.
pub(super) fn add_names(module: &Module, function: &Function, ids: &mut Vec<SymbolId>) {
    ids.extend(function.externals.iter().flat_map(|text| named_in(module, text)));
    let ops = function.debug.iter().flat_map(|body| &body.bindings).flat_map(|binding| &binding.ops);
    let described = ops.filter_map(|op| if let Op::Symbol(id) = *op { Some(id) } else { None });
    ids.extend(described.filter(|id| id.index() < module.symbols().len()));
}
