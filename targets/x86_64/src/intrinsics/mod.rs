//! The `llvm.x86.*` intrinsics, as opcodes of this target. Their meaning is that of their instructions.
//!
//! An intrinsic is legal where the function has the feature of its instruction.

#[allow(dead_code, reason = "its opcodes have no builder methods, so their trait is empty")]
mod frames;
mod scalar;
mod shapes;
mod special;
#[allow(dead_code, reason = "its opcodes have no builder methods, so their trait is empty")]
mod vector;

use crate::emit::Row;
use gisel::{LegalizeRule, Opcode, SelectRules};
pub use scalar::by_cmpxchg16b;

pub static OPCODES: [&[Opcode]; 4] = [frames::OPCODES, scalar::OPCODES, special::OPCODES, vector::OPCODES];
pub static ROWS: [&[Row]; 4] = [frames::ROWS, scalar::ROWS, special::ROWS, vector::ROWS];
pub static LEGALIZE: [&[LegalizeRule]; 4] = [frames::LEGALIZE, scalar::LEGALIZE, special::LEGALIZE, vector::LEGALIZE];
pub static SELECT: [&[SelectRules]; 4] = [frames::SELECT, scalar::SELECT, special::SELECT, vector::SELECT];
