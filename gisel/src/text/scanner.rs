//! The tokens that gMIR and LLVM IR have in common, read from borrowed bytes with no token list.

use crate::{BigUint, Error, Location, Result};
use std::borrow::Cow;
use std::fmt::{self, Write};

/// A position in a text. It always stands at a token: white space and `;` comments are skipped after each one.
#[derive(Clone, Copy)]
pub struct Scanner<'t> {
    text: &'t [u8],
    at: u32,
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Most words are shorter than this.
const SHORT_WORD: usize = 12;
/// A number with fewer digits than this is read with no check for overflow.
const SHORT_NUMBER: usize = 8;
/// Any number with this many digits fits an `i64`.
const MAX_SMALL_DIGITS: usize = 18;
/// An integer of any type may have the digits of a 64-bit one, and a sign.
const SPARE_DIGITS: usize = 20;
/// How many bytes of a token an error shows.
const MAX_SHOWN: usize = 32;

const IS_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

const STARTS_TOKEN: [bool; 256] = {
    let mut table = [true; 256];
    let mut byte = 0;
    while byte <= b' ' {
        table[byte as usize] = false;
        byte += 1;
    }
    table[b';' as usize] = false;
    table
};

#[inline(never)]
fn word_length(text: &[u8]) -> usize {
    let is_word = |&byte: &u8| IS_WORD[usize::from(byte)];
    let whole = 4 * text.as_chunks::<4>().0.iter().take_while(|four| four.iter().all(is_word)).count();
    whole + text[whole..].iter().take_while(|byte| is_word(byte)).count()
}

#[inline(always)]
fn starts_token(byte: u8) -> bool {
    STARTS_TOKEN[usize::from(byte)]
}

#[inline(never)]
fn skip_space(text: &[u8], at: u32) -> u32 {
    match text.get(at as usize..at as usize + 4) {
        // This is how most lines end.
        Some(&[b'\n', b' ', b' ', next]) if starts_token(next) => at + 3,
        _ => skip_any_space(text, at as usize) as u32,
    }
}

#[inline(never)]
fn skip_any_space(text: &[u8], mut at: usize) -> usize {
    loop {
        match text[at..] {
            [b'\n', b' ', b' ', next, ..] if starts_token(next) => return at + 3,
            // Comments have padding ahead of them, so spaces are counted a word at a time.
            [b' ', ..] if let Some(&word) = text[at..].first_chunk() => {
                let others = u128::from_le_bytes(word) ^ u128::from_le_bytes([b' '; size_of::<u128>()]);
                at += (others.trailing_zeros() / u8::BITS) as usize;
            }
            [b' ' | b'\n' | b'\t' | b'\r' | b'\x0c', ..] => at += 1,
            [b';', ..] => at = line_end(text, at),
            _ => return at,
        }
    }
}

/// The offset of the first CR or LF from `at` on, or else of the end.
#[inline]
pub fn line_end(text: &[u8], at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length)
}

/// The offset of each line. A line ends with LF, CR or both.
pub fn line_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    let ends = memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n"));
    [0].into_iter().chain(ends.map(|end| end + 1))
}

/// `text` in double quotes, with `\XX` for each byte that is not printable ASCII.
pub fn quoted(text: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        for &byte in text {
            let plain = matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
            if plain { f.write_char(byte.into())? } else { write!(f, "\\{byte:02X}")? }
        }
        f.write_char('"')
    })
}

/// `name` as [`Scanner::name`] reads it.
pub(super) fn name(name: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| match std::str::from_utf8(name) {
        Ok(word) if !name.is_empty() && name.iter().all(|&byte| IS_WORD[usize::from(byte)]) => f.write_str(word),
        _ => write!(f, "{}", quoted(name)),
    })
}

impl<'t> Scanner<'t> {
    /// A scanner at the first token of `text`, past any byte-order mark.
    pub fn new(text: &'t [u8]) -> Result<Scanner<'t>> {
        if text.len() > Location::MAX_TEXT {
            return Err(Error::unsupported("the input is larger than the limit of 4 GiB"));
        }
        let start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Ok(Scanner { text, at: 0 }.at(start))
    }

    /// A scanner of the same text, at the first token from `offset` on.
    #[inline]
    pub fn at(mut self, offset: usize) -> Scanner<'t> {
        self.at = offset.min(self.text.len()) as u32;
        self.advance(0);
        self
    }

