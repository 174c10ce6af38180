//! Rewrites that keep the meaning of generic gMIR, for any target.

pub(crate) mod combine;
