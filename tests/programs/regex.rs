//! Compiles a few regular expressions, and searches generated text with them.

use regex::Regex;

const PATTERNS: [&str; 5] = [
    r"\b[a-f]\w+ing\b",
    r"(\d{2,4})-(\d\d)",
    r"(?i)the|and|with|from",
    r"(\w+)@(\w+)\.(org|com)",
    r"(?m)^\p{Lu}.*\d$",
];
const WORDS: [&str; 12] =
    ["The", "and", "building", "from", "ann@site.org", "2024-11", "fishing", "Öl", "with", "17", "\n", "carrying"];

fn main() {
    let mut state = 1u32;
    let mut text = String::new();
    for _ in 0..200_000 {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        text += WORDS[(state >> 16) as usize % WORDS.len()];
        text += if state & 0x100 == 0 { " " } else { "" };
    }
    for pattern in PATTERNS {
        let compiled = (0..20).map(|_| Regex::new(pattern).unwrap()).last().unwrap();
        let lengths: usize = compiled.captures_iter(&text).map(|groups| groups.iter().flatten().count()).sum();
        let replaced = compiled.replace_all(&text, "<$0>");
        println!("{} {lengths} {}", compiled.find_iter(&text).count(), replaced.len());
    }
}
