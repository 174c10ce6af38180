//! The operations that filter a texture. Each takes two handles, four coordinates, three integers and some floats.

use super::operation::{Operation, Returns};
use super::*;
use crate::instructions::Filter;
use crate::opcodes::Scalar;

/// How many arguments come ahead of the integers, and ahead of the floats.
const INTEGERS: usize = 6;
const FLOATS: usize = 9;

pub fn filter(
    e: &mut Encoder,
    d: Ssa,
    how: Filter,
    lane: Scalar,
    fixed: [Ssa; FLOATS],
    floats: impl Iterator<Item = Ssa>,
) {
    use Filter::*;
    // The number, the class, how many floats follow, and whether the last of those is the least level of detail.
    let (number, class, count, clamps) = match how {
        Sample => (60, "sample", 1, true),
        Bias => (61, "sampleBias", 2, true),
        Level => (62, "sampleLevel", 1, false),
        Grad => (63, "sampleGrad", 7, true),
        Cmp => (64, "sampleCmp", 2, true),
        CmpLevelZero => (65, "sampleCmpLevelZero", 1, false),
        CmpLevel => (224, "sampleCmpLevel", 2, false),
        CmpGrad => (254, "sampleCmpGrad", 8, true),
        CmpBias => (255, "sampleCmpBias", 3, true),
        Gather => (73, "textureGather", 0, false),
        GatherCmp => (74, "textureGatherCmp", 1, false),
    };
    let arguments: Vec<Ref> = fixed.into_iter().chain(floats).map(|own| own.to_ref(e)).collect();
    if arguments.len() != FLOATS + count {
        e.fail(Error::invalid(format!("this operation takes {count} floats after its offsets")));
        return;
    }
    let ir = &e.shader.ir;
    let is_clamped =
        clamps && arguments.last().is_some_and(|&last| !ir.is_undefined(last) && ir.bits_of(last) != Some(0));
    let moves = arguments[INTEGERS..FLOATS].iter().any(|own| !matches!(own, Ref::Constant(_)));
    let flags = &mut e.shader.flags;
    if is_clamped {
        *flags |= ShaderFlags::TILED_RESOURCES;
    }
    if how == CmpLevel || moves && how < Gather {
        *flags |= ShaderFlags::ADVANCED_TEXTURES;
    }
    // The validator only looks at the last operation that can clamp.
    if clamps {
        flags.set(ShaderFlags::COMPARED_DETAIL, matches!(how, CmpGrad | CmpBias));
    }
    let stages = if matches!(how, Sample | Bias | Cmp | CmpBias) { Stages::QUADS } else { Stages::all() };
    let operation = Operation { stages, ..Operation::new(number, class, &[Scalar::F32, Scalar::I32]) };
    e.call(&operation, Some(lane), &arguments, Some((d, Returns::Texel)));
}
