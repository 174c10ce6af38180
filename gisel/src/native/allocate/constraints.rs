//! What an instruction demands of its registers, and the steps in which both allocators meet those demands.
//!
//! | Constraint | Demand |
//! |---|---|
//! | Fixed | An operand or a result is in a given register |
//! | Tied | The first result overwrites an operand, as in two-address code |
//! | Commutative | The first two operands may change places, so either can be the tied one |
//! | Early | The results and the clobbers are written before the operands are read, so no operand may be there |
//! | Clobber | A register is overwritten, wholly or above its low bits. A value that fits in those bits may stay |
//! | Memory bank | The values of a bank that has no registers are always in slots, so its operands become addresses |
//! | Folded load | The opcode, or another, reads one operand from memory, so a spilled value needs no reload |
//!
//! [`satisfy`] takes the steps in order. An allocator is an [`Assigner`], which only decides where values go.

use super::moves;
use super::registers::RegisterFile;
use crate::dsl::{Field, FieldKind, Properties};
use crate::{Bank, Builder, Clobber, Clobbers, Error, Function, Inst, Opcode, Operand, Register, RegisterSet, Value};
use std::ops::Range;

/// The demands of one machine instruction. Results and operands are known by their indices in the function's pool.
pub struct Constraints {
    pub inst: Inst,
    pub results: Range<usize>,
    pub operands: Range<usize>,
    /// The registers of the fixed operands.
    pub fixed_operands: RegisterSet,
    /// The clobbers, and the registers of the fixed results.
    pub overwritten: Clobbers,
    pub is_early: bool,
    /// The operand that the first result overwrites.
    pub tied: Option<usize>,
    /// The operand that may stay in memory, and the opcode that reads it from there.
    folded: Option<(usize, Opcode)>,
}

impl Constraints {
    #[inline(always)]
    pub fn of(function: &Function, inst: Inst) -> Constraints {
        let opcode = function.opcode(inst);
        let operands = function.operand_range(inst);
        let folded = opcode.declaration().folded.or_else(|| Some((function.memory_operand(opcode)?, opcode)));
        let mut constraints = Constraints {
            inst,
            results: function.result_range(inst),
            fixed_operands: RegisterSet::EMPTY,
            overwritten: Clobbers::default(),
            is_early: false,
            tied: tied_operand(function, inst),
            folded: folded.map(|(index, folded)| (operands.start + index, folded)),
            operands,
        };
        if opcode.is_constrained() {
            constraints.add_registers(function, opcode);
        }
        constraints
    }

    #[inline(always)]
    fn add_registers(&mut self, function: &Function, opcode: Opcode) {
        self.is_early = opcode.is(Properties::EARLY);
        self.overwritten = opcode.clobbers();
        for &operand in &function.pool[self.operands.clone()] {
            match operand {
                Operand::Fixed(_, register) => self.fixed_operands |= register,
                Operand::Clobber(clobber) => self.overwritten.add(clobber),
                _ => {}
            }
        }
        for &result in &function.pool[self.results.clone()] {
            if let Operand::Fixed(_, register) = result {
                self.overwritten.whole |= register;
            }
        }
        // The tied operand is copied to a fixed result ahead of the instruction, so that register is written early.
        self.is_early |= self.tied.is_some() && matches!(function.pool[self.results.start], Operand::Fixed(..));
    }

    /// The registers that an operand which is not fixed cannot be read from.
    #[inline]
    pub fn closed_to_operands(&self) -> RegisterSet {
        if self.is_early { self.overwritten.any() } else { RegisterSet::EMPTY }
    }

    /// The registers in which `value` would not survive the instruction.
    #[inline(always)]
    pub fn fatal_to(&self, function: &Function, value: Value) -> RegisterSet {
        if self.overwritten.partial.registers().is_empty() {
            return self.overwritten.whole;
        }
        self.overwritten.within(function.ty(value).total_bits())
    }

    /// Whether the operand `at` can be read straight from memory.
    #[inline]
    pub fn can_fold(&self, at: usize) -> bool {
        self.folded.is_some_and(|(folded, _)| folded == at) && self.tied != Some(at)
    }

