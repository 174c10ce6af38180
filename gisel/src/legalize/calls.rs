//! Parameters, arguments and results, brought to register types. Placing them is the target's business.

use super::{Legalizer, Query};
use crate::dsl::{Argument, Field};
use crate::generic::{G_CALL, G_ENTRY, G_RETURN};
use crate::{Align, DataType, Inst, Operand, Passing, PassingFlags, Shape, Type, Value, emit};

const EXTENDED: PassingFlags = PassingFlags::SIGNEXT.union(PassingFlags::ZEROEXT);
const RETURN_SLOT: Passing = Passing::new(PassingFlags::SRET);

fn arguments(operands: &[Operand]) -> impl Iterator<Item = Argument> {
    operands.iter().filter(|operand| matches!(operand, Operand::Argument(..))).map(|&operand| Argument::read(operand))
}

/// Whether a call, an entry or a return is ready for selection.
pub(super) fn is_settled(query: &Query, return_slot: Option<Value>) -> bool {
    let (function, inst) = (query.function(), query.inst());
    let (opcode, results, operands) = (function.opcode(inst), function.results(inst), function.operands(inst));
    let fit = |types: &[Type]| types.len() < 2 || (query.tables.returns_fit)(types);
    query.has_register_types()
        && !arguments(operands).any(|argument| argument.1.flags.intersects(EXTENDED))
        && if opcode == G_CALL {
            results.len() < 2 || fit(&arguments(results).map(|result| function.ty(result.0)).collect::<Vec<_>>())
        } else if opcode == G_RETURN {
            return_slot.is_none_or(|slot| operands == [Operand::Argument(slot, RETURN_SLOT)])
        } else {
            let is_plain = function.returns.iter().all(|&ty| query.tables.bank(ty).is_some()) && fit(&function.returns);
            is_plain && !arguments(results).any(|result| result.1.flags.contains(PassingFlags::SRET))
        }
}

