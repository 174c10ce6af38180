//! Vectors that a block computes twice, or that a loop of one block computes in every round.

use super::pure_vector;
use crate::dsl::Field;
use crate::generic::{G_CALL, G_XOR};
use crate::optimize::edit::incoming;
use crate::{Block, Function, Inst, Operand, Value};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};

/// Past this many other vectors, one is cheaper to compute again than to keep.
const MAX_DISTANCE: usize = 64;

#[derive(Default)]
pub(super) struct Repeats {
    /// The latest instruction with each hash, and its position.
    known: FxHashMap<u64, (Inst, usize)>,
    /// Positions count the vectors, and leap at each block and each call.
    position: usize,
    /// For each value, the loop that defines it, once [`Repeats::hoist`] has been there.
    loops: Vec<Option<Block>>,
}

impl Repeats {
    pub fn merge(&mut self, function: &mut Function, block: Block) {
        self.position += MAX_DISTANCE;
        let mut next = function.first(block);
        while let Some(inst) = next {
            next = function.next(inst);
            if function.opcode(inst) == G_CALL {
                self.position += MAX_DISTANCE;
            }
            let Some(result) = movable(function, inst) else { continue };
            function.resolve_operands(inst);
            self.position += 1;
            let (earlier, position) = self.known.entry(hash(function, inst)).or_insert((inst, self.position));
            if *earlier != inst && self.position - *position < MAX_DISTANCE && are_same(function, *earlier, inst) {
                function.remove(block, inst);
                function.replace(result, function.result(*earlier));
            } else {
                *earlier = inst;
            }
            *position = self.position;
        }
    }

    pub fn hoist(&mut self, function: &mut Function, block: Block) {
        let Some(preheader) = preheader(function, block) else { return };
        self.loops.resize(function.value_count(), None);
        let mut next = function.first(block);
        while let Some(inst) = next {
            next = function.next(inst);
            let is_outside = |value| self.loops[function.resolve(value).index()] != Some(block);
            let mut operands = function.operands(inst).iter().filter_map(|operand| operand.value());
            if movable(function, inst).is_some() && operands.all(is_outside) {
                drop(operands);
                function.remove(block, inst);
                function.hoist(preheader, inst);
                continue;
            }
            for &result in function.results(inst) {
                self.loops[Value::read(result).index()] = Some(block);
            }
        }
    }
}

/// The same as [`pure_vector`], but for an inversion, which its one user can mostly do for nothing.
#[inline]
fn movable(function: &Function, inst: Inst) -> Option<Value> {
    let inverts = || function.small_constant(Value::read(function.operands(inst)[1])) == Some(-1);
    pure_vector(function, inst).filter(|_| function.opcode(inst) != G_XOR || !inverts())
}

/// Equal constants may be different values, so they are left out.
fn hash(function: &Function, inst: Inst) -> u64 {
    let mut hasher = FxHasher::default();
    (function.opcode(inst).index(), function.ty(function.result(inst))).hash(&mut hasher);
    let is_hashed = |operand: &&Operand| operand.value().is_none_or(|value| function.floating(value).is_none());
    function.operands(inst).iter().filter(is_hashed).for_each(|operand| operand.hash(&mut hasher));
    hasher.finish()
}

fn are_same(function: &Function, one: Inst, other: Inst) -> bool {
    let form = |inst| {
        (function.opcode(inst), function.flags(inst), function.ty(function.result(inst)), function.operands(inst).len())
    };
    let is_same = |pair: (&Operand, &Operand)| match pair {
        (&Operand::Value(x), &Operand::Value(y)) => function.are_same(x, y),
        (x, y) => x == y,
    };
    form(one) == form(other) && function.operands(one).iter().zip(function.operands(other)).all(is_same)
}

/// The one other block that leads to `block`, if that is a loop by itself.
fn preheader(function: &Function, block: Block) -> Option<Block> {
    let mut sources = incoming(function, function.phis(block).next()?).map(|(_, from)| from);
    let preheader = match [sources.next()?, sources.next()?] {
        _ if sources.next().is_some() => return None,
        [one, other] | [other, one] if one == block && other != block => other,
        _ => return None,
    };
    // What an invoke gives is not there yet ahead of it.
    function.results(function.last(preheader)?).is_empty().then_some(preheader)
}
