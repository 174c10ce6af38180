//! Stack maps for a collector that moves objects.
//!
//! Every call is a *safepoint*. A reference that outlives one is stored to a slot where it is defined, and loaded again
//! after each safepoint. The call gets the address of that slot as a [root](PassingFlags::ROOT). To every later pass the
//! slot has therefore escaped, and may change during the call, which is all that they need to know of collectors.
//!
//! A pointer that is computed from references is computed again after each safepoint, so it follows its object.

mod kinds;
mod liveness;

use crate::analysis::cfg::Cfg;
use crate::dsl::{Field, Properties};
use crate::generic::*;
use crate::optimize::edit::{instructions, redirect};
use crate::{Align, Attributes, Block, Builder, Error, Flags, Function, Operand, Passing, PassingFlags, Result, Value};
use kinds::Kind;
use liveness::Liveness;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// How many instructions computing pointers again may add to any function, and to each of its own.
const BASE_GROWTH: usize = 1 << 16;
const GROWTH_FACTOR: usize = 8;

pub(super) fn too_large(what: &str) -> Error {
    let error = Error::unsupported(format!("this function has references, and {what} pass their limit"));
    error.with_help("split the function")
}

pub(super) fn run(function: &mut Function, cfg: &mut Cfg) -> Result<()> {
    cfg.clear_unreachable(function);
    split_invoke_edges(function);
    cfg.compute(function);
    let order: Vec<Block> = cfg.post_order().iter().rev().copied().collect();
    let kinds = kinds::classify(function);
    function.properties -= Properties::MARKER;
    let kind = |value: Value| kinds.get(value.index()).copied().unwrap_or_default();
    if kinds.contains(&Kind::Derived) {
        recompute_derived(function, &order, |value| kind(value) == Kind::Derived)?;
    }
    let liveness = Liveness::new(function, cfg, &order, |value| matches!(kind(value), Kind::Reference | Kind::Merged))?;
    for (call, live) in &liveness.safepoints {
        if live.iter().any(|&value| kind(value) == Kind::Merged) {
            let error = Error::unsupported("a phi of pointers into objects outlives this call, which may move them");
            let help = "keep the reference and an offset in two variables, and add them where the pointer is used";
            return Err(error.at(function.location(*call)).with_help(help));
        }
    }
    let homes = assign_slots(function, &liveness);
    let home = |value: Value| homes.get(value.index()).copied().flatten();
    let ignores = |value| home(value).is_none();
    Refresher::new(function).run(function, &order, ignores, |b, _, value| {
        Ok(home(value).map_or(value, |slot| b.load(b.ty(value), slot, Align::of(b.ty(value)))))
    })?;
    store_at_definitions(function, home);
    for (call, live) in &liveness.safepoints {
        let roots = live.iter().filter_map(|&value| home(value));
        let roots = roots.map(|slot| Operand::Argument(slot, Passing::new(PassingFlags::ROOT)));
        let operands: Vec<Operand> = function.operands(*call).iter().copied().chain(roots).collect();
        function.set_operands(*call, &operands);
        function.set_flags(*call, function.flags(*call) - Flags::TAIL);
        function.attributes |= Attributes::STACK_MAPS;
    }
    Ok(())
}

/// Nothing can stand between an invoke and its call, so what has to follow the call gets a block on each edge.
fn split_invoke_edges(function: &mut Function) {
    for block in function.blocks().collect::<Vec<_>>() {
        let Some(last) = function.last(block).filter(|&last| function.opcode(last) == G_INVOKE) else { continue };
        let (normal, unwind) = G_INVOKE::operands(function, last, false);
        let mut b = Builder::new(function);
        b.before(block, last);
        let [to_unwind, to_normal] = [unwind, normal].map(|to| b.split_edge(block, to));
        redirect(function, block, |old| if old == normal { to_normal } else { to_unwind });
    }
    function.apply_splits();
}

/// Gives each use of a value one that was made since the last safepoint, and in the same block.
struct Refresher {
    /// The number of the current run of instructions that has no safepoint.
    stretch: u32,
    /// For each value, the last stretch that had it or a copy of it, and which that was.
    fresh: Vec<(u32, Value)>,
}

impl Refresher {
    fn new(function: &Function) -> Refresher {
        Refresher { stretch: 0, fresh: vec![(0, Value::default()); function.value_count()] }
    }

    fn current(&self, value: Value) -> Option<Value> {
        self.fresh.get(value.index()).filter(|own| own.0 == self.stretch).map(|own| own.1)
    }

    fn note(&mut self, value: Value, copy: Value) {
        if let Some(entry) = self.fresh.get_mut(value.index()) {
            *entry = (self.stretch, copy);
        }
    }

