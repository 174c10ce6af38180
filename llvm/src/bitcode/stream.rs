//! LLVM's bitstream: nested blocks of records, each of which is a code and a list of numbers.
//!
//! A block states its length, so a reader passes over each one that it meets, and opens it later or on another thread.
//! Bits past the end of the file read as zeros, and a record that has taken any is an error.

use gisel::{Error, Location, Result};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// The record of the block `BLOCKINFO` that says which block the following abbreviations are for.
const SET_BLOCK: u32 = 1;
/// Blocks with higher numbers are unknown, and need no abbreviations.
const BLOCK_KINDS: usize = 32;

const WORD_BITS: usize = 32;
const MAX_FIELD_BITS: u64 = 32;
/// A literal takes no bits in a record, so this bounds the work that one bit can cause.
const MAX_ABBREVIATION_FIELDS: u64 = 64;
const OUTERMOST_WIDTH: u32 = 2;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// The error that the bitcode is not as LLVM writes it.
#[cold]
pub fn damaged(problem: &str, at: Location) -> Error {
    Error::invalid(format!("the bitcode is damaged: {problem}")).at(at)
}

/// A place among the bits of a file.
#[derive(Clone, Copy)]
pub struct Bits<'t> {
    bytes: &'t [u8],
    position: usize,
}

impl<'t> Bits<'t> {
    pub fn new(bytes: &'t [u8], start: usize) -> Bits<'t> {
        Bits { bytes, position: start * 8 }
    }

    /// The next 57 bits or more.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8).and_then(|bytes| bytes.first_chunk()) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => last_word(self.bytes, start),
        };
        word >> (self.position % 8)
    }

    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let number = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        number
    }

    /// Takes a number in chunks of `width` bits, whose highest says that another follows.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let mut number = chunk & (more - 1);
        let mut shift = 0;
        while chunk & more != 0 {
            chunk = self.fixed(width);
            shift = u64::BITS.min(shift + width - 1);
            number |= (chunk & (more - 1)).unbounded_shl(shift);
        }
        number
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(WORD_BITS);
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: Scalar) -> u64 {
        match scalar {
            Scalar::Literal(number) => number,
            Scalar::Fixed(width) => self.fixed(width),
            Scalar::Variable(width) => self.variable(width),
            Scalar::Char6 => CHAR6[self.fixed(6) as usize].into(),
        }
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.get(start..).unwrap_or_default().iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[derive(Clone, Copy)]
enum Scalar {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
}

#[derive(Clone, Copy)]
enum Field {
    Scalar(Scalar),
    Array,
    Blob,
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Scalar),
    Blob,
}

#[derive(Clone)]
struct Abbreviation {
    code: Scalar,
    scalars: Box<[Scalar]>,
    tail: Tail,
}

/// The abbreviations that all blocks of each kind start with.
#[derive(Default)]
pub struct Shared([Vec<Abbreviation>; BLOCK_KINDS]);

impl Shared {
    /// Takes in the block `BLOCKINFO`.
    pub fn read(&mut self, bytes: &[u8], span: Span) -> Result<()> {
        let mut block = Block::plain(bytes, span);
        let mut operands = Vec::new();
        let mut kind = None;
        loop {
            let entry = block.next(&mut operands)?;
            let defined = std::mem::take(&mut block.own);
            if let Some(all) = kind.and_then(|kind: usize| self.0.get_mut(kind)) {
                all.extend(defined);
            }
            match entry {
                Entry::End => return Ok(()),
                Entry::Record(SET_BLOCK) => kind = operands.first().map(|&kind| kind as usize),
                _ => {}
            }
        }
    }
}

/// Where the contents of a block are, in bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Span {
    pub id: u32,
    /// How many bits say what each entry is.
    pub width: u32,
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// The sequence of blocks that a file is.
    pub fn outermost(start: usize, end: usize) -> Span {
        Span { id: u32::MAX, width: OUTERMOST_WIDTH, start, end }
    }
}

pub enum Entry {
    End,
    /// A block, which has been passed over.
    Block(Span),
    Record(u32),
}

