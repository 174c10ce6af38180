//! The register allocator of `-O0`, which makes one pass over each block, like LLVM's fast allocator.
//!
//! A first walk, in [`usage`], finds the last use of each value and whether it is used outside its block. The second
//! walk allocates. It loads an operand when the operand is in no register, frees a register at its value's last use,
//! and spills the least recently used value when a bank is full.
//!
//! A value that is used outside its block is stored right after its definition. No register therefore has to hold
//! anything at the end of a block, and no liveness analysis is needed. The registers keep their contents only into a
//! block whose one predecessor comes just before it.
//!
//! The predecessors of a phi store to the slot of its value. At the head of a loop the old value may still be needed
//! then, so there the phi has a second slot, which it loads from. No edge has to be split, and its copies need no order.
//!
//! A pointer that may be the only way to a variable keeps a slot for the whole function, so that a debugger can follow
//! it: a parameter that the function does not store to a slot itself, and the address of a dynamic allocation.

mod registers;
mod usage;

use super::constraints::{self, Assigner, Constraints};
use super::moves;
use super::registers::RegisterFile;
use super::watch::Phis;
use crate::analysis::cfg::Cfg;
use crate::dsl::{Field, Properties};
use crate::generic::G_COPY;
use crate::{Attributes, Block, Builder, Function, Inst, Operand, Register, RegisterSet, Result, Slot, Tables, Value};
use std::ops::Range;
use usage::{STEP, Usage, ValueState};

const NONE: u32 = u32::MAX;

/// The allocator's memory, kept from function to function.
#[derive(Default)]
pub(crate) struct State {
    usage: Usage,
    /// The slots of values that have died.
    spare_slots: Vec<Slot>,
    /// The operands or the results of the current instruction that may have to be freed.
    pending: Vec<Value>,
}

struct Allocator<'a> {
    b: Builder<'a>,
    state: &'a mut State,
    registers: RegisterFile<Value>,
    /// The position of the current instruction.
    position: u32,
    /// A slot that `longjmp` may come back to must keep its value.
    reuses_slots: bool,
}

pub(crate) fn run(function: &mut Function, tables: &Tables, cfg: &Cfg, phis: &Phis, state: &mut State) -> Result<()> {
    state.usage.compute(function);
    state.spare_slots.clear();
    let reuses_slots = !function.attributes.contains(Attributes::SETJMP);
    if reuses_slots {
        state.usage.find_direct_phis(function, cfg);
    }
    let mut allocator =
        Allocator { b: Builder::new(function), state, registers: RegisterFile::new(tables), position: 0, reuses_slots };
    let mut next = Some(Function::ENTRY);
    while let Some(block) = next {
        next = allocator.block(block);
    }
    function.frame.written = allocator.registers.written;
    phis.arrive(function, |phi, _| {
        let slot = state.usage.values[phi.index()].phi_slot;
        (slot != NONE).then(|| moves::slot(Slot(slot)))
    });
    function.fault.take().map_or(Ok(()), Err)
}

