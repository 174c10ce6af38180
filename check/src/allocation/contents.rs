//! The abstract state: which of the original's values each register and each spill slot holds.

use gisel::{Clobber, Register, Slot, Value};
use std::ops::Range;

/// Somewhere that allocation can keep a value. Registers sort last, since they change most often.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Slot(Slot),
    Register(u8),
}

impl Place {
    pub fn register(self) -> Option<Register> {
        if let Place::Register(number) = self { Some(Register::new(number)) } else { None }
    }
}

impl From<Register> for Place {
    fn from(register: Register) -> Place {
        Place::Register(register.index() as u8)
    }
}

/// The low `bits` of `place` are those of `value`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact {
    pub place: Place,
    pub value: Value,
    pub bits: u32,
}

/// What holds on every path to one point. The facts are sorted, and a place has at most one for each value.
#[derive(Clone, Default)]
pub struct Contents(Vec<Fact>);

impl Contents {
    pub fn new(mut facts: Vec<Fact>) -> Contents {
        facts.sort_unstable();
        Contents(facts)
    }

    pub fn facts(&self) -> &[Fact] {
        &self.0
    }

    fn range(&self, place: Place) -> Range<usize> {
        let start = self.0.partition_point(|fact| fact.place < place);
        let count = self.0[start..].iter().take_while(|fact| fact.place == place).count();
        start..start + count
    }

    /// The facts about `place`.
    pub fn at(&self, place: Place) -> &[Fact] {
        &self.0[self.range(place)]
    }

    /// How many of the low bits of `value` are in `place`.
    pub fn bits(&self, place: Place, value: Value) -> u32 {
        self.at(place).iter().find(|fact| fact.value == value).map_or(0, |fact| fact.bits)
    }

    /// Overwrites `place` with some bits of a value, or with nothing that is known.
    pub fn set(&mut self, place: Place, contents: Option<(Value, u32)>) {
        self.0.splice(self.range(place), contents.map(|(value, bits)| Fact { place, value, bits }));
    }

    /// Overwrites `to` with the low `bits` of `from`.
    pub fn copy(&mut self, to: Place, from: Place, bits: u32) {
        let copy = |fact: &Fact| Fact { place: to, value: fact.value, bits: fact.bits.min(bits) };
        let copies: Vec<Fact> = self.at(from).iter().map(copy).collect();
        self.0.splice(self.range(to), copies);
    }

    pub fn clobber(&mut self, clobber: Clobber) {
        for register in clobber.registers().iter().map(Place::from) {
            match clobber.spared_bits() {
                0 => self.set(register, None),
                spared => self.copy(register, register, spared),
            }
        }
    }

    pub fn retain(&mut self, keeps: impl FnMut(&Fact) -> bool) {
        self.0.retain(keeps);
    }

    /// Keeps only what also holds in `other`, and says whether anything was lost.
    pub fn meet(&mut self, other: &Contents) -> bool {
        let mut others = other.0.iter().peekable();
        let mut has_changed = false;
        self.0.retain_mut(|fact| {
            let key = (fact.place, fact.value);
            while others.next_if(|other| (other.place, other.value) < key).is_some() {}
            let bits = others.next_if(|other| (other.place, other.value) == key).map_or(0, |other| other.bits);
            has_changed |= bits < fact.bits;
            fact.bits = fact.bits.min(bits);
            bits > 0
        });
        has_changed
    }
}
