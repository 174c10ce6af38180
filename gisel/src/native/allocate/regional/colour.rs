//! Gives webs their home registers, in the order of what a register saves them.
//!
//! A *region* is the whole function or one loop. A loop is coloured again by itself if a value that it uses has no
//! register, or one that its calls overwrite. The moves between two regions then fall on the loop's edges.

use super::flow::Flow;
use super::live::{Liveness, Site, Span};
use super::webs::Webs;
use super::{Budget, NONE, refill};
use crate::{Bank, Function, Register, RegisterSet};
use std::borrow::Cow;

/// What saving and restoring a preserved register costs, in loads for each call of the function.
const PRESERVING: f32 = 1.5;
/// A value this short needs a register whatever happens, so it goes ahead of others with as many uses.
const SHORT: u32 = 40;
/// What the size of the moves on a loop's edges adds to how often they run.
const CROSSING: f32 = 0.6;
const CHUNK: usize = 32;

/// A set of registers for each position, with the union over each chunk of positions.
#[derive(Default)]
pub struct Masks {
    cells: Vec<u64>,
    /// What is in some cell of the chunk, and what counts as being in all.
    chunks: Vec<(u64, u64)>,
}

impl Masks {
    fn reset(&mut self, length: usize) {
        refill(&mut self.cells, length.next_multiple_of(CHUNK), 0);
        refill(&mut self.chunks, length.div_ceil(CHUNK), (0, 0));
    }

    /// Each chunk that `span` touches, with the cells that it has there.
    #[inline]
    fn parts(span: Span) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
        let (start, end) = (span.start as usize, span.end as usize);
        (start / CHUNK..end.div_ceil(CHUNK)).map(move |at| (at, start.max(at * CHUNK)..end.min((at + 1) * CHUNK)))
    }

    #[inline]
    pub fn at(&self, position: u32) -> u64 {
        self.cells.get(position as usize).map_or(!0, |cell| cell | self.chunks[position as usize / CHUNK].1)
    }

    #[inline]
    fn union(&self, span: Span) -> u64 {
        Masks::parts(span).fold(0, |all, (at, cells)| match self.chunks[at] {
            (any, _) if cells.len() == CHUNK || any & !all == 0 => all | any,
            (_, everywhere) => self.cells[cells].iter().fold(all | everywhere, |all, cell| all | cell),
        })
    }

    #[inline]
    fn add(&mut self, span: Span, registers: u64) {
        for (at, cells) in Masks::parts(span) {
            self.chunks[at].0 |= registers;
            if cells.len() == CHUNK {
                self.chunks[at].1 |= registers;
            } else {
                self.cells[cells].iter_mut().for_each(|cell| *cell |= registers);
            }
        }
    }

    fn clear(&mut self, span: Span) {
        for (at, cells) in Masks::parts(span) {
            let whole = at * CHUNK..(at + 1) * CHUNK;
            self.cells[whole.clone()].iter_mut().for_each(|cell| *cell |= self.chunks[at].1);
            self.cells[cells].fill(0);
            self.chunks[at] = (self.cells[whole].iter().fold(0, |all, cell| all | cell), 0);
        }
    }
}

/// The part of a web that lies in one region.
#[derive(Clone, Copy)]
struct Piece {
    web: u32,
    bank: &'static Bank,
    /// The summed frequencies of its uses, of its definitions and of the calls that it lives through.
    uses: f32,
    definitions: f32,
    calls: f32,
    hint: Option<Register>,
    is_short: bool,
}

impl Piece {
    /// What it costs in `home`.
    fn cost(&self, home: Option<Register>) -> f32 {
        match home {
            None => self.uses + self.definitions,
            Some(register) if self.bank.preferred.contains(register) => self.calls + self.calls.min(self.definitions),
            Some(_) => 0.0,
        }
    }
}

/// A loop that has homes of its own.
pub struct Region {
    pub span: Span,
    pub homes: Vec<(u32, Option<Register>)>,
}

