//! A term as a query in SMT-LIB, with floats in the theory of floating point.
//!
//! Terms are named by their order in the query. Lanes and rules that ask the same thing therefore give the same text.

use super::terms::{Node, Primitive, Term, Terms, ones};
use gisel::generic::*;
use gisel::{BigUint, Type};
use rustc_hash::FxHashMap;
use std::fmt::Write;

/// The rounding modes, numbered as C's `FLT_ROUNDS`.
const MODES: [&str; 4] = ["RTZ", "RNE", "RTP", "RTN"];

/// Between the x87 format and the theory's, which has no leading bit. An invalid encoding reads as a NaN.
const X87: &str = "\
(define-fun from-x87 ((x (_ BitVec 80))) (_ FloatingPoint 15 64)
 (let ((exponent ((_ extract 78 64) x)) (leading ((_ extract 63 63) x)))
  (ite (and (= leading #b0) (distinct exponent (_ bv0 15))) (_ NaN 15 64)
   (fp ((_ extract 79 79) x) (ite (= exponent (_ bv0 15)) ((_ zero_extend 14) leading) exponent) ((_ extract 62 0) x)))))
(define-fun to-x87 ((x (_ BitVec 79))) (_ BitVec 80)
 (concat ((_ extract 78 63) x) (ite (= ((_ extract 77 63) x) (_ bv0 15)) #b0 #b1) ((_ extract 62 0) x)))
";

/// Whether a term can be 1.
pub struct Query {
    pub text: String,
    /// The terms that the solver chooses. It knows each as `v` and its position here.
    pub unknowns: Vec<Term>,
    /// About how many gates its arithmetic has.
    pub gates: u64,
}

impl Query {
    pub fn new(terms: &Terms, goal: Term) -> Query {
        let parts = terms.parts(&[goal]);
        let has_pointers = parts.iter().any(|&part| terms.reads_through_pointer(part));
        let mut query = Query { text: String::new(), unknowns: Vec::new(), gates: 0 };
        let mut writer = Writer { terms, names: FxHashMap::default(), has_floats: false, has_x87: false };
        let mut declarations = String::new();
        let mut equations = String::new();
        // z3 takes quadratic time over a chain of `define-fun`, so the terms are nested in `let`.
        let mut bindings = String::new();
        let mut depth = 0;
        for &part in &parts {
            query.gates += terms.gates(part);
            let name = if let Some(body) = writer.body(part) {
                depth += 1;
                writeln!(bindings, "(let ((t{depth} {body}))").ok();
                format!("t{depth}")
            } else {
                let name = format!("v{}", query.unknowns.len());
                query.unknowns.push(part);
                writeln!(declarations, "(declare-const {name} (_ BitVec {}))", terms.width(part)).ok();
                match terms.node(part) {
                    Node::Memory(address) if has_pointers => {
                        write!(equations, " (= {name} (memory {}))", writer.names[address]).ok();
                    }
                    // The solver leaves it uninterpreted, and the comment tells this query from others.
                    node @ Node::Primitive(own) => {
                        let operands: Vec<&str> = node.operands().iter().map(|own| &*writer.names[own]).collect();
                        let Primitive { opcode, types: [first, second], result, .. } = &**own;
                        writeln!(declarations, "; {opcode} {first} {second} {result} {}", operands.join(" ")).ok();
                    }
                    _ => {}
                }
                name
            };
            writer.names.insert(part, name);
        }
        query.text += match (writer.has_floats, has_pointers) {
            (true, _) => "",
            (false, true) => "(set-logic QF_UFBV)\n",
            (false, false) => "(set-logic QF_BV)\n",
        };
        query.text += if has_pointers { "(declare-fun memory ((_ BitVec 64)) (_ BitVec 8))\n" } else { "" };
        query.text += if writer.has_x87 { X87 } else { "" };
        let claim = format!("(and (= {} #b1){equations} true)", writer.names[&goal]);
        write!(query.text, "{declarations}(assert {bindings}{claim}{})", ")".repeat(depth)).ok();
        query
    }
}

impl Terms {
    /// Whether `x` is a byte at an address that may be the same as another.
    pub(super) fn reads_through_pointer(&self, x: Term) -> bool {
        matches!(*self.node(x), Node::Memory(address) if !self.base(address).is_some_and(|base| base.1))
    }

    fn gates(&self, x: Term) -> u64 {
        let width = u64::from(self.width(x));
        match self.node(x) {
            Node::Apply("bvmul" | "bvudiv" | "bvurem" | "bvsdiv" | "bvsrem", ..) => width * width,
            Node::Apply("bvshl" | "bvlshr" | "bvashr", ..) => width * u64::from(width.ilog2()),
            Node::Primitive(own) if own.opcode == G_FMUL || own.opcode == G_FMA => 2 * width * width,
            Node::Primitive(own) if own.opcode == G_FDIV || own.opcode == G_FSQRT => 8 * width * width,
            Node::Primitive(_) => 32 * width,
            Node::Apply(..) | Node::Choice(..) | Node::Sum(..) => width,
            _ => 0,
        }
    }
}

struct Writer<'a> {
    terms: &'a Terms,
    names: FxHashMap<Term, String>,
    has_floats: bool,
    has_x87: bool,
}

impl Writer<'_> {
    /// The definition of `term`. An unknown has none.
    fn body(&mut self, term: Term) -> Option<String> {
        let terms = self.terms;
        let width = terms.width(term);
        let number = |bits: &BigUint| format!("(_ bv{bits} {width})");
        let name = |term: &Term| &self.names[term];
        Some(match terms.node(term) {
            Node::Variable(_) | Node::Memory(_) => return None,
            Node::Primitive(own) => return self.primitive(own),
            Node::Constant(bits) => number(bits),
            Node::Sum(parts, offset) => {
                // z3 builds a whole multiplier for a negative factor, and −c × x is c × ~x + c.
                let mut offset = offset.clone();
                let mut sum = String::new();
                for (term, factor) in parts {
                    let opposite = ones(width) - factor + 1u8;
                    if opposite < *factor {
                        sum += &format!(" (bvmul {} (bvnot {}))", number(&opposite), name(term));
                        offset = (offset + opposite) & ones(width);
                    } else {
                        sum += &format!(" (bvmul {} {})", number(factor), name(term));
                    }
                }
                format!("(bvadd {}{sum})", number(&offset))
            }
            Node::Slice(x, start) => format!("((_ extract {} {start}) {})", start + width - 1, name(x)),
            Node::Join(high, low) => format!("(concat {} {})", name(high), name(low)),
            Node::SignExtend(x) => format!("((_ sign_extend {}) {})", width - terms.width(*x), name(x)),
            Node::Choice(test, yes, no) => format!("(ite (= {} #b1) {} {})", name(test), name(yes), name(no)),
            Node::Apply(function, x, y) => format!("({function} {} {})", name(x), name(y)),
            Node::Test(function, x, y) => format!("(ite ({function} {} {}) #b1 #b0)", name(x), name(y)),
        })
    }

    /// Nothing, if the theory has no such operation.
    fn primitive(&mut self, primitive: &Primitive) -> Option<String> {
        let &Primitive { opcode, types: [first, second], ref operands, rounding, nan, .. } = primitive;
        let mode = &*self.mode(rounding);
        let convert = |function: &str| format!("(_ {function} {})", sort(first));
        let to_int = |function: &str| format!("(_ {function} {})", first.bits());
        let (function, mode, from) = match opcode {
            _ if opcode == G_FADD => ("fp.add".into(), mode, first),
            _ if opcode == G_FMUL => ("fp.mul".into(), mode, first),
            _ if opcode == G_FDIV => ("fp.div".into(), mode, first),
            _ if opcode == G_FMA => ("fp.fma".into(), mode, first),
            _ if opcode == G_FSQRT => ("fp.sqrt".into(), mode, first),
            _ if opcode == G_FPEXT || opcode == G_FPTRUNC || opcode == G_SITOFP => (convert("to_fp"), mode, second),
            _ if opcode == G_UITOFP => (convert("to_fp_unsigned"), mode, second),
            _ if opcode == G_FPTOSI => (to_int("fp.to_sbv"), "RTZ", second),
            _ if opcode == G_FPTOUI => (to_int("fp.to_ubv"), "RTZ", second),
            _ => {
                let modes = [
                    (G_FFLOOR, "RTN"),
                    (G_FCEIL, "RTP"),
                    (G_FTRUNC, "RTZ"),
                    (G_FROUND, "RNA"),
                    (G_FROUNDEVEN, "RNE"),
                    (G_FRINT, mode),
                ];
                ("fp.roundToIntegral".into(), modes.iter().find(|row| row.0 == opcode)?.1, first)
            }
        };
        self.has_floats = true;
        self.has_x87 |= primitive.types.contains(&Type::F80);
        let operand = |term: &Term| match &self.names[term] {
            name if !from.is_float() => format!(" {name}"),
            name if from == Type::F80 => format!(" (from-x87 {name})"),
            name => format!(" ((_ to_fp {}) {name})", sort(from)),
        };
        let result = format!("({function} {mode}{})", operands.iter().map(operand).collect::<String>());
        let Some((ty, nan)) = nan else { return Some(result) };
        let bits = if ty == Type::F80 { "(to-x87 (fp.to_ieee_bv r))" } else { "(fp.to_ieee_bv r)" };
        Some(format!("(let ((r {result})) (ite (fp.isNaN r) {} {bits}))", self.names[&nan]))
    }

    fn mode(&self, rounding: Term) -> String {
        if let Some(number) = self.terms.value(rounding).and_then(|number| usize::try_from(number).ok()) {
            return MODES[number].into();
        }
        let name = &self.names[&rounding];
        (1..4).fold(MODES[0].into(), |rest, at| format!("(ite (= {name} (_ bv{at} 2)) {} {rest})", MODES[at]))
    }
}

fn sort(ty: Type) -> String {
    format!("{} {}", ty.format().exponent_bits, ty.format().precision)
}
