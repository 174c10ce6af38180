//! Colouring: each web gets one register, its *colour*, or is spilled.
//!
//! A *region* is the whole function or one loop. The function is coloured first, and then the loops are visited from
//! the outside in. A loop is coloured again by itself if the spills and the saves around calls in it cost more than
//! moves on its edges would. A web may thus have a register in a hot loop and be spilled around it.

mod occupancy;
mod region;

use super::flow::Flow;
use super::live::{Demand, Liveness, Span};
use super::webs::Webs;
use super::{Budget, NONE};
use crate::lists::refill;
use crate::{Function, Register, RegisterSet};
use occupancy::Occupancy;
use region::{Candidate, Colourer};

/// What the size of the moves on a loop's edges adds to how often they run.
const EDGE_SIZE_COST: f32 = 0.6;
/// A loop is coloured again if its spill code costs more than this many instructions for each time that it is entered.
const RECOLOURING_COST: f32 = 2.0;

/// A loop that has been coloured by itself.
pub struct Region {
    pub span: Span,
    /// The webs that live in it, with their colours there.
    pub colours: Vec<(u32, Option<Register>)>,
}

#[derive(Default)]
pub struct Colouring {
    /// The colour of each web outside `regions`.
    pub colours: Vec<Option<Register>>,
    /// The regions, each before those inside it.
    pub regions: Vec<Region>,
    /// For each merge block, the values that enter it in registers. The rest enter in their slots.
    pub live_in: Vec<Vec<(Register, u32)>>,
    /// Whether each value is stored when it is defined, and not when it loses its register.
    pub spills_at_definition: Vec<bool>,
    /// Where each register is given to a web.
    pub taken: Occupancy,
    /// The registers that are the colour of some web.
    pub used: RegisterSet,
    /// Where instructions need particular registers.
    constrained: Occupancy,
    /// Where webs would like their hints, which short webs then leave to them.
    wished: Occupancy,
    candidates: Vec<Candidate>,
    ranking: Vec<u64>,
}

/// A region whose inner loops are being visited.
struct Enclosing {
    /// The index of its loop, or `NONE` for the function.
    index: u32,
    webs: Sweep,
    /// The length that the undo log had before it was coloured.
    undo_length: usize,
}

impl Colouring {
    pub fn compute(
        &mut self,
        function: &Function,
        flow: &Flow,
        live: &Liveness,
        webs: &Webs,
        budget: &mut Budget,
    ) -> Option<()> {
        let end = *live.starts.last()?;
        self.reset(live, end);
        let mut all = Vec::with_capacity(live.values.len());
        all.extend((0..live.values.len() as u32).filter(|&web| webs.of[web as usize] == web));
        let mut colourer = Colourer { out: self, function, flow, live, webs, region: Span::new(0, end), entries: 1.0 };
        colourer.measure(&all, budget)?;
        colourer.colour();
        if !flow.loops.is_empty() {
            let outermost = colourer.out.colours.clone();
            colour_loops(&mut colourer, all, budget)?;
            self.colours = outermost;
        }
        Some(())
    }

    fn reset(&mut self, live: &Liveness, end: u32) {
        refill(&mut self.colours, live.values.len(), None);
        refill(&mut self.spills_at_definition, live.values.len(), false);
        self.live_in.resize_with(self.live_in.len().max(live.merges.len()), Vec::new);
        self.regions.clear();
        self.used = RegisterSet::EMPTY;
        self.taken.reset(end as usize);
        self.constrained.reset(end as usize);
        self.wished.reset(end as usize);
        for &Demand { position, registers, .. } in &live.constrained {
            self.constrained.add(Span::at(position), registers);
        }
    }
}

