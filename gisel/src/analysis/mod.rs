//! Facts about a function that several stages ask for. An analysis reads gMIR and never changes it.

#[doc(hidden)]
pub mod bindings;
pub(crate) mod cfg;
pub mod classes;
pub(crate) mod dominators;
pub(crate) mod flow;
pub mod known_bits;
pub(crate) mod loops;
pub(crate) mod memory;
