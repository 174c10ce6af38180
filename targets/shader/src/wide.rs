//! Which instructions make a shader need 64-bit integers, which a device may lack.

use crate::opcodes::*;
use gisel::generic::*;
use gisel::{Function, Inst, Opcode};

/// The opcodes that work well enough on the two words of an i64.
#[rustfmt::skip]
static WORDWISE: [Opcode; 25] = [
    G_FIRST_LANE, G_PHI, G_SELECT, G_FREEZE, G_COPY, G_SWITCH, G_ICMP, G_AND, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR,
    G_TRUNC, G_ANYEXT, G_ZEXT, G_SEXT, G_BITCAST, G_BUILD_VECTOR, G_EXTRACT_VECTOR_ELT, G_INSERT_VECTOR_ELT,
    G_SHUFFLE_VECTOR, G_THREAD_ID, G_GROUP_ID, G_LOCAL_ID,
];

/// Whether `inst` has an integer that is wider than a word, and does more with it than move its bits.
pub fn is_wide(function: &Function, inst: Inst) -> bool {
    let opcode = function.opcode(inst);
    // An optimizer sums a series of words in 33 bits.
    let least = if [G_ADD, G_SUB, G_MUL].contains(&opcode) { 64 } else { 33 };
    let values = function.results(inst).iter().chain(function.operands(inst)).filter_map(|operand| operand.value());
    values.map(|value| function.ty(value)).any(|ty| ty.is_int() && ty.bits() >= least) && !WORDWISE.contains(&opcode)
}
