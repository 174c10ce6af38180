//! The tokens of one statement.

use crate::{Error, Result};
use std::borrow::Cow;

/// The rest of a statement. Each method skips the spaces ahead of what it takes.
#[derive(Clone, Copy)]
pub struct Cursor<'t>(&'t str);

pub(super) fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.$".contains(c) || !c.is_ascii()
}

impl<'t> Cursor<'t> {
    /// Stands at the start of `text`.
    pub fn new(text: &'t str) -> Cursor<'t> {
        Cursor(text)
    }

    /// What is left, with no spaces around it.
    pub fn rest(self) -> &'t str {
        self.0.trim_ascii()
    }

    /// Takes all that is left.
    pub fn take_rest(&mut self) -> &'t str {
        Cursor(std::mem::take(&mut self.0)).rest()
    }

    /// Whether nothing is left.
    pub fn is_empty(self) -> bool {
        self.peek().is_none()
    }

    /// The next character.
    pub fn peek(self) -> Option<char> {
        self.0.trim_ascii_start().chars().next()
    }

    /// Takes `token`, if that is next.
    pub fn eat(&mut self, token: &str) -> bool {
        let after = self.0.trim_ascii_start().strip_prefix(token);
        self.0 = after.unwrap_or(self.0);
        after.is_some()
    }

    /// Takes `token`.
    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(format_args!("`{token}`"))) }
    }

    /// Fails if anything is left.
    pub fn expect_end(self) -> Result<()> {
        if self.is_empty() { Ok(()) } else { Err(self.expected("the end of the statement")) }
    }

    /// The error for a statement that does not go on with `what`.
    #[cold]
    pub fn expected(self, what: impl std::fmt::Display) -> Error {
        const LONGEST_QUOTE: usize = 20;
        Error::invalid(match self.rest() {
            "" => format!("expected {what} at its end"),
            rest => format!("expected {what} at `{}`", &rest[..rest.floor_char_boundary(LONGEST_QUOTE)]),
        })
    }

    /// Takes the characters for which `holds` does.
    pub fn take_while(&mut self, holds: impl Fn(char) -> bool) -> &'t str {
        let text = self.0.trim_ascii_start();
        let (taken, rest) = text.split_at(text.find(|c| !holds(c)).unwrap_or(text.len()));
        self.0 = rest;
        taken
    }

    /// Takes a name or a number, which is empty if neither is next.
    pub fn word(&mut self) -> &'t str {
        self.take_while(is_in_name)
    }

    /// Takes the word `keyword` in any case, if that is next.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        let mut after = *self;
        let is_next = after.word().eq_ignore_ascii_case(keyword);
        if is_next {
            *self = after;
        }
        is_next
    }

    /// Takes the name of a symbol, which may be in quotes.
    pub(super) fn name(&mut self) -> Result<Cow<'t, [u8]>> {
        self.quoted_or(is_in_name)
    }

    /// Takes a string, or else one or more characters for which `holds` does.
    pub(super) fn quoted_or(&mut self, holds: impl Fn(char) -> bool) -> Result<Cow<'t, [u8]>> {
        let start = *self;
        let name: Cow<[u8]> =
            if self.peek() == Some('"') { self.string()?.into() } else { self.take_while(holds).as_bytes().into() };
        if name.is_empty() || name.contains(&0) { Err(start.expected("a name")) } else { Ok(name) }
    }

    /// Takes a name and a colon, if those are next.
    pub(super) fn label(&mut self) -> Option<Cow<'t, [u8]>> {
        let mut after = *self;
        let name = after.peek().filter(|&c| c == '"' || is_in_name(c)).and_then(|_| after.name().ok())?;
        after.eat(":").then(|| {
            *self = after;
            name
        })
    }

    /// Takes a string, and gives its bytes.
    pub(super) fn string(&mut self) -> Result<Vec<u8>> {
        self.expect("\"")?;
        let mut bytes = Vec::new();
        while !self.0.starts_with('"') {
            self.character(&mut bytes).ok_or_else(|| Error::invalid("a string has no end"))?;
        }
        self.0 = &self.0[1..];
        Ok(bytes)
    }

    /// Takes what follows the `'` of a character constant, whose closing quote may be left out.
    pub(super) fn character_constant(&mut self) -> Result<i64> {
        let mut bytes = Vec::new();
        self.character(&mut bytes);
        self.0 = self.0.strip_prefix('\'').unwrap_or(self.0);
        if let [byte] = bytes[..] { Ok(byte.into()) } else { Err(self.expected("a character of one byte")) }
    }

    /// Takes a character or an escape, and appends its bytes.
    fn character(&mut self, bytes: &mut Vec<u8>) -> Option<()> {
        const OCTAL_DIGITS: usize = 3;
        let is_escape = self.0.starts_with('\\');
        let text = &self.0[usize::from(is_escape)..];
        let (first, rest) = text.split_at(text.chars().next()?.len_utf8());
        self.0 = rest;
        let mut number = |text: &'t str, radix: u32, most: usize| {
            let digits = || text.chars().take(most).map_while(|c| c.to_digit(radix));
            self.0 = &text[digits().count()..];
            digits().fold(0u8, |all, digit| all.wrapping_mul(radix as u8).wrapping_add(digit as u8))
        };
        match first.as_bytes() {
            plain if !is_escape => bytes.extend(plain),
            [b'0'..=b'7'] => bytes.push(number(text, 8, OCTAL_DIGITS)),
            b"x" | b"X" => bytes.push(number(rest, 16, usize::MAX)),
            b"b" => bytes.push(0x08),
            b"f" => bytes.push(0x0c),
            b"n" => bytes.push(b'\n'),
            b"r" => bytes.push(b'\r'),
            b"t" => bytes.push(b'\t'),
            b"v" => bytes.push(0x0b),
            other => bytes.extend(other),
        }
        Some(())
    }
}
