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
    (G_WAVE_FIRST x) => GroupNonUniformBroadcastFirst(wave(), x);
    (G_QUAD_READ x lane @ (const _)) => GroupNonUniformQuadBroadcast(wave(), x, lane);
    // Before version 1.5, a broadcast only takes a constant.
    (G_QUAD_READ x lane) => GroupNonUniformShuffle(wave(), x, in_own_quad(lane));
    (G_QUAD_SWAP x neighbour) => GroupNonUniformQuadSwap(wave(), x, word(neighbour as u32));
    for (How, Float) in [(Sum, FAdd), (Product, FMul), (Min, FMin), (Max, FMax)] {
        (G_WAVE_FOLD x Fold::How scan 0) if ty(x).is_float() => GroupNonUniform~Float(wave(), scan as u32, x);
        (G_WAVE_FOLD x Fold::How _ cluster) if ty(x).is_float() => Clustered~Float(wave(), x, word(cluster));
    }
    for (How, Int) in [
        (Sum, IAdd), (Product, IMul), (Min, SMin), (Max, SMax), (Umin, UMin), (Umax, UMax), (And, BitwiseAnd),
        (Or, BitwiseOr), (Xor, BitwiseXor),
    ] {
        (G_WAVE_FOLD x Fold::How scan 0) => GroupNonUniform~Int(wave(), scan as u32, x);
        (G_WAVE_FOLD x Fold::How _ cluster) => Clustered~Int(wave(), x, word(cluster));
    }
    (G_COLLECTIVE op scope operation x) => Group(op, word(scope), operation, x);
    (G_BROADCAST scope x invocation) => GroupBroadcast(word(scope), x, invocation);

    (G_DISCARD) => DemoteToHelperInvocation();
    (G_TERMINATE) => Kill();
    (G_IS_HELPER) => IsHelperInvocationEXT();
    for (OP, Op) in [(G_DDX, DPdx), (G_DDY, DPdy), (G_FWIDTH, Fwidth)] {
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

/// The number in the wave of lane `lane` of this invocation's quad.
fn in_own_quad(s: &mut Selector, lane: Value) -> Value {
    let own = BuiltIn(s, Name::SubgroupLocalInvocationId as u32, WHOLE);
    let mask = word(s, !3);
    let first = BitwiseAnd(s, own, mask);
    BitwiseOr(s, first, lane)
}
