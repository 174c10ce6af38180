//! Addresses, loads, stores and atomic operations.

use crate::emit::frame;
use crate::features::{AVX, AVX512F, SSE2};
use crate::instructions::*;
use crate::registers::Cond;
use gisel::dsl::ty;
use gisel::generic::*;
use gisel::native::guards::{alignment, is_near};
use gisel::{Address, AtomicOp, Base, Opcode, Ordering, Selector, Slot, Value, select};

/// The largest offset that one pattern folds. Those of nested patterns and a frame's size together fit 32 bits.
const FAR: i64 = 1 << 24;

select! {
    pub static RULES;

    /// The memory operand for a pointer.
    pub shared fn address -> Address {
        (G_FRAME_INDEX slot) if is_aligned(slot) => Address::new(Base::Slot(slot));
        q @ (G_PTR_ADD p (const n)) if (-FAR..FAR).contains(&n) && !is_carried(q) => address(p).plus(n as i32);
        (G_GLOBAL_VALUE symbol 0) if is_near(symbol) => Address::new(Base::Symbol(symbol));
        q @ (G_PTR_ADD p i) if is_spent(q) => indexed(i).on(base(p));
        p => Address::new(Base::Value(p));
    }

    /// The part of an address that an index can be added to.
    shared fn base -> Address {
        (G_FRAME_INDEX slot) if is_aligned(slot) => Address::new(Base::Slot(slot));
        q @ (G_PTR_ADD p (const n)) if (-FAR..FAR).contains(&n) && !is_carried(q) => base(p).plus(n as i32);
        p => Address::new(Base::Value(p));
    }

    fn indexed -> Index {
        &(G_SHL next @ &(G_ADD i (const n: i16)) (const by @ 1..=3))
            if is_sole_use(next, G_ADD) || !is_carried(next) && is_counter(i) =>
            Index { value: i, shift: by as u32, offset: i32::from(n) << by };
        &(G_SHL i (const by @ 1..=3)) => Index { value: i, shift: by as u32, offset: 0 };
        (G_ADD i (const n: i16)) => Index { value: i, shift: 0, offset: n.into() };
        i => Index { value: i, shift: 0, offset: 0 };
    }

    (G_PTR_ADD p (const n: i32)) if is_plain(p) => Sum64ri(p, n);
    (G_PTR_ADD p (const n)) if (-FAR..FAR).contains(&n) => Lea64(address(p).plus(n as i32));
    (G_PTR_ADD p (G_SUB (const 0) i)) => Sub64rr(p, i);
    (G_PTR_ADD p i) => sum(indexed(i).on(base(p)));
    (G_FRAME_INDEX slot) if is_aligned(slot) => Lea64(Address::new(Base::Slot(slot)));
    (G_FRAME_INDEX slot) => And64ri(Lea64(Address::new(Base::Slot(slot)).plus(alignment(slot) - 1)), -alignment(slot));
    (G_GLOBAL_VALUE symbol 0) if is_near(symbol) => Lea64(Address::new(Base::Symbol(symbol)));
    (G_GLOBAL_VALUE symbol 0) => LoadGot(symbol);
    (G_GLOBAL_VALUE symbol offset) => Add64rr(LoadGot(symbol), MovImm(offset));
    (G_EXTERNAL_SYMBOL name) => LoadGotExternal(name);
    (G_THREAD_LOCAL symbol) => ThreadLocal(symbol);

    (G_STORE (G_EXTRACT_VECTOR_ELT v (const 0)): i64 | ptr p _) => StoreF64(address(p), v);
    (G_STORE (G_EXTRACT_VECTOR_ELT v (const 0)): i32 p _) => StoreF32(address(p), v);
    for (N, ty) in [(64, ptr | i64), (32, i32), (8, i8), (16, i16)] {
        (G_LOAD p _): ty => Load~N(address(p));
        (G_STORE (const n: i32): ty p _) => Store~N~i(address(p), n);
        for (OP, Op) in [(G_ADD, Add), (G_SUB, Sub), (G_AND, And), (G_OR, Or), (G_XOR, Xor)] {
            (G_STORE (OP (G_LOAD q _) (const n: i32)): ty p _) if p == q => Op~N~mi(address(p), n);
            (G_STORE (OP (G_LOAD q _) a): ty p _) if p == q => Op~N~mr(address(p), a);
        }
        (G_STORE a: ty p _) => Store~N(address(p), a);

        (G_ATOMIC_LOAD p _): ty => Load~N(address(p));
        (G_ATOMIC_STORE a: ty p {Ordering::SeqCst}) => { Xchg~N(address(p), a); };
        (G_ATOMIC_STORE a: ty p _) => Store~N(address(p), a);
        (G_ATOMIC_CMPXCHG p expected: ty new _) => (Cmpxchg~N(address(p), expected, new), Set(Cond::E));
        (G_ATOMICRMW {AtomicOp::Xchg} p a: ty _) => Xchg~N(address(p), a);
        (G_ATOMICRMW {AtomicOp::Add} p a: ty _) => Xadd~N(address(p), a);
        (G_ATOMICRMW {AtomicOp::Sub} p a: ty _) => Xadd~N(address(p), Neg64(a));
    }
    (G_ATOMIC_LOAD p _): f128 => LoadAligned128(address(p));
    (G_LOAD p _): i1 => Load8(address(p));
    (G_STORE a: i1 p _) => Store8(address(p), And32ri(a, 1));
    (G_LOAD p _): f16 | bf16 => ToXmm32(Load16(address(p)));
    (G_STORE a: f16 | bf16 p _) => Store16(address(p), FromXmm32(a));
    for (Form, ty) in [(F64, f64), (F32, f32), (80, f80)] {
        (G_LOAD p _): ty => Load~Form(address(p));
        (G_STORE a: ty p _) => Store~Form(address(p), a);
    }
    for (N, FEATURE) in [(128, SSE2), (256, AVX), (512, AVX512F)] {
        a @ (G_LOAD p _) if FEATURE && ty(a).total_bits() == N => Load~N(address(p));
        (G_STORE a p _) if FEATURE && ty(a).total_bits() == N => Store~N(address(p), a);
    }

    (G_FENCE {Ordering::SeqCst}) => Mfence();
    (G_FENCE _) => ();
    (G_PREFETCH p _ _ _) => Prefetch(address(p));
}

