//! The integer primitives.

use super::{Lane, Outcome, junk};
use crate::ir::{low_bits, to_signed, wrap};
use crate::{Flags, IntPredicate};
use num_bigint::{BigInt, BigUint};
use num_traits::Zero;

impl Lane {
    fn width(&self) -> u32 {
        self.types[0].bits()
    }

    fn integer(&self, at: usize, signed: bool) -> BigInt {
        if signed { to_signed(&self.operands[at], self.width()) } else { self.operands[at].clone().into() }
    }

    /// The wrapped result of `op`, or poison if it breaks a wrap flag.
    fn wrapping(&self, op: impl Fn(BigInt, BigInt) -> BigInt) -> Outcome {
        let exact = |signed| op(self.integer(0, signed), self.integer(1, signed));
        let bits = wrap(exact(false), self.width());
        let unsigned = self.flags.contains(Flags::NUW) && exact(false) != bits.clone().into();
        let signed = self.flags.contains(Flags::NSW) && exact(true) != to_signed(&bits, self.width());
        if unsigned || signed { Outcome::Poison } else { Outcome::Bits(bits) }
    }

    fn divide(&self, signed: bool, remainder: bool) -> Outcome {
        let (a, b) = (self.integer(0, signed), self.integer(1, signed));
        if b.is_zero() {
            Outcome::Failure("division by zero")
        } else if signed && &a / &b == BigInt::from(1) << (self.width() - 1) {
            Outcome::Failure("the quotient overflows")
        } else if self.flags.contains(Flags::EXACT) && !(&a % &b).is_zero() {
            Outcome::Poison
        } else {
            Outcome::Bits(wrap(if remainder { a % b } else { a / b }, self.width()))
        }
    }

    fn count(&self) -> Option<u32> {
        u32::try_from(&self.operands[1]).ok().filter(|&count| count < self.width())
    }

    fn shift_right(&self, signed: bool) -> Outcome {
        let is_exact =
            |&count: &u32| !self.flags.contains(Flags::EXACT) || (&self.operands[0] & low_bits(count)).is_zero();
        let shifted = |count| Outcome::Bits(wrap(self.integer(0, signed) >> count, self.width()));
        self.count().filter(is_exact).map_or(Outcome::Poison, shifted)
    }

    /// The immediate at `at`.
    pub(crate) fn immediate(&self, at: usize) -> usize {
        usize::try_from(&self.operands[at]).unwrap_or_default()
    }
}

macro_rules! primitives {
    ($($name:ident($lane:ident) = $body:expr;)*) => {$(
        pub fn $name($lane: &mut Lane) -> Outcome {
            $body
        }
    )*};
}

primitives! {
    add(lane) = lane.wrapping(|a, b| a + b);
    sub(lane) = lane.wrapping(|a, b| a - b);
    mul(lane) = lane.wrapping(|a, b| a * b);
    and(lane) = lane.wrapping(|a, b| a & b);
    or(lane) = lane.wrapping(|a, b| a | b);
    xor(lane) = lane.wrapping(|a, b| a ^ b);
    udiv(lane) = lane.divide(false, false);
    urem(lane) = lane.divide(false, true);
    sdiv(lane) = lane.divide(true, false);
    srem(lane) = lane.divide(true, true);
    shl(lane) = lane.count().map_or(Outcome::Poison, |count| lane.wrapping(|a, _| a << count));
    lshr(lane) = lane.shift_right(false);
    ashr(lane) = lane.shift_right(true);
    same(lane) = Outcome::Bits(lane.operands[0].clone());
    trunc(lane) = Outcome::Bits(&lane.operands[0] & low_bits(lane.width()));
    sext(lane) = Outcome::Bits(wrap(to_signed(&lane.operands[0], lane.types[1].bits()), lane.width()));
    anyext(lane) = {
        let from = lane.types[1].bits();
        Outcome::Bits(junk(lane.unspecified, lane.width() - from) << from | &lane.operands[0])
    };
}

pub fn compare(lane: &mut Lane) -> Outcome {
    use IntPredicate::*;
    let predicate = IntPredicate::ALL[lane.immediate(0)];
    let order = lane.integer(1, predicate.is_signed()).cmp(&lane.integer(2, predicate.is_signed()));
    Outcome::Bits(BigUint::from(match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
    }))
}
