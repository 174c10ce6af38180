//! The directives that append data and padding.

use super::expression::integer;
use super::run::{Filling, Pattern, does_not_fit};
use super::{Assembler, Cursor, Expression, Hole};
use crate::native::Image;
use crate::{Align, Error, Result};
use gimli::leb128::write::Leb128;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single, X87DoubleExtended};
use std::io::{Read, Seek, SeekFrom};

/// Filling of a known size up to this is written at once, so that distances across it are known at once too.
const SMALL_FILLING: u64 = 1 << 16;

/// `length` bytes of the file at `path`, or all of them, after the first `skip`. There may be at most `most`.
pub fn read_file(path: &[u8], skip: u64, length: Option<u64>, most: u64) -> Result<Vec<u8>> {
    let path = &*String::from_utf8_lossy(path);
    let failure = |error: std::io::Error| Error::invalid(format!("`{path}` cannot be read: {error}"));
    let facts = std::fs::metadata(path).map_err(failure)?;
    let left = facts.len().checked_sub(skip).filter(|_| facts.is_file());
    let left = left.ok_or_else(|| Error::invalid(format!("`{path}` is no plain file of that length")))?;
    let length = length.map_or(left, |length| length.min(left));
    if length > most {
        return Err(Error::unsupported(format!("`{path}` is larger than the limit of {} MiB", most >> 20)));
    }
    let (mut file, mut bytes) = (std::fs::File::open(path).map_err(failure)?, Vec::new());
    file.seek(SeekFrom::Start(skip)).map_err(failure)?;
    file.take(length).read_to_end(&mut bytes).map_err(failure)?;
    Ok(bytes)
}

pub fn leb128(value: i64, is_signed: bool) -> Leb128 {
    if is_signed { Leb128::signed(value) } else { Leb128::unsigned(value as u64) }
}

