//! Bit-vector terms. Equal terms are one node, and a truth value is a term of one bit.
//!
//! Sums are kept as linear forms and slices are resolved, so that an address reduces to a base and a constant. Memory
//! then needs no theory of arrays. Everything else is left to the solver.

use gisel::BigUint;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(usize);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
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
}

#[derive(Default)]
pub struct Terms {
    nodes: Vec<(Node, u32)>,
    known: FxHashMap<(Node, u32), Term>,
}

pub fn ones(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

impl Terms {
    fn add_node(&mut self, node: Node, width: u32) -> Term {
        *self.known.entry((node, width)).or_insert_with_key(|key| {
            self.nodes.push(key.clone());
            Term(self.nodes.len() - 1)
        })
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

    pub fn fresh(&mut self, width: u32) -> Term {
        self.variable(format!("unspecified{}", self.nodes.len()), width)
    }

    pub fn initial_byte(&mut self, address: Term) -> Term {
        self.add_node(Node::Memory(address), 8)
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
            Node::Variable(name) => Some((name, true)),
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
        let below = self.width(low);
        let width = self.width(high) + self.width(low);
        match (&self.nodes[high.0].0, &self.nodes[low.0].0) {
            (Node::Constant(a), Node::Constant(b)) => self.constant(width, a << below | b),
            (&Node::Slice(a, next), &Node::Slice(b, start)) if a == b && next == start + below => {
                self.slice(a, start, width)
            }
            _ => self.add_node(Node::Join(high, low), width),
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

    /// The SMT-LIB query whether `goal` can be 1, in which `shown0`, `shown1` and so on are the terms of `shown`.
    pub fn query(&self, goal: Term, shown: &[Term]) -> String {
        let mut is_used = vec![false; self.nodes.len()];
        for root in shown.iter().chain([&goal]) {
            is_used[root.0] = true;
        }
        for at in (0..self.nodes.len()).rev() {
            let operands = match self.nodes[at].0 {
                _ if !is_used[at] => continue,
                Node::Constant(_) | Node::Variable(_) => continue,
                Node::Sum(ref parts, _) => parts.keys().copied().collect(),
                Node::Memory(a) | Node::Slice(a, _) | Node::SignExtend(a) => vec![a],
                Node::Join(a, b) | Node::Apply(_, a, b) | Node::Test(_, a, b) => vec![a, b],
                Node::Choice(a, b, c) => vec![a, b, c],
            };
            for operand in operands.iter() {
                is_used[operand.0] = true;
            }
        }
        let used = || self.nodes.iter().enumerate().filter(|(at, _)| is_used[*at]);
        let is_function =
            used().any(|(_, (node, _))| matches!(*node, Node::Memory(at) if !self.base(at).is_some_and(|base| base.1)));
        let mut text = String::from(match is_function {
            true => "(set-logic QF_UFBV)(declare-fun memory ((_ BitVec 64)) (_ BitVec 8))\n",
            false => "(set-logic QF_BV)\n",
        });
        // z3 takes quadratic time over a chain of `define-fun`, so the terms are nested in `let`.
        let mut bindings = String::new();
        let mut depth = 0;
        for (at, &(ref node, width)) in used() {
            let number = |bits: &BigUint| format!("(_ bv{bits} {width})");
            let body = match node {
                Node::Memory(address) if is_function => format!("(memory {address})"),
                Node::Variable(_) | Node::Memory(_) => {
                    text += &format!("(declare-const t{at} (_ BitVec {width}))\n");
                    continue;
                }
                Node::Constant(bits) => number(bits),
                Node::Sum(parts, offset) => {
                    // z3 builds a whole multiplier for a negative factor, and −c × x is c × ~x + c.
                    let mut offset = offset.clone();
                    let mut sum = String::new();
                    for (term, factor) in parts {
                        let opposite = ones(width) - factor + 1u8;
                        if opposite < *factor {
                            sum += &format!(" (bvmul {} (bvnot {term}))", number(&opposite));
                            offset = (offset + opposite) & ones(width);
                        } else {
                            sum += &format!(" (bvmul {} {term})", number(factor));
                        }
                    }
                    format!("(bvadd {}{sum})", number(&offset))
                }
                Node::Slice(x, start) => format!("((_ extract {} {start}) {x})", start + width - 1),
                Node::Join(high, low) => format!("(concat {high} {low})"),
                Node::SignExtend(x) => format!("((_ sign_extend {}) {x})", width - self.width(*x)),
                Node::Choice(condition, yes, no) => format!("(ite (= {condition} #b1) {yes} {no})"),
                Node::Apply(function, x, y) => format!("({function} {x} {y})"),
                Node::Test(function, x, y) => format!("(ite ({function} {x} {y}) #b1 #b0)"),
            };
            bindings += &format!("(let ((t{at} {body}))\n");
            depth += 1;
        }
        let mut claims = format!("(= {goal} #b1)");
        for (at, &term) in shown.iter().enumerate() {
            text += &format!("(declare-const shown{at} (_ BitVec {}))\n", self.width(term));
            claims += &format!(" (= shown{at} {term})");
        }
        format!("{text}(assert {bindings}(and true {claims}){})", ")".repeat(depth))
    }
}

impl std::fmt::Display for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "t{}", self.0)
    }
}
