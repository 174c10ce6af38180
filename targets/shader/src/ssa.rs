//! Numbered variables, which [`G_GET`] and [`G_SET`] reach, and the ways between them and SSA values.
//!
//! A pass that changes control flow turns the phis that it disturbs into variables, calls [`Variables::repair`] when
//! it is done, and gets phis back from [`to_phis`].

use crate::opcodes::*;
use crate::{growth, instructions};
use gisel::dsl::Field;
use gisel::generic::G_PHI;
use gisel::*;
use rustc_hash::FxHashMap;

/// Hands out the numbers of one function's variables.
#[derive(Default)]
pub struct Variables(u32);

impl Variables {
    /// A new variable.
    pub fn fresh(&mut self) -> u32 {
        self.0 += 1;
        self.0 - 1
    }

    /// Passes each value through a variable to the uses that its definition no longer dominates.
    pub fn repair(&mut self, function: &mut Function) {
        let (flow, all) = (FlowGraph::new(function), instructions(function));
        let mut homes = vec![None; function.value_count()];
        for &(block, inst) in &all {
            function.results(inst).iter().for_each(|&result| homes[Value::read(result).index()] = Some(block));
        }
        let mut variables = FxHashMap::default();
        for (block, inst) in all {
            let (mut operands, is_phi) = (function.operands(inst).to_vec(), function.opcode(inst) == G_PHI);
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
                    b.reopen(user)
                } else {
                    b.before(block, inst)
                }
                operands[at].map_values(|value| b.get(b.ty(value), variable));
            }
            if operands != function.operands(inst) {
                function.set_operands(inst, &operands);
            }
        }
    }
}

/// Turns each phi of `block` into the `variable` for its type, which is set in the `setter` for each predecessor.
pub fn demote_phis(
    function: &mut Function,
    block: Block,
    mut variable: impl FnMut(Type) -> u32,
    setter: impl Fn(Block) -> Block,
) {
    for phi in function.phis(block).collect::<Vec<_>>() {
        let (result, incoming) = (function.result(phi), function.operands(phi).to_vec());
        let (variable, mut b) = (variable(function.ty(result)), Builder::new(function));
        b.before(block, phi);
        b.push(G_GET, &[result.into()], &[u32::operand(variable)]);
        b.function_mut().remove(block, phi);
        for pair in incoming.chunks(2) {
            b.reopen(setter(Block::read(pair[1])));
            b.set(Value::read(pair[0]), variable);
        }
    }
}

#[derive(Clone, Default)]
struct Variable {
    /// Its type, if some block reads it before it sets it. Only then can it need phis.
    crossing: Option<Type>,
    setters: Vec<Block>,
}

/// Replaces every variable by values and phis, unless the phis would have more than `budget` operands. Tells whether it did.
pub fn to_phis(function: &mut Function, budget: usize) -> bool {
    let (flow, mut variables) = (FlowGraph::new(function), Vec::<Variable>::new());
    for &block in flow.order() {
        for inst in function.insts(block) {
            let Some((number, set)) = access(function, inst) else { continue };
            variables.resize(variables.len().max(number + 1), Variable::default());
            let variable = &mut variables[number];
            match set {
                _ if variable.setters.last() == Some(&block) => {}
                Some(_) => variable.setters.push(block),
                None => variable.crossing = Some(function.ty(function.result(inst))),
            }
        }
    }
    let Some(joins) = place_phis(function, &flow, &variables, budget) else { return false };
    let mut phis = vec![Vec::<(usize, Value, Vec<_>)>::new(); function.block_count()];
    let mut b = Builder::new(function);
    for (block, number, ty) in joins {
        b.function().first(block).inspect(|&first| b.before(block, first));
        phis[block.index()].push((number, b.phi(ty, &[]), Vec::new()));
    }
    let mut children = vec![Vec::new(); phis.len()];
    flow.order()
        .iter()
        .for_each(|&block| _ = flow.dominator(block).inspect(|parent| children[parent.index()].push(block)));

    // Each entry of the stack is a block, and the length that the log of changes had when its parent was done.
    let (mut current, mut log) = (vec![None; variables.len()], Vec::<(usize, Option<Value>)>::new());
    let mut stack = vec![(Function::ENTRY, 0)];
    while let Some((block, length)) = stack.pop() {
        log.drain(length..).rev().for_each(|(number, old)| current[number] = old);
        phis[block.index()].iter().for_each(|&(number, phi, _)| log.push((number, current[number].replace(phi))));
        for inst in b.function().insts(block).collect::<Vec<_>>() {
            let Some((number, set)) = access(b.function(), inst) else { continue };
            b.function_mut().remove(block, inst);
            if let Some(value) = set {
                log.push((number, current[number].replace(value)));
            } else {
                let result = b.function().result(inst);
                let value = current[number].unwrap_or_else(|| b.undefined(b.ty(result)));
                b.function_mut().replace(result, value);
            }
        }
        for successor in flow.successors(block) {
            for (number, phi, incoming) in &mut phis[successor.index()] {
                incoming.push((current[*number].unwrap_or_else(|| b.undefined(b.ty(*phi))), block));
            }
        }
        stack.extend(children[block.index()].iter().map(|&child| (child, log.len())));
    }
    phis.iter().flatten().for_each(|(_, phi, incoming)| b.set_incoming(*phi, incoming));
    function.apply_replacements();
    true
}

/// Replaces every variable by values and phis, whose number can be quadratic.
pub(crate) fn to_phis_within_limit(function: &mut Function) -> Result<()> {
    let fits = to_phis(function, growth::budget(function));
    if fits { Ok(()) } else { Err(growth::too_large("joining the values of variables where branches meet")) }
}

/// The variable that `inst` reaches, and the value if it sets it.
fn access(function: &Function, inst: Inst) -> Option<(usize, Option<Value>)> {
    let (opcode, operands) = (function.opcode(inst), function.operands(inst));
    let number = || u32::read(operands[operands.len() - 1]) as usize;
    (opcode == G_GET || opcode == G_SET).then(|| (number(), operands[0].value()))
}

/// The iterated dominance frontier of each variable's setters.
fn place_phis(
    function: &Function,
    flow: &FlowGraph,
    variables: &[Variable],
    mut budget: usize,
) -> Option<Vec<(Block, usize, Type)>> {
    let (mut frontiers, mut steps) = (vec![Vec::new(); function.block_count()], growth::budget(function));
    for &join in flow.order().iter().filter(|&&block| flow.predecessors(block).len() > 1) {
        for &from in flow.predecessors(join) {
            let mut runner = Some(from);
            while let Some(block) =
                runner.filter(|&block| runner != flow.dominator(join) && frontiers[block.index()].last() != Some(&join))
            {
                steps = steps.checked_sub(1)?;
                frontiers[block.index()].push(join);
                runner = flow.dominator(block);
            }
        }
    }
    let (mut joins, mut marks) = (Vec::new(), vec![usize::MAX; frontiers.len()]);
    for (number, variable) in variables.iter().enumerate() {
        let Some(ty) = variable.crossing else { continue };
        let mut pending = variable.setters.clone();
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block.index()] {
                if std::mem::replace(&mut marks[join.index()], number) != number {
                    budget = budget.checked_sub(flow.predecessors(join).len())?;
                    joins.push((join, number, ty));
                    pending.push(join);
                }
            }
        }
    }
    Some(joins)
}
