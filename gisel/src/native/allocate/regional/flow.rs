//! Loops and estimated frequencies. Blocks are known by their *rank* in an order that keeps each loop together.

use super::{Budget, Lists, NONE, refill};
use crate::analysis::cfg::Cfg;
use crate::dsl::Properties;
use crate::{Block, Flags, Function};
use std::ops::Range;

/// How often a loop is taken to go round.
const TRIPS: f32 = 10.0;
/// The weight of an edge that is expected not to be taken, beside 1 for the others.
const UNLIKELY: f32 = 1.0 / 64.0;

/// What the bytes of one more instruction cost, beside 1 for running it in every call.
const SIZE: f32 = 0.2;

#[derive(Clone)]
pub struct Loop {
    /// Its blocks, of which the first is its header.
    pub ranks: Range<u32>,
    pub parent: u32,
    /// How often it is entered.
    pub entries: f32,
    /// Whether it can be entered elsewhere than at its header.
    pub irreducible: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Edge {
    pub to: u32,
    pub frequency: f32,
}

#[derive(Default)]
pub struct Flow {
    pub order: Vec<Block>,
    /// The rank of each block.
    pub ranks: Vec<u32>,
    pub successors: Lists<Edge>,
    pub predecessors: Lists<u32>,
    /// How often each block runs in one call.
    pub frequencies: Vec<f32>,
    /// The loops, each before those inside it.
    pub loops: Vec<Loop>,
    pub innermost: Vec<u32>,
    pairs: Vec<(u32, u32)>,
    members: Lists<u32>,
    /// Whether a block can only end in a trap.
    cold: Vec<bool>,
    rare: Vec<bool>,
}

impl Flow {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg, budget: &mut Budget) -> Option<()> {
        self.order.clear();
        self.order.extend(cfg.post_order().iter().rev());
        self.loops.clear();
        refill(&mut self.innermost, self.order.len(), NONE);
        self.number(cfg);
        if self.pairs.iter().any(|&(to, from)| to <= from) {
            self.nest();
            self.number(cfg);
        }
        self.estimate(function, budget)
    }

    /// What one more instruction in the block costs, in time and in size.
    #[inline]
    pub fn weight(&self, rank: u32) -> f32 {
        self.frequencies[rank as usize] + SIZE
    }

    /// Whether the block is only reached by edges that are expected not to be taken.
    pub fn is_rare(&self, rank: u32) -> bool {
        self.rare[rank as usize]
    }

    fn number(&mut self, cfg: &Cfg) {
        refill(&mut self.ranks, cfg.block_count(), NONE);
        (0..).zip(&self.order).for_each(|(rank, block)| self.ranks[block.index()] = rank);
        let Lists { starts, items } = &mut self.successors;
        refill(starts, 1, 0);
        items.clear();
        self.pairs.clear();
        for (from, &block) in (0..).zip(&self.order) {
            for to in cfg.successors(block).map(|to| self.ranks[to.index()]) {
                items.push(Edge { to, frequency: 1.0 });
                self.pairs.push((to, from));
            }
            starts.push(items.len() as u32);
        }
        self.predecessors.group(self.order.len(), &self.pairs);
    }

