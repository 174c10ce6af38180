//! Both register allocators, and the checker that judges them. `FUNCTIONS` says how many random functions to try.

#![allow(unsafe_code)]

mod constraints;
mod emulator;
mod functions;
mod mutants;
mod planted;
mod programs;
mod shapes;
mod tiny;
#[path = "../tools/mod.rs"]
mod tools;
mod x86;
