//! Vectors of which only the sum of the lanes matters. A term of such a sum may put its parts in any lanes, so one
//! instruction that multiplies or subtracts narrow lanes and adds up the neighbours can stand for it.

use super::Combiner;
use super::idioms::has;
use super::widths::operand;
use crate::dsl::Field;
use crate::generic::*;
use crate::lower::simd;
use crate::{Flags, Function, Inst, Type, Value, emit};
use rustc_hash::FxHashSet;

/// `roots` are the operands of the function's `G_VECREDUCE_ADD`.
pub(super) fn run(c: &mut Combiner, roots: Vec<Value>) {
    let summed = summed(c.function, roots);
    let blocks: Vec<_> = c.function.blocks().collect();
    let mut has_changed = false;
    let mut additions = Vec::new();
    for block in blocks {
        let is_summed = |&inst: &Inst| c.function.opcode(inst) == G_ADD && summed.contains(&c.function.result(inst));
        for inst in c.function.insts(block).filter(is_summed).collect::<Vec<_>>() {
            c.builder.before(block, inst);
            for at in c.function.operand_range(inst) {
                let Some(term) = regrouped(c, Value::read(c.function.pool[at])) else { continue };
                c.builder.function.pool[at] = term.into();
                has_changed = true;
            }
            additions.push(inst);
        }
    }
    // A lane may now wrap where it did not.
    for inst in additions.into_iter().filter(|_| has_changed) {
        c.builder.function.set_flags(inst, Flags::empty());
    }
}

/// The operands of `value`, if it is the result of an addition or of a phi.
fn terms(function: &Function, value: Value) -> Option<impl Iterator<Item = Value>> {
    let inst = function.definition(value).filter(|&inst| [G_ADD, G_PHI].contains(&function.opcode(inst)))?;
    Some(function.operands(inst).iter().filter_map(|operand| operand.value()))
}

/// The additions and phis that lead to `roots`, and to nothing else.
fn summed(function: &Function, mut pending: Vec<Value>) -> FxHashSet<Value> {
    let mut summed = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if let Some(terms) = terms(function, value).filter(|_| summed.insert(value)) {
            pending.extend(terms);
        }
    }
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        let is_summed = function.results(inst).iter().any(|&result| summed.contains(&Value::read(result)));
        if !is_summed && function.opcode(inst) != G_VECREDUCE_ADD {
            for operand in function.operands(inst) {
                operand.each_value(|value| pending.extend(summed.get(&value)));
            }
        }
    }
    while let Some(value) = pending.pop() {
        if summed.remove(&value) {
            pending.extend(terms(function, value).into_iter().flatten());
        }
    }
    summed
}

/// A cheaper vector with the same sum as `term`.
fn regrouped(c: &mut Combiner, term: Value) -> Option<Value> {
    let ty = Some(c.ty(term)).filter(|ty| ty.bits() == 32 && ty.lanes().is_multiple_of(4))?;
    let operand = |value, opcode, at| operand(c, value, opcode, at);
    let narrow = |value, extension, bits| operand(value?, extension, 0).filter(|&own| c.ty(own).bits() == bits);
    let factors =
        [(0, G_ZEXT), (1, G_SEXT)].map(|(at, extension)| narrow(operand(term, G_PAIR_DOT, at), extension, 16));
    let difference = operand(term, G_ABS, 0);
    let bytes = [0, 1].map(|at| narrow(difference.and_then(|own| operand(own, G_SUB, at)), G_ZEXT, 8));
    let (sums, count) = if let [Some(x), Some(y)] = factors {
        let pairs = Type::I32.vector(ty.lanes() / 2);
        (emit!(c, pair_dot(bitcast(pairs, x), bitcast(pairs, y))), pairs.lanes())
    } else if let ([Some(x), Some(y)], true) = (bytes, has(c, G_BYTE_DISTANCE, ty.with_element(Type::I64))) {
        let groups = Type::I64.vector(2 * ty.lanes().div_ceil(16));
        if ty.lanes() <= 8 && [x, y].into_iter().all(|own| c.fold(own, G_LOAD).is_some()) {
            let [x, y] = [x, y].map(|own| above_zeros(c, own));
            let sums = emit!(c, bitcast(Type::I32.vector(4), byte_distance(bitcast(groups, x), bitcast(groups, y))));
            return Some(padded(c, sums, 4, ty.lanes(), ty.lanes()));
        }
        let [x, y] = [x, y].map(|own| padded(c, own, ty.lanes(), ty.lanes().next_multiple_of(8), groups.bytes()));
        let sums = emit!(c, byte_distance(bitcast(groups, x), bitcast(groups, y)));
        (c.bitcast(Type::I32.vector(2 * groups.lanes()), sums), 2 * ty.lanes().div_ceil(8))
    } else {
        return None;
    };
    Some(padded(c, sums, count, ty.lanes(), ty.lanes()))
}

/// A vector of `lanes` that has the first `kept` of `x`, and then zeros up to `cleared`.
fn padded(c: &mut Combiner, x: Value, kept: u32, cleared: u32, lanes: u32) -> Value {
    let ty = c.ty(x);
    let zero = c.builder.int(ty, 0);
    let lane = |at: u32| match at {
        _ if at < kept => at as i32,
        _ if at < cleared => (ty.lanes() + (at - kept) % ty.lanes()) as i32,
        _ => -1,
    };
    c.shuffle_vector(x, zero, &(0..lanes).map(lane).collect::<Vec<_>>())
}

/// A register that has the four or eight bytes `x`, and then zeros, as a load of them leaves it.
fn above_zeros(c: &mut Combiner, x: Value) -> Value {
    let word = Type::int(c.ty(x).total_bits());
    let mut lanes = vec![c.builder.int(word, 0); (simd::REGISTER / word.bits()) as usize];
    lanes[0] = c.bitcast(word, x);
    c.build_vector(&lanes)
}
