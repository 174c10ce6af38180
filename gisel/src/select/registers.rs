//! Which bits of a register are zero, above a value that is narrower than it.
//!
//! The selector comes to a use before its definition, so it cannot look at the machine instruction that will define a
//! value. It asks what holds for every rule that could take the definition. A rule that ends in a machine instruction
//! has the `zero_above` of that row, and one that passes on an operand has what is known of the operand. A new rule
//! therefore cannot make a fact wrong: if its row declares nothing, the fact is gone.

use crate::dsl::Origin;
use crate::generic::{G_COPY, G_PHI};
use crate::{Function, Inst, Selector, Tables, Value};

/// How many instructions are looked at along each chain of definitions.
const DEPTH: u32 = 3;
/// A phi with more operands than this, which are a value and a block for each edge, is not looked through.
const OPERANDS: usize = 8;

impl Selector<'_> {
    /// Whether the whole register of the integer `value` will be zero above its lowest `bits` bits.
    pub fn is_zero_above(&self, value: Value, bits: u32) -> bool {
        of_value(self.tables, self.function, value, DEPTH).is_some_and(|known| known <= bits)
    }
}

impl Tables {
    /// The bit above which the selector takes the register of the generic instruction's result to be zero.
    #[doc(hidden)]
    pub fn zero_above(&self, function: &Function, inst: Inst) -> Option<u32> {
        of_result(self, function, inst, DEPTH)
    }
}

fn of_value(tables: &Tables, function: &Function, value: Value, depth: u32) -> Option<u32> {
    of_result(tables, function, function.definition(value).filter(|_| depth > 0)?, depth)
}

fn of_result(tables: &Tables, function: &Function, inst: Inst, depth: u32) -> Option<u32> {
    let (&[result], operands) = function.fields(inst) else { return None };
    let ty = function.ty(result.value()?);
    if !ty.is_int() || ty.is_vector() || ty.bits() > u64::BITS {
        return None;
    } else if let Some(promised) = (tables.promised_zeros)(function, inst) {
        return Some(promised);
    }
    let of_operands = || {
        let values = operands.iter().filter_map(|operand| operand.value());
        let mut each = values.map(|value| of_value(tables, function, value, depth - 1));
        if operands.len() > OPERANDS { None } else { each.try_fold(0, |highest, own| Some(own?.max(highest))) }
    };
    let opcode = function.opcode(inst);
    if opcode == G_PHI || opcode == G_COPY {
        return of_operands();
    }
    let width = 1 << (ty.bits() - 1);
    let mut highest = None;
    for set in &tables.row(opcode)?.select {
        for result in set.rules.iter().map(|rule| &rule.result).filter(|result| result.widths & width != 0) {
            let own = match result.origin {
                Origin::Row(zero_above) => zero_above?,
                Origin::Operand => of_operands()?,
                Origin::Unknown => return None,
            };
            highest = highest.max(Some(own));
            if result.is_total {
                return highest;
            }
        }
    }
    highest
}
