//! The tidying of vector code that `-O2` does after the legalizer, for targets that have registers.
//!
//! The legalizer expands each instruction by itself, so neighbours repeat work that no optimizer ahead of it has seen.
//! Only [`loads`] makes new instructions, and those are loads of register types.

mod loads;
mod masks;
mod repeats;

use crate::analysis::cfg::Cfg;
use crate::dsl::Properties;
use crate::generic::G_PHI;
use crate::{Block, Function, Inst, Operand, Tables, Value};

pub(crate) fn run(function: &mut Function, tables: &Tables, cfg: &Cfg) {
    if tables.branches.is_none() || !function.has_vectors() {
        return;
    }
    let has_vectors = |&block: &Block| function.insts(block).any(|inst| pure_vector(function, inst).is_some());
    let blocks: Vec<Block> = cfg.post_order().iter().rev().copied().filter(has_vectors).collect();
    if blocks.is_empty() {
        return;
    }
    // What is left over would count as a use, and keep a load from being folded.
    super::clean::remove_unused(function);
    let mut repeats = repeats::Repeats::default();
    function.has_replaced = false;
    for &block in &blocks {
        repeats.merge(function, block);
        repeats.hoist(function, block);
    }
    if function.has_replaced {
        function.apply_replacements();
    }
    loads::split(function, &blocks);
    for &block in &blocks {
        masks::sink(function, block);
    }
}

/// The result of `inst`, if that is one vector which depends on nothing but the operands.
#[inline]
fn pure_vector(function: &Function, inst: Inst) -> Option<Value> {
    let (opcode, &[Operand::Value(result)]) = (function.opcode(inst), function.results(inst)) else { return None };
    let is_pure =
        || opcode != G_PHI && !opcode.is(Properties::READS | Properties::OPAQUE) && !function.has_effects(inst);
    (function.ty(result).is_vector() && is_pure()).then_some(result)
}
