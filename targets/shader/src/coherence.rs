//! Coherence. Neither Vulkan nor Direct3D orders the plain accesses to a resource that is not declared coherent.

use crate::opcodes::*;
use crate::{Resource, Storage, is_for_direct3d, variables};
use gisel::dsl::Field;
use gisel::generic::G_FENCE;
use gisel::optimize::edit::instructions;
use gisel::{Flags, Function, Inst, Module, Ordering};

/// Makes the writable resources of `function` coherent, if it orders memory among invocations.
pub fn declare(module: &mut Module, function: &Function) {
    let orders = |inst: Inst| {
        let last = || function.operands(inst)[function.operands(inst).len() - 1];
        match function.opcode(inst) {
            opcode if [G_UPDATE, G_EXCHANGE, G_IMAGE_UPDATE, G_IMAGE_EXCHANGE].contains(&opcode) => {
                Ordering::read(last()) != Ordering::Relaxed
            }
            // Direct3D keeps each resource coherent within a group.
            opcode if opcode == G_BARRIER || opcode == G_GROUP_FENCE => {
                Memory::read(last()) != Memory::Workgroup && !is_for_direct3d(module)
            }
            opcode => opcode == G_FENCE || function.flags(inst).contains(Flags::VOLATILE),
        }
    };
    if !instructions(function).into_iter().any(|(_, inst)| orders(inst)) {
        return;
    }
    for id in variables(function) {
        if let Ok(Storage::Resource(mut resource @ Resource { writable: true, .. })) = Storage::of(&module[id]) {
            resource.coherent = true;
            Storage::Resource(resource).assign(&mut module[id]);
        }
    }
}
