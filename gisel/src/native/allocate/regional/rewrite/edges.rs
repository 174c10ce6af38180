//! Resolution: the moves on an edge into a merge block, which also take the place of that block's phis.

use super::Rewriter;
use crate::dsl::Properties;
use crate::native::allocate::moves;
use crate::native::allocate::regional::parallel::{self, Move, Place};
use crate::{Block, Function, Inst, Operand, Register, RegisterSet};

impl Rewriter<'_> {
    /// Adds the moves for each edge that leaves the block `rank`. Unless it ends in a plain jump, they split the edge.
    pub(super) fn resolve_edges(&mut self, rank: u32) {
        let Some(terminator) = self.b.function.last(self.b.block) else { return };
        // Each successor whose edge is split, with the new block on that edge.
        let mut splits = Vec::new();
        for edge in self.flow.successors.of(rank) {
            let Some(merge) = self.live.merge_at(edge.to) else { continue };
            let live_in = self.gather_edge_moves(rank, edge.to, merge);
            if self.state.moves.is_empty() {
                continue;
            }
            if self.b.function.opcode(terminator) == self.jump {
                self.b.before = Some(terminator);
            } else {
                let successor = self.flow.order[edge.to as usize];
                let middle = self.b.new_block();
                self.b.switch_to(middle);
                let jump = self.b.push(self.jump, &[], &[Operand::Block(successor)]);
                self.b.before = Some(jump);
                splits.push((successor, middle));
            }
            self.emit_moves(live_in);
        }
        if !splits.is_empty() {
            redirect(self.b.function, terminator, splits);
        }
    }

    /// Gathers the moves that bring the values to where the merge block `to` expects them. Gives the registers that it
    /// expects values in.
    fn gather_edge_moves(&mut self, from: u32, to: u32, merge: usize) -> RegisterSet {
        let live_in = std::mem::take(&mut self.colouring.live_in[merge]);
        let start = self.live.starts[to as usize];
        let expected_register =
            |number| live_in.iter().find(|&&(_, other)| other == number).map(|&(register, _)| register);

        // The values that enter in their slots, and are not there yet.
        for register in self.registers.dirty.iter() {
            let number = self.registers.holder(register);
            if expected_register(number).is_none() && !self.is_phi_of(number, to) && self.live.is_live_at(number, start)
            {
                let slot = self.slot(number);
                self.add_move(Place::Slot(slot), number);
            }
        }

        // The values that enter in registers.
        let mut registers = RegisterSet::EMPTY;
        for &(register, number) in &live_in {
            registers |= register;
            if !self.is_phi_of(number, to) && self.location(number) != Some(register) {
                self.add_move(Place::Register(register), number);
            }
        }

        // The inputs of the phis.
        let inputs = self.state.phi_inputs.of(from);
        for at in inputs.partition_point(|input| input.to < to)..inputs.partition_point(|input| input.to <= to) {
            let input = self.state.phi_inputs.of(from)[at];
            let place = expected_register(input.phi).map_or_else(|| Place::Slot(self.slot(input.phi)), Place::Register);
            if !self.is_at(input.value, place) {
                self.add_move(place, input.value);
            }
        }
        self.colouring.live_in[merge] = live_in;
        registers
    }

    /// Whether `place` has a copy of the value `number`.
    fn is_at(&self, number: u32, place: Place) -> bool {
        let location = self.location(number);
        let Place::Slot(slot) = place else { return location == place.register() };
        let is_dirty = |register: Register| self.registers.dirty.contains(register);
        !location.is_some_and(is_dirty)
            && self.constant(number).is_none()
            && self.state.slots[self.webs.of[number as usize] as usize] == Some(slot)
    }

    /// Adds a move of the value `number` to the parallel move that is being gathered.
    pub(super) fn add_move(&mut self, to: Place, number: u32) {
        let from = self.place(number);
        // A phi may be in another bank than its input, and a move must fit the slots of both.
        let bank = match (to, from) {
            (Place::Slot(slot), Place::Slot(_)) => moves::narrower(self.bank_of_slot(slot), self.bank(number)),
            (Place::Slot(slot), _) => self.bank_of_slot(slot),
            _ => self.bank(number),
        };
        self.state.moves.push(Move { to, from, bank });
    }

    /// Makes the parallel move that has been gathered, with no temporary among the `live` registers.
    pub(super) fn emit_moves(&mut self, live: RegisterSet) {
        let cheap = self.state.banks.iter().fold(self.registers.written, |all, bank| all | bank.preferred);
        for one in &self.state.moves {
            self.registers.written |= one.to.register();
        }
        let spare = cheap - live - self.b.function.frame.reserved;
        self.registers.written |= parallel::resolve(&mut self.b, &mut self.state.moves, spare, &self.state.banks);
    }
}

/// Makes `terminator` go to the second block of each pair in place of the first.
fn redirect(function: &mut Function, terminator: Inst, mut splits: Vec<(Block, Block)>) {
    splits.sort_unstable();
    let retarget = |target: &mut Block| {
        if let Ok(at) = splits.binary_search_by_key(target, |&(successor, _)| successor) {
            let (_, middle) = splits[at];
            *target = middle;
        }
    };
    let operands = function.operand_range(terminator);
    for operand in &mut function.pool[operands] {
        if let Operand::Block(target) = operand {
            retarget(target);
        }
    }
    if function.opcode(terminator).is(Properties::COMPUTED) {
        for (_, target) in &mut function.labels {
            retarget(target);
        }
    }
}
