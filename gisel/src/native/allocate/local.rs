//! A register allocator that makes one pass over each block.
//!
//! A value that leaves its block is stored right after its definition, so registers are only a cache between blocks.
//! That cache carries into a block whose one predecessor is just before it. Each phi has a slot that its predecessors
//! write, which needs no edge splitting and no ordering of parallel copies.

use crate::dsl::{Field, Properties};
use crate::generic::{G_COPY, G_PHI};
use crate::*;

const NONE: u32 = u32::MAX;
const COPY: usize = 0;
const LOAD: usize = 1;
const STORE: usize = 2;

#[derive(Clone, Copy)]
struct Life {
    home: u32,
    last_use: u32,
    slot: u32,
    /// For a phi, the slot that its predecessors write.
    inbox: u32,
    register: Option<Register>,
    /// The register that some use wants it in.
    hint: Option<Register>,
    /// Whether it is used outside its block.
    escapes: bool,
}

/// The allocator's memory, kept from function to function.
#[derive(Default)]
pub(crate) struct State {
    lives: Vec<Life>,
    /// For each block, how many edges lead to it and the head of its list in `copies`.
    blocks: Vec<(u32, u32)>,
    /// A phi, the value that one predecessor gives it, and that predecessor's next entry.
    copies: Vec<(Value, Value, u32)>,
    spare_slots: Vec<Slot>,
    /// The values that the current instruction reads or defines.
    pending: Vec<Value>,
}

struct Allocator<'a> {
    b: Builder<'a>,
    state: &'a mut State,
    holders: [Value; 64],
    last_touched: [u32; 64],
    occupied: u64,
    /// The registers whose value is not in its slot.
    dirty: u64,
    /// The registers that the current instruction has claimed.
    locked: u64,
    written: u64,
    position: u32,
    /// A slot that `longjmp` may come back to must keep its value.
    reuses_slots: bool,
}

#[inline]
fn bit(register: Register) -> u64 {
    1 << register.index()
}

#[inline]
fn first(registers: u64) -> Option<Register> {
    RegisterSet(registers).iter().next()
}

pub(crate) fn run(function: &mut Function, state: &mut State) -> Result<()> {
    state.analyse(function);
    let reuses_slots = !function.attributes.contains(Attributes::SETJMP);
    let (holders, last_touched) = ([Value(0); 64], [0; 64]);
    let b = Builder::new(function);
    let mut allocator = Allocator {
        b,
        state,
        holders,
        last_touched,
        occupied: 0,
        dirty: 0,
        locked: 0,
        written: 0,
        position: 0,
        reuses_slots,
    };
    let mut next = Some(Function::ENTRY);
    while let Some(block) = next {
        next = allocator.block(block);
    }
    function.frame.written = RegisterSet(allocator.written);
    function.fault.take().map_or(Ok(()), Err)
}

impl State {
    #[inline(never)]
    fn analyse(&mut self, function: &Function) {
        let unknown =
            Life { home: NONE, last_use: 0, slot: NONE, inbox: NONE, register: None, hint: None, escapes: false };
        self.lives.clear();
        self.lives.resize(function.value_count(), unknown);
        self.blocks.clear();
        self.blocks.resize(function.block_count(), (0, NONE));
        self.copies.clear();
        self.spare_slots.clear();
        for phi in function.blocks().flat_map(|block| function.phis(block)) {
            for pair in function.operands(phi).chunks(2) {
                let head =
                    std::mem::replace(&mut self.blocks[Block::read(pair[1]).index()].1, self.copies.len() as u32);
                self.copies.push((function.result(phi), Value::read(pair[0]), head));
            }
        }
        let mut position = 0;
        for block in function.blocks() {
            let note_use = |life: &mut Life, position| {
                (life.last_use, life.escapes) = (position, life.escapes | (life.home != block.0))
            };
            for inst in function.insts(block) {
                position += 2;
                let (results, operands) = function.fields(inst);
                if function.opcode(inst) != G_PHI {
                    for &operand in operands {
                        match operand {
                            Operand::Fixed(value, register) => {
                                let life = &mut self.lives[value.index()];
                                life.hint = Some(register);
                                note_use(life, position);
                            }
                            Operand::Block(successor) => self.blocks[successor.index()].0 += 1,
                            _ => operand.each_value(|value| note_use(&mut self.lives[value.index()], position)),
                        }
                    }
                }
                results.iter().for_each(|&result| self.lives[Value::read(result).index()].home = block.0);
            }
            // The copies for phis come just before the terminator.
            let mut copy = self.blocks[block.index()].1;
            while let Some(&(_, value, next)) = self.copies.get(copy as usize) {
                let life = &mut self.lives[value.index()];
                note_use(life, life.last_use.max(position - 1));
                copy = next;
            }
        }
    }
}

