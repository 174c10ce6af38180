//! The register allocator of `-O2`, and the block layout that follows it.
//!
//! 1. [`live`] finds where each value lives, and [`webs`] joins the values that would otherwise be copied.
//! 2. [`colour`] gives each web a home register or none, most valuable first: for the whole function, and again for
//!    each loop in which a value came off badly.
//! 3. [`rewrite`] walks the blocks. A home is only binding where paths merge. Elsewhere a value stays wherever it is
//!    until a constraint or another value needs its register, so a cold call or a crowded block costs only itself.
//! 4. [`layout`] orders the blocks by their estimated frequencies.
//!
//! The planning has a budget that is linear in the size of the function. Past it, the one-pass allocator takes over.

mod colour;
mod flow;
mod hoist;
mod layout;
mod live;
mod moves;
mod rewrite;
mod webs;

use crate::analysis::cfg::Cfg;
use crate::dsl::Properties;
use crate::generic::G_COPY;
use crate::*;

const NONE: u32 = u32::MAX;
/// The size of the largest function that is planned. The tables for a larger one would take most of 1 GiB.
const MAX_INSTRUCTIONS: usize = 1 << 20;

/// The steps that planning may still take.
struct Budget(usize);

impl Budget {
    #[inline]
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps)?;
        Some(())
    }
}

/// Lists of items, one for each key below some count, in one allocation.
struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Lists { starts: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy + Default> Lists<T> {
    /// Groups `pairs` by their keys, keeping their order.
    fn group(&mut self, keys: usize, pairs: &[(u32, T)]) {
        refill(&mut self.starts, keys + 2, 0);
        refill(&mut self.items, pairs.len(), T::default());
        pairs.iter().for_each(|pair| self.starts[pair.0 as usize + 2] += 1);
        (2..keys + 2).for_each(|key| self.starts[key] += self.starts[key - 1]);
        for &(key, item) in pairs {
            let next = &mut self.starts[key as usize + 1];
            self.items[*next as usize] = item;
            *next += 1;
        }
    }

    #[inline]
    fn of(&self, key: u32) -> &[T] {
        &self.items[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }

    fn of_mut(&mut self, key: u32) -> &mut [T] {
        &mut self.items[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }
}

fn refill<T: Clone>(vector: &mut Vec<T>, length: usize, item: T) {
    vector.clear();
    vector.resize(length, item);
}

/// The allocator's memory, kept from function to function.
#[derive(Default)]
pub(crate) struct State {
    flow: flow::Flow,
    live: live::Liveness,
    webs: webs::Webs,
    colours: colour::Colours,
    walk: rewrite::State,
    layout: layout::State,
}

/// Allocates `function`, whose CFG is `cfg`. Gives false if it is left to the one-pass allocator.
pub(crate) fn run(function: &mut Function, tables: &Tables, cfg: &mut Cfg, state: &mut State) -> Result<bool> {
    let Some(branches) = tables.branches.filter(|_| state.plan(function, cfg).is_some()) else { return Ok(false) };
    rewrite::run(function, state, branches.jump);
    function.fault.take().map_or(Ok(()), Err)?;
    layout::run(function, branches, cfg, &mut state.flow, &mut state.layout);
    Ok(true)
}

impl State {
    fn plan(&mut self, function: &mut Function, cfg: &Cfg) -> Option<()> {
        let is_bare = |inst| function.results(inst).is_empty() && function.operands(inst).is_empty();
        let is_usable = |block| cfg.is_reachable(block) || function.insts(block).all(is_bare);
        // The edge from a computed jump can only be split by moving the label, which two such jumps would share.
        let is_computed =
            |&block: &Block| function.last(block).is_some_and(|last| function.opcode(last).is(Properties::COMPUTED));
        let computed = if function.labels.is_empty() { 0 } else { function.blocks().filter(is_computed).count() };
        if function.inst_count() > MAX_INSTRUCTIONS {
            return None;
        }
        if function.attributes.contains(Attributes::SETJMP) || computed > 1 || !function.blocks().all(is_usable) {
            return None;
        }
        let budget = &mut Budget(1_000_000 + 30 * function.inst_count());
        self.flow.compute(function, cfg, budget)?;
        for &block in &self.flow.order {
            let mut next = function.first(block);
            while let Some(inst) = next {
                next = function.next(inst);
                if function.opcode(inst) == G_COPY {
                    function.replace(function.result(inst), function.operands(inst)[0].value()?);
                    function.remove(block, inst);
                }
            }
        }
        hoist::constants(function, &self.flow);
        self.live.compute(function, &self.flow, budget)?;
        self.webs.compute(function, &self.flow, &self.live, budget)?;
        self.colours.compute(function, &self.flow, &self.live, &self.webs, budget)
    }
}
