//! The builtin variables that gMIR has opcodes for.

use super::Body;
use crate::types::{Ty, in_memory};
use crate::words::Instruction;
use gisel::{Align, Builder, Error, Result, Type, Value, emit};
use gisel_shader::opcodes::*;
use rspirv::spirv::BuiltIn;

impl Body<'_, '_, '_, '_> {
    /// The address of a copy of the variable `own`, if an opcode gives its value.
    pub(super) fn computed_builtin(&mut self, own: &Instruction, ty: &Ty) -> Result<Option<Value>> {
        let Some(builtin) = self.r.annotations.get(own.id).builtin else { return Ok(None) };
        let b = &mut self.b;
        let flags = b.flags();
        b.set_flags(gisel::Flags::empty());
        let value = compute(b, builtin);
        b.set_flags(flags);
        let Some(value) = value else { return Ok(None) };
        let (found, wanted) = (b.ty(value), ty.value()?);
        if !wanted.is_int() || wanted.lanes() != found.lanes() {
            return Err(Error::invalid(format!("the builtin {builtin:?} is of type {found}")).at(own.location));
        }
        let value = b.resize(in_memory(wanted), value, false);
        let slot = b.stack_slot(in_memory(wanted));
        b.store(value, slot, Align::of(in_memory(wanted).element()));
        Ok(Some(slot))
    }
}

fn compute(b: &mut Builder, builtin: BuiltIn) -> Option<Value> {
    let axes = |b: &mut Builder, opcode| {
        let lanes = [0, 1, 2].map(|axis| b.build(opcode, [Type::I32], &[gisel::Operand::Immediate(axis)])[0]);
        b.build_vector(&lanes)
    };
    Some(match builtin {
        BuiltIn::GlobalInvocationId => axes(b, G_THREAD_ID),
        BuiltIn::WorkgroupId => axes(b, G_GROUP_ID),
        BuiltIn::LocalInvocationId => axes(b, G_LOCAL_ID),
        BuiltIn::NumWorkgroups => axes(b, G_GROUP_COUNT),
        BuiltIn::WorkgroupSize => axes(b, G_GROUP_SIZE),
        BuiltIn::LocalInvocationIndex => b.local_index(),
        BuiltIn::SubgroupSize => b.lane_count(),
        BuiltIn::SubgroupLocalInvocationId => b.lane_index(),
        BuiltIn::NumSubgroups => b.wave_count(),
        BuiltIn::SubgroupId => b.wave_index(),
        BuiltIn::HelperInvocation => b.is_helper(),
        BuiltIn::SubgroupLtMask => emit!(b, lanes_below(lane_index())),
        BuiltIn::SubgroupLeMask => emit!(b, lanes_below(add(lane_index(), 1))),
        BuiltIn::SubgroupEqMask => emit!(b, xor(lanes_below(lane_index()), lanes_below(add(lane_index(), 1)))),
        BuiltIn::SubgroupGeMask => emit!(b, xor(lanes_below(lane_index()), lanes_below(lane_count()))),
        BuiltIn::SubgroupGtMask => emit!(b, xor(lanes_below(add(lane_index(), 1)), lanes_below(lane_count()))),
        _ => return None,
    })
}
