//! The `llvm.x86.*` intrinsics, as opcodes of this target. Their meaning is that of their instructions.

mod scalar;
mod shapes;
mod special;
#[allow(dead_code, reason = "its opcodes have no builder methods, so their trait is empty")]
mod vector;

use crate::emit::Row;
use gisel::{LegalizeRule, Opcode, SelectRules};
pub use scalar::by_cmpxchg16b;

pub static OPCODES: [&[Opcode]; 3] = [scalar::OPCODES, special::OPCODES, vector::OPCODES];
pub static ROWS: [&[Row]; 3] = [scalar::ROWS, special::ROWS, vector::ROWS];
pub static LEGALIZE: [&[LegalizeRule]; 3] = [scalar::LEGALIZE, special::LEGALIZE, vector::LEGALIZE];
pub static SELECT: [&[SelectRules]; 3] = [scalar::SELECT, special::SELECT, vector::SELECT];