/// A reader of one block.
pub struct Block<'a> {
    bits: Bits<'a>,
    /// The position in bits of the block's end.
    end: usize,
    width: u32,
    shared: &'a [Abbreviation],
    own: Vec<Abbreviation>,
    /// Where the current entry starts, in bits, and its abbreviation.
    entry: usize,
    abbreviation: u64,
}

impl<'a> Block<'a> {
    /// A reader with no abbreviations but those that the block defines.
    pub fn plain(bytes: &'a [u8], span: Span) -> Block<'a> {
        let bits = Bits::new(bytes, span.start);
        let Span { width, end, .. } = span;
        Block { bits, end: end * 8, width, shared: &[], own: Vec::new(), entry: bits.position, abbreviation: 0 }
    }

    pub fn new(bytes: &'a [u8], span: Span, shared: &'a Shared) -> Block<'a> {
        Block { shared: shared.0.get(span.id as usize).map_or(&[], Vec::as_slice), ..Block::plain(bytes, span) }
    }

    /// The byte in which the current entry starts.
    #[inline]
    pub fn offset(&self) -> usize {
        self.entry / 8
    }

    #[inline]
    pub fn location(&self) -> Location {
        Location::at(self.offset())
    }

    /// How many bytes of the block have not been taken.
    pub fn remaining(&self) -> usize {
        self.end.saturating_sub(self.bits.position) / 8
    }

    /// Whether the first entry of the block `inner` is its end.
    pub fn is_empty(&self, inner: Span) -> bool {
        Bits::new(self.bits.bytes, inner.start).fixed(inner.width) == 0
    }

    #[cold]
    pub fn damaged(&self, problem: &str) -> Error {
        damaged(problem, self.location())
    }

    /// Takes an entry. A record leaves its numbers in `operands`.
    #[inline(always)]
    pub fn next(&mut self, operands: &mut Vec<u64>) -> Result<Entry> {
        let entry = self.start_entry()?;
        if let Entry::Record(_) = entry {
            operands.clear();
            self.operands(|operand| operands.push(operand))?;
        }
        Ok(entry)
    }

    /// Takes the next record, and gives its code. It passes over blocks.
    pub fn record(&mut self, operands: &mut Vec<u64>) -> Result<Option<u32>> {
        loop {
            match self.next(operands)? {
                Entry::End => return Ok(None),
                Entry::Block(_) => {}
                Entry::Record(code) => return Ok(Some(code)),
            }
        }
    }

    /// Takes an entry, but of a record only the code. [`Block::operands`] takes the rest.
    #[inline(always)]
    pub fn start_entry(&mut self) -> Result<Entry> {
        loop {
            self.entry = self.bits.position;
            self.abbreviation = self.bits.fixed(self.width);
            let code = match self.abbreviation {
                END_BLOCK => return self.finish().map(|()| Entry::End),
                ENTER_BLOCK => return self.pass_block().map(Entry::Block),
                DEFINE_ABBREVIATION => {
                    self.define_abbreviation()?;
                    continue;
                }
                UNABBREVIATED => self.bits.variable(6),
                number => match find(self.shared, &self.own, number) {
                    Some(abbreviation) => self.bits.scalar(abbreviation.code),
                    None => return Err(self.damaged("this record has no abbreviation")),
                },
            };
            return Ok(Entry::Record(code.try_into().unwrap_or(u32::MAX)));
        }
    }

    /// Gives `each` the numbers of the record that has been started. A blob is two: its offset and its length.
    #[inline(always)]
    pub fn operands(&mut self, mut each: impl FnMut(u64)) -> Result<()> {
        let mut bits = self.bits;
        let tail = match find(self.shared, &self.own, self.abbreviation) {
            Some(abbreviation) => {
                for &scalar in &abbreviation.scalars {
                    each(bits.scalar(scalar));
                }
                abbreviation.tail
            }
            None => Tail::Array(Scalar::Variable(6)),
        };
        if !matches!(tail, Tail::None) {
            let count = bits.variable(6);
            if count > self.end.saturating_sub(bits.position) as u64 {
                return Err(self.overrun());
            }
            match tail {
                Tail::Array(Scalar::Variable(6)) => (0..count).for_each(|_| each(bits.variable(6))),
                Tail::Array(element) => (0..count).for_each(|_| each(bits.scalar(element))),
                _ => {
                    bits.align();
                    each(bits.position as u64 / 8);
                    each(count);
                    bits.position += count as usize * 8;
                    bits.align();
                }
            }
        }
        self.bits.position = bits.position;
        if bits.position <= self.end { Ok(()) } else { Err(self.overrun()) }
    }

