//! The `llvm.x86.*` intrinsics, as opcodes of this target. Their meaning is that of their instructions.
//!
//! An intrinsic is legal where the function has the feature of its instruction.
#![allow(dead_code, reason = "most of these opcodes have no builder methods, so their traits are empty")]

mod avx512;
mod ciphers;
mod environment;
mod families;
mod frames;
mod gathers;
mod operands;
mod rounding;
mod scalar;
mod shapes;
mod special;
mod strings;
mod vector;

use crate::emit::Row;
use gisel::{LegalizeRule, Opcode, SelectRules};
pub use scalar::by_cmpxchg16b;

macro_rules! gather_tables {
    ($($module:ident),*) => {
        pub static OPCODES: &[&[Opcode]] = &[gathers::OPCODES, $($module::OPCODES),*];
        pub static ROWS: &[&[Row]] = &[$($module::ROWS),*];
        pub static LEGALIZE: &[&[LegalizeRule]] = &[$($module::LEGALIZE),*];
        pub static SELECT: &[&[SelectRules]] = &[$($module::SELECT),*];
    };
}

gather_tables!(avx512, ciphers, environment, frames, rounding, scalar, special, strings, vector);
