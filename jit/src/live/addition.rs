//! Adds a module to a JIT. All that can fail comes first, so an error leaves the JIT as it was.

use super::entry::Entry;
use super::symbols::{Meaning, SymbolKey, UnitKey};
use super::{Hold, State};
use crate::failure;
use crate::link::{self, Linked, Placing};
use crate::scope::{Binding, Scope};
use crate::writer::Context;
use gisel::native::{Image, Reference};
use gisel::{Align, Definition, Linkage, Result, SymbolId, Type};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// The alignment of an entry, which is all that the address of a function with one has.
const ENTRY_ALIGN: Align = Align::of(Type::I128);

/// How the functions of a new module are called.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    Direct,
    /// Each that is not internal gets an entry, so that it can be redefined.
    ThroughEntries,
}

/// What a module's own definition is to the JIT.
#[derive(Clone, Copy)]
enum Role {
    Internal,
    /// A new name for an address.
    Fixed,
    /// A new function with an entry.
    New,
    /// New code for a function that has an entry.
    Redefinition(SymbolKey),
}

/// The symbols whose addresses the module relates to others, so that an entry cannot stand for them.
fn anchored(image: &Image) -> FxHashSet<SymbolId> {
    let aliased = image.module().symbols().filter_map(|(_, symbol)| match symbol.definition {
        Definition::Alias(target, _) if !symbol.indirect => Some(target),
        _ => None,
    });
    let addresses = image.program_sections().iter().flat_map(|section| &section.addresses);
    aliased.chain(addresses.filter_map(|own| Some([own.symbol, own.minus?])).flatten()).collect()
}

impl State {
    pub fn add(&mut self, image: &Image, calls: Calls, placing: Placing) -> Result<()> {
        let machine = self.machine;
        if image.architecture() != machine.architecture {
            let (own, other) = (machine.architecture, image.architecture());
            return Err(failure(format!("this linker is for {own:?}, not {other:?}")));
        }
        let mut scope = Scope::default();
        let roles = self.roles(image, calls, &mut scope)?;
        let new = || roles.iter().filter(|own| matches!(own.1, Role::New)).map(|own| own.0);
        let names: Vec<&[u8]> = new().map(|id| image.module()[id].name()).collect();
        let entries = Entry::several(machine, &names, self.tools)?;
        scope.symbols.extend(new().zip(entries.iter().map(|entry| Binding::Entry(entry.address()))));
        let named = self.named(image, &mut scope);
        let linked =
            link::link(Context { machine, imports: &self.imports, scope: &scope }, image, placing, self.tools)?;
        self.commit(linked, &roles, entries, &named);
        Ok(())
    }

    /// The role of each definition. It enters in `scope` the symbols of the module that the JIT has already.
    fn roles(&self, image: &Image, calls: Calls, scope: &mut Scope) -> Result<Vec<(SymbolId, Role)>> {
        let module = image.module();
        let anchored = if calls == Calls::Direct { FxHashSet::default() } else { anchored(image) };
        let mut roles = Vec::new();
        for (id, symbol) in module.symbols().filter(|(_, symbol)| symbol.linkage != Linkage::Private) {
            let known = self.symbols.find(symbol.name()).filter(|_| !symbol.is_internal());
            let binding = known.and_then(|key| self.symbols[key].binding());
            let gives_way = matches!(symbol.linkage, Linkage::Weak | Linkage::Common) && binding.is_some();
            let Some(placement) = image.placement(id).filter(|_| !gives_way) else {
                if let Some((key, binding)) = known.zip(binding) {
                    self.symbols.signature(key).iter().try_for_each(|signature| module.check_calls(id, signature))?;
                    if matches!(binding, Binding::ThreadLocal(_)) != symbol.thread_local {
                        return Err(symbol.error(failure, "is thread-local in one module, and not in another"));
                    }
                    scope.symbols.insert(id, binding);
                }
                continue;
            };
            let has_entry = calls == Calls::ThroughEntries
                && symbol.is_function()
                && placement.prefix == 0
                && !placement.is_inlined
                && symbol.align <= Some(ENTRY_ALIGN)
                && !anchored.contains(&id);
            let role = match known {
                None if symbol.is_internal() => Role::Internal,
                None if has_entry => Role::New,
                None => Role::Fixed,
                Some(key) => {
                    self.check_replaceable(key, placement.signature.as_ref()).map_err(|own| own.at(symbol.location))?;
                    let entry = self.symbols[key].entry().filter(|_| has_entry).ok_or_else(|| {
                        symbol.error(failure, "is a function that can be redefined, and this definition is not")
                    })?;
                    scope.symbols.insert(id, Binding::Entry(entry.address()));
                    Role::Redefinition(key)
                }
            };
            roles.push((id, role));
        }
        Ok(roles)
    }