#[derive(Default)]
pub struct Colours {
    /// The home of each web outside those regions.
    pub homes: Vec<Option<Register>>,
    pub regions: Vec<Region>,
    /// For each merging block, the values that arrive in registers. The rest arrive in their slots.
    pub arrivals: Vec<Vec<(Register, u32)>>,
    /// Whether a value is stored when it is defined, and not when it loses its register.
    pub eager: Vec<bool>,
    pub taken: Masks,
    /// The registers that are homes.
    pub used: u64,
    fixed: Masks,
    pieces: Vec<Piece>,
    ranking: Vec<u64>,
}

struct Colourer<'a> {
    c: &'a mut Colours,
    function: &'a Function,
    flow: &'a Flow,
    live: &'a Liveness,
    webs: &'a Webs,
    region: Span,
    /// How often the region is entered.
    entries: f32,
}

#[inline]
fn clip(spans: &[Span], region: Span) -> impl Iterator<Item = Span> {
    let inside = spans[spans.partition_point(|span| span.end <= region.start)..].iter();
    let inside = inside.take_while(move |span| span.start < region.end);
    inside.map(move |span| Span { start: span.start.max(region.start), end: span.end.min(region.end), ..*span })
}

/// The webs of a region, as the loops in it come by in order.
struct Sweep {
    /// Those that start later, with the next one last.
    waiting: Vec<u32>,
    started: Vec<u32>,
}

impl Sweep {
    fn new(mut waiting: Vec<u32>, live: &Liveness, webs: &Webs) -> Sweep {
        waiting.reverse();
        waiting.sort_by_key(|&web| !webs.spans(live, web)[0].start);
        Sweep { waiting, started: Vec::new() }
    }

    /// The webs that live in `span`.
    fn advance(&mut self, span: Span, live: &Liveness, webs: &Webs, budget: &mut Budget) -> Option<Vec<u32>> {
        while let Some(web) = self.waiting.pop_if(|&mut web| webs.spans(live, web)[0].start < span.end) {
            self.started.push(web);
        }
        budget.spend(self.started.len())?;
        self.started.retain(|&web| webs.spans(live, web).last().is_some_and(|last| last.end > span.start));
        Some(self.started.iter().copied().filter(|&web| clip(webs.spans(live, web), span).next().is_some()).collect())
    }
}

impl Colours {
    pub fn compute(
        &mut self,
        function: &Function,
        flow: &Flow,
        live: &Liveness,
        webs: &Webs,
        budget: &mut Budget,
    ) -> Option<()> {
        let (count, end) = (live.lives.len(), *live.starts.last()?);
        refill(&mut self.homes, count, None);
        refill(&mut self.eager, count, false);
        self.arrivals.resize_with(self.arrivals.len().max(live.merges.len()), Vec::new);
        self.taken.reset(end as usize);
        self.fixed.reset(end as usize);
        live.fixed.iter().for_each(|&(start, registers)| self.fixed.add(Span::new(start, start + 1), registers));
        self.regions.clear();
        self.used = 0;

        let all: Vec<u32> = (0..count as u32).filter(|&web| webs.of[web as usize] == web).collect();
        let region = Span::new(0, end);
        let mut colourer = Colourer { c: self, function, flow, live, webs, region, entries: 1.0 };
        colourer.measure(&all, budget)?;
        colourer.colour();
        // A web lives in a loop if it is defined there or lives at its header.
        let outer = colourer.c.homes.clone();
        let (mut open, mut undo) = (vec![(NONE, Sweep::new(all, live, webs), 0)], Vec::new());
        for (index, own) in (0..).zip(&flow.loops) {
            while open.last()?.0 != own.parent {
                let closed = undo.drain(open.pop()?.2..).rev();
                closed.for_each(|(web, home): (u32, _)| colourer.c.homes[web as usize] = home);
            }
            let span = Span::new(live.starts[own.ranks.start as usize], live.starts[own.ranks.end as usize]);
            let inside = open.last_mut()?.1.advance(span, live, webs, budget)?;
            (colourer.region, colourer.entries) = (span, own.entries + CROSSING);
            colourer.measure(&inside, budget)?;
            let (c, undone) = (&*colourer.c, undo.len());
            if c.pieces.iter().map(|piece| piece.cost(c.homes[piece.web as usize])).sum::<f32>()
                > 2.0 * colourer.entries
            {
                undo.extend(inside.iter().map(|&web| (web, c.homes[web as usize])));
                colourer.colour();
                let homes = inside.iter().map(|&web| (web, colourer.c.homes[web as usize])).collect();
                colourer.c.regions.push(Region { span, homes });
            }
            open.push((index, Sweep::new(inside, live, webs), undone));
        }
        self.homes = outer;
        Some(())
    }
}

