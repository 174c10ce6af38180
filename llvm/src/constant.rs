//! Literals, and the initializers of global variables.

use crate::globals::global_name;
use crate::types::{self, MAX_NESTING, Ty};
use crate::{LlvmModule, entities};
use gisel::interpret::Datum;
use gisel::native::Image;
use gisel::text::Scanner;
use gisel::*;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};
use std::borrow::Cow;

/// `symbol - minus + addend`: all that a linker can compute.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub symbol: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub addend: i64,
}

pub fn check_depth(depth: u32, s: &Scanner) -> Result<()> {
    let too_deep = || Error::unsupported(format!("constants nest more than {MAX_NESTING} deep")).at(s.location());
    if depth > MAX_NESTING { Err(too_deep()) } else { Ok(()) }
}

/// Takes a number of the scalar type `ty`, and gives its bits.
pub fn number(s: &mut Scanner, ty: Type) -> Result<BigUint> {
    let start = *s;
    match s.peek_word() {
        _ if ty.is_float() && !ty.is_vector() => {
            float(s, ty).map(BigUint::from).ok_or_else(|| start.expected(format_args!("a constant of type {ty}")))
        }
        word @ (b"true" | b"false") if ty == Type::I1 => Ok((s.word(), word == b"true").1.into()),
        [sign @ (b'u' | b's'), b'0', b'x', digits @ ..] if ty.is_int() && !ty.is_vector() => {
            s.advance(1);
            let bits = s.integer(ty.bits().max(4 * digits.len().min(Type::MAX_INT_BITS as usize) as u32))?;
            // A signed one has its highest set bit for a sign, wherever that is.
            let all = (BigUint::from(1u8) << ty.bits()) - 1u8;
            let extension = if *sign == b's' && bits.bits() > 0 { &all << bits.bits() } else { BigUint::ZERO };
            Ok((bits | extension) & all)
        }
        [b'0'..=b'9' | b'-', ..] if ty.is_int() && !ty.is_vector() => s.integer(ty.bits()),
        _ => Err(start.expected(format_args!("a value of type {ty}"))),
    }
}

fn float(s: &mut Scanner, ty: Type) -> Option<u128> {
    let hexadecimal = |digits: &[u8]| {
        digits
            .iter()
            .try_fold(0u128, |all, &digit| Some(all.checked_mul(16)? | u128::from(char::from(digit).to_digit(16)?)))
    };
    let double = match (s.peek_word().strip_prefix(b"0x"), ty) {
        (None, _) => s.decimal().parse::<f64>().ok()?.to_bits(),
        (Some([b'H', digits @ ..]), Type::F16) | (Some([b'R', digits @ ..]), Type::BF16) => {
            s.word();
            return hexadecimal(digits).filter(|bits| bits >> ty.bits() == 0);
        }
        // Both long formats are read as two numbers, which matters when digits are left out.
        (Some([b'K', digits @ ..]), Type::F80) if digits.len() <= 20 => {
            s.word();
            let (high, low) = digits.split_at(digits.len().min(4));
            return Some(hexadecimal(high)? << 64 | hexadecimal(low)?);
        }
        (Some([b'L', digits @ ..]), Type::F128) if digits.len() <= 32 => {
            s.word();
            let (low, high) = digits.split_at_checked(16).unwrap_or((b"", digits));
            return Some(hexadecimal(high)? << 64 | hexadecimal(low)?);
        }
        (Some(digits), _) => {
            s.word();
            hexadecimal(digits).filter(|_| !digits.is_empty())?.try_into().ok()?
        }
    };
    fn convert<F: Float>(double: u64) -> u128
    where
        Double: FloatConvert<F>,
    {
        FloatConvert::<F>::convert(Double::from_bits(double.into()), &mut false).value.to_bits()
    }
    let bits = match ty {
        Type::F16 => convert::<Half>(double),
        Type::BF16 => convert::<BFloat>(double),
        Type::F32 => convert::<Single>(double),
        Type::F80 => convert::<X87DoubleExtended>(double),
        Type::F128 => convert::<Quad>(double),
        _ => return Some(double.into()),
    };
    // A float is written as the double of the same value, and a signalling NaN must stay one.
    let (quiet, signals) = (1 << (ty.format().precision - 2), f64::from_bits(double).is_nan() && double >> 51 & 1 == 0);
    Some(if signals && bits & (quiet - 1) != 0 { bits & !quiet } else { bits })
}