impl Allocator<'_> {
    /// Allocates `block`, and returns the next one.
    fn block(&mut self, block: Block) -> Option<Block> {
        let (mut next, last) = (self.b.function.first(block), self.b.function.last(block));
        self.b.block = block;
        while let Some(inst) = next {
            (next, self.b.before, self.b.location) =
                (self.b.function.next(inst), Some(inst), self.b.function.location(inst));
            self.position += 2;
            if next.is_none() && self.state.blocks[block.index()].1 != NONE {
                self.feed_phis(block);
            }
            self.locked = 0;
            match self.b.function.opcode(inst) {
                opcode if !opcode.is(Properties::MACHINE) => self.transfer(inst, opcode == G_COPY),
                opcode if opcode.is_constrained() => self.constrained(inst, next),
                _ => self.unconstrained(inst, next),
            }
        }
        let following = self.b.function.next_block(block)?;
        let falls_through =
            last.is_some_and(|last| self.b.function.operands(last).contains(&Operand::Block(following)));
        if !falls_through || self.state.blocks[following.index()].0 != 1 {
            RegisterSet(self.occupied).iter().for_each(|register| self.release(register));
        }
        Some(following)
    }

    #[inline(never)]
    fn feed_phis(&mut self, block: Block) {
        let mut copy = self.state.blocks[block.index()].1;
        while let Some(&(phi, value, next)) = self.state.copies.get(copy as usize) {
            self.locked = 0;
            let (inbox, source) = (self.inbox(phi), self.read(value, 0));
            self.b.push(self.bank(phi).moves[STORE], &[], &[inbox, source]);
            copy = next;
        }
        copy = self.state.blocks[block.index()].1;
        while let Some(&(_, value, next)) = self.state.copies.get(copy as usize) {
            self.retire(value, self.position - 1);
            copy = next;
        }
    }

    /// A copy, which is free if its operand dies, or a phi, which is a load.
    #[inline(never)]
    fn transfer(&mut self, inst: Inst, is_copy: bool) {
        let (result, source) =
            (self.b.function.result(inst), self.b.function.operands(inst).first().and_then(|o| o.value()));
        let bank = self.bank(result);
        let (kind, from) = match source.filter(|_| is_copy) {
            Some(value) if self.life(value).register.is_some() => (COPY, self.read(value, 0)),
            Some(value) => (LOAD, self.slot(value)),
            None => (LOAD, self.inbox(result)),
        };
        let reusable = from.value().and_then(Value::register);
        let to = match source.filter(|_| is_copy) {
            Some(value) if reusable.is_some() => {
                self.retire(value, self.position);
                let register = reusable.filter(|&register| self.occupied & bit(register) == 0);
                self.write(result, register, 0)
            }
            source => {
                let to = self.write(result, None, 0);
                source.inspect(|&value| self.retire(value, self.position));
                to
            }
        };
        if to != from {
            self.b.push(bank.moves[kind], &[to], &[from]);
        }
        self.settle(result);
        self.b.function.remove(self.b.block, inst);
    }

    /// An instruction that takes any registers, and has at most one result.
    #[inline(always)]
    fn unconstrained(&mut self, inst: Inst, next: Option<Inst>) {
        let function = &*self.b.function;
        let (opcode, results, operands) =
            (function.opcode(inst), function.result_range(inst), function.operand_range(inst));
        self.read_operands(operands.clone(), 0);
        if !results.is_empty() {
            let (value, read) = (Value::read(self.b.function.pool[results.start]), self.locked);
            self.b.function.pool[results.start] = match opcode.declaration().tied {
                Some(index) => self.overwrite(value, operands.start + index, read),
                None => {
                    self.locked &= self.occupied;
                    self.write(value, None, read)
                }
            };
            self.b.before = next;
            self.settle(value);
        }
    }

    /// Puts the values in `operands` in registers outside `avoid`, and frees those that die here.
    #[inline(always)]
    fn read_operands(&mut self, operands: std::ops::Range<usize>, avoid: u64) {
        let mut dying = 0;
        for at in operands {
            let mut is_ready = true;
            let operand = &mut self.b.function.pool[at];
            if matches!(operand, Operand::Fixed(..)) {
                continue;
            }
            operand.map_values(|value| match self.state.lives[value.index()] {
                Life { register: Some(register), last_use, .. } if avoid & bit(register) == 0 => {
                    self.locked |= bit(register);
                    self.last_touched[register.index()] = self.position;
                    dying |= u64::from(last_use <= self.position) << register.index();
                    Value::physical(register)
                }
                _ => (is_ready = false, value).1,
            });
            if !is_ready {
                self.fetch_operand(at, avoid);
            }
        }
        RegisterSet(dying).iter().for_each(|register| self.free(self.holders[register.index()]));
        while let Some(value) = self.state.pending.pop() {
            self.retire(value, self.position);
        }
    }

    /// Finds places for the values of the operand `at` that are not in registers yet.
    #[inline(never)]
    fn fetch_operand(&mut self, at: usize, avoid: u64) {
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

    #[inline(never)]
    fn constrained(&mut self, inst: Inst, next: Option<Inst>) {
        let function = &*self.b.function;
        let (opcode, results, operands) =
            (function.opcode(inst), function.result_range(inst), function.operand_range(inst));
        let (declaration, early) = (opcode.declaration(), opcode.is(Properties::EARLY));
        let fixed = |range: &std::ops::Range<usize>| {
            let registers = function.pool[range.clone()]
                .iter()
                .map(|operand| if let Operand::Fixed(_, r) = *operand { bit(r) } else { 0 });
            registers.fold(0, |all, one| all | one)
        };
        let (inputs, destroyed) = (fixed(&operands), fixed(&results) | declaration.clobbers.0);

        // Operands in fixed registers go first, so that the others find their places around them.

        for at in operands.clone().filter(|_| inputs != 0) {
            if let Operand::Fixed(value, register) = self.b.function.pool[at] {
                self.deliver(value, register, inputs);
                self.b.function.pool[at] = Operand::Fixed(Value::physical(register), register);
                self.state.pending.push(value);
            }
        }
        self.read_operands(operands.clone(), if early { destroyed } else { 0 });
        for register in RegisterSet(self.occupied & destroyed).iter() {
            self.vacate(register, destroyed);
        }
        self.written |= destroyed;
        // A result may take the register of an operand that dies here, unless it is written early.
        let (read, tied) = (self.locked, declaration.tied.map(|index| operands.start + index));
        let mut taken = destroyed;

        for (index, at) in results.clone().enumerate() {
            let value = Value::read(self.b.function.pool[at]);
            self.state.pending.push(value);
            self.locked = taken | if early || tied.is_some() { read } else { read & self.occupied };
            let place = match (self.b.function.pool[at], tied.filter(|_| index == 0)) {
                (Operand::Fixed(_, register), _) => {
                    Operand::Fixed(Value::read(self.write(value, Some(register), 0)), register)
                }
                (_, Some(partner)) => self.overwrite(value, partner, read),
                _ => self.write(value, None, read),
            };
            taken |= place.value().and_then(Value::register).map_or(0, bit);
            self.b.function.pool[at] = place;
        }
        self.b.before = next;
        while let Some(value) = self.state.pending.pop() {
            self.settle(value);
        }
    }

    /// Gives `result` the register of the operand at `partner`, after copying that if it is still needed.
    #[inline(never)]
    fn overwrite(&mut self, result: Value, partner: usize, read: u64) -> Operand {
        let source = self.b.function.pool[partner];
        let free = source.value().and_then(Value::register).filter(|&register| self.occupied & bit(register) == 0);
        let place = self.write(result, free, read);
        if place != source {
            self.b.push(self.bank(result).moves[COPY], &[place], &[source]);
            self.b.function.pool[partner] = place;
        }
        place
    }
}

