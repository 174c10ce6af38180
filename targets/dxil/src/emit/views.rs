//! Which outputs depend on the number of the view. The runtime keeps a copy of those for each view.

use super::*;
use crate::instructions::{StoreOutput, ViewID};

/// A bit for each component of the output rows of `shader` that may differ between views, if it reads the view.
pub fn dependent_outputs(shader: &Shader) -> Option<Vec<u32>> {
    if !shader.flags.contains(ShaderFlags::VIEW_ID) {
        return None;
    }
    let ir = &shader.ir;
    let mut depends = vec![false; ir.insts.len()];
    // Once a branch or memory depends on the view, anything may.
    let mut has_spread = false;
    let mut mask = vec![0; shader.signatures[1].rows().div_ceil(8).into()];
    for (index, inst) in ir.body() {
        let is_fed = inst.operands.iter().any(|own| matches!(*own, Ref::Inst(at) if depends[at as usize]));
        let is_fed = is_fed || has_spread;
        depends[index as usize] = is_fed || inst.kind == Kind::Call(ViewID::OPCODE.name());
        // A phi of a loop may take a value that comes later.
        let is_looped = |own: &Ref| matches!(*own, Ref::Inst(at) if at >= index);
        has_spread |= is_fed && matches!(inst.kind, Kind::Branch | Kind::Switch | Kind::Store)
            || inst.kind == Kind::Phi && inst.operands.iter().any(is_looped);
        if is_fed && inst.kind == Kind::Call(StoreOutput::OPCODE.name()) {
            let [element, column] = [2, 4].map(|at| ir.bits_of(inst.operands[at]).unwrap_or(0) as usize);
            if let Some((row, first)) = shader.signatures[1].0[element].place {
                let bit = 4 * usize::from(row) + usize::from(first) + column;
                mask[bit / 32] |= 1 << (bit % 32);
            }
        }
    }
    Some(mask)
}