#[inline]
pub fn symbol(m: &LlvmModule, s: &mut Scanner) -> Result<SymbolId> {
    let (start, name) = (*s, global_name(s)?);
    m.module
        .find(&name)
        .ok_or_else(|| start.error(format!("`@{}` is not defined or declared", String::from_utf8_lossy(&name))))
}

/// Takes `(@function, %label)`.
pub fn block_address<'t>(m: &LlvmModule, s: &mut Scanner<'t>) -> Result<(SymbolId, Cow<'t, [u8]>)> {
    let ((), function, (), label, ()) =
        (s.expect(b'(')?, symbol(m, s)?, s.expect(b',')?, s.name(b'%')?, s.expect(b')')?);
    Ok((function, label))
}

pub fn label(m: &LlvmModule, s: &mut Scanner) -> Result<SymbolId> {
    let (start, (function, label)) = (*s, block_address(m, s)?);
    m.labels
        .get(&function)
        .and_then(|labels| labels.get(&*label))
        .copied()
        .ok_or_else(|| start.error("this function has no body"))
}

/// Takes the words that may follow `getelementptr`.
#[inline]
pub fn skip_offset_flags(s: &mut Scanner) -> Result<()> {
    _ = s.phrase("inbounds nuw ") || s.phrase("inbounds ");
    if !matches!(s.peek(), b'i' | b'n') {
        return Ok(());
    }
    while s.keyword("inbounds") || s.keyword("nuw") || s.keyword("nusw") {}
    if s.keyword("inrange") && s.peek() == b'(' { entities::skip(s) } else { Ok(()) }
}

impl Sum {
    fn is_number(self) -> bool {
        self.symbol.or(self.minus).is_none()
    }

    /// The number as an index of type `ty`, which has a sign.
    fn signed(self, ty: Type) -> i64 {
        let unused = 64 - ty.bits().clamp(1, 64);
        self.addend << unused >> unused
    }
}

/// Takes an address, or an integer that is computed from addresses, of type `ty`. Only its lowest 64 bits are kept.
pub fn address(m: &LlvmModule, s: &mut Scanner, ty: Type, depth: u32) -> Result<Sum> {
    check_depth(depth, s)?;
    let (start, of) = (*s, |id| Sum { symbol: Some(id), ..Sum::default() });
    let typed = |s: &mut Scanner| m.types.value(s).and_then(|ty| Ok((address(m, s, ty, depth + 1)?, ty)));
    let refusal = || Error::unsupported("a linker cannot compute this constant").at(start.location());
    let of_number =
        |addend: i64| Sum { addend: addend & (u64::MAX >> (64 - ty.bits().clamp(1, 64))) as i64, ..Sum::default() };
    if s.peek() == b'@' {
        return symbol(m, s).map(of);
    } else if is_zeros(s) {
        return Ok(Sum::default());
    } else if is_literal(s) {
        return number(s, ty).map(|bits| of_number(bits.iter_u64_digits().next().unwrap_or(0) as i64));
    }
    let sum = match s.word() {
        b"dso_local_equivalent" | b"no_cfi" => return symbol(m, s).map(of),
        b"blockaddress" => return label(m, s).map(of),
        b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" | b"bitcast" | b"addrspacecast" | b"trunc" => {
            s.expect(b'(')?;
            let (sum, from) = typed(s)?;
            s.expect_keyword("to")?;
            m.types.value(s)?;
            // No relocation can drop an address's upper bits and then extend it again.
            if from.is_vector() || !sum.is_number() && from.bits() < ty.bits().min(64) {
                return Err(refusal());
            }
            sum
        }
        operation @ (b"add" | b"sub" | b"xor" | b"mul") => {
            while s.keyword("nuw") || s.keyword("nsw") {}
            s.expect(b'(')?;
            let (a, _) = typed(s)?;
            s.expect(b',')?;
            let (mut b, _) = typed(s)?;
            if operation == b"sub" {
                b = Sum { symbol: b.minus, minus: b.symbol, addend: b.addend.wrapping_neg() };
            }
            match operation {
                b"xor" if a.is_number() && b.is_number() => of_number(a.addend ^ b.addend),
                b"mul" if a.is_number() && b.is_number() => of_number(a.addend.wrapping_mul(b.addend)),
                b"add" | b"sub" if a.symbol.and(b.symbol).or(a.minus.and(b.minus)).is_none() => Sum {
                    symbol: a.symbol.or(b.symbol),
                    minus: a.minus.or(b.minus),
                    addend: a.addend.wrapping_add(b.addend),
                },
                _ => return Err(refusal()),
            }
        }
        b"getelementptr" => {
            skip_offset_flags(s)?;
            s.expect(b'(')?;
            let source = m.types.parse(s)?;
            s.expect(b',')?;
            let (mut sum, _) = typed(s)?;
            let outer = DataType::array(m.types.sized(&source, &start)?.into_owned(), 0);
            let mut current = &outer;
            while s.eat(b',') {
                s.keyword("inrange");
                let (at, (index, ty)) = (*s, typed(s)?);
                let index =
                    Some(index).filter(|index| index.is_number() && !ty.is_vector()).ok_or_else(refusal)?.signed(ty);
                let (offset, inner) = match &current.shape {
                    Shape::Array(element, _) => ((element.size as i64).wrapping_mul(index), &**element),
                    _ => types::member(current, index as u64)
                        .map(|(at, field)| (at as i64, field))
                        .ok_or_else(|| at.error("there is no such member"))?,
                };
                sum.addend = sum.addend.wrapping_add(offset);
                current = inner;
            }
            sum
        }
        _ => return Err(start.expected("a constant")),
    };
    s.expect(b')').map(|()| if sum.is_number() { of_number(sum.addend) } else { sum })
}

