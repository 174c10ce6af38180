//! The lanewise primitives as terms. An opcode that is no primitive is exported through its `eval`.

use super::terms::{Node, Primitive, Term, Terms, ones};
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::{Flags, FloatPredicate, FpClass, IntPredicate, Opcode, Operand, Type};

/// One lane of an instruction.
pub struct Site<'a> {
    pub terms: &'a mut Terms,
    pub opcode: Opcode,
    pub x: Vec<Term>,
    pub operands: &'a [Operand],
    pub types: [Type; 2],
    pub flags: Flags,
    /// When the result is poison, and when the instruction is undefined behaviour.
    pub poison: Term,
    pub fault: Term,
    /// Unspecified bits, as wide as the result.
    pub unspecified: Term,
    pub rounding: Term,
}

type Export = fn(&mut Site) -> Term;

static EXPORTS: &[(Opcode, Export)] = &[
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
    (G_IS_FPCLASS, |s| s.terms.is_in(s.types[0], s.x[0], FpClass::read(s.operands[1]))),
    (G_FCMP, |s| s.compare_floats()),
    (G_FCMPS, |s| s.compare_floats()),
    (G_FSUB, |s| s.subtract_floats()),
    (G_FNEARBYINT, |s| s.as_primitive(G_FRINT)),
    (G_FPTOSI, |s| s.float_to_int(true)),
    (G_FPTOUI, |s| s.float_to_int(false)),
];

impl Site<'_> {
    /// The result number `result`, which has the type `ty`.
    pub fn export(&mut self, result: usize, ty: Type) -> Term {
        match EXPORTS.iter().find(|row| row.0 == self.opcode) {
            Some((_, export)) => export(self),
            None => self.primitive(self.opcode, result, ty),
        }
    }

    /// The opcode itself as a term. Equal uses cancel, whether or not the solver knows what it computes.
    fn primitive(&mut self, opcode: Opcode, result: usize, ty: Type) -> Term {
        let mut values = self.x.iter().copied();
        let operand = |operand: &Operand| match *operand {
            Operand::Immediate(number) => Some(self.terms.constant(64, number as u64)),
            _ => values.next(),
        };
        let mut operands: Vec<Term> = self.operands.iter().filter_map(operand).collect();
        if opcode.is(gisel::dsl::Properties::COMMUTATIVE) {
            operands[..2].sort_unstable();
        }
        let nan = ty.is_float().then(|| (ty, self.terms.computed_nan(ty)));
        let primitive = Primitive { opcode, types: self.types, operands, result, rounding: self.rounding, nan };
        self.terms.add_node(Node::Primitive(Box::new(primitive)), ty.bits())
    }

    fn as_primitive(&mut self, opcode: Opcode) -> Term {
        self.primitive(opcode, 0, self.types[0])
    }

    fn subtract_floats(&mut self) -> Term {
        let sign = self.terms.constant(self.width(), ones(self.width() - 1) + 1u8);
        self.x[1] = self.terms.apply("bvxor", self.x[1], sign);
        self.as_primitive(G_FADD)
    }

    fn float_to_int(&mut self, is_signed: bool) -> Term {
        let fits = self.terms.fits(self.types[1], self.x[0], self.width(), is_signed);
        let is_outside = self.terms.not(fits);
        self.poison = self.terms.or(self.poison, is_outside);
        self.as_primitive(self.opcode)
    }

    fn compare_floats(&mut self) -> Term {
        self.terms.compare_floats(self.types[0], FloatPredicate::read(self.operands[0]), [self.x[0], self.x[1]])
    }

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
}