    /// Changes the instruction to the form that reads its foldable operand from `address`.
    #[inline]
    pub fn fold(&self, function: &mut Function, address: Operand) {
        if let Some((at, opcode)) = self.folded {
            function.set_opcode(self.inst, opcode);
            function.pool[at] = address;
        }
    }
}

/// Where the pool has the operand that the first result of `inst` overwrites.
#[inline(always)]
pub fn tied_operand(function: &Function, inst: Inst) -> Option<usize> {
    function.tied(inst).map(|index| function.operand_range(inst).start + index)
}

/// Exchanges the first two operands of `inst` if it is commutative and `is_better` says so of their values.
#[inline]
pub fn commute(function: &mut Function, inst: Inst, is_better: impl FnOnce(Value, Value) -> bool) {
    let first = function.operand_range(inst).start;
    if function.opcode(inst).is(Properties::COMMUTATIVE)
        && let [Operand::Value(a), Operand::Value(b), ..] = *function.operands(inst)
        && is_better(a, b)
    {
        function.pool.swap(first, first + 1);
    }
}

/// The decisions that an allocator makes for [`satisfy`].
pub trait Assigner<'f> {
    /// What the allocator knows a value by.
    type Key: Copy + Default;

    fn key(&self, value: Value) -> Self::Key;
    fn value(&self, key: Self::Key) -> Value;
    /// The builder, which stands just ahead of the instruction.
    fn builder(&mut self) -> &mut Builder<'f>;
    fn registers(&mut self) -> &mut RegisterFile<Self::Key>;

    /// Moves the fixed operands to their registers, which it locks, and rewrites those operands.
    fn place_fixed_operands(&mut self, constraints: &Constraints);
    /// Rewrites the other operands, locks their registers, and frees those of all operands that die here.
    fn place_operands(&mut self, constraints: &Constraints);
    /// Moves the value in `register` to an unlocked one outside `avoid`, or else to its slot.
    fn vacate(&mut self, register: Register, avoid: RegisterSet);
    /// The slot of a value.
    fn slot_operand(&mut self, key: Self::Key) -> Operand;
    /// Frees an unlocked register for a result. Taking `tied` saves a copy. No other value may move to one of `read`.
    fn claim(&mut self, key: Self::Key, tied: Option<Register>, read: RegisterSet) -> Register;
    /// Records a result, which is in `register` or else in its slot.
    fn define(&mut self, key: Self::Key, register: Option<Register>);
}

/// Puts physical registers and slots in place of the values of an instruction, and adds the moves ahead of it.
#[inline(always)]
pub fn satisfy<'f>(assigner: &mut impl Assigner<'f>, constraints: &Constraints) {
    if constraints.is_early {
        reserve_result_slots(assigner, constraints);
    }
    // The fixed operands go first, so that the others find their places around them.
    if !constraints.fixed_operands.is_empty() {
        assigner.place_fixed_operands(constraints);
    }
    assigner.place_operands(constraints);
    if !constraints.overwritten.any().is_empty() {
        rescue_live_values(assigner, constraints);
    }
    place_results(assigner, constraints);
}

/// Gives the results in a memory bank their slots now, so that none gets that of an operand which dies here.
#[inline(never)]
fn reserve_result_slots<'f>(assigner: &mut impl Assigner<'f>, constraints: &Constraints) {
    for at in constraints.results.clone() {
        let function = &*assigner.builder().function;
        let value = Value::read(function.pool[at]);
        if bank_of(function, value).is_memory() {
            assigner.slot_operand(assigner.key(value));
        }
    }
}

/// Moves the values that outlive the instruction out of the registers that it overwrites.
#[inline(always)]
fn rescue_live_values<'f>(assigner: &mut impl Assigner<'f>, constraints: &Constraints) {
    let Clobbers { whole, partial } = constraints.overwritten;
    if !partial.registers().is_empty() {
        rescue_with_partial_clobber(assigner, constraints.overwritten);
    } else {
        for register in (assigner.registers().occupied & whole).iter() {
            assigner.vacate(register, whole);
        }
    }
    assigner.registers().written |= whole;
}

