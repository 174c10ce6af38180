//! Pruned SSA form, on flat arrays that are kept from function to function.
//!
//! A variable may need a phi in the iterated dominance frontier of the blocks that set it, if some block reads it before
//! it sets it. Those are only *candidates*. A walk down the dominator tree then finds what reaches each get and each
//! candidate, and a candidate becomes a phi only if a get needs it.

use super::{access, linear_budget};
use crate::analysis::cfg::Cfg;
use crate::analysis::dominators::Dominators;
use crate::generic::G_PHI;
use crate::{Block, Builder, Error, Function, Inst, Operand, Result, Type, Value};
use rustc_hash::FxHashMap;

const NONE: u32 = u32::MAX;

/// What a variable is before it is set.
#[derive(Clone, Copy)]
pub enum Unset {
    Undefined,
    Zero,
}

/// Many lists in one vector. Each gives its items in the opposite order to that in which they were added.
struct Lists<T> {
    heads: Vec<u32>,
    items: Vec<(T, u32)>,
}

impl<T> Default for Lists<T> {
    fn default() -> Lists<T> {
        Lists { heads: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy> Lists<T> {
    fn reset(&mut self, count: usize) {
        self.heads.clear();
        self.heads.resize(count, NONE);
        self.items.clear();
    }

    #[inline]
    fn add(&mut self, list: usize, item: T) {
        let next = std::mem::replace(&mut self.heads[list], self.items.len() as u32);
        self.items.push((item, next));
    }

    #[inline]
    fn of(&self, list: usize) -> impl Iterator<Item = T> {
        let first = self.items.get(self.heads[list] as usize);
        std::iter::successors(first, |own| self.items.get(own.1 as usize)).map(|own| own.0)
    }
}

#[derive(Clone, Copy)]
enum Reaching {
    Nothing,
    Value(Value),
    Candidate(u32),
}

struct Variable {
    ty: Type,
    /// Whether some block reads it before it sets it.
    is_live_in: bool,
    current: Reaching,
}

#[derive(Clone, Copy)]
struct Access {
    block: Block,
    inst: Inst,
    variable: u32,
    set: Option<Value>,
}

struct Candidate {
    block: Block,
    variable: u32,
    /// Its result, once something needs it.
    result: Option<Value>,
}

#[derive(Default)]
pub struct Construction {
    /// The reachable blocks in the preorder of the dominator tree.
    order: Vec<Block>,
    /// The index in `variables` of each number.
    indices: FxHashMap<u32, u32>,
    variables: Vec<Variable>,
    /// The gets and the sets, in the order of the blocks.
    accesses: Vec<Access>,
    setters: Lists<Block>,
    predecessors: Lists<Block>,
    frontiers: Lists<Block>,
    /// For each block, the last variable that got a candidate there.
    marks: Vec<u32>,
    pending: Vec<Block>,
    candidates: Vec<Candidate>,
    candidates_at: Lists<u32>,
    /// What reaches each candidate from each predecessor.
    inputs: Lists<(Reaching, Block)>,
    /// The changes of what is current, each with its block and the old state, so that leaving a subtree can undo them.
    log: Vec<(Block, u32, Reaching)>,
    /// The candidates that have results, and no phis yet.
    needed: Vec<u32>,
    operands: Vec<Operand>,
}

impl Construction {
    /// Does what [`to_phis`](super::to_phis) does. It fails if a variable has two types.
    pub fn run(
        &mut self,
        function: &mut Function,
        cfg: &Cfg,
        dominators: &Dominators,
        budget: usize,
        unset: Unset,
    ) -> Result<bool> {
        self.start(dominators);
        self.survey(function)?;
        Ok(self.finish(function, cfg, dominators, budget, unset))
    }

    /// Forgets all variables. A pass that knows its own accesses goes on with [`Construction::declare`].
    pub fn start(&mut self, dominators: &Dominators) {
        dominators.preorder(&mut self.order);
        self.variables.clear();
        self.accesses.clear();
        self.setters.reset(0);
    }

    /// A new variable.
    #[inline]
    pub fn declare(&mut self, ty: Type) -> u32 {
        self.variables.push(Variable { ty, is_live_in: false, current: Reaching::Nothing });
        self.setters.heads.push(NONE);
        self.variables.len() as u32 - 1
    }

    /// Makes `inst` a set of `variable`, or without a value to `set` a get, whatever its opcode. The accesses come in the
    /// preorder of the dominator tree.
    #[inline]
    pub fn note(&mut self, block: Block, inst: Inst, variable: u32, set: Option<Value>) {
        match set {
            _ if self.setters.of(variable as usize).next() == Some(block) => {}
            Some(_) => self.setters.add(variable as usize, block),
            None => self.variables[variable as usize].is_live_in = true,
        }
        self.accesses.push(Access { block, inst, variable, set });
    }

    /// Replaces the accesses by values and phis, unless those would exceed the `budget`.
    pub fn finish(
        &mut self,
        function: &mut Function,
        cfg: &Cfg,
        dominators: &Dominators,
        budget: usize,
        unset: Unset,
    ) -> bool {
        if self.find_frontiers(function, cfg, dominators).and_then(|()| self.place_candidates(cfg, budget)).is_none() {
            return false;
        }
        let b = &mut Builder::new(function);
        self.rename(b, cfg, dominators, unset);
        self.build_phis(b, unset);
        if self.accesses.iter().any(|access| access.set.is_none()) {
            function.apply_replacements();
        }
        true
    }

    /// Keeps each variable in a slot of its own, in place of [`Construction::finish`].
    pub fn spill(&self, function: &mut Function) {
        let mut b = Builder::new(function);
        let addresses: Vec<Value> = self.variables.iter().map(|own| b.stack_slot(own.ty)).collect();
        for &Access { block, inst, variable, set } in &self.accesses {
            super::access_slot(&mut b, block, inst, addresses[variable as usize], set);
        }
        function.apply_replacements();
    }

    /// Each value that a variable has got, with its block, and with its set unless it is a phi.
    pub fn assignments(&self) -> impl Iterator<Item = (u32, Value, Block, Option<Inst>)> {
        let phis = self.candidates.iter().filter_map(|own| Some((own.variable, own.result?, own.block, None)));
        phis.chain(self.accesses.iter().filter_map(|own| Some((own.variable, own.set?, own.block, Some(own.inst)))))
    }

    fn survey(&mut self, function: &Function) -> Result<()> {
        let mut indices = std::mem::take(&mut self.indices);
        indices.clear();
        for at in 0..self.order.len() {
            let block = self.order[at];
            for inst in function.insts(block) {
                let Some((number, set)) = access(function, inst) else { continue };
                let ty = function.ty(set.unwrap_or_else(|| function.result(inst)));
                let variable = *indices.entry(number).or_insert_with(|| self.declare(ty));
                let known = self.variables[variable as usize].ty;
                if known != ty {
                    let message = format!("the variable {number} has both the types {known} and {ty}");
                    return Err(Error::invalid(message).at(function.location(inst)));
                }
                self.note(block, inst, variable, set);
            }
        }
        self.indices = indices;
        Ok(())
    }

    /// Gives nothing if they are too large together.
    fn find_frontiers(&mut self, function: &Function, cfg: &Cfg, dominators: &Dominators) -> Option<()> {
        self.predecessors.reset(cfg.block_count());
        self.frontiers.reset(cfg.block_count());
        for &block in &self.order {
            cfg.successors(block).for_each(|successor| self.predecessors.add(successor.index(), block));
        }
        let mut steps = linear_budget(function);
        for &join in &self.order {
            let parent = dominators.parent(join);
            for mut runner in self.predecessors.of(join.index()) {
                while Some(runner) != parent && self.frontiers.of(runner.index()).next() != Some(join) {
                    steps = steps.checked_sub(1)?;
                    self.frontiers.add(runner.index(), join);
                    runner = dominators.parent(runner)?;
                }
            }
        }
        Some(())
    }

    /// Gives nothing if the candidates have more than `budget` inputs.
    fn place_candidates(&mut self, cfg: &Cfg, mut budget: usize) -> Option<()> {
        self.candidates.clear();
        self.candidates_at.reset(cfg.block_count());
        self.marks.clear();
        self.marks.resize(cfg.block_count(), NONE);
        for (variable, _) in (0..).zip(&self.variables).filter(|own| own.1.is_live_in) {
            self.pending.clear();
            self.pending.extend(self.setters.of(variable as usize));
            while let Some(block) = self.pending.pop() {
                for join in self.frontiers.of(block.index()) {
                    if std::mem::replace(&mut self.marks[join.index()], variable) != variable {
                        budget = budget.checked_sub(self.predecessors.of(join.index()).count())?;
                        self.candidates_at.add(join.index(), self.candidates.len() as u32);
                        self.candidates.push(Candidate { block: join, variable, result: None });
                        self.pending.push(join);
                    }
                }
            }
        }
        Some(())
    }

    /// Removes the gets and the sets, and finds the inputs of the candidates.
    fn rename(&mut self, b: &mut Builder, cfg: &Cfg, dominators: &Dominators, unset: Unset) {
        self.inputs.reset(self.candidates.len());
        self.log.clear();
        let mut next_access = 0;
        for at in 0..self.order.len() {
            let block = self.order[at];
            while let Some((_, variable, old)) = self.log.pop_if(|own| !dominators.dominates(own.0, block)) {
                self.variables[variable as usize].current = old;
            }
            let (variables, log) = (&mut self.variables, &mut self.log);
            for candidate in self.candidates_at.of(block.index()) {
                let variable = self.candidates[candidate as usize].variable;
                let old = std::mem::replace(&mut variables[variable as usize].current, Reaching::Candidate(candidate));
                log.push((block, variable, old));
            }
            while let Some(&access) = self.accesses.get(next_access).filter(|own| own.block == block) {
                next_access += 1;
                self.remove_access(b, access, unset);
            }
            for candidate in cfg.successors(block).flat_map(|successor| self.candidates_at.of(successor.index())) {
                let variable = self.candidates[candidate as usize].variable;
                self.inputs.add(candidate as usize, (self.variables[variable as usize].current, block));
            }
        }
    }

    #[inline]
    fn remove_access(&mut self, b: &mut Builder, Access { block, inst, variable, set }: Access, unset: Unset) {
        let Variable { ty, current, .. } = self.variables[variable as usize];
        b.function.remove(block, inst);
        if let Some(value) = set {
            self.log.push((block, variable, current));
            self.variables[variable as usize].current = Reaching::Value(value);
        } else {
            let value = self.value_of(b, current, ty, unset);
            b.function.replace(b.function.result(inst), value);
        }
    }

    #[inline]
    fn value_of(&mut self, b: &mut Builder, reaching: Reaching, ty: Type, unset: Unset) -> Value {
        match (reaching, unset) {
            (Reaching::Value(value), _) => value,
            (Reaching::Nothing, Unset::Undefined) => b.undefined(ty),
            (Reaching::Nothing, Unset::Zero) => b.int(ty, 0),
            (Reaching::Candidate(index), _) => *self.candidates[index as usize].result.get_or_insert_with(|| {
                self.needed.push(index);
                b.function.add_value(ty)
            }),
        }
    }

    fn build_phis(&mut self, b: &mut Builder, unset: Unset) {
        let inputs = std::mem::take(&mut self.inputs);
        while let Some(index) = self.needed.pop() {
            let Candidate { block, variable, result } = self.candidates[index as usize];
            let ty = self.variables[variable as usize].ty;
            self.operands.clear();
            for (reaching, from) in inputs.of(index as usize) {
                let value = self.value_of(b, reaching, ty, unset);
                self.operands.extend([Operand::Block(from), value.into()]);
            }
            self.operands.reverse();
            if let Some((first, result)) = b.function.first(block).zip(result) {
                b.before(block, first);
                b.push(G_PHI, &[result.into()], &self.operands);
            }
        }
        self.inputs = inputs;
    }
}
