//! The atomics of OpenCL 1, which are relaxed, and those that it took from C11.

use super::builtins::{Call, Expanded};
use super::scopes;
use crate::opcodes::OwnOps;
use gisel::IntPredicate::Ne;
use gisel::Ordering::*;
use gisel::{Align, AtomicOp, Type, emit};
use rspirv::spirv::Scope;

/// The fences of OpenCL 1, whose scope is the work-group, and that of OpenCL 2.
pub fn fence(call: &mut Call) -> Expanded {
    let given = scopes::ordering(call.constant(1));
    let b = &mut *call.b;
    let (order, scope) = match (call.name, &call.arguments[..]) {
        ("mem_fence", [_]) => (AcqRel, scopes::constant(b, Scope::Workgroup)),
        ("read_mem_fence", [_]) => (Acquire, scopes::constant(b, Scope::Workgroup)),
        ("write_mem_fence", [_]) => (Release, scopes::constant(b, Scope::Workgroup)),
        ("atomic_work_item_fence", &[_, _, scope]) => (given, scopes::scope(b, scope)),
        _ => return None,
    };
    scopes::fence(b, scope, order, call.arguments[0]);
    Some(None)
}

pub fn atomic(call: &mut Call) -> Expanded {
    let order_at = |index| scopes::ordering(call.constant(index));
    let name = call.name.strip_prefix("atomic_").or(call.name.strip_prefix("atom_"))?.trim_end_matches("_explicit");
    // Where the ordering stands, if the call has one.
    let position = match name {
        "load" | "flag_clear" | "flag_test_and_set" => Some(1),
        "compare_exchange_strong" | "compare_exchange_weak" => Some(3),
        _ => (name == "store" || name == "exchange" || name.starts_with("fetch_")).then_some(2),
    };
    // A compare-and-swap has a second ordering, for when it fails. The scope follows the orderings.
    let is_swap = name.starts_with("compare_exchange");
    let order = match position.map(|at| (order_at(at), is_swap.then(|| order_at(at + 1)))) {
        None => Relaxed,
        Some((Release, Some(Acquire))) => AcqRel,
        Some((success, failure)) => success.max(failure.unwrap_or(Relaxed)),
    };
    if let Some(&given) = position.and_then(|at| call.arguments.get(at + 1 + usize::from(is_swap))) {
        let scope = scopes::scope(call.b, given);
        call.arguments[0] = call.b.scoped(call.arguments[0], scope);
    }
    let name = name.trim_start_matches("fetch_");
    let ty = call.result;
    let b = &mut *call.b;
    Some(match (name, &call.arguments[..]) {
        ("init", &[at, x]) => {
            b.store(x, at, Align::of(b.ty(x)));
            None
        }
        ("load", &[at, ..]) => Some(b.atomic_load(ty, at, order)),
        ("store", &[at, x, ..]) => {
            b.atomic_store(x, at, order);
            None
        }
        ("flag_clear", &[at, ..]) => {
            emit!(b, atomic_store(int(Type::I32, 0), at, order));
            None
        }
        ("flag_test_and_set", &[at, ..]) => {
            Some(emit!(b, icmp(Ne, atomicrmw(AtomicOp::Xchg, at, int(Type::I32, 1), order), 0)))
        }
        ("inc" | "dec", &[at]) => {
            Some(emit!(b, atomicrmw(AtomicOp::Add, at, int(ty, if name == "inc" { 1 } else { -1 }), order)))
        }
        ("cmpxchg", &[at, expected, new]) => Some(b.atomic_cmpxchg(at, expected, new, order).0),
        ("compare_exchange_strong" | "compare_exchange_weak", &[at, expected, new, ..]) => {
            let bits = b.ty(new).as_int();
            let (old, written) =
                emit!(b, atomic_cmpxchg(at, load(bits, expected, Align::of(bits)), to_bits(new), order));
            b.store(old, expected, Align::of(bits));
            Some(written)
        }
        (_, &[at, x, ..]) => {
            let prefix = match name {
                "add" | "sub" | "min" | "max" if ty.is_float() => "f",
                "min" | "max" if !call.subject.is_signed => "u",
                _ => "",
            };
            let op = if name == "exchange" {
                AtomicOp::Xchg
            } else {
                AtomicOp::named(format!("{prefix}{name}").as_bytes())?
            };
            Some(b.atomicrmw(op, at, x, order))
        }
        _ => return None,
    })
}
