//! The passes, and the order in which one function goes through them.

use super::clean::Sweeper;
use super::fold::Folder;
use super::log::Log;
use super::promote::{Promoter, Thrifty};
use super::{Promotion, flow, hoist, inline, last, number, stores};
use crate::analysis::cfg::Cfg;
use crate::analysis::loops::Loops;
use crate::analysis::memory::Aliases;
use crate::dsl::Properties;
use crate::{Attributes, FlowGraph, Function, Module, Tables};
use bitflags::bitflags;
use std::fmt;

bitflags! {
    /// A choice among the passes of the optimizer. `docs/optimizer.md` describes each.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Passes: u16 {
        /// Splits stack slots, and turns their parts into values.
        const PROMOTE = 1;
        /// Inlines calls, and removes the functions and the data that nothing refers to.
        const INLINE = 1 << 1;
        /// Numbers values, propagates constants, applies the algebraic rules and folds branches.
        const NUMBER = 1 << 2;
        /// Replaces a load by the value that memory is known to hold.
        const FORWARD = 1 << 3;
        /// Removes the stores that nothing reads.
        const STORES = 1 << 4;
        /// Removes unused code, joins blocks, threads jumps, and makes selects of small diamonds.
        const FLOW = 1 << 5;
        /// Unrolls the small loops that have a known number of rounds.
        const UNROLL = 1 << 6;
        /// Moves invariant code out of loops.
        const HOIST = 1 << 7;
        /// Applies the rules that prepare for selection.
        const COMBINE = 1 << 8;
    }
}

impl fmt::Display for Passes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.iter_names().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>().join(","))
    }
}

/// The passes that would let a value pass a call of `setjmp` in a register, where `longjmp` expects it in memory.
const UNFIT_FOR_SETJMP: Passes = Passes::PROMOTE.union(Passes::FORWARD).union(Passes::STORES).union(Passes::HOIST);
/// How often the passes may follow one another on one function.
const MAX_ROUNDS: usize = 8;
/// The control flow is searched again only if the last search has made a change for every so many blocks.
const BLOCKS_PER_CHANGE: usize = 32;

impl Passes {
    /// Those that `function` gets if the user has `chosen` some, or has not.
    pub(crate) fn for_function(chosen: Option<Passes>, function: &Function) -> Passes {
        let has = |attributes| function.attributes.intersects(attributes);
        match chosen.unwrap_or(Passes::all()) {
            passes if has(Attributes::OPTNONE | Attributes::NAKED) => passes & Passes::COMBINE,
            _ if chosen.is_none() && has(Attributes::OPTIMIZED) => Passes::COMBINE,
            passes if has(Attributes::SETJMP) || function.may_have(Properties::RETURNS_TWICE) => {
                passes - UNFIT_FOR_SETJMP
            }
            passes => passes,
        }
    }

    /// Whether it has more than the combiner.
    pub(crate) fn has_optimizer(self) -> bool {
        !(self - Passes::COMBINE).is_empty()
    }
}

/// What every pass works with besides its function.
pub(crate) struct Context<'a> {
    pub module: &'a Module,
    pub tables: &'a Tables,
    pub passes: Passes,
    pub log: Log,
}

impl Context<'_> {
    /// Whether the target takes any control flow. A shader's must keep the places where its invocations meet again.
    pub(super) fn has_free_flow(&self) -> bool {
        self.tables.branches.is_some()
    }
}

/// One thread's memory for the passes.
#[derive(Default)]
pub(crate) struct Optimizer {
    /// That of the current function, between any two passes.
    pub flow: FlowGraph,
    pub folder: Folder,
    pub(super) loops: Loops,
    aliases: Aliases,
    pub(super) splicer: inline::Splicer,
    spare: Function,
    promoter: Promoter,
    numbering: number::State,
    sweeper: Sweeper,
    tidier: flow::Tidier,
    hoister: hoist::Hoister,
}

impl Optimizer {
    /// Starts on `function`, whose CFG it takes over from `cfg`.
    pub fn start(&mut self, function: &mut Function, cfg: &mut Cfg) {
        std::mem::swap(&mut self.flow.cfg, cfg);
        self.flow.complete();
        self.tidier.drop_unreachable(function, &self.flow);
    }

    /// Starts on a function whose edges are not known, and whose phis may name some that are gone.
    pub fn resume(&mut self, function: &mut Function) {
        self.tidier.prune(function, &mut self.flow);
    }

