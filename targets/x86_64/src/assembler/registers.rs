//! The names of registers.

use crate::registers::{self, ALL_VECTORS, XMM_BYTES, YMM_BYTES};
use gisel::native::DwarfRegister;
use gisel::native::assembler::Cursor;
use iced_x86::Register;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

fn name(register: Register) -> String {
    let name = format!("{register:?}").to_lowercase();
    if (Register::R8L..=Register::R15L).contains(&register) { name.replace('l', "b") } else { name }
}

/// The register `text`, in any case.
pub fn register_named(text: &str) -> Option<Register> {
    let mut s = Cursor::new(text);
    take(&mut s).filter(|_| s.is_empty())
}

fn by_word(text: &str) -> Option<Register> {
    static NAMES: LazyLock<FxHashMap<String, Register>> = LazyLock::new(|| {
        // The test registers do not exist in this mode, and a symbol may have their names.
        let all = Register::values().skip(1).filter(|own| !own.is_tr() && !own.is_st());
        let debug = (0..8).map(|number| (format!("db{number}"), Register::DR0 + number));
        all.map(|own| (name(own), own)).chain(debug).chain([("st".into(), Register::ST0)]).collect()
    });
    NAMES.get(&text.to_ascii_lowercase()).copied()
}

/// Takes a register, if one is next, with its `%` or without.
pub fn take(s: &mut Cursor) -> Option<Register> {
    let mut after = *s;
    after.eat("%");
    let mut register = by_word(after.word())?;
    if register == Register::ST0 && after.eat("(") {
        register += after.word().parse::<u32>().ok().filter(|&depth| depth < 8)?;
        after.expect(")").ok()?;
    }
    *s = after;
    Some(register)
}

/// The name of the part of `register` that holds `bytes` bytes.
pub fn register_name(register: gisel::Register, bytes: u32) -> String {
    let number = u32::from(registers::number(register));
    name(match (number, bytes) {
        _ if ALL_VECTORS.contains(register) && bytes > YMM_BYTES => Register::ZMM0 + number,
        _ if ALL_VECTORS.contains(register) && bytes > XMM_BYTES => Register::YMM0 + number,
        _ if ALL_VECTORS.contains(register) => Register::XMM0 + number,
        _ if register.index() >= registers::k(0).index() => Register::K0 + number,
        // The high bytes of the first four registers come between these two ranges.
        (..4, 1) => Register::AL + number,
        (_, 1) => Register::SPL + (number - 4),
        (_, 2) => Register::AX + number,
        (_, 3..=4) => Register::EAX + number,
        _ => Register::RAX + number,
    })
}

/// The number that the psABI gives the register `text` in DWARF.
pub fn dwarf_register(text: &str) -> Option<DwarfRegister> {
    if matches!(text.trim_start_matches('%'), "rflags" | "eflags") {
        return Some(DwarfRegister(49));
    }
    let register = register_named(text)?;
    let first = match register {
        _ if register.is_gpr() => {
            return Some(crate::emit::frame::dwarf_name(gisel::Register::new(register.full_register().number() as u8)));
        }
        Register::RIP => return Some(crate::RETURN_ADDRESS),
        _ if register.is_vector_register() && register.number() < 16 => 17,
        _ if register.is_vector_register() => 67 - 16,
        _ if register.is_st() => 33,
        _ if register.is_mm() => 41,
        _ if register.is_segment_register() => 50,
        _ if register.is_k() => 118,
        _ => return None,
    };
    Some(DwarfRegister(first + register.number() as u16))
}
