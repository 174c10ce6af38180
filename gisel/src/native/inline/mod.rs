//! The half of inline assembly that is the same on every target: constraints, operands and the template.
//!
//! Selection gives each operand a place that its constraint allows, moves the values there and back, and fills in the
//! text. What is left is one machine instruction whose operands are all in fixed registers. The target assembles its
//! text when the function is encoded. A statement with one output and a few inputs, which any registers of one class
//! suit, stays open: the allocator chooses those.

mod constraints;
mod labels;
mod open;
mod placement;
mod select;
mod template;

pub use constraints::Code;
pub use labels::Labels;
pub use placement::{Fit, Place, Placed, Role};
pub use select::{Statement, select};
pub use template::fill_open;

use crate::{Address, Bank, Error, Opcode, Register, Result, Selector, Type, Value};

/// The bit of a statement's style that asks for the second of the target's syntaxes, which is Intel's on x86.
pub const SECOND_SYNTAX: u8 = 1;
/// The bit that asks for a stack which is aligned for a call.
pub const ALIGNED_STACK: u8 = 2;

/// What a target's assembly has of its own: the letters of its constraints, and how its operands are written and moved.
pub trait Dialect {
    /// The places that the allocator does not know, such as the stack pointer.
    type Special: Copy + PartialEq;

    /// The instruction that holds a statement: `(text: External, style: u8)`, with further fixed operands and results.
    const STATEMENT: Opcode;
    /// The instruction that computes an address: `(address) -> (d)`.
    const ADDRESS: Opcode;
    /// The numbers of the general registers, in the order in which operands take them.
    const GENERAL: &'static [u8];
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

    /// The register that the clobber `~{name}` overwrites, if the allocator knows it.
    fn clobbered(name: &str) -> Option<Register>;

    /// Whether the constraint `letter` allows a constant, which is given with and without its sign.
    fn allows_immediate(letter: char, signed: i64, unsigned: i64) -> bool;

    /// Whether a `ty` can be in `register`.
    fn fit(ty: Type, register: Register) -> Fit;

    /// Whether a `ty` can be in the `special` place.
    fn fits_special(ty: Type, special: Self::Special) -> bool;

    /// The text of an operand in `place`, as `${0:modifier}` asks for it.
    fn show(place: Place<Self::Special>, modifier: &str, style: u8) -> Option<String>;

    /// The bank that has `register` as wide as a `ty`.
    fn bank(register: Register, ty: Type) -> &'static Bank;

    /// The instruction that moves a value into `register`, which is [`Fit::Foreign`] to it, and the one that moves it
    /// back.
    fn transfers(register: Register) -> [Opcode; 2];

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
