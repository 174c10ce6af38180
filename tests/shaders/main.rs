//! The SPIR-V target. Every module passes `spirv-val`, and then runs on lavapipe or PoCL.

mod cases;
mod classes;
mod environment;
mod errors;
mod flow;
mod graphics;
mod growth;
mod interfaces;
mod kernels;
mod math;
mod opcodes;
mod probes;
mod random;
mod scopes;
#[path = "../tools/mod.rs"]
mod tools;
mod waves;
