//! The walk that puts physical registers in place of values, and adds the moves between them.
//!
//! A live value is in one register, in its web's slot, or both, unless it is a constant that can be made again. A block
//! with one predecessor starts as that ended. Any other starts as the colouring says, and its edges get the moves.

use super::colour::Colours;
use super::flow::Flow;
use super::live::Liveness;
use super::moves::{self, Move, Place};
use super::webs::Webs;
use super::{Lists, NONE, refill};
use crate::dsl::{Field, Properties};
use crate::generic::G_PHI;
use crate::*;

#[derive(Default)]
pub struct State {
    /// The register of each value, and the slot of each web.
    registers: Vec<Option<Register>>,
    slots: Vec<Option<Slot>>,
    /// The slots, each with the last position at which it is in use.
    lent: Vec<(Slot, &'static Bank, u32)>,
    /// How each block has ended: the values in registers, and whether their slots lack them.
    endings: Lists<(u8, u32, bool)>,
    /// For each block, the phis that it feeds: their block, the phi and the value.
    feeds: Lists<(u32, u32, u32)>,
    moves: Vec<Move>,
    read: Vec<u32>,
    banks: Vec<&'static Bank>,
}

struct Walk<'a> {
    b: Builder<'a>,
    s: &'a mut State,
    flow: &'a Flow,
    live: &'a Liveness,
    webs: &'a Webs,
    colours: &'a mut Colours,
    holders: [u32; 64],
    touched: [u32; 64],
    occupied: u64,
    /// The registers whose values are not in their slots.
    dirty: u64,
    /// The registers that the current instruction has claimed.
    locked: u64,
    written: u64,
    position: u32,
}

#[inline]
fn bit(register: Register) -> u64 {
    1 << register.index()
}

#[inline]
fn each(registers: u64) -> impl Iterator<Item = Register> {
    RegisterSet(registers).iter()
}

pub fn run(function: &mut Function, state: &mut super::State, jump: Opcode) {
    let super::State { flow, live, webs, colours, walk: s, .. } = state;
    refill(&mut s.registers, live.lives.len(), None);
    refill(&mut s.slots, live.lives.len(), None);
    refill(&mut s.endings.starts, 1, 0);
    s.endings.items.clear();
    s.lent.clear();
    s.banks.clear();
    for bank in live.lives.iter().filter_map(|life| function.bank(life.value)) {
        if !s.banks.iter().any(|&known| std::ptr::eq(known, bank)) {
            s.banks.push(bank);
        }
    }
    s.banks.sort_by_key(|bank| !bank.widest.bytes());
    let mut feeds = Vec::new();
    for &(rank, phi) in &live.phis {
        for pair in function.operands(phi).chunks(2) {
            let feed = (rank, live.number(function.result(phi)), live.number(Value::read(pair[0])));
            feeds.push((flow.ranks[Block::read(pair[1]).index()], feed));
        }
    }
    s.feeds.group(flow.order.len(), &feeds);

    let mut regions = std::mem::take(&mut colours.regions);
    let (b, holders, touched) = (Builder::new(function), [NONE; 64], [0; 64]);
    let mut walk = Walk {
        b,
        s,
        flow,
        live,
        webs,
        colours,
        holders,
        touched,
        occupied: 0,
        dirty: 0,
        locked: 0,
        written: 0,
        position: 0,
    };
    // Entering a region and leaving it both exchange its homes with the current ones.
    let (mut open, mut next) = (Vec::<usize>::new(), 0);
    for (rank, &start) in (0..flow.order.len() as u32).zip(&live.starts) {
        while let Some(region) = open.pop_if(|&mut region| regions[region].span.end <= start).or_else(|| {
            regions.get(next).filter(|region| region.span.start == start)?;
            open.push(next);
            next += 1;
            Some(next - 1)
        }) {
            regions[region]
                .homes
                .iter_mut()
                .for_each(|(web, home)| std::mem::swap(home, &mut walk.colours.homes[*web as usize]));
        }
        walk.block(rank, jump);
    }
    function.frame.written = RegisterSet(walk.written);
}

