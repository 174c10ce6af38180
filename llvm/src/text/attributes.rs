//! Attributes of functions, calls, variables and parameters, and calling conventions.
//!
//! Nothing marks the end of a list of attributes, so a word belongs to one if the [table](crate::table) has a row for
//! it.

use super::Scope;
use super::tokens::{parenthesized, pointer_alignment, skip};
use crate::table::{KEYWORDS, PARAMETERS};
use crate::translate::attributes::{Argument, FunctionAttributes, MemoryAccess};
use crate::translate::function::Convention;
use crate::translate::parameters::{Effect, ParameterAttributes};
use gisel::text::Scanner;
use gisel::{Passing, Result};
use std::borrow::Cow;

/// A numbered group of attributes.
pub struct Group {
    /// Where its first attribute stands.
    start: usize,
    attributes: FunctionAttributes,
}

/// Takes a calling convention, if one is next.
#[inline]
pub fn convention(s: &mut Scanner) -> Result<Convention> {
    if [b"void ", b"ptr @", b"i32 @", b"i64 @"].iter().any(|ty| s.rest().starts_with(*ty)) {
        return Ok(Convention::default());
    }
    let at = s.location();
    let word = s.peek_word();
    if word.ends_with(b"cc") || word.starts_with(b"cc") || word.starts_with(b"spir_") {
        Convention::named(s.word(), at)
    } else {
        Ok(Convention::default())
    }
}

/// Takes the `="value"` of a quoted attribute, if it has one.
fn quoted_value<'t>(s: &mut Scanner<'t>) -> Result<Cow<'t, [u8]>> {
    if s.eat(b'=') { s.string() } else { Ok(Cow::default()) }
}

/// Takes what follows the keyword `name`: nothing, `=VALUE` or `(VALUES)`.
fn keyword_argument<'t>(s: &mut Scanner<'t>, name: &[u8]) -> Result<Argument<'t>> {
    if !s.eat(b'=') && s.peek() != b'(' {
        return Ok(Argument::None);
    }
    let mut inside = *s;
    skip(s)?;
    inside.eat(b'(');
    if name != b"memory" {
        return Ok(inside.small_number().map_or_else(|| Argument::Other(inside.peek_word()), Argument::Number));
    }
    let mut writes = false;
    while inside.offset() < s.offset() {
        let word = inside.peek_word();
        writes |= matches!(word, b"write" | b"readwrite");
        inside.advance(word.len().max(1));
    }
    Ok(Argument::Memory(MemoryAccess { writes }))
}

/// Takes `#7`, if that is next.
#[inline(always)]
fn group_number(s: &mut Scanner) -> Result<Option<u64>> {
    if !matches!(s.rest(), [b'#', b'0'..=b'9', ..]) {
        return Ok(None);
    }
    s.advance(1);
    s.number().map(Some)
}

/// Whether an attribute of a function is next. A label that looks like one may follow a call.
#[inline(always)]
fn is_attribute(mut s: Scanner) -> bool {
    let is_name = match s.peek() {
        b'"' => s.string().is_ok(),
        b'a'..=b'z' => match s.word() {
            // These are most of what follows a call.
            b"store" | b"br" | b"call" | b"tail" | b"ret" => false,
            word => KEYWORDS.row(word).is_some(),
        },
        _ => false,
    };
    is_name && s.peek() != b':'
}

