//! What spill slots hold after a `longjmp`.
//!
//! It restores the registers, but leaves each slot as later code wrote it. Nothing says which calls return twice, so in
//! a function that calls `setjmp`, a slot only keeps a value across a call if it never gets another. A first walk finds
//! those values, and a second one forgets the rest at each call.

use super::contents::{Contents, Place};
use gisel::{Slot, Value};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Owners {
    /// The values that each slot holds after every write to it.
    values: FxHashMap<Slot, Vec<Value>>,
    /// The slots that were written since the last instruction of the original.
    written: Vec<Slot>,
    is_enforced: bool,
}

impl Owners {
    pub fn note_write(&mut self, place: Place) {
        if let Place::Slot(slot) = place
            && !self.is_enforced
        {
            self.written.push(slot);
        }
    }

    /// Looks at the slots that were written. This waits for the phis, since a store of one first shows as its input.
    pub fn settle(&mut self, contents: &Contents) {
        for slot in self.written.drain(..) {
            let held: Vec<Value> = contents.at(Place::Slot(slot)).iter().map(|fact| fact.value).collect();
            self.values.entry(slot).and_modify(|values| values.retain(|value| held.contains(value))).or_insert(held);
        }
    }

    /// Ends the first walk.
    pub fn enforce(&mut self) {
        self.is_enforced = true;
    }

    /// Forgets what a second return from a call could not count on.
    pub fn return_again(&self, contents: &mut Contents) {
        if self.is_enforced {
            contents.retain(|fact| match fact.place {
                Place::Slot(slot) => self.values.get(&slot).is_some_and(|values| values.contains(&fact.value)),
                Place::Register(_) => true,
            });
        }
    }
}
