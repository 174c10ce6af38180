//! The half of inline assembly that is the same on every target: constraints, operands and the template.
//!
//! Selection gives each operand a place that its constraint allows, moves the values there and back, and fills in the
//! text. What is left is one machine instruction whose operands are in fixed registers or in the frame. Its text goes
//! to the [assembler](super::assembler) once all functions are encoded. A statement with one output and a few inputs,
//! which any registers of one class suit, stays open: the allocator chooses those.
//!
//! A statement of `asm goto` has no edges of its own. Its labels lead to its end, where one more result says which of
//! them was taken, and an ordinary switch follows. Its outputs are therefore valid on every path.

mod constraints;
mod open;
mod placement;
mod select;
mod template;

pub use constraints::Code;
pub use placement::{Anchor, Fit, Memory, Place, Placed, Role};
pub use select::{Statement, select};
pub(super) use template::UNIQUE_NUMBER;
pub use template::{fill_frame, fill_open};

use crate::{Address, Bank, Error, Module, Opcode, Register, RegisterSet, Result, Selector, Type, Value};

/// The bit of a statement's style that asks for the second of the target's syntaxes, which is Intel's on x86.
pub const SECOND_SYNTAX: u8 = 1;
/// The bit that asks for a stack which is aligned for a call.
pub const ALIGNED_STACK: u8 = 2;

/// What a target's assembly has of its own: the letters of its constraints, and how its operands are written and moved.
pub trait Dialect {
    /// The places that the allocator does not know, such as the stack pointer.
    type Special: Copy + PartialEq;

    /// The instruction that holds a statement: `(text: External, style: u8)`, with further fixed operands and results,
    /// and the addresses for [`fill_frame`].
    const STATEMENT: Opcode;
    /// The registers that the allocator knows. A constraint may name others, which have further numbers.
    const KNOWN: RegisterSet;
    /// The numbers of the general registers, in the order in which operands take them.
    const GENERAL: &'static [u8];
    /// Those that an operand takes only when no other is left, such as the frame pointer.
    const SPARE: &'static [u8] = &[];
    /// What starts a comment.
    const COMMENT: &'static str;

    /// The instruction that holds a statement whose operands are of type `ty` and may be in any register of `class`:
    /// `(a, b, c, text: External, style: u8) -> (d)`, with `d = a` if it `is_tied`. Its text is for [`fill_open`].
    fn open_statement(_class: &[u8], _ty: Type, _is_tied: bool) -> Option<Opcode> {
        None
    }

    /// Appends what one `code` of a constraint allows, such as `r` or `{rax}`. The codes of every target (`m`, `p`,
    /// `i`, ties and flags) never come here. One that the target does not know allows nothing.
    fn codes(code: &str, codes: &mut Vec<Code<Self::Special>>);

    /// The register that the clobber `~{name}` overwrites, if it has a number.
    fn clobbered(name: &str) -> Option<Register>;

    /// Whether the constraint `letter` allows a constant, which is given with and without its sign.
    fn allows_immediate(letter: char, signed: i64, unsigned: i64) -> bool;

    /// Whether a `ty` can be in `register`.
    fn fit(ty: Type, register: Register) -> Fit;

    /// Whether a `ty` can be in the `special` place.
    fn fits_special(ty: Type, special: Self::Special) -> bool;

    /// Settles the special places that depend on the other operands.
    fn arrange(_operands: &mut [Placed<Self::Special>]) {}

    /// The memory operand for `pointer`, which may have no index.
    fn address(s: &mut Selector, pointer: Value) -> Address;

    /// The text of an operand in `place`, as `${0:modifier}` asks for it.
    fn show(module: &Module, place: Place<Self::Special>, modifier: &str, style: u8) -> Option<String>;

    /// The directive that switches to the syntax of `style`.
    fn syntax(style: u8) -> &'static str;

    /// The text that puts `number` in `register`, and leaves the condition flags alone.
    fn set_text(register: Register, number: usize, style: u8) -> String;

    /// The text that goes to `label`.
    fn jump_text(label: &str) -> String;

    /// The text that loads a `ty` from `memory` into a register which is [`Fit::ThroughMemory`] to it, and the text
    /// that stores it. They are in the first syntax.
    fn transfer_texts(register: Register, ty: Type, memory: &str) -> [String; 2];

    /// The bank that has `register` as wide as a `ty`.
    fn bank(register: Register, ty: Type) -> &'static Bank;

    /// The instruction that moves a value into `register`, which is [`Fit::Foreign`] to it, and the one that moves it
    /// back.
    fn transfers(register: Register) -> [Opcode; 2];

    /// Defines `value` from memory.
    fn load(s: &mut Selector, value: Value, from: Address);

    /// Stores `value` as a `ty`. It is in `register`, or with `None` in the bank of its own type.
    fn store(s: &mut Selector, to: Address, value: Value, ty: Type, register: Option<Register>);

    /// Brings the inputs to their special places, and adds to the text what computes the flag outputs.
    fn before(s: &mut Selector, statement: &mut Statement<Self::Special>) -> Result<()>;

    /// Takes the outputs from their special places.
    fn after(s: &mut Selector, statement: &Statement<Self::Special>) -> Result<()>;
}

/// The error for a statement that has `problem`, which continues a sentence about it.
pub fn refusal(problem: impl std::fmt::Display) -> Error {
    Error::unsupported(format!("inline assembly {problem}"))
}
