//! Literals: numbers, strings of bytes, and the words for zeros.

use gisel::text::Scanner;
use gisel::{BigUint, DataType, Result, Shape, Type};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};
use std::borrow::Cow;

const BITS_PER_DIGIT: u32 = 4;
/// How many hexadecimal digits a 64-bit word has.
const WORD_DIGITS: usize = 16;
/// How many the sign and the exponent of an `x86_fp80` have.
const X87_EXPONENT_DIGITS: usize = 4;

/// Whether a number is next, and not a name or an expression.
pub fn is_number(s: &Scanner) -> bool {
    s.peek() != b'@' && (!s.peek().is_ascii_lowercase() || matches!(s.peek_word(), b"true" | b"false" | [_, b'0', ..]))
}

/// Takes a word that an initializer may fill with zeros, if one is next.
pub fn zeros(s: &mut Scanner) -> bool {
    s.keyword("zeroinitializer") || s.keyword("null") || undefined(s)
}

/// Takes `undef` or `poison`, if one is next.
pub fn undefined(s: &mut Scanner) -> bool {
    s.keyword("undef") || s.keyword("poison")
}

/// Takes a decimal number that fits 64 bits, if one is next.
#[inline]
pub fn signed(s: &mut Scanner) -> Option<i64> {
    if let Some(number) = s.small_number() {
        return Some(number as i64);
    }
    if !matches!(s.peek(), b'-' | b'0'..=b'9') {
        return None;
    }
    let word = s.peek_word();
    let number = std::str::from_utf8(word).ok()?.parse().ok()?;
    s.advance(word.len());
    Some(number)
}

/// Takes `c"..."` for an array of bytes, if it is next.
pub fn bytes<'t>(s: &mut Scanner<'t>, ty: &DataType) -> Result<Option<Cow<'t, [u8]>>> {
    let start = *s;
    if !s.keyword("c") {
        return Ok(None);
    }
    let bytes = s.string()?;
    match &ty.shape {
        Shape::Array(element, count) if element.shape == Shape::Value(Type::I8) && bytes.len() as u64 == *count => {
            Ok(Some(bytes))
        }
        _ => Err(start.error("this string does not have the length of its type")),
    }
}

/// Takes a number of the scalar type `ty`, and gives its bits.
pub fn number(s: &mut Scanner, ty: Type) -> Result<BigUint> {
    let start = *s;
    match s.peek_word() {
        _ if ty.is_float() && !ty.is_vector() => {
            float(s, ty).map(BigUint::from).ok_or_else(|| start.expected(format_args!("a constant of type {ty}")))
        }
        b"true" | b"false" if ty == Type::I1 => Ok((s.word() == b"true").into()),
        [sign @ (b'u' | b's'), b'0', b'x', digits @ ..] if ty.is_int() && !ty.is_vector() => {
            s.advance(1);
            let written_bits = BITS_PER_DIGIT * digits.len().min(Type::MAX_INT_BITS as usize) as u32;
            let bits = s.integer(ty.bits().max(written_bits))?;
            // A signed one has its highest set bit for a sign, wherever that is.
            let all = (BigUint::from(1u8) << ty.bits()) - 1u8;
            let extension = if *sign == b's' && bits.bits() > 0 { &all << bits.bits() } else { BigUint::ZERO };
            Ok((bits | extension) & all)
        }
        [b'0'..=b'9' | b'-', ..] if ty.is_int() && !ty.is_vector() => s.integer(ty.bits()),
        _ => Err(start.expected(format_args!("a value of type {ty}"))),
    }
}

/// Takes a float of type `ty`, and gives its bits.
pub fn float(s: &mut Scanner, ty: Type) -> Option<u128> {
    if !s.peek_word().starts_with(b"0x") {
        return Some(from_double(s.decimal().parse::<f64>().ok()?.to_bits(), ty));
    }
    let two_words = |high: &[u8], low: &[u8]| Some(hexadecimal(high)? << u64::BITS | hexadecimal(low)?);
    match (s.word().strip_prefix(b"0x")?, ty) {
        ([b'H', digits @ ..], Type::F16) | ([b'R', digits @ ..], Type::BF16) => {
            hexadecimal(digits).filter(|bits| bits >> ty.bits() == 0)
        }
        // Both long formats are read as two numbers, which matters when digits are left out.
        ([b'K', digits @ ..], Type::F80) if digits.len() <= X87_EXPONENT_DIGITS + WORD_DIGITS => {
            let (high, low) = digits.split_at(digits.len().min(X87_EXPONENT_DIGITS));
            two_words(high, low)
        }
        ([b'L', digits @ ..], Type::F128) if digits.len() <= 2 * WORD_DIGITS => {
            let (low, high) = digits.split_at_checked(WORD_DIGITS).unwrap_or((b"", digits));
            two_words(high, low)
        }
        ([], _) => None,
        (digits, _) => Some(from_double(hexadecimal(digits)?.try_into().ok()?, ty)),
    }
}

fn hexadecimal(digits: &[u8]) -> Option<u128> {
    let append = |all: u128, &digit: &u8| Some(all.checked_mul(16)? | u128::from(char::from(digit).to_digit(16)?));
    digits.iter().try_fold(0, append)
}

/// The bits of the float of type `ty` that is written as `double`. A signalling NaN stays one.
fn from_double(double: u64, ty: Type) -> u128 {
    fn convert<F: Float>(double: Double) -> u128
    where
        Double: FloatConvert<F>,
    {
        FloatConvert::<F>::convert(double, &mut false).value.to_bits()
    }
    let written = || Double::from_bits(double.into());
    let bits = match ty {
        Type::F16 => convert::<Half>(written()),
        Type::BF16 => convert::<BFloat>(written()),
        Type::F32 => convert::<Single>(written()),
        Type::F80 => convert::<X87DoubleExtended>(written()),
        Type::F128 => convert::<Quad>(written()),
        _ => return double.into(),
    };
    let quiet_bit = 1 << (ty.format().precision - 2);
    let has_payload = bits & (quiet_bit - 1) != 0;
    if written().is_signaling() && has_payload { bits & !quiet_bit } else { bits }
}