/// Registers and slots.
impl Allocator<'_> {
    #[inline]
    fn life(&mut self, value: Value) -> &mut Life {
        &mut self.state.lives[value.index()]
    }

    #[inline]
    fn bank(&self, value: Value) -> &'static Bank {
        self.b.function.bank(value).expect("the verifier and the selector give every register a bank")
    }

    fn new_slot(&mut self, value: Value) -> Slot {
        let ty = self.bank(value).widest;
        self.b.function.add_slot(ty.into(), Align::of(ty).at(16))
    }

    fn slot(&mut self, value: Value) -> Operand {
        if self.life(value).slot == NONE {
            let (shape, slots) = (Shape::Value(self.bank(value).widest), &self.b.function.slots);
            // A spare slot may be in use by earlier blocks of a loop, so it only serves values that stay in their block.
            let spares = if self.state.lives[value.index()].escapes { &[][..] } else { &self.state.spare_slots };
            let spare = spares.iter().rev().take(8).position(|slot| slots[slot.index()].ty.shape == shape);
            let spare = spare.map(|back| spares.len() - 1 - back).map(|at| self.state.spare_slots.swap_remove(at));
            self.life(value).slot = spare.unwrap_or_else(|| self.new_slot(value)).0;
        }
        Operand::Address(Address::new(Base::Slot(Slot(self.life(value).slot))))
    }

    fn inbox(&mut self, phi: Value) -> Operand {
        if self.life(phi).inbox == NONE {
            self.life(phi).inbox = self.new_slot(phi).0;
        }
        Operand::Address(Address::new(Base::Slot(Slot(self.life(phi).inbox))))
    }

    #[inline]
    fn occupy(&mut self, register: Register, value: Value) {
        (self.holders[register.index()], self.last_touched[register.index()]) = (value, self.position);
        self.occupied |= bit(register);
        self.written |= bit(register);
        self.life(value).register = Some(register);
    }

    #[inline]
    fn release(&mut self, register: Register) {
        self.occupied &= !bit(register);
        self.dirty &= !bit(register);
        self.life(self.holders[register.index()]).register = None;
    }

    #[inline(never)]
    fn save(&mut self, register: Register) {
        if self.dirty & bit(register) != 0 {
            let value = self.holders[register.index()];
            let slot = self.slot(value);
            self.b.push(self.bank(value).moves[STORE], &[], &[slot, Value::physical(register).into()]);
            self.dirty &= !bit(register);
        }
    }

    /// Moves the value in `register` to a free one outside `avoid`, or else to its slot.
    #[inline(never)]
    fn vacate(&mut self, register: Register, avoid: u64) {
        let (value, dirty) = (self.holders[register.index()], self.dirty & bit(register) != 0);
        let bank = self.bank(value);
        // A preserved register is worth a move only if the frame saves it anyway.
        let refuge =
            first(bank.registers.0 & (bank.preferred.0 | self.written) & !(self.occupied | self.locked | avoid));
        if refuge.is_none() {
            self.save(register);
        }
        self.release(register);
        if let Some(refuge) = refuge {
            self.b.push(bank.moves[COPY], &[Value::physical(refuge).into()], &[Value::physical(register).into()]);
            self.occupy(refuge, value);
            self.dirty |= u64::from(dirty) << refuge.index();
        }
    }

    /// A free register for `value` that is not locked. It evicts none of `keep`.
    #[inline]
    fn claim(&mut self, value: Value, keep: u64) -> Register {
        let bank = self.bank(value);
        let free = bank.registers.0 & !(self.occupied | self.locked | self.b.function.frame.reserved.0);
        let hint = self.life(value).hint.filter(|&hint| free & bit(hint) != 0);
        hint.or_else(|| first(free & bank.preferred.0))
            .or_else(|| first(free))
            .unwrap_or_else(|| self.evict(bank, keep))
    }

    #[cold]
    fn evict(&mut self, bank: &Bank, keep: u64) -> Register {
        let candidates =
            RegisterSet(bank.registers.0 & !(self.locked | keep | self.b.function.frame.reserved.0)).iter();
        let Some(victim) = candidates.min_by_key(|register| self.last_touched[register.index()]) else {
            self.b
                .fail(Error::unsupported(format!("this instruction needs more registers than bank {} has", bank.name)));
            return Register::new(0);
        };
        self.save(victim);
        self.release(victim);
        victim
    }

    /// The place from which the current instruction can read `value`, outside the registers in `avoid`.
    #[inline(always)]
    fn read(&mut self, value: Value, avoid: u64) -> Operand {
        let register = match self.state.lives[value.index()].register {
            Some(register) if avoid & bit(register) == 0 => register,
            _ if self.bank(value).is_memory() => return self.slot(value),
            _ => self.fetch(value, avoid),
        };
        self.locked |= bit(register);
        self.last_touched[register.index()] = self.position;
        Value::physical(register).into()
    }

    #[inline(never)]
    fn fetch(&mut self, value: Value, avoid: u64) -> Register {
        if let Some(register) = self.life(value).register {
            self.vacate(register, avoid);
        }
        self.life(value).register.unwrap_or_else(|| {
            let locked = self.locked;
            self.locked |= avoid;
            let (register, slot) = (self.claim(value, 0), self.slot(value));
            self.locked = locked;
            self.b.push(self.bank(value).moves[LOAD], &[Value::physical(register).into()], &[slot]);
            self.occupy(register, value);
            register
        })
    }

    /// Puts a copy of `value` in `register`, which is one of the current instruction's fixed `inputs`.
    fn deliver(&mut self, value: Value, register: Register, inputs: u64) {
        let current = self.life(value).register;
        if current != Some(register) {
            if self.occupied & bit(register) != 0 {
                self.vacate(register, inputs);
            }
            let (kind, from) = match current {
                Some(from) => (COPY, Value::physical(from).into()),
                None => (LOAD, self.slot(value)),
            };
            self.b.push(self.bank(value).moves[kind], &[Value::physical(register).into()], &[from]);
            self.written |= bit(register);
        }
        self.locked |= bit(register);
    }

    /// The place to which the current instruction writes `value`: the free `register`, or any.
    #[inline(always)]
    fn write(&mut self, value: Value, register: Option<Register>, keep: u64) -> Operand {
        if self.bank(value).is_memory() {
            return self.slot(value);
        }
        let register = register.unwrap_or_else(|| self.claim(value, keep));
        self.occupy(register, value);
        self.dirty |= bit(register);
        Value::physical(register).into()
    }

    /// After its definition, stores a value that leaves the block and frees one that nothing uses.
    #[inline(always)]
    fn settle(&mut self, value: Value) {
        if let Life { escapes: true, register: Some(register), .. } = *self.life(value) {
            self.save(register);
        }
        self.retire(value, self.position);
    }

    /// Frees what `value` holds if it has no use after `position`.
    #[inline]
    fn retire(&mut self, value: Value, position: u32) {
        if self.life(value).last_use <= position {
            self.free(value);
        }
    }

    #[inline(always)]
    fn free(&mut self, value: Value) {
        let life = &mut self.state.lives[value.index()];
        let register = life.register.take().map_or(0, bit);
        (self.occupied, self.dirty) = (self.occupied & !register, self.dirty & !register);
        if life.slot != NONE && !life.escapes && self.reuses_slots {
            self.state.spare_slots.push(Slot(std::mem::replace(&mut life.slot, NONE)));
        }
    }
}
