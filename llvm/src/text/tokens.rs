//! The runs of a few tokens that occur all over the grammar, and ways to pass over text unread.

use crate::translate::parameters::known_alignment;
use crate::translate::symbol::object_name;
use gisel::text::Scanner;
use gisel::{Align, Result};
use std::borrow::Cow;

/// Takes `@name`, and gives the name of the symbol.
#[inline]
pub fn global_name<'t>(s: &mut Scanner<'t>) -> Result<Cow<'t, [u8]>> {
    s.name(b'@').map(object_name)
}

/// Takes what `inside` takes, in parentheses.
#[inline]
pub fn parenthesized<'t, T>(s: &mut Scanner<'t>, inside: impl FnOnce(&mut Scanner<'t>) -> Result<T>) -> Result<T> {
    s.expect(b'(')?;
    let found = inside(s)?;
    s.expect(b')')?;
    Ok(found)
}

#[inline(always)]
pub fn alignment(s: &mut Scanner) -> Result<Align> {
    let start = *s;
    s.small_number().and_then(Align::new).ok_or_else(|| start.expected("a power of two up to 2^29"))
}

/// Takes an alignment that a pointer has, where [`alignment`] takes one that something must be given.
#[inline(always)]
pub fn pointer_alignment(s: &mut Scanner) -> Result<Align> {
    let start = *s;
    s.small_number().and_then(known_alignment).ok_or_else(|| start.expected("a power of two"))
}

/// Takes `addrspace(N)`, if it is next.
pub fn address_space(s: &mut Scanner) -> Result<u32> {
    if s.keyword("addrspace") { parenthesized(s, Scanner::number) } else { Ok(0) }
}

/// Takes the flags of a `getelementptr`, which only inform the optimizer.
#[inline]
pub fn skip_offset_flags(s: &mut Scanner) -> Result<()> {
    if !s.phrase("inbounds nuw ") {
        s.phrase("inbounds ");
    }
    if !matches!(s.peek(), b'i' | b'n') {
        return Ok(());
    }
    while s.keyword("inbounds") || s.keyword("nuw") || s.keyword("nusw") {}
    if s.keyword("inrange") && s.peek() == b'(' { skip(s) } else { Ok(()) }
}

/// Moves past one token or one bracketed group, whatever it means.
pub fn skip(s: &mut Scanner) -> Result<()> {
    let mut depth = 0usize;
    loop {
        match s.peek() {
            _ if s.rest().is_empty() => return Err(s.expected("a closing bracket")),
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth = depth.checked_sub(1).ok_or_else(|| s.expected("a value"))?,
            _ => {}
        }
        if s.peek() == b'"' {
            s.string()?;
        } else {
            s.advance(s.peek_word().len().max(1));
        }
        if depth == 0 {
            return Ok(());
        }
    }
}

/// Moves to the comma or the bracket `close` that ends an item of a list.
pub fn skip_item(s: &mut Scanner, close: u8) -> Result<()> {
    while s.peek() != b',' && s.peek() != close {
        skip(s)?;
    }
    Ok(())
}
