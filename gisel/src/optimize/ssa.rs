//! SSA construction from numbered variables, which [`G_GET`] and [`G_SET`] reach.
//!
//! A pass that knows where a value is written and read, but not which write reaches which read, builds gets and sets
//! and calls [`to_phis`]. A pass that changes control flow turns the phis that it disturbs into variables with
//! [`demote_phis`], calls [`Variables::repair`] when it is done, and gets phis back in the same way.
//!
//! Phis go to the iterated dominance frontier of the blocks that set a variable, and only for variables that some block
//! reads before it sets them. This is known as semi-pruned SSA form.

use super::edit::{incoming, instructions};
use crate::dsl::Field;
use crate::generic::G_PHI;
use crate::{Align, Block, Builder, FlowGraph, Function, Inst, Type, Value, opcodes};
use rustc_hash::FxHashMap;

opcodes! {
    /// The opcodes of numbered variables. A target that can select them adds them to its vocabulary.
    pub static VARIABLES: trait VariableOps;

    /// The value of a numbered variable of the function, which is undefined until it is set.
    G_GET<T: Any>(variable: u32) -> T { opaque, reads }

    /// Gives a numbered variable of the function its value. Each get and set of one variable has the same type.
    G_SET<T: Any>(value: T, variable: u32) { opaque, writes }
}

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

/// Replaces every variable in the reachable blocks by values and phis, and tells whether it did.
///
/// The number of phis can be quadratic. So it changes nothing if they would have more than `budget` operands, or if the
/// dominance frontiers are larger than the [`linear_budget`].
#[must_use]
pub fn to_phis(function: &mut Function, budget: usize) -> bool {
    let flow = FlowGraph::new(function);
    let variables = survey(function, &flow);
    let Some(joins) = place_phis(function, &flow, &variables, budget) else { return false };
    let mut phis = vec![Vec::new(); function.block_count()];
    let mut b = Builder::new(function);
    for (block, variable, ty) in joins {
        if let Some(first) = b.function().first(block) {
            b.before(block, first);
        }
        phis[block.index()].push(Phi { variable, result: b.phi(ty, &[]), incoming: Vec::new() });
    }
    rename(&mut b, &flow, variables.len(), &mut phis);
    for phi in phis.iter().flatten() {
        b.set_incoming(phi.result, &phi.incoming);
    }
    function.apply_replacements();
    true
}

/// Keeps every variable in a stack slot of its own. Unlike [`to_phis`], this cannot fail.
pub fn to_slots(function: &mut Function) {
    let mut addresses = FxHashMap::default();
    let mut b = Builder::new(function);
    for (block, inst) in instructions(b.function()) {
        let Some((variable, set)) = access(b.function(), inst) else { continue };
        let [ty, _] = b.function().type_parameters(inst);
        b.before(block, inst);
        let address = *addresses.entry(variable).or_insert_with(|| b.stack_slot(ty));
        match set {
            Some(value) => b.store(value, address, Align::ONE),
            None => {
                let result = b.function().result(inst);
                let loaded = b.load(ty, address, Align::ONE);
                b.function_mut().replace(result, loaded);
            }
        }
        b.function_mut().remove(block, inst);
    }
    function.apply_replacements();
}

#[derive(Clone, Default)]
struct Variable {
    /// Its type, if some block reads it before it sets it. Only then can it need phis.
    live_in: Option<Type>,
    setters: Vec<Block>,
}

#[derive(Clone)]
struct Phi {
    variable: usize,
    result: Value,
    incoming: Vec<(Value, Block)>,
}

/// The variable that `inst` reaches, and the value if it sets it.
fn access(function: &Function, inst: Inst) -> Option<(usize, Option<Value>)> {
    let (opcode, operands) = (function.opcode(inst), function.operands(inst));
    let number = || u32::read(operands[operands.len() - 1]) as usize;
    (opcode == G_GET || opcode == G_SET).then(|| (number(), operands[0].value()))
}

