//! Addresses, loads, stores and atomic operations.

use crate::emit::frame;
use crate::instructions::*;
use crate::registers::Cond;
use gisel::generic::*;
use gisel::{Address, AtomicOp, Base, Ordering, Selector, Slot, SymbolId, select};

/// The largest offset that one pattern folds. Those of nested patterns and a frame's size together fit 32 bits.
const FAR: i64 = 1 << 24;

select! {
    pub static RULES;

    /// The memory operand for a pointer.
    pub shared fn address -> Address {
        (G_FRAME_INDEX slot) if is_aligned(slot) => Address::new(Base::Slot(slot));
        (G_PTR_ADD p (const n)) if (-FAR..FAR).contains(&n) => address(p).plus(n as i32);
        (G_GLOBAL_VALUE symbol 0) if is_near(symbol) => Address::new(Base::Symbol(symbol));
        p => indexed(p);
    }
    fn indexed -> Address {
        (G_PTR_ADD p (G_SHL i (const n @ 1..=3))) => base(p).indexed(i, n as u32);
        (G_PTR_ADD p i) => base(p).indexed(i, 0);
        p => Address::new(Base::Value(p));
    }
    /// The part of an address that an index can be added to.
    shared fn base -> Address {
        (G_FRAME_INDEX slot) if is_aligned(slot) => Address::new(Base::Slot(slot));
        (G_PTR_ADD p (const n)) if (-FAR..FAR).contains(&n) => base(p).plus(n as i32);
        p => Address::new(Base::Value(p));
    }

    p @ (G_PTR_ADD _ _) => Lea64(address(p));
    (G_FRAME_INDEX slot) if is_aligned(slot) => Lea64(Address::new(Base::Slot(slot)));
    (G_FRAME_INDEX slot) => And64ri(Lea64(Address::new(Base::Slot(slot)).plus(alignment(slot) - 1)), -alignment(slot));
    (G_GLOBAL_VALUE symbol 0) if is_near(symbol) => Lea64(Address::new(Base::Symbol(symbol)));
    (G_GLOBAL_VALUE symbol 0) => LoadGot(symbol);
    (G_GLOBAL_VALUE symbol offset) => Add64rr(LoadGot(symbol), MovImm(offset));
    (G_EXTERNAL_SYMBOL name) => LoadGotExternal(name);
    (G_THREAD_LOCAL symbol) => ThreadLocal(symbol);

    for (N, ty) in [(64, ptr | i64), (32, i32), (8, i8), (16, i16)] {
        (G_LOAD p _): ty => Load~N(address(p));
        (G_STORE (const n: i32): ty p _) => Store~N~i(address(p), n);
        (G_STORE a: ty p _) => Store~N(address(p), a);

        (G_ATOMIC_LOAD p _): ty => Load~N(address(p));
        (G_ATOMIC_STORE a: ty p {Ordering::SeqCst}) => { Xchg~N(address(p), a); };
        (G_ATOMIC_STORE a: ty p _) => Store~N(address(p), a);
        (G_ATOMIC_CMPXCHG p expected: ty new _) => (Cmpxchg~N(address(p), expected, new), Set(Cond::E));
        (G_ATOMICRMW {AtomicOp::Xchg} p a: ty _) => Xchg~N(address(p), a);
        (G_ATOMICRMW {AtomicOp::Add} p a: ty _) => Xadd~N(address(p), a);
        (G_ATOMICRMW {AtomicOp::Sub} p a: ty _) => Xadd~N(address(p), Neg64(a));
    }
    (G_LOAD p _): i1 => Load8(address(p));
    (G_STORE a: i1 p _) => Store8(address(p), And32ri(a, 1));
    (G_LOAD p _): f16 | bf16 => ToXmm32(Load16(address(p)));
    (G_STORE a: f16 | bf16 p _) => Store16(address(p), FromXmm32(a));
    for (Form, ty) in [(F64, f64), (F32, f32), (80, f80)] {
        (G_LOAD p _): ty => Load~Form(address(p));
        (G_STORE a: ty p _) => Store~Form(address(p), a);
    }
    for N in [128, 256] {
        a @ (G_LOAD p _) if ty(a).total_bits() == N => Load~N(address(p));
        (G_STORE a p _) if ty(a).total_bits() == N => Store~N(address(p), a);
    }

    (G_FENCE {Ordering::SeqCst}) => Mfence();
    (G_FENCE _) => ();
    (G_PREFETCH p _ _ _) => Prefetch(address(p));
}

pub fn ty(s: &Selector, value: gisel::Value) -> gisel::Type {
    s.ty(value)
}

fn alignment(s: &Selector, slot: Slot) -> i32 {
    s.function().slots()[slot.index()].align.bytes() as i32
}

fn is_aligned(s: &Selector, slot: Slot) -> bool {
    alignment(s, slot) as u32 <= frame::ALIGN
}

fn is_near(s: &Selector, symbol: SymbolId) -> bool {
    s.module()[symbol].is_near()
}
