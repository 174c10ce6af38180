//! The names of a JIT. Each is stored once, so that a function costs few bytes.

use super::entry::Entry;
use crate::scope::Binding;
use gisel::Signature;
use hashbrown::HashTable;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use slab::Slab;
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// The index of a symbol, which it keeps for as long as it exists.
pub type SymbolKey = u32;
/// The same for a module or a thunk.
pub type UnitKey = u32;

pub enum Meaning {
    /// A function that can be redefined.
    Function(Entry),
    /// One that has been removed. Its entry stays for the code that still calls it, and a new definition takes it again.
    Removed(Entry),
    Fixed(usize),
    ThreadLocal(Box<[usize; 2]>),
}

pub struct Symbol {
    pub name: SmallVec<[u8; 16]>,
    pub meaning: Meaning,
    /// What has its definition.
    pub unit: UnitKey,
    /// How many units refer to its entry.
    pub users: u32,
    /// The index of its signature, which is past all of them if it has none.
    signature: u32,
}

impl Symbol {
    /// What a new module that names it gets.
    pub fn binding(&self) -> Option<Binding> {
        match &self.meaning {
            Meaning::Function(entry) => Some(Binding::Entry(entry.address())),
            Meaning::Removed(_) => None,
            &Meaning::Fixed(address) => Some(Binding::Fixed(address)),
            Meaning::ThreadLocal(words) => Some(Binding::ThreadLocal(**words)),
        }
    }

    pub fn entry(&self) -> Option<&Entry> {
        if let Meaning::Function(entry) | Meaning::Removed(entry) = &self.meaning { Some(entry) } else { None }
    }

    /// Says whether a function that has an entry has been removed.
    pub fn set_removed(&mut self, is_removed: bool) {
        self.meaning = match std::mem::replace(&mut self.meaning, Meaning::Fixed(0)) {
            Meaning::Function(entry) if is_removed => Meaning::Removed(entry),
            Meaning::Removed(entry) if !is_removed => Meaning::Function(entry),
            same => same,
        };
    }
}

#[derive(Default)]
pub struct Symbols {
    all: Slab<Symbol>,
    by_name: HashTable<SymbolKey>,
    signatures: IndexSet<Signature, FxBuildHasher>,
}

fn hash(name: &[u8]) -> u64 {
    FxBuildHasher.hash_one(name)
}

impl Symbols {
    pub fn find(&self, name: &[u8]) -> Option<SymbolKey> {
        self.by_name.find(hash(name), |&key| *self[key].name == *name).copied()
    }

    /// Adds a symbol whose name no other has.
    pub fn insert(&mut self, name: &[u8], meaning: Meaning, unit: UnitKey) -> SymbolKey {
        let key = self.all.insert(Symbol { name: name.into(), meaning, unit, users: 0, signature: u32::MAX }) as u32;
        self.by_name.insert_unique(hash(name), key, |&own| hash(&self.all[own as usize].name));
        key
    }

    pub fn remove(&mut self, key: SymbolKey) -> Symbol {
        let symbol = self.all.remove(key as usize);
        if let Ok(found) = self.by_name.find_entry(hash(&symbol.name), |&own| own == key) {
            found.remove();
        }
        symbol
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Symbol> {
        self.by_name.clear();
        self.all.drain()
    }

    pub fn signature(&self, key: SymbolKey) -> Option<&Signature> {
        self.signatures.get_index(self[key].signature as usize)
    }

    pub fn set_signature(&mut self, key: SymbolKey, signature: &Signature) {
        self[key].signature = self.signatures.insert_full(signature.clone()).0 as u32;
    }
}

impl std::ops::Index<SymbolKey> for Symbols {
    type Output = Symbol;

    fn index(&self, key: SymbolKey) -> &Symbol {
        &self.all[key as usize]
    }
}

impl std::ops::IndexMut<SymbolKey> for Symbols {
    fn index_mut(&mut self, key: SymbolKey) -> &mut Symbol {
        &mut self.all[key as usize]
    }
}
