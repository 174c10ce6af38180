//! The selector's rules. Within an opcode, the first that matches fires.

pub mod avx512;
mod condition;
mod control;
mod float;
mod integer;
pub mod masks;
mod memory;
mod shuffle;
mod vector;
mod zeros;

pub use condition::flags;
use gisel::SelectRules;
pub use memory::address;
pub use zeros::promised_zeros;

pub static TABLES: [&[SelectRules]; 7] =
    [integer::RULES, condition::RULES, memory::RULES, float::RULES, vector::RULES, shuffle::RULES, control::RULES];
