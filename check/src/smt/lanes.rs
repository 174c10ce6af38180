//! The lanewise primitives as terms. Every other lanewise opcode is exported through its `eval`.

use super::terms::{Term, Terms, ones};
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::{BigUint, Flags, FloatPredicate, FpClass, IntPredicate, Opcode, Operand, Type};
use std::cmp::Ordering;

/// One lane of an instruction.
pub struct Site<'a> {
    pub terms: &'a mut Terms,
    pub x: Vec<Term>,
    pub operands: &'a [Operand],
    pub types: [Type; 2],
    pub flags: Flags,
    /// When the result is poison, and when the instruction is undefined behaviour.
    pub poison: Term,
    pub fault: Term,
    /// Unspecified bits, as wide as the result.
    pub unspecified: Term,
}

type Export = fn(&mut Site) -> Term;

pub static PRIMITIVES: &[(Opcode, Export)] = &[
    (G_ADD, |s| s.wrapping("bvadd", 1)),
    (G_PTR_ADD, |s| s.wrapping("bvadd", 1)),
    (G_SUB, |s| s.wrapping("bvsub", 1)),
    (G_MUL, |s| s.wrapping("bvmul", s.width())),
    (G_AND, |s| s.plain("bvand")),
    (G_OR, |s| s.plain("bvor")),
    (G_XOR, |s| s.plain("bvxor")),
    (G_UDIV, |s| s.divide("bvudiv", "bvurem")),
    (G_UREM, |s| s.divide("bvurem", "bvurem")),
    (G_SDIV, |s| s.divide("bvsdiv", "bvsrem")),
    (G_SREM, |s| s.divide("bvsrem", "bvsrem")),
    (G_SHL, |s| s.shift("bvshl", &[(Flags::NUW, "bvlshr"), (Flags::NSW, "bvashr")])),
    (G_LSHR, |s| s.shift("bvlshr", &[(Flags::EXACT, "bvshl")])),
    (G_ASHR, |s| s.shift("bvashr", &[(Flags::EXACT, "bvshl")])),
    (G_ICMP, |s| s.compare()),
    (G_TRUNC, |s| s.terms.slice(s.x[0], 0, s.width())),
    (G_ZEXT, |s| s.terms.extend(s.x[0], s.width(), false)),
    (G_SEXT, |s| s.terms.extend(s.x[0], s.width(), true)),
    (G_ANYEXT, |s| s.any_extend()),
    (G_PTRTOINT, |s| s.x[0]),
    (G_INTTOPTR, |s| s.x[0]),
    (G_IS_FPCLASS, |s| s.is_in(s.x[0], FpClass::read(s.operands[1]))),
    (G_FCMP, |s| s.compare_floats()),
    (G_FCMPS, |s| s.compare_floats()),
];

