//! The text form of gMIR, `.gmir`, which `docs/gmir.md` describes. It round-trips after every stage.
//!
//! Instructions are printed and parsed from their declarations, so a new opcode needs nothing here.

mod body;
mod debug;
mod migrate;
pub(crate) mod options;
mod parse;
mod print;
mod scanner;
mod shader;

pub use parse::{is_gmir, parse, triple};
pub(crate) use print::flag_names;
pub use print::{instruction, print};
#[doc(hidden)]
pub use scanner::{Scanner, line_end, line_starts, quoted};

/// The version of the format that [`print()`] writes. [`parse`] reads every version up to it.
pub const VERSION: u64 = 2;
