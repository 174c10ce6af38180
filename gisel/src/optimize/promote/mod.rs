//! Promotion of stack slots to SSA values, with scalar replacement of aggregates.
//!
//! An object that only loads, stores and small copies reach, at constant offsets, is cut into cells so that each access
//! covers whole cells. Each cell becomes a [variable](super::ssa), and then values and phis.

mod accesses;
mod cells;
mod debug;
mod rewrite;

use super::clean_up;
use super::log::Log;
use super::ssa::{self, Construction, Unset};
use crate::{Align, DataType, FlowGraph, Function, StackSlot, SymbolId, Type, Value};
use accesses::Survey;
use cells::Cells;

/// What a target decides about promotion. The defaults are right for any function.
pub trait PromotionPolicy {
    /// The first bytes of the global variable `symbol`, if each run of the function has a copy that nothing else sees.
    /// The rest of it is zeros. Such a variable is promoted as a slot is.
    fn private_variable(&self, _symbol: SymbolId) -> Option<&[u8]> {
        None
    }

    /// The number of bytes that `offset`, the second operand of a `G_PTR_ADD`, always is.
    fn constant_offset(&self, function: &Function, offset: Value) -> Option<i64> {
        function.small_constant(offset)
    }

    /// Whether a volatile access keeps its object in memory.
    fn keeps_volatile(&self) -> bool {
        true
    }

    /// Whether a small block copy or fill is taken apart. Otherwise it keeps its objects in memory.
    fn splits_copies(&self) -> bool {
        true
    }

    /// An object stays in memory if one load or store would have to be made of more cells than this.
    fn max_parts(&self) -> usize {
        usize::MAX
    }
}

/// The policy that has all the defaults.
pub struct SlotsOnly;

impl PromotionPolicy for SlotsOnly {}

/// The optimizer's policy, which leaves in memory what is faster there.
pub(super) struct Thrifty;

impl PromotionPolicy for Thrifty {
    fn max_parts(&self) -> usize {
        8
    }
}

/// What [`promote_slots`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promotion {
    /// No object can be promoted.
    Unchanged,
    /// Some objects are values now. If they held the addresses of others, another call may promote those.
    Promoted,
    /// The phis would exceed [`ssa::linear_budget`], so each cell has a slot of its own. Another call does no better.
    OverBudget,
}

/// Promotes each stack slot of `function` whose address does not escape, and then [cleans up](clean_up).
///
/// Any use of an address other than a plain load or store, a small copy or a move by a constant lets it escape. So it
/// pays to clean up first. A promoted slot keeps its number and loses its size.
pub fn promote_slots(function: &mut Function, policy: &impl PromotionPolicy) -> Promotion {
    let outcome = Promoter::default().run(function, &FlowGraph::new(function), policy, &mut Log::default());
    if outcome != Promotion::Unchanged {
        clean_up(function);
    }
    outcome
}

#[derive(Default)]
pub(super) struct Promoter {
    survey: Survey,
    cells: Cells,
    construction: Construction,
}

impl Promoter {
    pub fn run(
        &mut self,
        function: &mut Function,
        flow: &FlowGraph,
        policy: &impl PromotionPolicy,
        log: &mut Log,
    ) -> Promotion {
        let Promoter { survey, cells, construction } = self;
        survey.compute(function, flow, policy);
        if !cells.compute(survey, policy.max_parts()) {
            return Promotion::Unchanged;
        }
        let described = debug::Described::take(function, survey);
        construction.start(&flow.dominators);
        for cell in &cells.all {
            construction.declare(cell.ty);
        }
        rewrite::run(function, survey, cells, policy, construction, log);
        let nothing = DataType::array(Type::I8.into(), 0);
        for (slot, _) in function.slots.iter_mut().zip(&survey.objects).filter(|own| own.1.is_promoted) {
            *slot = StackSlot { ty: nothing.clone(), align: Align::ONE };
        }
        let budget = ssa::linear_budget(function);
        if !construction.finish(function, &flow.cfg, &flow.dominators, budget, Unset::Undefined) {
            construction.spill(function);
            return Promotion::OverBudget;
        }
        if let Some(described) = described {
            described.bind(function, cells, construction);
        }
        Promotion::Promoted
    }
}
