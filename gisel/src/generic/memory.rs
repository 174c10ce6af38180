//! Addresses, memory and the stack.

use crate::dsl::{Number, Split};
use crate::interpret::{integer, memory};
use crate::lower::{access, atomic, transfer};
use crate::{Align, AtomicOp, Builder, External, Ordering, Slot, SymbolId, Type, opcodes};

opcodes! {
    pub(crate) static MEMORY: impl Builder;

    /// The address of `symbol`, plus `offset`.
    G_GLOBAL_VALUE<P: Pointer + Scalar>(symbol: SymbolId, offset: Number) -> P { floating, execute = memory::global }
    /// The address of this thread's copy of `symbol`.
    G_THREAD_LOCAL<P: Pointer + Scalar>(symbol: SymbolId) -> P { execute = memory::global }
    /// The address of a routine of the platform's libraries.
    G_EXTERNAL_SYMBOL<P: Pointer + Scalar>(name: External) -> P { floating, execute = memory::external }
    /// The address of `slot`.
    G_FRAME_INDEX<P: Pointer + Scalar>(slot: Slot) -> P { floating, execute = memory::slot }
    /// `base` moved by `offset` bytes.
    G_PTR_ADD<P: Pointer, T: Int>(base: P, offset: T) -> P {
        lanewise,
        total,
        require(T.bits() == P.bits(), "the offset is as wide as the pointer"),
        primitive = integer::add,
    }
    /// `pointer` with the bits outside `mask` cleared.
    G_PTRMASK<P: Pointer, T: Int>(pointer: P, mask: T) -> P {
        lanewise,
        total,
        llvm = "llvm.ptrmask",
        require(T.bits() == P.bits(), "the mask is as wide as the pointer"),
        eval = inttoptr(P, and(ptrtoint(T, pointer), mask)),
    }

    /// The bytes from `address` to the end of its object, if the optimizer finds those, and else `unknown`.
    G_OBJECT_SIZE(_address: ptr, unknown: Number) -> i64 { opaque, query, lower = int(Type::I64, unknown) }

    /// The value at `address`.
    G_LOAD<T: Any, P: Pointer + Scalar>(address: P, align: Align) -> T {
        reads,
        execute = memory::load,
        split = Split::Load,
    }
    /// Writes `value` to `address`. An integer is padded with zeros to whole bytes.
    G_STORE<T: Any, P: Pointer + Scalar>(value: T, address: P, align: Align) {
        writes,
        execute = memory::store,
        split = Split::Store,
    }
    /// `base` plus the i32 that lies `offset` bytes after it.
    G_LOAD_RELATIVE<T: Int + Scalar>(base: ptr, offset: T) -> ptr {
        reads,
        llvm = "llvm.load.relative",
        eval = ptr_add(
            base,
            sext(Type::I64, load(Type::I32, ptr_add(base, resize(Type::I64, offset, true)), Align::ONE)),
        ),
    }
    /// The lanes at `address` where `mask` holds, and those of `otherwise` elsewhere.
    G_MASKED_LOAD<V: Vector>(address: ptr, mask: Bool<V>, otherwise: V) -> V {
        reads,
        llvm = "llvm.masked.load",
        eval = access::gather(access::consecutive(V, address), mask, otherwise),
    }
    /// Writes the lanes of `value` where `mask` holds.
    G_MASKED_STORE<V: Vector>(value: V, address: ptr, mask: Bool<V>) {
        writes,
        llvm = "llvm.masked.store",
        eval = access::scatter(value, access::consecutive(V, address), mask),
    }
    /// Like `G_MASKED_LOAD`, but the lanes where `mask` holds lie next to each other.
    G_EXPANDING_LOAD<V: Vector>(address: ptr, mask: Bool<V>, otherwise: V) -> V {
        reads,
        llvm = "llvm.masked.expandload",
        eval = access::gather(access::packed(V, address, mask), mask, otherwise),
    }
    /// Like `G_MASKED_STORE`, but the lanes where `mask` holds lie next to each other.
    G_COMPRESSING_STORE<V: Vector>(value: V, address: ptr, mask: Bool<V>) {
        writes,
        llvm = "llvm.masked.compressstore",
        eval = access::scatter(value, access::packed(V, address, mask), mask),
    }
    /// The value at each of `addresses` where `mask` holds, and the lane of `otherwise` elsewhere.
    G_MASKED_GATHER<V: Vector, P: Pointer + Vector>(addresses: P, mask: Bool<V>, otherwise: V) -> V {
        reads,
        llvm = "llvm.masked.gather",
        require(P == V.with_element(Type::PTR), "each lane has an address"),
        eval = access::gather(lanes(addresses), mask, otherwise),
    }
    /// Writes each lane of `value` to its address where `mask` holds, lowest lane first.
    G_MASKED_SCATTER<V: Vector, P: Pointer + Vector>(value: V, addresses: P, mask: Bool<V>) {
        writes,
        llvm = "llvm.masked.scatter",
        require(P == V.with_element(Type::PTR), "each lane has an address"),
        eval = access::scatter(value, lanes(addresses), mask),
    }
    for (OP, intrinsic, name) in [(G_MEMCPY, "llvm.memcpy", "memcpy"), (G_MEMMOVE, "llvm.memmove", "memmove")] {
        /// Copies `size` bytes. Only `G_MEMMOVE` allows the ranges to overlap in part.
        OP<T: Int + Scalar>(to: ptr, from: ptr, size: T) {
            reads,
            writes,
            llvm = intrinsic,
            execute = memory::copy,
            lower = access::copy(name, to, from, size),
        }
    }
    /// Sets `size` bytes to `byte`.
    G_MEMSET<T: Int + Scalar>(to: ptr, byte: i8, size: T) {
        writes,
        llvm = "llvm.memset",
        execute = memory::fill,
        lower = access::fill(to, byte, size),
    }
    /// A `G_MEMCPY` that calls no routine.
    G_MEMCPY_INLINE<T: Int + Scalar>(to: ptr, from: ptr, size: T) {
        reads,
        writes,
        llvm = "llvm.memcpy.inline",
        execute = memory::copy,
        lower = transfer::in_units(to, from, size, Type::I64),
    }
    /// A `G_MEMSET` that calls no routine.
    G_MEMSET_INLINE<T: Int + Scalar>(to: ptr, byte: i8, size: T) {
        writes,
        llvm = "llvm.memset.inline",
        execute = memory::fill,
        lower = transfer::in_units(to, byte, size, Type::I64),
    }

    /// The value at the naturally aligned `address`, read atomically.
    G_ATOMIC_LOAD<T: Scalar, P: Pointer + Scalar>(address: P, ordering: Ordering) -> T {
        reads,
        writes,
        execute = memory::load,
        libcall = atomic::load(T, address, ordering),
    }
    /// Writes `value` atomically.
    G_ATOMIC_STORE<T: Scalar, P: Pointer + Scalar>(value: T, address: P, ordering: Ordering) {
        writes,
        execute = memory::store,
        libcall = atomic::store(value, address, ordering),
    }
    /// Writes `new` if `address` holds `expected`. Gives the old value, and whether it wrote.
    G_ATOMIC_CMPXCHG<T: Int | Pointer + Scalar, P: Pointer + Scalar>(
        address: P,
        expected: T,
        new: T,
        ordering: Ordering,
    ) -> (T, i1) {
        reads,
        writes,
        execute = memory::compare_exchange,
        libcall = atomic::compare_exchange(address, expected, new, ordering),
    }
    /// Combines the value at `address` with `value` atomically, and gives the old one.
    G_ATOMICRMW<T: Scalar, P: Pointer + Scalar>(op: AtomicOp, address: P, value: T, ordering: Ordering) -> T {
        reads,
        writes,
        require(
            op == AtomicOp::Xchg || !T.is_pointer() && T.is_float() == (op >= AtomicOp::Fadd),
            "`op` suits the type",
        ),
        eval = atomic::update(op, address, value, ordering),
    }
    /// Orders the memory accesses around it.
    G_FENCE(ordering: Ordering) { reads, writes, execute = memory::nothing }
    /// A hint that `address` will be needed. The other operands are LLVM's: for writing, locality, for data.
    G_PREFETCH(address: ptr, write: u8, locality: u8, data: u8) {
        writes,
        spares_memory,
        llvm = "llvm.prefetch",
        execute = memory::nothing,
        lower = (),
    }
    /// Makes the instructions that the program has written from `start` up to `end` ready to run.
    G_CLEAR_CACHE(start: ptr, end: ptr) {
        reads, writes,
        llvm = "llvm.clear_cache",
        runtime = "__clear_cache",
        execute = memory::nothing,
    }

    /// `size` new bytes on the stack.
    G_DYN_STACKALLOC<T: Int + Scalar>(size: T, align: Align) -> ptr {
        frame, writes,
        execute = memory::allocate,
        widen(Zero, Any),
    }
    /// The state of the stack.
    G_STACKSAVE() -> ptr { writes, llvm = "llvm.stacksave", execute = memory::nothing }
    /// Frees what was allocated on the stack since `state`.
    G_STACKRESTORE(state: ptr) { writes, llvm = "llvm.stackrestore", execute = memory::nothing }
    /// The frame pointer of the function `depth` calls up.
    G_FRAME_ADDRESS(depth: u8) -> ptr { opaque, frame, reads, llvm = "llvm.frameaddress" }
    /// The return address of the function `depth` calls up.
    G_RETURN_ADDRESS(depth: u8) -> ptr { opaque, frame, reads, llvm = "llvm.returnaddress" }
    /// Starts the `va_list` at `list` on this function's variable arguments.
    G_VASTART(list: ptr) { opaque, frame, writes, llvm = "llvm.va_start" }
    /// Copies a `va_list`.
    G_VACOPY(to: ptr, from: ptr) { opaque, reads, writes, llvm = "llvm.va_copy" }
    /// The next argument of the `va_list` at `list`.
    G_VAARG<T: Any>(list: ptr) -> T { opaque, reads, writes }
}
