//! What the instructions compute, after Intel's manual, for the `meaning` in their rows. Rules are proved against this.
//!
//! A meaning holds for every operand and every immediate, and is never poison. The flags that flush subnormals are
//! taken to be off.

mod float;
mod integer;
mod masks;
mod vector;

pub use float::*;
pub use integer::*;
pub use masks::*;
pub use vector::*;
