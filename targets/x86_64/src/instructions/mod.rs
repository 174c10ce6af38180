//! The machine instructions. One row gives the allocator's view, the function that rules call, and the encoding.
//!
//! A suffix names the operands: `r` is a register, `m` memory, `i` an immediate and `c` the count in `cl`.
//! Condition flags are not tracked: they only live inside the sequence that one rule makes.

mod control;
mod float;
mod integer;
mod memory;
mod vector;
mod x87;

pub use control::*;
pub use float::*;
pub use integer::*;
pub use memory::*;
pub use vector::*;
pub use x87::*;

pub fn all() -> impl Iterator<Item = &'static crate::emit::Row> {
    [INTEGER, MEMORY, FLOAT, X87_ROWS, VECTOR, CONTROL].into_iter().flatten()
}
