//! Limits on the passes that can make a small module huge. Each is checked before the memory is spent.

use crate::callee;
use gisel::dsl::{Argument, Field};
use gisel::generic::{G_CALL, G_MEMCPY, G_MEMMOVE, G_MEMSET};
use gisel::*;
use rustc_hash::FxHashMap;

/// The most instructions that one pass may add.
pub const MAX_GROWTH: u64 = 1 << 18;

/// How many operands take the room of an instruction.
const OPERANDS: u64 = 4;
/// About how many instructions a math function becomes on an f64 and on a narrower float, and a copy of memory.
const WIDE_ROUTINE: u64 = 512;
const NARROW_ROUTINE: u64 = 8;
const COPY: u64 = 32;

/// The error for a pass that would grow past the limit. `cause` is the start of a sentence.
pub fn too_large(cause: &str) -> Error {
    Error::unsupported(format!("{cause} takes more than the limit of {MAX_GROWTH} instructions"))
}

/// The error for variables whose phis would exceed the budget.
pub fn too_many_phis() -> Error {
    too_large("joining the values of variables where branches meet")
}

/// Refuses to inline into `roots` if that would add too much. It counts over the call graph, which has no cycle.
pub fn check_inlining(module: &Module, roots: &[SymbolId]) -> Result<()> {
    let mut inlined = FxHashMap::<SymbolId, u64>::default();
    let mut before = 0u64;
    let mut after = 0u64;
    for &root in roots {
        let mut pending = vec![(root, false)];
        while let Some((id, has_callees)) = pending.pop() {
            let Some(function) = module.function(id).filter(|_| !inlined.contains_key(&id)) else { continue };
            let insts = || function.blocks().flat_map(|block| function.insts(block));
            let calls = insts().filter(|&inst| function.opcode(inst) == G_CALL);
            let callees = calls.filter_map(|call| callee(function, call).ok());
            if has_callees {
                let own = insts().map(|inst| size(function, inst)).sum::<u64>();
                let own = own.max(function.value_count() as u64 / OPERANDS);
                let whole = callees.filter_map(|id| inlined.get(&id).copied()).fold(own, u64::saturating_add);
                before += own;
                inlined.insert(id, whole);
            } else {
                pending.push((id, true));
                pending.extend(callees.map(|id| (id, false)));
            }
        }
        after = after.saturating_add(inlined.get(&root).copied().unwrap_or(0));
        if after > before + MAX_GROWTH {
            let problem =
                format!("grows by more than the limit of {MAX_GROWTH} instructions when its calls are inlined");
            let help = "a shader has no calls, so each is a copy of its callee: call a function once, in a loop";
            return Err(module[root].error(Error::unsupported, &problem).with_help(help));
        }
    }
    Ok(())
}

/// About how many scalar instructions `inst` becomes.
fn size(function: &Function, inst: Inst) -> u64 {
    let (opcode, operands) = (function.opcode(inst), function.operands(inst));
    let types = function.results(inst).iter().chain(operands).filter_map(|own| Some(function.ty(own.value()?)));
    let (lanes, bits) = types.fold((1, 1), |most, ty| (most.0.max(ty.lanes()), most.1.max(ty.bits())));
    let is_copied = |&operand: &Operand| Argument::read(operand).1.flags.contains(PassingFlags::BYVAL);
    let copies = operands.iter().filter(|operand| is_copied(operand)).count() as u64;
    let each = match opcode.declaration().libm {
        Some(_) if bits > 32 => WIDE_ROUTINE,
        Some(_) => NARROW_ROUTINE,
        None if [G_MEMCPY, G_MEMMOVE, G_MEMSET].contains(&opcode) => COPY,
        // A product of several words multiplies each by each.
        None => u64::from(bits.div_ceil(64)).pow(2),
    };
    each * u64::from(lanes) + COPY * copies + operands.len() as u64 / OPERANDS
}