impl Allocator<'_> {
    /// Allocates `block`, and returns the next one.
    fn block(&mut self, block: Block) -> Option<Block> {
        let last = self.b.function.last(block);
        let mut next = self.b.function.first(block);
        self.b.block = block;
        while let Some(inst) = next {
            next = self.b.function.next(inst);
            self.b.before = Some(inst);
            self.b.location = self.b.function.location(inst);
            self.position += STEP;
            if next.is_none() && self.state.usage.blocks[block.index()].first_phi_input != NONE {
                self.store_phi_inputs(block);
            }
            self.registers.locked = RegisterSet::EMPTY;
            match self.b.function.opcode(inst) {
                opcode if !opcode.is(Properties::MACHINE) => self.copy_or_phi(inst, opcode == G_COPY),
                opcode if opcode.is_constrained() => self.constrained(inst, next),
                _ => self.unconstrained(inst, next),
            }
        }
        let following = self.b.function.next_block(block)?;
        let falls_through =
            last.is_some_and(|last| self.b.function.operands(last).contains(&Operand::Block(following)));
        if !falls_through || self.state.usage.blocks[following.index()].incoming_edges != 1 {
            for register in self.registers.occupied.iter() {
                self.release(register);
            }
        }
        Some(following)
    }

    /// Stores what `block` gives to the phis of its successors.
    #[inline(never)]
    fn store_phi_inputs(&mut self, block: Block) {
        let first = self.state.usage.blocks[block.index()].first_phi_input;
        let mut next = first;
        while let Some(&input) = self.state.usage.phi_inputs.get(next as usize) {
            self.registers.locked = RegisterSet::EMPTY;
            let slot = self.phi_slot(input.phi);
            let source = self.read(input.value, RegisterSet::EMPTY);
            let bank = self.bank(input.phi);
            moves::store(&mut self.b, bank, slot, source);
            next = input.next;
        }
        // Several phis may take the same value, so nothing is freed until all are stored.
        next = first;
        while let Some(&input) = self.state.usage.phi_inputs.get(next as usize) {
            self.free_if_dead(input.value, usage::ahead_of(self.position));
            next = input.next;
        }
    }

    /// Replaces a copy or a phi with the move that it stands for. A copy needs none if its operand dies in a register.
    #[inline(never)]
    fn copy_or_phi(&mut self, inst: Inst, is_copy: bool) {
        let result = self.b.function.result(inst);
        if self.value_state(result).is_direct_phi {
            return self.b.function.remove(self.b.block, inst);
        }
        // A cast that changes no bit is nothing for a debugger to stop at.
        if let Some(next) = self.b.function.next(inst).filter(|_| self.b.function.debug.is_some()) {
            self.b.location = self.b.function.location(next);
        }
        let bank = self.bank(result);
        let source = self.b.function.operands(inst).first().and_then(|operand| operand.value()).filter(|_| is_copy);
        if let Some(source) = source
            && let Some(register) = self.value_state(source).register
        {
            self.registers.lock(register, self.position);
            self.free_if_dead(source, self.position);
            let is_free = !self.registers.occupied.contains(register);
            let to = self.write(result, is_free.then_some(register), RegisterSet::EMPTY);
            if !is_free {
                moves::copy(&mut self.b, bank, to, moves::register(register));
            }
        } else {
            let from = match source {
                Some(source) => self.slot(source),
                None => self.phi_slot(result),
            };
            let to = self.write(result, None, RegisterSet::EMPTY);
            if let Some(source) = source {
                self.free_if_dead(source, self.position);
            }
            let bank = source.map_or(bank, |source| moves::narrower(bank, self.bank(source)));
            moves::load(&mut self.b, bank, to, from);
        }
        self.finish_result(result);
        self.b.function.remove(self.b.block, inst);
    }

    #[inline(never)]
    fn constrained(&mut self, inst: Inst, next: Option<Inst>) {
        let constraints = Constraints::of(self.b.function, inst);
        constraints::satisfy(self, &constraints);
        self.b.before = next;
        while let Some(result) = self.state.pending.pop() {
            self.finish_result(result);
        }
    }

    /// The fast path, for an instruction that takes any registers, clobbers none, and has at most one result.
    #[inline(always)]
    fn unconstrained(&mut self, inst: Inst, next: Option<Inst>) {
        let results = self.b.function.result_range(inst);
        self.read_operands(self.b.function.operand_range(inst), RegisterSet::EMPTY);
        if results.is_empty() {
            return;
        }
        let result = Value::read(self.b.function.pool[results.start]);
        let read = self.registers.locked;
        self.b.function.pool[results.start] = match constraints::tied_operand(self.b.function, inst) {
            Some(tied) => self.write_tied(inst, result, tied),
            None => {
                self.registers.locked &= self.registers.occupied;
                self.write(result, None, read)
            }
        };
        self.b.before = next;
        self.finish_result(result);
    }

    /// Gives `result` the register of the operand `tied` if that has died, and otherwise one that holds a copy.
    #[inline(never)]
    fn write_tied(&mut self, inst: Inst, result: Value, tied: usize) -> Operand {
        let source = self.b.function.pool[tied].value().and_then(Value::register);
        let free = source.filter(|&register| !self.registers.occupied.contains(register));
        let place = self.write(result, free, self.registers.locked);
        if free.is_none() {
            let bank = self.bank(result);
            constraints::tie(&mut self.b, inst, bank, tied, place);
        }
        place
    }

    /// Puts the values in `operands` in registers outside `avoid`, and frees those that die here.
    #[inline(always)]
    fn read_operands(&mut self, operands: Range<usize>, avoid: RegisterSet) {
        let mut dying = RegisterSet::EMPTY;
        for at in operands {
            let operand = &mut self.b.function.pool[at];
            if matches!(operand, Operand::Fixed(..)) {
                continue;
            }
            let mut is_ready = true;
            operand.map_values(|value| match self.state.usage.values[value.index()] {
                ValueState { register: Some(register), last_use, .. } if !avoid.contains(register) => {
                    self.registers.lock(register, self.position);
                    dying.insert_if(register, last_use <= self.position);
                    Value::physical(register)
                }
                _ => {
                    is_ready = false;
                    value
                }
            });
            if !is_ready {
                self.reload_operand(at, avoid);
            }
        }
        for register in dying.iter() {
            self.free(self.registers.holder(register));
        }
        while let Some(value) = self.state.pending.pop() {
            self.free_if_dead(value, self.position);
        }
    }

    /// Finds places for the values of the operand `at` that are not in usable registers yet.
    #[inline(never)]
    fn reload_operand(&mut self, at: usize, avoid: RegisterSet) {
        let mut operand = self.b.function.pool[at];
        let mut read = |value| {
            self.state.pending.push(value);
            self.read(value, avoid)
        };
        match operand {
            Operand::Value(value) => operand = read(value),
            _ => operand.map_values(|value| if value.register().is_some() { value } else { Value::read(read(value)) }),
        }
        self.b.function.pool[at] = operand;
    }

    /// After its definition, stores a value that is used outside the block, and frees one that nothing uses.
    #[inline(always)]
    fn finish_result(&mut self, value: Value) {
        if let ValueState { escapes: true, register: Some(register), .. } = *self.value_state(value) {
            self.spill(register);
        }
        self.free_if_dead(value, self.position);
    }
}

