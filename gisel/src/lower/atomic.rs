//! Atomic operations as compare-and-swap loops, and through libatomic.

use crate::AtomicOp::{self, *};
use crate::IntPredicate::{Eq, Uge, Ugt};
use crate::{Align, Builder, Ordering, Type, Value, emit};

fn combine(b: &mut Builder, op: AtomicOp, old: Value, x: Value) -> Value {
    emit!(
        b,
        match op {
            Xchg => x,
            Add => add(old, x),
            Sub => sub(old, x),
            And => and(old, x),
            Nand => not(and(old, x)),
            Or => or(old, x),
            Xor => xor(old, x),
            Max => smax(old, x),
            Min => smin(old, x),
            Umax => umax(old, x),
            Umin => umin(old, x),
            UincWrap => select(icmp(Uge, old, x), int(b.ty(x), 0), add(old, 1)),
            UdecWrap => select(or(icmp(Eq, old, 0), icmp(Ugt, old, x)), x, sub(old, 1)),
            UsubCond => select(icmp(Uge, old, x), sub(old, x), old),
            UsubSat => usubsat(old, x),
            Fadd => fadd(old, x),
            Fsub => fsub(old, x),
            Fmax => fmaxnum(old, x),
            Fmin => fminnum(old, x),
            Fmaximum => fmaximum(old, x),
            Fminimum => fminimum(old, x),
        }
    )
}

pub fn update(b: &mut Builder, op: AtomicOp, address: Value, x: Value, ordering: Ordering) -> Value {
    let ty = b.ty(x);
    let first = b.atomic_load(ty.as_int(), address, Ordering::Relaxed);
    let last = b.repeat(&[first], |b, expected| {
        let new = emit!(b, to_bits(self::combine(op, reinterpret(ty, expected[0]), x)));
        let (found, written) = b.atomic_cmpxchg(address, expected[0], new, ordering);
        (b.not(written), vec![found])
    });
    b.reinterpret(ty, last[0])
}

/// The number that C's `__ATOMIC_*` constants give `ordering`.
fn model(b: &mut Builder, ordering: Ordering) -> Value {
    b.int(Type::I32, [0, 2, 3, 4, 5][ordering as usize])
}

/// The routines take unsigned integers, and some conventions count on the caller to extend a narrow one.
fn argument(b: &mut Builder, x: Value) -> Value {
    if b.ty(x).bits() < 32 { b.zext(Type::I32, x) } else { x }
}

pub fn load(b: &mut Builder, ty: Type, address: Value, ordering: Ordering) -> Value {
    let name = format!("__atomic_load_{}", ty.bytes());
    emit!(b, reinterpret(ty, libcall(name, &[address, self::model(ordering)], &[ty.as_int()])[0]))
}

pub fn store(b: &mut Builder, x: Value, address: Value, ordering: Ordering) {
    let name = format!("__atomic_store_{}", b.ty(x).bytes());
    emit!(b, libcall(name, &[address, self::argument(to_bits(x)), self::model(ordering)], &[]));
}

pub fn compare_exchange(
    b: &mut Builder,
    address: Value,
    expected: Value,
    new: Value,
    ordering: Ordering,
) -> (Value, Value) {
    let ty = b.ty(new);
    let (name, slot) = (format!("__atomic_compare_exchange_{}", ty.bytes()), b.stack_slot(ty));
    let on_failure = match ordering {
        Ordering::Release => Ordering::Relaxed,
        Ordering::AcqRel => Ordering::Acquire,
        same => same,
    };
    b.store(expected, slot, Align::of(ty));
    let arguments = [address, slot, argument(b, new), model(b, ordering), model(b, on_failure)];
    let written = b.libcall(name, &arguments, &[Type::I1])[0];
    (b.load(ty, slot, Align::of(ty)), written)
}
