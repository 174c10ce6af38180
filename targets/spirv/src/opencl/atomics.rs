//! The atomics of OpenCL 1, which are relaxed, and those that it took from C11.

use super::builtins::{Call, Expanded};
use gisel::IntPredicate::Ne;
use gisel::Ordering::*;
use gisel::{Align, AtomicOp, Type, emit};

/// `memory_scope_all_devices`. Every atomic is made for the whole device, which serves the narrower scopes.
const ALL_DEVICES: i64 = 3;

pub fn atomic(call: &mut Call) -> Expanded {
    let order_at = |index| match call.constant(index) {
        Some(0) => Relaxed,
        Some(2) => Acquire,
        Some(3) => Release,
        Some(4) => AcqRel,
        _ => SeqCst,
    };
    let fences = [
        ("mem_fence", AcqRel),
        ("read_mem_fence", Acquire),
        ("write_mem_fence", Release),
        ("atomic_work_item_fence", order_at(1)),
    ];
    if let Some((_, order)) = fences.into_iter().find(|row| row.0 == call.name) {
        call.b.fence(order);
        return Some(None);
    }
    let name = call.name.strip_prefix("atomic_").or(call.name.strip_prefix("atom_"))?.trim_end_matches("_explicit");
    // Where the ordering stands, if the call has one.
    let position = match name {
        "load" | "flag_clear" | "flag_test_and_set" => Some(1),
        "compare_exchange_strong" | "compare_exchange_weak" => Some(3),
        _ => (name == "store" || name == "exchange" || name.starts_with("fetch_")).then_some(2),
    };
    if position.is_some_and(|at| call.constant(at + 1 + at / 3) == Some(ALL_DEVICES)) {
        return None;
    }
    let (order, name) = (position.map_or(Relaxed, order_at), name.trim_start_matches("fetch_"));
    let (ty, b) = (call.result, &mut *call.b);
    Some(match (name, &call.arguments[..]) {
        ("init", &[at, x]) => (b.store(x, at, Align::of(b.ty(x))), None).1,
        ("load", &[at, ..]) => Some(b.atomic_load(ty, at, order)),
        ("store", &[at, x, ..]) => (b.atomic_store(x, at, order), None).1,
        ("flag_clear", &[at, ..]) => (emit!(b, atomic_store(int(Type::I32, 0), at, order)), None).1,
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
