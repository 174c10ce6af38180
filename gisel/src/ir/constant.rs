//! The bits of constants.
//!
//! A constant of any type, vectors included, is one number of the type's whole width with lane 0 lowest. It is an
//! immediate when its sign extension fits 64 bits, and an entry in the function's pool otherwise.

use crate::dsl::{Field, FieldKind};
use crate::generic::{G_CONSTANT, G_FCONSTANT};
use crate::{Function, Operand, Type, Value};
use num_bigint::{BigInt, BigUint};
use num_traits::{One, ToPrimitive};

/// The bits of a constant, as an operand holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant(pub(crate) Operand);

impl Constant {
    /// The bits, sign-extended, if that fits.
    #[inline]
    pub fn small(self) -> Option<i64> {
        if let Operand::Immediate(bits) = self.0 { Some(bits) } else { None }
    }
}

impl Field for Constant {
    const KIND: FieldKind = FieldKind::Constant;
    type Given = Constant;

    #[inline]
    fn operand(constant: Constant) -> Operand {
        constant.0
    }

    #[inline]
    fn read(operand: Operand) -> Constant {
        Constant(operand)
    }
}

/// The number whose `count` lowest bits are set.
pub(crate) fn low_bits(count: u32) -> BigUint {
    (BigUint::one() << count) - 1u32
}

/// `bits` read as a two's complement number of `width` bits.
pub(crate) fn to_signed(bits: &BigUint, width: u32) -> BigInt {
    let negative = width > 0 && bits.bit(u64::from(width) - 1);
    BigInt::from(bits.clone()) - (BigInt::from(u8::from(negative)) << width)
}

/// The lowest `width` bits of `number`.
pub(crate) fn wrap(number: BigInt, width: u32) -> BigUint {
    (number & BigInt::from(low_bits(width))).into_parts().1
}

impl Function {
    /// Stores the lowest bits of `bits` as a constant of type `ty`.
    pub fn intern(&mut self, ty: Type, bits: &BigUint) -> Constant {
        let bits = bits & low_bits(ty.total_bits());
        Constant(to_signed(&bits, ty.total_bits()).to_i64().map(Operand::Immediate).unwrap_or_else(|| {
            self.wide.push(bits);
            Operand::Wide(self.wide.len() as u32 - 1)
        }))
    }

    /// The bits of `constant`, which has type `ty`.
    pub fn bits(&self, ty: Type, constant: Constant) -> BigUint {
        match constant.0 {
            Operand::Wide(index) => self.wide[index as usize].clone(),
            small => wrap(i64::read(small).into(), ty.total_bits()),
        }
    }

    #[inline]
    fn constant(&self, value: Value) -> Option<Constant> {
        let inst = self.definition(value)?;
        let opcode = self.opcode(inst);
        (opcode == G_CONSTANT || opcode == G_FCONSTANT).then(|| Constant(self.operands(inst)[0]))
    }

    /// The bits of `value`, if it is a constant.
    pub fn constant_bits(&self, value: Value) -> Option<BigUint> {
        Some(self.bits(self.ty(value), self.constant(value)?))
    }

    /// Whether `value` is the result of `G_IMPLICIT_DEF`.
    pub fn is_undefined(&self, value: Value) -> bool {
        self.definition(value).is_some_and(|inst| self.opcode(inst) == crate::generic::G_IMPLICIT_DEF)
    }

    /// The sign-extended bits of `value`, if it is a constant and they fit.
    #[inline]
    pub fn small_constant(&self, value: Value) -> Option<i64> {
        self.constant(value)?.small()
    }

    /// Whether `x` and `y` are one value, or equal constants of one type.
    pub fn are_same(&self, x: Value, y: Value) -> bool {
        x == y
            || self.ty(x) == self.ty(y) && self.constant_bits(x).is_some_and(|own| Some(own) == self.constant_bits(y))
    }

    /// The sign-extended bits of each lane of `value`, if it is a constant whose lanes are equal and have at most 64.
    pub fn splat_constant(&self, value: Value) -> Option<i64> {
        if !self.ty(value).is_vector() {
            return self.small_constant(value).filter(|_| self.ty(value).bits() <= i64::BITS);
        }
        let width = self.ty(value).bits();
        let unused = i64::BITS.checked_sub(width)?;
        let bits = self.constant_bits(value)?;
        let first = (bits.iter_u64_digits().next().unwrap_or(0) << unused) as i64 >> unused;
        let is_uniform = &bits >> width == &bits & super::low_bits(self.ty(value).total_bits() - width);
        is_uniform.then_some(first)
    }

    /// `value` as an unsigned number, if it is a scalar constant below 2^32.
    pub(crate) fn count_constant(&self, value: Value) -> Option<u32> {
        let ty = self.ty(value);
        let bits = self.small_constant(value)?;
        let unsigned = if ty.bits() < 64 { bits & !(-1 << ty.bits()) } else { bits };
        unsigned.try_into().ok().filter(|_| !ty.is_vector())
    }
}
