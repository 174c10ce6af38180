//! Texts that are being read, cut into statements with no comments.

use super::Assembler;
use crate::{Location, SymbolId};
use std::ops::Range;
use std::rc::Rc;

/// What stands for a `;` between statements, so that lines can still be counted.
const SEPARATOR: char = '\r';

/// One statement.
#[derive(Clone, Default)]
pub struct Line {
    text: Rc<str>,
    range: Range<usize>,
}

impl std::ops::Deref for Line {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text[self.range.clone()]
    }
}

/// A statement and its place, for an error that is only found later.
#[derive(Clone, Default)]
pub struct Origin {
    pub line: Line,
    pub location: Location,
    pub function: Option<SymbolId>,
}

pub struct Source {
    text: Rc<str>,
    at: usize,
    /// The number of the line that the last statement was in.
    pub line: usize,
    /// How many conditions were open at its start.
    pub conditions: usize,
    /// Whether `.exitm` ends it.
    pub is_macro: bool,
}

/// The length of the string or the character constant that `text` starts with. Neither goes past its line.
pub fn quoted_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_within = |at: usize| bytes.get(at).is_some_and(|&byte| byte != b'\n');
    let next = |at: usize| text.ceil_char_boundary(at + 1 + usize::from(bytes[at] == b'\\' && is_within(at + 1)));
    let mut at = 1;
    if bytes[0] == b'"' {
        while is_within(at) && bytes[at] != b'"' {
            at = next(at);
        }
    } else if is_within(at) {
        at = next(at);
    }
    at + usize::from(bytes.get(at) == Some(&bytes[0]))
}

impl Source {
    pub fn new(mut text: &str, comment: &str, conditions: usize) -> Source {
        let mut kept = String::with_capacity(text.len());
        while let Some(first) = text.chars().next() {
            let mut length = first.len_utf8();
            match first {
                '"' | '\'' => {
                    length = quoted_length(text);
                    kept += &text[..length];
                }
                '/' if text.starts_with("/*") => {
                    length = text[2..].find("*/").map_or(text.len(), |end| end + "/**/".len());
                    kept.push(' ');
                    kept.extend(text[..length].matches('\n'));
                }
                _ if text.starts_with("//") || text.starts_with(comment) => {
                    length = text.find('\n').unwrap_or(text.len());
                }
                ';' => kept.push(SEPARATOR),
                _ => kept.push(first),
            }
            text = &text[length..];
        }
        Source { text: kept.into(), at: 0, line: 0, conditions, is_macro: false }
    }

    pub fn next_line(&mut self) -> Option<Line> {
        let rest = self.text.as_bytes().get(self.at..).filter(|rest| !rest.is_empty())?;
        self.line += usize::from(self.text[..self.at].ends_with('\n'));
        let range = self.at..self.at + memchr::memchr2(b'\n', SEPARATOR as u8, rest).unwrap_or(rest.len());
        self.at = range.end + 1;
        Some(Line { text: self.text.clone(), range })
    }
}

impl Assembler<'_> {
    /// The next statement of the innermost text that has one.
    pub(super) fn next_line(&mut self) -> Option<Line> {
        loop {
            match self.sources.last_mut()?.next_line() {
                Some(line) => return Some(line),
                None => self.sources.pop(),
            };
        }
    }
}