impl<'a> Assigner<'a> for Allocator<'a> {
    type Key = Value;

    #[inline]
    fn key(&self, value: Value) -> Value {
        value
    }

    #[inline]
    fn value(&self, key: Value) -> Value {
        key
    }

    #[inline]
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.b
    }

    #[inline]
    fn registers(&mut self) -> &mut RegisterFile<Value> {
        &mut self.registers
    }

    #[inline]
    fn place_fixed_operands(&mut self, constraints: &Constraints) {
        for at in constraints.operands.clone() {
            if let Operand::Fixed(value, register) = self.b.function.pool[at] {
                self.copy_to_fixed(value, register, constraints.fixed_operands);
                self.b.function.pool[at] = Operand::Fixed(Value::physical(register), register);
                self.state.pending.push(value);
            }
        }
    }

    #[inline(always)]
    fn place_operands(&mut self, constraints: &Constraints) {
        self.read_operands(constraints.operands.clone(), constraints.closed_to_operands());
    }

    #[inline]
    fn vacate(&mut self, register: Register, avoid: RegisterSet) {
        self.move_or_spill(register, avoid);
    }

    #[inline]
    fn slot_operand(&mut self, value: Value) -> Operand {
        self.slot(value)
    }

    #[inline]
    fn claim(&mut self, value: Value, tied: Option<Register>, read: RegisterSet) -> Register {
        match tied {
            Some(tied) if self.registers.is_available(tied) => tied,
            _ => self.free_register(value, read),
        }
    }

    #[inline]
    fn define(&mut self, value: Value, register: Option<Register>) {
        if let Some(register) = register {
            self.occupy(register, value);
            self.registers.dirty |= register;
        }
        self.state.pending.push(value);
    }
}