    #[cold]
    fn overrun(&self) -> Error {
        self.damaged("this runs past the end of its block")
    }

    #[inline(never)]
    fn finish(&mut self) -> Result<()> {
        self.bits.align();
        if self.bits.position == self.end { Ok(()) } else { Err(self.damaged("a block does not end where it says")) }
    }

    #[inline(never)]
    fn pass_block(&mut self) -> Result<Span> {
        let id = self.bits.variable(8).try_into().unwrap_or(u32::MAX);
        let width = self.bits.variable(4);
        self.bits.align();
        let words = self.bits.fixed(WORD_BITS as u32) as usize;
        let start = self.bits.position / 8;
        self.bits.position += words * WORD_BITS;
        if self.bits.position > self.end {
            return Err(self.damaged("this block is cut short"));
        } else if !(OUTERMOST_WIDTH.into()..=MAX_FIELD_BITS).contains(&width) {
            return Err(self.damaged("this is no block"));
        }
        Ok(Span { id, width: width as u32, start, end: self.bits.position / 8 })
    }

    #[inline(never)]
    fn define_abbreviation(&mut self) -> Result<()> {
        let abbreviation = self.fields().and_then(|fields| abbreviation(&fields));
        let abbreviation = abbreviation.filter(|_| self.bits.position <= self.end);
        self.own.push(abbreviation.ok_or_else(|| self.damaged("this is no abbreviation"))?);
        Ok(())
    }

    fn fields(&mut self) -> Option<Vec<Field>> {
        let count = Some(self.bits.variable(5)).filter(|&count| count <= MAX_ABBREVIATION_FIELDS)?;
        (0..count).map(|_| self.field()).collect()
    }

    fn field(&mut self) -> Option<Field> {
        let bits = &mut self.bits;
        if bits.fixed(1) == 1 {
            return Some(Field::Scalar(Scalar::Literal(bits.variable(8))));
        }
        let scalar = match bits.fixed(3) {
            encoding @ (1 | 2) => match (encoding, bits.variable(5)) {
                (_, 0) => Scalar::Literal(0),
                (1, width @ 1..=MAX_FIELD_BITS) => Scalar::Fixed(width as u32),
                (2, width @ 2..=MAX_FIELD_BITS) => Scalar::Variable(width as u32),
                _ => return None,
            },
            3 => return Some(Field::Array),
            4 => Scalar::Char6,
            5 => return Some(Field::Blob),
            _ => return None,
        };
        Some(Field::Scalar(scalar))
    }
}

#[inline(always)]
fn find<'a>(shared: &'a [Abbreviation], own: &'a [Abbreviation], number: u64) -> Option<&'a Abbreviation> {
    let index = number.wrapping_sub(FIRST_ABBREVIATION) as usize;
    shared.get(index).or_else(|| own.get(index - shared.len()))
}

fn abbreviation(fields: &[Field]) -> Option<Abbreviation> {
    let (scalars, tail) = match fields {
        [.., Field::Array, Field::Scalar(Scalar::Literal(_))] => return None,
        [scalars @ .., Field::Array, Field::Scalar(element)] => (scalars, Tail::Array(*element)),
        [scalars @ .., Field::Blob] => (scalars, Tail::Blob),
        scalars => (scalars, Tail::None),
    };
    let mut scalars = scalars.iter().map(|&field| if let Field::Scalar(scalar) = field { Some(scalar) } else { None });
    Some(Abbreviation { code: scalars.next()??, scalars: scalars.collect::<Option<_>>()?, tail })
}

/// The text that `operands` spell.
pub fn text(operands: &[u64]) -> Vec<u8> {
    operands.iter().map(|&byte| byte as u8).collect()
}

/// The part of `bytes` that has `length` from `offset` on.
pub fn part(bytes: &[u8], offset: u64, length: u64) -> Option<&[u8]> {
    bytes.get(offset.try_into().ok()?..)?.get(..length.try_into().ok()?)
}
