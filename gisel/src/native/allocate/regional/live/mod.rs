//! Live ranges.
//!
//! The blocks are laid along one line of *positions*, in the order of their ranks. An instruction reads its operands at
//! an even position and writes its results at the next. A block has two more positions at its start, where its phis are
//! defined. The inputs of a phi are used at the last position of their predecessors.
//!
//! A live range is a sorted list of spans on that line. Values are known by dense numbers, in the order of their
//! definitions.

mod ranges;
mod scan;

use super::flow::Flow;
use super::{Budget, NONE};
use crate::lists::Lists;
use crate::{Clobbers, Function, Inst, Register, RegisterSet, Value};
use ranges::Reach;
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

/// The registers that the instruction at a position needs.
#[derive(Clone, Copy)]
pub struct Demand {
    pub position: u32,
    pub registers: RegisterSet,
    /// The number of the value in its one fixed operand, if it leaves that register as it is, or else `NONE`.
    pub kept: u32,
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
    pub constrained: Vec<Demand>,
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

impl Liveness {
    pub fn compute(&mut self, function: &mut Function, flow: &Flow, budget: &mut Budget) -> Option<()> {
        self.scan(function, flow);
        self.list_phi_inputs(function, flow);
        self.group_uses();
        self.trace(flow, budget)
    }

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

    /// Makes the result of the instruction at `position` live while that reads its operands.
    #[inline]
    pub fn start_early(&mut self, number: u32, position: u32) {
        if let Some(span) = self.spans.of_mut(number).iter_mut().find(|span| span.start == position + 1) {
            span.start = position;
        }
    }

    /// The first position from `position` on at which a value is used.
    #[inline]
    pub fn next_use(&self, number: u32, position: u32) -> Option<u32> {
        let uses = self.uses.of(number);
        uses.get(uses.partition_point(|site| site.position < position)).map(|site| site.position)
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