    /// Finds the loops, innermost first, by walking back from each edge that retreats, and then reorders the blocks.
    fn nest(&mut self) {
        let count = self.order.len() as u32;
        // For each block, the header that has claimed it, and with path halving the outermost one so far.
        let (mut headers, mut outermost) = (vec![NONE; count as usize], (0..count).collect::<Vec<_>>());
        let (mut kinds, mut pending) = (vec![None; count as usize], Vec::new());
        for header in (0..count).rev() {
            pending.extend(self.predecessors.of(header).iter().filter(|&&from| from >= header));
            let (is_header, mut irreducible) = (!pending.is_empty(), false);
            while let Some(mut block) = pending.pop() {
                while outermost[block as usize] != block {
                    outermost[block as usize] = outermost[outermost[block as usize] as usize];
                    block = outermost[block as usize];
                }
                irreducible |= block < header;
                if block > header {
                    irreducible |= kinds[block as usize] == Some(true);
                    (headers[block as usize], outermost[block as usize]) = (header, header);
                    pending.extend(self.predecessors.of(block));
                }
            }
            kinds[header as usize] = is_header.then_some(irreducible);
        }
        self.pairs.clear();
        self.pairs.extend((0..count).map(|block| (headers[block as usize].min(count), block)));
        self.members.group(count as usize + 1, &self.pairs);

        let old = std::mem::take(&mut self.order);
        let mut open = vec![(NONE, self.members.of(count).iter())];
        while let Some((current, members)) = open.last_mut() {
            let (parent, rank) = (*current, self.order.len() as u32);
            let Some(&block) = members.next() else {
                self.loops.get_mut(parent as usize).into_iter().for_each(|own| own.ranks.end = rank);
                open.pop();
                continue;
            };
            self.order.push(old[block as usize]);
            self.innermost[rank as usize] = parent;
            if let Some(irreducible) = kinds[block as usize] {
                self.innermost[rank as usize] = self.loops.len() as u32;
                open.push((self.loops.len() as u32, self.members.of(block).iter()));
                self.loops.push(Loop { ranks: rank..rank, parent, entries: 0.0, irreducible });
            }
        }
    }

    fn estimate(&mut self, function: &Function, budget: &mut Budget) -> Option<()> {
        let count = self.order.len();
        refill(&mut self.cold, count, false);
        for rank in (0..count).rev() {
            let successors = self.successors.of(rank as u32);
            self.cold[rank] = function.opcode(function.last(self.order[rank])?).is(Properties::COLD)
                || !successors.is_empty() && successors.iter().all(|edge| self.cold[edge.to as usize]);
        }
        refill(&mut self.frequencies, count, 0.0);
        refill(&mut self.rare, count, true);
        (self.frequencies[0], self.rare[0]) = (1.0, false);
        let Lists { starts, items } = &mut self.successors;
        for rank in 0..count {
            let mut frequency = self.frequencies[rank].clamp(1e-12, 1e12);
            let mut inside = 0..count as u32;
            if let Some(own) = self.loops.get_mut(self.innermost[rank] as usize) {
                inside = own.ranks.clone();
                if inside.start == rank as u32 {
                    (own.entries, frequency) = (frequency, frequency * TRIPS);
                }
            }
            self.frequencies[rank] = frequency;
            let edges = &mut items[starts[rank] as usize..starts[rank + 1] as usize];
            let is_biased = function.flags(function.last(self.order[rank])?).contains(Flags::LIKELY);
            for (at, edge) in edges.iter_mut().enumerate() {
                if self.cold[edge.to as usize] || is_biased && at > 0 {
                    edge.frequency = UNLIKELY;
                } else if !inside.contains(&edge.to) && !is_biased {
                    edge.frequency = 1.0 / (TRIPS - 1.0);
                }
                self.rare[edge.to as usize] &= self.rare[rank] || edge.frequency == UNLIKELY;
            }
            let scale = frequency / edges.iter().map(|edge| edge.frequency).sum::<f32>();
            for edge in edges {
                edge.frequency *= scale;
                if edge.to > rank as u32 {
                    self.frequencies[edge.to as usize] += edge.frequency;
                }
            }
            // As much leaves a loop as enters it.
            let mut current = self.innermost[rank];
            while let Some(own) = self.loops.get(current as usize).filter(|own| own.ranks.end == rank as u32 + 1) {
                let edges = &mut items[starts[own.ranks.start as usize] as usize..starts[rank + 1] as usize];
                budget.spend(edges.len())?;
                let exits = edges.iter().filter(|edge| !own.ranks.contains(&edge.to));
                let scale = own.entries / exits.map(|edge| edge.frequency).sum::<f32>().max(1e-20);
                for edge in edges.iter_mut().filter(|edge| !own.ranks.contains(&edge.to)) {
                    if edge.to > rank as u32 {
                        self.frequencies[edge.to as usize] += edge.frequency * (scale - 1.0);
                    }
                    edge.frequency *= scale;
                }
                current = own.parent;
            }
        }
        Some(())
    }
}
