//! LLVM's operand constraints, and what each of their codes allows.

use super::syntax::register_named;
use gisel::Register;

pub const STACK_POINTER: Register = Register::new(4);
/// The general registers in the order in which operands take them, which spares those that the frame must save.
pub const GENERAL: &[u8] = &[0, 1, 2, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 3];
/// Those that have a high byte, and those that need no REX prefix.
const WITH_HIGH_BYTE: &[u8] = &[0, 1, 2, 3];
const LEGACY: &[u8] = &[0, 1, 2, 6, 7, 3];
const VECTORS: &[u8] = &[16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31];

/// One way to supply an operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Code<'t> {
    Register(Register),
    StackPointer,
    /// Any of these registers.
    Class(&'static [u8]),
    /// So many places below the top of the x87 stack.
    X87(usize),
    /// The place of the output with this number.
    Tied(usize),
    /// Whether the condition of this name holds afterwards.
    Flag(&'t str),
    /// A constant in the range of this letter.
    Immediate(char),
    Memory,
    /// A pointer, which the text shows as the memory that it points to.
    Address,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Output,
    Input,
    Clobber,
    /// A block that `asm goto` may jump to.
    Label,
}

pub struct Constraint<'t> {
    pub text: &'t str,
    pub role: Role,
    /// Whether its value is the address of the operand.
    pub is_indirect: bool,
    /// The alternatives. All operands take the one with the same number.
    alternatives: Vec<Vec<Code<'t>>>,
}

impl<'t> Constraint<'t> {
    pub fn parse(text: &'t str) -> Constraint<'t> {
        let role = match text.bytes().next() {
            Some(b'=') => Role::Output,
            Some(b'~') => Role::Clobber,
            Some(b'!') => Role::Label,
            _ => Role::Input,
        };
        let codes = text.trim_start_matches(['=', '~', '&', '*', '%']);
        let is_indirect = text[..text.len() - codes.len()].contains('*');
        Constraint { text, role, is_indirect, alternatives: codes.split('|').map(codes_of).collect() }
    }

    pub fn alternatives(&self) -> usize {
        self.alternatives.len()
    }

    pub fn codes(&self, alternative: usize) -> &[Code<'t>] {
        self.alternatives.get(alternative).unwrap_or(&self.alternatives[0])
    }
}

/// The codes in `text` that this target knows.
fn codes_of(mut text: &str) -> Vec<Code<'_>> {
    let mut codes = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = match first {
            '{' => text.find('}').map_or(text.len(), |end| end + 1),
            '^' => text.ceil_char_boundary(3),
            '0'..='9' => text.find(|own: char| !own.is_ascii_digit()).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        let (code, rest) = text.split_at(length);
        let general = |number| Code::Register(Register::new(number));
        match code {
            "a" => codes.push(general(0)),
            "c" => codes.push(general(1)),
            "d" => codes.push(general(2)),
            "b" => codes.push(general(3)),
            "S" => codes.push(general(6)),
            "D" => codes.push(general(7)),
            "^Yz" => codes.push(Code::Register(crate::registers::xmm(0))),
            "r" | "q" | "l" | "^jr" | "^jR" => codes.push(Code::Class(GENERAL)),
            "Q" => codes.push(Code::Class(WITH_HIGH_BYTE)),
            "R" => codes.push(Code::Class(LEGACY)),
            "x" | "v" | "^Yi" | "^Yt" | "^Y2" => codes.push(Code::Class(VECTORS)),
            "t" | "{st}" | "{st(0)}" => codes.push(Code::X87(0)),
            "u" | "{st(1)}" => codes.push(Code::X87(1)),
            "m" | "o" | "V" => codes.push(Code::Memory),
            "p" => codes.push(Code::Address),
            "g" => codes.extend([Code::Immediate('e'), Code::Class(GENERAL), Code::Memory]),
            "X" => codes.extend([Code::Immediate('e'), Code::Class(GENERAL), Code::Class(VECTORS), Code::Memory]),
            "i" | "n" | "e" | "Z" | "I" | "J" | "K" | "L" | "M" | "N" | "O" => codes.push(Code::Immediate(first)),
            _ if let Ok(output) = code.parse() => codes.push(Code::Tied(output)),
            _ => codes.extend(code.strip_prefix('{').and_then(|name| braced(name.strip_suffix('}')?))),
        }
        text = rest;
    }
    codes
}

fn braced(name: &str) -> Option<Code<'_>> {
    use iced_x86::Register::{AH, BH};
    match name.strip_prefix("@cc") {
        Some(condition) => Some(Code::Flag(condition)),
        // A value cannot live in a high byte.
        None => whole(register_named(name).filter(|own| !(AH..=BH).contains(own))?),
    }
}

/// The register that has `part`.
fn whole(part: iced_x86::Register) -> Option<Code<'static>> {
    let (whole, number) = (part.full_register(), part.full_register().number());
    match () {
        _ if whole.is_zmm() => VECTORS.get(number).map(|&own| Code::Register(Register::new(own))),
        _ if !whole.is_gpr() => None,
        _ if number == STACK_POINTER.index() => Some(Code::StackPointer),
        _ => Some(Code::Register(Register::new(number as u8))),
    }
}

/// The register that a clobber names, if the allocator knows it.
pub fn clobbered(clobber: &Constraint) -> Option<Register> {
    let name = clobber.text.strip_prefix("~{")?.strip_suffix('}')?;
    if let Code::Register(register) = whole(register_named(name)?)? { Some(register) } else { None }
}

/// The number that the text shows for the constant `signed` of `bits` bits, if `letter` allows it.
pub fn immediate(letter: char, signed: i64, bits: u32) -> Option<i64> {
    let unsigned = if bits < 64 { signed & !(-1 << bits) } else { signed };
    let is_allowed = match letter {
        'I' => (0..=31).contains(&unsigned),
        'J' => (0..=63).contains(&unsigned),
        'M' => (0..=3).contains(&unsigned),
        'N' => u8::try_from(unsigned).is_ok(),
        'O' => (0..=127).contains(&unsigned),
        'Z' => u32::try_from(unsigned).is_ok(),
        'L' => [0xff, 0xffff, 0xffff_ffff].contains(&unsigned),
        'K' => i8::try_from(signed).is_ok(),
        'e' => i32::try_from(signed).is_ok(),
        _ => true,
    };
    is_allowed.then_some(if bits == 1 { unsigned } else { signed })
}
