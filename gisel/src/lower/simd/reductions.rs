//! Reductions, by folding one half of a vector onto the other.

use super::{operands, shuffle};
use crate::generic::*;
use crate::lower::vector;
use crate::{Builder, Error, Flags, Inst, Opcode, Query, Type, Value};

/// `x` with the upper half of its lanes folded onto the lower by `step`, while their number is even, and then as a
/// scalar.
fn fold_halves(b: &mut Builder, step: Opcode, mut x: Value) -> Value {
    while b.ty(x).lanes().is_multiple_of(2) && b.ty(x).lanes() > 2 {
        let half = b.ty(x).lanes() / 2;
        let halves = [0, half].map(|start| shuffle(b, x, x, half, |lane| start + lane));
        x = b.build_from(step, b.ty(halves[0]), &halves);
    }
    if b.ty(x).lanes() == 2 && b.ty(x).bits() < 32 && b.ty(x).is_int() {
        // One more step on the vector is shorter than reading its second lane.
        let second = b.shuffle_vector(x, x, &[1, -1]);
        let both = b.build_from(step, b.ty(x), &[x, second]);
        return b.lane(both, 0);
    }
    vector::reduce(b, step, None, x)
}

/// A reduction whose lanes may be combined in any order.
pub fn reduce_by_halves(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (opcode, [x]) = operands(b, inst);
    let Some(step) = opcode.declaration().reduces else {
        b.fail(Error::invalid(format!("`reduce_by_halves` cannot compute {opcode}, which declares no `reduces`")));
        return;
    };
    b.set_flags(b.function().flags(inst));
    results.push(fold_halves(b, step, x));
}

/// Whether the flags of the instruction let its operations be regrouped.
pub fn may_regroup(query: &Query) -> bool {
    query.function().flags(query.inst()).contains(Flags::REASSOC) && !query.is_strict()
}

/// A `G_VECREDUCE_FADD` or a `G_VECREDUCE_FMUL` that [`may_regroup`].
pub fn regroup_by_halves(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [start, x]) = operands(b, inst);
    let step = if opcode == G_VECREDUCE_FADD { G_FADD } else { G_FMUL };
    let rest = fold_halves(b, step, x);
    results.push(b.build_from(step, ty.element(), &[start, rest]));
}
