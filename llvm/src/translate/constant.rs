//! The constants of a module: what a linker can compute, and the bytes and relocations of an initializer.

use super::debug::Literal;
use super::types::{self, MAX_NESTING};
use gisel::interpret::Datum;
use gisel::native::Image;
use gisel::{BigUint, Data, DataRelocation, DataType, Error, Location, Result, Shape, SymbolId, Type};

/// The sizes in bits that a relocation can have.
const RELOCATION_BITS: [u32; 4] = [8, 16, 32, 64];

/// Refuses a constant that lies `depth` levels deep in others, if a parser's recursion could exhaust the stack.
#[inline]
pub fn check_depth(depth: u32, at: Location) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(Error::unsupported(format!("constants nest more than {MAX_NESTING} deep")).at(at));
    }
    Ok(())
}

pub fn uncomputable(at: Location) -> Error {
    Error::unsupported("a linker cannot compute this constant").at(at)
}

/// How many of the bits of a `u64` lie above those of `ty`.
fn unused_bits(ty: Type) -> u32 {
    u64::BITS - ty.bits().clamp(1, u64::BITS)
}

/// An operator of constant expressions.
#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Sub,
    Xor,
    Mul,
}

/// `symbol - minus + addend`, which is all that a linker can compute. Only the lowest 64 bits are kept.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub(super) symbol: Option<SymbolId>,
    pub(super) minus: Option<SymbolId>,
    pub(super) addend: i64,
}

impl Sum {
    pub fn address(symbol: SymbolId) -> Sum {
        Sum { symbol: Some(symbol), ..Sum::default() }
    }

    pub fn number(bits: &BigUint, ty: Type) -> Sum {
        Sum { addend: bits.iter_u64_digits().next().unwrap_or(0) as i64, ..Sum::default() }.wrapped(ty)
    }

    /// The symbol that this is counted from.
    pub fn symbol(self) -> Option<SymbolId> {
        self.symbol
    }

    /// What this is as a constant of `ty` in metadata.
    pub fn literal(self, ty: Type) -> Literal {
        match self {
            Sum { symbol: Some(symbol), minus: None, addend } if ty.bits() == u64::BITS => {
                Literal::Address(symbol, addend)
            }
            _ if self.is_number() && ty.bits() <= u64::BITS => Literal::Number((self.addend as u64).into(), ty.bits()),
            _ => Literal::Unknown,
        }
    }

    fn is_number(self) -> bool {
        self.symbol.is_none() && self.minus.is_none()
    }

    /// A number loses the bits that `ty` lacks. An address keeps them, and its relocation has the size of the type.
    fn wrapped(mut self, ty: Type) -> Sum {
        if self.is_number() {
            self.addend &= (u64::MAX >> unused_bits(ty)) as i64;
        }
        self
    }

    /// A truncation, or a cast between pointers and integers.
    pub fn cast(self, from: Type, to: Type, at: Location) -> Result<Sum> {
        // No relocation can drop an address's upper bits and then extend it again.
        let extends_address = !self.is_number() && from.bits() < to.bits().min(u64::BITS);
        if from.is_vector() || extends_address { Err(uncomputable(at)) } else { Ok(self.wrapped(to)) }
    }

    pub fn binary(self, operator: Operator, other: Sum, ty: Type, at: Location) -> Result<Sum> {
        let are_numbers = self.is_number() && other.is_number();
        let sum = match operator {
            Operator::Add => self.plus(other),
            Operator::Sub => {
                self.plus(Sum { symbol: other.minus, minus: other.symbol, addend: other.addend.wrapping_neg() })
            }
            Operator::Xor => are_numbers.then_some(Sum { addend: self.addend ^ other.addend, ..self }),
            Operator::Mul => are_numbers.then_some(Sum { addend: self.addend.wrapping_mul(other.addend), ..self }),
        };
        sum.map(|sum| sum.wrapped(ty)).ok_or_else(|| uncomputable(at))
    }

    fn plus(self, other: Sum) -> Option<Sum> {
        let fits = self.symbol.and(other.symbol).is_none() && self.minus.and(other.minus).is_none();
        fits.then_some(Sum {
            symbol: self.symbol.or(other.symbol),
            minus: self.minus.or(other.minus),
            addend: self.addend.wrapping_add(other.addend),
        })
    }
}