fn is_literal(s: &Scanner) -> bool {
    s.peek() != b'@' && (!s.peek().is_ascii_lowercase() || matches!(s.peek_word(), b"true" | b"false" | [_, b'0', ..]))
}

fn put(data: &mut Data, offset: u64, bytes: &[u8], s: &Scanner) -> Result<()> {
    if bytes.iter().all(|&byte| byte == 0) {
        return Ok(());
    } else if data.ty.size > Image::MAX_SECTION {
        return Err(Error::unsupported("a variable that is not all zeros has at most 1 GiB").at(s.location()));
    }
    let more = (offset as usize + bytes.len()).saturating_sub(data.bytes.len());
    data.bytes
        .try_reserve(more)
        .map_err(|_| Error::unsupported("this variable needs more memory than there is").at(s.location()))?;
    data.bytes.resize(offset as usize, 0);
    data.bytes.extend_from_slice(bytes);
    Ok(())
}

/// Takes the brackets of an aggregate literal of type `ty`, and calls `each` after the type of each member.
pub fn aggregate<'t>(
    m: &LlvmModule,
    s: &mut Scanner<'t>,
    ty: &DataType,
    mut each: impl FnMut(&mut Scanner<'t>, u64, &DataType) -> Result<()>,
) -> Result<()> {
    let (start, packed, mut members) = (*s, s.eat(b'<'), types::members(ty));
    let (open, close) = if matches!(ty.shape, Shape::Array(..)) { (b'[', b']') } else { (b'{', b'}') };
    s.expect(open)?;
    s.list(close, |s| {
        let (at, (offset, member)) = (*s, members.next().ok_or_else(|| s.error("the type has no more members"))?);
        let agrees = match (m.types.parse(s)?, &member.shape) {
            (Ty::Value(given), shape) => *shape == Shape::Value(given),
            (given, shape) => {
                given.aggregate().is_some_and(|given| given.size == member.size && !matches!(shape, Shape::Value(_)))
            }
        };
        if agrees { each(s, offset, member) } else { Err(at.error("this is not the type of this member")) }
    })?;
    if members.next().is_some() {
        return Err(start.error("this constant has fewer members than its type"));
    }
    if packed { s.expect(b'>') } else { Ok(()) }
}

/// Takes the lanes of a vector literal, or its `splat`. `each` reads one after its type.
pub fn lanes<'t, T: Clone>(
    m: &LlvmModule,
    s: &mut Scanner<'t>,
    ty: Type,
    mut each: impl FnMut(&mut Scanner<'t>) -> Result<T>,
) -> Result<Vec<T>> {
    let (start, mut lanes) = (*s, Vec::new());
    let mut lane = |s: &mut Scanner<'t>| {
        let at = *s;
        if m.types.value(s)? == ty.element() { each(s) } else { Err(at.expected(ty.element())) }
    };
    if s.keyword("splat") {
        return Ok(vec![(s.expect(b'(')?, lane(s)?, s.expect(b')')?).1; ty.lanes() as usize]);
    }
    s.expect(b'<')?;
    s.list(b'>', |s| lane(s).map(|lane| lanes.push(lane)))?;
    if lanes.len() == ty.lanes() as usize {
        Ok(lanes)
    } else {
        Err(start.error(format!("a {ty} has {} lanes", ty.lanes())))
    }
}

