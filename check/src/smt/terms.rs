//! Bit-vector terms. Equal terms are one node, a truth value is a term of one bit, and a float is its encoding.
//!
//! Sums are kept as linear forms and slices are resolved, so that an address reduces to a base and a constant, and a
//! vector to its lanes. Memory then needs no theory of arrays. Everything else is left to the solver.

use gisel::{BigUint, Opcode, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Constant(BigUint),
    Variable(String),
    /// The byte that memory first holds at an address.
    Memory(Term),
    /// Terms with their coefficients, plus a constant.
    Sum(BTreeMap<Term, BigUint>, BigUint),
    /// The bits from the given one up.
    Slice(Term, u32),
    Join(Term, Term),
    SignExtend(Term),
    Choice(Term, Term, Term),
    /// A function of SMT-LIB that gives a bit-vector, or one that gives a Boolean.
    Apply(&'static str, Term, Term),
    Test(&'static str, Term, Term),
    Primitive(Box<Primitive>),
}

/// One result of one lane of a primitive opcode that is not written out in bit-vector terms.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Primitive {
    pub opcode: Opcode,
    pub types: [Type; 2],
    pub operands: Vec<Term>,
    pub result: usize,
    /// The rounding mode, in two bits, numbered as C's `FLT_ROUNDS`.
    pub rounding: Term,
    /// For a float, its format and what stands for any NaN.
    pub nan: Option<(Type, Term)>,
}

impl Node {
    pub fn operands(&self) -> Vec<Term> {
        match *self {
            Node::Constant(_) | Node::Variable(_) => Vec::new(),
            Node::Sum(ref parts, _) => parts.keys().copied().collect(),
            Node::Memory(a) | Node::Slice(a, _) | Node::SignExtend(a) => vec![a],
            Node::Join(a, b) | Node::Apply(_, a, b) | Node::Test(_, a, b) => vec![a, b],
            Node::Choice(a, b, c) => vec![a, b, c],
            Node::Primitive(ref own) => {
                own.operands.iter().copied().chain([own.rounding]).chain(own.nan.map(|nan| nan.1)).collect()
            }
        }
    }
}

#[derive(Default)]
pub struct Terms {
    nodes: Vec<(Node, u32)>,
    known: FxHashMap<(Node, u32), Term>,
    /// The first contents of the addresses whose bytes have names of their own.
    pub(super) contents: BTreeMap<Term, Term>,
}

pub fn ones(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

impl Terms {
    pub(super) fn add_node(&mut self, node: Node, width: u32) -> Term {
        *self.known.entry((node, width)).or_insert_with_key(|key| {
            self.nodes.push(key.clone());
            Term(self.nodes.len() - 1)
        })
    }

    pub(super) fn node(&self, x: Term) -> &Node {
        &self.nodes[x.0].0
    }

    /// The terms that `roots` are made of, each after its operands. Terms of the same shape give the same order.
    pub(super) fn parts(&self, roots: &[Term]) -> Vec<Term> {
        let mut seen = FxHashSet::default();
        let mut order = Vec::new();
        let mut pending: Vec<(Term, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((term, is_expanded)) = pending.pop() {
            if is_expanded {
                order.push(term);
            } else if seen.insert(term) {
                pending.push((term, true));
                pending.extend(self.node(term).operands().into_iter().rev().map(|operand| (operand, false)));
            }
        }
        order
    }

    pub fn width(&self, x: Term) -> u32 {
        self.nodes[x.0].1
    }

    pub fn value(&self, x: Term) -> Option<&BigUint> {
        if let Node::Constant(bits) = &self.nodes[x.0].0 { Some(bits) } else { None }
    }

    pub fn is_zero(&self, x: Term) -> bool {
        self.value(x) == Some(&BigUint::ZERO)
    }

    fn is_ones(&self, x: Term) -> bool {
        self.value(x).is_some_and(|bits| bits.count_ones() == self.width(x).into())
    }

    pub fn constant(&mut self, width: u32, bits: impl Into<BigUint>) -> Term {
        self.add_node(Node::Constant(bits.into() & ones(width)), width)
    }

    pub fn variable(&mut self, name: String, width: u32) -> Term {
        self.add_node(Node::Variable(name), width)
    }

    /// The address of the object called `name`.
    pub fn object(&mut self, name: &str) -> Term {
        self.variable(format!("&{name}"), 64)
    }

    pub fn fresh(&mut self, width: u32) -> Term {
        self.variable(format!("unspecified{}", self.nodes.len()), width)
    }

    pub fn initial_byte(&mut self, address: Term) -> Term {
        self.contents.get(&address).copied().unwrap_or_else(|| self.add_node(Node::Memory(address), 8))
    }

    fn linear(&self, x: Term) -> (BTreeMap<Term, BigUint>, BigUint) {
        match &self.nodes[x.0].0 {
            Node::Constant(bits) => (BTreeMap::new(), bits.clone()),
            Node::Sum(parts, offset) => (parts.clone(), offset.clone()),
            _ => ([(x, 1u8.into())].into(), BigUint::ZERO),
        }
    }

    /// `x + factor × y`.
    fn combine(&mut self, x: Term, factor: &BigUint, y: Term) -> Term {
        let width = self.width(x);
        let (mut parts, offset) = self.linear(x);
        let (others, more) = self.linear(y);
        for (term, coefficient) in others {
            let own = parts.entry(term).or_default();
            *own = (&*own + factor * coefficient) & ones(width);
        }
        parts.retain(|_, coefficient| *coefficient != BigUint::ZERO);
        let offset = (offset + factor * more) & ones(width);
        match parts.first_key_value() {
            None => self.constant(width, offset),
            Some((&only, one)) if parts.len() == 1 && one.bits() == 1 && offset == BigUint::ZERO => only,
            _ => self.add_node(Node::Sum(parts, offset), width),
        }
    }

    pub fn offset(&mut self, address: Term, bytes: u64) -> Term {
        let bytes = self.constant(self.width(address), bytes);
        self.apply("bvadd", address, bytes)
    }

    /// The name of the object that `address` points into, and whether the offset is a constant.
    pub fn base(&self, address: Term) -> Option<(&str, bool)> {
        match &self.nodes[address.0].0 {
            Node::Variable(name) => Some((name.strip_prefix('&')?, true)),
            Node::Sum(parts, _) => {
                let base = parts.iter().filter(|part| part.1.bits() == 1).find_map(|part| self.base(*part.0))?;
                Some((base.0, parts.len() == 1))
            }
            _ => None,
        }
    }

    pub fn apply(&mut self, function: &'static str, x: Term, y: Term) -> Term {
        let commutes = matches!(function, "bvmul" | "bvand" | "bvor" | "bvxor");
        let order = |term| (self.value(term).is_some(), term);
        let (x, y) = if commutes && order(y) < order(x) { (y, x) } else { (x, y) };
        let width = self.width(x);
        let known = self.value(y).cloned();
        let zero = self.constant(width, 0u8);
        let count = known.as_ref().and_then(|n| u32::try_from(n).ok());
        match (function, self.value(x).cloned(), known, count.filter(|&count| count < width)) {
            ("bvadd", ..) => self.combine(x, &1u8.into(), y),
            ("bvsub", ..) => self.combine(x, &ones(width), y),
            ("bvmul", _, Some(factor), _) => self.combine(zero, &factor, x),
            ("bvshl", .., Some(count)) => self.combine(zero, &(BigUint::from(1u8) << count), x),
            ("bvlshr" | "bvashr", .., Some(count)) => {
                let kept = self.slice(x, count, width - count);
                self.extend(kept, width, function == "bvashr")
            }
            ("bvand", Some(a), Some(b), _) => self.constant(width, a & b),
            ("bvor", Some(a), Some(b), _) => self.constant(width, a | b),
            ("bvxor", Some(a), Some(b), _) => self.constant(width, a ^ b),
            // The slots of an instance are aligned to at most 64 bytes, and a rule may round to that.
            ("bvand", _, Some(mask), _)
                if self.base(x).is_some_and(|own| own.0.starts_with("slot") && own.1)
                    && (&mask | ones(6)) == ones(width) =>
            {
                let offset = self.linear(x).1;
                let excess = self.constant(width, &offset ^ (&offset & mask));
                self.combine(x, &ones(width), excess)
            }
            ("bvxor", ..) if matches!(*self.node(x), Node::Apply("bvxor", _, other) if other == y) => {
                self.node(x).operands()[0]
            }
            ("bvand", ..) if self.is_zero(y) => y,
            ("bvor", ..) if self.is_ones(y) => y,
            ("bvand", ..) if self.is_ones(y) || x == y => x,
            ("bvor", ..) if self.is_zero(y) || x == y => x,
            ("bvxor", ..) if self.is_zero(y) => x,
            ("bvxor", ..) if x == y => zero,
            _ => self.add_node(Node::Apply(function, x, y), width),
        }
    }

    pub fn and(&mut self, x: Term, y: Term) -> Term {
        self.apply("bvand", x, y)
    }

    pub fn or(&mut self, x: Term, y: Term) -> Term {
        self.apply("bvor", x, y)
    }

    pub fn not(&mut self, x: Term) -> Term {
        let all = self.constant(self.width(x), ones(self.width(x)));
        self.apply("bvxor", x, all)
    }

    pub fn test(&mut self, function: &'static str, x: Term, y: Term) -> Term {
        let distance = (function == "=").then(|| self.apply("bvsub", x, y)).and_then(|own| self.value(own).cloned());
        match (distance, self.value(x).zip(self.value(y))) {
            (Some(distance), _) => self.constant(1, distance == BigUint::ZERO),
            (_, Some((a, b))) if function == "bvult" => self.constant(1, a < b),
            _ => self.add_node(Node::Test(function, x, y), 1),
        }
    }

    pub fn equals(&mut self, x: Term, bits: impl Into<BigUint>) -> Term {
        let y = self.constant(self.width(x), bits);
        self.test("=", x, y)
    }

    pub fn differs(&mut self, x: Term, y: Term) -> Term {
        let same = self.test("=", x, y);
        self.not(same)
    }

    pub fn choose(&mut self, condition: Term, yes: Term, no: Term) -> Term {
        match self.value(condition) {
            Some(bits) => [no, yes][usize::from(bits.bit(0))],
            None if yes == no => yes,
            None => self.add_node(Node::Choice(condition, yes, no), self.width(yes)),
        }
    }

    pub fn slice(&mut self, x: Term, start: u32, width: u32) -> Term {
        match self.nodes[x.0].0 {
            _ if width == self.width(x) => x,
            Node::Constant(ref bits) => self.constant(width, bits >> start),
            // The low bits of a product only depend on the low bits of its factors.
            Node::Apply("bvmul", a, b) if start + width < self.width(x) => {
                let (a, b) = (self.slice(a, 0, start + width), self.slice(b, 0, start + width));
                let product = self.apply("bvmul", a, b);
                self.slice(product, start, width)
            }
            Node::Slice(whole, below) => self.slice(whole, below + start, width),
            Node::Join(_, low) | Node::SignExtend(low) if start + width <= self.width(low) => {
                self.slice(low, start, width)
            }
            Node::Join(high, low) if start >= self.width(low) => self.slice(high, start - self.width(low), width),
            Node::Join(high, low) => {
                let lower = self.width(low) - start;
                let high = self.slice(high, 0, width - lower);
                let low = self.slice(low, start, lower);
                self.join(high, low)
            }
            _ => self.add_node(Node::Slice(x, start), width),
        }
    }

    pub fn join(&mut self, high: Term, low: Term) -> Term {
        if let Some(whole) = self.merge(high, low) {
            return whole;
        }
        if let Node::Join(middle, lowest) = *self.node(low)
            && let Some(upper) = self.merge(high, middle)
        {
            return self.join(upper, lowest);
        }
        if let Node::Join(highest, middle) = *self.node(high) {
            let lower = self.join(middle, low);
            return self.join(highest, lower);
        }
        self.add_node(Node::Join(high, low), self.width(high) + self.width(low))
    }

    /// Two constants, or neighbouring slices, as one term.
    fn merge(&mut self, high: Term, low: Term) -> Option<Term> {
        let below = self.width(low);
        let width = self.width(high) + below;
        match (self.node(high), self.node(low)) {
            (Node::Constant(a), Node::Constant(b)) => Some(self.constant(width, a << below | b)),
            (&Node::Slice(a, next), &Node::Slice(b, start)) if a == b && next == start + below => {
                Some(self.slice(a, start, width))
            }
            _ => None,
        }
    }

    pub fn extend(&mut self, x: Term, width: u32, is_signed: bool) -> Term {
        let more = width - self.width(x);
        match self.value(x).map(|bits| bits.bit(u64::from(self.width(x)) - 1)) {
            _ if more == 0 => x,
            None if is_signed => self.add_node(Node::SignExtend(x), width),
            sign => {
                let high =
                    self.constant(more, if is_signed && sign == Some(true) { ones(more) } else { BigUint::ZERO });
                self.join(high, x)
            }
        }
    }

    /// `x` in `width` bits, whether that is more or fewer.
    pub fn resize(&mut self, x: Term, width: u32, is_signed: bool) -> Term {
        if width < self.width(x) { self.slice(x, 0, width) } else { self.extend(x, width, is_signed) }
    }

    pub fn truth(&mut self, holds: bool) -> Term {
        self.constant(1, holds)
    }
}
