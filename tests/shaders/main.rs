//! The SPIR-V target. Every module passes `spirv-val`, and then runs on lavapipe or PoCL.

mod cases;
mod environment;
mod flow;
mod kernels;
mod random;
#[path = "../tools/mod.rs"]
mod tools;