/// Blocks and edges.
impl Walk<'_> {
    fn merge_at(&self, rank: u32) -> Option<usize> {
        let start = self.live.starts[rank as usize];
        let index = self.live.merges_before[start as usize / 2] as usize;
        (self.live.merges.get(index) == Some(&start)).then_some(index)
    }

    fn block(&mut self, rank: u32, jump: Opcode) {
        let (block, start) = (self.flow.order[rank as usize], self.live.starts[rank as usize]);
        let mut next = self.b.function.first(block);
        while let Some(phi) = next.filter(|&inst| self.b.function.opcode(inst) == G_PHI) {
            next = self.b.function.next(phi);
            self.b.function.remove(block, phi);
        }
        (self.b.block, self.b.before, self.position) = (block, next, start);
        each(self.occupied).for_each(|register| self.release(register));
        if let Some(merge) = self.merge_at(rank) {
            for at in 0..self.colours.arrivals[merge].len() {
                let (register, number) = self.colours.arrivals[merge][at];
                let (eager, is_phi) = (self.colours.eager[number as usize], self.is_phi_of(number, rank));
                self.occupy(register, number, is_phi || !eager);
                if eager {
                    self.save(register);
                }
                self.retire(number, start + 1);
            }
        } else if let &[from] = self.flow.predecessors.of(rank) {
            for at in 0..self.s.endings.of(from).len() {
                let (register, number, dirty) = self.s.endings.of(from)[at];
                if self.live.covers(number, start) {
                    self.occupy(Register::new(register), number, dirty);
                }
            }
        }
        while let Some(inst) = next {
            (next, self.b.before, self.b.location) =
                (self.b.function.next(inst), Some(inst), self.b.function.location(inst));
            (self.position, self.locked) = (self.position + 2, 0);
            self.instruction(inst, next);
        }
        let ending = |register: Register| {
            (register.index() as u8, self.holders[register.index()], self.dirty & bit(register) != 0)
        };
        self.s.endings.items.extend(each(self.occupied).map(ending));
        self.s.endings.starts.push(self.s.endings.items.len() as u32);
        self.edges(rank, jump);
    }

    fn is_phi_of(&self, number: u32, rank: u32) -> bool {
        self.live.lives[number as usize].definition.position == self.live.starts[rank as usize]
    }

    fn edges(&mut self, rank: u32, jump: Opcode) {
        let (block, mut detours) = (self.b.block, Vec::new());
        let Some(last) = self.b.function.last(block) else { return };
        for to in self.flow.successors.of(rank).iter().map(|edge| edge.to) {
            let Some(merge) = self.merge_at(to) else { continue };
            let kept = self.plan_edge(rank, to, merge);
            if self.s.moves.is_empty() {
                continue;
            }
            if self.b.function.opcode(last) == jump {
                self.b.before = Some(last);
            } else {
                let (target, detour) = (self.flow.order[to as usize], self.b.new_block());
                self.b.switch_to(detour);
                self.b.before = Some(self.b.push(jump, &[], &[Operand::Block(target)]));
                detours.push((target, detour));
            }
            self.make_moves(kept);
        }
        detours.sort_unstable();
        let divert = |target: &mut Block| {
            *target = detours.binary_search_by_key(target, |detour| detour.0).map_or(*target, |at| detours[at].1)
        };
        let (function, operands) = (&mut *self.b.function, 0..usize::from(!detours.is_empty()));
        for at in operands.flat_map(|_| function.operand_range(last)).collect::<Vec<_>>() {
            if let Operand::Block(target) = &mut function.pool[at] {
                divert(target);
            }
        }
        if function.opcode(last).is(Properties::COMPUTED) {
            function.labels.iter_mut().for_each(|label| divert(&mut label.1));
        }
    }

    /// Gathers the moves that bring the values to where the merging block `to` expects them, and gives its registers.
    fn plan_edge(&mut self, from: u32, to: u32, merge: usize) -> u64 {
        let (arrivals, start) = (std::mem::take(&mut self.colours.arrivals[merge]), self.live.starts[to as usize]);
        let home =
            |number| arrivals.iter().find(|arrival| arrival.1 == number).map(|arrival| Place::Register(arrival.0));
        for register in each(self.dirty) {
            let number = self.holders[register.index()];
            if home(number).is_none() && !self.is_phi_of(number, to) && self.live.covers(number, start) {
                let to = Place::Slot(self.slot(number));
                self.plan(to, number);
            }
        }
        let mut kept = 0;
        for &(register, number) in &arrivals {
            kept |= bit(register);
            if !self.is_phi_of(number, to) && self.s.registers[number as usize] != Some(register) {
                self.plan(Place::Register(register), number);
            }
        }
        let feeds = self.s.feeds.of(from);
        for at in feeds.partition_point(|feed| feed.0 < to)..feeds.partition_point(|feed| feed.0 <= to) {
            let (_, phi, value) = self.s.feeds.of(from)[at];
            let place = home(phi).unwrap_or_else(|| Place::Slot(self.slot(phi)));
            let register = self.s.registers[value as usize];
            let is_stored = register.is_none_or(|own| self.dirty & bit(own) == 0) && self.constant(value).is_none();
            let slot = self.s.slots[self.webs.of[value as usize] as usize].filter(|_| is_stored);
            if slot.map(Place::Slot) != Some(place) && register.map(Place::Register) != Some(place) {
                self.plan(place, value);
            }
        }
        self.colours.arrivals[merge] = arrivals;
        kept
    }

    fn plan(&mut self, to: Place, number: u32) {
        let (from, bank) = (self.place(number), self.bank(number));
        // A phi may be narrower than what it is given, and so is its slot.
        let bank = if let Place::Slot(slot) = to { self.lender(slot) } else { bank };
        self.s.moves.push(Move { to, from, bank });
    }

    fn make_moves(&mut self, kept: u64) {
        let usable = self.s.banks.iter().fold(self.written, |all, bank| all | bank.preferred.0);
        for own in &self.s.moves {
            self.written |= if let Place::Register(register) = own.to { bit(register) } else { 0 };
        }
        moves::parallel(&mut self.b, &mut self.s.moves, usable & !kept, &self.s.banks);
    }
}

