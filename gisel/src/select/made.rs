//! The check of each instruction that a rule has made: the CPU has it, and its registers are in the right banks.
//!
//! Rules come from any crate, and no verifier runs after selection, so this is what keeps a wrong rule from giving
//! code. An instruction that is right costs a test of its features and a comparison for each register.

use crate::dsl::{FieldKind, Fields, Properties};
use crate::generic::G_COPY;
use crate::trace::Cause;
use crate::{Address, Bank, Base, Error, Inst, Operand, Selector, Source, Type, Value};

impl Selector<'_> {
    /// Whether `made` is plainly right. If not, [`Selector::misfit`] decides.
    #[inline(always)]
    pub(super) fn is_plainly_right(&self, made: Inst) -> bool {
        let function = &*self.builder.function;
        let opcode = function.opcode(made);
        let (results, operands) = function.fields(made);
        let is_in = |value, bank: Option<&Bank>| {
            function.bank(value).zip(bank).is_some_and(|(own, bank)| std::ptr::eq(own, bank))
        };
        let fits = |(field, &operand): (&(&str, FieldKind), &Operand)| match (field.1, operand) {
            (FieldKind::Register(bank), Operand::Value(value)) => is_in(value, Some(bank)),
            (_, Operand::Value(value)) => opcode == G_COPY && is_in(value, function.bank(function.result(made))),
            (_, Operand::Fixed(value, register)) => {
                function.bank(value).is_some_and(|bank| bank.registers.contains(register))
            }
            (_, Operand::Address(address)) => {
                let mut are_right = true;
                Operand::Address(address).each_value(|value| are_right &= is_in(value, self.pointers));
                are_right
            }
            _ => true,
        };
        let declaration = opcode.declaration();
        opcode.needs() & !self.tables.features == 0
            && (operands.len() == declaration.operands.fixed.len() || opcode.is(Properties::VARIADIC))
            && declaration.results.fixed.iter().zip(results).all(fits)
            && declaration.operands.fixed.iter().zip(operands).all(fits)
    }

    /// What is wrong with `made`, which the rule at `source` has made.
    #[inline(never)]
    pub(super) fn misfit(&self, made: Inst, source: &Source) -> Option<Error> {
        let opcode = self.function.opcode(made);
        let error = match opcode.needs() & !self.tables.features {
            0 => Error::invalid(self.wrong_bank(made)?),
            _ => self.tables.feature_refusal(opcode),
        };
        let firings = self.trace.iter().flat_map(|trace| trace.iter());
        let tables = firings.filter(|firing| firing.inst == self.root && matches!(firing.cause, Cause::Table));
        let tables: String = tables.map(|firing| format!("\nwith {}", firing.source)).collect();
        Some(error.with_help(format!("it comes from the rule {source}{tables}")))
    }

    /// Banks that have the same registers count as one, as they do for the verifier.
    fn wrong_bank(&self, made: Inst) -> Option<String> {
        let function = &*self.builder.function;
        let opcode = function.opcode(made);
        let bank = |value: Value| function.bank(value).or_else(|| self.tables.bank(function.ty(value)));
        let stranger = |value, wanted: &Bank| bank(value).filter(|own| own.registers != wanted.registers);
        if opcode == G_COPY {
            let wanted = bank(function.result(made))?;
            let own = stranger(function.operands(made).first()?.value()?, wanted)?;
            return Some(format!("a value in bank {} cannot be a result in bank {}", own.name, wanted.name));
        }
        let problem = |&(name, kind): &(&str, FieldKind), operand: Operand| {
            let (wanted, own) = match (kind, operand) {
                (FieldKind::Register(wanted), Operand::Value(value)) => (wanted.name, stranger(value, wanted)?),
                (FieldKind::Fixed(Some(register)), Operand::Fixed(value, _)) => {
                    let has_it = |bank: &&Bank| bank.registers.contains(register);
                    let wanted = self.tables.register_types.iter().map(|row| row.1).find(has_it)?;
                    (wanted.name, stranger(value, wanted)?)
                }
                (FieldKind::Address, Operand::Address(address)) => {
                    let wanted = self.pointers?;
                    let mut registers = scalar_registers(address, |value| function.ty(value));
                    (wanted.name, registers.find_map(|value| stranger(value, wanted))?)
                }
                _ => return None,
            };
            Some(format!("{opcode} needs bank {wanted} for `{name}`, and the value is in bank {}", own.name))
        };
        let search = |fields: &Fields, operands: &[Operand]| {
            operands.iter().enumerate().find_map(|(at, &operand)| problem(fields.get(at)?, operand))
        };
        let declaration = opcode.declaration();
        search(&declaration.operands, function.operands(made))
            .or_else(|| search(&declaration.results, function.results(made)))
    }
}

/// The base and the index of `address`, but for an index that is a vector, as that of a gather is.
fn scalar_registers(address: Address, ty: impl Fn(Value) -> Type) -> impl Iterator<Item = Value> {
    let base = if let Base::Value(base) = address.base() { Some(base) } else { None };
    base.into_iter().chain(address.index().map(|(index, _)| index).filter(|&index| !ty(index).is_vector()))
}