impl Assembler<'_> {
    /// Carries out the directive `name`, if it is one of these.
    pub(super) fn data_directive(&mut self, name: &str, s: &mut Cursor) -> Result<bool> {
        match name {
            ".byte" | ".dc.b" => self.values(1, s),
            ".short" | ".hword" | ".value" | ".2byte" | ".dc.w" | ".dc" => self.values(2, s),
            ".word" => self.values(self.set.word, s),
            ".long" | ".int" | ".4byte" | ".dc.l" => self.values(4, s),
            ".quad" | ".8byte" | ".dc.a" => self.values(8, s),
            ".octa" => self.list(s, Self::octa),
            ".uleb128" => self.list(s, |a, s| a.leb128(false, s)),
            ".sleb128" => self.list(s, |a, s| a.leb128(true, s)),
            ".hfloat" | ".float16" => self.list(s, Self::float::<Half>),
            ".bfloat16" => self.list(s, Self::float::<BFloat>),
            ".float" | ".single" | ".dc.s" => self.list(s, Self::float::<Single>),
            ".double" | ".dc.d" => self.list(s, Self::float::<Double>),
            ".tfloat" => self.list(s, Self::float::<X87DoubleExtended>),
            ".ascii" => self.list(s, |a, s| a.string(1, false, s)),
            ".asciz" | ".string" | ".string8" => self.list(s, |a, s| a.string(1, true, s)),
            ".string16" => self.list(s, |a, s| a.string(2, true, s)),
            ".string32" => self.list(s, |a, s| a.string(4, true, s)),
            ".string64" => self.list(s, |a, s| a.string(8, true, s)),
            ".incbin" => self.include_bytes(s),
            ".zero" | ".skip" | ".space" | ".ds.b" | ".dcb.b" => self.space(1, s),
            ".ds" | ".ds.w" | ".dcb" | ".dcb.w" => self.space(2, s),
            ".ds.l" | ".dcb.l" => self.space(4, s),
            ".fill" => self.fill(s),
            ".org" => self.advance(s),
            ".align" => self.align(self.set.aligns_by_powers, 1, s),
            ".balign" => self.align(false, 1, s),
            ".balignw" => self.align(false, 2, s),
            ".balignl" => self.align(false, 4, s),
            ".p2align" => self.align(true, 1, s),
            ".p2alignw" => self.align(true, 2, s),
            ".p2alignl" => self.align(true, 4, s),
            _ => return Ok(false),
        }?;
        Ok(true)
    }

    /// Takes any number of items with commas between them.
    pub(super) fn list(
        &mut self,
        s: &mut Cursor,
        mut item: impl FnMut(&mut Self, &mut Cursor) -> Result<()>,
    ) -> Result<()> {
        while !s.is_empty() {
            item(self, s)?;
            if !s.eat(",") {
                break;
            }
        }
        Ok(())
    }

    /// Takes a comma and a number, either of which may be left out.
    pub(super) fn further_number(&mut self, s: &mut Cursor) -> Result<Option<i64>> {
        (s.eat(",") && s.peek().is_some_and(|next| next != ',')).then(|| self.number(s)).transpose()
    }

    fn values(&mut self, size: u8, s: &mut Cursor) -> Result<()> {
        self.list(s, |a, s| {
            let value = a.expression(s)?;
            a.value(size, value)
        })
    }

    fn octa(&mut self, s: &mut Cursor) -> Result<()> {
        let mut after = *s;
        let number = match integer(after.word()).filter(|_| after.peek().is_none_or(|next| next == ',')) {
            Some(wide) => {
                *s = after;
                wide
            }
            None => self.number(s)? as u128,
        };
        self.bytes(&number.to_le_bytes())
    }

    fn leb128(&mut self, is_signed: bool, s: &mut Cursor) -> Result<()> {
        let value = self.expression(s)?;
        match self.constant(value) {
            Some(number) => return self.bytes(leb128(number, is_signed).bytes()),
            None => self.gap(Filling::Leb128 { value, is_signed }),
        }
        Ok(())
    }

    fn float<F: Float>(&mut self, s: &mut Cursor) -> Result<()> {
        let start = *s;
        let text = s.take_while(|c| c != ',').trim_ascii().to_ascii_lowercase();
        let magnitude = text.trim_start_matches(['+', '-', ' ']);
        let magnitude = ["0f", "0d"].iter().find_map(|prefix| magnitude.strip_prefix(prefix)).unwrap_or(magnitude);
        let value = match magnitude {
            "inf" | "infinity" => F::INFINITY,
            "nan" => F::qnan(Some(u128::MAX)),
            _ if magnitude.starts_with("0x") && !magnitude.contains('p') => {
                format!("{magnitude}p0").parse().map_err(|_| start.expected("a float"))?
            }
            _ => magnitude.parse().map_err(|_| start.expected("a float"))?,
        };
        let value = if text.starts_with('-') { -value } else { value };
        self.bytes(&value.to_bits().to_le_bytes()[..F::BITS / 8])
    }

    /// Takes strings that stand side by side, and appends each byte of them as a number of `size` bytes.
    fn string(&mut self, size: usize, is_terminated: bool, s: &mut Cursor) -> Result<()> {
        let mut text = s.string()?;
        while s.peek() == Some('"') {
            text.extend(s.string()?);
        }
        text.extend(is_terminated.then_some(0));
        let widen = |byte: u8| u64::from(byte).to_le_bytes().into_iter().take(size);
        self.bytes(&text.into_iter().flat_map(widen).collect::<Vec<u8>>())
    }

    fn include_bytes(&mut self, s: &mut Cursor) -> Result<()> {
        let path = s.string()?;
        let (skip, length) = (self.further_number(s)?.unwrap_or(0), self.further_number(s)?);
        self.bytes(&read_file(&path, skip as u64, length.map(|length| length as u64), Image::MAX_SECTION)?)
    }

    /// Takes a comma and the number to fill with, if those are next.
    fn pattern(&mut self, size: u8, s: &mut Cursor) -> Result<Option<Pattern>> {
        match self.further_number(s)? {
            Some(value) if !Hole::data(size).holds(value) => Err(does_not_fit(value, Hole::data(size))),
            value => Ok(value.map(|value| Pattern::Number { value, size })),
        }
    }

    fn space(&mut self, size: u8, s: &mut Cursor) -> Result<()> {
        let count = self.expression(s)?;
        let pattern = self.pattern(size, s)?;
        self.copies(count, pattern.unwrap_or(Pattern::Number { value: 0, size }))
    }

    /// Only the low four bytes of its value count.
    fn fill(&mut self, s: &mut Cursor) -> Result<()> {
        let count = self.expression(s)?;
        let size = self.further_number(s)?.unwrap_or(1).clamp(0, size_of::<i64>() as i64) as u8;
        let value = self.further_number(s)?.unwrap_or(0) & i64::from(u32::MAX);
        self.copies(count, Pattern::Number { value, size })
    }

    pub(super) fn copies(&mut self, count: Expression, pattern: Pattern) -> Result<()> {
        match (self.constant(count).map(|count| count.max(0) as u64), pattern) {
            (Some(count), Pattern::Number { value, size }) if count <= SMALL_FILLING / u64::from(size.max(1)) => {
                return self.bytes(&value.to_le_bytes()[..size.into()].repeat(count as usize));
            }
            _ => self.gap(Filling::Copies(count, pattern)),
        }
        Ok(())
    }

    /// Takes the operands of `.org`.
    pub(super) fn advance(&mut self, s: &mut Cursor) -> Result<()> {
        let place = self.expression(s)?;
        let pattern = self.pattern(1, s)?;
        self.gap(Filling::UpTo(place, pattern.unwrap_or(Pattern::ZEROS)));
        Ok(())
    }

    fn align(&mut self, is_power: bool, size: u8, s: &mut Cursor) -> Result<()> {
        let number = self.number(s)? as u64;
        let bytes = if is_power { 1u64.unbounded_shl(number.try_into().unwrap_or(u32::MAX)) } else { number.max(1) };
        let is_code = self.runs[self.current_run()].is_code;
        let pattern = match self.pattern(size, s)? {
            None if is_code => Pattern::Nops,
            Some(Pattern::Number { value, size: 1 }) if is_code && self.set.short_nop == Some(value as u8) => {
                Pattern::Nops
            }
            pattern => pattern.unwrap_or(Pattern::ZEROS),
        };
        let most = self.further_number(s)?.filter(|&most| most > 0).map_or(u64::MAX, |most| most as u64);
        self.pad(bytes, most, pattern)
    }

    /// Pads to a multiple of `bytes`, unless that takes more than `most`.
    pub(super) fn pad(&mut self, bytes: u64, most: u64, pattern: Pattern) -> Result<()> {
        let align = Align::new(bytes).ok_or_else(|| Error::invalid("an alignment is a power of two up to 2^29"))?;
        let run = self.run_mut();
        run.align = run.align.max(align);
        self.gap(Filling::Padding { align, most, pattern });
        Ok(())
    }
}