/// Where each variable is set and read, by its number.
fn survey(function: &Function, flow: &FlowGraph) -> Vec<Variable> {
    let mut variables = Vec::<Variable>::new();
    for &block in flow.order() {
        for inst in function.insts(block) {
            let Some((number, set)) = access(function, inst) else { continue };
            variables.resize(variables.len().max(number + 1), Variable::default());
            let variable = &mut variables[number];
            match set {
                _ if variable.setters.last() == Some(&block) => {}
                Some(_) => variable.setters.push(block),
                None => variable.live_in = Some(function.ty(function.result(inst))),
            }
        }
    }
    variables
}

/// The dominance frontier of each block, unless they are too large together.
fn frontiers(function: &Function, flow: &FlowGraph) -> Option<Vec<Vec<Block>>> {
    let mut frontiers = vec![Vec::new(); function.block_count()];
    let mut steps = linear_budget(function);
    for &join in flow.order().iter().filter(|&&block| flow.predecessors(block).len() > 1) {
        for &from in flow.predecessors(join) {
            let mut runner = Some(from);
            while let Some(block) = runner
                && runner != flow.dominator(join)
                && frontiers[block.index()].last() != Some(&join)
            {
                steps = steps.checked_sub(1)?;
                frontiers[block.index()].push(join);
                runner = flow.dominator(block);
            }
        }
    }
    Some(frontiers)
}

/// The block, the variable and the type of each phi.
fn place_phis(
    function: &Function,
    flow: &FlowGraph,
    variables: &[Variable],
    mut budget: usize,
) -> Option<Vec<(Block, usize, Type)>> {
    let frontiers = frontiers(function, flow)?;
    let mut joins = Vec::new();
    let mut last_variable = vec![usize::MAX; frontiers.len()];
    for (number, variable) in variables.iter().enumerate() {
        let Some(ty) = variable.live_in else { continue };
        let mut pending = variable.setters.clone();
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block.index()] {
                if std::mem::replace(&mut last_variable[join.index()], number) != number {
                    budget = budget.checked_sub(flow.predecessors(join).len())?;
                    joins.push((join, number, ty));
                    pending.push(join);
                }
            }
        }
    }
    Some(joins)
}

/// Walks the dominator tree with the current value of each of `count` variables. It removes the gets and the sets, and
/// collects the incoming values of `phis`.
fn rename(b: &mut Builder, flow: &FlowGraph, count: usize, phis: &mut [Vec<Phi>]) {
    let mut children = vec![Vec::new(); phis.len()];
    for &block in flow.order() {
        if let Some(parent) = flow.dominator(block) {
            children[parent.index()].push(block);
        }
    }
    let mut current: Vec<Option<Value>> = vec![None; count];
    // Each change of `current` is logged with the old value, so that leaving a subtree can undo it.
    let mut log = Vec::<(usize, Option<Value>)>::new();
    // Each entry is a block, and the length that the log had when its parent was done.
    let mut stack = vec![(Function::ENTRY, 0)];
    while let Some((block, length)) = stack.pop() {
        for (variable, old) in log.drain(length..).rev() {
            current[variable] = old;
        }
        for phi in &phis[block.index()] {
            log.push((phi.variable, current[phi.variable]));
            current[phi.variable] = Some(phi.result);
        }
        for inst in b.function().insts(block).collect::<Vec<_>>() {
            let Some((variable, set)) = access(b.function(), inst) else { continue };
            b.function_mut().remove(block, inst);
            if set.is_some() {
                log.push((variable, current[variable]));
                current[variable] = set;
            } else {
                let result = b.function().result(inst);
                let value = current[variable].unwrap_or_else(|| b.undefined(b.ty(result)));
                b.function_mut().replace(result, value);
            }
        }
        for successor in flow.successors(block) {
            for phi in &mut phis[successor.index()] {
                let value = current[phi.variable].unwrap_or_else(|| b.undefined(b.ty(phi.result)));
                phi.incoming.push((value, block));
            }
        }
        stack.extend(children[block.index()].iter().map(|&child| (child, log.len())));
    }
}
