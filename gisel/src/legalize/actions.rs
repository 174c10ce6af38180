//! The actions of the legalizer. Each reads what it needs to know about an opcode from its declaration.

use super::{Legalizer, Query};
use crate::dsl::{Action, Expansion, Extension, Field, FieldKind, Fields, TypeRule};
use crate::lower::simd;
use crate::{Builder, Inst, Operand, Type, Value};

fn has_parameter(fields: &Fields, position: usize, parameter: usize) -> bool {
    matches!(fields.get(position), Some((_, FieldKind::Value(TypeRule::Parameter(own)))) if *own == parameter)
}

impl Legalizer<'_> {
    /// Replaces `inst`, which has left its block. Returns false if that is not possible.
    pub(super) fn apply(&mut self, action: Action, inst: Inst) -> bool {
        let query = Query::new(self.tables, self.b.function, inst);
        let declaration = self.b.function.opcode(inst).declaration();
        let types = self.b.function.type_parameters(inst);
        match action {
            Action::Legal | Action::Unsupported => false,
            Action::Widen(parameter, to) => {
                query.wider(parameter, to).is_some_and(|to| self.widen(inst, parameter, to))
            }
            Action::Narrow(parameter, word) => match types[parameter].bits().next_multiple_of(word.bits()) {
                whole if whole == types[parameter].bits() => self.expand(inst, declaration.narrow, word),
                whole => self.widen(inst, parameter, Type::int(whole)),
            },
            Action::Fewer | Action::More => query.legal_lanes(action).is_some_and(|lanes| self.in_chunks(inst, lanes)),
            Action::Scalarize => self.scalarize(inst),
            Action::Bitcast(to) => self.retype(inst, 0, to, |b, _, ty, value| b.reinterpret(ty, value)),
            Action::Lower => self.expand(inst, declaration.lower.or(declaration.eval), types[0]),
            Action::Libcall => self.libcall(inst),
            Action::Pass(narrowest) => self.pass(inst, narrowest),
            Action::Custom(expansion) => self.expand(inst, Some(expansion), types[0]),
        }
    }

    pub(super) fn expand(&mut self, inst: Inst, expansion: Option<Expansion>, to: Type) -> bool {
        let Some(expansion) = expansion else { return false };
        let mut results = std::mem::take(&mut self.state.results);
        results.clear();
        let start = self.b.function.pool.len();
        expansion(&mut self.b, inst, to, &mut results);
        if !self.rename_last(inst, start, &results) {
            self.conclude(inst, &results);
        }
        self.state.results = results;
        true
    }

    /// Gives the one result of `inst` to the last instruction of its expansion, whose fields lie in the pool from `start`
    /// on, if that is where it comes from. A replacement would cost a pass over the whole function.
    fn rename_last(&mut self, inst: Inst, start: usize, results: &[Value]) -> bool {
        let function = &mut *self.b.function;
        let (last, &[new]) = (Inst(function.inst_count() as u32 - 1), results) else { return false };
        let (&[Operand::Value(old)], at) = (function.results(inst), function.result_range(last).start) else {
            return false;
        };
        let is_direct = at >= start
            && function.results(last) == [new.into()]
            && function.floating(new).is_none()
            && function.ty(new) == function.ty(old)
            && function.definition(old) == Some(inst)
            && function.pool[start..].iter().filter(|field| field.value() == Some(new)).count() == 1;
        if is_direct {
            function.set_result(last, old);
        }
        is_direct
    }

    fn widen(&mut self, inst: Inst, parameter: usize, to: Type) -> bool {
        let declaration = self.b.function.opcode(inst).declaration();
        // The wrap flags of a narrow operation say nothing of a wide one, so the copy keeps none.
        let convert = |b: &mut Builder, position: Option<usize>, ty, value| {
            let how = position.and_then(|position| declaration.extensions.get(position));
            b.extend(ty, value, *how.unwrap_or(&Extension::Any))
        };
        self.expand(inst, declaration.widen, to) || self.retype(inst, parameter, to, convert)
    }

    /// Repeats `inst` with `to` as a type parameter. `convert` takes each such operand there, and each result back.
    fn retype(
        &mut self,
        inst: Inst,
        parameter: usize,
        to: Type,
        convert: impl Fn(&mut Builder, Option<usize>, Type, Value) -> Value,
    ) -> bool {
        let opcode = self.b.function.opcode(inst);
        let declaration = opcode.declaration();
        let mut operands = self.b.function.operands(inst).to_vec();
        for (position, operand) in operands.iter_mut().enumerate() {
            if has_parameter(&declaration.operands, position, parameter) {
                operand.map_values(|value| convert(&mut self.b, Some(position), to, value));
            }
        }
        let changes = |position| has_parameter(&declaration.results, position, parameter);
        let old = self.result_types(inst);
        let new: Vec<Type> = old.iter().enumerate().map(|(at, &ty)| if changes(at) { to } else { ty }).collect();
        let mut results = self.b.build_many(opcode, &new, &operands);
        for at in (0..results.len()).filter(|&at| changes(at)) {
            results[at] = convert(&mut self.b, None, old[at], results[at]);
        }
        self.conclude(inst, &results)
    }

    pub(super) fn result_types(&self, inst: Inst) -> Vec<Type> {
        self.b.function.results(inst).iter().map(|&result| self.b.ty(Value::read(result))).collect()
    }

    /// Repeats `inst` for each of `starts`, on what `take` cuts from each value. Gives the pieces of each result.
    pub(super) fn piecewise(
        &mut self,
        inst: Inst,
        starts: impl Iterator<Item = u32>,
        piece_type: impl Fn(Type) -> Type,
        take: impl Fn(&mut Self, Value, u32) -> Value,
    ) -> Vec<Vec<Value>> {
        let opcode = self.b.function.opcode(inst);
        let whole = self.b.function.operands(inst).to_vec();
        let types: Vec<Type> = self.result_types(inst).into_iter().map(piece_type).collect();
        let mut results = vec![Vec::new(); types.len()];
        for start in starts {
            let mut operands: Vec<Operand> = whole.clone();
            for operand in operands.iter_mut() {
                operand.map_values(|value| take(self, value, start));
            }
            self.b.flags = self.b.function.flags(inst);
            let pieces = self.b.build_many(opcode, &types, &operands);
            self.b.flags = crate::Flags::empty();
            for (result, piece) in results.iter_mut().zip(pieces) {
                result.push(piece);
            }
        }
        results
    }

    fn scalarize(&mut self, inst: Inst) -> bool {
        let lanes = 0..self.b.function.type_parameters(inst)[0].lanes();
        let results = self.piecewise(inst, lanes, Type::element, |this, vector, lane| this.b.lane(vector, lane));
        let results: Vec<Value> = results.iter().map(|lanes| self.b.build_vector(lanes)).collect();
        self.conclude(inst, &results)
    }

    /// Works on vectors of `lanes` lanes, the last of which may be padded.
    pub(super) fn in_chunks(&mut self, inst: Inst, lanes: u32) -> bool {
        let starts = (0..self.b.function.type_parameters(inst)[0].lanes()).step_by(lanes as usize);
        let chunk = |ty: Type| ty.element().vector(lanes);
        let results = self.piecewise(inst, starts, chunk, |this, v, at| this.b.subvector(chunk(this.b.ty(v)), v, at));
        let types = self.result_types(inst).into_iter();
        let results: Vec<_> = types.zip(results).map(|(ty, chunks)| simd::join(&mut self.b, ty, &chunks)).collect();
        self.conclude(inst, &results)
    }
}
