//! The contents of a JIT, and what keeps each part of them alive.
//!
//! A *unit* is a linked module or a thunk. It is held by each symbol that it defines, and by each later unit that has the
//! address of something in it. Calls of a function that can be redefined hold only its entry, so no cycle outlives the
//! names. A unit that nothing holds is *retired*, and is freed once [no thread can be in it](epochs).

mod addition;
mod entry;
pub mod epochs;
pub mod lazy;
mod symbols;

pub use addition::Calls;

use crate::code::Table;
use crate::imports::Imports;
use crate::link::Resident;
use crate::memory::arena;
use crate::scope::Binding;
use crate::startup::Startup;
use crate::target::Machine;
use crate::tools::Tools;
use crate::{Runtime, failure};
use entry::Entry;
use epochs::Retired;
use gisel::{Error, Result, Signature, TrapCode};
use rustc_hash::FxHashMap;
use slab::Slab;
use std::collections::VecDeque;
use symbols::{Meaning, SymbolKey, Symbols, UnitKey};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hold {
    Entry(SymbolKey),
    Unit(UnitKey),
}

struct Unit {
    resident: Resident,
    holders: u32,
    holds: Box<[Hold]>,
}

/// What no new call can reach.
pub enum Garbage {
    Unit(Resident, Option<lazy::Ticket>),
    Entry(Entry),
}

pub struct State {
    pub machine: &'static Machine,
    pub tools: Tools,
    symbols: Symbols,
    units: Slab<Unit>,
    /// The unit and the address of the latest internal symbol of each name, and the names of each unit's. They do not
    /// hold it.
    internals: FxHashMap<Box<[u8]>, (UnitKey, usize)>,
    internal_names: FxHashMap<UnitKey, Vec<Box<[u8]>>>,
    /// The thunks that compile a function at its first call.
    tickets: FxHashMap<UnitKey, lazy::Ticket>,
    pub retired: Retired<Garbage>,
    /// The modules whose constructors are still to run, and those that have been initialized.
    pub uninitialized: VecDeque<Startup>,
    pub initialized: Vec<Startup>,
    /// Why a function could not be compiled at its first call.
    pub lazy_error: Option<Error>,
    /// These go last, since the code may need the libraries.
    pub imports: Imports,
}

fn name_error(name: &[u8], problem: &str) -> Error {
    failure(format!("`{}` {problem}", String::from_utf8_lossy(name)))
}

impl State {
    pub fn new(machine: &'static Machine, imports: Imports, tools: Tools) -> State {
        let (symbols, units, internals, internal_names, tickets, retired, uninitialized, initialized, lazy_error) =
            Default::default();
        State {
            machine,
            tools,
            symbols,
            units,
            internals,
            internal_names,
            tickets,
            retired,
            uninitialized,
            initialized,
            lazy_error,
            imports,
        }
    }

    pub fn address(&self, name: &[u8]) -> Option<usize> {
        match self.symbols.find(name).and_then(|key| self.symbols[key].binding()) {
            Some(Binding::Entry(address) | Binding::Fixed(address)) => Some(address),
            Some(Binding::ThreadLocal(_)) => None,
            None => self.internals.get(name).map(|own| own.1),
        }
    }

    pub fn signature(&self, name: &[u8]) -> Option<&Signature> {
        self.symbols.signature(self.symbols.find(name).filter(|&key| self.symbols[key].binding().is_some())?)
    }

    /// Fails unless the function `key` can get new code that has `signature`.
    fn check_replaceable(&self, key: SymbolKey, signature: Option<&Signature>) -> Result<()> {
        let symbol = &self.symbols[key];
        if symbol.entry().is_none() {
            let help = "only a function that `Jit::add` has added, and that has not been inlined, can be redefined, \
                so remove the name first";
            return Err(name_error(&symbol.name, "is defined already").with_help(help));
        }
        match self.symbols.signature(key).zip(signature) {
            Some((old, new)) if old != new => {
                let problem = format!("has the signature {old}, which its callers count on, and cannot become {new}");
                Err(name_error(&symbol.name, &problem).with_help("remove the function and its callers first"))
            }
            _ => Ok(()),
        }
    }

    /// Gives the function `name` an entry that traps, unless it has an entry.
    pub fn declare(&mut self, name: &[u8], signature: &Signature) -> Result<()> {
        match self.symbols.find(name).filter(|&key| self.symbols[key].binding().is_some()) {
            Some(key) if self.symbols[key].entry().is_some() || self.symbols.signature(key) != Some(signature) => {
                self.check_replaceable(key, Some(signature))
            }
            Some(_) => Ok(()),
            None => self.define_as_thunk(name, Some(signature), None).map(drop),
        }
    }

    /// Makes the function `name` a thunk that runs `task`, or without one a thunk that traps.
    pub fn define_as_thunk(
        &mut self,
        name: &[u8],
        signature: Option<&Signature>,
        task: Option<lazy::Task>,
    ) -> Result<SymbolKey> {
        let runtime = self.machine.runtime()?;
        let known = self.symbols.find(name);
        known.iter().try_for_each(|&key| self.check_replaceable(key, signature))?;
        let fresh = if known.is_none() { Entry::several(self.machine, &[name], self.tools)?.pop() } else { None };
        let entry = fresh.as_ref().or_else(|| self.symbols[known?].entry()).map_or(0, Entry::address);

        let lazy_code = task.is_some().then(|| (runtime.lazy_thunk)(entry));
        let code = lazy_code.as_ref().map_or(runtime.trap, |code| code);
        let (mut piece, _) = arena::allocate(code.len(), 0, if task.is_some() { Runtime::THUNK_SIZE } else { 1 })?;
        self.machine.publish(&mut piece, code)?;
        let start = piece.start();
        let table = Table::of_thunk(name, code.len() as u32, task.is_none().then_some(TrapCode::UNDEFINED_FUNCTION));
        let unit = self.add_unit(Resident::of_thunk(piece, code.len(), table));
        self.tickets.extend(task.map(|task| (unit, lazy::Ticket::new(start, name, task))));

        let key = match fresh {
            Some(entry) => self.add_symbol(name, Meaning::Function(entry), unit),
            None => known.expect("a function has either a symbol or a fresh entry"),
        };
        self.define(key, unit, start, signature);
        Ok(key)
    }

