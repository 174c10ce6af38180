//! What the letters of x86's operand constraints allow.

use crate::assembler::register_named;
use crate::registers::*;
use gisel::Register;

/// The general registers in the order in which operands take them, which spares those that the frame must save.
pub const GENERAL: &[u8] = &[0, 1, 2, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 3];
/// Those that have a high byte, and those that need no REX prefix.
pub const WITH_HIGH_BYTE: &[u8] = &[0, 1, 2, 3];
const LEGACY: &[u8] = &[0, 1, 2, 6, 7, 3];
pub const VECTORS: &[u8] = &[16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31];
/// The same with those that only EVEX reaches.
pub const EXTENDED_VECTORS: &[u8] = &[
    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44,
    45, 46, 47,
];
/// `k0` comes last, since it cannot mask an instruction.
const MASKS: &[u8] = &[49, 50, 51, 52, 53, 54, 55, 48];
/// The registers of MMX have the numbers after all that the allocator knows.
pub const MMX: &[u8] = &[56, 57, 58, 59, 60, 61, 62, 63];

/// A place that the allocator does not know.
#[derive(Clone, Copy, PartialEq)]
pub enum Special {
    StackPointer,
    /// So many places below the top of the x87 stack.
    X87(usize),
    /// The same for an input that may be anywhere there, and that the text does not pop.
    AnyX87(usize),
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
        "A" => codes.push(Code::Class(&[0, 2])),
        "x" | "^Yi" | "^Yt" | "^Y2" => codes.push(Code::Class(VECTORS)),
        "v" => codes.push(Code::Class(EXTENDED_VECTORS)),
        "k" => codes.push(Code::Class(MASKS)),
        "^Yk" => codes.push(Code::Class(&MASKS[..MASKS.len() - 1])),
        "y" | "^Ym" => codes.push(Code::Class(MMX)),
        "t" => codes.push(Code::Special(Special::X87(0))),
        "u" => codes.push(Code::Special(Special::X87(1))),
        "f" => codes.push(Code::Special(Special::AnyX87(0))),
        "^Ws" => codes.push(Code::Symbol),
        "g" => codes.extend([Code::Immediate('e'), Code::Class(GENERAL), Code::Memory]),
        "X" => {
            codes.extend([Code::Symbol, Code::Immediate('e'), Code::Class(GENERAL), Code::Class(VECTORS), Code::Memory])
        }
        "e" | "Z" => codes.extend(code.chars().map(Code::Immediate).chain([Code::Symbol])),
        "I" | "J" | "K" | "L" | "M" | "N" | "O" => codes.extend(code.chars().map(Code::Immediate)),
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
    Some(match whole {
        iced_x86::Register::RSP => Code::Special(Special::StackPointer),
        _ if whole.is_st() => Code::Special(Special::X87(number)),
        _ if whole.is_gpr() => Code::Register(Register::new(number as u8)),
        _ if whole.is_zmm() => Code::Register(xmm(number)),
        _ if whole.is_k() => Code::Register(k(number)),
        _ if whole.is_mm() => Code::Register(Register::new(MMX[number])),
        _ => return None,
    })
}

/// The register that a clobber names.
pub fn clobbered(name: &str) -> Option<Register> {
    if let Code::Register(register) = whole(register_named(name)?)? { Some(register) } else { None }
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
