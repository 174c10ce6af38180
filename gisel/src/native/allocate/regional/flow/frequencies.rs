//! Static estimates of how often blocks and edges run, from the loops, the traps and the `likely` flags.

use super::{Budget, Edge, Flow, refill};
use crate::dsl::Properties;
use crate::{Flags, Function};

/// How often a loop is taken to go round.
const TRIPS: f32 = 10.0;
/// The weight of an edge that leaves a loop, beside 1 for one that stays in it.
const EXIT: f32 = 1.0 / (TRIPS - 1.0);
/// The weight of an edge that is expected not to be taken, beside 1 for the others.
const UNLIKELY: f32 = 1.0 / 64.0;
/// The bounds that keep frequencies finite and above zero in deep nests.
const MIN_FREQUENCY: f32 = 1e-12;
const MAX_FREQUENCY: f32 = 1e12;
/// What a loop without exits divides by in place of zero.
const MIN_EXITS: f32 = 1e-20;

impl Flow {
    /// Passes frequencies along the forward edges, block by block.
    pub(super) fn estimate_frequencies(&mut self, function: &Function, budget: &mut Budget) -> Option<()> {
        let count = self.order.len();
        self.find_cold_blocks(function)?;
        refill(&mut self.frequencies, count, 0.0);
        refill(&mut self.is_rare, count, true);
        self.frequencies[0] = 1.0;
        self.is_rare[0] = false;
        for rank in 0..count as u32 {
            let terminator = function.last(self.order[rank as usize])?;
            self.distribute(rank, function.flags(terminator).contains(Flags::LIKELY));
            self.balance_finished_loops(rank, budget)?;
        }
        Some(())
    }

    fn find_cold_blocks(&mut self, function: &Function) -> Option<()> {
        refill(&mut self.is_cold, self.order.len(), false);
        for rank in (0..self.order.len()).rev() {
            let successors = self.successors.of(rank as u32);
            self.is_cold[rank] = function.opcode(function.last(self.order[rank])?).is(Properties::COLD)
                || !successors.is_empty() && successors.iter().all(|edge| self.is_cold[edge.to as usize]);
        }
        Some(())
    }

    /// Settles the frequency of a block, and divides it among its edges. If `is_biased`, the first is the likely one.
    #[inline]
    fn distribute(&mut self, rank: u32, is_biased: bool) {
        let mut frequency = self.frequencies[rank as usize].clamp(MIN_FREQUENCY, MAX_FREQUENCY);
        let mut same_loop = 0..self.order.len() as u32;
        if let Some(innermost) = self.loops.get_mut(self.innermost[rank as usize] as usize) {
            same_loop = innermost.ranks.clone();
            if same_loop.start == rank {
                innermost.entries = frequency;
                frequency *= TRIPS;
            }
        }
        self.frequencies[rank as usize] = frequency;

        let edges = self.successors.of_mut(rank);
        for (at, edge) in edges.iter_mut().enumerate() {
            let is_unlikely = self.is_cold[edge.to as usize] || is_biased && at > 0;
            if is_unlikely {
                edge.frequency = UNLIKELY;
            } else if !same_loop.contains(&edge.to) && !is_biased {
                edge.frequency = EXIT;
            }
            self.is_rare[edge.to as usize] &= self.is_rare[rank as usize] || is_unlikely;
        }
        let scale = frequency / edges.iter().map(|edge| edge.frequency).sum::<f32>();
        for edge in edges {
            edge.frequency *= scale;
            if edge.to > rank {
                self.frequencies[edge.to as usize] += edge.frequency;
            }
        }
    }

    /// Scales the exits of each loop that ends with the block `rank`, so that it is left as often as it is entered.
    #[inline]
    fn balance_finished_loops(&mut self, rank: u32, budget: &mut Budget) -> Option<()> {
        let mut current = self.innermost[rank as usize];
        while let Some(finished) = self.loops.get(current as usize)
            && finished.ranks.end == rank + 1
        {
            let edges = self.successors.of_all_mut(finished.ranks.clone());
            budget.spend(edges.len())?;
            let is_exit = |edge: &Edge| !finished.ranks.contains(&edge.to);
            let exits: f32 = edges.iter().filter(|edge| is_exit(edge)).map(|edge| edge.frequency).sum();
            let scale = finished.entries / exits.max(MIN_EXITS);
            for edge in edges.iter_mut().filter(|edge| is_exit(edge)) {
                if edge.to > rank {
                    self.frequencies[edge.to as usize] += edge.frequency * (scale - 1.0);
                }
                edge.frequency *= scale;
            }
            current = finished.parent;
        }
        Some(())
    }
}
