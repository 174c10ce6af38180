//! How the walk hands out registers and slots, and moves values between them.

use super::{Rewriter, SharedSlot};
use crate::native::allocate::regional::parallel::{Move, Place};
use crate::native::allocate::{constraints, moves};
use crate::{Bank, Inst, Register, RegisterSet, Slot};
use std::cmp::Reverse;

/// How many of the latest slots are searched for one that is free.
const SEARCHED_SLOTS: usize = 64;
/// How many positions ahead the colouring is read to see which register stays free.
const LOOKAHEAD: u32 = 24;
/// How many positions later another web must be needed, to be evicted in place of a spilled one.
const SPILLED_LEAD: u32 = 16;

/// Where values are.
impl Rewriter<'_> {
    #[inline]
    pub(super) fn bank(&self, number: u32) -> &'static Bank {
        constraints::bank_of(self.b.function, self.live.info(number).value)
    }

    /// The colour of the value's web in the current region.
    #[inline]
    pub(super) fn colour(&self, number: u32) -> Option<Register> {
        self.colouring.colours[self.webs.of[number as usize] as usize]
    }

    /// The register that the value is in now.
    #[inline]
    pub(super) fn location(&self, number: u32) -> Option<Register> {
        self.state.locations[number as usize]
    }

    /// The instruction that rematerializes the value.
    #[inline]
    pub(super) fn constant(&self, number: u32) -> Option<Inst> {
        self.live.info(number).constant
    }

    /// The best place to get the value from.
    pub(super) fn place(&mut self, number: u32) -> Place {
        if let Some(register) = self.location(number) {
            Place::Register(register)
        } else if let Some(inst) = self.constant(number) {
            Place::Constant(inst)
        } else {
            Place::Slot(self.slot(number))
        }
    }

    /// The slot of the value's web. It takes over that of a web which has ended before it starts, if there is one.
    pub(super) fn slot(&mut self, number: u32) -> Slot {
        let web = self.webs.of[number as usize];
        if let Some(slot) = self.state.slots[web as usize] {
            return slot;
        }
        let bank = self.bank(number);
        let spans = self.webs.spans(self.live, web);
        let start = spans[0].start;
        let end = spans[spans.len() - 1].end;
        let all = &mut self.state.shared_slots;
        let recent = all.len().saturating_sub(SEARCHED_SLOTS);
        let slot = match all[recent..].iter_mut().find(|shared| shared.end < start && std::ptr::eq(shared.bank, bank)) {
            Some(shared) => {
                shared.end = end;
                shared.slot
            }
            None => {
                let slot = moves::new_slot(&mut self.b, bank);
                all.push(SharedSlot { slot, bank, end });
                slot
            }
        };
        self.state.slots[web as usize] = Some(slot);
        slot
    }

    pub(super) fn bank_of_slot(&self, slot: Slot) -> &'static Bank {
        let all = &self.state.shared_slots;
        all[all.partition_point(|shared| shared.slot < slot)].bank
    }
}

/// Moving values.
impl Rewriter<'_> {
    pub(super) fn emit(&mut self, to: Place, from: Place, number: u32) {
        Move { to, from, bank: self.bank(number) }.emit(&mut self.b);
    }

    /// A constant is never dirty, since it is never stored.
    #[inline]
    pub(super) fn occupy(&mut self, register: Register, number: u32, is_dirty: bool) {
        self.registers.occupy(register, number, self.position);
        self.registers.dirty.insert_if(register, is_dirty && self.constant(number).is_none());
        self.state.locations[number as usize] = Some(register);
    }

    #[inline]
    pub(super) fn release(&mut self, register: Register) {
        self.registers.release(register);
        self.state.locations[self.registers.holder(register) as usize] = None;
    }

    #[inline]
    pub(super) fn free_unless_live_at(&mut self, number: u32, position: u32) {
        if let Some(register) = self.location(number)
            && !self.live.is_live_at(number, position)
        {
            self.release(register);
        }
    }

    /// Stores the value in `register`, unless its slot already has it. The value stays in the register too.
    pub(super) fn spill(&mut self, register: Register) {
        if self.registers.dirty.contains(register) {
            let number = self.registers.holder(register);
            let slot = self.slot(number);
            self.emit(Place::Slot(slot), Place::Register(register), number);
            self.registers.dirty -= register;
        }
    }

    /// Takes the value out of `register`. It goes to its colour if that is free and outside `avoid`. Otherwise another
    /// such register saves it a store, or it is left to its slot.
    pub(super) fn move_or_spill(&mut self, register: Register, avoid: RegisterSet) {
        let number = self.registers.holder(register);
        let is_dirty = self.registers.dirty.contains(register);
        let mut destination = None;
        if let Some(colour) = self.colour(number)
            && !(self.registers.locked | avoid | register).contains(colour)
        {
            self.drop_cached_value(colour);
            destination = Some(colour).filter(|&colour| !self.registers.occupied.contains(colour));
        }
        if destination.is_none() && is_dirty {
            destination = self.idle_register(self.bank(number), avoid);
        }
        let Some(destination) = destination else {
            self.spill(register);
            self.release(register);
            return;
        };
        self.release(register);
        self.emit(Place::Register(destination), Place::Register(register), number);
        self.occupy(destination, number, is_dirty);
    }

    /// Frees `register` if it only caches a spilled value, and the parallel move that is being gathered does not read
    /// it.
    fn drop_cached_value(&mut self, register: Register) {
        if (self.registers.occupied - self.registers.dirty).contains(register)
            && self.colour(self.registers.holder(register)).is_none()
            && !self.state.moves.iter().any(|one| one.from == Place::Register(register))
        {
            self.release(register);
        }
    }
}

