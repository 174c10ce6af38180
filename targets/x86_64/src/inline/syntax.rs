//! Operands in AT&T and Intel syntax.

use crate::registers::{self, VECTORS, XMM_BYTES, YMM_BYTES};
use iced_x86::Register;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, Default)]
pub struct Memory {
    pub segment: Register,
    pub base: Register,
    pub index: Register,
    pub scale: u32,
    pub offset: i64,
    /// The size in bytes, if the text gives it.
    pub size: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    Immediate(i64),
    Memory(Memory),
}

fn name(register: Register) -> String {
    let name = format!("{register:?}").to_lowercase();
    if (Register::R8L..=Register::R15L).contains(&register) { name.replace('l', "b") } else { name }
}

pub fn register_named(text: &str) -> Option<Register> {
    static NAMES: LazyLock<FxHashMap<String, Register>> =
        LazyLock::new(|| Register::values().skip(1).map(|own| (name(own), own)).collect());
    NAMES.get(&text.trim().to_lowercase()).copied()
}

/// The name of the part of `register` that holds `bytes` bytes.
pub fn register_name(register: gisel::Register, bytes: u32) -> String {
    let number = u32::from(registers::number(register));
    name(match (number, bytes) {
        _ if VECTORS.contains(register) && bytes > YMM_BYTES => Register::ZMM0 + number,
        _ if VECTORS.contains(register) && bytes > XMM_BYTES => Register::YMM0 + number,
        _ if VECTORS.contains(register) => Register::XMM0 + number,
        // The high bytes of the first four registers come between these two ranges.
        (..4, 1) => Register::AL + number,
        (_, 1) => Register::SPL + (number - 4),
        (_, 2) => Register::AX + number,
        (_, 4) => Register::EAX + number,
        _ => Register::RAX + number,
    })
}

/// The terms of a sum, each with whether it is subtracted.
fn terms(text: &str) -> impl Iterator<Item = (bool, &str)> {
    let signed = text.split('+').flat_map(|part| part.split('-').enumerate().map(|(at, term)| (at > 0, term.trim())));
    signed.filter(|term| !term.1.is_empty())
}

fn unsigned(text: &str) -> Option<i64> {
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        Some(("0b" | "0B", digits)) => (digits, 2),
        _ => (text, if text.starts_with('0') { 8 } else { 10 }),
    };
    u64::from_str_radix(digits, radix).ok().map(|number| number as i64)
}

/// A sum of products of numbers.
pub fn number(text: &str) -> Option<i64> {
    let product =
        |term: &str| term.split('*').try_fold(1i64, |all, factor| Some(all.wrapping_mul(unsigned(factor.trim())?)));
    let sum = terms(text).try_fold(0i64, |sum, (minus, term)| {
        Some(sum.wrapping_add(product(term)?.wrapping_mul(if minus { -1 } else { 1 })))
    });
    sum.filter(|_| !text.replace(' ', "").contains("--"))
}

/// The operands in `text`, with the destination first.
pub fn operands(text: &str, intel: bool) -> Option<Vec<Operand>> {
    let mut in_parentheses = false;
    let parts = text.split(|own| {
        in_parentheses = own == '(' || in_parentheses && own != ')';
        own == ',' && !in_parentheses
    });
    let mut all = parts
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .map(if intel { in_intel } else { in_att })
        .collect::<Option<Vec<_>>>()?;
    if !intel {
        all.reverse();
    }
    Some(all)
}

fn in_att(text: &str) -> Option<Operand> {
    let text = text.trim_start_matches('*');
    let register = |text: &str| {
        if text.trim().is_empty() { Some(Register::None) } else { register_named(text.trim().strip_prefix('%')?) }
    };
    if let Some(immediate) = text.strip_prefix('$') {
        return number(immediate).map(Operand::Immediate);
    } else if let Some(register) = register(text) {
        return Some(Operand::Register(register));
    }
    let (segment, text) = text.split_once(':').unwrap_or(("", text));
    let (offset, inside) = text.split_once('(').unwrap_or((text, ")"));
    let mut parts = inside.strip_suffix(')')?.split(',');
    let (base, index) = (register(parts.next()?)?, register(parts.next().unwrap_or_default())?);
    let scale = number(parts.next().unwrap_or("1"))?.try_into().ok()?;
    Some(Operand::Memory(Memory {
        segment: register(segment)?,
        base,
        index,
        scale,
        offset: number(offset)?,
        size: None,
    }))
}

fn in_intel(text: &str) -> Option<Operand> {
    let text = text.to_lowercase();
    let (size, text) = text.split_once("ptr").unwrap_or(("", &text));
    if size.is_empty() && !text.contains(['[', ':']) {
        return register_named(text).map(Operand::Register).or_else(|| number(text).map(Operand::Immediate));
    }
    let sizes = ["byte", "word", "dword", "qword", "xmmword", "ymmword"];
    let size = if size.is_empty() { None } else { Some(1 << sizes.iter().position(|&known| known == size.trim())?) };
    let (segment, text) =
        text.split_once(':').map_or(Some((Register::None, text)), |(own, rest)| Some((register_named(own)?, rest)))?;
    let mut memory = Memory { segment, size, scale: 1, ..Memory::default() };
    for (minus, term) in terms(&text.replace(['[', ']'], "+")) {
        let (left, right) = term.split_once('*').unwrap_or((term, "1"));
        let scaled = register_named(left).map(|own| (own, right)).or_else(|| Some((register_named(right)?, left)));
        match scaled.filter(|_| !minus) {
            None => memory.offset = memory.offset.wrapping_add(number(term)?.wrapping_mul(if minus { -1 } else { 1 })),
            Some((register, "1")) if memory.base == Register::None => memory.base = register,
            Some((register, scale)) if memory.index == Register::None => {
                memory.index = register;
                memory.scale = number(scale)?.try_into().ok()?;
            }
            Some(_) => return None,
        }
    }
    Some(Operand::Memory(memory))
}
