//! The colouring of one region: the spill cost of each web, and a greedy choice of registers, the costliest web first.
//!
//! A cost is a number of instructions, each weighted by how often it runs in one call of the function.

use super::occupancy::CHUNK;
use super::{Colouring, clip};
use crate::native::allocate::regional::Budget;
use crate::native::allocate::regional::flow::Flow;
use crate::native::allocate::regional::live::{Demand, Liveness, Site, Span};
use crate::native::allocate::regional::webs::Webs;
use crate::{Bank, Function, Register, RegisterSet};
use std::borrow::Cow;

/// What the frame pays to save and restore one more preserved register.
const PRESERVING_COST: f32 = 0.5;
/// What the input of a phi costs in a slot, beside 1 for a reload. It is often in the phi's own slot already.
const PHI_INPUT_COST: f32 = 0.3;
/// What rematerializing a constant costs, beside 1 for a reload.
const REMATERIALIZING_COST: f32 = 0.6;
/// What a move between registers on a loop's edge costs, beside 1 for a store or a load there.
const EDGE_MOVE_COST: f32 = 0.5;
/// A web with fewer positions than this, which crosses no call and no merge, needs a register whatever happens.
const SHORT_LENGTH: u32 = 40;
/// The factor on the priority of such a web.
const SHORT_PRIORITY: f32 = 4.0;
/// The values of a web that has this many are filtered by region before they are visited.
const LARGE_WEB: usize = 32;
/// The most demands that are searched for one that would displace a web from its hint.
const MAX_DEMANDS: usize = 64;
/// Visiting this many uses counts as one step of the budget.
const USES_PER_STEP: usize = 4;

/// The part of a web that lies in the region.
#[derive(Clone, Copy)]
pub struct Candidate {
    web: u32,
    bank: &'static Bank,
    /// The registers in which it would not survive a call.
    volatile: RegisterSet,
    /// The summed weights of its uses, of its definitions and of the calls that it lives through.
    uses: f32,
    definitions: f32,
    calls: f32,
    hint: Option<Register>,
    is_short: bool,
}

impl Candidate {
    fn spill_cost(&self) -> f32 {
        self.uses + self.definitions
    }

    /// The cost of its spill code if it gets `colour`. In a volatile register it is reloaded after each call, and
    /// stored either before each call or after each definition.
    fn cost(&self, colour: Option<Register>) -> f32 {
        match colour {
            None => self.spill_cost(),
            Some(register) if self.volatile.contains(register) => self.calls + self.calls.min(self.definitions),
            Some(_) => 0.0,
        }
    }
}

pub struct Colourer<'a> {
    pub out: &'a mut Colouring,
    pub function: &'a Function,
    pub flow: &'a Flow,
    pub live: &'a Liveness,
    pub webs: &'a Webs,
    pub region: Span,
    /// How often the region is entered.
    pub entries: f32,
}

/// `set` without `disliked`, unless that leaves nothing.
#[inline]
fn avoiding(set: RegisterSet, disliked: RegisterSet) -> RegisterSet {
    if (set - disliked).is_empty() { set } else { set - disliked }
}

