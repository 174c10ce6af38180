//! Follows the watched values through allocated code, to find a register or a spill slot that has each.
//!
//! It trusts nothing but the definitions, the arrivals of phis and the allocator's moves. Any other write makes a place
//! lose its value, and a block starts with only what every path to it agrees on. A place can therefore never have a
//! value from an earlier round of a loop: the path that enters the loop has not defined it.

use super::{Registers, Step};
use crate::debug::Body;
use crate::dsl::Properties;
use crate::{Base, Block, Function, Inst, Opcode, Operand, Register, Slot};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// The steps that any function may take, and those for each instruction besides. After them, no value leaves its block.
const BASE_STEPS: usize = 1_000_000;
const STEPS_PER_INSTRUCTION: usize = 200;
/// A debugger reads no more bytes than this from a register.
const MAX_REGISTER_BYTES: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::native) enum Holder {
    Register(u8),
    Slot(Slot),
}

/// For each watched value, the ranges of the code in which a holder has it, in order.
pub(super) type Held = Vec<Vec<(Range<u32>, Holder)>>;

/// The number of the watched value that each holder has, in the order of the holders.
type Contents = Vec<(Holder, u32)>;

struct Tracker<'a> {
    function: &'a Function,
    body: &'a Body,
    /// The opcodes that copy, load and store a register, each with how many bytes it moves.
    moves: Vec<(Opcode, u32)>,
    /// For each instruction, the index of the first definition that is not an earlier one's.
    first_definitions: Vec<u32>,
    contents: Contents,
    /// What the last instruction has overwritten, and what it has given a value.
    lost: Contents,
    gained: Contents,
}

pub(super) fn find(function: &Function, body: &Body, steps: &[Step], registers: &Registers) -> Held {
    if body.definitions.is_empty() && body.arrivals.is_empty() {
        return Held::new();
    }
    let moves = registers.banks.iter().flat_map(|bank| bank.moves().map(|opcode| (opcode, bank.widest.bytes())));
    let (contents, lost, gained) = Default::default();
    let mut first_definitions = Vec::with_capacity(function.inst_count());
    for (index, definition) in (0..).zip(&body.definitions) {
        first_definitions.resize(first_definitions.len().max(definition.inst.index() + 1), index);
    }
    let mut tracker = Tracker { function, body, moves: moves.collect(), first_definitions, contents, lost, gained };
    let entries = tracker.entries().unwrap_or_else(|| vec![None; function.block_count()]);
    let blocks: FxHashMap<Inst, Block> =
        function.blocks().filter_map(|own| Some((function.first(own)?, own))).collect();
    let is_readable = |&(holder, watched): &(Holder, u32)| match holder {
        Holder::Register(number) => {
            body.watched[watched as usize].bytes <= MAX_REGISTER_BYTES
                && (registers.format.register)(Register::new(number)).is_some()
        }
        Holder::Slot(_) => true,
    };

    let mut log = Log { held: vec![Vec::new(); body.watched.len()], current: vec![None; body.watched.len()] };
    let mut expected = None;
    for (index, step) in steps.iter().enumerate() {
        if step.inst != expected || expected.is_none() {
            tracker.contents.drain(..).for_each(|own| log.close(own, step.bytes.start));
            if let Some(&block) = step.inst.and_then(|inst| blocks.get(&inst)) {
                tracker.enter(block, entries[block.index()].as_deref().unwrap_or_default());
                tracker.contents.iter().filter(|own| is_readable(own)).for_each(|&own| log.open(own, step.bytes.start));
            }
        }
        expected = step.inst.and_then(|inst| function.next(inst));
        let Some(inst) = step.inst else { continue };
        tracker.step(inst);
        // An instruction that leaves the function includes the epilogue, which restores registers.
        let goes_on = expected.is_some() && steps.get(index + 1).is_some_and(|next| next.inst == expected);
        if !goes_on && function.operands(inst).iter().all(|operand| operand.block().is_none()) {
            tracker.overwrite(|_| true);
        }
        // What is overwritten is only certain at the first byte. A caller's frame is looked up at a later one.
        let inside = step.bytes.end.min(step.bytes.start + 1);
        tracker.lost.iter().for_each(|&own| log.close(own, inside));
        for &(_, watched) in &tracker.lost {
            let mut others = tracker.contents.iter().filter(|own| own.1 == watched && !tracker.gained.contains(own));
            if let Some(&other) = others.rfind(|own| is_readable(own)) {
                log.open(other, inside);
            }
        }
        tracker.gained.iter().filter(|own| is_readable(own)).for_each(|&own| log.open(own, step.bytes.end));
    }
    let end = steps.last().map_or(0, |last| last.bytes.end);
    tracker.contents.iter().for_each(|&own| log.close(own, end));
    log.held
}

struct Log {
    held: Held,
    /// The holder that stands for each value, and where it has started to.
    current: Vec<Option<(Holder, u32)>>,
}

impl Log {
    fn open(&mut self, (holder, watched): (Holder, u32), offset: u32) {
        self.current[watched as usize].get_or_insert((holder, offset));
    }

    fn close(&mut self, (holder, watched): (Holder, u32), offset: u32) {
        let Some((_, start)) = self.current[watched as usize].take_if(|own| own.0 == holder) else { return };
        let ranges = &mut self.held[watched as usize];
        match ranges.last_mut() {
            _ if start >= offset => {}
            Some((last, own)) if *own == holder && last.end == start => last.end = offset,
            _ => ranges.push((start..offset, holder)),
        }
    }
}

