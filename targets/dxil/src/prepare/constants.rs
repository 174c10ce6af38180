//! Vulkan's specialization constants, which a pipeline of Direct3D cannot set.

use gisel::optimize::edit::{instructions, rewrite};
use gisel::optimize::{Branches, fold_constants};
use gisel::*;
use gisel_shader::opcodes::G_SPECIALIZED;
use rustc_hash::FxHashMap;

/// Replaces each specialization constant by its bits in `given`, or else by its default.
pub fn specialize(function: &mut Function, given: &FxHashMap<u32, u64>) -> Result<()> {
    if !instructions(function).iter().any(|own| function.opcode(own.1) == G_SPECIALIZED) {
        return Ok(());
    }
    rewrite(function, |b, inst| {
        Ok((b.function().opcode(inst) == G_SPECIALIZED).then(|| {
            let (id, default) = G_SPECIALIZED::operands(b.function(), inst, false);
            vec![given.get(&id).map_or(default, |&bits| b.bits(b.ty(default), &bits.into()))]
        }))
    })?;
    if function.stage() == Stage::Read && fold_constants(function, Branches::Fold) {
        fold_constants(function, Branches::Fold);
    }
    Ok(())
}