/// Measuring.
impl<'a> Colourer<'a> {
    /// The values of `web`. Of a large one, only those that live in the region.
    #[inline]
    fn members(&self, web: u32) -> Cow<'a, [u32]> {
        let all = self.webs.members.of(web);
        if all.len() < LARGE_WEB {
            return all.into();
        }
        let mut inside: Vec<u32> = clip(self.webs.spans(self.live, web), self.region).map(|span| span.owner).collect();
        inside.sort_unstable();
        inside.dedup();
        inside.into()
    }

    #[inline]
    fn contains(&self, site: &Site) -> bool {
        (self.region.start..self.region.end).contains(&site.position)
    }

    #[inline]
    fn is_loop(&self) -> bool {
        self.region.start > 0
    }

    #[inline]
    fn weight(&self, site: &Site) -> f32 {
        self.flow.weight(site.rank)
    }

    /// Makes a candidate of each of `webs` that could use a register.
    pub fn measure(&mut self, webs: &[u32], budget: &mut Budget) -> Option<()> {
        self.out.candidates.clear();
        for &web in webs {
            let candidate = self.candidate(web, budget)?;
            if !candidate.bank.is_memory() && !self.is_made_in_place(web) {
                self.out.candidates.push(candidate);
            }
        }
        Some(())
    }

    /// Whether `web` is a constant that only goes to one fixed register or to one phi, and so is best made there.
    #[inline]
    fn is_made_in_place(&self, web: u32) -> bool {
        let info = self.live.info(web);
        info.constant.is_some()
            && matches!(self.live.uses.of(web), [only] if info.hint.is_some() || only.is_phi_input())
            && self.webs.members.of(web).len() == 1
    }

    #[inline(always)]
    fn candidate(&self, web: u32, budget: &mut Budget) -> Option<Candidate> {
        let live = self.live;
        let value = live.info(web).value;
        let bank = self.function.bank(value)?;
        let mut volatile = bank.preferred;
        if !live.partly_clobbered.any().is_empty() {
            volatile |= live.partly_clobbered.within(self.function.ty(value).total_bits());
        }
        let mut candidate =
            Candidate { web, bank, volatile, uses: 0.0, definitions: 0.0, calls: 0.0, hint: None, is_short: false };
        let mut hint_weight = 0.0;
        let mut length = 0;
        for &member in &*self.members(web) {
            let info = live.info(member);
            let uses = live.uses_in(member, self.region);
            budget.spend(uses.len() / USES_PER_STEP)?;
            let use_cost = |site: &Site| self.weight(site) * if site.is_phi_input() { PHI_INPUT_COST } else { 1.0 };
            let reload_cost = if info.constant.is_some() { REMATERIALIZING_COST } else { 1.0 };
            candidate.uses += uses.iter().map(use_cost).sum::<f32>() * reload_cost;
            if self.contains(&info.definition) && !info.definition.accepts_memory && info.constant.is_none() {
                candidate.definitions += self.weight(&info.definition);
            }
            if let Some(hint) = info.hint
                && hint.weight > hint_weight
            {
                candidate.hint = Some(hint.register);
                hint_weight = hint.weight;
            }
            for span in clip(live.spans.of(member), self.region) {
                budget.spend(1 + (span.end - span.start) as usize / CHUNK)?;
                candidate.calls += live.calls_in(span);
                length += span.end - span.start + SHORT_LENGTH * live.merges_in(span).len() as u32;
            }
        }
        candidate.is_short = length < SHORT_LENGTH && candidate.calls == 0.0;
        Some(candidate)
    }

    /// What the candidates cost with the colours that they have now.
    pub fn current_cost(&self) -> f32 {
        self.out.candidates.iter().map(|candidate| candidate.cost(self.out.colours[candidate.web as usize])).sum()
    }
}

