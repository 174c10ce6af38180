//! Checks claims that a register is zero above some bit: a row's `zero_above`, and what the selector makes of those.
//!
//! A claim becomes one more result of an instance. The original writes zero there, and the rewritten form writes the
//! bits of the register that lie above the claim, so the interpreter and the solver judge it as they judge any result.

use crate::instance::{Cell, Instance, Role};
use crate::judge::{Case, FOR_PATTERNS, Unit};
use crate::lift::whole_register;
use crate::{Checker, Outcome, Report, seeded};
use fastrand::Rng;
use gisel::dsl::{FieldKind, ImmediateKind, Machine};
use gisel::*;
use rayon::prelude::*;

/// The instances of a row that has immediates, for each unit of effort.
const INSTANCES: usize = 4;
/// What a memory operand points to.
pub const MEMORY: Type = Type::int(512);

/// A claim, and the place in the buffer that gets the bits above it.
#[derive(Clone, Copy)]
pub struct Claim {
    above: u32,
    offset: usize,
}

impl Claim {
    /// Adds to `instance` a result that is zero, for a claim about a register of `bank`. A claim that leaves no bits
    /// above it needs none.
    pub fn add(instance: &mut Instance, name: &str, bank: &Bank, above: u32) -> Option<Claim> {
        let bits = bank.widest().total_bits();
        if above >= bits {
            return None;
        }
        let ty = Type::int(bits);
        let offset = add_cell(instance, format!("{name} above bit {above}"), Role::Output, ty);
        let b = &mut Builder::new(&mut instance.function);
        b.reopen(Function::ENTRY);
        emit!(b, store(int(ty, 0), offset(parameter(0), offset as i64), Align::ONE));
        Some(Claim { above, offset })
    }

    /// Writes what `register` has above the claim.
    pub fn observe(self, b: &mut Builder, register: Value) {
        let bits = b.reinterpret(Type::int(b.ty(register).total_bits()), register);
        emit!(b, store(lshr(bits, self.above), offset(parameter(0), self.offset as i64), Align::ONE));
    }
}

/// Gives the offset of the new cell.
pub fn add_cell(instance: &mut Instance, name: String, role: Role, ty: Type) -> usize {
    let bytes = ty.bytes() as usize;
    let offset = instance.size.next_multiple_of(bytes);
    instance.cells.push(Cell { name, role, ty, offset, bytes });
    instance.size = offset + bytes;
    offset
}

impl Checker<'_> {
    /// Checks the `zero_above` of each machine instruction that has one, against its `meaning`.
    pub fn instructions(&self) -> Report {
        let cpus = self.cpus();
        let mut banks: Vec<&Bank> = Vec::new();
        for cpu in &cpus {
            banks.extend(cpu.tables.register_types().filter_map(|ty| cpu.tables.bank(ty)));
        }
        let mut rows: Vec<Opcode> = self.target.vocabulary().opcodes().collect();
        rows.retain(|row| self.is_wanted(&row.declaration().source));
        rows.sort_by_key(|row| row.name());
        let units = rows.par_iter().filter_map(|&opcode| {
            let above = opcode.declaration().zero_above?;
            self.row(&Row { opcode, above, banks: &banks, tables: &cpus[0].tables })
        });
        self.judge("the instructions", FOR_PATTERNS, units.collect())
    }

    /// There is nothing to check if the claim is for the whole register.
    fn row(&self, row: &Row) -> Option<Unit> {
        let declaration = row.opcode.declaration();
        let mut unit = Unit { outcome: Outcome::new(&declaration.source, String::new()), cases: Vec::new() };
        unit.outcome.has_fired = true;
        let is_whole =
            |field: &(&str, FieldKind)| row.bank(field.1).is_some_and(|bank| bank.widest().total_bits() <= row.above);
        if declaration.results.fixed.iter().all(is_whole) {
            return None;
        }
        if let Some((_, form)) = declaration.folded
            && form.declaration().zero_above.is_none_or(|own| own > row.above)
        {
            unit.outcome.fail(format!("{form} takes its place if an operand is spilled, and does not claim as much"));
        }
        let random = &mut seeded(declaration.source.text);
        let has_immediates = declaration.operands.fixed.iter().any(|field| matches!(field.1, FieldKind::Immediate(_)));
        unit.outcome.is_general = !has_immediates;
        for _ in 0..if has_immediates { INSTANCES * self.effort } else { 1 } {
            match row.instance(random) {
                Ok((instance, rewritten)) => {
                    let samples = self.samples(&instance, random);
                    let rewritten = Ok(rewritten);
                    unit.cases.push(Case { instance, rewritten, samples, runs_natively: false, others: Vec::new() });
                }
                Err(reason) => unit.outcome.fail(format!("it is not checked: {reason}")),
            }
        }
        Some(unit)
    }
}

