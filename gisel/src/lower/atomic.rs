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
    let first = b.atomic_load(b.ty(x).as_int(), address, Ordering::Relaxed);
    retry(b, op, first, x, |b, expected, new| b.atomic_cmpxchg(address, expected, new, ordering))
}

/// Combines the `first` guess at the old bits with `x`, until `exchange` finds that it has guessed right.
fn retry(
    b: &mut Builder,
    op: AtomicOp,
    first: Value,
    x: Value,
    exchange: impl FnOnce(&mut Builder, Value, Value) -> (Value, Value),
) -> Value {
    let ty = b.ty(x);
    let last = b.repeat(&[first], |b, expected| {
        let new = emit!(b, to_bits(self::combine(op, reinterpret(ty, expected[0]), x)));
        let (found, written) = exchange(b, expected[0], new);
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

/// Whether libatomic has routines for the size of `ty`.
fn is_sized(ty: Type) -> bool {
    matches!(ty.bytes(), 1 | 2 | 4 | 8 | 16)
}

fn on_failure(ordering: Ordering) -> Ordering {
    match ordering {
        Ordering::Release => Ordering::Relaxed,
        Ordering::AcqRel => Ordering::Acquire,
        same => same,
    }
}

/// Atomic accesses of any size at any address. They call libatomic's generic routines, which may take a lock.
impl Builder<'_> {
    fn spill(&mut self, x: Value) -> Value {
        let slot = self.stack_slot(self.ty(x));
        self.store(x, slot, Align::ONE);
        slot
    }

    fn generic_atomic(&mut self, name: &'static str, ty: Type, pointers: &[Value], orderings: &[Ordering]) -> Value {
        let mut arguments = vec![self.int(Type::PTR.as_int(), ty.bytes().into())];
        arguments.extend(pointers);
        arguments.extend(orderings.iter().map(|&ordering| model(self, ordering)));
        let answers = if orderings.len() > 1 { &[Type::I1][..] } else { &[] };
        self.libcall(name, &arguments, answers).first().copied().unwrap_or_default()
    }

    /// `G_ATOMIC_LOAD` with no promise of alignment.
    pub fn unaligned_atomic_load(&mut self, ty: Type, address: Value, ordering: Ordering) -> Value {
        let slot = self.stack_slot(ty);
        self.generic_atomic("__atomic_load", ty, &[address, slot], &[ordering]);
        self.load(ty, slot, Align::ONE)
    }

    /// `G_ATOMIC_STORE` with no promise of alignment.
    pub fn unaligned_atomic_store(&mut self, x: Value, address: Value, ordering: Ordering) {
        let slot = self.spill(x);
        self.generic_atomic("__atomic_store", self.ty(x), &[address, slot], &[ordering]);
    }

    /// `G_ATOMIC_CMPXCHG` with no promise of alignment.
    pub fn unaligned_atomic_cmpxchg(
        &mut self,
        address: Value,
        expected: Value,
        new: Value,
        ordering: Ordering,
    ) -> (Value, Value) {
        let ty = self.ty(new);
        let pointers = [address, self.spill(expected), self.spill(new)];
        let written =
            self.generic_atomic("__atomic_compare_exchange", ty, &pointers, &[ordering, on_failure(ordering)]);
        (self.load(ty, pointers[1], Align::ONE), written)
    }

    /// `G_ATOMICRMW` with no promise of alignment.
    pub fn unaligned_atomicrmw(&mut self, op: AtomicOp, address: Value, x: Value, ordering: Ordering) -> Value {
        let first = self.unaligned_atomic_load(self.ty(x).as_int(), address, Ordering::Relaxed);
        retry(self, op, first, x, |b, expected, new| b.unaligned_atomic_cmpxchg(address, expected, new, ordering))
    }
}

pub fn load(b: &mut Builder, ty: Type, address: Value, ordering: Ordering) -> Value {
    if !is_sized(ty) {
        return b.unaligned_atomic_load(ty, address, ordering);
    }
    let name = format!("__atomic_load_{}", ty.bytes());
    emit!(b, reinterpret(ty, libcall(name, &[address, self::model(ordering)], &[ty.as_int()])[0]))
}

pub fn store(b: &mut Builder, x: Value, address: Value, ordering: Ordering) {
    if !is_sized(b.ty(x)) {
        return b.unaligned_atomic_store(x, address, ordering);
    }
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
    if !is_sized(ty) {
        return b.unaligned_atomic_cmpxchg(address, expected, new, ordering);
    }
    let name = format!("__atomic_compare_exchange_{}", ty.bytes());
    let slot = b.stack_slot(ty);
    b.store(expected, slot, Align::of(ty));
    let arguments = [address, slot, argument(b, new), model(b, ordering), model(b, on_failure(ordering))];
    let written = b.libcall(name, &arguments, &[Type::I1])[0];
    (b.load(ty, slot, Align::of(ty)), written)
}
