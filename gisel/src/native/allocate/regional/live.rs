//! Where values live. Each instruction reads at an even *position* and writes at the next, and a block has two more
//! at its start, where its phis are defined.

use super::flow::Flow;
use super::{Budget, Lists, NONE, hoist, refill};
use crate::dsl::{Field, Properties};
use crate::generic::G_PHI;
use crate::{Block, Function, Inst, Operand, Register, Value};

/// The positions from `start` up to but not including `end`.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    /// The value that lives there, if that is what the span is about.
    pub owner: u32,
}

impl Span {
    #[inline]
    pub fn new(start: u32, end: u32) -> Span {
        Span { start, end, owner: NONE }
    }
}

/// A position in the block of a rank.
#[derive(Clone, Copy, Default)]
pub struct Site {
    pub position: u32,
    pub rank: u32,
    /// Whether it could read memory in place of a register.
    pub folds: bool,
}

#[derive(Clone, Copy)]
pub struct Life {
    pub value: Value,
    pub definition: Site,
    /// The instruction that can make it again.
    pub constant: Option<Inst>,
    /// A register that some instruction has it in, and how often.
    pub hint: Option<(Register, f32)>,
    /// The first operand of its definition.
    pub source: u32,
}

/// Values are known by a dense number, in the order of their definitions.
#[derive(Default)]
pub struct Liveness {
    pub numbers: Vec<u32>,
    pub lives: Vec<Life>,
    pub uses: Lists<Site>,
    pub spans: Lists<Span>,
    /// The first position of each block, and the end of the last.
    pub starts: Vec<u32>,
    /// The first positions of the blocks where paths merge, and how many of them come before each instruction.
    pub merges: Vec<u32>,
    pub merges_before: Vec<u32>,
    /// For each instruction, the summed frequency of the calls before it.
    calls_before: Vec<f64>,
    /// The registers that instructions other than calls need for themselves, by position.
    pub fixed: Vec<(u32, u64)>,
    /// The phis, and the instructions that overwrite an operand.
    pub phis: Vec<(u32, Inst)>,
    pub tied: Vec<(Site, Inst)>,
    found: Vec<(u32, Site)>,
    /// For each block, the last value that was seen to live there and where it ends.
    ends: Vec<(u32, u32)>,
}

impl Liveness {
    pub fn compute(&mut self, function: &mut Function, flow: &Flow, budget: &mut Budget) -> Option<()> {
        self.scan(function, flow);
        let in_order = self.found.len();
        for &(_, phi) in &self.phis {
            for pair in function.operands(phi).chunks(2) {
                let rank = flow.ranks[Block::read(pair[1]).index()];
                let position = self.starts[rank as usize + 1] - 1;
                self.found.push((Value::read(pair[0]).0, Site { position, rank, folds: true }));
            }
        }
        self.found.iter_mut().for_each(|found| found.0 = self.numbers[found.0 as usize]);
        self.uses.group(self.lives.len(), &self.found);
        // Only the uses by phis are out of order.
        let mut fed: Vec<u32> = self.found[in_order..].iter().map(|found| found.0).collect();
        fed.sort_unstable();
        fed.dedup();
        fed.into_iter().for_each(|number| self.uses.of_mut(number).sort_by_key(|site| site.position));
        self.trace(flow, budget)
    }

