//! Which bits of a register are known to be zero, above a value that is narrower than it.

use gisel::generic::*;
use gisel::{Function, Opcode, Selector, Type, Value};

/// Every rule for these on i32 ends in an instruction that writes 32 bits, which clears the upper half.
const CLEARING: [Opcode; 20] = [
    G_ADD, G_SUB, G_MUL, G_AND, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR, G_UDIV, G_UREM, G_SDIV, G_SREM, G_SEXT, G_SELECT,
    G_BSWAP, G_CTLZ, G_CTTZ, G_CTPOP, G_CONSTANT,
];

/// Whether the whole register of `value` is zero above its lowest `bits` bits.
pub fn fits(s: &Selector, value: Value, bits: u32) -> bool {
    width(s.function(), value, 3) <= bits
}

fn width(function: &Function, value: Value, depth: u32) -> u32 {
    let Some(inst) = function.definition(value).filter(|_| depth > 0) else { return 64 };
    let opcode = function.opcode(inst);
    let ty = function.ty(value);
    let operands = function.operands(inst);
    let mut values = operands.iter().filter_map(|operand| operand.value());
    let mask = || u32::try_from(function.small_constant(operands.get(1)?.value()?)?).ok();
    match opcode {
        _ if opcode == G_LOAD => 8 * ty.bytes(),
        _ if opcode == G_ZEXT => values.next().map_or(64, |narrow| function.ty(narrow).bits()),
        _ if opcode == G_AND
            && let Some(mask) = mask() =>
        {
            32 - mask.leading_zeros()
        }
        _ if ty == Type::I32 && CLEARING.contains(&opcode) => 32,
        _ if [G_TRUNC, G_FREEZE, G_COPY, G_PHI].contains(&opcode) && operands.len() <= 8 => {
            values.map(|source| width(function, source, depth - 1)).max().unwrap_or(64)
        }
        _ => 64,
    }
}