    /// `make` builds a fresh copy of any value that is not one which this `ignores`.
    fn run(
        mut self,
        function: &mut Function,
        order: &[Block],
        ignores: impl Fn(Value) -> bool,
        mut make: impl FnMut(&mut Builder, &mut Refresher, Value) -> Result<Value>,
    ) -> Result<()> {
        let phi_inputs = phi_inputs(function, order);
        let b = &mut Builder::new(function);
        for &block in order {
            self.stretch += 1;
            let mut next = b.function.first(block);
            while let Some(inst) = next {
                next = b.function.next(inst);
                b.before(block, inst);
                let own = if b.function.opcode(inst) == G_PHI { 0..0 } else { b.function.operand_range(inst) };
                let passed_on = if next.is_none() { &phi_inputs[block.index()][..] } else { &[] };
                for at in own.chain(passed_on.iter().copied()) {
                    let Some(value) = b.function.pool[at].value().filter(|&own| !ignores(own)) else { continue };
                    let copy = self.current(value).map_or_else(|| make(b, &mut self, value), Ok)?;
                    self.note(value, copy);
                    b.function.pool[at].map_values(|_| copy);
                }
                self.stretch += u32::from(b.function.opcode(inst) == G_CALL);
                for &result in b.function.results(inst) {
                    self.note(Value::read(result), Value::read(result));
                }
            }
        }
        Ok(())
    }
}

/// For each block, where the pool has the values that it gives to phis.
fn phi_inputs(function: &Function, order: &[Block]) -> Vec<Vec<usize>> {
    let mut inputs = vec![Vec::new(); function.block_count()];
    for phi in order.iter().flat_map(|&block| function.phis(block)) {
        for at in function.operand_range(phi).step_by(2) {
            inputs[Block::read(function.pool[at + 1]).index()].push(at);
        }
    }
    inputs
}

/// Repeats the computation of each derived value in every stretch that uses it.
fn recompute_derived(function: &mut Function, order: &[Block], is_derived: impl Fn(Value) -> bool) -> Result<()> {
    let limit = BASE_GROWTH + GROWTH_FACTOR * function.inst_count();
    // The walk puts copies in place of operands, and those must not be copied in turn.
    let original = function.clone();
    let recompute = |b: &mut Builder, refresher: &mut Refresher, value: Value| {
        let mut pending = vec![value];
        while let Some(inst) = pending.last().and_then(|&last| original.definition(last)) {
            let is_stale = |own: &Value| is_derived(*own) && refresher.current(*own).is_none();
            if let Some(stale) = original.operands(inst).iter().filter_map(|own| own.value()).find(is_stale) {
                pending.push(stale);
                continue;
            }
            let mut operands = original.operands(inst).to_vec();
            for operand in &mut operands {
                operand.map_values(|own| refresher.current(own).unwrap_or(own));
            }
            let result = original.result(inst);
            b.flags = original.flags(inst);
            let [copy] = b.build(original.opcode(inst), [original.ty(result)], &operands);
            refresher.note(result, copy);
            pending.pop();
        }
        if b.function.inst_count() > limit {
            return Err(too_large("the pointers that are computed again after its calls").at(b.location));
        }
        Ok(refresher.current(value).unwrap_or(value))
    };
    Refresher::new(function).run(function, order, |value| !is_derived(value), recompute)
}

/// The address of the slot of each reference that outlives a safepoint. Those that never live at once share one.
fn assign_slots(function: &mut Function, liveness: &Liveness) -> Vec<Option<Value>> {
    let mut homes = vec![None; function.value_count()];
    let mut kept: Vec<Value> = liveness.safepoints.iter().flat_map(|own| &own.1).copied().collect();
    kept.sort_unstable_by_key(|&value| (liveness.extent(value).start, value));
    kept.dedup();
    // The slots of each of the two sizes, with the position from which they are free.
    let mut slots: [BinaryHeap<Reverse<(u32, Value)>>; 2] = Default::default();
    let mut b = Builder::new(function);
    for value in kept {
        let (ty, extent) = (b.ty(value), liveness.extent(value));
        let slots = &mut slots[usize::from(ty.bits() == u64::BITS)];
        let is_free = slots.peek().is_some_and(|&Reverse((end, _))| end <= extent.start);
        let slot = is_free.then(|| slots.pop()).flatten().map_or_else(|| b.stack_slot(ty), |Reverse(free)| free.1);
        slots.push(Reverse((extent.end, slot)));
        homes[value.index()] = Some(slot);
    }
    homes
}

fn store_at_definitions(function: &mut Function, home: impl Fn(Value) -> Option<Value>) {
    let b = &mut Builder::new(function);
    let mut waiting: Vec<(Value, Value)> = Vec::new();
    for (block, inst) in instructions(b.function) {
        let opcode = b.function.opcode(inst);
        // These have to stay at the start of their blocks.
        if ![G_PHI, G_LANDINGPAD, G_STACK_LIMIT].contains(&opcode) {
            b.before(block, inst);
            if opcode == G_INVOKE {
                let (normal, _) = G_INVOKE::operands(b.function, inst, false);
                b.block = normal;
                b.before = b.function.first(normal);
            }
            for (value, slot) in waiting.drain(..) {
                b.store(value, slot, Align::of(b.ty(value)));
            }
        }
        let results = b.function.results(inst).iter().map(|&result| Value::read(result));
        waiting.extend(results.filter_map(|value| Some((value, home(value)?))));
    }
}
