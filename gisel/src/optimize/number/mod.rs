//! Value numbering: one walk down the dominator tree that makes each instruction as simple as it can.
//!
//! An instruction is folded or rewritten by the [combiner](super::combine)'s rules, decided by the [`facts`] that hold
//! where it stands, or replaced by an equal one that dominates it. A [load](loads) takes the value that memory is known
//! to hold. A branch that is decided becomes a jump at once, so the phis behind it see only the edges that are left.

mod branches;
mod facts;
mod lanes;
mod loads;
mod ranges;
mod table;

use super::combine::{Combiner, Repertoire};
use super::edit::incoming;
use super::fold::Folder;
use super::last;
use super::log::{self, Deed, deed};
use super::passes::Context;
use crate::analysis::memory::Aliases;
use crate::dsl::{Field, Properties};
use crate::generic::*;
use crate::lists::{Few, refill};
use crate::{Block, FlowGraph, Function, Inst, Module, Passes, Type, Value};

pub(super) use ranges::holds;

/// What is known of the edges that leave a block.
#[derive(Clone, Copy, PartialEq)]
enum Exits {
    All,
    Only(Block),
    /// The block never runs.
    None,
}

#[derive(Default)]
pub(super) struct State {
    table: table::Table,
    facts: facts::Facts,
    memory: loads::Memory,
    exits: Vec<Exits>,
}

struct Walk<'a> {
    combiner: Combiner<'a>,
    state: &'a mut State,
    module: &'a Module,
    flow: &'a FlowGraph,
    aliases: &'a Aliases,
    passes: Passes,
    block: Block,
    has_changed_edges: bool,
}

impl State {
    /// Tells whether it has changed an edge, which leaves `flow` and the phis out of date.
    pub fn run(
        &mut self,
        function: &mut Function,
        context: &mut Context,
        flow: &FlowGraph,
        aliases: &Aliases,
        folder: &mut Folder,
    ) -> bool {
        let &mut Context { module, tables, passes, ref mut log } = context;
        self.table.clear(function);
        self.table.share_floating(function, 0);
        self.facts.clear(function);
        self.memory.index(function, flow);
        refill(&mut self.exits, function.block_count(), Exits::All);
        let combiner = Combiner::new(function, tables, Repertoire::Early, folder, log.0.as_mut());
        let mut walk = Walk {
            combiner,
            state: self,
            module,
            flow,
            aliases,
            passes,
            block: Function::ENTRY,
            has_changed_edges: false,
        };
        for &block in flow.preorder() {
            walk.block(block);
        }
        let has_changed_edges = walk.has_changed_edges;
        // Every other instruction has been visited after all that it uses.
        for &block in flow.order().iter().filter(|&&block| flow.starts_cycle(block)) {
            function.phis(block).collect::<Few<_>>().into_iter().for_each(|phi| function.resolve_operands(phi));
        }
        has_changed_edges
    }

    fn is_live(&self, from: Block, to: Block) -> bool {
        matches!(self.exits[from.index()], Exits::All) || self.exits[from.index()] == Exits::Only(to)
    }
}