/// Choosing registers.
impl Rewriter<'_> {
    /// An unlocked register for a value: its colour, or else `wanted`, or else any. No other value moves to one of
    /// `read`.
    #[inline]
    pub(super) fn free_register(&mut self, number: u32, wanted: Option<Register>, read: RegisterSet) -> Register {
        match self.colour(number) {
            Some(colour) if self.registers.is_available(colour) => colour,
            colour => self.make_room(number, colour, wanted, read),
        }
    }

    fn make_room(
        &mut self,
        number: u32,
        colour: Option<Register>,
        wanted: Option<Register>,
        read: RegisterSet,
    ) -> Register {
        let bank = self.bank(number);
        let hint = self.live.info(number).hint.map(|hint| hint.register);
        let hint = hint.filter(|&hint| !self.b.function.frame.reserved.contains(hint));
        let is_available = |&register: &Register| self.registers.is_available(register);
        let second_choice = wanted.filter(is_available).or(hint.filter(is_available));
        if let Some(colour) = colour
            && !self.registers.locked.contains(colour)
        {
            self.drop_cached_value(colour);
            if self.registers.occupied.contains(colour) && self.should_displace(number, colour, read) {
                self.move_or_spill(colour, read);
            }
            if !self.registers.occupied.contains(colour) {
                return colour;
            }
        }
        second_choice.or_else(|| self.idle_register(bank, RegisterSet::EMPTY)).unwrap_or_else(|| self.evict(bank))
    }

    /// Whether the value `number` should get its `colour` from the value that is there now. That pays if it will have
    /// to be there at a merge or a call anyway, or if the other value can move to a colour of its own.
    fn should_displace(&self, number: u32, colour: Register, read: RegisterSet) -> bool {
        let spans = self.live.spans.of(number);
        let is_long =
            spans.len() > 1 || !self.live.merges_in(spans[0]).is_empty() || self.live.calls_in(spans[0]) > 0.0;
        let other_colour = self.colour(self.registers.holder(colour));
        is_long || other_colour.is_some_and(|other| !(self.registers.unavailable() | read).contains(other))
    }

    /// Of the free registers outside `avoid` that add nothing to the frame, the one that stays free for longest.
    fn idle_register(&self, bank: &Bank, avoid: RegisterSet) -> Option<Register> {
        let cheap = bank.registers & (bank.preferred | self.colouring.used | self.registers.written);
        let mut free = cheap - self.registers.unavailable() - avoid - self.b.function.frame.reserved;
        for position in self.position + 1..self.position + LOOKAHEAD {
            let still_free = free - self.colouring.taken.at(position);
            if still_free.is_empty() {
                break;
            }
            free = still_free;
        }
        (free & bank.preferred).first().or(free.first())
    }

    /// How much is gained by evicting the value in `register`: the distance to its next use, for each move that it costs.
    ///
    /// Past the end of the block, a spilled web is in its slot anyway, and another has to be back in its register.
    fn eviction_gain(&self, register: Register) -> u32 {
        let number = self.registers.holder(register);
        let is_spilled = self.colour(number).is_none();
        let next = self.live.next_use(number, self.position).filter(|&position| position < self.block_end);
        let distance = match next {
            None if is_spilled => u32::MAX,
            _ if is_spilled => next.unwrap_or(self.block_end) - self.position + SPILLED_LEAD,
            _ => next.unwrap_or(self.block_end) - self.position,
        };
        if self.registers.dirty.contains(register) { distance / 2 } else { distance }
    }

    /// Frees a register. One that a spilled web no longer needs in this block is taken first, then an empty one that
    /// the frame has to save, and then the one that is needed last. Among equals, the least recently used goes.
    #[cold]
    fn evict(&mut self, bank: &Bank) -> Register {
        let registers = &self.registers;
        let reluctance = |&register: &Register| {
            let gain = if registers.occupied.contains(register) { self.eviction_gain(register) } else { u32::MAX / 4 };
            (Reverse(gain), registers.last_used(register))
        };
        let candidates = bank.registers - registers.locked - self.b.function.frame.reserved;
        let Some(victim) = candidates.iter().min_by_key(reluctance) else {
            return constraints::out_of_registers(&mut self.b, bank);
        };
        if self.registers.occupied.contains(victim) {
            self.spill(victim);
            self.release(victim);
        }
        victim
    }
}
