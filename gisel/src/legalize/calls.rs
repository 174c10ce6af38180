//! Parameters, arguments and results, brought to register types. Selection places them.
//!
//! That takes two steps. The first converts values to their [carriers](super::carriers), and sends results that do not
//! fit in registers through memory. The second takes each value that is left apart into its leaves.

use super::{Legalizer, Query};
use crate::dsl::{Argument, Field};
use crate::generic::{G_CALL, G_ENTRY, G_RETURN};
use crate::{
    Align, Attributes, Carrier, DataType, Error, Flags, Inst, Operand, Passing, PassingFlags, Result, Type, Value, emit,
};

pub(super) const EXTENDED: PassingFlags = PassingFlags::SIGNEXT.union(PassingFlags::ZEROEXT);
const RETURN_SLOT: Passing = Passing::new(PassingFlags::SRET);

fn arguments(operands: &[Operand]) -> impl Iterator<Item = Argument> {
    operands.iter().filter(|operand| matches!(operand, Operand::Argument(..))).map(|&operand| Argument::read(operand))
}

/// Whether a call, an entry or a return is ready for selection.
pub(super) fn is_settled(query: &Query, return_slot: Option<Value>) -> bool {
    let (function, inst) = (query.function(), query.inst());
    let (opcode, results, operands) = (function.opcode(inst), function.results(inst), function.operands(inst));
    let fit = |types: &[Type]| types.len() < 2 || (query.tables.returns_fit)(types);
    let is_converted =
        |ty: Type, flags| ty.is_mask() && (query.tables.carrier)(query.tables.features, ty, flags) != Carrier::Parts;
    query.has_register_types()
        && !arguments(results).chain(arguments(operands)).any(|own| is_converted(function.ty(own.0), own.1.flags))
        && !arguments(operands).any(|argument| argument.1.flags.intersects(EXTENDED))
        && if opcode == G_CALL {
            results.len() < 2 || fit(&arguments(results).map(|result| function.ty(result.0)).collect::<Vec<_>>())
        } else if opcode == G_RETURN {
            let returned =
                return_slot.filter(|_| !function.returns.is_empty()).map(|slot| Operand::Argument(slot, RETURN_SLOT));
            return_slot.is_none() || operands == returned.as_slice()
        } else {
            let is_kept = |&ty: &Type| query.tables.bank(ty).is_some() && !is_converted(ty, PassingFlags::empty());
            let is_plain = function.returns.iter().all(is_kept) && fit(&function.returns);
            is_plain && !arguments(results).any(|result| result.1.flags.contains(PassingFlags::SRET))
        }
}

