//! How the one-pass allocator hands out registers and slots, and moves values between them.

use super::usage::ValueState;
use super::{Allocator, NONE};
use crate::native::allocate::{constraints, moves};
use crate::{Bank, Operand, Register, RegisterSet, Shape, Slot, Value};

/// How many of the latest spare slots are searched for one of the right size.
const SEARCHED_SLOTS: usize = 8;

/// Slots.
impl Allocator<'_> {
    #[inline]
    pub(super) fn value_state(&mut self, value: Value) -> &mut ValueState {
        &mut self.state.usage.values[value.index()]
    }

    #[inline]
    pub(super) fn bank(&self, value: Value) -> &'static Bank {
        constraints::bank_of(self.b.function, value)
    }

    /// The spill slot of `value`, which it gets now if it has none.
    pub(super) fn slot(&mut self, value: Value) -> Operand {
        if self.value_state(value).slot == NONE {
            let bank = self.bank(value);
            // A spare slot may be in use by earlier blocks of a loop, so it only serves values that stay in their
            // block.
            let spare = if self.value_state(value).escapes { None } else { self.take_spare_slot(bank) };
            self.value_state(value).slot = spare.unwrap_or_else(|| moves::new_slot(&mut self.b, bank)).0;
        }
        moves::slot(Slot(self.value_state(value).slot))
    }

    #[inline]
    fn take_spare_slot(&mut self, bank: &Bank) -> Option<Slot> {
        let shape = Shape::Value(bank.widest);
        let spares = &mut self.state.spare_slots;
        let fits = |slot: &Slot| self.b.function.slots[slot.index()].ty.shape == shape;
        let from_end = spares.iter().rev().take(SEARCHED_SLOTS).position(fits)?;
        Some(spares.swap_remove(spares.len() - 1 - from_end))
    }

    /// The slot that the predecessors of `phi` store to.
    pub(super) fn phi_slot(&mut self, phi: Value) -> Operand {
        if self.value_state(phi).phi_slot == NONE {
            self.value_state(phi).phi_slot = if self.value_state(phi).is_direct_phi {
                self.slot(phi);
                self.value_state(phi).slot
            } else {
                let bank = self.bank(phi);
                moves::new_slot(&mut self.b, bank).0
            };
        }
        moves::slot(Slot(self.value_state(phi).phi_slot))
    }

    /// Stores the value in `register`, unless its slot already has it. The value stays in the register too.
    #[inline(never)]
    pub(super) fn spill(&mut self, register: Register) {
        if self.registers.dirty.contains(register) {
            let value = self.registers.holder(register);
            let slot = self.slot(value);
            let bank = self.bank(value);
            moves::store(&mut self.b, bank, slot, moves::register(register));
            self.registers.dirty -= register;
        }
    }
}

