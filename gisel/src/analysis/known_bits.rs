//! Which bits of an integer are known to be zero, and which to be one.
//!
//! The analysis knows no opcode. A declaration's `known_bits` gives the facts about its result from those about its
//! operands, and nothing is known of any other result. The facts hold unless the value is poison.
//!
//! A query walks back from the value to a depth that the caller gives, and keeps nothing. So it stays right while a
//! stage rewrites the function, and costs nothing where nobody asks.

use crate::interpret::Datum;
use crate::{Constant, Function, Inst, Operand, Type, Value};
use std::ops::{Add, BitAnd, BitOr, BitXor};

/// What is known of the bits of an integer of at most 128 bits, or of all the lanes of a vector of such. Of any other
/// value, nothing is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    /// The bits that may be one. They include `ones`, and lie within the type.
    possible: u128,
    ones: u128,
    /// The width of the type.
    bits: u32,
}

/// The number whose `count` lowest bits are set, or all of them.
#[inline]
fn low_bits(count: u32) -> u128 {
    u128::MAX.checked_shl(count).map_or(u128::MAX, |high| !high)
}

impl KnownBits {
    /// What is known of `value`, from at most `depth` instructions along each chain of definitions.
    #[inline]
    pub fn of(function: &Function, value: Value, depth: u32) -> KnownBits {
        Walk { function, depth }.of(value)
    }

    /// Nothing, about a value of type `ty`.
    #[inline]
    pub fn unknown(ty: Type) -> KnownBits {
        KnownBits { possible: low_bits(ty.bits()), ones: 0, bits: ty.bits() }
    }

    /// The bits that are known to be zero.
    pub fn zeros(self) -> u128 {
        low_bits(self.bits) & !self.possible
    }

    /// The bits that are known to be one.
    pub fn ones(self) -> u128 {
        self.ones
    }

    /// How many of the lowest bits may be set. All above them are zero.
    #[inline]
    pub fn active_bits(self) -> u32 {
        if self.bits > u128::BITS { self.bits } else { u128::BITS - self.possible.leading_zeros() }
    }

    /// The facts after truncating to `ty`, or extending to it with zeros.
    #[inline]
    pub fn resize(self, ty: Type) -> KnownBits {
        let kept = low_bits(ty.bits());
        KnownBits { possible: self.possible & kept, ones: self.ones & kept, bits: ty.bits() }
    }

    /// The facts after a shift to the right that fills with zeros, by `count` if that is known.
    #[inline]
    pub fn lshr(self, count: Option<u32>) -> KnownBits {
        let Some(count) = count else { return self.within(self.active_bits()) };
        KnownBits { possible: self.possible.unbounded_shr(count), ones: self.ones.unbounded_shr(count), ..self }
    }

    /// Any number of this type that fits `count` bits.
    #[inline]
    fn within(self, count: u32) -> KnownBits {
        KnownBits { possible: low_bits(count.min(self.bits)), ones: 0, ..self }
    }
}

impl BitAnd for KnownBits {
    type Output = KnownBits;

    #[inline]
    fn bitand(self, other: KnownBits) -> KnownBits {
        KnownBits { possible: self.possible & other.possible, ones: self.ones & other.ones, ..self }
    }
}

impl BitOr for KnownBits {
    type Output = KnownBits;

    #[inline]
    fn bitor(self, other: KnownBits) -> KnownBits {
        KnownBits { possible: self.possible | other.possible, ones: self.ones | other.ones, ..self }
    }
}

impl BitXor for KnownBits {
    type Output = KnownBits;

    #[inline]
    fn bitxor(self, other: KnownBits) -> KnownBits {
        let possible = (self.possible | other.possible) & !(self.ones & other.ones);
        KnownBits { possible, ones: self.ones & !other.possible | other.ones & !self.possible, ..self }
    }
}

impl Add for KnownBits {
    type Output = KnownBits;

    /// A sum has at most one bit more than the larger of its terms.
    #[inline]
    fn add(self, other: KnownBits) -> KnownBits {
        self.within(self.active_bits().max(other.active_bits()) + 1)
    }
}

/// The `known_bits` of a declaration.
pub type Transfer = fn(Walk, Inst) -> KnownBits;

/// What the `known_bits` of a declaration works with: the way to the facts about its operands.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    function: &'a Function,
    /// How many more instructions it may look at.
    depth: u32,
}

impl<'a> Walk<'a> {
    /// The function.
    #[inline]
    pub fn function(self) -> &'a Function {
        self.function
    }

    /// What is known of `value`.
    pub fn of(self, value: Value) -> KnownBits {
        let Walk { function, depth } = self;
        let ty = function.ty(value);
        if depth > 0
            && let Some(inst) = function.definition(value)
            && let Some(transfer) = function.opcode(inst).declaration().known_bits
            && ty.is_int()
            && ty.bits() <= u128::BITS
        {
            return transfer(Walk { function, depth: depth - 1 }, inst);
        }
        KnownBits::unknown(ty)
    }

    /// `value` as a number, if it is a constant below 2^32 or has one in every lane. This takes no depth.
    #[inline]
    pub fn count(self, value: Value) -> Option<u32> {
        self.function.splat_constant(value).map_or(self.function.count_constant(value), |own| own.try_into().ok())
    }

    /// All the bits of a `constant` of type `ty`.
    #[inline]
    pub fn constant(self, ty: Type, constant: Constant) -> KnownBits {
        if ty.is_vector() {
            return self.common_to_lanes(ty, constant);
        }
        let number = match constant.0 {
            Operand::Wide(index) => u128::try_from(&self.function.wide[index as usize]).ok(),
            _ => constant.small().map(|number| i128::from(number).cast_unsigned()),
        };
        let exactly = |number| KnownBits { possible: number, ones: number, bits: u128::BITS }.resize(ty);
        number.map_or(KnownBits::unknown(ty), exactly)
    }

    fn common_to_lanes(self, ty: Type, constant: Constant) -> KnownBits {
        let lanes = Datum::new(ty, self.function.bits(ty, constant)).0;
        let numbers = lanes.iter().flatten().filter_map(|lane| u128::try_from(lane).ok());
        let (possible, ones) = numbers.fold((0, u128::MAX), |(any, all), own| (any | own, all & own));
        KnownBits { possible, ones, bits: ty.bits() }
    }
}
