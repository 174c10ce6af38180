//! The `llvm.x86.*` intrinsics, as opcodes of this target. Their meaning is that of their instructions.
//!
//! An intrinsic is legal where the function has the feature of its instruction.

#[allow(dead_code, reason = "its opcodes have no builder methods, so their trait is empty")]
mod frames;
mod scalar;
mod shapes;
mod special;
#[allow(dead_code, reason = "its opcodes have no builder methods, so their trait is empty")]
mod strings;
#[allow(dead_code, reason = "its opcodes have no builder methods, so their trait is empty")]
mod vector;

use crate::emit::Row;
use gisel::{LegalizeRule, Opcode, SelectRules};
pub use scalar::by_cmpxchg16b;

pub static OPCODES: [&[Opcode]; 5] =
    [frames::OPCODES, scalar::OPCODES, special::OPCODES, strings::OPCODES, vector::OPCODES];
pub static ROWS: [&[Row]; 5] = [frames::ROWS, scalar::ROWS, special::ROWS, strings::ROWS, vector::ROWS];
pub static LEGALIZE: [&[LegalizeRule]; 5] =
    [frames::LEGALIZE, scalar::LEGALIZE, special::LEGALIZE, strings::LEGALIZE, vector::LEGALIZE];
pub static SELECT: [&[SelectRules]; 5] =
    [frames::SELECT, scalar::SELECT, special::SELECT, strings::SELECT, vector::SELECT];