impl Legalizer<'_> {
    pub(super) fn pass(&mut self, inst: Inst, narrowest: Type) -> bool {
        self.b.flags = Flags::empty();
        let opcode = self.b.function.opcode(inst);
        let outcome = if opcode == G_ENTRY {
            self.pass_entry(inst)
        } else if opcode == G_RETURN {
            self.pass_return(inst, narrowest)
        } else {
            self.pass_call(inst, narrowest)
        };
        if let Err(error) = outcome {
            self.b.fail(error);
        }
        true
    }

    fn typed(&self, operands: &[Operand]) -> Vec<(Type, Passing)> {
        arguments(operands).map(|Argument(value, passing)| (self.b.ty(value), passing)).collect()
    }

    fn needs_carriers(&self, types: &[(Type, Passing)]) -> bool {
        types.iter().any(|&(ty, passing)| self.carrier(ty, passing) != Carrier::Parts)
    }

    fn fit(&self, results: &[(Type, Passing)]) -> Result<bool> {
        Ok((self.tables.returns_fit)(&self.carried_leaves(results.iter().copied())?))
    }

    /// The operands of `inst` after one more step, and whether that was the first step.
    fn sent(&mut self, inst: Inst, narrowest: Type, must_convert: bool) -> Result<(Vec<(Value, Passing)>, bool)> {
        let (passed, mut pieces) = (arguments(self.b.function.operands(inst)).collect::<Vec<_>>(), Vec::new());
        let types = self.typed(self.b.function.operands(inst));
        self.carried_leaves(types.iter().copied())?;
        let converts =
            must_convert || self.needs_carriers(&types) || types.iter().any(|own| own.1.flags.intersects(EXTENDED));
        for Argument(value, passing) in passed {
            if converts {
                self.send(value, passing, narrowest, &mut pieces);
            } else {
                let mut leaves = Vec::new();
                self.leaves(value, &mut leaves);
                pieces.extend(leaves.into_iter().zip(leaf_passings(passing)));
            }
        }
        Ok((pieces, converts))
    }

    /// What values of `types` arrive as, after the first step or else after the second.
    fn expected(&self, types: &[(Type, Passing)], converts: bool) -> Vec<(Type, Passing)> {
        let mut pieces = Vec::new();
        for &(ty, passing) in types {
            match self.leaf_types(ty).filter(|_| !converts) {
                Some((leaf, count)) => pieces.extend((0..count).map(|_| leaf).zip(leaf_passings(passing))),
                None => self.expect(ty, passing, &mut pieces),
            }
        }
        pieces
    }

    /// Makes `pieces`, in order, stand for the results of `inst`.
    fn distribute(&mut self, inst: Inst, pieces: &[Value], converts: bool) {
        let mut pieces = pieces.iter();
        for Argument(result, passing) in arguments(self.b.function.results(inst)).collect::<Vec<_>>() {
            let ty = self.b.ty(result);
            if converts {
                let whole = self.receive(ty, passing, &mut pieces);
                self.b.function.replace(result, whole);
            } else {
                let count = self.leaf_types(ty).map_or(0, |(_, count)| count as usize);
                self.record_leaves(result, &pieces.by_ref().take(count).copied().collect::<Vec<_>>());
            }
        }
    }

    fn results_of(&self, inst: Inst) -> Vec<Value> {
        arguments(self.b.function.results(inst)).map(|result| result.0).collect()
    }

    fn pass_entry(&mut self, inst: Inst) -> Result<()> {
        let types = self.typed(self.b.function.results(inst));
        let returns: Vec<_> = self.b.function.returns.iter().map(|&ty| (ty, Passing::PLAIN)).collect();
        let is_demoted = !self.fit(&returns)?;
        let hidden = is_demoted.then_some((Type::PTR, RETURN_SLOT));
        self.carried_leaves(hidden.into_iter().chain(types.iter().copied()))?;
        let converts = is_demoted || self.needs_carriers(&types);
        let mut parameters: Vec<_> = hidden.into_iter().chain(self.expected(&types, converts)).collect();
        let slot = parameters.iter().position(|own| own.1.flags.contains(PassingFlags::SRET));
        let slot = slot.filter(|_| !converts && returns.is_empty());
        if is_demoted {
            self.b.function.returns.clear();
        } else if !converts {
            for (_, passing) in &mut parameters {
                passing.flags -= PassingFlags::SRET;
            }
            // These conventions give back the register that would otherwise return the slot.
            let returns_slot = slot.is_some()
                && !self.b.function.attributes.intersects(Attributes::PRESERVE_MOST | Attributes::PRESERVE_ALL);
            self.b.function.returns =
                if returns_slot { vec![Type::PTR] } else { self.carried_leaves(returns.into_iter())? };
        }
        let entry = self.b.entry(parameters);
        let parameters = self.results_of(entry);
        self.return_slot = slot.map(|at| parameters[at]);
        self.distribute(inst, &parameters[usize::from(is_demoted)..], converts);
        Ok(())
    }

    fn pass_return(&mut self, inst: Inst, narrowest: Type) -> Result<()> {
        let Some(slot) = self.return_slot else {
            let (pieces, _) = self.sent(inst, narrowest, false)?;
            self.b.ret_with(pieces);
            return Ok(());
        };
        let values: Vec<Argument> = arguments(self.b.function.operands(inst)).collect();
        let (_, offsets) = in_memory(&self.typed(self.b.function.operands(inst)));
        let b = &mut self.b;
        for (Argument(value, _), at) in values.into_iter().zip(offsets) {
            emit!(b, store(value, offset(slot, at), Align::ONE));
        }
        b.ret_with((!b.function.returns.is_empty()).then_some((slot, RETURN_SLOT)));
        Ok(())
    }

    fn pass_call(&mut self, inst: Inst, narrowest: Type) -> Result<()> {
        let function = self.b.function();
        let (callee, flags) = (Value::read(function.operands(inst)[0]), function.flags(inst));
        let types = self.typed(function.results(inst));
        if self.fit(&types)? {
            let (pieces, converts) = self.sent(inst, narrowest, self.needs_carriers(&types))?;
            let results = self.expected(&types, converts);
            self.b.flags = flags;
            let call = self.b.call_with(callee, pieces, results);
            self.b.flags = Flags::empty();
            self.distribute(inst, &self.results_of(call), converts);
            return Ok(());
        }
        // A tail call has the results of this function, so it writes them where that would.
        let (layout, offsets) = in_memory(&types);
        let slot = match self.return_slot {
            _ if !flags.contains(Flags::MUSTTAIL) => self.b.stack_slot(layout),
            Some(own) => own,
            None => return Err(Error::invalid("a musttail call must have the results of its function")),
        };
        let (pieces, _) = self.sent(inst, narrowest, true)?;
        self.b.flags = flags - Flags::TAIL;
        self.b.call_with(callee, [(slot, RETURN_SLOT)].into_iter().chain(pieces), []);
        self.b.flags = Flags::empty();
        for (result, at) in self.results_of(inst).into_iter().zip(offsets) {
            let b = &mut self.b;
            let loaded = emit!(b, load(b.ty(result), offset(slot, at), Align::ONE));
            b.function.replace(result, loaded);
        }
        Ok(())
    }
}

/// How each leaf of a value with `passing` is passed.
fn leaf_passings(passing: Passing) -> impl Iterator<Item = Passing> {
    std::iter::once(passing).chain(std::iter::repeat(Passing::new(PassingFlags::PART)))
}

/// The memory in which results are returned, and the offset of each: that which it gives, or else its place in a
/// struct.
fn in_memory(results: &[(Type, Passing)]) -> (DataType, Vec<i64>) {
    let (mut end, mut align, mut offsets) = (0u64, Align::ONE, Vec::new());
    for &(ty, passing) in results {
        let field = DataType::from(ty);
        let offset = passing.offset().map_or(end.next_multiple_of(field.align.bytes().into()), u64::from);
        end = end.max(offset + field.size);
        align = align.max(field.align);
        offsets.push(offset as i64);
    }
    (DataType { align, ..DataType::array(Type::I8.into(), end) }, offsets)
}
