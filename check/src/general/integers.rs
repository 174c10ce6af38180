//! Rust's integers as terms: their operators, their casts and their methods.

use crate::smt::{Term, Terms, ones};
use gisel::BigUint;
use syn::BinOp;

#[derive(Clone, Copy, PartialEq)]
pub struct Kind {
    pub bits: u32,
    pub is_signed: bool,
}

#[derive(Clone, Copy)]
pub struct Integer {
    pub term: Term,
    pub kind: Kind,
}

/// What an operation gives.
pub enum Computed {
    Integer(Integer),
    Truth(Term),
}

/// Integer arithmetic that notes where Rust would panic.
pub struct Arithmetic<'a> {
    pub terms: &'a mut Terms,
    /// The conditions under which it overflows, divides by zero, or is otherwise out of its domain.
    pub panics: Vec<Term>,
}

impl Kind {
    pub const I32: Kind = Kind { bits: 32, is_signed: true };
    pub const U32: Kind = Kind { bits: 32, is_signed: false };
    pub const I64: Kind = Kind { bits: 64, is_signed: true };

    pub fn named(name: &str) -> Option<Kind> {
        let (sign, size) = name.split_at_checked(1).filter(|own| ["i", "u"].contains(&own.0))?;
        let bits = if size == "size" { usize::BITS } else { size.parse().ok()? };
        Some(Kind { bits, is_signed: sign == "i" })
    }
}