/// What is added to a base: `(value << shift) + offset`.
struct Index {
    value: Value,
    shift: u32,
    offset: i32,
}

impl Index {
    fn on(self, base: Address) -> Address {
        base.indexed(self.value, self.shift).plus(self.offset)
    }
}

fn sum(s: &mut Selector, address: Address) -> Value {
    match (address.base(), address.index(), address.offset) {
        (Base::Value(base), Some((index, 0)), 0) => Sum64rr(s, base, index),
        _ => Lea64(s, address),
    }
}

/// Whether `pointer` goes on to a phi. Addressing from its base instead would keep both in registers.
fn is_carried(s: &Selector, pointer: Value) -> bool {
    s.feeds_phi(pointer)
}

/// Whether `index` is a phi, which in an unrolled loop stays live beside its sums.
fn is_counter(s: &Selector, index: Value) -> bool {
    s.function().definition(index).is_some_and(|inst| s.function().opcode(inst) == G_PHI)
}

fn is_sole_use(s: &Selector, value: Value, opcode: Opcode) -> bool {
    s.fold(value, opcode).is_some()
}

fn is_spent(s: &Selector, pointer: Value) -> bool {
    s.is_only_addressed(pointer)
}

/// Whether an address from `pointer` is only its register.
fn is_plain(s: &Selector, pointer: Value) -> bool {
    let is_folded = |inst| {
        s.function().small_constant(G_PTR_ADD::operands(s.function(), inst, false).1).is_some() || is_spent(s, pointer)
    };
    s.function().floating(pointer).is_none()
        && (is_carried(s, pointer) || !s.fold_shared(pointer, G_PTR_ADD).is_some_and(is_folded))
}

/// Whether the frame gives `slot` its alignment. Otherwise it is padded, and its users align its address.
fn is_aligned(s: &Selector, slot: Slot) -> bool {
    alignment(s, slot) as u32 <= frame::entry_alignment(s.function()).max(s.function().frame.slot_align)
}
