//! Built-in variables, waves, groups and fragments.

use super::word;
use crate::instructions::*;
use crate::opcodes::*;
use gisel::dsl::ty;
use gisel::generic::{G_CONSTANT, G_FCONSTANT};
use gisel::{Selector, Value, select};
use gisel_shader::opcodes::*;
use rspirv::spirv::{BuiltIn as Name, GroupOperation, Scope};

const REDUCE: u32 = GroupOperation::Reduce as u32;

select! {
    pub static RULES;

    for (OP, Own) in [
        (G_THREAD_ID, GlobalInvocationId), (G_GROUP_ID, WorkgroupId), (G_LOCAL_ID, LocalInvocationId),
        (G_GROUP_COUNT, NumWorkgroups), (G_GROUP_SIZE, WorkgroupSize), (G_GRID_SIZE, GlobalSize),
        (G_GRID_OFFSET, GlobalOffset),
    ] {
        (OP axis) => BuiltIn(Name::Own as u32, axis);
    }
    for (OP, Own) in [
        (G_LOCAL_INDEX, LocalInvocationIndex), (G_LANE_INDEX, SubgroupLocalInvocationId), (G_LANE_COUNT, SubgroupSize),
        (G_WAVE_INDEX, SubgroupId), (G_WAVE_COUNT, NumSubgroups),
    ] {
        (OP) => BuiltIn(Name::Own as u32, WHOLE);
    }
    (G_SPECIALIZED id (G_CONSTANT bits)) => SpecConstant(id, small(bits));
    (G_SPECIALIZED id (G_FCONSTANT bits)) => SpecConstant(id, small(bits));
    (G_BUILTIN builtin axis) => BuiltIn(builtin, axis);

    (G_WAVE_IS_FIRST) => GroupNonUniformElect(wave());
    (G_WAVE_ALL x) => GroupNonUniformAll(wave(), x);
    (G_WAVE_ANY x) => GroupNonUniformAny(wave(), x);
    (G_WAVE_BALLOT x) => GroupNonUniformBallot(wave(), x);
    (G_WAVE_COUNT_BITS x) => GroupNonUniformIAdd(wave(), REDUCE, Select(x, word(1), word(0)));
    (G_WAVE_READ x lane) => GroupNonUniformShuffle(wave(), x, lane);
    for (OP, Float, Int) in [
        (G_WAVE_SUM, FAdd, IAdd), (G_WAVE_MIN, FMin, SMin), (G_WAVE_MAX, FMax, SMax), (G_WAVE_UMIN, FMin, UMin),
        (G_WAVE_UMAX, FMax, UMax),
    ] {
        (OP x) if ty(x).is_float() => GroupNonUniform~Float(wave(), REDUCE, x);
        (OP x) => GroupNonUniform~Int(wave(), REDUCE, x);
    }
    (G_COLLECTIVE op scope operation x) => Group(op, word(scope), operation, x);
    (G_BROADCAST scope x invocation) => GroupBroadcast(word(scope), x, invocation);

    (G_DISCARD) => DemoteToHelperInvocation();
    for (OP, Op) in [(G_DDX, DPdx), (G_DDY, DPdy)] {
        (OP x) => Op(x);
        (OP~_COARSE x) => Op~Coarse(x);
        (OP~_FINE x) => Op~Fine(x);
    }
}

/// A scalar of up to 64 bits is always an immediate.
fn small(_: &Selector, bits: gisel::Constant) -> i64 {
    bits.small().unwrap_or(0)
}

fn wave(s: &mut Selector) -> Value {
    word(s, Scope::Subgroup as u32)
}
