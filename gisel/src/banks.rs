//! Bank assignment. A type decides its bank, since floats and integers have different types.

use crate::{Error, Function, Result, Tables};

/// Gives each value the bank of its type.
pub(crate) fn assign(function: &mut Function, tables: &Tables) {
    function.set_banks(|ty| tables.bank(ty));
}

/// Checks input that claims to be legal: every value needs a bank.
pub(crate) fn check(function: &Function, tables: &Tables) -> Result<()> {
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        let values = function.results(inst).iter().chain(function.operands(inst)).filter_map(|operand| operand.value());
        if let Some(ty) = values.map(|value| function.ty(value)).find(|&ty| tables.bank(ty).is_none()) {
            let error =
                Error::invalid(format!("{} has no bank for {ty}, so this function is not legal", tables.target));
            return Err(error.at(function.location(inst)));
        }
    }
    Ok(())
}
