//! The walk that puts physical registers in place of values, and adds the moves between them.
//!
//! A live value is in one register, in its web's slot, or in both, unless it is a constant that can be rematerialized.
//! A block with one predecessor starts with the registers as that ended. A merge block starts as the colouring says,
//! and [`edges`] adds the moves that lead there. Within a block, [`instructions`] satisfies the constraints, and
//! [`registers`] picks a value's colour whenever that is free.

mod edges;
mod instructions;
mod registers;

use super::colour::{Colouring, Region};
use super::flow::Flow;
use super::live::{Liveness, PhiInput, STEP};
use super::parallel::Move;
use super::webs::Webs;
use crate::generic::G_PHI;
use crate::lists::{Few, Lists, refill};
use crate::native::allocate::registers::RegisterFile;
use crate::{Bank, Builder, Function, Opcode, Register, RegisterSet, Slot, Tables};
use std::cmp::Reverse;

/// A spill slot, which webs use one after another.
struct SharedSlot {
    slot: Slot,
    bank: &'static Bank,
    /// The position at which its latest web ends.
    end: u32,
}

/// A value that is in a register at the end of a block.
#[derive(Clone, Copy)]
struct LiveOut {
    register: Register,
    number: u32,
    is_dirty: bool,
}

/// The walk's memory, kept from function to function.
#[derive(Default)]
pub struct State {
    /// The register of each value.
    locations: Vec<Option<Register>>,
    /// The slot of each web.
    slots: Vec<Option<Slot>>,
    /// All those slots, in the order of their numbers.
    shared_slots: Vec<SharedSlot>,
    /// What the registers hold at the end of each block that is done.
    live_out: Lists<LiveOut>,
    /// What each block gives to phis, in the order of its successors' ranks.
    phi_inputs: Lists<PhiInput>,
    /// The parallel move that is being gathered.
    moves: Vec<Move>,
    /// The operands or the results of the current instruction that may have to be freed.
    pending: Vec<u32>,
    /// The banks that the function uses, the widest first.
    pub banks: Vec<&'static Bank>,
}

impl State {
    pub fn slot_of_web(&self, web: u32) -> Option<Slot> {
        self.slots[web as usize]
    }

    fn reset(&mut self, function: &Function, flow: &Flow, live: &Liveness) {
        refill(&mut self.locations, live.values.len(), None);
        refill(&mut self.slots, live.values.len(), None);
        self.shared_slots.clear();
        self.live_out.clear();
        self.banks.clear();
        for bank in live.values.iter().filter_map(|info| function.bank(info.value)) {
            if !self.banks.iter().any(|&known| std::ptr::eq(known, bank)) {
                self.banks.push(bank);
            }
        }
        self.banks.sort_by_key(|bank| Reverse(bank.widest.bytes()));
        let inputs: Few<_> = live.phi_inputs.iter().map(|&input| (input.from, input)).collect();
        self.phi_inputs.group(flow.order.len(), &inputs);
    }
}

struct Rewriter<'a> {
    b: Builder<'a>,
    state: &'a mut State,
    flow: &'a Flow,
    live: &'a Liveness,
    webs: &'a Webs,
    /// Its colours are those of the region that the walk is in.
    colouring: &'a mut Colouring,
    registers: RegisterFile<u32>,
    /// The position at which the current instruction reads.
    position: u32,
    /// The position after the current block.
    block_end: u32,
    /// The target's unconditional jump.
    jump: Opcode,
}

pub fn run(function: &mut Function, tables: &Tables, state: &mut super::State, jump: Opcode) {
    let super::State { flow, live, webs, colouring, rewrite: state, .. } = state;
    state.reset(function, flow, live);
    let mut regions = std::mem::take(&mut colouring.regions).into_iter().peekable();
    let b = Builder::new(function);
    let registers = RegisterFile::new(tables);
    let mut rewriter = Rewriter { b, state, flow, live, webs, colouring, registers, position: 0, block_end: 0, jump };
    let mut enclosing: Vec<Region> = Vec::new();
    for (rank, &start) in (0..flow.order.len() as u32).zip(&live.starts) {
        while let Some(mut region) = enclosing.pop_if(|region| region.span.end <= start) {
            rewriter.exchange_colours(&mut region);
        }
        while let Some(mut region) = regions.next_if(|region| region.span.start == start) {
            rewriter.exchange_colours(&mut region);
            enclosing.push(region);
        }
        rewriter.block(rank);
    }
    function.frame.written = rewriter.registers.written;
}

impl Rewriter<'_> {
    /// Exchanges the colours of `region` with the current ones, which serves both to enter it and to leave it.
    fn exchange_colours(&mut self, region: &mut Region) {
        for (web, colour) in &mut region.colours {
            std::mem::swap(colour, &mut self.colouring.colours[*web as usize]);
        }
    }

    fn block(&mut self, rank: u32) {
        let block = self.flow.order[rank as usize];
        let mut next = self.b.function.first(block);
        while let Some(phi) = next.filter(|&inst| self.b.function.opcode(inst) == G_PHI) {
            next = self.b.function.next(phi);
            self.b.function.remove(block, phi);
        }
        self.b.block = block;
        self.b.before = next;
        self.b.location = next.map_or(self.b.location, |first| self.b.function.location(first));
        self.position = self.live.starts[rank as usize];
        self.block_end = self.live.starts[rank as usize + 1];
        for register in self.registers.occupied.iter() {
            self.release(register);
        }
        if let Some(merge) = self.live.merge_at(rank) {
            self.enter_merge(rank, merge);
        } else if let &[from] = self.flow.predecessors.of(rank) {
            self.enter_from(from);
        }

        while let Some(inst) = next {
            next = self.b.function.next(inst);
            self.b.before = Some(inst);
            self.b.location = self.b.function.location(inst);
            self.position += STEP;
            self.registers.locked = RegisterSet::EMPTY;
            self.instruction(inst, next);
        }

        let registers = &self.registers;
        self.state.live_out.items.extend(registers.occupied.iter().map(|register| LiveOut {
            register,
            number: registers.holder(register),
            is_dirty: registers.dirty.contains(register),
        }));
        self.state.live_out.end_list();
        self.resolve_edges(rank);
    }

    /// Fills the registers as the colouring has them at the start of a merge block.
    fn enter_merge(&mut self, rank: u32, merge: usize) {
        for at in 0..self.colouring.live_in[merge].len() {
            let (register, number) = self.colouring.live_in[merge][at];
            // Only a value that was stored at its definition is known to be in its slot on every path. A phi is
            // defined here.
            let spills_at_definition = self.colouring.spills_at_definition[number as usize];
            self.occupy(register, number, self.is_phi_of(number, rank) || !spills_at_definition);
            if spills_at_definition {
                self.spill(register);
            }
            self.free_unless_live_at(number, self.position + 1);
        }
    }

    /// Fills the registers with what is still live of those that the one predecessor ended with.
    fn enter_from(&mut self, predecessor: u32) {
        for at in 0..self.state.live_out.of(predecessor).len() {
            let LiveOut { register, number, is_dirty } = self.state.live_out.of(predecessor)[at];
            if self.live.is_live_at(number, self.position) {
                self.occupy(register, number, is_dirty);
            }
        }
    }

    fn is_phi_of(&self, number: u32, rank: u32) -> bool {
        self.live.info(number).definition.position == self.live.starts[rank as usize]
    }
}