/// A constant `getelementptr`, which takes its indices one at a time.
pub struct ElementSum<'a> {
    sum: Sum,
    /// The type that the indices so far have reached.
    current: &'a DataType,
    is_first: bool,
    at: Location,
}

impl<'a> ElementSum<'a> {
    pub fn new(source: &'a DataType, base: Sum, at: Location) -> ElementSum<'a> {
        ElementSum { sum: base, current: source, is_first: true, at }
    }

    pub fn index(&mut self, index: Sum, ty: Type, at: Location) -> Result<()> {
        if !index.is_number() || ty.is_vector() {
            return Err(uncomputable(self.at));
        }
        let index = index.addend << unused_bits(ty) >> unused_bits(ty);
        let nth = |element: &'a DataType| ((element.size as i64).wrapping_mul(index), element);
        let (offset, inner) = match &self.current.shape {
            _ if self.is_first => nth(self.current),
            Shape::Array(element, _) => nth(element),
            _ => match types::member(self.current, index as u64) {
                Some((offset, field)) => (offset as i64, field),
                None => return Err(Error::invalid("there is no such member").at(at)),
            },
        };
        self.sum.addend = self.sum.addend.wrapping_add(offset);
        self.current = inner;
        self.is_first = false;
        Ok(())
    }

    pub fn finish(self, ty: Type) -> Sum {
        self.sum.wrapped(ty)
    }
}

/// A scalar in an initializer.
#[derive(Clone)]
pub enum Scalar {
    Bits(BigUint),
    Sum(Sum, Location),
}

/// The contents of a variable. Its parts are written in the order of their offsets, and what is left out is zero.
pub struct Initializer {
    pub(super) data: Data,
}

impl Initializer {
    pub fn new(ty: DataType, is_constant: bool) -> Initializer {
        let mut data = Data::new(ty, Vec::new());
        data.constant = is_constant;
        Initializer { data }
    }

    /// Refuses a variable that is too large to have contents.
    #[inline]
    pub fn check_size(&self, at: Location) -> Result<()> {
        if self.data.ty.size > Image::MAX_SECTION {
            return Err(Error::unsupported("a variable that is not all zeros has at most 1 GiB").at(at));
        }
        Ok(())
    }

    pub fn bytes(&mut self, offset: u64, bytes: &[u8], at: Location) -> Result<()> {
        if bytes.iter().all(|&byte| byte == 0) {
            return Ok(());
        }
        self.check_size(at)?;
        let data = &mut self.data;
        let more = (offset as usize + bytes.len()).saturating_sub(data.bytes.len());
        if data.bytes.try_reserve(more).is_err() {
            return Err(Error::unsupported("this variable needs more memory than there is").at(at));
        }
        data.bytes.resize(offset as usize, 0);
        data.bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub fn scalar(&mut self, offset: u64, ty: Type, scalar: Scalar, at: Location) -> Result<()> {
        let bits = self.relocated(offset, ty, scalar)?;
        self.bytes(offset, &bits.to_bytes_le(), at)
    }

    pub fn vector(&mut self, offset: u64, ty: Type, lanes: Vec<Scalar>, at: Location) -> Result<()> {
        let element = ty.element();
        let mut bits = Vec::with_capacity(lanes.len());
        for (lane, scalar) in (0..).zip(lanes) {
            let offset = offset.saturating_add(lane * u64::from(element.bytes()));
            bits.push(Some(self.relocated(offset, element, scalar)?));
        }
        self.bytes(offset, &Datum(bits).bits(ty).unwrap_or_default().to_bytes_le(), at)
    }

    /// The bits of `scalar`. An address gets a relocation, and its bits are zero.
    fn relocated(&mut self, offset: u64, ty: Type, scalar: Scalar) -> Result<BigUint> {
        match scalar {
            Scalar::Bits(bits) => Ok(bits),
            Scalar::Sum(sum, _) if sum.is_number() && ty.bits() <= u64::BITS => {
                Ok((sum.wrapped(ty).addend as u64).into())
            }
            Scalar::Sum(Sum { symbol: Some(symbol), minus, addend }, _) if RELOCATION_BITS.contains(&ty.bits()) => {
                self.data.relocations.push(DataRelocation { offset, size: ty.bytes() as u8, symbol, minus, addend });
                Ok(BigUint::ZERO)
            }
            Scalar::Sum(_, at) => Err(uncomputable(at)),
        }
    }
}
