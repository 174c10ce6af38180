//! The switch that has a driver skip LLVM's optimizer, and use gisel's.

use std::ffi::OsString;

pub const OPTION: &str = "--own-optimizer";
pub const VARIABLE: &str = "GISEL_OWN_OPTIMIZER";

/// Whether the environment turns it on.
pub fn is_set() -> bool {
    std::env::var_os(VARIABLE).is_some_and(|value| !value.is_empty() && value != "0")
}

/// Takes the option out of `arguments`, up to a `--`. Tells whether it or the environment turns the switch on.
pub fn take(arguments: &mut Vec<OsString>) -> bool {
    let options = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
    let taken = arguments.extract_if(..options, |word| word == OPTION).count();
    taken > 0 || is_set()
}
