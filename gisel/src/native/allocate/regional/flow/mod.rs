//! The control flow as the allocator sees it: an order of the blocks, their loops, and their estimated frequencies.
//!
//! The order is reverse postorder, changed so that the blocks of each loop lie together. A block is known by its
//! *rank*, which is its index in that order.

mod frequencies;
mod loops;

use super::{Budget, NONE};
use crate::analysis::cfg::Cfg;
use crate::lists::{Lists, refill};
use crate::{Block, Function};
use std::ops::Range;

/// What the bytes of one more instruction cost, beside 1 for running it in every call.
const SIZE_COST: f32 = 0.3;

#[derive(Clone)]
pub struct Loop {
    /// Its blocks, of which the first is its header.
    pub ranks: Range<u32>,
    /// The index of the loop around it, or `NONE`.
    pub parent: u32,
    /// How often it is entered.
    pub entries: f32,
    /// Whether it can be entered elsewhere than at its header.
    pub is_irreducible: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Edge {
    pub to: u32,
    pub frequency: f32,
}

#[derive(Default)]
pub struct Flow {
    /// The block of each rank.
    pub order: Vec<Block>,
    /// The rank of each block.
    pub ranks: Vec<u32>,
    pub successors: Lists<Edge>,
    pub predecessors: Lists<u32>,
    /// How often each block runs in one call.
    pub frequencies: Vec<f32>,
    /// The loops, each before those inside it.
    pub loops: Vec<Loop>,
    /// The index of the innermost loop around each block, or `NONE`.
    pub innermost: Vec<u32>,
    /// Whether each block is only reached by edges that are expected not to be taken.
    pub is_rare: Vec<bool>,
    /// Whether each block can only end in a trap.
    is_cold: Vec<bool>,
    /// For each loop header, the blocks and the headers that lie directly in its loop.
    members: Lists<u32>,
    pairs: Vec<(u32, u32)>,
}

impl Flow {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg, budget: &mut Budget) -> Option<()> {
        self.order.clear();
        self.order.extend(cfg.post_order().iter().rev());
        self.loops.clear();
        refill(&mut self.innermost, self.order.len(), NONE);
        self.number(cfg);
        let has_back_edge = self.pairs.iter().any(|&(to, from)| to <= from);
        if has_back_edge {
            self.find_loops();
            self.number(cfg);
        }
        self.estimate_frequencies(function, budget)
    }

    /// What one more instruction in the block costs, in time and in size.
    #[inline]
    pub fn weight(&self, rank: u32) -> f32 {
        self.frequencies[rank as usize] + SIZE_COST
    }

    /// Gives the blocks the ranks of the current order, and lists the edges. `pairs` is left with their ends and
    /// starts.
    fn number(&mut self, cfg: &Cfg) {
        refill(&mut self.ranks, cfg.block_count(), NONE);
        for (rank, block) in (0..).zip(&self.order) {
            self.ranks[block.index()] = rank;
        }
        self.successors.clear();
        self.pairs.clear();
        for (from, &block) in (0..).zip(&self.order) {
            for to in cfg.successors(block).map(|to| self.ranks[to.index()]) {
                self.successors.items.push(Edge { to, frequency: 1.0 });
                self.pairs.push((to, from));
            }
            self.successors.end_list();
        }
        self.predecessors.group(self.order.len(), &self.pairs);
    }
}
