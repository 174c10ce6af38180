//! What the letters of x86's operand constraints allow.

use super::syntax::register_named;
use crate::registers::*;
use gisel::Register;

/// The general registers in the order in which operands take them, which spares those that the frame must save.
pub const GENERAL: &[u8] = &[0, 1, 2, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 3];
/// Those that have a high byte, and those that need no REX prefix.
pub const WITH_HIGH_BYTE: &[u8] = &[0, 1, 2, 3];
const LEGACY: &[u8] = &[0, 1, 2, 6, 7, 3];
pub const VECTORS: &[u8] = &[16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31];

/// A place that the allocator does not know.
#[derive(Clone, Copy, PartialEq)]
pub enum Special {
    StackPointer,
    /// So many places below the top of the x87 stack.
    X87(usize),
}

pub type Code = gisel::native::inline::Code<Special>;

/// Appends what `code` allows.
pub fn codes(code: &str, codes: &mut Vec<Code>) {
    match code {
        "a" => codes.push(Code::Register(RAX)),
        "c" => codes.push(Code::Register(RCX)),
        "d" => codes.push(Code::Register(RDX)),
        "b" => codes.push(Code::Register(RBX)),
        "S" => codes.push(Code::Register(RSI)),
        "D" => codes.push(Code::Register(RDI)),
        "^Yz" => codes.push(Code::Register(xmm(0))),
        "r" | "q" | "l" | "^jr" | "^jR" => codes.push(Code::Class(GENERAL)),
        "Q" => codes.push(Code::Class(WITH_HIGH_BYTE)),
        "R" => codes.push(Code::Class(LEGACY)),
        "x" | "v" | "^Yi" | "^Yt" | "^Y2" => codes.push(Code::Class(VECTORS)),
        "t" | "{st}" | "{st(0)}" => codes.push(Code::Special(Special::X87(0))),
        "u" | "{st(1)}" => codes.push(Code::Special(Special::X87(1))),
        "g" => codes.extend([Code::Immediate('e'), Code::Class(GENERAL), Code::Memory]),
        "X" => codes.extend([Code::Immediate('e'), Code::Class(GENERAL), Code::Class(VECTORS), Code::Memory]),
        "e" | "Z" | "I" | "J" | "K" | "L" | "M" | "N" | "O" => codes.extend(code.chars().map(Code::Immediate)),
        _ => codes.extend(code.strip_prefix('{').and_then(|name| named(name.strip_suffix('}')?))),
    }
}

fn named(name: &str) -> Option<Code> {
    use iced_x86::Register::{AH, BH};
    // A value cannot live in a high byte.
    whole(register_named(name).filter(|own| !(AH..=BH).contains(own))?)
}

/// The register that has `part`.
fn whole(part: iced_x86::Register) -> Option<Code> {
    let (whole, number) = (part.full_register(), part.full_register().number());
    if whole.is_zmm() {
        VECTORS.get(number).map(|&own| Code::Register(Register::new(own)))
    } else if !whole.is_gpr() {
        None
    } else if number == RSP.index() {
        Some(Code::Special(Special::StackPointer))
    } else {
        Some(Code::Register(Register::new(number as u8)))
    }
}

/// The register that a clobber names, if the allocator knows it.
pub fn clobbered(name: &str) -> Option<Register> {
    match register_named(name)? {
        own if own.is_k() => Some(k(own.number())),
        own if own.is_vector_register() => Some(xmm(own.number())),
        own if let Code::Register(register) = whole(own)? => Some(register),
        _ => None,
    }
}

/// Whether `letter` allows a constant.
pub fn allows_immediate(letter: char, signed: i64, unsigned: i64) -> bool {
    match letter {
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
    }
}
