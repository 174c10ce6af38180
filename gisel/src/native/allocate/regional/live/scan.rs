//! The walk that numbers the values and the positions, and collects the definitions, the uses and the hints.

use super::{Demand, Hint, Liveness, NONE, PhiInput, STEP, Site, ValueInfo};
use crate::dsl::{Field, Properties};
use crate::generic::G_PHI;
use crate::lists::refill;
use crate::native::allocate::constraints::Constraints;
use crate::native::allocate::regional::flow::Flow;
use crate::native::allocate::regional::hoist;
use crate::{Block, Clobbers, Function, Inst, Operand, RegisterSet, Value};

impl Liveness {
    /// Numbers the values and the positions, and finds the uses other than those by phis.
    pub(super) fn scan(&mut self, function: &mut Function, flow: &Flow) {
        refill(&mut self.numbers, function.value_count(), NONE);
        self.values.clear();
        self.starts.clear();
        self.merges.clear();
        self.merges_before.clear();
        self.calls_before.clear();
        self.constrained.clear();
        self.partly_clobbered = Clobbers::default();
        self.tied.clear();
        self.phis.clear();
        self.found.clear();
        let mut position = 0;
        let mut calls = 0.0;
        for (rank, &block) in (0..).zip(&flow.order) {
            let start = position;
            let weight = flow.weight(rank);
            self.starts.push(start);
            self.add_step(calls);
            let has_one_earlier_predecessor = matches!(flow.predecessors.of(rank), &[only] if only < rank);
            if rank > 0 && (!has_one_earlier_predecessor || function.phis(block).next().is_some()) {
                self.merges.push(start);
            }
            position += STEP;
            let mut next = function.first(block);
            while let Some(inst) = next {
                next = function.next(inst);
                resolve_operands(function, inst);
                let opcode = function.opcode(inst);
                if opcode == G_PHI {
                    self.phis.push((rank, inst));
                    self.define(function.result(inst), Site { position: start, rank, accepts_memory: true }, NONE);
                    continue;
                }
                self.scan_instruction(function, inst, Site { position, rank, accepts_memory: false }, weight);
                self.add_step(calls);
                if opcode.is(Properties::CALL) {
                    calls += f64::from(weight);
                }
                position += STEP;
            }
        }
        self.starts.push(position);
        self.add_step(calls);
    }

    #[inline]
    fn add_step(&mut self, calls: f64) {
        self.merges_before.push(self.merges.len() as u32);
        self.calls_before.push(calls);
    }

    #[inline(always)]
    fn scan_instruction(&mut self, function: &Function, inst: Inst, site: Site, weight: f32) {
        let constraints = Constraints::of(function, inst);
        let (results, operands) = function.fields(inst);
        for (at, &operand) in (constraints.operands.start..).zip(operands) {
            let accepts_memory = constraints.can_fold(at);
            operand.each_value(|value| self.found.push((value.0, Site { accepts_memory, ..site })));
        }
        let first_operand = operands.first().and_then(|first| first.value()).map_or(NONE, |first| self.number(first));
        // An early result is written while the operands are still live.
        let position = if constraints.is_early { site.position } else { site.position + 1 };
        for &result in results {
            self.define(Value::read(result), Site { position, ..site }, first_operand);
        }
        if hoist::is_constant(function, inst)
            && let Some(info) = self.values.last_mut()
        {
            info.constant = function.bank(info.value).is_some_and(|bank| !bank.is_memory()).then_some(inst);
        }
        if constraints.tied.is_some() {
            self.tied.push((site.position, inst));
        }
        let mut needed = constraints.fixed_operands | constraints.overwritten.any();
        if needed.is_empty() {
            return;
        }
        let mut kept = NONE;
        for &field in &function.pool[constraints.results.start..constraints.operands.end] {
            if let Operand::Fixed(value, register) = field {
                if needed == register.into() && constraints.overwritten.any().is_empty() {
                    kept = self.number(value);
                }
                self.add_hint(value, Hint { register, weight });
            }
        }
        if function.opcode(inst).is(Properties::CALL) {
            needed = self.scan_call_clobbers(function, inst);
        }
        if !needed.is_empty() {
            self.constrained.push(Demand { position: site.position + 1, registers: needed, kept });
        }
    }

    /// Notes the partial clobbers of a call, and gives the whole ones that it has beyond those of its opcode. The
    /// colouring takes every call to overwrite the scratch registers.
    #[inline]
    fn scan_call_clobbers(&mut self, function: &Function, call: Inst) -> RegisterSet {
        let clobbers = function.clobbers(call);
        if !clobbers.partial.registers().is_empty() {
            self.partly_clobbered.add(clobbers.partial);
        }
        clobbers.whole - function.opcode(call).clobbers().whole
    }

    #[inline]
    fn define(&mut self, value: Value, definition: Site, first_operand: u32) {
        self.numbers[value.index()] = self.values.len() as u32;
        self.values.push(ValueInfo { value, definition, constant: None, hint: None, first_operand });
    }

    #[inline]
    fn add_hint(&mut self, value: Value, hint: Hint) {
        if let Some(info) = self.values.get_mut(self.numbers[value.index()] as usize)
            && info.hint.is_none_or(|known| known.weight < hint.weight)
        {
            info.hint = Some(hint);
        }
    }

    pub(super) fn list_phi_inputs(&mut self, function: &Function, flow: &Flow) {
        self.phi_inputs.clear();
        for &(to, inst) in &self.phis {
            let phi = self.number(function.result(inst));
            for pair in function.operands(inst).chunks(2) {
                let value = self.number(Value::read(pair[0]));
                self.phi_inputs.push(PhiInput { from: flow.ranks[Block::read(pair[1]).index()], to, phi, value });
            }
        }
    }

    pub(super) fn group_uses(&mut self) {
        for (value, _) in &mut self.found {
            *value = self.numbers[*value as usize];
        }
        for input in &self.phi_inputs {
            let position = self.starts[input.from as usize + 1] - 1;
            self.found.push((input.value, Site { position, rank: input.from, accepts_memory: true }));
        }
        self.uses.group(self.values.len(), &self.found);
        // Only the uses by phis are out of order.
        let mut unsorted: Vec<u32> = self.phi_inputs.iter().map(|input| input.value).collect();
        unsorted.sort_unstable();
        unsorted.dedup();
        for number in unsorted {
            self.uses.of_mut(number).sort_by_key(|site| site.position);
        }
    }
}

/// Rewrites the operands that copy propagation and hoisting have replaced, also inside addresses.
#[inline]
fn resolve_operands(function: &mut Function, inst: Inst) {
    for at in function.operand_range(inst) {
        let mut operand = function.pool[at];
        operand.map_values(|value| function.resolve(value));
        function.pool[at] = operand;
    }
}