    fn scan(&mut self, function: &mut Function, flow: &Flow) {
        refill(&mut self.numbers, function.value_count(), NONE);
        [&mut self.starts, &mut self.merges, &mut self.merges_before].into_iter().for_each(Vec::clear);
        self.calls_before.clear();
        self.lives.clear();
        self.fixed.clear();
        self.phis.clear();
        self.tied.clear();
        self.found.clear();
        let (mut position, mut calls) = (0, 0.0);
        for (rank, &block) in (0..).zip(&flow.order) {
            let (start, frequency, mut next) = (position, flow.weight(rank), function.first(block));
            self.starts.push(start);
            self.merges_before.push(self.merges.len() as u32);
            self.calls_before.push(calls);
            let inherits = matches!(flow.predecessors.of(rank), &[only] if only < rank);
            if rank > 0 && (!inherits || function.phis(block).next().is_some()) {
                self.merges.push(start);
            }
            position += 2;
            while let Some(inst) = next {
                next = function.next(inst);
                for at in function.operand_range(inst) {
                    let mut operand = function.pool[at];
                    operand.map_values(|value| function.resolve(value));
                    function.pool[at] = operand;
                }
                let opcode = function.opcode(inst);
                if opcode == G_PHI {
                    self.phis.push((rank, inst));
                    self.define(function.result(inst), Site { position: start, rank, folds: true }, NONE);
                    continue;
                }
                let (declaration, site) = (opcode.declaration(), Site { position, rank, folds: false });
                let (mut fixed, operands) = (declaration.clobbers.0, function.operands(inst));
                for (at, &operand) in operands.iter().enumerate() {
                    let folds = declaration.folded.is_some_and(|folded| folded.0 == at);
                    operand.each_value(|value| self.found.push((value.0, Site { folds, ..site })));
                    fixed |= self.hint(operand, frequency);
                }
                let source =
                    operands.first().and_then(|first| first.value()).map_or(NONE, |first| self.numbers[first.index()]);
                for &result in function.results(inst) {
                    let early = u32::from(opcode.is(Properties::EARLY));
                    self.define(Value::read(result), Site { position: position + 1 - early, ..site }, source);
                    fixed |= self.hint(result, frequency);
                }
                if let Some(life) = self.lives.last_mut().filter(|_| hoist::is_constant(function, inst)) {
                    life.constant = function.bank(life.value).is_some_and(|bank| !bank.is_memory()).then_some(inst);
                }
                self.merges_before.push(self.merges.len() as u32);
                self.calls_before.push(calls);
                if opcode.is(Properties::CALL) {
                    calls += f64::from(frequency);
                } else if fixed != 0 {
                    self.fixed.push((position + 1, fixed));
                }
                self.tied.extend(declaration.tied.map(|_| (site, inst)));
                position += 2;
            }
        }
        self.starts.push(position);
        self.merges_before.push(self.merges.len() as u32);
        self.calls_before.push(calls);
    }

    fn define(&mut self, value: Value, definition: Site, source: u32) {
        self.numbers[value.index()] = self.lives.len() as u32;
        self.lives.push(Life { value, definition, constant: None, hint: None, source });
    }

    /// Notes the register of a fixed operand, and gives its bit.
    #[inline]
    fn hint(&mut self, operand: Operand, frequency: f32) -> u64 {
        let Operand::Fixed(value, register) = operand else { return 0 };
        if let Some(life) = self.lives.get_mut(self.numbers[value.index()] as usize)
            && life.hint.is_none_or(|hint| hint.1 < frequency)
        {
            life.hint = Some((register, frequency));
        }
        1 << register.index()
    }

    /// Walks back from the uses of each value to its definition.
    fn trace(&mut self, flow: &Flow, budget: &mut Budget) -> Option<()> {
        let Lists { starts, items: spans } = &mut self.spans;
        refill(starts, 1, 0);
        spans.clear();
        refill(&mut self.ends, flow.order.len(), (NONE, 0));
        let mut ranks: Vec<u32> = Vec::new();
        for (number, life) in (0..).zip(&self.lives) {
            let (Site { position, rank: home, .. }, ends) = (life.definition, &mut self.ends);
            ends[home as usize] = (number, position + 1);
            let mut reach = |ranks: &mut Vec<u32>, rank: u32, end: u32| match &mut ends[rank as usize] {
                (own, known) if *own == number => *known = end.max(*known),
                unseen => (*unseen, ()) = ((number, end), ranks.push(rank)),
            };
            ranks.clear();
            self.uses.of(number).iter().for_each(|site| reach(&mut ranks, site.rank, site.position + 1));
            let mut done = 0;
            while let Some(&rank) = ranks.get(done) {
                for &from in flow.predecessors.of(rank) {
                    reach(&mut ranks, from, self.starts[from as usize + 1]);
                }
                done += 1;
            }
            budget.spend(ranks.len())?;
            ranks.push(home);
            ranks.sort_unstable();
            let first = spans.len();
            for &rank in &ranks {
                let (start, end) =
                    (if rank == home { position } else { self.starts[rank as usize] }, ends[rank as usize].1);
                match spans[first..].last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => spans.push(Span { start, end, owner: number }),
                }
            }
            starts.push(spans.len() as u32);
        }
        Some(())
    }

    #[inline]
    pub fn number(&self, value: Value) -> u32 {
        self.numbers[value.index()]
    }

    #[inline]
    pub fn covers(&self, number: u32, position: u32) -> bool {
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

    /// The summed frequency of the calls that `span` lives through.
    #[inline]
    pub fn calls_in(&self, span: Span) -> f32 {
        (self.calls_before[span.end as usize / 2] - self.calls_before[span.start.div_ceil(2) as usize]).max(0.0) as f32
    }

    /// The numbers of the merging blocks at whose start `span` is live.
    #[inline]
    pub fn merges_in(&self, span: Span) -> std::ops::Range<usize> {
        let before = |position: u32| self.merges_before[position.div_ceil(2) as usize] as usize;
        before(span.start)..before(span.end)
    }
}
