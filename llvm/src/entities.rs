//! Finds where each top-level entity starts, without parsing any.
//!
//! Entities may refer to later ones, and bodies are read in parallel, so this comes first. It looks only at braces,
//! quotes and line ends, at the speed of `memchr`.

use crate::threads::Threads;
use gisel::text::Scanner;
use gisel::{Error, Location, Result};
use memchr::{memchr, memchr3, memmem, memrchr2};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The triple, the data layout, comdats and the like.
    Setting,
    Type,
    Attributes,
    Function,
    Global,
    Metadata,
}

#[derive(Clone, Copy)]
pub struct Entity {
    pub kind: Kind,
    pub start: usize,
    /// Where the next entity starts.
    pub end: usize,
}

fn kind(mut s: Scanner) -> Option<Kind> {
    let kind = match s.peek() {
        b'%' => Kind::Type,
        b'@' => Kind::Global,
        b'$' => Kind::Setting,
        b'!' | b'^' => Kind::Metadata,
        _ => {
            return match s.word() {
                b"define" | b"declare" => Some(Kind::Function),
                b"attributes" => Some(Kind::Attributes),
                b"target" | b"source_filename" | b"module" => Some(Kind::Setting),
                b"uselistorder" | b"uselistorder_bb" => Some(Kind::Metadata),
                _ => None,
            };
        }
    };
    (s.name(s.peek()).is_ok() && s.peek() == b'=').then_some(kind)
}

/// The entities, and the offset of each `blockaddress`.
pub fn find(s: Scanner) -> Result<(Vec<Entity>, Vec<usize>)> {
    if s.rest().starts_with(b"BC\xc0\xde") || s.rest().starts_with(b"\xde\xc0\x17\x0b") {
        let error = Error::unsupported("this is LLVM bitcode, and gisel reads the text form");
        return Err(error.with_help("convert it with `llvm-dis`, or give clang `-S -emit-llvm`"));
    }
    let (text, threads) = (s.text(), Threads::for_text(s.text()));
    let half = |from: Scanner, to: usize| {
        let found = memmem::find_iter(&text[from.offset()..to], b"blockaddress").map(|at| from.offset() + at).collect();
        (scan(from, to), found)
    };
    let middle = threads.are_several.then(|| memmem::find(&text[text.len() / 2..], b"\ndefine ")).flatten();
    if let Some(middle) = middle.map(|at| text.len() / 2 + at + 1).filter(|&middle| middle > s.offset()) {
        let ((first, early), (second, late)): ((_, Vec<_>), _) =
            threads.join(|| half(s, middle), || half(s.at(middle), text.len()));
        // The middle may lie in a string, and then the first half runs past it.
        if let (entities, true) = first? {
            return Ok(([entities, second?.0].concat(), [early, late].concat()));
        }
    }
    let (entities, addresses) = half(s, text.len());
    Ok((entities?.0, addresses))
}

/// The entities that start before `end`, and whether the last one ends there.
fn scan(mut s: Scanner, end: usize) -> Result<(Vec<Entity>, bool)> {
    let mut entities: Vec<Entity> = Vec::new();
    let mut current = None;
    while s.offset() < end {
        match kind(s) {
            Some(kind) => {
                entities.last_mut().into_iter().for_each(|last| last.end = last.end.min(s.offset()));
                entities.extend((kind != Kind::Metadata).then_some(Entity { kind, start: s.offset(), end }));
                current = Some(kind);
            }
            // Anything else continues the entity before it, whose parser will judge it.
            None if current.is_some_and(|kind| kind != Kind::Metadata) => {}
            None => {
                let help = "gisel reads LLVM IR text, which `clang -S -emit-llvm` makes from source code";
                return Err(s.expected("a definition, a declaration or a type").with_help(help));
            }
        }
        s = s.at(end_of_run(s.text(), s.offset(), current == Some(Kind::Function))?);
    }
    Ok((entities, s.offset() == end))
}

/// The first line end from `at` on that is outside braces and strings, or for a function the end of the first braces.
fn end_of_run(text: &[u8], mut at: usize, stops_at_brace: bool) -> Result<usize> {
    let line_end = |from: usize| gisel::text::line_end(text, from);
    let (mut depth, mut opened, mut end) = (0usize, at, line_end(at));
    loop {
        if depth == 0 && end < at {
            end = line_end(at);
        }
        let Some(length) = memchr3(b'{', b'}', b'"', &text[at..if depth == 0 { end } else { text.len() }]) else {
            let unclosed = || Error::invalid("this `{` is never closed").at(Location::at(opened));
            return if depth == 0 { Ok(end) } else { Err(unclosed()) };
        };
        let hit = at + length;
        let line = memrchr2(b'\n', b'\r', &text[at..hit]).map_or(at, |length| at + length);
        at = hit + 1;
        match text[hit] {
            _ if memchr(b';', &text[line..hit]).is_some() => at = line_end(hit),
            b'"' => {
                let unclosed = || Error::invalid("this string has no closing quote").at(Location::at(hit));
                at += memchr(b'"', &text[at..]).ok_or_else(unclosed)? + 1;
            }
            b'{' => (depth, opened) = (depth + 1, if depth == 0 { hit } else { opened }),
            _ if depth == 1 && stops_at_brace => return Ok(at),
            _ => depth = depth.saturating_sub(1),
        }
    }
}

/// Moves past one token or one bracketed group, whatever it means.
pub fn skip(s: &mut Scanner) -> Result<()> {
    let mut depth = 0usize;
    loop {
        match s.peek() {
            _ if s.rest().is_empty() => return Err(s.expected("a closing bracket")),
            b'"' => drop(s.string()?),
            byte => {
                match byte {
                    b'(' | b'[' | b'{' | b'<' => depth += 1,
                    b')' | b']' | b'}' | b'>' => depth = depth.checked_sub(1).ok_or_else(|| s.expected("a value"))?,
                    _ => {}
                }
                s.advance(s.peek_word().len().max(1));
            }
        }
        if depth == 0 {
            return Ok(());
        }
    }
}

/// Moves past an attachment such as `!dbg !7`.
#[inline]
pub fn skip_attachment(s: &mut Scanner) -> Result<()> {
    if !s.phrase("!tbaa !") {
        s.name(b'!')?;
        s.expect(b'!')?;
    }
    if s.small_number().is_some() {
        return Ok(());
    }
    if s.peek().is_ascii_alphabetic() {
        s.word();
    }
    skip(s)
}