impl Site<'_> {
    fn width(&self) -> u32 {
        self.types[0].bits()
    }

    fn plain(&mut self, function: &'static str) -> Term {
        self.terms.apply(function, self.x[0], self.x[1])
    }

    fn poison_unless_equal(&mut self, x: Term, y: Term) {
        let broken = self.terms.differs(x, y);
        self.poison = self.terms.or(self.poison, broken);
    }

    /// The exact result has `more` bits than the operands.
    fn wrapping(&mut self, function: &'static str, more: u32) -> Term {
        let result = self.plain(function);
        let wide = self.width() + more;
        for flag in (self.flags & (Flags::NUW | Flags::NSW)).iter() {
            let [x, y, wrapped] =
                [self.x[0], self.x[1], result].map(|x| self.terms.extend(x, wide, flag == Flags::NSW));
            let exact = self.terms.apply(function, x, y);
            self.poison_unless_equal(exact, wrapped);
        }
        result
    }

    fn divide(&mut self, function: &'static str, remainder: &'static str) -> Term {
        let width = self.width();
        self.fault = self.terms.equals(self.x[1], 0u8);
        if remainder == "bvsrem" {
            let lowest = self.terms.equals(self.x[0], ones(width - 1) + 1u8);
            let negates = self.terms.equals(self.x[1], ones(width));
            let overflows = self.terms.and(lowest, negates);
            self.fault = self.terms.or(self.fault, overflows);
        }
        if self.flags.contains(Flags::EXACT) {
            let rest = self.plain(remainder);
            let zero = self.terms.constant(width, 0u8);
            self.poison_unless_equal(rest, zero);
        }
        self.plain(function)
    }

    /// A flag promises that its shift in the other direction gives the operand back.
    fn shift(&mut self, function: &'static str, promises: &[(Flags, &'static str)]) -> Term {
        let result = self.plain(function);
        let last = self.terms.constant(self.width(), self.width() - 1);
        let too_far = self.terms.test("bvult", last, self.x[1]);
        self.poison = self.terms.or(self.poison, too_far);
        for &(flag, back) in promises {
            if self.flags.contains(flag) {
                let restored = self.terms.apply(back, result, self.x[1]);
                self.poison_unless_equal(restored, self.x[0]);
            }
        }
        result
    }

    fn any_extend(&mut self) -> Term {
        let high = self.terms.slice(self.unspecified, 0, self.width() - self.types[1].bits());
        self.terms.join(high, self.x[0])
    }

    fn compare(&mut self) -> Term {
        use IntPredicate::*;
        let predicate = IntPredicate::read(self.operands[0]);
        let [x, y] = [self.x[0], self.x[1]];
        let less = if predicate.is_signed() { "bvslt" } else { "bvult" };
        let test = match predicate.unsigned() {
            Ult | Uge => self.terms.test(less, x, y),
            Ugt | Ule => self.terms.test(less, y, x),
            _ => self.terms.test("=", x, y),
        };
        if matches!(predicate.unsigned(), Ne | Uge | Ule) { self.terms.not(test) } else { test }
    }

    /// The number of the bit of `x`'s class in a mask.
    fn class(&mut self, x: Term) -> Term {
        let format = self.types[0].format();
        let t = &mut *self.terms;
        let exponent = t.slice(x, format.exponent_shift(), format.exponent_bits);
        let fraction = t.slice(x, 0, format.precision - 1);
        let bottom = t.equals(exponent, 0u8);
        let top = t.equals(exponent, ones(format.exponent_bits));
        let round = t.equals(fraction, 0u8);
        let leading = if format.stores_leading_bit() { t.slice(x, 63, 1) } else { t.not(bottom) };
        let (negative, quiet) = (t.slice(x, format.bits - 1, 1), t.slice(x, format.precision - 2, 1));
        let [signalling, quiet_nan] = [0u8, 1].map(|number| t.constant(4, number));
        let [zero, subnormal, normal, infinite] = [6u8, 7, 8, 9].map(|number| {
            let below = t.constant(4, 11 - number);
            let above = t.constant(4, number);
            t.choose(negative, below, above)
        });
        let (nan, tiny) = (t.choose(quiet, quiet_nan, signalling), t.choose(round, zero, subnormal));
        let (special, without_leading) = (t.choose(round, infinite, nan), t.choose(bottom, tiny, signalling));
        let with_leading = t.choose(top, special, normal);
        t.choose(leading, with_leading, without_leading)
    }

    fn is_in(&mut self, x: Term, mask: FpClass) -> Term {
        let class = self.class(x);
        let never = self.terms.constant(1, false);
        mask.iter().fold(never, |any, own| {
            let is_own = self.terms.equals(class, own.bits().ilog2());
            self.terms.or(any, is_own)
        })
    }

    /// A signed integer that orders as the number `x` does.
    fn rank(&mut self, x: Term) -> Term {
        let format = self.types[0].format();
        let t = &mut *self.terms;
        let magnitude = t.slice(x, 0, format.bits - 1);
        let mut magnitude = t.extend(magnitude, format.bits, false);
        if format.stores_leading_bit() {
            // A pseudo-denormal is the number that it would be with an exponent of one.
            let upper = t.slice(magnitude, 63, 17);
            let one = t.constant(80, BigUint::from(1u8) << 64);
            let is_pseudo = t.equals(upper, 1u8);
            let raised = t.or(magnitude, one);
            magnitude = t.choose(is_pseudo, raised, magnitude);
        }
        let negative = t.slice(x, format.bits - 1, 1);
        let zero = t.constant(format.bits, 0u8);
        let negated = t.apply("bvsub", zero, magnitude);
        t.choose(negative, negated, magnitude)
    }

    fn compare_floats(&mut self) -> Term {
        let predicate = FloatPredicate::read(self.operands[0]);
        let operands = [self.x[0], self.x[1]];
        let ([x, y], [x_nan, y_nan]) = (operands.map(|x| self.rank(x)), operands.map(|x| self.is_in(x, FpClass::NAN)));
        let t = &mut *self.terms;
        let outcomes = [None, Some(Ordering::Less), Some(Ordering::Equal), Some(Ordering::Greater)];
        let [if_unordered, if_less, if_equal, if_greater] = outcomes.map(|own| t.constant(1, predicate.accepts(own)));
        let unordered = t.or(x_nan, y_nan);
        let less = t.test("bvslt", x, y);
        let equal = t.test("=", x, y);
        let not_less = t.choose(equal, if_equal, if_greater);
        let ordered = t.choose(less, if_less, not_less);
        t.choose(unordered, if_unordered, ordered)
    }
}
