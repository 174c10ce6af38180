//! The copies, spills, reloads and spill slots that allocation adds.

use crate::{Address, Align, Bank, Base, Builder, Operand, Register, Slot, Value};

/// A spill slot is aligned to at most this many bytes, unless the frame realigns the stack anyway.
const MAX_SLOT_ALIGN: u64 = 16;

#[inline]
pub fn register(register: Register) -> Operand {
    Value::physical(register).into()
}

#[inline]
pub fn slot(slot: Slot) -> Operand {
    Operand::Address(Address::new(Base::Slot(slot)))
}

/// A new slot that holds a whole register of `bank`.
pub fn new_slot(b: &mut Builder, bank: &Bank) -> Slot {
    let most = MAX_SLOT_ALIGN.max(b.function.frame.slot_align.into());
    b.function.add_slot(bank.widest.into(), Align::of(bank.widest).at(most))
}

/// Of two banks that share their registers, the one whose moves fit the slots of both.
pub fn narrower<'a>(one: &'a Bank, other: &'a Bank) -> &'a Bank {
    if other.widest.bytes() < one.widest.bytes() { other } else { one }
}

/// Copies between two registers, or between two slots of a bank that has no registers.
#[inline]
pub fn copy(b: &mut Builder, bank: &Bank, to: Operand, from: Operand) {
    let [copy, _, _] = bank.moves;
    b.push(copy, &[to], &[from]);
}

#[inline]
pub fn load(b: &mut Builder, bank: &Bank, to: Operand, slot: Operand) {
    let [_, load, _] = bank.moves;
    b.push(load, &[to], &[slot]);
}

#[inline]
pub fn store(b: &mut Builder, bank: &Bank, slot: Operand, from: Operand) {
    let [_, _, store] = bank.moves;
    b.push(store, &[], &[slot, from]);
}
