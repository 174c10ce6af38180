//! Vulkan's push constants and specialization constants, as Direct3D can have them.

use gisel::optimize::edit::rewrite;
use gisel::*;
use gisel_shader::opcodes::G_SPECIALIZED;
use gisel_shader::{Resource, ResourceKind, Storage};
use rustc_hash::FxHashMap;

/// Makes each block of push constants a constant buffer, as root constants are, after the others of space 0.
pub fn bind_pushed(module: &mut Module) {
    let mut next = 0;
    let mut pushed = Vec::new();
    for (id, symbol) in module.symbols().filter(|own| own.1.shader().storage.is_some()) {
        match Storage::of(symbol) {
            Ok(Storage::Push) => pushed.push(id),
            Ok(Storage::Resource(own @ Resource { kind: ResourceKind::Uniform, space: 0, .. })) => {
                next = own.binding.saturating_add(own.count).max(next);
            }
            _ => {}
        }
    }
    for (register, id) in (next..=u32::MAX).zip(pushed) {
        Storage::Resource(Resource::new(ResourceKind::Uniform, 0, register)).assign(&mut module[id]);
    }
}

/// Replaces each specialization constant by its bits in `given`, or else by its default.
pub fn specialize(function: &mut Function, given: &FxHashMap<u32, u64>) -> Result<()> {
    rewrite(function, |b, inst| {
        Ok((b.function().opcode(inst) == G_SPECIALIZED).then(|| {
            let (id, default) = G_SPECIALIZED::operands(b.function(), inst, false);
            vec![given.get(&id).map_or(default, |&bits| b.bits(b.ty(default), &bits.into()))]
        }))
    })
}
