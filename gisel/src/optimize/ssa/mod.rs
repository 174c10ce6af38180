//! SSA construction from numbered variables, which `G_GET` and `G_SET` reach.
//!
//! A pass that knows where a value is written and read, but not which write reaches which read, builds gets and sets
//! and calls [`to_phis`]. A pass that changes control flow turns the phis that it disturbs into variables with
//! [`demote_phis`], calls [`Variables::repair`] when it is done, and gets phis back in the same way.

mod construction;

pub(crate) use construction::{Construction, Unset};

use super::edit::{incoming, instructions};
use crate::analysis::cfg::Cfg;
use crate::analysis::dominators::Dominators;
use crate::dsl::Field;
use crate::generic::{G_GET, G_PHI, G_SET};
use crate::{Align, Block, Builder, FlowGraph, Function, Inst, Type, Value};
use rustc_hash::FxHashMap;

/// A number of steps that is linear in the size of `function`, and that only contrived control flow exceeds.
pub fn linear_budget(function: &Function) -> usize {
    const STEPS_FOR_ANY_FUNCTION: usize = 1 << 19;
    const STEPS_FOR_EACH_VALUE: usize = 16;
    STEPS_FOR_ANY_FUNCTION + STEPS_FOR_EACH_VALUE * (function.value_count() + function.block_count())
}

/// Hands out the numbers of one function's variables, from 0.
#[derive(Default)]
pub struct Variables(u32);

impl Variables {
    /// A new variable.
    pub fn fresh(&mut self) -> u32 {
        self.0 += 1;
        self.0 - 1
    }

    /// Passes each value through a variable to the uses that its definition no longer dominates. The function must have
    /// no `G_INVOKE`, since nothing can stand between that and its call.
    pub fn repair(&mut self, function: &mut Function) {
        let flow = FlowGraph::new(function);
        let all = instructions(function);
        let mut homes = vec![None; function.value_count()];
        for &(block, inst) in &all {
            for &result in function.results(inst) {
                homes[Value::read(result).index()] = Some(block);
            }
        }
        let mut variables = FxHashMap::default();
        for (block, inst) in all {
            let mut operands = function.operands(inst).to_vec();
            let is_phi = function.opcode(inst) == G_PHI;
            for at in 0..operands.len() {
                let Some(value) = operands[at].value() else { continue };
                let user = if is_phi { Block::read(operands[at + 1]) } else { block };
                let Some(home) = homes[value.index()].filter(|&home| !flow.dominates(home, user)) else { continue };
                let mut b = Builder::new(function);
                let variable = *variables.entry(value).or_insert_with(|| {
                    let variable = self.fresh();
                    b.reopen(home);
                    b.set(value, variable);
                    variable
                });
                if is_phi {
                    b.reopen(user);
                } else {
                    b.before(block, inst);
                }
                operands[at].map_values(|value| b.get(b.ty(value), variable));
            }
            if operands != function.operands(inst) {
                function.set_operands(inst, &operands);
            }
        }
    }
}

/// Turns each phi of `block` into the `variable` for its type, which is set in the `setter` for each predecessor. No
/// predecessor may end in a `G_INVOKE`.
pub fn demote_phis(
    function: &mut Function,
    block: Block,
    mut variable: impl FnMut(Type) -> u32,
    setter: impl Fn(Block) -> Block,
) {
    for phi in function.phis(block).collect::<Vec<_>>() {
        let result = function.result(phi);
        let incoming: Vec<_> = incoming(function, phi).collect();
        let variable = variable(function.ty(result));
        let mut b = Builder::new(function);
        b.before(block, phi);
        b.push(G_GET, &[result.into()], &[u32::operand(variable)]);
        b.function_mut().remove(block, phi);
        for (value, from) in incoming {
            b.reopen(setter(from));
            b.set(value, variable);
        }
    }
}

/// Replaces every variable in the reachable blocks by values and phis, and tells whether it did. It takes a variable to
/// be undefined until it is set.
///
/// The number of phis can be quadratic. So it changes nothing if they could have more than `budget` operands, or if the
/// dominance frontiers are larger than the [`linear_budget`].
#[must_use]
pub fn to_phis(function: &mut Function, budget: usize) -> bool {
    let mut cfg = Cfg::default();
    cfg.compute(function);
    Construction::default().run(function, &cfg, &Dominators::new(&cfg), budget, Unset::Undefined).unwrap_or(false)
}

/// Keeps every variable in a stack slot of its own. Unlike [`to_phis`], this cannot fail.
pub fn to_slots(function: &mut Function) {
    let mut addresses = FxHashMap::default();
    let mut b = Builder::new(function);
    for (block, inst) in instructions(b.function()) {
        let Some((variable, set)) = access(b.function(), inst) else { continue };
        let [ty, _] = b.function().type_parameters(inst);
        let address = *addresses.entry(variable).or_insert_with(|| b.stack_slot(ty));
        access_slot(&mut b, block, inst, address, set);
    }
    function.apply_replacements();
}

/// Replaces `inst` by a store of the value to `set`, or else by a load.
fn access_slot(b: &mut Builder, block: Block, inst: Inst, address: Value, set: Option<Value>) {
    b.before(block, inst);
    match set {
        Some(value) => b.store(value, address, Align::ONE),
        None => {
            let result = b.function.result(inst);
            let loaded = b.load(b.ty(result), address, Align::ONE);
            b.function.replace(result, loaded);
        }
    }
    b.function.remove(block, inst);
}

/// The variable that `inst` reaches, and the value if it sets it.
#[inline]
pub(crate) fn access(function: &Function, inst: Inst) -> Option<(u32, Option<Value>)> {
    let opcode = function.opcode(inst);
    if opcode != G_GET && opcode != G_SET {
        return None;
    }
    let operands = function.operands(inst);
    Some((u32::read(operands[operands.len() - 1]), operands[0].value()))
}
