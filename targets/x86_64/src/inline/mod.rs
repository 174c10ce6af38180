//! Inline assembly. Selection gives each operand a register and fills in the text, which is assembled with the rest.

mod assemble;
mod constraints;
mod mnemonics;
mod syntax;

pub use assemble::encode;
pub use constraints::select;

fn refusal(problem: impl std::fmt::Display) -> gisel::Error {
    gisel::Error::unsupported(format!("inline assembly {problem}"))
}
