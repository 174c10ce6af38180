//! DWARF's constants by their names, for the forms of the IR that are text.

use gimli::constants::*;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The standard constants of each kind are below this, and those of vendors are a few past one of the bases.
const FEW: u16 = 0x200;
const VENDOR_BASES: [u16; 7] = [0, 0x2000, 0x3e00, 0x3f00, 0x4000, 0x4200, 0x8000];

/// The number of a tag, an attribute, an operation, an encoding, a language or a calling convention.
pub fn constant_named(name: &[u8]) -> Option<u16> {
    static NUMBERS: LazyLock<FxHashMap<&[u8], u16>> = LazyLock::new(|| {
        let numbers = VENDOR_BASES.into_iter().flat_map(|base| base..base + FEW);
        numbers.flat_map(|number| names(number).map(move |name| (name.as_bytes(), number))).collect()
    });
    NUMBERS.get(name).copied()
}

fn names(number: u16) -> impl Iterator<Item = &'static str> {
    let wide = [DwTag(number).static_string(), DwAt(number).static_string(), DwLang(number).static_string()];
    let narrow = |byte| [DwOp(byte).static_string(), DwAte(byte).static_string(), DwCc(byte).static_string()];
    wide.into_iter().chain(u8::try_from(number).map(narrow).unwrap_or_default()).flatten()
}