/// Registers.
impl Allocator<'_> {
    #[inline]
    pub(super) fn occupy(&mut self, register: Register, value: Value) {
        self.registers.occupy(register, value, self.position);
        self.value_state(value).register = Some(register);
    }

    #[inline]
    pub(super) fn release(&mut self, register: Register) {
        self.registers.release(register);
        self.value_state(self.registers.holder(register)).register = None;
    }

    /// Frees the register and the slot of `value` if it has no use after `position`.
    #[inline]
    pub(super) fn free_if_dead(&mut self, value: Value, position: u32) {
        if self.value_state(value).last_use <= position {
            self.free(value);
        }
    }

    #[inline(always)]
    pub(super) fn free(&mut self, value: Value) {
        let state = &mut self.state.usage.values[value.index()];
        self.registers.release(state.register.take());
        if state.slot != NONE && !state.escapes && self.reuses_slots {
            self.state.spare_slots.push(Slot(state.slot));
            state.slot = NONE;
        }
    }

    /// Moves the value in `register` to a free one outside `avoid`, or else to its slot.
    #[inline(never)]
    pub(super) fn move_or_spill(&mut self, register: Register, avoid: RegisterSet) {
        let value = self.registers.holder(register);
        let is_dirty = self.registers.dirty.contains(register);
        let bank = self.bank(value);
        // A preserved register is worth a move only if the frame saves it anyway.
        let cheap = bank.registers & (bank.preferred | self.registers.written);
        let cheap = cheap - self.b.function.frame.reserved;
        let Some(destination) = (cheap - self.registers.unavailable() - avoid).first() else {
            self.spill(register);
            self.release(register);
            return;
        };
        self.release(register);
        moves::copy(&mut self.b, bank, moves::register(destination), moves::register(register));
        self.occupy(destination, value);
        self.registers.dirty.insert_if(destination, is_dirty);
    }

    /// An unlocked register for `value`. If none is free, a value that is not in `keep` is evicted.
    #[inline]
    pub(super) fn free_register(&mut self, value: Value, keep: RegisterSet) -> Register {
        let bank = self.bank(value);
        let free = bank.registers - (self.registers.unavailable() | self.b.function.frame.reserved);
        let hint = self.value_state(value).hint.filter(|&hint| free.contains(hint));
        hint.or_else(|| (free & bank.preferred).first())
            .or_else(|| free.first())
            .unwrap_or_else(|| self.evict(bank, keep))
    }

    #[cold]
    fn evict(&mut self, bank: &Bank, keep: RegisterSet) -> Register {
        let candidates = bank.registers - self.registers.locked - keep - self.b.function.frame.reserved;
        let Some(victim) = candidates.iter().min_by_key(|&register| self.registers.last_used(register)) else {
            return constraints::out_of_registers(&mut self.b, bank);
        };
        self.spill(victim);
        self.release(victim);
        victim
    }

    /// The place from which the current instruction can read `value`, outside the registers in `avoid`.
    #[inline(always)]
    pub(super) fn read(&mut self, value: Value, avoid: RegisterSet) -> Operand {
        let register = match self.state.usage.values[value.index()].register {
            Some(register) if !avoid.contains(register) => register,
            _ if self.bank(value).is_memory() => return self.slot(value),
            _ => self.reload(value, avoid),
        };
        self.registers.lock(register, self.position);
        moves::register(register)
    }

    /// Brings `value`, which is in its slot or in one of `avoid`, to a register outside `avoid`.
    #[inline(never)]
    fn reload(&mut self, value: Value, avoid: RegisterSet) -> Register {
        if let Some(register) = self.value_state(value).register {
            self.move_or_spill(register, avoid);
        }
        if let Some(register) = self.value_state(value).register {
            return register;
        }
        let locked = self.registers.locked;
        self.registers.locked |= avoid;
        let register = self.free_register(value, RegisterSet::EMPTY);
        self.registers.locked = locked;
        let slot = self.slot(value);
        let bank = self.bank(value);
        moves::load(&mut self.b, bank, moves::register(register), slot);
        self.occupy(register, value);
        register
    }

    /// Puts a copy of `value` in `register`, which is one of those that the current instruction has `fixed` operands
    /// in.
    pub(super) fn copy_to_fixed(&mut self, value: Value, register: Register, fixed: RegisterSet) {
        let current = self.value_state(value).register;
        if current != Some(register) {
            if self.registers.occupied.contains(register) {
                self.move_or_spill(register, fixed);
            }
            let bank = self.bank(value);
            if let Some(current) = current {
                moves::copy(&mut self.b, bank, moves::register(register), moves::register(current));
            } else {
                let slot = self.slot(value);
                moves::load(&mut self.b, bank, moves::register(register), slot);
            }
            self.registers.written |= register;
        }
        self.registers.locked |= register;
    }

    /// The place to which the current instruction writes `value`: the free `register`, or any. It evicts none of
    /// `keep`.
    #[inline(always)]
    pub(super) fn write(&mut self, value: Value, register: Option<Register>, keep: RegisterSet) -> Operand {
        if self.bank(value).is_memory() {
            return self.slot(value);
        }
        let register = register.unwrap_or_else(|| self.free_register(value, keep));
        self.occupy(register, value);
        self.registers.dirty |= register;
        moves::register(register)
    }
}