    /// The whole text.
    #[inline]
    pub fn text(&self) -> &'t [u8] {
        self.text
    }

    /// The offset of the next token.
    #[inline]
    pub fn offset(&self) -> usize {
        self.at as usize
    }

    /// The place of the next token.
    #[inline]
    pub fn location(&self) -> Location {
        Location::at(self.offset())
    }

    /// The text from the next token on.
    #[inline]
    pub fn rest(&self) -> &'t [u8] {
        &self.text[self.offset()..]
    }

    /// The first byte of the next token, or 0 at the end.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.text.get(self.offset()).copied().unwrap_or(0)
    }

    /// The `length` bytes that start `skipped` bytes ahead, unless the text ends before them.
    #[inline(always)]
    fn window(&self, skipped: usize, length: usize) -> Option<&'t [u8]> {
        let start = self.offset() + skipped;
        self.text.get(start..start + length)
    }

    /// Moves past `count` bytes, and then to the next token.
    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        self.at += count as u32;
        match self.window(0, 2) {
            Some(&[next, _]) if starts_token(next) => {}
            Some(&[b' ', next]) if starts_token(next) => self.at += 1,
            _ => self.at = skip_space(self.text, self.at),
        }
    }

    /// Takes `phrase` if exactly those bytes are next, with a token right behind them. It is a short cut through
    /// several tokens in their usual spelling, and ends with a space or with punctuation.
    #[inline(always)]
    pub fn phrase(&mut self, phrase: &str) -> bool {
        let Some(next) = self.window(0, phrase.len() + 1) else { return false };
        let found = next.starts_with(phrase.as_bytes()) && starts_token(next[phrase.len()]);
        if found {
            self.at += phrase.len() as u32;
        }
        found
    }

    /// Takes the punctuation `byte`, if it is next.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    /// Takes the punctuation `byte`.
    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(format_args!("`{}`", char::from(byte)))) }
    }

    /// The run of letters, digits and `_.$-` that is next, which may be empty.
    #[inline]
    pub fn peek_word(&self) -> &'t [u8] {
        let rest = self.rest();
        let is_other = |&byte: &u8| !IS_WORD[usize::from(byte)];
        // A search of fixed length is unrolled, and most words end within it.
        let near = rest.first_chunk::<SHORT_WORD>().and_then(|first| first.iter().position(is_other));
        &rest[..near.unwrap_or_else(|| word_length(rest))]
    }

    /// Takes what [`Scanner::peek_word`] gives.
    #[inline(always)]
    pub fn word(&mut self) -> &'t [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Takes `word`, if it is next.
    #[inline(always)]
    pub fn keyword(&mut self, word: &str) -> bool {
        let end = self.offset() + word.len();
        let found = self.window(0, word.len()) == Some(word.as_bytes())
            && !self.text.get(end).is_some_and(|&byte| IS_WORD[usize::from(byte)]);
        if found {
            self.advance(word.len());
        }
        found
    }

    /// Takes `word`.
    #[inline(always)]
    pub fn expect_keyword(&mut self, word: &str) -> Result<()> {
        if self.keyword(word) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    /// Takes a decimal number of at most 18 digits, if one is next.
    #[inline(always)]
    pub fn small_number(&mut self) -> Option<u64> {
        match self.short_number(0) {
            Some((number, length)) => {
                self.advance(length);
                Some(number.into())
            }
            None if self.peek().is_ascii_digit() => self.long_number(),
            None => None,
        }
    }

    /// The short number that starts `skipped` bytes ahead, and the distance to its end.
    #[inline(always)]
    fn short_number(&self, skipped: usize) -> Option<(u32, usize)> {
        let mut number = 0;
        for (count, &byte) in self.window(skipped, SHORT_NUMBER)?.iter().enumerate() {
            if !byte.is_ascii_digit() {
                return (count > 0 && !IS_WORD[usize::from(byte)]).then_some((number, skipped + count));
            }
            number = 10 * number + u32::from(byte - b'0');
        }
        None
    }

    #[inline(never)]
    fn long_number(&mut self) -> Option<u64> {
        let digits = Some(self.peek_word()).filter(|word| (1..=MAX_SMALL_DIGITS).contains(&word.len()))?;
        let add = |number: u64, &digit: &u8| Some(10 * number + u64::from(char::from(digit).to_digit(10)?));
        let number = digits.iter().try_fold(0, add)?;
        self.advance(digits.len());
        Some(number)
    }

    /// The number in a name such as `%12` that is next, and the length of that name. This is a short cut, which
    /// passes over long numbers and those near the end of the text.
    #[inline(always)]
    pub fn peek_numbered(&self, sigil: u8) -> Option<(u32, usize)> {
        if self.peek() == sigil { self.short_number(1) } else { None }
    }

    /// Takes a decimal number that fits `T`.
    #[inline]
    pub fn number<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let start = *self;
        let number: Option<i128> = match self.small_number() {
            Some(small) => Some(small.into()),
            None => std::str::from_utf8(self.word()).ok().and_then(|digits| digits.parse().ok()),
        };
        number.and_then(|number| number.try_into().ok()).ok_or_else(|| start.expected("a number in range"))
    }

    /// Takes a decimal or `0x` integer of any size, and gives its lowest `width` bits.
    pub fn integer(&mut self, width: u32) -> Result<BigUint> {
        let start = *self;
        let word = self.word();
        let (digits, radix) = word.strip_prefix(b"0x").map_or((word, 10), |digits| (digits, 16));
        // Parsing takes quadratic time, so a number is refused if it is far longer than its type needs.
        let is_short = digits.len() <= width as usize + SPARE_DIGITS;
        let number = if is_short { num_bigint::BigInt::parse_bytes(digits, radix) } else { None };
        number.map(|number| crate::ir::wrap(number, width)).ok_or_else(|| start.expected("an integer"))
    }

    /// Takes a decimal float such as `-1.5e+3`, and gives its text.
    pub fn decimal(&mut self) -> &'t str {
        let length = self.rest().iter().take_while(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte)).count();
        let text = std::str::from_utf8(&self.rest()[..length]).unwrap_or_default();
        self.advance(length);
        text
    }

    /// Takes a string in double quotes, in which `\XX` is a byte and `\\` a backslash.
    pub fn string(&mut self) -> Result<Cow<'t, [u8]>> {
        let Some(inside) = self.rest().strip_prefix(b"\"") else { return Err(self.expected("a string")) };
        let length = memchr::memchr(b'"', inside).ok_or_else(|| self.error("this string has no closing quote"))?;
        let mut rest = &inside[..length];
        self.advance(length + 2);
        let mut bytes = Vec::new();
        while let Some(at) = memchr::memchr(b'\\', rest) {
            let digit = |index: usize| char::from(*rest.get(at + index)?).to_digit(16);
            let (byte, taken) = match digit(1).zip(digit(2)) {
                Some((high, low)) => ((high << 4 | low) as u8, 3),
                None => (b'\\', if rest.get(at + 1) == Some(&b'\\') { 2 } else { 1 }),
            };
            bytes.extend(&rest[..at]);
            bytes.push(byte);
            rest = &rest[at + taken..];
        }
        Ok(if bytes.is_empty() { rest.into() } else { [&bytes, rest].concat().into() })
    }

    /// Takes `sigil` and then a word or a string.
    #[inline]
    pub fn name(&mut self, sigil: u8) -> Result<Cow<'t, [u8]>> {
        let start = *self;
        if self.peek() == sigil {
            self.at += 1;
            match self.peek() {
                b'"' => return self.string(),
                first if IS_WORD[usize::from(first)] => return Ok(self.word().into()),
                _ => {}
            }
        }
        Err(start.expected(format_args!("a name that starts with `{}`", char::from(sigil))))
    }

    /// Takes items separated by commas, and then `close`.
    #[inline]
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect(close);
            }
        }
    }

    /// An error at the next token.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::invalid(message).at(self.location())
    }

    /// The error that `what` should have been next.
    #[cold]
    pub fn expected(&self, what: impl fmt::Display) -> Error {
        let token = self.rest().split(|byte| byte.is_ascii_whitespace()).next().unwrap_or_default();
        self.error(match token {
            [] => format!("expected {what}, but the text ends"),
            _ => format!("expected {what}, found `{}`", token[..token.len().min(MAX_SHOWN)].escape_ascii()),
        })
    }
}
