//! `.if` and its relatives.

use super::{Assembler, Cursor};
use crate::{Error, Result};

/// Where an open `.if` stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Condition {
    /// This branch is assembled.
    Taken,
    /// No branch has been so far.
    Waiting,
    /// None is from here on.
    Over,
}

type Test = fn(&mut Assembler, &mut Cursor) -> Result<bool>;

/// The tests, by what follows `.if` in their names, each with the outcome that it asks for.
const TESTS: [(&str, Test, bool); 16] = [
    ("", |a, s| Ok(a.number(s)? == 0), false),
    ("ne", |a, s| Ok(a.number(s)? == 0), false),
    ("eq", |a, s| Ok(a.number(s)? == 0), true),
    ("lt", |a, s| Ok(a.number(s)? < 0), true),
    ("ge", |a, s| Ok(a.number(s)? < 0), false),
    ("gt", |a, s| Ok(a.number(s)? > 0), true),
    ("le", |a, s| Ok(a.number(s)? > 0), false),
    ("def", is_defined, true),
    ("ndef", is_defined, false),
    ("notdef", is_defined, false),
    ("b", |_, s| Ok(s.take_rest().is_empty()), true),
    ("nb", |_, s| Ok(s.take_rest().is_empty()), false),
    ("c", are_same_words, true),
    ("nc", are_same_words, false),
    ("eqs", are_same_strings, true),
    ("nes", are_same_strings, false),
];

fn is_defined(a: &mut Assembler, s: &mut Cursor) -> Result<bool> {
    Ok(a.is_defined(&s.name()?))
}

fn are_same_words(_: &mut Assembler, s: &mut Cursor) -> Result<bool> {
    let first = s.take_while(|c| c != ',').trim_ascii();
    s.expect(",")?;
    Ok(first.trim_matches('\'') == s.take_rest().trim_matches('\''))
}

fn are_same_strings(_: &mut Assembler, s: &mut Cursor) -> Result<bool> {
    let first = s.string()?;
    s.expect(",")?;
    Ok(first == s.string()?)
}

impl Assembler<'_> {
    pub(super) fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|&innermost| innermost != Condition::Taken)
    }

    /// Carries out the directive `word`, if it is one of a condition.
    pub(super) fn condition(&mut self, word: &str, s: Cursor) -> Option<Result<()>> {
        let name = word.strip_prefix('.')?.to_ascii_lowercase();
        let test = |suffix: &str| TESTS.iter().find(|row| row.0 == suffix).map(|row| (row.1, row.2));
        let next = match &*name {
            "endif" | "else" | "elseif" if self.conditions.is_empty() => Err(Error::invalid("no `.if` is open")),
            "endif" => return self.conditions.pop().map(|_| s.expect_end()),
            "else" | "elseif" if self.conditions.pop() != Some(Condition::Waiting) => Ok(Condition::Over),
            "else" => s.expect_end().map(|()| Condition::Taken),
            "elseif" => self.decide(test("")?, s),
            _ => {
                let test = test(name.strip_prefix("if")?)?;
                if self.is_skipping() { Ok(Condition::Over) } else { self.decide(test, s) }
            }
        };
        Some(next.map(|next| self.conditions.push(next)))
    }

    fn decide(&mut self, (test, wanted): (Test, bool), mut s: Cursor) -> Result<Condition> {
        let holds = test(self, &mut s)? == wanted;
        s.expect_end()?;
        Ok(if holds { Condition::Taken } else { Condition::Waiting })
    }
}
