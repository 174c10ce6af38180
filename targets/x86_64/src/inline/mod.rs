//! Inline assembly: the constraints and operands of x86-64, and the assembler for a statement's text.

mod assemble;
mod constraints;
mod mnemonics;
mod operands;
mod syntax;

pub use assemble::{encode, encode_open};

use gisel::native::inline;
use gisel::{External, Selector};

/// The bit of a statement's style for Intel's syntax.
const INTEL_SYNTAX: u8 = inline::SECOND_SYNTAX;

pub fn select(s: &mut Selector, text: External, constraints: External, style: u8) {
    inline::select::<operands::X86>(s, text, constraints, style);
}