impl<'m> Scope<'m, '_> {
    fn attribute(&self, s: &mut Scanner, into: &mut FunctionAttributes) -> Result<()> {
        let start = *s;
        if s.peek() == b'"' {
            let name = s.string()?;
            let value = quoted_value(s)?;
            return self.translator.add_string_attribute(into, &name, &value, start.location());
        }
        let name = s.word();
        if name.is_empty() {
            return Err(start.expected("an attribute"));
        }
        let argument = keyword_argument(s, name)?;
        self.translator.add_keyword_attribute(into, name, argument, start.location())
    }

    /// Takes attributes, and the brace that ends their group.
    fn group_members(&self, s: &mut Scanner, into: &mut FunctionAttributes) -> Result<()> {
        while !s.eat(b'}') {
            self.attribute(s, into)?;
        }
        Ok(())
    }

    /// Takes `{ ATTRIBUTES }`.
    pub fn group_definition(&self, s: &mut Scanner) -> Result<Group> {
        s.expect(b'{')?;
        let mut group = Group { start: s.offset(), attributes: FunctionAttributes::default() };
        self.group_members(s, &mut group.attributes)?;
        Ok(group)
    }

    /// Takes the number of a group, if one is next.
    #[inline(always)]
    fn group(&self, s: &mut Scanner) -> Result<Option<&'m Group>> {
        let start = *s;
        let Some(number) = group_number(s)? else { return Ok(None) };
        self.definitions.groups.get(&number).map(Some).ok_or_else(|| start.error("this attribute group is not defined"))
    }

    /// Takes attributes of a function or a variable. Most have one group and no more, which need not be read again.
    pub fn symbol_attributes(&self, s: &mut Scanner, into: &mut Option<FunctionAttributes>) -> Result<()> {
        loop {
            if let Some(group) = self.group(s)? {
                match into {
                    Some(earlier) => self.group_members(&mut s.at(group.start), earlier)?,
                    None => *into = Some(group.attributes.clone()),
                }
            } else if is_attribute(*s) {
                self.attribute(s, into.get_or_insert_default())?;
            } else {
                return Ok(());
            }
        }
    }

    #[inline]
    pub fn call_attributes(&self, s: &mut Scanner, into: &mut FunctionAttributes) -> Result<()> {
        loop {
            if let Some(group) = self.group(s)? {
                into.merge_into_call(&group.attributes);
            } else if is_attribute(*s) {
                self.attribute(s, into)?;
            } else {
                return Ok(());
            }
        }
    }

    /// Takes the attributes of a parameter or a result.
    #[inline]
    pub fn passing(&self, s: &mut Scanner) -> Result<Passing> {
        s.phrase("noundef ");
        let may_be_attribute = s.peek().is_ascii_lowercase() || s.peek() == b'"';
        let is_common_type = || matches!(s.rest(), [b'p', b't', ..] | [b'v', ..] | [b'i', b'1'..=b'9', ..]);
        if may_be_attribute && !is_common_type() { self.parameter_attributes(s) } else { Ok(Passing::PLAIN) }
    }

    fn parameter_attributes(&self, s: &mut Scanner) -> Result<Passing> {
        let mut attributes = ParameterAttributes::default();
        loop {
            if s.peek() == b'"' {
                // No quoted attribute of a parameter means anything to a code generator.
                s.string()?;
                quoted_value(s)?;
                continue;
            }
            let at = s.location();
            let name = s.peek_word();
            let Some(row) = PARAMETERS.row(name) else { return Ok(attributes.passing()) };
            s.advance(name.len());
            match PARAMETERS.effect_of(row, name, at)? {
                Some(Effect::Align(take)) if s.peek() == b'(' => {
                    take(&mut attributes, parenthesized(s, pointer_alignment)?)
                }
                Some(Effect::Align(take)) => take(&mut attributes, pointer_alignment(s)?),
                Some(Effect::Type(take)) => parenthesized(s, |s| {
                    let at = s.location();
                    take(&mut attributes, &self.sized_type(s)?, at)
                })?,
                Some(Effect::AnyType(take)) => {
                    let mut ahead = *s;
                    if let Ok(ty) = parenthesized(&mut ahead, |s| self.sized_type(s)) {
                        take(&mut attributes, &ty);
                    }
                    skip_argument(s)?;
                }
                Some(Effect::Flag(flag)) => {
                    attributes.add_flag(flag);
                    skip_argument(s)?;
                }
                None => skip_argument(s)?,
            }
        }
    }
}

/// Moves past what an attribute has in parentheses, if anything.
#[inline]
fn skip_argument(s: &mut Scanner) -> Result<()> {
    if s.peek() == b'(' { skip(s) } else { Ok(()) }
}
