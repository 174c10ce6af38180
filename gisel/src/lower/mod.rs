//! Expansions of one operation into others, which declarations and targets name.
//!
//! They are written against the builder and know nothing of targets: whatever they emit is legalized in turn.

pub mod access;
#[doc(hidden)]
pub mod atomic;
pub(crate) mod bits;
pub(crate) mod convert;
pub mod divide;
pub(crate) mod fixed;
pub mod fpclass;
pub(crate) mod math;
pub(crate) mod packing;
pub(crate) mod routines;
pub mod simd;
pub(crate) mod soft;
pub(crate) mod switch;
pub mod transfer;
pub(crate) mod vector;
pub(crate) mod wide;
pub mod words;

/// The position of an f64's exponent field, and the value that the field has for 1.0.
const F64_EXPONENT_SHIFT: u32 = crate::Type::F64.format().exponent_shift();
const F64_BIAS: i64 = crate::Type::F64.format().bias();
