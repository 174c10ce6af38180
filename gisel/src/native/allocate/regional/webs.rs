//! Coalescing. A *web* is a set of values that never live at once, and that share a register and a slot so that no copy
//! is needed between them. Phis are coalesced first, the most frequent edges first, and then tied operands.

use super::flow::Flow;
use super::live::{Liveness, Span};
use super::{Budget, NONE};
use crate::Function;
use crate::lists::{Few, Lists, refill};
use crate::native::allocate::constraints;

/// Inserting among this many spans counts as one step of the budget.
const SPANS_PER_STEP: usize = 32;

/// A web is known by the number of one of its values.
#[derive(Default)]
pub struct Webs {
    /// The web of each value. While they are being joined, this is a union-find forest.
    pub of: Vec<u32>,
    pub members: Lists<u32>,
    /// For a web, another that it could not be coalesced with, or `NONE`. Its register still makes a good hint.
    pub partners: Vec<u32>,
    /// For a web of several values, the index of its live range in `ranges`. For others it is `NONE`.
    range_indices: Vec<u32>,
    /// The first `range_count` are in use, and the others only keep their memory.
    ranges: Vec<Vec<Span>>,
    range_count: usize,
    pairs: Vec<(u32, u32)>,
}

impl Webs {
    pub fn compute(
        &mut self,
        function: &mut Function,
        flow: &Flow,
        live: &mut Liveness,
        budget: &mut Budget,
    ) -> Option<()> {
        let count = live.values.len();
        self.of.clear();
        self.of.extend(0..count as u32);
        refill(&mut self.partners, count, NONE);
        refill(&mut self.range_indices, count, NONE);
        self.range_count = 0;

        self.coalesce_phis(function, flow, live, budget)?;
        self.coalesce_tied_operands(function, live, budget)?;

        self.pairs.clear();
        for number in 0..count as u32 {
            let web = self.find(number);
            self.of[number as usize] = web;
            self.pairs.push((web, number));
        }
        self.members.group(count, &self.pairs);
        Some(())
    }

    /// The live range of `web`.
    #[inline]
    pub fn spans<'a>(&'a self, live: &'a Liveness, web: u32) -> &'a [Span] {
        self.ranges.get(self.range_indices[web as usize] as usize).map_or(live.spans.of(web), Vec::as_slice)
    }

    fn coalesce_phis(&mut self, function: &Function, flow: &Flow, live: &Liveness, budget: &mut Budget) -> Option<()> {
        let mut copies = Few::with_capacity(live.phi_inputs.len());
        for input in &live.phi_inputs {
            let frequency = flow.frequencies[input.from as usize].min(flow.frequencies[input.to as usize]);
            copies.push((frequency, [input.phi, input.value]));
        }
        copies.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        for (_, values) in copies {
            self.join(function, live, values, budget)?;
        }
        Some(())
    }

    /// Joins the result of each two-address instruction to its tied operand, if that dies there. Otherwise the operand
    /// is copied ahead of the instruction, so the result is made to overlap the other operands.
    fn coalesce_tied_operands(
        &mut self,
        function: &mut Function,
        live: &mut Liveness,
        budget: &mut Budget,
    ) -> Option<()> {
        for at in 0..live.tied.len() {
            let (position, inst) = live.tied[at];
            let result = live.number(function.result(inst));
            let dies = |value| !live.is_live_at(live.number(value), position + 1);
            constraints::commute(function, inst, |first, second| {
                dies(second) && (!dies(first) || self.find(live.number(second)) == self.find(result))
            });
            let tied = constraints::tied_operand(function, inst)?;
            match function.pool[tied].value() {
                Some(source) if dies(source) => self.join(function, live, [result, live.number(source)], budget)?,
                _ if self.is_alone(result) => live.start_early(result, position),
                _ => {}
            }
        }
        Some(())
    }

    fn is_alone(&self, number: u32) -> bool {
        self.of[number as usize] == number && self.range_indices[number as usize] == NONE
    }

    fn find(&mut self, mut number: u32) -> u32 {
        while self.of[number as usize] != number {
            self.of[number as usize] = self.of[self.of[number as usize] as usize];
            number = self.of[number as usize];
        }
        number
    }

    /// Joins the webs of two values, unless they are in different banks or interfere.
    fn join(&mut self, function: &Function, live: &Liveness, values: [u32; 2], budget: &mut Budget) -> Option<()> {
        let mut webs = values.map(|value| self.find(value));
        webs.sort_by_key(|&web| self.spans(live, web).len());
        let [small, large] = webs;
        let bank = |web| function.bank(live.info(web).value);
        if small == large || !std::ptr::eq(bank(small)?, bank(large)?) {
            return Some(());
        }
        let few = self.spans(live, small);
        let many = self.spans(live, large);
        budget.spend(few.len() + many.len() / SPANS_PER_STEP)?;
        if few.iter().any(|&span| overlaps(many, span)) {
            self.partners[small as usize] = self.partners[small as usize].min(large);
            self.partners[large as usize] = self.partners[large as usize].min(small);
            return Some(());
        }

        let few = Few::from_slice(few);
        if self.range_indices[large as usize] == NONE {
            self.range_indices[large as usize] = self.range_count as u32;
            self.ranges.resize_with(self.ranges.len().max(self.range_count + 1), Vec::new);
            live.spans.of(large).clone_into(&mut self.ranges[self.range_count]);
            self.range_count += 1;
        }
        let range = &mut self.ranges[self.range_indices[large as usize] as usize];
        if let [only] = few[..] {
            range.insert(range.partition_point(|span| span.start < only.start), only);
        } else {
            range.extend(few);
            range.sort_by_key(|span| span.start);
        }
        self.of[small as usize] = large;
        Some(())
    }
}

#[inline]
fn overlaps(range: &[Span], span: Span) -> bool {
    range.get(range.partition_point(|other| other.end <= span.start)).is_some_and(|other| other.start < span.end)
}