/// Instructions.
impl Walk<'_> {
    fn instruction(&mut self, inst: Inst, next: Option<Inst>) {
        let function = &*self.b.function;
        let (opcode, results, operands) =
            (function.opcode(inst), function.result_range(inst), function.operand_range(inst));
        let (declaration, early) = (opcode.declaration(), opcode.is(Properties::EARLY));
        let fixed = |range: &std::ops::Range<usize>| {
            let one = |operand: &Operand| if let Operand::Fixed(_, register) = *operand { bit(register) } else { 0 };
            function.pool[range.clone()].iter().map(one).fold(0, |all, one| all | one)
        };
        let (inputs, destroyed) = (fixed(&operands), fixed(&results) | declaration.clobbers.0);
        if let [Operand::Value(result)] = *function.results(inst)
            && let number = self.live.number(result)
            && self.constant(number).is_some()
            && self.home(number).is_none()
        {
            return self.b.function.remove(self.b.block, inst);
        }

        self.s.read.clear();
        if inputs != 0 {
            self.deliver(operands.clone(), inputs, destroyed);
        }
        let avoid = inputs | if early { destroyed } else { 0 };
        for at in operands.clone() {
            let mut operand = self.b.function.pool[at];
            match (operand, declaration.folded) {
                (Operand::Value(value), Some((index, folded)))
                    if at == operands.start + index && self.stays_in_memory(value) =>
                {
                    self.b.function.set_opcode(inst, folded);
                    operand = self.place(self.live.number(value)).operand();
                }
                (Operand::Value(value), _) => operand = self.read(value, avoid),
                (Operand::Address(_), _) => operand.map_values(|value| Value::read(self.read(value, avoid))),
                _ => continue,
            }
            self.b.function.pool[at] = operand;
        }
        for at in 0..self.s.read.len() {
            self.retire(self.s.read[at], self.position + 1);
        }
        each(self.occupied & destroyed).for_each(|register| self.vacate(register, destroyed));
        self.written |= destroyed;

        // A result may take the register of an operand that dies here, unless it is written early.
        let (read, mut taken) = (self.locked, destroyed);
        self.s.read.clear();
        for at in results.clone() {
            let operand = self.b.function.pool[at];
            let number = self.live.number(Value::read(operand));
            let tied = declaration.tied.filter(|_| at == results.start).map(|index| operands.start + index);
            let source = tied.and_then(|tied| self.b.function.pool[tied].value()?.register());
            let reusable = if early {
                0
            } else if tied.is_some() {
                source.map_or(0, bit)
            } else {
                !0
            };
            self.locked = taken | read & (self.occupied | !reusable);
            let register = match operand {
                Operand::Fixed(_, register) => register,
                _ if self.bank(number).is_memory() => {
                    self.b.function.pool[at] = self.place(number).operand();
                    continue;
                }
                _ => self.claim(number, source, read),
            };
            self.occupy(register, number, true);
            self.s.read.push(number);
            taken |= bit(register);
            self.b.function.pool[at].map_values(|_| Value::physical(register));
            if let Some((tied, source)) = tied.zip(source).filter(|pair| pair.1 != register) {
                self.emit(Place::Register(register), Place::Register(source), number);
                self.b.function.pool[tied] = Value::physical(register).into();
            }
        }
        self.b.before = next;
        for at in 0..self.s.read.len() {
            let number = self.s.read[at];
            if let Some(register) = self.s.registers[number as usize].filter(|_| self.colours.eager[number as usize]) {
                self.save(register);
            }
            self.retire(number, self.position + 2);
        }
    }

    /// Brings the fixed operands to their registers, `inputs`.
    fn deliver(&mut self, operands: std::ops::Range<usize>, inputs: u64, destroyed: u64) {
        let (mut settled, mut loose) = (0, 0);
        for at in operands {
            match self.b.function.pool[at] {
                Operand::Fixed(value, register) => {
                    let number = self.live.number(value);
                    settled |= u64::from(self.s.registers[number as usize] == Some(register)) << register.index();
                    self.plan(Place::Register(register), number);
                    self.s.read.push(number);
                    self.b.function.pool[at] = Operand::Fixed(Value::physical(register), register);
                }
                other => {
                    other.each_value(|value| loose |= self.s.registers[self.live.number(value) as usize].map_or(0, bit))
                }
            }
        }
        // A register that is given up here keeps its contents until the moves are made.
        self.locked = inputs;
        for register in each(self.occupied & inputs & !settled) {
            if self.live.covers(self.holders[register.index()], self.position + 1) {
                self.vacate(register, destroyed);
            } else if loose & bit(register) != 0 {
                self.vacate(register, 0);
            } else {
                self.release(register);
            }
        }
        self.make_moves(self.occupied);
    }

    fn stays_in_memory(&self, value: Value) -> bool {
        let number = self.live.number(value);
        let is_wanted = self.home(number).is_some() && self.live.covers(number, self.position + 1);
        self.s.registers[number as usize].is_none() && self.constant(number).is_none() && !is_wanted
    }

    /// The operand from which the current instruction can read `value`, outside the registers in `avoid`.
    #[inline]
    fn read(&mut self, value: Value, avoid: u64) -> Operand {
        let number = self.live.number(value);
        self.s.read.push(number);
        let register = match self.s.registers[number as usize] {
            Some(register) if avoid & bit(register) == 0 => register,
            _ if self.bank(number).is_memory() => return self.place(number).operand(),
            current => {
                let (from, locked) = (self.place(number), self.locked);
                self.locked |= avoid;
                let (register, dirty) =
                    (self.claim(number, None, 0), current.is_some_and(|own| self.dirty & bit(own) != 0));
                self.locked = locked;
                current.into_iter().for_each(|own| self.release(own));
                self.emit(Place::Register(register), from, number);
                self.occupy(register, number, dirty);
                register
            }
        };
        self.locked |= bit(register);
        self.touched[register.index()] = self.position;
        Value::physical(register).into()
    }
}

