//! Bank assignment. A type decides its bank, since floats and integers have different types.

use crate::{Error, Function, Result, Tables, Type, Value};

/// Gives each value the bank of its type.
pub(crate) fn assign(function: &mut Function, tables: &Tables) {
    function.set_banks(|ty| tables.bank(ty));
}

/// Checks input that claims to be legal: every value needs a bank.
pub(crate) fn check_legal(function: &Function, tables: &Tables) -> Result<()> {
    let problem = |ty| format!("{} has no bank for {ty}, so this function is not legal", tables.target);
    check(function, |value| tables.bank(function.ty(value)).is_some(), problem)
}

/// Checks input that claims to be selected, for a target that [keeps types](Tables::keeps_types). A value that a rule
/// has made for itself has the type of a whole register.
pub(crate) fn check_selected(function: &Function, tables: &Tables) -> Result<()> {
    let is_whole = |value| function.bank(value).is_some_and(|bank| bank.widest == function.ty(value));
    let problem = |ty| format!("{} has no {ty}, so this function is not selected", tables.target);
    check(function, |value| is_whole(value) || tables.bank(function.ty(value)).is_some(), problem)
}

fn check(function: &Function, is_allowed: impl Fn(Value) -> bool, problem: impl Fn(Type) -> String) -> Result<()> {
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        let mut values = function.results(inst).iter().chain(function.operands(inst)).filter_map(|own| own.value());
        if let Some(value) = values.find(|&value| !is_allowed(value)) {
            return Err(Error::invalid(problem(function.ty(value))).at(function.location(inst)));
        }
    }
    Ok(())
}

impl Tables {
    /// Whether the target has no registers, as a shader has none, so that selected values keep their types.
    #[doc(hidden)]
    pub fn keeps_types(&self) -> bool {
        self.register_types.iter().all(|(_, bank)| bank.is_memory())
    }
}