impl Walk<'_> {
    #[inline]
    fn function(&mut self) -> &mut Function {
        self.combiner.builder.function
    }

    fn block(&mut self, block: Block) {
        let Walk { flow, state, .. } = self;
        let mut entries =
            flow.predecessors(block).iter().filter(|&&from| state.is_live(from, block) && !flow.dominates(block, from));
        if block != Function::ENTRY && entries.next().is_none() {
            state.exits[block.index()] = Exits::None;
            return;
        }
        self.block = block;
        let mut live = flow.predecessors(block).iter().filter(|&&from| state.is_live(from, block));
        if let (Some(&only), None) = (live.next(), live.next())
            && flow.position(only) < flow.position(block)
        {
            state.facts.enter(self.combiner.builder.function, flow, only, block);
        }
        state.memory.enter();
        let mut done = None;
        while let Some(inst) = self.function().after(block, done) {
            let first = self.function().inst_count();
            self.function().resolve_operands(inst);
            if self.replaces(inst) {
                self.state.table.share_floating(self.combiner.builder.function, first);
            } else {
                done = Some(inst);
            }
        }
    }

    /// Tells whether `inst` is gone. What has taken its place is then the next to be visited.
    #[inline]
    fn replaces(&mut self, inst: Inst) -> bool {
        let numbers = self.passes.contains(Passes::NUMBER);
        let function = &*self.combiner.builder.function;
        let opcode = function.opcode(inst);
        if opcode.is(Properties::TERMINATOR) {
            numbers && self.simplify_branch(inst)
        } else if function.has_effects(inst) {
            self.pass_effect(inst)
        } else if opcode.is(Properties::READS) {
            opcode == G_LOAD && self.passes.contains(Passes::FORWARD) && self.forward_load(inst)
        } else if opcode == G_PHI {
            numbers && (self.simplify_phi(inst) || self.reuse(inst))
        } else {
            numbers && (self.combiner.rewrite(self.block, inst) || self.decide(inst) || self.reuse(inst))
        }
    }

    fn pass_effect(&mut self, inst: Inst) -> bool {
        let function = &*self.combiner.builder.function;
        if function.opcode(inst) == G_TRAP_IF && self.passes.contains(Passes::NUMBER) {
            let condition = Value::read(function.operands(inst)[0]);
            if self.state.facts.truth(function, self.flow, self.block, condition) == Some(false) {
                return self.remove(inst, deed!(NUMBER, "its condition never holds here"));
            }
            self.state.facts.assume(function, self.flow, self.block, condition, false);
        }
        self.pass_write(inst)
    }

    fn simplify_phi(&mut self, phi: Inst) -> bool {
        let function = &*self.combiner.builder.function;
        let live = incoming(function, phi).filter(|&(_, from)| self.state.is_live(from, self.block));
        let only = only_value(function, phi, live.map(|own| own.0));
        only.is_some_and(|value| self.replace(phi, value, deed!(NUMBER, "it has only one value")))
    }

    /// Replaces `inst` if what is known of its operands here gives its result.
    #[inline]
    fn decide(&mut self, inst: Inst) -> bool {
        let Walk { module, flow, block, .. } = *self;
        let (b, facts) = (&mut self.combiner.builder, &mut self.state.facts);
        let opcode = b.function.opcode(inst);
        let value = if opcode == G_ICMP {
            let (predicate, x, y) = G_ICMP::operands(b.function, inst, false);
            let outcome = facts.compare(b.function, flow, block, predicate, x, y);
            outcome
                .or_else(|| facts::compare_with_null(module, b.function, predicate, x, y))
                .map(|holds| b.int(Type::I1, holds.into()))
        } else if opcode == G_SELECT {
            let (condition, yes, no) = G_SELECT::operands(b.function, inst, false);
            facts.truth(b.function, flow, block, condition).map(|holds| if holds { yes } else { no })
        } else if opcode.is(Properties::QUERY) {
            last::answer(module, b, inst)
        } else if lanes::concerns(opcode) {
            lanes::simplify(b, inst)
        } else {
            None
        };
        value.is_some_and(|value| self.replace(inst, value, deed!(NUMBER, "what is known here decides it")))
    }

    #[inline]
    fn reuse(&mut self, inst: Inst) -> bool {
        let function = &mut *self.combiner.builder.function;
        let Some(earlier) = self.state.table.find_or_add(function, self.flow, self.block, inst) else { return false };
        function.set_flags(earlier, function.flags(earlier) & function.flags(inst));
        table::replace_results(function, inst, earlier);
        self.remove(inst, deed!(NUMBER, "an equal instruction dominates it"))
    }

    fn replace(&mut self, inst: Inst, value: Value, deed: Deed) -> bool {
        let result = self.function().result(inst);
        self.function().replace(result, value);
        self.remove(inst, deed)
    }

    fn remove(&mut self, inst: Inst, deed: Deed) -> bool {
        let first = self.function().inst_count();
        self.give_way(inst, deed, first)
    }

    /// Removes `inst`, in whose place the instructions from number `first` on have been made.
    fn give_way(&mut self, inst: Inst, deed: Deed, first: usize) -> bool {
        let function = &mut *self.combiner.builder.function;
        function.remove(self.block, inst);
        log::note(self.combiner.trace.as_deref_mut(), function, inst, deed, first);
        true
    }
}

/// The one of the `values` of `phi` that it always has. An undefined one may be any constant.
fn only_value(function: &Function, phi: Inst, values: impl Iterator<Item = Value>) -> Option<Value> {
    let result = function.result(phi);
    let (mut only, mut undefined) = (None, None);
    for value in values.map(|value| function.resolve(value)).filter(|&value| value != result) {
        if function.is_undefined(value) {
            undefined = Some(value);
        } else if only.replace(value).is_some_and(|other| other != value) {
            return None;
        }
    }
    match (only, undefined) {
        (Some(value), Some(_)) => function.floating(value).map(|_| value),
        _ => only.or(undefined),
    }
}

/// Removes the phis that have turned out to have one value, now that their loops have been walked. Tells whether any has.
pub(super) fn remove_trivial_phis(function: &mut Function, context: &mut Context, flow: &FlowGraph) -> bool {
    let mut has_removed = false;
    for &block in
        flow.order().iter().filter(|&&block| context.passes.contains(Passes::NUMBER) && flow.starts_cycle(block))
    {
        let mut next = function.first(block);
        while let Some(phi) = next.filter(|&inst| function.opcode(inst) == G_PHI) {
            next = function.next(phi);
            if let Some(value) = only_value(function, phi, function.used_values(phi)) {
                function.replace(function.result(phi), value);
                function.remove(block, phi);
                context.log.note(function, phi, deed!(NUMBER, "its loop never changes it"));
                has_removed = true;
            }
        }
    }
    if has_removed {
        function.apply_replacements();
    }
    has_removed
}