impl Legalizer<'_> {
    /// The leaves of each of `types`, with how they are passed.
    fn flatten(&self, types: impl Iterator<Item = (Type, Passing)>) -> Option<Vec<(Type, Passing)>> {
        let mut leaves = Vec::new();
        for (ty, passing) in types {
            let (leaf, count) = self.leaf_types(ty)?;
            leaves
                .extend((0..count).map(|at| (leaf, if at == 0 { passing } else { Passing::new(PassingFlags::PART) })));
        }
        Some(leaves)
    }

    fn fit(&self, leaves: &[(Type, Passing)]) -> bool {
        (self.tables.returns_fit)(&leaves.iter().map(|leaf| leaf.0).collect::<Vec<_>>())
    }

    /// Makes `leaves`, in order, stand for the results of `inst`.
    fn distribute(&mut self, inst: Inst, mut leaves: &[Value]) {
        for Argument(result, _) in arguments(self.b.function.results(inst)).collect::<Vec<_>>() {
            let count = self.leaf_types(self.b.ty(result)).map_or(0, |(_, count)| count as usize);
            self.record_leaves(result, &leaves[..count]);
            leaves = &leaves[count..];
        }
    }

    fn results_of(&self, inst: Inst) -> Vec<Value> {
        arguments(self.b.function.results(inst)).map(|result| result.0).collect()
    }

    pub(super) fn pass(&mut self, inst: Inst, narrowest: Type) -> bool {
        self.b.flags = crate::Flags::empty();
        let (opcode, mut operands) = (self.b.function.opcode(inst), self.b.function.operands(inst).to_vec());
        if !arguments(&operands).any(|argument| argument.1.flags.intersects(EXTENDED)) {
            return self.pass_leaves(inst).is_some();
        }
        for operand in &mut operands {
            let Operand::Argument(value, passing) = operand else { continue };
            let ty = self.b.ty(*value);
            if let Some((leaf, count)) =
                self.leaf_types(ty).filter(|_| ty.is_int() && !ty.is_vector() && passing.flags.intersects(EXTENDED))
            {
                let full = Type::int(narrowest.bits().max(leaf.bits() * count));
                *value = self.b.resize(full, *value, passing.flags.contains(PassingFlags::SIGNEXT));
            }
            passing.flags -= EXTENDED;
        }
        self.b.flags = self.b.function.flags(inst);
        let results = self.b.function.results(inst).to_vec();
        self.b.push(opcode, &results, &operands);
        true
    }

    fn pass_leaves(&mut self, inst: Inst) -> Option<()> {
        let function = self.b.function();
        let (opcode, flags) = (function.opcode(inst), function.flags(inst));
        let typed = |operands| arguments(operands).map(|Argument(value, passing)| (function.ty(value), passing));
        let (mut results, passed) =
            (self.flatten(typed(function.results(inst)))?, self.flatten(typed(function.operands(inst)))?);
        let mut values = Vec::new();
        for Argument(value, _) in arguments(function.operands(inst)).collect::<Vec<_>>() {
            self.leaves(value, &mut values);
        }
        let passed = values.iter().copied().zip(passed.iter().map(|leaf| leaf.1));

        if opcode == G_ENTRY {
            let returns = self.flatten(self.b.function.returns.iter().map(|&ty| (ty, Passing::PLAIN)))?;
            let hidden = usize::from(!self.fit(&returns));
            results.splice(..0, vec![(Type::PTR, RETURN_SLOT); hidden]);
            let slot = results.iter().position(|leaf| leaf.1.flags.contains(PassingFlags::SRET));
            let slot = slot.filter(|_| hidden == 1 || returns.is_empty());
            results.iter_mut().for_each(|leaf| leaf.1.flags -= PassingFlags::SRET);
            self.b.function.returns =
                if slot.is_some() { vec![Type::PTR] } else { returns.iter().map(|leaf| leaf.0).collect() };
            let entry = self.b.entry(results);
            let parameters = self.results_of(entry);
            self.return_slot = slot.map(|at| parameters[at]);
            self.distribute(inst, &parameters[hidden..]);
        } else if opcode == G_RETURN {
            let Some(slot) = self.return_slot else {
                self.b.ret_with(passed);
                return Some(());
            };
            let (b, layout) = (&mut self.b, |b: &crate::Builder| in_memory(values.iter().map(|&value| b.ty(value))));
            layout(b)
                .1
                .into_iter()
                .zip(&values)
                .for_each(|(at, &value)| emit!(b, store(value, offset(slot, at), Align::ONE)));
            b.ret_with([(slot, RETURN_SLOT)]);
        } else {
            let callee = Value::read(self.b.function.operands(inst)[0]);
            let (layout, offsets) = in_memory(results.iter().map(|leaf| leaf.0));
            let slot = (!self.fit(&results)).then(|| self.b.stack_slot(layout));
            if slot.is_some() && flags.contains(crate::Flags::MUSTTAIL) {
                self.b.fail(crate::Error::unsupported("a musttail call cannot return more than fits in registers"));
            }
            self.b.flags = if slot.is_some() { flags - crate::Flags::TAIL } else { flags };
            let passed = slot.map(|slot| (slot, RETURN_SLOT)).into_iter().chain(passed);
            let call = self.b.call_with(callee, passed, results.iter().copied().filter(|_| slot.is_none()));
            self.b.flags = crate::Flags::empty();
            let leaves = match (slot, &mut self.b) {
                (Some(slot), b) => results
                    .iter()
                    .zip(offsets)
                    .map(|(leaf, at)| emit!(b, load(leaf.0, offset(slot, at), Align::ONE)))
                    .collect(),
                (None, _) => self.results_of(call),
            };
            self.distribute(inst, &leaves);
        }
        Some(())
    }
}

/// The struct in which results are returned through memory, and the offset of each.
fn in_memory(types: impl Iterator<Item = Type>) -> (DataType, Vec<i64>) {
    let layout = DataType::structure(types.map(DataType::from), false);
    let Shape::Struct(fields) = &layout.shape else { return (layout, Vec::new()) };
    let offsets = fields.iter().map(|field| field.0 as i64).collect();
    (layout, offsets)
}
