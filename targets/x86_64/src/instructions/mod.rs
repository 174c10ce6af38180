//! The machine instructions. One row gives the allocator's view, the function that rules call, and the encoding.
//!
//! A suffix names the operands: `r` is a register, `m` memory, `i` an immediate and `c` the count in `cl`.
//! A row needs the features of its register classes, so `needs` only names what it takes beyond those.
//! Condition flags are not tracked: they only live inside the sequence that one rule makes.

mod control;
pub(crate) mod convert;
pub(crate) mod evex;
pub(crate) mod float;
pub(crate) mod integer;
pub(crate) mod lanes;
pub(crate) mod masks;
pub(crate) mod memory;
pub(crate) mod moves;
pub(crate) mod semantics;
pub(crate) mod vector;
pub(crate) mod x87;

pub use control::*;
pub use convert::*;
pub use evex::*;
pub use float::*;
pub use integer::*;
pub use lanes::*;
pub use masks::*;
pub use memory::*;
pub use moves::*;
pub use vector::*;
pub use x87::*;

use crate::features::{AVX512BW, Features};
use crate::registers::BANKS;
use gisel::dsl::Properties;
use gisel::{Bank, Opcode};

pub fn all() -> impl Iterator<Item = &'static crate::emit::Row> {
    let own = [INTEGER, MEMORY, FLOAT, X87_ROWS, MOVES, VECTOR, LANES, CONVERT, EVEX_ROWS, MASK_ROWS, CONTROL];
    own.into_iter().chain(crate::intrinsics::ROWS.iter().copied()).flatten()
}

/// The bits of the one lane that an instruction may read for all. Those of AVX-512BW have no such form.
pub(crate) const fn broadcast_lane(feature: Features, lane: u8) -> u8 {
    if feature.contains(AVX512BW) { 0 } else { lane }
}

/// Whether allocation may put `opcode` between any two instructions.
pub fn is_move(opcode: Opcode) -> bool {
    let is_of = |bank: &&Bank| bank.moves().contains(&opcode);
    opcode.is(Properties::CHEAP) || [LoadF32::OPCODE, LoadF64::OPCODE].contains(&opcode) || BANKS.iter().any(is_of)
}

/// Whether `opcode` reads the condition flags. Each such row has an operand called `condition` or `addend`, or `carry` if it
/// may leave them as they are.
pub fn reads_flags(opcode: Opcode) -> bool {
    ["condition", "addend", "carry"].iter().any(|name| opcode.has_operand(name))
}
