//! Live ranges.
//!
//! The blocks are laid along one line of *positions*, in the order of their ranks. An instruction reads its operands at
//! an even position and writes its results at the next. A block has two more positions at its start, where its phis are
//! defined. The inputs of a phi are used at the last position of their predecessors.
//!
//! A live range is a sorted list of spans on that line. Values are known by dense numbers, in the order of their
//! definitions.

use super::flow::Flow;
use super::lists::{Lists, refill};
use super::{Budget, NONE, hoist};
use crate::dsl::{Field, Properties};
use crate::generic::G_PHI;
use crate::native::allocate::constraints::Constraints;
use crate::{Block, Clobbers, Function, Inst, Operand, Register, RegisterSet, Value};
use std::ops::Range;

/// The number of positions that an instruction takes.
pub const STEP: u32 = 2;

/// The positions from `start` up to but not including `end`.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    /// The value that lives there, if the span is part of a live range.
    pub owner: u32,
}

impl Span {
    #[inline]
    pub fn new(start: u32, end: u32) -> Span {
        Span { start, end, owner: NONE }
    }

    /// The span of one position.
    #[inline]
    pub fn at(position: u32) -> Span {
        Span::new(position, position + 1)
    }
}

/// A use or a definition.
#[derive(Clone, Copy, Default)]
pub struct Site {
    pub position: u32,
    /// The rank of its block.
    pub rank: u32,
    /// Whether a slot serves it as well as a register does, as it does a phi and an operand that can be folded.
    pub accepts_memory: bool,
}

impl Site {
    /// Whether this use is the input of a phi, the only kind at an odd position.
    #[inline]
    pub fn is_phi_input(&self) -> bool {
        self.position % STEP == 1
    }
}

/// A register that some instruction has a value fixed in.
#[derive(Clone, Copy)]
pub struct Hint {
    pub register: Register,
    /// The weight of that instruction.
    pub weight: f32,
}

#[derive(Clone, Copy)]
pub struct ValueInfo {
    pub value: Value,
    pub definition: Site,
    /// The instruction that rematerializes it.
    pub constant: Option<Inst>,
    /// The heaviest of its hints.
    pub hint: Option<Hint>,
    /// The number of the first operand of its definition, or `NONE`.
    pub first_operand: u32,
}

/// The value that a predecessor gives to a phi. Blocks are ranks, and values are numbers.
#[derive(Clone, Copy, Default)]
pub struct PhiInput {
    pub from: u32,
    pub to: u32,
    pub phi: u32,
    pub value: u32,
}

/// How far a value lives in one block.
#[derive(Clone, Copy)]
struct Reach {
    value: u32,
    end: u32,
}

#[derive(Default)]
pub struct Liveness {
    /// The number of each value of the function.
    numbers: Vec<u32>,
    pub values: Vec<ValueInfo>,
    /// The uses of each value, in order.
    pub uses: Lists<Site>,
    /// The live range of each value.
    pub spans: Lists<Span>,
    /// The first position of each block, and the end of the last.
    pub starts: Vec<u32>,
    /// The first positions of the *merge blocks*: those that have phis, or that are not entered from one earlier block.
    pub merges: Vec<u32>,
    /// For each step, how many merge blocks start before it, and the summed weight of the calls before it.
    merges_before: Vec<u32>,
    calls_before: Vec<f64>,
    /// The positions at which instructions need particular registers. What every call needs is left out.
    pub constrained: Vec<(u32, RegisterSet)>,
    /// The partial clobbers of all the calls.
    pub partly_clobbered: Clobbers,
    /// The inputs of all phis, in the order of the phis.
    pub phi_inputs: Vec<PhiInput>,
    /// The instructions that overwrite an operand, with their positions.
    pub tied: Vec<(u32, Inst)>,
    /// The phis, with the ranks of their blocks.
    phis: Vec<(u32, Inst)>,
    /// The uses before they are grouped, each with its value.
    found: Vec<(u32, Site)>,
    /// For each block, the last value that was traced through it.
    reaches: Vec<Reach>,
}

/// Computing.
impl Liveness {
    pub fn compute(&mut self, function: &mut Function, flow: &Flow, budget: &mut Budget) -> Option<()> {
        self.scan(function, flow);
        self.list_phi_inputs(function, flow);
        self.group_uses();
        self.trace(flow, budget)
    }