#[inline(never)]
fn rescue_with_partial_clobber<'f>(assigner: &mut impl Assigner<'f>, overwritten: Clobbers) {
    // The wide values leave the partly clobbered registers first, which makes room there for narrow ones.
    for registers in [overwritten.partial.registers() - overwritten.whole, overwritten.whole] {
        for register in (assigner.registers().occupied & registers).iter() {
            let holder = assigner.registers().holder(register);
            let value = assigner.value(holder);
            let fatal = overwritten.within(assigner.builder().ty(value).total_bits());
            if fatal.contains(register) {
                assigner.vacate(register, fatal);
            }
        }
    }
    let registers = assigner.registers();
    registers.written |= exceeding(overwritten.partial, registers.unpreserved);
}

/// The registers in which `clobber` overwrites more than `allowed` does.
fn exceeding(clobber: Clobber, allowed: Clobber) -> RegisterSet {
    if clobber.spared_bits() < allowed.spared_bits() {
        clobber.registers()
    } else {
        clobber.registers() - allowed.registers()
    }
}

#[inline(always)]
fn place_results<'f>(assigner: &mut impl Assigner<'f>, constraints: &Constraints) {
    let read = assigner.registers().locked;
    let mut earlier_results = RegisterSet::EMPTY;
    for at in constraints.results.clone() {
        let function = &*assigner.builder().function;
        let result = function.pool[at];
        let value = Value::read(result);
        let bank = bank_of(function, value);
        let fatal = constraints.fatal_to(function, value);
        let tied = constraints.tied.filter(|_| at == constraints.results.start);
        let tied_register = tied.and_then(|tied| function.pool[tied].value()?.register());
        let key = assigner.key(value);

        // A result may take the register of an operand that dies here. A tied one is written by a copy ahead of the
        // instruction, so it may only take that of its own operand.
        let reusable = match tied {
            _ if constraints.is_early => RegisterSet::EMPTY,
            Some(_) => tied_register.into(),
            None => RegisterSet::ALL,
        };
        let registers = assigner.registers();
        registers.locked = fatal | earlier_results | (read - (reusable - registers.occupied));
        let register = match result {
            Operand::Fixed(_, register) => Some(register),
            _ if bank.is_memory() => None,
            _ => Some(assigner.claim(key, tied_register, read)),
        };
        assigner.define(key, register);
        earlier_results |= register;

        let place = register.map_or_else(|| assigner.slot_operand(key), moves::register);
        let b = assigner.builder();
        b.function.pool[at] = match result {
            Operand::Fixed(_, register) => Operand::Fixed(Value::physical(register), register),
            _ => place,
        };
        if let Some(tied) = tied
            && (register.is_none() || register != tied_register)
        {
            tie(b, constraints.inst, bank, tied, place);
        }
    }
}

/// Makes the operand `tied` of `inst` the same as its result, which is at `place`, by a copy if it is elsewhere.
#[inline]
pub fn tie(b: &mut Builder, inst: Inst, bank: &Bank, tied: usize, place: Operand) {
    let source = b.function.pool[tied];
    if source == place {
        return;
    }
    // The result may have inherited the slot of another operand, which the copy would destroy.
    if bank.is_memory() && b.function.operands(inst).contains(&place) {
        refuse_tie(b, bank);
    }
    // The instruction may read more of its operand than a result in a narrower bank keeps.
    let declaration = b.function.opcode(inst).declaration();
    let bank = match b.function.tied(inst).and_then(|index| declaration.operands.get(index)) {
        Some(&(_, FieldKind::Register(declared))) if declared.widest.bytes() > bank.widest.bytes() => declared,
        _ => bank,
    };
    moves::copy(b, bank, place, source);
    b.function.pool[tied] = place;
}

#[cold]
fn refuse_tie(b: &mut Builder, bank: &Bank) {
    b.fail(Error::unsupported(format!("a tied result in bank {} would overwrite another operand's slot", bank.name)));
}

/// Reports that every register of `bank` is locked, and gives a stand-in so that the walk can finish.
#[cold]
pub fn out_of_registers(b: &mut Builder, bank: &Bank) -> Register {
    b.fail(Error::unsupported(format!("this instruction needs more registers than bank {} has", bank.name)));
    Register::new(0)
}

#[inline]
pub fn bank_of(function: &Function, value: Value) -> &'static Bank {
    function.bank(value).expect("the verifier and the selector give every register a bank")
}