    /// Whether calls of `name` go to the thunk at `start`.
    pub fn is_waiting(&self, name: &[u8], start: usize) -> bool {
        let ticket = self.symbols.find(name).and_then(|key| self.tickets.get(&self.symbols[key].unit));
        ticket.is_some_and(|ticket| ticket.thunk() == start)
    }

    pub fn remove(&mut self, name: &[u8]) -> Result<()> {
        let key = self.symbols.find(name).filter(|&key| self.symbols[key].binding().is_some());
        let key = key.ok_or_else(|| name_error(name, "is not defined in this JIT"))?;
        if self.symbols[key].entry().is_none() {
            let symbol = self.symbols.remove(key);
            self.release(Hold::Unit(symbol.unit));
            return Ok(());
        }
        self.define_as_thunk(name, None, None)?;
        let symbol = &mut self.symbols[key];
        symbol.set_removed(true);
        // It goes at once unless other code calls it.
        symbol.users += 1;
        self.release(Hold::Entry(key));
        Ok(())
    }

    /// Adds a unit that nothing holds yet.
    fn add_unit(&mut self, resident: Resident) -> UnitKey {
        self.units.insert(Unit { resident, holders: 0, holds: Box::default() }) as UnitKey
    }

    fn set_holds(&mut self, unit: UnitKey, mut holds: Vec<Hold>) {
        holds.sort_unstable();
        holds.dedup();
        for &hold in &holds {
            match hold {
                Hold::Entry(key) => self.symbols[key].users += 1,
                Hold::Unit(key) => self.units[key as usize].holders += 1,
            }
        }
        self.units[unit as usize].holds = holds.into();
    }

    fn add_symbol(&mut self, name: &[u8], meaning: Meaning, unit: UnitKey) -> SymbolKey {
        self.units[unit as usize].holders += 1;
        self.symbols.insert(name, meaning, unit)
    }

    /// Sends the calls of the function `key` to `code` in `unit`.
    fn define(&mut self, key: SymbolKey, unit: UnitKey, code: usize, signature: Option<&Signature>) {
        if let Some(signature) = signature {
            self.symbols.set_signature(key, signature);
        }
        let symbol = &mut self.symbols[key];
        symbol.set_removed(false);
        symbol.entry().iter().for_each(|entry| entry.point_at(code));
        let old = std::mem::replace(&mut symbol.unit, unit);
        self.units[unit as usize].holders += 1;
        self.release(Hold::Unit(old));
    }

    /// Gives up `hold`, and retires all that nothing holds then.
    fn release(&mut self, hold: Hold) {
        let mut pending = smallvec::SmallVec::<[Hold; 4]>::from_slice(&[hold]);
        while let Some(hold) = pending.pop() {
            match hold {
                Hold::Entry(key) => {
                    let symbol = &mut self.symbols[key];
                    symbol.users -= 1;
                    if symbol.users == 0 && symbol.binding().is_none() {
                        let symbol = self.symbols.remove(key);
                        pending.push(Hold::Unit(symbol.unit));
                        self.retire_entry(symbol.meaning);
                    }
                }
                Hold::Unit(key) => {
                    self.units[key as usize].holders -= 1;
                    if self.units[key as usize].holders == 0 {
                        pending.extend(self.retire(key));
                    }
                }
            }
        }
    }

    fn retire_entry(&mut self, meaning: Meaning) {
        if let Meaning::Function(entry) | Meaning::Removed(entry) = meaning {
            self.retired.recent.push(Garbage::Entry(entry));
        }
    }

    /// Retires a unit, and gives what it has held.
    fn retire(&mut self, key: UnitKey) -> Box<[Hold]> {
        let Unit { resident, holds, .. } = self.units.remove(key as usize);
        for name in self.internal_names.remove(&key).unwrap_or_default() {
            if self.internals.get(&name).is_some_and(|own| own.0 == key) {
                self.internals.remove(&name);
            }
        }
        self.retired.recent.push(Garbage::Unit(resident, self.tickets.remove(&key)));
        holds
    }

    /// Takes all that it has, for the end of the JIT.
    pub fn take_all(&mut self) -> Vec<Garbage> {
        let symbols: Vec<_> = self.symbols.drain().collect();
        symbols.into_iter().for_each(|symbol| self.retire_entry(symbol.meaning));
        let mut all: Vec<Garbage> = self.retired.take_all().collect();
        self.tickets.clear();
        all.extend(self.units.drain().map(|unit| Garbage::Unit(unit.resident, None)));
        all
    }
}

impl Garbage {
    /// perf's map cannot say that an address has had two names, so with that map no address is used again.
    pub fn free(self, tools: Tools) {
        match self {
            Garbage::Unit(resident, ticket) => {
                drop(ticket);
                if tools.perf_map {
                    resident.keep_addresses();
                }
            }
            Garbage::Entry(entry) if tools.perf_map => std::mem::forget(entry),
            Garbage::Entry(_) => {}
        }
    }
}