impl<'a> Colourer<'a> {
    /// The values of `web`. Of a large one, only those that live in the region.
    #[inline]
    fn members(&self, web: u32) -> Cow<'a, [u32]> {
        let all = self.webs.members.of(web);
        if all.len() < 32 {
            return all.into();
        }
        let mut inside: Vec<u32> = clip(self.webs.spans(self.live, web), self.region).map(|span| span.owner).collect();
        inside.sort_unstable();
        inside.dedup();
        inside.into()
    }

    #[inline]
    fn has(&self, site: &Site) -> bool {
        (self.region.start..self.region.end).contains(&site.position)
    }

    #[inline]
    fn frequency(&self, site: &Site) -> f32 {
        self.flow.weight(site.rank)
    }

    fn measure(&mut self, webs: &[u32], budget: &mut Budget) -> Option<()> {
        let live = self.live;
        self.c.pieces.clear();
        for &web in webs {
            let bank = self.function.bank(live.lives[web as usize].value)?;
            let mut piece = Piece { web, bank, uses: 0.0, definitions: 0.0, calls: 0.0, hint: None, is_short: false };
            let (mut strongest, mut length) = (0.0, 0);
            for &member in &*self.members(web) {
                let (life, uses) = (&live.lives[member as usize], live.uses_in(member, self.region));
                budget.spend(uses.len() / 4)?;
                // A phi's operand is at an odd position, and a phi in a slot needs no instruction.
                let uses = uses.iter();
                let weight = |site: &Site| self.frequency(site) * if site.position % 2 == 1 { 0.3 } else { 1.0 };
                piece.uses += uses.map(weight).sum::<f32>() * if life.constant.is_some() { 0.6 } else { 1.0 };
                if self.has(&life.definition) && !life.definition.folds && life.constant.is_none() {
                    piece.definitions += self.frequency(&life.definition);
                }
                if let Some((register, frequency)) = life.hint.filter(|hint| hint.1 > strongest) {
                    (piece.hint, strongest) = (Some(register), frequency);
                }
                for span in clip(live.spans.of(member), self.region) {
                    budget.spend(1 + (span.end - span.start) as usize / CHUNK)?;
                    piece.calls += live.calls_in(span);
                    length += span.end - span.start + SHORT * live.merges_in(span).len() as u32;
                }
            }
            piece.is_short = length < SHORT && piece.calls == 0.0;
            // A constant that only goes to a fixed register or to a phi is best made there.
            let life = &live.lives[web as usize];
            let is_moved = matches!(live.uses.of(web), [only] if life.hint.is_some() || only.position % 2 == 1);
            let is_remade = life.constant.is_some() && is_moved && self.webs.members.of(web).len() == 1;
            self.c.pieces.extend((!bank.is_memory() && !is_remade).then_some(piece));
        }
        Some(())
    }

    fn colour(&mut self) {
        let (live, region, mut ranking) = (self.live, self.region, std::mem::take(&mut self.c.ranking));
        if region.start > 0 {
            self.c.taken.clear(region);
        }
        self.c.arrivals[live.merges_in(region)].iter_mut().for_each(Vec::clear);
        // The homes that the busy values bring along, which others should leave to them.
        let (mut brought, c) = (0, &*self.c);
        ranking.clear();
        for (at, piece) in c.pieces.iter().enumerate() {
            let priority = piece.cost(None) * if piece.is_short { 4.0 } else { 1.0 };
            ranking.push(u64::from(!priority.to_bits()) << 32 | at as u64);
            if let Some(home) = c.homes[piece.web as usize].filter(|_| !piece.is_short && priority > 0.0) {
                brought |= 1 << home.index();
            }
        }
        ranking.sort_unstable();
        for &key in &ranking {
            let piece = self.c.pieces[key as u32 as usize];
            let home = self.choose(&piece, brought);
            self.settle(&piece, home);
        }
        self.c.ranking = ranking;
    }

    fn choose(&self, piece: &Piece, brought: u64) -> Option<Register> {
        let (c, bank, life) = (&*self.c, piece.bank, &self.live.lives[piece.web as usize]);
        let (mut free, mut disturbed) = (bank.registers.0 & !self.function.frame.reserved.0, 0);
        for span in clip(self.webs.spans(self.live, piece.web), self.region) {
            free &= !c.taken.union(span);
            disturbed |= c.fixed.union(Span { start: span.start + 1, ..span });
            if free == 0 {
                return None;
            }
        }
        let home_of = |number: u32| self.webs.of.get(number as usize).and_then(|&web| c.homes[web as usize]);
        let outer = c.homes[piece.web as usize];
        let hints = [outer, piece.hint, home_of(self.webs.partners[piece.web as usize]), home_of(life.source)];
        let pick = |set: u64| {
            let set = [set & !disturbed, set].into_iter().find(|&set| set != 0)?;
            let hinted = hints.into_iter().flatten().find(|&hint| RegisterSet(set).contains(hint));
            let rest = RegisterSet(if set & !brought != 0 { set & !brought } else { set });
            // Long values keep clear of the low registers, which the instructions' constraints favour.
            hinted.or_else(|| {
                if piece.is_short || set & bank.preferred.0 == 0 { rest.iter().next() } else { rest.iter().last() }
            })
        };
        // A change of home costs a move, or a store and a load, each time the region is entered.
        let is_passing = self.region.start > 0 && self.live.covers(piece.web, self.region.start);
        let cost = |home: Option<Register>| {
            let is_new = home.is_some_and(|home| !RegisterSet(bank.preferred.0 | c.used).contains(home));
            let crossing = if home.is_some() == outer.is_some() { 0.5 } else { 1.0 };
            piece.cost(home)
                + if is_new { PRESERVING } else { 0.0 }
                + if is_passing && home != outer { crossing * self.entries } else { 0.0 }
        };
        let scratch = pick(free & bank.preferred.0);
        if piece.calls == 0.0 && scratch.is_some() && !is_passing && piece.cost(None) > 0.0 {
            return scratch;
        }
        let preserved = free & !bank.preferred.0;
        let options =
            [scratch, pick(preserved & c.used).or_else(|| pick(preserved))].into_iter().filter(Option::is_some);
        options.chain([None]).min_by(|&a, &b| cost(a).total_cmp(&cost(b)))?
    }

    fn settle(&mut self, piece: &Piece, home: Option<Register>) {
        let (live, bit) = (self.live, home.map_or(0, |home| 1 << home.index()));
        self.c.homes[piece.web as usize] = home;
        self.c.used |= bit;
        for &member in &*self.members(piece.web) {
            let (life, mut calls, mut merges) = (&live.lives[member as usize], 0.0, 0);
            for span in clip(live.spans.of(member), self.region) {
                (calls, merges) = (calls + live.calls_in(span), merges + live.merges_in(span).len());
                if let Some(home) = home {
                    self.c.taken.add(span, bit);
                    self.c.arrivals[live.merges_in(span)].iter_mut().for_each(|list| list.push((home, member)));
                }
            }
            let (is_inside, frequency) = (self.has(&life.definition), self.frequency(&life.definition));
            let is_stored = match home {
                None => merges > 0 && (is_inside || frequency <= self.entries) || calls >= frequency,
                Some(home) => piece.bank.preferred.contains(home) && calls >= frequency,
            };
            let eager = &mut self.c.eager[member as usize];
            *eager = life.constant.is_none() && (is_stored || *eager && !is_inside);
            // A value with no home still passes through a register.
            for site in live.uses_in(member, self.region).iter().chain([&life.definition]).filter(|_| home.is_none()) {
                if self.has(site) && !site.folds {
                    let free = piece.bank.registers.0
                        & (piece.bank.preferred.0 | self.c.used)
                        & !self.c.taken.at(site.position);
                    self.c.taken.add(Span::new(site.position, site.position + 1), free & free.wrapping_neg());
                }
            }
        }
    }
}
