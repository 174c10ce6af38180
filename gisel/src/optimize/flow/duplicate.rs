//! Copies of blocks within a function, and the repair of SSA form afterwards.
//!
//! Each value of a copied block becomes the [variable](crate::optimize::ssa) with its own number. The original and each
//! copy set it, and its uses in other blocks get it.

use crate::dsl::{Field, Properties};
use crate::generic::{G_PHI, G_STORE, G_TRAP_IF};
use crate::lists::Few;
use crate::optimize::edit::incoming;
use crate::optimize::fold::Folder;
use crate::optimize::ssa::{self, Construction, Unset};
use crate::{Block, Builder, Flags, FlowGraph, Function, Inst, Operand, Type, Value};

/// How many operands the copies of one pass may write or search: for any function, and for each value besides.
const BASE_FUEL: usize = 4096;
const FUEL_PER_VALUE: usize = 8;

#[derive(Default)]
pub struct Duplicator {
    /// What stands for each value in the copy that is being made.
    copies: Vec<Option<Value>>,
    /// The block of each value that has a copy.
    homes: Vec<Option<Block>>,
    /// The values that have one.
    copied: Vec<Value>,
    fuel: usize,
    folded: Vec<Value>,
    construction: Construction,
}

/// Whether `inst`, which is no terminator, may be in a function twice.
pub fn may_copy(function: &Function, inst: Inst) -> bool {
    let opcode = function.opcode(inst);
    let is_plain_effect = (opcode == G_STORE || opcode == G_TRAP_IF) && !function.flags(inst).contains(Flags::VOLATILE);
    is_plain_effect
        || !function.has_effects(inst) && function.defined_values(inst).all(|own| function.ty(own) != Type::TOKEN)
}

impl Duplicator {
    pub fn start(&mut self, function: &Function) {
        self.copies.clear();
        self.homes.clear();
        self.copied.clear();
        self.fuel = BASE_FUEL + FUEL_PER_VALUE * function.value_count();
    }

    /// Takes `steps` from what the pass may still do, if there is that much.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.fuel.checked_sub(steps).inspect(|&rest| self.fuel = rest).is_some()
    }

    pub fn copy_of(&self, value: Value) -> Value {
        self.copies.get(value.index()).copied().flatten().unwrap_or(value)
    }

    /// Makes `new` stand for `old`, which `home` defines, from where `b` stands on.
    pub fn bind(&mut self, b: &mut Builder, home: Block, old: Value, new: Value) {
        if old.index() >= self.homes.len() {
            self.homes.resize(b.function.value_count(), None);
            self.copies.resize(b.function.value_count(), None);
        }
        if self.homes[old.index()].replace(home).is_none() {
            self.copied.push(old);
        }
        self.copies[old.index()] = Some(new);
        b.set(new, old.0);
    }

    /// Ends the copy of `block`.
    pub fn unbind(&mut self, function: &Function, block: Block) {
        for value in function.insts(block).flat_map(|inst| function.defined_values(inst)) {
            self.copies[value.index()] = None;
        }
    }

    /// Copies `inst` to where `b` stands. Its results are new values, and are not bound.
    pub fn copy(&self, b: &mut Builder, inst: Inst) -> Inst {
        let mut operands: Few<Operand> = b.function.operands(inst).into();
        operands.iter_mut().for_each(|operand| operand.map_values(|value| self.copy_of(value)));
        let mut results: Few<Operand> = b.function.results(inst).into();
        results.iter_mut().for_each(|result| result.map_values(|value| b.function.add_value(b.function.ty(value))));
        b.location = b.function.location(inst);
        b.flags = b.function.flags(inst);
        let copy = b.push(b.function.opcode(inst), &results, &operands);
        b.flags = Flags::empty();
        copy
    }

    /// Copies, folds and binds what lies between the phis and the terminator of `block`.
    pub fn copy_body(&mut self, b: &mut Builder, folder: &mut Folder, block: Block) {
        let mut next = b.function.first_after_phis(block);
        while let Some(inst) = next.filter(|&inst| !b.function.opcode(inst).is(Properties::TERMINATOR)) {
            next = b.function.next(inst);
            let copy = self.copy(b, inst);
            let mut results = std::mem::take(&mut self.folded);
            match folder.fold(b, copy, &mut results) {
                Some(()) => b.function.remove(b.block, copy),
                None => results.extend(b.function.defined_values(copy)),
            }
            for (at, new) in b.function.result_range(inst).zip(results.drain(..)) {
                self.bind(b, block, Value::read(b.function.pool[at]), new);
            }
            self.folded = results;
        }
    }

    /// Gives each phi of `to` what it gets from `original` for `copy` too.
    pub fn add_edge(&self, function: &mut Function, original: Block, copy: Block, to: Block) {
        for phi in function.phis(to).collect::<Few<_>>() {
            let (value, _) = incoming(function, phi).find(|own| own.1 == original).unwrap_or_default();
            let mut operands: Few<Operand> = function.operands(phi).into();
            operands.extend([self.copy_of(value).into(), Operand::Block(copy)]);
            function.set_operands(phi, &operands);
        }
    }

    /// Leads each use of a copied value to the definition that reaches it. `flow` is up to date.
    pub fn repair(&mut self, function: &mut Function, flow: &FlowGraph) {
        self.forget_watched(function);
        let mut b = Builder::new(function);
        for &value in &self.copied {
            if let Some(home) = self.homes[value.index()].filter(|&home| flow.position(home).is_some()) {
                b.reopen(home);
                b.set(value, value.0);
            }
        }
        for &block in flow.order() {
            let mut next = b.function.first(block);
            while let Some(inst) = next {
                next = b.function.next(inst);
                self.get_operands(&mut b, block, inst);
            }
        }
        let budget = ssa::linear_budget(function);
        if !self.construction.run(function, &flow.cfg, &flow.dominators, budget, Unset::Undefined).unwrap_or(false) {
            self.construction.spill(function);
        }
        function.properties -= Properties::VARIABLE;
    }

    #[inline]
    fn get_operands(&self, b: &mut Builder, block: Block, inst: Inst) {
        let is_phi = b.function.opcode(inst) == G_PHI;
        for at in b.function.operand_range(inst) {
            let Some(value) = b.function.pool[at].value() else { continue };
            let Some(&Some(home)) = self.homes.get(value.index()) else { continue };
            let user = if is_phi { Block::read(b.function.pool[at + 1]) } else { block };
            if user == home {
                continue;
            } else if is_phi {
                b.reopen(user);
            } else {
                b.before(block, inst);
            }
            let got = b.get(b.ty(value), value.0);
            b.function.pool[at].map_values(|_| got);
        }
    }

    /// A debugger would take the original for the value on the paths through a copy too.
    fn forget_watched(&self, function: &mut Function) {
        let Some(mut body) = function.debug.take() else { return };
        let is_copied = |value: Value| self.homes.get(function.resolve(value).index()).is_some_and(Option::is_some);
        for watched in &mut body.watched {
            watched.operand.take_if(|operand| operand.value().is_some_and(is_copied));
        }
        function.debug = Some(body);
    }
}

/// How many operands the phis of `block` have.
pub fn phi_size(function: &Function, block: Block) -> usize {
    function.phis(block).map(|phi| function.operands(phi).len()).sum()
}
