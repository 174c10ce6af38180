//! What can be said of a float from its encoding alone: its class, its order and its range.

use super::terms::{Term, Terms, ones};
use gisel::generic::G_UITOFP;
use gisel::interpret::{Outcome, Round};
use gisel::{BigUint, FloatPredicate, FpClass, Type, inspect};
use std::cmp::Ordering;

impl Terms {
    /// The number of the bit of `x`'s class in a mask.
    fn class(&mut self, ty: Type, x: Term) -> Term {
        let format = ty.format();
        let exponent = self.slice(x, format.exponent_shift(), format.exponent_bits);
        let fraction = self.slice(x, 0, format.precision - 1);
        let bottom = self.equals(exponent, 0u8);
        let top = self.equals(exponent, ones(format.exponent_bits));
        let round = self.equals(fraction, 0u8);
        let leading = if format.stores_leading_bit() { self.slice(x, 63, 1) } else { self.not(bottom) };
        let negative = self.slice(x, format.bits - 1, 1);
        let quiet = self.slice(x, format.precision - 2, 1);
        let [signalling, quiet_nan] = [0u8, 1].map(|number| self.constant(4, number));
        let [zero, subnormal, normal, infinite] = [6u8, 7, 8, 9].map(|number| {
            let below = self.constant(4, 11 - number);
            let above = self.constant(4, number);
            self.choose(negative, below, above)
        });
        let nan = self.choose(quiet, quiet_nan, signalling);
        let tiny = self.choose(round, zero, subnormal);
        let special = self.choose(round, infinite, nan);
        let without_leading = self.choose(bottom, tiny, signalling);
        let with_leading = self.choose(top, special, normal);
        self.choose(leading, with_leading, without_leading)
    }

    pub(super) fn is_in(&mut self, ty: Type, x: Term, mask: FpClass) -> Term {
        let class = self.class(ty, x);
        mask.iter().fold(self.truth(false), |any, own| {
            let is_own = self.equals(class, own.bits().ilog2());
            self.or(any, is_own)
        })
    }

    /// The NaN that arithmetic gives. It is quiet, and the solver chooses its sign and its payload.
    pub(super) fn computed_nan(&mut self, ty: Type) -> Term {
        let places = ty.format().precision - 2;
        let sign = self.variable(format!("the sign of a NaN of {ty}"), 1);
        let payload = self.variable(format!("the payload of a NaN of {ty}"), places);
        let middle = self.constant(ty.bits() - 1 - places, ones(ty.bits()));
        let magnitude = self.join(middle, payload);
        self.join(sign, magnitude)
    }

    /// An unsigned integer that orders as the magnitude of `x` does.
    fn magnitude(&mut self, ty: Type, x: Term) -> Term {
        let magnitude = self.slice(x, 0, ty.bits() - 1);
        let magnitude = self.extend(magnitude, ty.bits(), false);
        if !ty.format().stores_leading_bit() {
            return magnitude;
        }
        // A pseudo-denormal is the number that it would be with an exponent of one.
        let upper = self.slice(magnitude, 63, 17);
        let one = self.constant(80, BigUint::from(1u8) << 64);
        let is_pseudo = self.equals(upper, 1u8);
        let raised = self.or(magnitude, one);
        self.choose(is_pseudo, raised, magnitude)
    }

    /// A signed integer that orders as the number `x` does.
    fn rank(&mut self, ty: Type, x: Term) -> Term {
        let magnitude = self.magnitude(ty, x);
        let negative = self.slice(x, ty.bits() - 1, 1);
        let zero = self.constant(ty.bits(), 0u8);
        let negated = self.apply("bvsub", zero, magnitude);
        self.choose(negative, negated, magnitude)
    }

    pub(super) fn compare_floats(&mut self, ty: Type, predicate: FloatPredicate, operands: [Term; 2]) -> Term {
        let [x, y] = operands.map(|x| self.rank(ty, x));
        let [x_nan, y_nan] = operands.map(|x| self.is_in(ty, x, FpClass::NAN));
        let outcomes = [None, Some(Ordering::Less), Some(Ordering::Equal), Some(Ordering::Greater)];
        let [if_unordered, if_less, if_equal, if_greater] = outcomes.map(|own| self.truth(predicate.accepts(own)));
        let unordered = self.or(x_nan, y_nan);
        let less = self.test("bvslt", x, y);
        let equal = self.test("=", x, y);
        let not_less = self.choose(equal, if_equal, if_greater);
        let ordered = self.choose(less, if_less, not_less);
        self.choose(unordered, if_unordered, ordered)
    }

    /// Whether `x`, rounded towards zero, is an integer of `width` bits.
    pub(super) fn fits(&mut self, ty: Type, x: Term, width: u32, is_signed: bool) -> Term {
        let above = ones(width - u32::from(is_signed)) + 1u8;
        let below = if is_signed { &above + 1u8 } else { 1u8.into() };
        let [above, below] = [above, below].map(|bound| self.constant(ty.bits(), rounded_up(ty, bound)));
        let negative = self.slice(x, ty.bits() - 1, 1);
        let bound = self.choose(negative, below, above);
        let magnitude = self.magnitude(ty, x);
        let is_inside = self.test("bvult", magnitude, bound);
        let is_finite = self.is_in(ty, x, FpClass::FINITE);
        self.and(is_finite, is_inside)
    }
}

/// The least float that is not below `number`.
fn rounded_up(ty: Type, number: BigUint) -> BigUint {
    let types = [ty, Type::int(number.bits() as u32)];
    match inspect::primitive(G_UITOFP, types, vec![number], Round::TowardPositive) {
        Some(Outcome::Bits(bits)) => bits,
        _ => unreachable!("every integer converts to a float"),
    }
}