    /// Rids `function` of all that has been removed from it. That renumbers it, so `self.flow` is out of date.
    pub fn compact(&mut self, function: &mut Function) {
        self.spare.clear();
        self.splicer.copier.compact(function, &mut self.spare);
        std::mem::swap(function, &mut self.spare);
    }

    /// Runs the passes that do the most, once. Tells whether value numbering would find no more.
    pub fn simplify_roughly(&mut self, function: &mut Function, context: &mut Context) -> bool {
        self.promote(function, context);
        self.aliases.compute(function, self.flow.order());
        self.clean(function, context)
    }

    /// Runs the passes that make `function` smaller, for as long as they give one another work. `is_clean` says that it
    /// needs no value numbering to start with. Tells whether anything may have changed.
    pub fn simplify(&mut self, function: &mut Function, context: &mut Context, mut is_clean: bool) -> bool {
        let mut has_changed = false;
        // How many changes it takes for the next search to be worth a walk of the whole function.
        let mut demand = 0;
        let mut changes = usize::MAX;
        for _ in 0..MAX_ROUNDS {
            let may_restructure = is_clean || has_changed;
            changes = if may_restructure && changes > demand { self.restructure(function, context) } else { 0 };
            self.aliases.compute(function, self.flow.order());
            let has_promoted = self.aliases.has_private_slot(function) && self.promote(function, context);
            if is_clean && changes == 0 && !has_promoted {
                break;
            }
            is_clean = self.clean(function, context);
            has_changed = true;
            demand = self.flow.order().len() / BLOCKS_PER_CHANGE;
            if has_promoted || !may_restructure {
                changes = usize::MAX;
            }
        }
        if context.passes.contains(Passes::STORES) {
            if !is_clean || changes > 0 {
                self.aliases.compute(function, self.flow.order());
            }
            if stores::run(function, context, &self.aliases) {
                self.sweeper.run(function, &mut context.log);
                has_changed = true;
            }
        }
        has_changed
    }

    /// Runs the passes that come once nothing more is inlined.
    pub fn finish(&mut self, function: &mut Function, context: &mut Context) {
        if context.passes.contains(Passes::NUMBER) && last::give_up_queries(function, context) {
            self.simplify(function, context, false);
        }
        if context.passes.contains(Passes::HOIST) {
            self.loops.compute(&self.flow);
            self.hoister.run(function, context, &mut self.flow, &self.loops, &mut self.aliases);
        }
        if context.passes.contains(Passes::FLOW) {
            last::mark_calls(function, context, &self.flow);
        }
        last::drop_idle_canary(function);
    }

    fn promote(&mut self, function: &mut Function, context: &mut Context) -> bool {
        context.passes.contains(Passes::PROMOTE)
            && function.slots().iter().any(|slot| slot.ty.size > 0)
            && self.promoter.run(function, &self.flow, &Thrifty, &mut context.log) == Promotion::Promoted
    }

    /// Numbers the values, and removes what is then useless. Tells whether another time would find no more.
    fn clean(&mut self, function: &mut Function, context: &mut Context) -> bool {
        let mut is_settled = true;
        if context.passes.intersects(Passes::NUMBER | Passes::FORWARD) {
            if self.numbering.run(function, context, &self.flow, &self.aliases, &mut self.folder) {
                self.tidier.prune(function, &mut self.flow);
            }
            is_settled = !number::remove_trivial_phis(function, context, &self.flow);
        }
        self.sweeper.run(function, &mut context.log);
        if context.passes.contains(Passes::FLOW) {
            self.tidier.join(function, context, &mut self.flow);
        }
        is_settled
    }

    /// Changes the control flow where that pays, and gives the number of changes.
    fn restructure(&mut self, function: &mut Function, context: &mut Context) -> usize {
        let Optimizer { flow, tidier, folder, loops, .. } = self;
        if flow.order().len() == 1 {
            return 0;
        }
        let (tidies, may_copy) = (context.passes.contains(Passes::FLOW), context.has_free_flow());
        let mut changes = 0;
        if tidies && may_copy {
            changes += tidier.thread(function, context, flow, folder);
        }
        if tidies {
            changes += tidier.make_selects(function, context, flow);
        }
        if context.passes.contains(Passes::UNROLL) && may_copy && tidier.unroll(function, context, flow, loops, folder)
        {
            // The loop around it may be next.
            return usize::MAX;
        }
        changes
    }
}
