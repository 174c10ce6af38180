//! Finds where each top-level entity starts, without parsing any.
//!
//! Entities may refer to later ones, and bodies are read in parallel, so this comes first. It looks only at braces,
//! quotes and line ends, at the speed of `memchr`.

use super::metadata::{Index, node_number};
use super::threads_for;
use gisel::text::{Scanner, line_end};
use gisel::{Error, Location, Result};
use memchr::{memchr, memchr3, memmem, memrchr2};

#[derive(Clone, Copy, PartialEq)]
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

impl Entity {
    pub fn location(&self) -> Location {
        Location::at(self.start)
    }

    /// Checks that `s` has taken all of it.
    pub fn expect_end(&self, s: &Scanner) -> Result<()> {
        if s.offset() == self.end { Ok(()) } else { Err(s.expected("the next definition")) }
    }
}

/// The kind of the entity that starts at `s`, if one does.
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

impl Found {
    fn append(&mut self, later: Found) {
        self.entities.extend(later.entities);
        self.nodes.numbered.extend(later.nodes.numbered);
        self.nodes.named.extend(later.nodes.named);
        self.block_addresses.extend(later.block_addresses);
    }

    /// Notes an entity of `kind` that starts at `s`, and ends at `end` unless another follows.
    fn add(&mut self, kind: Kind, s: Scanner, end: usize) {
        if let Some(last) = self.entities.last_mut() {
            last.end = last.end.min(s.offset());
        }
        match (kind, node_number(s)) {
            (Kind::Metadata, Some(number)) => self.nodes.numbered.push((number, s.offset() as u32)),
            (Kind::Metadata, None) if s.peek() == b'!' => self.nodes.named.push(s.offset()),
            // Summaries and orders of uses ask for nothing.
            (Kind::Metadata, None) => {}
            _ => self.entities.push(Entity { kind, start: s.offset(), end }),
        }
    }
}

pub fn find(s: Scanner) -> Result<Found> {
    let mut found = match scan_halves(s)? {
        Some(found) => found,
        None => scan(s, s.text().len())?.0,
    };
    found.nodes.numbered.sort_unstable();
    Ok(found)
}

/// Scans the two halves of the text at once, if there are threads for that and a function starts near the middle.
fn scan_halves(s: Scanner) -> Result<Option<Found>> {
    let text = s.text();
    let threads = threads_for(text);
    if !threads.are_several {
        return Ok(None);
    }
    let half = text.len() / 2;
    let middle = memmem::find(&text[half..], b"\ndefine ").map(|distance| half + distance + 1);
    let Some(middle) = middle.filter(|&middle| middle > s.offset()) else { return Ok(None) };
    let (first, second) = threads.join(|| scan(s, middle), || scan(s.at(middle), text.len()));
    let (mut found, ends_at_middle) = first?;
    // The middle may lie in a string, and then the first half runs past it.
    if !ends_at_middle {
        return Ok(None);
    }
    found.append(second?.0);
    Ok(Some(found))
}

/// What starts before `end`, and whether the last entity ends there.
fn scan(mut s: Scanner, end: usize) -> Result<(Found, bool)> {
    let addresses = memmem::find_iter(&s.text()[s.offset()..end], b"blockaddress").map(|at| s.offset() + at);
    let mut found = Found { block_addresses: addresses.collect(), ..Found::default() };
    let mut current = None;
    while s.offset() < end {
        match kind(s) {
            Some(kind) => {
                found.add(kind, s, end);
                current = Some(kind);
            }
            // Anything else continues the entity before it, whose parser will judge it.
            None if current.is_some_and(|kind| kind != Kind::Metadata) => {}
            None => {
                let help = "gisel reads LLVM IR, which `clang -c -emit-llvm` makes from source code";
                return Err(s.expected("a definition, a declaration or a type").with_help(help));
            }
        }
        s = s.at(end_of_run(s.text(), s.offset(), current == Some(Kind::Function))?);
    }
    Ok((found, s.offset() == end))
}

/// The first line end from `at` on that is outside braces and strings, or for a function the end of the first braces.
fn end_of_run(text: &[u8], mut at: usize, stops_at_brace: bool) -> Result<usize> {
    let mut depth = 0usize;
    let mut outermost_brace = at;
    let mut end = line_end(text, at);
    loop {
        if depth == 0 && end < at {
            end = line_end(text, at);
        }
        let Some(length) = memchr3(b'{', b'}', b'"', &text[at..if depth == 0 { end } else { text.len() }]) else {
            let unclosed = || Error::invalid("this `{` is never closed").at(Location::at(outermost_brace));
            return if depth == 0 { Ok(end) } else { Err(unclosed()) };
        };
        let hit = at + length;
        let line = memrchr2(b'\n', b'\r', &text[at..hit]).map_or(at, |length| at + length);
        at = hit + 1;
        match text[hit] {
            _ if memchr(b';', &text[line..hit]).is_some() => at = line_end(text, hit),
            b'"' => {
                let unclosed = || Error::invalid("this string has no closing quote").at(Location::at(hit));
                at += memchr(b'"', &text[at..]).ok_or_else(unclosed)? + 1;
            }
            b'{' => {
                if depth == 0 {
                    outermost_brace = hit;
                }
                depth += 1;
            }
            _ if depth == 1 && stops_at_brace => return Ok(at),
            _ => depth = depth.saturating_sub(1),
        }
    }
}
