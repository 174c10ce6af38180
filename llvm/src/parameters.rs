//! Attributes of parameters and results.

use crate::attributes::alignment;
use crate::table::PARAMETERS;
use crate::{LlvmModule, entities};
use gisel::text::Scanner;
use gisel::{Align, Error, Passing, PassingFlags, Result};

const MAX_COPY: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub enum Effect {
    Flag(PassingFlags),
    ByValue,
    Align,
    StackAlign,
}

/// Takes `N` or `(N)`.
fn bracketed_alignment(s: &mut Scanner) -> Result<Align> {
    let is_bracketed = s.eat(b'(');
    let align = alignment(s)?;
    if is_bracketed { s.expect(b')').map(|()| align) } else { Ok(align) }
}

impl LlvmModule<'_> {
    /// Takes the attributes of a parameter or a result.
    #[inline]
    pub(crate) fn passing(&self, s: &mut Scanner) -> Result<Passing> {
        s.phrase("noundef ");
        let is_over = !(s.peek().is_ascii_lowercase() || s.peek() == b'"')
            || matches!(s.rest(), [b'p', b't', ..] | [b'v', ..] | [b'i', b'1'..=b'9', ..]);
        if is_over { Ok(Passing::PLAIN) } else { self.rare_passing(s) }
    }

    fn rare_passing(&self, s: &mut Scanner) -> Result<Passing> {
        let (mut flags, mut align, mut stack_align, mut copied) = (PassingFlags::empty(), None, None, None);
        loop {
            if s.peek() == b'"' {
                // No quoted attribute of a parameter means anything to a code generator.
                s.string()?;
                s.eat(b'=').then(|| s.string()).transpose()?;
                continue;
            }
            let (start, word) = (*s, s.peek_word());
            let Some(row) = PARAMETERS.row(word) else { break };
            s.advance(word.len());
            match PARAMETERS.effect_of(row, word, &start)? {
                Some(Effect::Align) => align = Some(bracketed_alignment(s)?),
                Some(Effect::StackAlign) => stack_align = Some(bracketed_alignment(s)?),
                Some(Effect::ByValue) => copied = Some(self.copied_type(s)?),
                other => {
                    flags |= if let Some(Effect::Flag(flag)) = other { flag } else { PassingFlags::empty() };
                    if s.peek() == b'(' {
                        entities::skip(s)?;
                    }
                }
            }
        }
        let by_value = |(size, natural)| Passing::by_value(size, stack_align.or(align).unwrap_or(natural));
        Ok(copied.map_or(Passing::new(flags), by_value))
    }

    /// Takes `(TYPE)`, and gives its size and its alignment.
    fn copied_type(&self, s: &mut Scanner) -> Result<(u32, Align)> {
        s.expect(b'(')?;
        let (start, ty) = (*s, self.types.parse(s)?);
        let ty = self.types.sized(&ty, &start)?;
        if ty.size > MAX_COPY {
            return Err(Error::unsupported("a byval argument has at most 1 GiB").at(start.location()));
        }
        s.expect(b')').map(|()| (ty.size as u32, ty.align))
    }
}
