//! The upper bits of a register that are zero because of an instruction's operands.
//!
//! What holds whatever the operands are is in the `zero_above` of the rows. The checker verifies both kinds of claims
//! on every rule, those of plugins included.

use gisel::generic::{G_ABS, G_AND, G_ATOMIC_LOAD, G_CONSTANT, G_ZEXT};
use gisel::{Function, Inst, KnownBits, Type};

/// The bit above which the register of the result of `inst` is zero.
pub fn promised_zeros(function: &Function, inst: Inst) -> Option<u32> {
    let opcode = function.opcode(inst);
    let result = function.result(inst);
    let active_bits = |value| KnownBits::of(function, value, 1).active_bits();
    if opcode == G_ZEXT {
        // An extension fills the whole register, whatever the type of its result.
        Some(active_bits(result))
    } else if opcode == G_AND {
        // So does a mask, unless its sign is extended.
        let (_, mask) = G_AND::operands(function, inst, false);
        let is_short = function.small_constant(mask).is_some_and(|number| u32::try_from(number).is_ok());
        is_short.then(|| active_bits(mask))
    } else if opcode == G_ABS || opcode == G_ATOMIC_LOAD {
        // This claims nothing, so an extension of either stays an instruction. Their rows would let it go.
        Some(u64::BITS)
    } else {
        // The rule for a constant drops the copies of its sign.
        (opcode == G_CONSTANT && function.ty(result) == Type::I32).then_some(32)
    }
}
