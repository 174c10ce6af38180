//! Inline assembly. Selection gives each operand a register and fills in the text, which is assembled with the rest.

mod assemble;
mod constraints;
mod labels;
mod mnemonics;
mod operands;
mod syntax;
mod template;

pub use assemble::encode;
pub use operands::select;

// The bits of a statement's style.
const INTEL_SYNTAX: u8 = 1;
const ALIGNED_STACK: u8 = 2;

fn refusal(problem: impl std::fmt::Display) -> gisel::Error {
    gisel::Error::unsupported(format!("inline assembly {problem}"))
}