/// A machine instruction that has a claim.
struct Row<'a> {
    opcode: Opcode,
    above: u32,
    banks: &'a [&'static Bank],
    tables: &'a Tables,
}

impl Row<'_> {
    fn bank(&self, kind: FieldKind) -> Option<&'static Bank> {
        match kind {
            FieldKind::Register(bank) => Some(bank),
            FieldKind::Fixed(Some(register)) => {
                self.banks.iter().copied().find(|own| own.registers().contains(register))
            }
            _ => None,
        }
    }

    /// The meaning on unknown operands, and the same with the claim observed. Both are undefined on the same operands.
    fn instance(&self, random: &mut Rng) -> std::result::Result<(Instance, Function), String> {
        let declaration = self.opcode.declaration();
        let meaning = declaration.meaning.ok_or("it has no `meaning`")?;
        let mut instance = Instance::default();
        let mut function = Function::new(&[Type::PTR], &[]);
        let m = &mut Machine::new(Builder::new(&mut function), self.tables);
        let mut operands = Vec::new();
        let mut immediates = String::new();
        for &(name, kind) in declaration.operands.fixed {
            operands.push(match kind {
                _ if let Some(bank) = self.bank(kind) => {
                    let offset = add_cell(&mut instance, name.into(), Role::Input, bank.widest());
                    emit!(m, load(bank.widest(), offset(parameter(0), offset as i64), Align::ONE)).into()
                }
                FieldKind::Address => {
                    let offset = add_cell(&mut instance, format!("*{name}"), Role::Memory, MEMORY);
                    Operand::Address(Address::new(Base::Value(emit!(m, offset(parameter(0), offset as i64)))))
                }
                FieldKind::Immediate(kind) => {
                    let number = immediate(kind, random);
                    immediates += &format!("for {name} = {number}, ");
                    Operand::Immediate(number)
                }
                _ => return Err(format!("the checker cannot make its operand `{name}`")),
            });
        }
        let mut results = Vec::new();
        meaning(m, &operands, &mut results);
        if results.len() != declaration.results.fixed.len() {
            return Err(format!("its meaning gives {} results", results.len()));
        }
        let mut registers = Vec::new();
        for (&(name, kind), result) in declaration.results.fixed.iter().zip(results) {
            let bank = self.bank(kind).ok_or_else(|| format!("its result `{name}` is in no bank"))?;
            registers.push((name, bank, whole_register(m, bank.widest(), result)));
        }
        m.ret(&[]);

        instance.function = function.clone();
        let b = &mut Builder::new(&mut function);
        b.reopen(Function::ENTRY);
        for (name, bank, register) in registers {
            if let Some(claim) = Claim::add(&mut instance, &format!("{immediates}{name}"), bank, self.above) {
                claim.observe(b, register);
            }
        }
        // Only a meaning on general registers is sure to have a formula.
        instance.has_extras = instance.cells.iter().any(|cell| !cell.ty.is_int() || cell.ty.is_vector());
        Ok((instance, function))
    }
}

fn immediate(kind: &ImmediateKind, random: &mut Rng) -> i64 {
    match *kind {
        ImmediateKind::Range(low, high) => {
            let choices = [low, high, -1, 0, 1, random.i64(low..=high)];
            choices[random.usize(..choices.len())].clamp(low, high)
        }
        ImmediateKind::Names(names) => random.usize(..names.len()) as i64,
        ImmediateKind::OneOf(numbers) => numbers[random.usize(..numbers.len())],
        _ => 1,
    }
}
