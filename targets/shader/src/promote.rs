//! Promotion of stack slots and private variables, as a shader needs it.
//!
//! Unoptimized code keeps addresses and handles in memory, where a logical model cannot hold them. Promoting one object
//! can bring the addresses of others to light, so promotion goes in rounds, with the folding of constants and the
//! expansion of block copies between.

use crate::{Storage, Sum, copies, growth, interface};
use gisel::optimize::{Branches, Promotion, PromotionPolicy, clean_up, fold_constants, promote_slots};
use gisel::{Function, Module, Result, SymbolId, Value};
use rustc_hash::FxHashSet;

/// The most rounds, which is how deep pointers to pointers may go.
const ROUNDS: usize = 16;

struct Policy<'a> {
    module: &'a Module,
    /// The variables that hold the handles of cbuffers, which stay.
    holders: &'a FxHashSet<SymbolId>,
}

impl PromotionPolicy for Policy<'_> {
    fn private_variable(&self, id: SymbolId) -> Option<&[u8]> {
        let data = interface::data(&self.module[id]).ok()?;
        let is_private = Storage::of(&self.module[id]).ok()? == Storage::Private;
        (is_private && data.relocations.is_empty() && !self.holders.contains(&id)).then_some(&data.bytes)
    }

    fn constant_offset(&self, function: &Function, offset: Value) -> Option<i64> {
        let sum = Sum::of(function, offset);
        sum.terms.is_empty().then_some(sum.constant)
    }

    /// Nothing can watch the memory of one invocation.
    fn keeps_volatile(&self) -> bool {
        false
    }

    /// Copies are expanded by the types of what they move.
    fn splits_copies(&self) -> bool {
        false
    }
}

/// Promotes all that it can in the entry point `function`, and leaves no block copies.
pub fn promote(module: &Module, holders: &FxHashSet<SymbolId>, function: &mut Function) -> Result<()> {
    clean_up(function);
    let mut has_fewer_branches = true;
    for _ in 0..ROUNDS {
        let expanded = copies::expand_copies(module, function, false)?;
        let promoted = match promote_slots(function, &Policy { module, holders }) {
            Promotion::OverBudget => return Err(growth::too_many_phis()),
            outcome => outcome == Promotion::Promoted,
        };
        has_fewer_branches = (promoted || expanded || has_fewer_branches) && fold_constants(function, Branches::Fold);
        if promoted || expanded || has_fewer_branches {
            continue;
        }
        // Copies whose types are unknown go last, since a later round might have found those types.
        if !copies::expand_copies(module, function, true)? {
            return copies::expand_atomics(function);
        }
    }
    copies::expand_copies(module, function, true)?;
    copies::expand_atomics(function)
}
