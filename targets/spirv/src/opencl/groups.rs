//! The builtins of work items, work-groups and sub-groups.

use super::builtins::{Call, Expanded};
use super::scopes;
use crate::opcodes::*;
use gisel::IntPredicate::{Eq, Ne, Ult};
use gisel::{Builder, Opcode, Operand, Ordering, Type, Value, emit};
use gisel_shader::opcodes::*;
use rspirv::spirv::{BuiltIn, GroupOperation, Op, Scope};

const GLOBAL_SPACE: u32 = 1;

/// Each measure of the grid, and what it is along an axis that does not exist.
static MEASURES: [(&str, Opcode, i64); 8] = [
    ("get_global_id", G_THREAD_ID, 0),
    ("get_local_id", G_LOCAL_ID, 0),
    ("get_group_id", G_GROUP_ID, 0),
    ("get_global_offset", G_GRID_OFFSET, 0),
    ("get_global_size", G_GRID_SIZE, 1),
    ("get_local_size", G_GROUP_SIZE, 1),
    ("get_num_groups", G_GROUP_COUNT, 1),
    ("get_enqueued_local_size", G_BUILTIN, 1),
];

const SCALARS: [(&str, BuiltIn); 7] = [
    ("get_work_dim", BuiltIn::WorkDim),
    ("get_sub_group_size", BuiltIn::SubgroupSize),
    ("get_max_sub_group_size", BuiltIn::SubgroupMaxSize),
    ("get_num_sub_groups", BuiltIn::NumSubgroups),
    ("get_enqueued_num_sub_groups", BuiltIn::NumEnqueuedSubgroups),
    ("get_sub_group_id", BuiltIn::SubgroupId),
    ("get_sub_group_local_id", BuiltIn::SubgroupLocalInvocationId),
];

pub fn work_item(call: &mut Call) -> Expanded {
    let name = call.name;
    let known = call.constant(0);
    let ty = call.size;
    let b = &mut *call.b;
    Some(Some(match (name, &call.arguments[..]) {
        ("get_local_linear_id", []) => emit!(b, resize(ty, local_index(), false)),
        ("get_global_linear_id", []) => {
            let [x, y, z] = [0, 1, 2].map(|axis| emit!(b, sub(thread_id(ty, axis), grid_offset(ty, axis))));
            emit!(b, add(mul(add(mul(z, grid_size(ty, 1)), y), grid_size(ty, 0)), x))
        }
        (_, []) => b.builtin(Type::I32, SCALARS.iter().find(|row| row.0 == name)?.1 as u32, WHOLE),
        (_, &[axis]) => {
            let &(_, opcode, beyond) = MEASURES.iter().find(|row| row.0 == name)?;
            let along = |b: &mut Builder, axis: i64| match opcode == G_BUILTIN {
                true => b.builtin(ty, BuiltIn::EnqueuedWorkgroupSize as u32, axis as u8),
                false => b.build(opcode, [ty], &[Operand::Immediate(axis)])[0],
            };
            let beyond = b.int(ty, beyond);
            match known {
                Some(axis @ 0..3) => along(b, axis),
                _ => (0..3).fold(beyond, |other, own| {
                    let measure = along(b, own);
                    emit!(b, select(icmp(Eq, axis, own), measure, other))
                }),
            }
        }
        _ => return None,
    }))
}

pub fn collective(call: &mut Call) -> Expanded {
    let (scope, name) = match call.name.strip_prefix("sub_group_") {
        Some(name) => (Scope::Subgroup as u32, name),
        None => (Scope::Workgroup as u32, call.name.trim_start_matches("work_group_")),
    };
    let is_prefixed = name != call.name;
    let ty = call.result;
    let b = &mut *call.b;
    Some(match (name, &call.arguments[..]) {
        ("barrier", &[flags, ref given @ ..]) => {
            let memory = if let &[given] = given { scopes::scope(b, given) } else { b.int(Type::I32, scope.into()) };
            emit!(b, control_barrier(scope, memory, scopes::semantics(Ordering::SeqCst, flags)));
            None
        }
        ("wait_group_events", _) => {
            b.barrier(Memory::All);
            None
        }
        ("async_work_group_copy", &[to, from, count, event]) => {
            share_copy(b, [to, from], count, None, call.subject.bytes);
            Some(event)
        }
        ("async_work_group_strided_copy", &[to, from, count, stride, event]) => {
            share_copy(b, [to, from], count, Some(stride), call.subject.bytes);
            Some(event)
        }
        _ if !is_prefixed => return None,
        ("broadcast", &[x, invocation]) => Some(b.broadcast(scope, x, invocation)),
        ("broadcast", &[x, ref position @ ..]) => Some(emit!(b, broadcast(scope, x, build_vector(position)))),
        ("all" | "any", &[x]) => {
            let op = if name == "all" { Op::GroupUMin } else { Op::GroupUMax };
            Some(emit!(b, collective(op as u32, scope, GroupOperation::Reduce as u32, zext(ty, icmp(Ne, x, 0)))))
        }
        (_, &[x]) => {
            let (form, step) = name.rsplit_once('_')?;
            let operation = ["reduce", "scan_inclusive", "scan_exclusive"].iter().position(|&own| own == form)?;
            let ops = match step {
                "add" => [Op::GroupIAdd, Op::GroupIAdd, Op::GroupFAdd],
                "min" => [Op::GroupUMin, Op::GroupSMin, Op::GroupFMin],
                "max" => [Op::GroupUMax, Op::GroupSMax, Op::GroupFMax],
                _ => return None,
            };
            let op = ops[if ty.is_float() { 2 } else { call.subject.is_signed.into() }];
            Some(b.collective(op as u32, scope, operation as u32, x))
        }
        _ => return None,
    })
}

/// The work items take turns at the elements, and waiting for the copy is a barrier. `stride` is on the global side.
fn share_copy(b: &mut Builder, sides: [Value; 2], count: Value, stride: Option<Value>, bytes: u32) {
    let ty = b.ty(count);
    let first = emit!(b, resize(ty, local_index(), false));
    let step = emit!(b, mul(mul(group_size(ty, 0), group_size(ty, 1)), group_size(ty, 2)));
    b.repeat(&[first], |b, index| {
        let [to, from] = sides.map(|side| {
            let element = stride
                .filter(|_| b.ty(side).address_space() == GLOBAL_SPACE)
                .map_or(index[0], |stride| b.mul(index[0], stride));
            emit!(b, ptr_add(side, mul(element, bytes)))
        });
        emit!(b, super::copy_bytes(to, from, select(icmp(Ult, index[0], count), int(ty, bytes.into()), 0)));
        let next = b.add(index[0], step);
        (b.icmp(Ult, next, count), vec![next])
    });
}
