//! The register allocator of `-O2`: priority-based colouring by regions, and then block layout.
//!
//! It first plans, and changes little:
//!
//! 1. [`flow`] finds the loops and estimates how often each block runs. [`hoist`] moves constants out of loops, and
//!    [`extend`] gives more registers to the values whose instructions reach them.
//! 2. [`live`] computes the live range of each value.
//! 3. [`webs`] coalesces values that are joined by phis or by tied operands, where their ranges do not overlap.
//! 4. [`colour`] gives each web one register or none, in the order of what spilling it would cost. A loop in which a
//!    web was spilled, or has a register that the loop's calls overwrite, is coloured again by itself.
//!
//! Then it rewrites:
//!
//! 5. [`rewrite`] walks the blocks and puts registers in place of values. A value only has to be in its web's register
//!    at the blocks where paths meet. Elsewhere it stays where it is until a constraint or another value needs that
//!    register. This splits live ranges on demand, so a cold call or a crowded block costs only itself.
//! 6. [`layout`] orders the blocks so that frequent edges fall through. On the way, [`tails`] merges equal ends of
//!    blocks, and [`repeats`] drops the constants and copies that are in their registers already.
//! 7. [`slots`] puts the busiest spill slots where their addresses are shortest.
//!
//! A constant is rematerialized in place of being spilled, a reload is folded into its user where that has a memory
//! form, and webs that never live at once share a slot.
//!
//! Planning has a budget that is linear in the size of the function. A function that exceeds it is left to the one-pass
//! allocator, and so is one that calls `setjmp` or has several computed jumps.

mod colour;
mod extend;
mod flow;
mod hoist;
mod layout;
mod live;
mod parallel;
mod repeats;
mod rewrite;
mod slots;
mod tails;
mod webs;

use super::moves;
use super::watch::Phis;
use crate::analysis::cfg::Cfg;
use crate::dsl::Properties;
use crate::generic::G_COPY;
use crate::lists::Few;
use crate::{Attributes, Block, Function, Operand, Result, Tables, Value};

const NONE: u32 = u32::MAX;
/// The size of the largest function that is planned. The tables for a larger one would take most of 1 GiB.
const MAX_INSTRUCTIONS: usize = 1 << 20;
/// The steps that planning may take for any function, and those that it may take for each instruction besides.
const BASE_STEPS: usize = 1_000_000;
const STEPS_PER_INSTRUCTION: usize = 30;

/// The steps that planning may still take. Each phase gives `None` once they are spent.
struct Budget(usize);

impl Budget {
    #[inline]
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps)?;
        Some(())
    }
}

/// The allocator's memory, kept from function to function.
#[derive(Default)]
pub(crate) struct State {
    flow: flow::Flow,
    live: live::Liveness,
    webs: webs::Webs,
    colouring: colour::Colouring,
    rewrite: rewrite::State,
    layout: layout::State,
}

/// Allocates `function`, whose CFG is `cfg`. Gives false if it is left to the one-pass allocator.
pub(crate) fn run(
    function: &mut Function,
    tables: &Tables,
    cfg: &mut Cfg,
    phis: &Phis,
    state: &mut State,
) -> Result<bool> {
    let Some(branches) = tables.branches else { return Ok(false) };
    if !can_plan(function, cfg) || state.plan(function, tables, cfg).is_none() {
        return Ok(false);
    }
    let first_spill_slot = function.slots().len();
    rewrite::run(function, tables, state, branches.jump);
    if let Some(error) = function.fault.take() {
        return Err(error);
    }
    phis.arrive(function, |phi, block| state.place_of_phi(phi, block));
    let copies: Few<_> = state.rewrite.banks.iter().map(|bank| bank.moves()[0]).collect();
    layout::run(function, branches, &copies, cfg, &mut state.flow, &mut state.layout);
    slots::order(function, first_spill_slot);
    Ok(true)
}

fn can_plan(function: &Function, cfg: &Cfg) -> bool {
    // The edge from a computed jump can only be split by moving the label, which two such jumps would share.
    let is_computed =
        |&block: &Block| function.last(block).is_some_and(|last| function.opcode(last).is(Properties::COMPUTED));
    let computed_jumps = if function.labels.is_empty() { 0 } else { function.blocks().filter(is_computed).count() };
    // The walk never gets to an unreachable block, so that must have nothing to rewrite.
    let has_no_fields = |inst| function.results(inst).is_empty() && function.operands(inst).is_empty();
    function.inst_count() <= MAX_INSTRUCTIONS
        && !function.attributes.contains(Attributes::SETJMP)
        && computed_jumps <= 1
        && function.blocks().all(|block| cfg.is_reachable(block) || function.insts(block).all(has_no_fields))
}

impl State {
    /// Where the predecessors of `block` have put `phi`, once the function is rewritten.
    fn place_of_phi(&self, phi: Value, block: Block) -> Option<Operand> {
        let merge = self.live.merge_at(*self.flow.ranks.get(block.index()).filter(|&&rank| rank != NONE)?)?;
        let number = self.live.number(phi);
        match self.colouring.live_in[merge].iter().find(|own| own.1 == number) {
            Some(&(register, _)) => Some(moves::register(register)),
            None => self.rewrite.slot_of_web(*self.webs.of.get(number as usize)?).map(moves::slot),
        }
    }

    fn plan(&mut self, function: &mut Function, tables: &Tables, cfg: &Cfg) -> Option<()> {
        let budget = &mut Budget(BASE_STEPS + STEPS_PER_INSTRUCTION * function.inst_count());
        self.flow.compute(function, cfg, budget)?;
        propagate_copies(function, &self.flow.order)?;
        hoist::constants(function, &self.flow);
        extend::banks(function, tables);
        self.live.compute(function, &self.flow, budget)?;
        self.webs.compute(function, &self.flow, &mut self.live, budget)?;
        self.colouring.compute(function, &self.flow, &self.live, &self.webs, budget)
    }
}

/// Replaces the result of each copy with its operand. The uses change when [`live`] scans them.
fn propagate_copies(function: &mut Function, blocks: &[Block]) -> Option<()> {
    for &block in blocks {
        let mut next = function.first(block);
        while let Some(inst) = next {
            next = function.next(inst);
            if function.opcode(inst) == G_COPY {
                function.replace(function.result(inst), function.operands(inst)[0].value()?);
                function.remove(block, inst);
            }
        }
    }
    Some(())
}
