//! The rewriting of one instruction: this allocator's side of [`constraints::satisfy`].

use super::Rewriter;
use crate::dsl::Field;
use crate::native::allocate::constraints::{self, Assigner, Constraints};
use crate::native::allocate::moves;
use crate::native::allocate::regional::live::STEP;
use crate::native::allocate::regional::parallel::Place;
use crate::native::allocate::registers::RegisterFile;
use crate::{Builder, Inst, Operand, Register, RegisterSet, Value};

impl Rewriter<'_> {
    /// Rewrites `inst`, which `next` follows.
    pub(super) fn instruction(&mut self, inst: Inst, next: Option<Inst>) {
        // A constant that has no colour is only made where it is used.
        if let [Operand::Value(result)] = *self.b.function.results(inst)
            && let number = self.live.number(result)
            && self.constant(number).is_some()
            && self.colour(number).is_none()
        {
            self.b.function.remove(self.b.block, inst);
            return;
        }
        let constraints = Constraints::of(self.b.function, inst);
        if constraints.can_fold(constraints.operands.start + 1) {
            self.put_spilled_operand_last(&constraints);
        }
        constraints::satisfy(self, &constraints);
        self.b.before = next;
        for at in 0..self.state.pending.len() {
            let result = self.state.pending[at];
            if let Some(register) = self.location(result)
                && self.colouring.spills_at_definition[result as usize]
            {
                self.spill(register);
            }
            self.free_unless_live_at(result, self.position + STEP);
        }
        self.state.pending.clear();
    }

    /// Exchanges the operands of a commutative instruction if it can then read the first from its slot.
    #[inline]
    fn put_spilled_operand_last(&mut self, constraints: &Constraints) {
        let is_better = match *self.b.function.operands(constraints.inst) {
            [Operand::Value(first), Operand::Value(second), ..] if self.stays_in_memory(self.live.number(first)) => {
                let second = self.live.number(second);
                let is_kept = constraints.tied.is_some() && self.live.is_live_at(second, self.position + 1);
                self.location(second).is_some() && !is_kept
            }
            _ => false,
        };
        constraints::commute(self.b.function, constraints.inst, |_, _| is_better);
    }

    /// Whether a value is only in its slot, and has no colour to be reloaded to for later uses.
    fn stays_in_memory(&self, number: u32) -> bool {
        self.location(number).is_none()
            && self.constant(number).is_none()
            && !(self.colour(number).is_some() && self.live.is_live_at(number, self.position + 1))
    }

    /// The operand from which the current instruction can read `value`, outside the registers in `avoid`.
    #[inline]
    fn read(&mut self, value: Value, avoid: RegisterSet) -> Operand {
        let number = self.live.number(value);
        self.state.pending.push(number);
        let register = match self.location(number) {
            Some(register) if !avoid.contains(register) => register,
            _ if self.bank(number).is_memory() => return self.place(number).operand(),
            _ => self.reload(number, avoid),
        };
        self.registers.lock(register, self.position);
        moves::register(register)
    }

    /// Brings a value that is in no register, or in one of `avoid`, to a register outside `avoid`.
    fn reload(&mut self, number: u32, avoid: RegisterSet) -> Register {
        let current = self.location(number);
        let from = self.place(number);
        let locked = self.registers.locked;
        self.registers.locked |= avoid;
        let register = self.free_register(number, None, RegisterSet::EMPTY);
        self.registers.locked = locked;
        let is_dirty = current.is_some_and(|current| self.registers.dirty.contains(current));
        if let Some(current) = current {
            self.release(current);
        }
        self.emit(Place::Register(register), from, number);
        self.occupy(register, number, is_dirty);
        register
    }
}

impl<'a> Assigner<'a> for Rewriter<'a> {
    type Key = u32;

    #[inline]
    fn key(&self, value: Value) -> u32 {
        self.live.number(value)
    }

    #[inline]
    fn value(&self, number: u32) -> Value {
        self.live.info(number).value
    }

    #[inline]
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.b
    }

    #[inline]
    fn registers(&mut self) -> &mut RegisterFile<u32> {
        &mut self.registers
    }

    /// The fixed operands get to their registers by one parallel move.
    fn place_fixed_operands(&mut self, constraints: &Constraints) {
        // The fixed registers that have their operands already, and the registers that the other operands are in.
        let mut in_place = RegisterSet::EMPTY;
        let mut other_operands = RegisterSet::EMPTY;
        for at in constraints.operands.clone() {
            match self.b.function.pool[at] {
                Operand::Fixed(value, register) => {
                    let number = self.live.number(value);
                    in_place.insert_if(register, self.location(number) == Some(register));
                    self.add_move(Place::Register(register), number);
                    self.state.pending.push(number);
                    self.b.function.pool[at] = Operand::Fixed(Value::physical(register), register);
                }
                other => other.each_value(|value| other_operands |= self.location(self.live.number(value))),
            }
        }
        // A register that is given up here keeps its contents until the moves are made.
        self.registers.locked = constraints.fixed_operands;
        for register in ((self.registers.occupied & constraints.fixed_operands) - in_place).iter() {
            let holder = self.registers.holder(register);
            if self.live.is_live_at(holder, self.position + 1) {
                self.move_or_spill(register, constraints.fatal_to(self.b.function, self.value(holder)));
            } else if other_operands.contains(register) {
                self.move_or_spill(register, RegisterSet::EMPTY);
            } else {
                self.release(register);
            }
        }
        self.emit_moves(self.registers.occupied);
    }

    #[inline(always)]
    fn place_operands(&mut self, constraints: &Constraints) {
        let avoid = constraints.fixed_operands | constraints.closed_to_operands();
        for at in constraints.operands.clone() {
            match self.b.function.pool[at] {
                Operand::Value(value) if constraints.can_fold(at) && self.stays_in_memory(self.live.number(value)) => {
                    let slot = self.slot_operand(self.live.number(value));
                    constraints.fold(self.b.function, slot);
                }
                Operand::Value(value) => self.b.function.pool[at] = self.read(value, avoid),
                mut address @ Operand::Address(_) => {
                    address.map_values(|value| Value::read(self.read(value, avoid)));
                    self.b.function.pool[at] = address;
                }
                _ => {}
            }
        }
        while let Some(number) = self.state.pending.pop() {
            self.free_unless_live_at(number, self.position + 1);
        }
    }

    #[inline]
    fn vacate(&mut self, register: Register, avoid: RegisterSet) {
        self.move_or_spill(register, avoid);
    }

    #[inline]
    fn slot_operand(&mut self, number: u32) -> Operand {
        moves::slot(self.slot(number))
    }

    #[inline]
    fn claim(&mut self, number: u32, tied: Option<Register>, read: RegisterSet) -> Register {
        self.free_register(number, tied, read)
    }

    #[inline]
    fn define(&mut self, number: u32, register: Option<Register>) {
        if let Some(register) = register {
            self.occupy(register, number, true);
            self.state.pending.push(number);
        }
    }
}