impl Arithmetic<'_> {
    pub fn number(&mut self, kind: Kind, number: i128) -> Integer {
        Integer { term: self.terms.constant(kind.bits, BigUint::from(number as u128)), kind }
    }

    pub fn cast(&mut self, x: Integer, kind: Kind) -> Integer {
        Integer { term: self.terms.resize(x.term, kind.bits, x.kind.is_signed), kind }
    }

    /// Whether `x` is a number of the type `kind`.
    pub fn fits(&mut self, x: Integer, kind: Kind) -> Term {
        let both = Kind { bits: x.kind.bits.max(kind.bits) + 1, is_signed: true };
        let cut = self.cast(x, kind);
        let [whole, cut] = [x, cut].map(|own| self.cast(own, both).term);
        self.terms.test("=", whole, cut)
    }

    pub fn less(&mut self, x: Integer, y: Integer) -> Term {
        self.terms.test(if x.kind.is_signed { "bvslt" } else { "bvult" }, x.term, y.term)
    }

    pub fn at_most(&mut self, x: Integer, y: Integer) -> Term {
        let is_greater = self.less(y, x);
        self.terms.not(is_greater)
    }

    fn require(&mut self, condition: Term) {
        let fails = self.terms.not(condition);
        self.panics.push(fails);
    }

    fn wrapping(&mut self, function: &'static str, x: Integer, y: Integer) -> Integer {
        Integer { term: self.terms.apply(function, x.term, y.term), kind: x.kind }
    }

    fn checked(&mut self, function: &'static str, x: Integer, y: Integer) -> Integer {
        let more = if function == "bvmul" { x.kind.bits } else { 1 };
        let [wide_x, wide_y] = [x, y].map(|own| self.cast(own, Kind { bits: x.kind.bits + more + 1, is_signed: true }));
        let exact = self.wrapping(function, wide_x, wide_y);
        let fits = self.fits(exact, x.kind);
        self.require(fits);
        self.wrapping(function, x, y)
    }

    fn divide(&mut self, [unsigned, signed]: [&'static str; 2], x: Integer, y: Integer) -> Integer {
        let by_zero = self.terms.equals(y.term, 0u8);
        self.panics.push(by_zero);
        if x.kind.is_signed {
            let is_least = self.terms.equals(x.term, ones(x.kind.bits - 1) + 1u8);
            let negates = self.terms.equals(y.term, ones(x.kind.bits));
            let overflows = self.terms.and(is_least, negates);
            self.panics.push(overflows);
        }
        self.wrapping(if x.kind.is_signed { signed } else { unsigned }, x, y)
    }

    /// The count may have another type.
    fn shift(&mut self, is_left: bool, x: Integer, count: Integer) -> Integer {
        let count = self.cast(count, x.kind);
        let last = self.number(x.kind, (x.kind.bits - 1).into());
        let count = self.wrapping("bvand", count, last);
        let right = if x.kind.is_signed { "bvashr" } else { "bvlshr" };
        self.wrapping(if is_left { "bvshl" } else { right }, x, count)
    }

    pub fn negate(&mut self, x: Integer) -> Integer {
        let zero = self.number(x.kind, 0);
        self.checked("bvsub", zero, x)
    }

    pub fn binary(&mut self, operator: &BinOp, x: Integer, y: Integer) -> Option<Computed> {
        if let BinOp::Shl(_) | BinOp::Shr(_) = operator {
            let is_short = self.fits(y, Kind { bits: x.kind.bits.ilog2(), is_signed: false });
            self.require(is_short);
            return Some(Computed::Integer(self.shift(matches!(operator, BinOp::Shl(_)), x, y)));
        }
        let integer = match operator {
            _ if x.kind != y.kind => return None,
            BinOp::Add(_) => self.checked("bvadd", x, y),
            BinOp::Sub(_) => self.checked("bvsub", x, y),
            BinOp::Mul(_) => self.checked("bvmul", x, y),
            BinOp::Div(_) => self.divide(["bvudiv", "bvsdiv"], x, y),
            BinOp::Rem(_) => self.divide(["bvurem", "bvsrem"], x, y),
            BinOp::BitAnd(_) => self.wrapping("bvand", x, y),
            BinOp::BitOr(_) => self.wrapping("bvor", x, y),
            BinOp::BitXor(_) => self.wrapping("bvxor", x, y),
            _ => return self.compare(operator, x, y).map(Computed::Truth),
        };
        Some(Computed::Integer(integer))
    }

    fn compare(&mut self, operator: &BinOp, x: Integer, y: Integer) -> Option<Term> {
        Some(match operator {
            BinOp::Eq(_) => self.terms.test("=", x.term, y.term),
            BinOp::Ne(_) => self.terms.differs(x.term, y.term),
            BinOp::Lt(_) => self.less(x, y),
            BinOp::Gt(_) => self.less(y, x),
            BinOp::Le(_) => self.at_most(x, y),
            BinOp::Ge(_) => self.at_most(y, x),
            _ => return None,
        })
    }

    fn choose(&mut self, condition: Term, yes: Integer, no: Integer) -> Integer {
        Integer { term: self.terms.choose(condition, yes.term, no.term), kind: yes.kind }
    }

    /// How many bits of `x` are clear before the first that is set, from the top or from the bottom.
    fn zeros(&mut self, x: Term, from_top: bool) -> Integer {
        let bits = self.terms.width(x);
        (0..bits).rev().fold(self.number(Kind::U32, bits.into()), |later, count| {
            let bit = self.terms.slice(x, if from_top { bits - 1 - count } else { count }, 1);
            let here = self.number(Kind::U32, count.into());
            self.choose(bit, here, later)
        })
    }

    fn count_ones(&mut self, x: Term) -> Integer {
        (0..self.terms.width(x)).fold(self.number(Kind::U32, 0), |count, at| {
            let bit = self.terms.slice(x, at, 1);
            let term = self.terms.extend(bit, Kind::U32.bits, false);
            self.wrapping("bvadd", count, Integer { term, kind: Kind::U32 })
        })
    }

    /// The method `name` of `x`. Its arguments have the type of `x`, except for the count of a shift.
    pub fn method(&mut self, name: &str, x: Integer, arguments: &[Integer]) -> Option<Computed> {
        let zero = self.number(x.kind, 0);
        let flipped = self.terms.not(x.term);
        let is_negative = self.less(x, zero);
        let unsigned = Kind { is_signed: false, ..x.kind };
        let integer = match (name, arguments) {
            ("is_negative", []) => return Some(Computed::Truth(is_negative)),
            ("is_positive", []) => return Some(Computed::Truth(self.less(zero, x))),
            ("is_power_of_two", []) => {
                let count = self.count_ones(x.term);
                return Some(Computed::Truth(self.terms.equals(count.term, 1u8)));
            }
            ("wrapping_neg", []) => self.wrapping("bvsub", zero, x),
            ("abs" | "wrapping_abs" | "unsigned_abs", []) => {
                let negated = if name == "abs" { self.negate(x) } else { self.wrapping("bvsub", zero, x) };
                let magnitude = self.choose(is_negative, negated, x);
                if name == "unsigned_abs" { self.cast(magnitude, unsigned) } else { magnitude }
            }
            ("cast_unsigned", []) => self.cast(x, unsigned),
            ("cast_signed", []) => self.cast(x, Kind { is_signed: true, ..x.kind }),
            ("leading_zeros", []) => self.zeros(x.term, true),
            ("leading_ones", []) => self.zeros(flipped, true),
            ("trailing_zeros", []) => self.zeros(x.term, false),
            ("trailing_ones", []) => self.zeros(flipped, false),
            ("count_ones", []) => self.count_ones(x.term),
            ("count_zeros", []) => self.count_ones(flipped),
            ("ilog2", []) => {
                let is_positive = self.less(zero, x);
                self.require(is_positive);
                let last = self.number(Kind::U32, (x.kind.bits - 1).into());
                let above = self.zeros(x.term, true);
                self.wrapping("bvsub", last, above)
            }
            ("wrapping_shl" | "wrapping_shr", &[count]) => self.shift(name == "wrapping_shl", x, count),
            (_, &[y]) if y.kind != x.kind => return None,
            ("wrapping_add", &[y]) => self.wrapping("bvadd", x, y),
            ("wrapping_sub", &[y]) => self.wrapping("bvsub", x, y),
            ("wrapping_mul", &[y]) => self.wrapping("bvmul", x, y),
            ("min" | "max", &[y]) => {
                let takes_x = if name == "min" { self.less(x, y) } else { self.less(y, x) };
                self.choose(takes_x, x, y)
            }
            _ => return None,
        };
        Some(Computed::Integer(integer))
    }
}