/// Registers and slots.
impl Walk<'_> {
    #[inline]
    fn bank(&self, number: u32) -> &'static Bank {
        self.b.function.bank(self.live.lives[number as usize].value).expect("colouring has seen every value's bank")
    }

    #[inline]
    fn home(&self, number: u32) -> Option<Register> {
        self.colours.homes[self.webs.of[number as usize] as usize]
    }

    #[inline]
    fn constant(&self, number: u32) -> Option<Inst> {
        self.live.lives[number as usize].constant
    }

    fn place(&mut self, number: u32) -> Place {
        let register = self.s.registers[number as usize].map(Place::Register);
        register.or(self.constant(number).map(Place::Constant)).unwrap_or_else(|| Place::Slot(self.slot(number)))
    }

    /// The slot of a value's web. Webs whose extents do not overlap share one.
    fn slot(&mut self, number: u32) -> Slot {
        let (web, bank) = (self.webs.of[number as usize], self.bank(number));
        *self.s.slots[web as usize].get_or_insert_with(|| {
            let (spans, lent) = (self.webs.spans(self.live, web), &mut self.s.lent);
            let (start, end, recent) = (spans[0].start, spans[spans.len() - 1].end, lent.len().saturating_sub(64));
            let at =
                lent[recent..].iter().position(|own| own.2 < start && std::ptr::eq(own.1, bank)).map(|at| recent + at);
            let at = at.unwrap_or_else(|| (lent.push((moves::new_slot(&mut self.b, bank), bank, 0)), lent.len() - 1).1);
            lent[at].2 = end;
            lent[at].0
        })
    }

    fn lender(&self, slot: Slot) -> &'static Bank {
        self.s.lent[self.s.lent.partition_point(|own| own.0 < slot)].1
    }

    fn emit(&mut self, to: Place, from: Place, number: u32) {
        let bank = self.bank(number);
        moves::emit(&mut self.b, Move { to, from, bank });
    }

    #[inline]
    fn occupy(&mut self, register: Register, number: u32, dirty: bool) {
        (self.holders[register.index()], self.touched[register.index()]) = (number, self.position);
        self.occupied |= bit(register);
        self.written |= bit(register);
        self.dirty |= u64::from(dirty && self.constant(number).is_none()) << register.index();
        self.s.registers[number as usize] = Some(register);
    }

    #[inline]
    fn release(&mut self, register: Register) {
        self.occupied &= !bit(register);
        self.dirty &= !bit(register);
        self.s.registers[self.holders[register.index()] as usize] = None;
    }

    /// Frees the register of a value that does not live at `position`.
    #[inline]
    fn retire(&mut self, number: u32, position: u32) {
        if let Some(register) = self.s.registers[number as usize].filter(|_| !self.live.covers(number, position)) {
            self.release(register);
        }
    }

    fn save(&mut self, register: Register) {
        if self.dirty & bit(register) != 0 {
            let number = self.holders[register.index()];
            let slot = self.slot(number);
            self.emit(Place::Slot(slot), Place::Register(register), number);
            self.dirty &= !bit(register);
        }
    }

    /// Of the free registers outside `avoid` that cost nothing more, the one that stays free for longest.
    fn idle(&self, bank: &Bank, avoid: u64) -> Option<Register> {
        let mut free = bank.registers.0
            & (bank.preferred.0 | self.colours.used | self.written)
            & !(self.occupied | self.locked | avoid);
        for position in self.position + 1..self.position + 24 {
            match free & !self.colours.taken.at(position) {
                0 => break,
                rest => free = rest,
            }
        }
        each(free & bank.preferred.0).chain(each(free)).next()
    }

    /// Moves the value in `register` to one outside `avoid`, or else leaves it to its slot.
    fn vacate(&mut self, register: Register, avoid: u64) {
        let (number, dirty) = (self.holders[register.index()], self.dirty & bit(register) != 0);
        let home = self.home(number).filter(|&home| (self.locked | avoid) & bit(home) == 0 && home != register);
        home.into_iter().for_each(|home| self.drop_copy(home));
        let home = home.filter(|&home| self.occupied & bit(home) == 0);
        let refuge = home.or_else(|| if dirty { self.idle(self.bank(number), avoid) } else { None });
        if refuge.is_none() {
            self.save(register);
        }
        self.release(register);
        if let Some(refuge) = refuge {
            self.emit(Place::Register(refuge), Place::Register(register), number);
            self.occupy(refuge, number, dirty);
        }
    }

    /// Frees `register` if it only caches a value that has no home.
    fn drop_copy(&mut self, register: Register) {
        let is_read = self.s.moves.iter().any(|own| own.from == Place::Register(register));
        if self.occupied & !self.dirty & bit(register) != 0
            && self.home(self.holders[register.index()]).is_none()
            && !is_read
        {
            self.release(register);
        }
    }

    /// A free register for a value: its home, else `wanted`, else any. No other value moves to one of `read`.
    #[inline]
    fn claim(&mut self, number: u32, wanted: Option<Register>, read: u64) -> Register {
        match self.home(number) {
            Some(home) if (self.occupied | self.locked) & bit(home) == 0 => home,
            home => self.make_room(number, home, wanted, read),
        }
    }

    fn make_room(&mut self, number: u32, home: Option<Register>, wanted: Option<Register>, read: u64) -> Register {
        let (bank, is_free) = (self.bank(number), |own: &Register| (self.occupied | self.locked) & bit(*own) == 0);
        let (wanted, hint) =
            (wanted.filter(is_free), self.live.lives[number as usize].hint.map(|hint| hint.0).filter(is_free));
        if let Some(home) = home.filter(|&home| self.locked & bit(home) == 0) {
            self.drop_copy(home);
            let spans = self.live.spans.of(number);
            let is_lasting =
                spans.len() > 1 || !self.live.merges_in(spans[0]).is_empty() || self.live.calls_in(spans[0]) > 0.0;
            let is_guest = self
                .home(self.holders[home.index()])
                .is_some_and(|own| own != home && (self.occupied | self.locked | read) & bit(own) == 0);
            if self.occupied & bit(home) != 0 && (is_lasting || is_guest) {
                self.vacate(home, read);
            }
            if self.occupied & bit(home) == 0 {
                return home;
            }
        }
        wanted.or(hint).or_else(|| self.idle(bank, 0)).unwrap_or_else(|| self.evict(bank))
    }

    #[cold]
    fn evict(&mut self, bank: &Bank) -> Register {
        let value = |register: &Register| {
            let has_home = self.occupied & bit(*register) == 0 || self.home(self.holders[register.index()]).is_some();
            (
                has_home,
                self.occupied & bit(*register) != 0,
                self.dirty & bit(*register) != 0,
                self.touched[register.index()],
            )
        };
        let Some(victim) = each(bank.registers.0 & !(self.locked | self.b.function.frame.reserved.0)).min_by_key(value)
        else {
            self.b
                .fail(Error::unsupported(format!("this instruction needs more registers than bank {} has", bank.name)));
            return Register::new(0);
        };
        if self.occupied & bit(victim) != 0 {
            self.save(victim);
            self.release(victim);
        }
        victim
    }
}
