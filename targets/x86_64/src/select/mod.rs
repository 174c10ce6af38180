//! The selector's rules. Within an opcode, the first that matches fires.

mod condition;
mod control;
mod float;
mod integer;
mod memory;
mod vector;

use gisel::SelectRules;

pub static TABLES: [&[SelectRules]; 6] =
    [integer::RULES, condition::RULES, memory::RULES, float::RULES, vector::RULES, control::RULES];