/// Visits the loops in preorder. During the visit of a loop, the colours are those of the region around it.
fn colour_loops(colourer: &mut Colourer, all: Vec<u32>, budget: &mut Budget) -> Option<()> {
    let Colourer { flow, live, webs, .. } = *colourer;
    let mut enclosing = vec![Enclosing { index: NONE, webs: Sweep::new(all, live, webs), undo_length: 0 }];
    let mut undo: Vec<(u32, Option<Register>)> = Vec::new();
    for (index, current) in (0..).zip(&flow.loops) {
        while let Some(finished) = enclosing.pop_if(|region| region.index != current.parent) {
            for (web, colour) in undo.drain(finished.undo_length..).rev() {
                colourer.out.colours[web as usize] = colour;
            }
        }
        let span = Span::new(live.starts[current.ranks.start as usize], live.starts[current.ranks.end as usize]);
        let inside = enclosing.last_mut()?.webs.advance(span, live, webs, budget)?;
        colourer.region = span;
        colourer.entries = current.entries + EDGE_SIZE_COST;
        let undo_length = undo.len();
        if is_costly(colourer, &inside, budget)? {
            undo.extend(inside.iter().map(|&web| (web, colourer.out.colours[web as usize])));
            colourer.colour();
            let colours = inside.iter().map(|&web| (web, colourer.out.colours[web as usize])).collect();
            colourer.out.regions.push(Region { span, colours });
        }
        let has_inner_loop = flow.loops.get(index as usize + 1).is_some_and(|next| next.parent == index);
        let inner = if has_inner_loop { inside } else { Vec::new() };
        enclosing.push(Enclosing { index, webs: Sweep::new(inner, live, webs), undo_length });
    }
    Some(())
}

/// Whether the spill code of the webs `inside` the current loop is worth a colouring. If so, it has measured them.
fn is_costly(colourer: &mut Colourer, inside: &[u32], budget: &mut Budget) -> Option<bool> {
    let limit = RECOLOURING_COST * colourer.entries;
    // With no call in the loop, a web that has a register costs nothing.
    if colourer.live.calls_in(colourer.region) == 0.0 {
        let is_spilled = |&web: &u32| colourer.out.colours[web as usize].is_none();
        let spilled: Vec<u32> = inside.iter().copied().filter(is_spilled).collect();
        colourer.measure(&spilled, budget)?;
        if colourer.current_cost() <= limit {
            return Some(false);
        }
    }
    colourer.measure(inside, budget)?;
    Some(colourer.current_cost() > limit)
}

/// The parts of a live range that lie in `region`.
#[inline]
fn clip(spans: &[Span], region: Span) -> impl Iterator<Item = Span> {
    let inside = spans[spans.partition_point(|span| span.end <= region.start)..].iter();
    let inside = inside.take_while(move |span| span.start < region.end);
    inside.map(move |span| Span { start: span.start.max(region.start), end: span.end.min(region.end), ..*span })
}

/// A sweep over the webs of a region, which finds those that live in each of its loops in turn.
struct Sweep {
    /// The webs that start later, with the next one last.
    waiting: Vec<u32>,
    /// The webs that have started and not ended.
    active: Vec<u32>,
}

impl Sweep {
    fn new(mut waiting: Vec<u32>, live: &Liveness, webs: &Webs) -> Sweep {
        waiting.reverse();
        waiting.sort_by_key(|&web| std::cmp::Reverse(webs.spans(live, web)[0].start));
        Sweep { waiting, active: Vec::new() }
    }

    /// The webs that live in `span`, which comes after those that were asked for before.
    fn advance(&mut self, span: Span, live: &Liveness, webs: &Webs, budget: &mut Budget) -> Option<Vec<u32>> {
        while let Some(web) = self.waiting.pop_if(|&mut web| webs.spans(live, web)[0].start < span.end) {
            self.active.push(web);
        }
        budget.spend(self.active.len())?;
        self.active.retain(|&web| webs.spans(live, web).last().is_some_and(|last| last.end > span.start));
        Some(self.active.iter().copied().filter(|&web| clip(webs.spans(live, web), span).next().is_some()).collect())
    }
}