    /// Numbers the values and the positions, and finds the uses other than those by phis.
    fn scan(&mut self, function: &mut Function, flow: &Flow) {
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
        for &field in &function.pool[constraints.results.start..constraints.operands.end] {
            if let Operand::Fixed(value, register) = field {
                self.add_hint(value, Hint { register, weight });
            }
        }
        if function.opcode(inst).is(Properties::CALL) {
            needed = self.scan_call_clobbers(function, inst);
        }
        if !needed.is_empty() {
            self.constrained.push((site.position + 1, needed));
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

    fn list_phi_inputs(&mut self, function: &Function, flow: &Flow) {
        self.phi_inputs.clear();
        for &(to, inst) in &self.phis {
            let phi = self.number(function.result(inst));
            for pair in function.operands(inst).chunks(2) {
                let value = self.number(Value::read(pair[0]));
                self.phi_inputs.push(PhiInput { from: flow.ranks[Block::read(pair[1]).index()], to, phi, value });
            }
        }
    }

    fn group_uses(&mut self) {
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

    /// Makes the live range of each value, by walking back from its uses to its definition.
    fn trace(&mut self, flow: &Flow, budget: &mut Budget) -> Option<()> {
        self.spans.clear();
        refill(&mut self.reaches, flow.order.len(), Reach { value: NONE, end: 0 });
        // The blocks at whose start the current value is live.
        let mut ranks: Vec<u32> = Vec::new();
        for (number, info) in (0..).zip(&self.values) {
            let definition = info.definition;
            self.reaches[definition.rank as usize] = Reach { value: number, end: definition.position + 1 };
            let mut extend = |ranks: &mut Vec<u32>, rank: u32, end: u32| {
                let reach = &mut self.reaches[rank as usize];
                if reach.value == number {
                    reach.end = reach.end.max(end);
                } else {
                    *reach = Reach { value: number, end };
                    ranks.push(rank);
                }
            };
            ranks.clear();
            for site in self.uses.of(number) {
                extend(&mut ranks, site.rank, site.position + 1);
            }
            let mut done = 0;
            while let Some(&rank) = ranks.get(done) {
                for &from in flow.predecessors.of(rank) {
                    extend(&mut ranks, from, self.starts[from as usize + 1]);
                }
                done += 1;
            }
            budget.spend(ranks.len())?;

            ranks.push(definition.rank);
            ranks.sort_unstable();
            let spans = &mut self.spans.items;
            let first = spans.len();
            for &rank in &ranks {
                let start = if rank == definition.rank { definition.position } else { self.starts[rank as usize] };
                let end = self.reaches[rank as usize].end;
                match spans[first..].last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => spans.push(Span { start, end, owner: number }),
                }
            }
            self.spans.end_list();
        }
        Some(())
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

/// Queries.
impl Liveness {
    #[inline]
    pub fn number(&self, value: Value) -> u32 {
        self.numbers[value.index()]
    }

    #[inline]
    pub fn info(&self, number: u32) -> &ValueInfo {
        &self.values[number as usize]
    }

    #[inline]
    pub fn is_live_at(&self, number: u32, position: u32) -> bool {
        let spans = self.spans.of(number);
        spans.get(spans.partition_point(|span| span.end <= position)).is_some_and(|span| span.start <= position)
    }

    /// The uses of a value that lie in `span`.
    #[inline]
    pub fn uses_in(&self, number: u32, span: Span) -> &[Site] {
        let uses = self.uses.of(number);
        let [start, end] = [span.start, span.end].map(|at| uses.partition_point(|site| site.position < at));
        &uses[start..end]
    }

    /// The summed weight of the calls that `span` lives through.
    #[inline]
    pub fn calls_in(&self, span: Span) -> f32 {
        let before_end = self.calls_before[(span.end / STEP) as usize];
        let before_start = self.calls_before[span.start.div_ceil(STEP) as usize];
        (before_end - before_start).max(0.0) as f32
    }

    /// The indices of the merge blocks whose starts lie in `span`.
    #[inline]
    pub fn merges_in(&self, span: Span) -> Range<usize> {
        let before = |position: u32| self.merges_before[position.div_ceil(STEP) as usize] as usize;
        before(span.start)..before(span.end)
    }

    /// The index of the block `rank` among the merge blocks, if it is one.
    #[inline]
    pub fn merge_at(&self, rank: u32) -> Option<usize> {
        let start = self.starts[rank as usize];
        let index = self.merges_before[(start / STEP) as usize] as usize;
        (self.merges.get(index) == Some(&start)).then_some(index)
    }
}