/// Takes `c"..."` for an array of bytes, if it is next.
pub fn bytes<'t>(s: &mut Scanner<'t>, ty: &DataType) -> Result<Option<Cow<'t, [u8]>>> {
    let start = *s;
    if !s.keyword("c") {
        return Ok(None);
    }
    match (s.string()?, &ty.shape) {
        (text, Shape::Array(element, count))
            if element.shape == Shape::Value(Type::I8) && text.len() as u64 == *count =>
        {
            Ok(Some(text))
        }
        _ => Err(start.error("this string does not have the length of its type")),
    }
}

/// Takes a decimal number that fits 64 bits, if one is next.
#[inline]
pub fn signed(s: &mut Scanner) -> Option<i64> {
    s.small_number().map(|number| number as i64).or_else(|| {
        let word = Some(*s).filter(|s| matches!(s.peek(), b'-' | b'0'..=b'9'))?.peek_word();
        std::str::from_utf8(word).ok()?.parse().ok().inspect(|_| s.advance(word.len()))
    })
}

pub fn is_zeros(s: &mut Scanner) -> bool {
    s.keyword("zeroinitializer") || s.keyword("null") || s.keyword("undef") || s.keyword("poison")
}

/// Takes a scalar. An address is noted in `data`, and its bits are zero.
fn scalar(m: &LlvmModule, s: &mut Scanner, ty: Type, data: &mut Data, offset: u64, depth: u32) -> Result<BigUint> {
    let start = *s;
    if is_zeros(s) {
        return Ok(BigUint::ZERO);
    } else if is_literal(s) || ty.is_float() {
        return number(s, ty);
    }
    match address(m, s, ty, depth)? {
        Sum { symbol: None, minus: None, addend } if ty.bits() <= 64 => {
            Ok((addend as u64 & u64::MAX >> (64 - ty.bits())).into())
        }
        Sum { symbol: Some(symbol), minus, addend } if [8, 16, 32, 64].contains(&ty.bits()) => {
            data.relocations.push(DataRelocation { offset, size: ty.bytes() as u8, symbol, minus, addend });
            Ok(BigUint::ZERO)
        }
        _ => Err(Error::unsupported("a linker cannot compute this constant").at(start.location())),
    }
}

/// Takes a constant of type `ty`, and writes it at `offset`, which is past all that `data` holds so far.
pub fn write(m: &LlvmModule, s: &mut Scanner, ty: &DataType, data: &mut Data, offset: u64, depth: u32) -> Result<()> {
    check_depth(depth, s)?;
    match ty.shape {
        Shape::Value(ty @ (Type::I8 | Type::I16 | Type::I32 | Type::I64)) if let Some(small) = signed(s) => {
            put(data, offset, &small.to_le_bytes()[..ty.bytes() as usize], s)
        }
        _ if is_zeros(s) => Ok(()),
        Shape::Value(ty) if ty.is_vector() => {
            let mut at = offset;
            let lanes = lanes(m, s, ty, |s| {
                at += u64::from(ty.element().bytes());
                scalar(m, s, ty.element(), data, at - u64::from(ty.element().bytes()), depth)
            })?;
            // A splat of an address was noted for its first lane only.
            if let Some(&first) =
                data.relocations.last().filter(|last| last.offset == offset && at == offset + u64::from(last.size))
            {
                let others = (1..ty.lanes().into())
                    .map(|lane: u64| DataRelocation { offset: offset + lane * u64::from(first.size), ..first });
                data.relocations.extend(others);
            }
            let bits = Datum(lanes.into_iter().map(Some).collect()).bits(ty).unwrap_or_default();
            put(data, offset, &bits.to_bytes_le(), s)
        }
        Shape::Value(ty) => {
            let bits = scalar(m, s, ty, data, offset, depth)?;
            put(data, offset, &bits.to_bytes_le(), s)
        }
        _ => match bytes(s, ty)? {
            Some(text) => put(data, offset, &text, s),
            None => {
                aggregate(m, s, ty, |s, at, member| write(m, s, member, data, offset.saturating_add(at), depth + 1))
            }
        },
    }
}