    /// The names in `scope` that the module refers to. It first adds the routines that the JIT has.
    fn named<'a>(&self, image: &'a Image, scope: &mut Scope<'a>) -> Vec<&'a [u8]> {
        let mut ids = Vec::new();
        for section in image.program_sections() {
            ids.extend(section.addresses.iter().flat_map(|own| [Some(own.symbol), own.minus]).flatten());
            for relocation in &section.contents.relocations {
                match &relocation.target {
                    Reference::Symbol(id) | Reference::Pointer(id) => ids.push(*id),
                    Reference::External(name) => {
                        let binding = self.symbols.find(name.as_bytes()).and_then(|key| self.symbols[key].binding());
                        scope.routines.extend(binding.map(|binding| (&**name, binding)));
                    }
                    Reference::Place(_) => {}
                }
            }
        }
        let symbols = ids.into_iter().filter(|id| scope.symbols.contains_key(id));
        symbols.map(|id| image.module()[id].name()).chain(scope.routines.keys().map(|name| name.as_bytes())).collect()
    }

    fn commit(&mut self, linked: Linked, roles: &[(SymbolId, Role)], entries: Vec<Entry>, named: &[&[u8]]) {
        let Linked { resident, startup, layout, addresses } = linked;
        let image = layout.image;
        let template = resident.extras.as_ref().and_then(|extras| extras.thread_locals.as_ref());
        let template = template.map_or(0, |template| Arc::as_ptr(template).expose_provenance());
        let unit = self.add_unit(resident);
        // This hold lasts until the end of the addition, and for a module with constructors or destructors for ever.
        self.units[unit as usize].holders += 1;

        let definition = |id: SymbolId| {
            let signature = image.placement(id).and_then(|placement| placement.signature.as_ref());
            (addresses.of_definition(&layout, id).unwrap_or_default(), signature)
        };
        let mut entries = entries.into_iter();
        for &(id, role) in roles {
            let (symbol, (address, signature)) = (&image.module()[id], definition(id));
            let meaning = match role {
                Role::Redefinition(_) => continue,
                Role::Internal => {
                    if !symbol.thread_local {
                        self.add_internal(symbol.name(), unit, address);
                    }
                    continue;
                }
                Role::New => {
                    let entry = entries.next().expect("each new function has an entry");
                    entry.point_at(address);
                    Meaning::Function(entry)
                }
                Role::Fixed if symbol.thread_local => {
                    let offset = address - addresses.of(&layout, layout.thread_data.start);
                    Meaning::ThreadLocal(Box::new([template, offset]))
                }
                Role::Fixed => Meaning::Fixed(address),
            };
            let key = self.add_symbol(symbol.name(), meaning, unit);
            signature.iter().for_each(|signature| self.symbols.set_signature(key, signature));
        }
        let hold = |key: SymbolKey| match self.symbols[key].entry() {
            Some(_) => Hold::Entry(key),
            None => Hold::Unit(self.symbols[key].unit),
        };
        self.set_holds(unit, named.iter().filter_map(|name| self.symbols.find(name)).map(hold).collect());

        // Other threads may call the new code from here on, so all that it needs is in place. A function that was
        // removed gets its name back first, since retiring its last caller would take it away.
        let redefined = || {
            roles
                .iter()
                .filter_map(|&(id, role)| if let Role::Redefinition(key) = role { Some((id, key)) } else { None })
        };
        redefined().for_each(|(_, key)| self.symbols[key].set_removed(false));
        for (id, key) in redefined() {
            let (address, signature) = definition(id);
            self.define(key, unit, address, signature);
        }
        match startup {
            Some(startup) => self.uninitialized.push_back(startup),
            None => self.release(Hold::Unit(unit)),
        }
    }

    fn add_internal(&mut self, name: &[u8], unit: UnitKey, address: usize) {
        self.internals.insert(name.into(), (unit, address));
        self.internal_names.entry(unit).or_default().push(name.into());
    }
}
