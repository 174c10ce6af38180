//! Memory without pointers, as [`prepare`](crate::prepare) leaves it.
//!
//! A place is `offset` bytes into element `element` of a variable. `which` picks one of an array of resources.

#![allow(clippy::too_many_arguments, reason = "a place is four operands")]

use gisel::{Align, AtomicOp, Ordering, SymbolId, opcodes};

opcodes! {
    /// The opcodes of this family.
    pub static MEMORY: trait MemoryOps;

    /// The value at a place.
    G_READ<T: Int | Float>(variable: SymbolId, which: i32, element: i32, offset: i32, align: Align) -> T {
        opaque, reads,
    }

    /// Writes `value` to a place.
    G_WRITE<T: Int | Float>(value: T, variable: SymbolId, which: i32, element: i32, offset: i32, align: Align) {
        opaque, writes,
    }

    /// Combines the integer at a place with `value` atomically, and gives the old one.
    G_UPDATE<T: Int + Scalar>(
        op: AtomicOp, variable: SymbolId, which: i32, element: i32, offset: i32, value: T, ordering: Ordering,
    ) -> T { opaque, reads, writes }

    /// Writes `new` atomically if the place holds `expected`, and gives the old value.
    G_EXCHANGE<T: Int + Scalar>(
        variable: SymbolId, which: i32, element: i32, offset: i32, expected: T, new: T, ordering: Ordering,
    ) -> T { opaque, reads, writes }

    /// How many elements a buffer has, or how many bytes if it is addressed by byte.
    G_LENGTH(variable: SymbolId, which: i32) -> i32 { opaque }

    /// Adds 1 or −1 to a buffer's hidden counter, and gives the lower of its old and its new value.
    G_COUNT(variable: SymbolId, which: i32, delta: gisel::dsl::Number) -> i32 { opaque, reads, writes }
}
