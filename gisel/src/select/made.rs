//! The check of each instruction that a rule has made: the CPU has it, and its registers are in the right banks.
//!
//! The features are always checked, which costs one test. The banks take longer, so they are checked where a rule may
//! not have been through the checker yet: in a debug build, under a trace, and with the rules of a plugin.

use crate::dsl::{FieldKind, Fields};
use crate::generic::G_COPY;
use crate::trace::Cause;
use crate::{Address, Bank, Base, Error, Inst, Operand, Selector, Source, Type, Value};

impl Selector<'_> {
    /// Whether [`Selector::misfit`] has to look at `made`.
    #[inline(always)]
    pub(super) fn doubts(&self, made: Inst) -> bool {
        self.checks_banks || !self.function.opcode(made).runs_with(self.tables.features)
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
                    let wanted = self.tables.bank(Type::PTR)?;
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
