//! The grammar of LLVM's operand constraints, as in `=&r,r|m,0,~{cc}`.

use super::{Dialect, Role};
use crate::{Register, RegisterSet};

/// A code that starts with `^` has two more letters.
const LONG_CODE: usize = 3;

/// One way to supply an operand. `S` is the target's [`Dialect::Special`].
#[derive(Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Code<S> {
    /// This register.
    Register(Register),
    /// Any of the registers with these numbers.
    Class(&'static [u8]),
    /// A place that the allocator does not know.
    Special(S),
    /// The place of the output with this number.
    Tied(usize),
    /// A constant in the range of this letter.
    Immediate(char),
    /// The address of a symbol, plus a constant. A register is preferred unless this is the first code.
    Symbol,
    /// Memory.
    Memory,
    /// A pointer, which the text shows as the memory that it points to.
    Address,
}

/// The codes of one alternative.
pub struct Alternative<'t, S> {
    pub codes: Vec<Code<S>>,
    /// The condition whose truth the operand is, as `{@ccz}` names it.
    pub flag: Option<&'t str>,
}

/// One item of a statement's list of constraints.
pub struct Constraint<'t, S> {
    pub text: &'t str,
    pub role: Role,
    /// Whether it is an output that is written before all inputs are read.
    pub is_early: bool,
    /// Whether its value is the address of the operand.
    pub is_indirect: bool,
    /// The address space of that address, which `@` and a number at the end of the constraint give.
    pub space: u32,
    /// All operands take the alternative with the same number.
    pub alternatives: Vec<Alternative<'t, S>>,
}

impl<'t, S> Constraint<'t, S> {
    pub fn parse<D: Dialect<Special = S>>(text: &'t str) -> Self {
        let role = match text.bytes().next() {
            Some(b'=') => Role::Output,
            Some(b'~') => Role::Clobber,
            Some(b'!') => Role::Label,
            _ => Role::Input,
        };
        let codes = text.trim_start_matches(['=', '~', '&', '*', '%']);
        let is_indirect = text[..text.len() - codes.len()].contains('*');
        let spaced = codes.rsplit_once('@').and_then(|(codes, space)| Some((codes, space.parse().ok()?)));
        let (codes, space) = spaced.unwrap_or((codes, 0));
        let alternatives = codes.split('|').map(alternative::<D>).collect();
        Constraint { text, role, is_indirect, is_early: text.contains('&'), space, alternatives }
    }

    /// The alternative `number`. A constraint that has fewer takes its first.
    pub fn alternative(&self, number: usize) -> &Alternative<'t, S> {
        self.alternatives.get(number).unwrap_or(&self.alternatives[0])
    }

    /// The register that this clobbers, if it is a clobber of one that the allocator knows.
    pub fn clobbered<D: Dialect>(&self) -> Option<Register> {
        D::clobbered(self.text.strip_prefix("~{")?.strip_suffix('}')?)
    }
}

/// The registers that `constraints` clobber.
pub fn clobbered<D: Dialect>(constraints: &[Constraint<D::Special>]) -> RegisterSet {
    constraints.iter().fold(RegisterSet::EMPTY, |all, own| all | own.clobbered::<D>())
}

fn alternative<D: Dialect>(mut text: &str) -> Alternative<'_, D::Special> {
    let mut alternative = Alternative { codes: Vec::new(), flag: None };
    while let Some(first) = text.chars().next() {
        let length = match first {
            '{' => text.find('}').map_or(text.len(), |end| end + 1),
            '^' => text.ceil_char_boundary(LONG_CODE),
            '0'..='9' => text.find(|own: char| !own.is_ascii_digit()).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        let (code, rest) = text.split_at(length);
        match code {
            "m" | "o" | "V" | "<" | ">" => alternative.codes.push(Code::Memory),
            "p" => alternative.codes.push(Code::Address),
            "i" => alternative.codes.extend([Code::Immediate(first), Code::Symbol]),
            "n" => alternative.codes.push(Code::Immediate(first)),
            "s" => alternative.codes.push(Code::Symbol),
            _ if let Ok(output) = code.parse() => alternative.codes.push(Code::Tied(output)),
            _ if let Some(rest) = code.strip_prefix("{@cc") => alternative.flag = rest.strip_suffix('}'),
            _ => D::codes(code, &mut alternative.codes),
        }
        text = rest;
    }
    alternative
}
