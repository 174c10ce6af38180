//! Scopes, orderings and fence flags: from those of OpenCL C and of LLVM to SPIR-V's.

use crate::opcodes::OwnOps;
use gisel::IntPredicate::Eq;
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::*;
use gisel_shader::opcodes::{G_SYNC_SCOPE, SyncScope};
use rspirv::spirv::{MemorySemantics as Semantics, Scope};

/// The scopes of OpenCL C, in the order of clang's numbers for them.
const SCOPES: [Scope; 5] = [Scope::Invocation, Scope::Workgroup, Scope::Device, Scope::CrossDevice, Scope::Subgroup];

/// The memory that each bit of a `cl_mem_fence_flags` stands for, from the lowest on.
const FENCED: [Semantics; 3] =
    [Semantics::WORKGROUP_MEMORY, Semantics::CROSS_WORKGROUP_MEMORY, Semantics::IMAGE_MEMORY];

/// The flags for local and global memory.
const ALL_BUFFERS: i64 = 3;

/// The ordering for a `memory_order`. The strongest serves for one that is not a constant.
pub fn ordering(order: Option<i64>) -> Ordering {
    match order {
        Some(0) => Ordering::Relaxed,
        Some(1 | 2) => Ordering::Acquire,
        Some(3) => Ordering::Release,
        Some(4) => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    }
}

pub fn constant(b: &mut Builder, scope: Scope) -> Value {
    b.int(Type::I32, scope as i64)
}

/// SPIR-V's scope for the `memory_scope` in `given`.
pub fn scope(b: &mut Builder, given: Value) -> Value {
    if let Some(&known) = b.function().small_constant(given).and_then(|number| SCOPES.get(number as usize)) {
        return constant(b, known);
    }
    let widest = constant(b, Scope::CrossDevice);
    (0u32..)
        .zip(SCOPES)
        .fold(widest, |other, (number, own)| emit!(b, select(icmp(Eq, given, number), self::constant(own), other)))
}

/// The semantics for `order` on the memory that the `cl_mem_fence_flags` in `flags` name.
pub fn semantics(b: &mut Builder, order: Ordering, flags: Value) -> Value {
    let strength = match order {
        Ordering::Relaxed => Semantics::empty(),
        Ordering::Acquire => Semantics::ACQUIRE,
        Ordering::Release => Semantics::RELEASE,
        Ordering::AcqRel => Semantics::ACQUIRE_RELEASE,
        _ => Semantics::SEQUENTIALLY_CONSISTENT,
    };
    let bits = (0u32..).zip(FENCED);
    if let Some(known) = b.function().small_constant(flags) {
        let all = bits.filter(|row| known >> row.0 & 1 != 0).fold(strength, |all, row| all | row.1);
        return b.int(Type::I32, all.bits().into());
    }
    let first = b.int(Type::I32, strength.bits().into());
    let flags = b.resize(Type::I32, flags, false);
    bits.fold(first, |all, (at, memory)| emit!(b, or(all, mul(and(lshr(flags, at), 1), memory.bits()))))
}

/// Builds a fence. A relaxed one has no effect.
pub fn fence(b: &mut Builder, scope: Value, order: Ordering, flags: Value) {
    if order != Ordering::Relaxed {
        emit!(b, memory_barrier(scope, self::semantics(order, flags)));
    }
}

/// Gives the scope that `mark` names to the next atomic access or fence.
pub fn apply_mark(b: &mut Builder, mark: Inst) {
    let function = b.function();
    let (given,) = G_SYNC_SCOPE::operands(function, mark, false);
    let mut following = std::iter::successors(function.next(mark), |&inst| function.next(inst));
    let is_subject =
        |opcode: Opcode| opcode == G_FENCE || opcode.has_operand("ordering") && opcode.has_operand("address");
    let next = following.find(|&inst| is_subject(function.opcode(inst)) || function.opcode(inst) == G_SYNC_SCOPE);
    let Some(inst) = next.filter(|&inst| is_subject(function.opcode(inst))) else { return };
    let opcode = function.opcode(inst);
    let mut operands = function.operands(inst).to_vec();
    let block = b.current_block();
    b.before(block, inst);
    let scope = match given {
        SyncScope::SingleThread => Scope::Invocation,
        SyncScope::Subgroup => Scope::Subgroup,
        SyncScope::Workgroup => Scope::Workgroup,
        SyncScope::Device => Scope::Device,
        _ => Scope::CrossDevice,
    };
    let scope = constant(b, scope);
    if opcode == G_FENCE {
        let flags = b.int(Type::I32, ALL_BUFFERS);
        fence(b, scope, Ordering::read(operands[0]), flags);
        b.function_mut().remove(block, inst);
    } else if let Some(at) = opcode.declaration().operands.fixed.iter().position(|field| field.0 == "address") {
        operands[at] = b.scoped(Value::read(operands[at]), scope).into();
        b.function_mut().set_operands(inst, &operands);
    }
}