impl Tracker<'_> {
    /// What each block starts with, unless finding that takes too long.
    fn entries(&mut self) -> Option<Vec<Option<Contents>>> {
        let function = self.function;
        let mut budget = BASE_STEPS + STEPS_PER_INSTRUCTION * function.inst_count();
        let mut entries: Vec<Option<Contents>> = vec![None; function.block_count()];
        let mut ranks = vec![0; function.block_count()];
        for (rank, block) in function.blocks().enumerate() {
            ranks[block.index()] = rank;
        }
        let mut is_queued = vec![false; function.block_count()];
        let mut queue = BinaryHeap::new();
        // A copy of a computed jump does not name its targets.
        for block in function.labels.iter().map(|own| own.1).chain([Function::ENTRY]) {
            entries[block.index()] = Some(Contents::new());
            queue.push(Reverse((ranks[block.index()], block)));
        }
        while let Some(Reverse((_, block))) = queue.pop() {
            is_queued[block.index()] = false;
            self.enter(block, entries[block.index()].as_deref().unwrap_or_default());
            for inst in function.insts(block) {
                budget = budget.checked_sub(1 + self.contents.len() / 16)?;
                self.step(inst);
            }
            let targets = function.last(block).map_or(&[][..], |last| function.operands(last));
            for successor in targets.iter().filter_map(|operand| operand.block()) {
                budget = budget.checked_sub(1 + self.contents.len())?;
                if self.meet(&mut entries[successor.index()])
                    && !std::mem::replace(&mut is_queued[successor.index()], true)
                {
                    queue.push(Reverse((ranks[successor.index()], successor)));
                }
            }
        }
        Some(entries)
    }

    /// Keeps in `entry` what the current contents agree with, and tells whether that has changed it.
    fn meet(&self, entry: &mut Option<Contents>) -> bool {
        let Some(known) = entry else {
            *entry = Some(self.contents.clone());
            return true;
        };
        let count = known.len();
        let mut own = self.contents.iter().peekable();
        known.retain(|pair| {
            while own.next_if(|&other| other < pair).is_some() {}
            own.peek() == Some(&pair)
        });
        known.len() != count
    }

    fn enter(&mut self, block: Block, entry: &[(Holder, u32)]) {
        self.contents.clear();
        self.contents.extend(entry);
        let arrivals = &self.body.arrivals;
        let first = arrivals.partition_point(|own| own.block < block);
        for arrival in arrivals[first..].iter().take_while(|own| own.block == block) {
            self.set(arrival.place, Some(arrival.watched));
        }
    }

    fn holder(&self, operand: Operand) -> Option<Holder> {
        match operand {
            Operand::Address(address) => match address.base() {
                Base::Slot(slot) if slot.0 >= self.body.first_spill_slot => Some(Holder::Slot(slot)),
                _ => None,
            },
            _ => Some(Holder::Register(operand.value()?.register()?.index() as u8)),
        }
    }

    fn get(&self, operand: Operand) -> Option<u32> {
        let holder = self.holder(operand).filter(|_| is_whole(operand))?;
        let index = self.contents.binary_search_by_key(&holder, |own| own.0).ok()?;
        Some(self.contents[index].1)
    }

    /// Makes the register or the spill slot `place` have `watched`, or nothing that is known.
    fn set(&mut self, place: Operand, watched: Option<u32>) {
        let Some(holder) = self.holder(place) else { return };
        let index = self.contents.partition_point(|own| own.0 < holder);
        if self.contents.get(index).is_some_and(|own| own.0 == holder) {
            let old = self.contents.remove(index);
            self.gained.retain(|&own| own != old);
            self.lost.push(old);
        }
        if let Some(watched) = watched.filter(|&own| is_whole(place) && (own as usize) < self.body.watched.len()) {
            self.contents.insert(index, (holder, watched));
            self.gained.push((holder, watched));
        }
    }

    fn overwrite(&mut self, is_hit: impl Fn(Register) -> bool) {
        let registers = self.contents.partition_point(|own| matches!(own.0, Holder::Register(_)));
        let is_lost = |own: &(Holder, u32)| matches!(own.0, Holder::Register(number) if is_hit(Register::new(number)));
        self.lost.extend(self.contents.extract_if(..registers, |own| is_lost(own)));
        self.gained.retain(|own| !is_lost(own));
    }

    fn step(&mut self, inst: Inst) {
        self.lost.clear();
        self.gained.clear();
        let function = self.function;
        let opcode = function.opcode(inst);
        let (results, operands) = function.fields(inst);
        let width = self.moves.iter().filter(|own| own.0 == opcode).map(|own| own.1).min();
        if let (Some(width), ([to], [from]) | ([], [to, from])) = (width, (results, operands)) {
            let moved = self.get(*from).filter(|&watched| self.body.watched[watched as usize].bytes <= width);
            self.set(*to, moved);
        } else {
            if opcode.is_constrained() {
                let clobbered = function.clobbers(inst).any();
                self.overwrite(|register| clobbered.contains(register));
            }
            let may_write = opcode.is(Properties::WRITES);
            let addresses = operands.iter().filter(|operand| may_write && matches!(operand, Operand::Address(_)));
            for &place in results.iter().chain(addresses) {
                self.set(place, None);
            }
        }
        let Some(&first) = self.first_definitions.get(inst.index()) else { return };
        for definition in self.body.definitions[first as usize..].iter().take_while(|own| own.inst == inst) {
            if let Some(&place) = results.get(definition.result as usize) {
                self.set(place, Some(definition.watched));
            }
        }
    }
}

/// Whether `place` is a register, or the start of a slot.
fn is_whole(place: Operand) -> bool {
    !matches!(place, Operand::Address(address) if address.offset != 0 || address.index().is_some())
}
