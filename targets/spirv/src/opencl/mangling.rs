//! The names that clang gives to OpenCL's overloaded builtins.
//!
//! The IR has the types of a call. What it lacks is in the first parameters: their signs, and what they point to.

/// The first parameter, or what that points to.
#[derive(Clone, Copy, Default)]
pub struct Subject {
    pub is_signed: bool,
    pub bytes: u32,
    /// Whether the next parameter is signed, if it is a vector of bytes.
    pub next_is_signed: bool,
}

/// A number, and what follows it.
fn number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    Some((digits.parse().ok()?, rest))
}

/// A name that follows its length, and what follows it.
fn identifier(text: &str) -> Option<(&str, &str)> {
    number(text).and_then(|(length, rest)| rest.split_at_checked(length))
}

pub fn demangle(symbol: &str) -> Option<(&str, Subject)> {
    let (name, mut rest) = identifier(symbol.strip_prefix("_Z")?)?;
    let mut lanes = 1;
    loop {
        rest = rest.trim_start_matches(['P', 'K', 'V', 'r']);
        if let Some(qualifier) = rest.strip_prefix('U') {
            rest = identifier(qualifier)?.1;
        } else if let Some(vector) = rest.strip_prefix("Dv") {
            let (count, after) = number(vector)?;
            lanes = count.min(16) as u32;
            rest = after.strip_prefix('_')?;
        } else {
            let letter = rest.chars().next()?;
            let size = ["cah", "stD", "ijf", "lmd"].iter().position(|letters| letters.contains(letter));
            let bytes = size.map_or(0, |log2| lanes.next_power_of_two() << log2);
            let is_signed = "casil".contains(letter);
            let next = rest[letter.len_utf8()..].strip_prefix("Dv4_");
            let next_is_signed = next.map_or(is_signed, |next| !next.starts_with('h'));
            return Some((name, Subject { is_signed, bytes, next_is_signed }));
        }
    }
}