/// Choosing.
impl Colourer<'_> {
    /// Gives each candidate its colour in the region.
    pub fn colour(&mut self) {
        if self.is_loop() {
            self.out.taken.clear(self.region);
        }
        for list in &mut self.out.live_in[self.live.merges_in(self.region)] {
            list.clear();
        }
        // The colours that busy webs have outside the region, which others should leave to them.
        let mut inherited = RegisterSet::EMPTY;
        let mut ranking = std::mem::take(&mut self.out.ranking);
        ranking.clear();
        for (index, candidate) in self.out.candidates.iter().enumerate() {
            let priority = candidate.spill_cost() * if candidate.is_short { SHORT_PRIORITY } else { 1.0 };
            // Positive floats order as their bits do, so these keys sort by falling priority and then by index.
            ranking.push(u64::from(!priority.to_bits()) << u32::BITS | index as u64);
            if !candidate.is_short && priority > 0.0 {
                inherited |= self.out.colours[candidate.web as usize];
            }
            if let Some(hint) = candidate.hint.filter(|_| candidate.calls == 0.0 && !self.is_loop()) {
                for &span in self.webs.spans(self.live, candidate.web) {
                    self.out.wished.add(span, hint.into());
                }
            }
        }
        ranking.sort_unstable();
        for &key in &ranking {
            let candidate = self.out.candidates[key as u32 as usize];
            let colour = self.choose(&candidate, inherited);
            self.assign(&candidate, colour);
        }
        self.out.ranking = ranking;
    }

    /// The cheapest of the best scratch register, the best preserved register, and spilling.
    fn choose(&self, candidate: &Candidate, inherited: RegisterSet) -> Option<Register> {
        let Candidate { web, bank, .. } = *candidate;
        let out = &*self.out;
        let mut free = bank.registers - self.function.frame.reserved;
        // The registers that instructions need while the web is live, other than the one that defines it.
        let mut constrained = RegisterSet::EMPTY;
        let mut wished = RegisterSet::EMPTY;
        for span in clip(self.webs.spans(self.live, web), self.region) {
            free -= out.taken.within(span);
            constrained |= out.constrained.within(Span { start: span.start + 1, ..span });
            if candidate.is_short && !self.is_loop() {
                wished |= out.wished.within(span);
            }
            if free.is_empty() {
                return None;
            }
        }

        if let Some(hint) = candidate.hint.filter(|&hint| constrained.contains(hint) && self.only_keeps(web, hint)) {
            constrained -= RegisterSet::from(hint);
        }

        let colour_of = |number: u32| self.webs.of.get(number as usize).and_then(|&web| out.colours[web as usize]);
        let outer = out.colours[web as usize];
        let partner = colour_of(self.webs.partners[web as usize]);
        let hints = [outer, candidate.hint, partner, colour_of(self.live.info(web).first_operand)];
        let best_of = |set: RegisterSet| {
            if set.is_empty() {
                return None;
            }
            let set = avoiding(avoiding(set, constrained), wished - candidate.hint - outer);
            if let Some(hint) = hints.into_iter().flatten().find(|&hint| set.contains(hint)) {
                return Some(hint);
            }
            // Long webs keep clear of the low scratch registers, which the constraints of instructions favour.
            let rest = avoiding(set, inherited);
            if candidate.is_short || (set & bank.preferred).is_empty() { rest.first() } else { rest.last() }
        };

        let is_live_in = self.is_loop() && self.live.is_live_at(web, self.region.start);
        let scratch = best_of(free & bank.preferred);
        if candidate.calls == 0.0 && scratch.is_some() && !is_live_in && candidate.spill_cost() > 0.0 {
            return scratch;
        }
        let preserved = avoiding(free - bank.preferred, candidate.volatile);
        let preserved = best_of(preserved & out.used).or_else(|| best_of(preserved));
        let cost = |colour: Option<Register>| {
            let is_newly_saved = colour.is_some_and(|register| !(bank.preferred | out.used).contains(register));
            let saving = if is_newly_saved { PRESERVING_COST } else { 0.0 };
            // A change of colour costs a move, or else a store or a load, each time that the region is entered.
            let change = if colour.is_some() == outer.is_some() { EDGE_MOVE_COST } else { 1.0 };
            let entering = if is_live_in && colour != outer { change * self.entries } else { 0.0 };
            candidate.cost(colour) + saving + entering
        };
        let registers = [scratch, preserved].into_iter().filter(Option::is_some);
        registers.chain([None]).min_by(|&a, &b| cost(a).total_cmp(&cost(b)))?
    }

    /// Whether the instructions that need `register` while `web` is live all just read the web there.
    fn only_keeps(&self, web: u32, register: Register) -> bool {
        let all = &self.live.constrained;
        let within = |span: Span| {
            let later = &all[all.partition_point(|demand| demand.position <= span.start)..];
            later.iter().take_while(move |demand| demand.position < span.end)
        };
        let is_harmless = |demand: &Demand| {
            !demand.registers.contains(register) || self.webs.of.get(demand.kept as usize) == Some(&web)
        };
        let mut demands = clip(self.webs.spans(self.live, web), self.region).flat_map(within);
        demands.by_ref().take(MAX_DEMANDS).all(is_harmless) && demands.next().is_none()
    }

    fn assign(&mut self, candidate: &Candidate, colour: Option<Register>) {
        let live = self.live;
        self.out.colours[candidate.web as usize] = colour;
        self.out.used |= colour;
        for &member in &*self.members(candidate.web) {
            let mut calls = 0.0;
            let mut merges = 0;
            for span in clip(live.spans.of(member), self.region) {
                calls += live.calls_in(span);
                merges += live.merges_in(span).len();
                if let Some(register) = colour {
                    self.out.taken.add(span, register.into());
                    for list in &mut self.out.live_in[live.merges_in(span)] {
                        list.push((register, member));
                    }
                }
            }

            // One store at the definition is best if the value would otherwise be stored at least as often.
            let info = live.info(member);
            let is_defined_inside = self.contains(&info.definition);
            let weight = self.weight(&info.definition);
            let is_stored_early = match colour {
                None => merges > 0 && (is_defined_inside || weight <= self.entries) || calls >= weight,
                Some(register) => candidate.volatile.contains(register) && calls >= weight,
            };
            let spills = &mut self.out.spills_at_definition[member as usize];
            *spills = info.constant.is_none() && (is_stored_early || *spills && !is_defined_inside);

            if colour.is_none() {
                self.reserve_for_spill_code(candidate.bank, member);
            }
        }
    }

    /// Keeps a register free at each use and at the definition of a spilled value, which still passes through one.
    #[inline]
    fn reserve_for_spill_code(&mut self, bank: &Bank, number: u32) {
        let live = self.live;
        let cheap = bank.registers & (bank.preferred | self.out.used);
        for site in live.uses_in(number, self.region).iter().chain([&live.info(number).definition]) {
            if self.contains(site) && !site.accepts_memory {
                let register = (cheap - self.out.taken.at(site.position)).first();
                self.out.taken.add(Span::at(site.position), register.into());
            }
        }
    }
}
