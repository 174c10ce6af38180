//! Finds where each top-level entity starts, without parsing any.
//!
//! Entities may refer to later ones, and bodies are read in parallel, so this comes first. It looks only at braces,
//! quotes and line ends, at the speed of `memchr`.

use crate::metadata::Index;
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

#[derive(Default)]
pub struct Found {
    /// All but the metadata.
    pub entities: Vec<Entity>,
    pub nodes: Index,
    /// The offset of each `blockaddress`.
    pub block_addresses: Vec<usize>,
}

pub fn find(s: Scanner) -> Result<Found> {
    if s.rest().starts_with(b"BC\xc0\xde") || s.rest().starts_with(b"\xde\xc0\x17\x0b") {
        let error = Error::unsupported("this is LLVM bitcode, and gisel reads the text form");
        return Err(error.with_help("convert it with `llvm-dis`, or give clang `-S -emit-llvm`"));
    }
    let (text, threads) = (s.text(), crate::threads_for(s.text()));
    let middle = threads.are_several.then(|| memmem::find(&text[text.len() / 2..], b"\ndefine ")).flatten();
    let halves = middle.map(|at| text.len() / 2 + at + 1).filter(|&middle| middle > s.offset());
    let mut found = match halves.map(|middle| threads.join(|| scan(s, middle), || scan(s.at(middle), text.len()))) {
        Some((Err(error), _)) => return Err(error),
        Some((Ok((mut first, true)), second)) => {
            let (second, _) = second?;
            first.entities.extend(second.entities);
            first.nodes.numbered.extend(second.nodes.numbered);
            first.nodes.named.extend(second.nodes.named);
            first.block_addresses.extend(second.block_addresses);
            first
        }
        // The middle may lie in a string, and then the first half runs past it.
        _ => scan(s, text.len())?.0,
    };
    found.nodes.numbered.sort_unstable();
    Ok(found)
}

/// What starts before `end`, and whether the last entity ends there.
fn scan(mut s: Scanner, end: usize) -> Result<(Found, bool)> {
    let addresses = memmem::find_iter(&s.text()[s.offset()..end], b"blockaddress").map(|at| s.offset() + at);
    let mut found = Found { block_addresses: addresses.collect(), ..Found::default() };
    let mut current = None;
    while s.offset() < end {
        match kind(s) {
            Some(kind) => {
                found.entities.last_mut().into_iter().for_each(|last| last.end = last.end.min(s.offset()));
                match (kind, node_number(s)) {
                    (Kind::Metadata, Some(number)) => found.nodes.numbered.push((number, s.offset() as u32)),
                    (Kind::Metadata, None) => found.nodes.named.extend((s.peek() == b'!').then(|| s.offset())),
                    _ => found.entities.push(Entity { kind, start: s.offset(), end }),
                }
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
    Ok((found, s.offset() == end))
}

/// The number in `!7`, if that is next.
#[inline]
pub fn node_number(mut s: Scanner) -> Option<u32> {
    s.eat(b'!').then(|| s.small_number())??.try_into().ok()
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

/// Moves past a node of metadata, or the name of one.
#[inline]
pub fn skip_node(s: &mut Scanner) -> Result<()> {
    s.expect(b'!')?;
    if s.small_number().is_some() {
        return Ok(());
    }
    if s.peek().is_ascii_alphabetic() {
        s.word();
    }
    skip(s)
}
