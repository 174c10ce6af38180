//! Evaluates terms on many values of their unknowns at once, one column of numbers for each term.

use super::terms::{Node, Primitive, Term, Terms, ones};
use super::words::Word;
use gisel::generic::*;
use gisel::interpret::{Outcome, Round};
use gisel::{BigUint, Type, inspect};
use rustc_hash::FxHashMap;

/// The rounding modes, numbered as C's `FLT_ROUNDS`.
pub const MODES: [Round; 4] =
    [Round::TowardZero, Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative];
pub const NEAREST: u8 = 1;

/// What the interpreter's primitives cost, in operations on words.
const PRIMITIVE_COST: u64 = 300;

/// The values of unknowns. One that is not named is zero.
pub type Model = FxHashMap<Term, BigUint>;

pub struct Evaluator<'a, W> {
    terms: &'a Terms,
    /// Each term after its operands, with their positions.
    steps: Vec<(Term, Vec<usize>)>,
    columns: Vec<Vec<W>>,
}

impl Terms {
    pub fn evaluate(&self, x: Term, model: &Model) -> Option<BigUint> {
        let value = |unknown, column: &mut Vec<BigUint>| column.push(model.get(&unknown).cloned().unwrap_or_default());
        Some(Evaluator::new(self, x).run(1, value)?[0].clone())
    }

    pub fn holds(&self, condition: Term, model: &Model) -> bool {
        self.evaluate(condition, model).is_some_and(|bits| bits.bit(0))
    }

    pub(super) fn is_unknown(&self, x: Term) -> bool {
        matches!(self.node(x), Node::Variable(_) | Node::Memory(_))
    }

    /// About how many operations on words one value of `x` takes, given those of its operands.
    pub(super) fn cost(&self, x: Term) -> u64 {
        match self.node(x) {
            Node::Primitive(own) if on_host::<u64>(self, own).is_none() => PRIMITIVE_COST,
            _ => 1,
        }
    }
}

impl<'a, W: Word> Evaluator<'a, W> {
    pub fn new(terms: &'a Terms, root: Term) -> Self {
        let parts = terms.parts(&[root]);
        let positions: FxHashMap<Term, usize> = parts.iter().copied().zip(0..).collect();
        let step = |&part: &Term| (part, terms.node(part).operands().iter().map(|own| positions[own]).collect());
        Evaluator { terms, steps: parts.iter().map(step).collect(), columns: vec![Vec::new(); parts.len()] }
    }

    /// The root for `count` values of each unknown, which `fill` gives. There are none if a primitive cannot be run.
    pub fn run(&mut self, count: usize, mut fill: impl FnMut(Term, &mut Vec<W>)) -> Option<&[W]> {
        for (at, (term, operands)) in self.steps.iter().enumerate() {
            let (earlier, [column, ..]) = self.columns.split_at_mut(at) else { break };
            column.clear();
            if self.terms.is_unknown(*term) {
                fill(*term, column);
            } else {
                let operands: Vec<&[W]> = operands.iter().map(|&operand| &earlier[operand][..]).collect();
                compute(self.terms, *term, &operands, count, column)?;
            }
        }
        self.columns.last().map(|column| &column[..])
    }

    /// The unknowns in one row of the last run.
    pub fn model(&self, row: usize) -> Model {
        let unknowns = self.steps.iter().zip(&self.columns).filter(|(step, _)| self.terms.is_unknown(step.0));
        unknowns.map(|(step, column)| (step.0, column[row].to_big())).collect()
    }
}

fn compute<W: Word>(terms: &Terms, term: Term, x: &[&[W]], count: usize, out: &mut Vec<W>) -> Option<()> {
    let width = terms.width(term);
    let mask = &W::from_big(&ones(width));
    match terms.node(term) {
        Node::Variable(_) | Node::Memory(_) => {}
        Node::Constant(bits) => out.resize(count, W::from_big(bits)),
        Node::Sum(parts, offset) => {
            out.resize(count, W::from_big(offset));
            for (column, factor) in x.iter().zip(parts.values().map(W::from_big)) {
                for (sum, own) in out.iter_mut().zip(*column) {
                    *sum = sum.add(&own.mul(&factor)).and(mask);
                }
            }
        }
        Node::Slice(_, start) => out.extend(x[0].iter().map(|own| own.shr(*start).and(mask))),
        Node::Join(_, low) => {
            let below = terms.width(*low);
            pairs(x, out, |high, low| high.shl(below).or(low));
        }
        Node::SignExtend(narrow) => {
            let largest = W::from_big(&ones(terms.width(*narrow) - 1));
            let above = mask.xor(&largest);
            out.extend(x[0].iter().map(|own| if *own > largest { own.or(&above) } else { own.clone() }));
        }
        Node::Choice(..) => {
            let rows = x[0].iter().zip(x[1].iter().zip(x[2]));
            out.extend(rows.map(|(test, (yes, no))| if test.low() == 1 { yes.clone() } else { no.clone() }));
        }
        Node::Apply(function, ..) => apply(function, width, x, out),
        Node::Test("=", ..) => pairs(x, out, |a, b| (a == b).into()),
        Node::Test(function, operand, _) => {
            let sign = if *function == "bvslt" { W::of(1).shl(terms.width(*operand) - 1) } else { W::of(0) };
            pairs(x, out, |a, b| (a.xor(&sign) < b.xor(&sign)).into());
        }
        Node::Primitive(own) => primitive(terms, own, x, count, out)?,
    }
    Some(())
}

#[inline(always)]
fn pairs<W>(x: &[&[W]], out: &mut Vec<W>, function: impl Fn(&W, &W) -> W) {
    out.extend(x[0].iter().zip(x[1]).map(|(a, b)| function(a, b)));
}

/// The functions are those of SMT-LIB, which defines a division by zero and a shift by any count.
fn apply<W: Word>(function: &str, width: u32, x: &[&[W]], out: &mut Vec<W>) {
    let mask = &W::from_big(&ones(width));
    let [zero, one, limit] = [0, 1, width.into()].map(W::of);
    let is_negative = |a: &W| *a > mask.shr(1);
    let negated_if = |is_wanted: bool, a: &W| if is_wanted { a.xor(mask).add(&one).and(mask) } else { a.clone() };
    let magnitude = |a: &W| negated_if(is_negative(a), a);
    let quotient = |a: &W, b: &W| if *b == zero { mask.clone() } else { a.div(b) };
    let remainder = |a: &W, b: &W| if *b == zero { a.clone() } else { a.rem(b) };
    let down = |a: &W, b: &W| if *b < limit { a.shr(b.low() as u32) } else { zero.clone() };
    match function {
        "bvand" => pairs(x, out, W::and),
        "bvor" => pairs(x, out, W::or),
        "bvxor" => pairs(x, out, W::xor),
        "bvmul" => pairs(x, out, |a, b| a.mul(b).and(mask)),
        "bvudiv" => pairs(x, out, quotient),
        "bvurem" => pairs(x, out, remainder),
        "bvsdiv" => {
            pairs(x, out, |a, b| negated_if(is_negative(a) != is_negative(b), &quotient(&magnitude(a), &magnitude(b))))
        }
        "bvsrem" => pairs(x, out, |a, b| negated_if(is_negative(a), &remainder(&magnitude(a), &magnitude(b)))),
        "bvshl" => pairs(x, out, |a, b| if *b < limit { a.shl(b.low() as u32).and(mask) } else { zero.clone() }),
        "bvlshr" => pairs(x, out, down),
        "bvashr" => pairs(x, out, |a, b| if is_negative(a) { down(&a.xor(mask), b).xor(mask) } else { down(a, b) }),
        _ => unreachable!("no term applies {function}"),
    }
}

fn primitive<W: Word>(terms: &Terms, own: &Primitive, x: &[&[W]], count: usize, out: &mut Vec<W>) -> Option<()> {
    let (operands, rest) = x.split_at(own.operands.len());
    if let Some(function) = on_host(terms, own) {
        out.extend((0..count).map(|row| W::of(function(operands, row))));
    } else {
        for row in 0..count {
            let operands = operands.iter().map(|column| column[row].to_big()).collect();
            let rounding = MODES[rest[0][row].low() as usize];
            out.push(W::from_big(&match inspect::primitive(own.opcode, own.types, operands, rounding)? {
                Outcome::Bits(bits) => bits,
                Outcome::Pair(first, second) => [first, second][own.result].clone(),
                Outcome::Poison => BigUint::ZERO,
                _ => return None,
            }));
        }
    }
    if let Some((ty, _)) = own.nan {
        let format = ty.format();
        let magnitude = W::from_big(&ones(format.bits - 1));
        let infinity = W::from_big(&(ones(format.bits - format.precision) << (format.precision - 1)));
        for (result, nan) in out.iter_mut().zip(rest[1]).filter(|(result, _)| result.and(&magnitude) > infinity) {
            *result = nan.clone();
        }
    }
    Some(())
}

type OnHost<W> = fn(&[&[W]], usize) -> u64;

/// The host's own instruction for a primitive on f32 or f64, which makes it possible to try every f32.
fn on_host<W: Word>(terms: &Terms, own: &Primitive) -> Option<OnHost<W>> {
    macro_rules! operations {
        ($float:ty, $bits:ty, $other:ty, $OTHER:ident) => {{
            fn at<W: Word>(x: &[&[W]], operand: usize, row: usize) -> $float {
                <$float>::from_bits(x[operand][row].low() as $bits)
            }
            let is_conversion = own.opcode == G_FPEXT || own.opcode == G_FPTRUNC;
            let operations: [(bool, OnHost<W>); 11] = [
                (own.opcode == G_FADD, |x, row| (at(x, 0, row) + at(x, 1, row)).to_bits().into()),
                (own.opcode == G_FMUL, |x, row| (at(x, 0, row) * at(x, 1, row)).to_bits().into()),
                (own.opcode == G_FDIV, |x, row| (at(x, 0, row) / at(x, 1, row)).to_bits().into()),
                (own.opcode == G_FMA, |x, row| at(x, 0, row).mul_add(at(x, 1, row), at(x, 2, row)).to_bits().into()),
                (own.opcode == G_FSQRT, |x, row| at(x, 0, row).sqrt().to_bits().into()),
                (own.opcode == G_FFLOOR, |x, row| at(x, 0, row).floor().to_bits().into()),
                (own.opcode == G_FCEIL, |x, row| at(x, 0, row).ceil().to_bits().into()),
                (own.opcode == G_FTRUNC, |x, row| at(x, 0, row).trunc().to_bits().into()),
                (own.opcode == G_FROUND, |x, row| at(x, 0, row).round().to_bits().into()),
                (own.opcode == G_FROUNDEVEN || own.opcode == G_FRINT, |x, row| {
                    at(x, 0, row).round_ties_even().to_bits().into()
                }),
                (is_conversion && own.types[1] == Type::$OTHER, |x, row| {
                    (<$other>::from_bits(x[0][row].low() as _) as $float).to_bits().into()
                }),
            ];
            operations.into_iter().find(|row| row.0).map(|row| row.1)
        }};
    }
    match own.types[0] {
        _ if terms.value(own.rounding) != Some(&NEAREST.into()) => None,
        Type::F32 => operations!(f32, u32, f64, F64),
        Type::F64 => operations!(f64, u64, f32, F32),
        _ => None,
    }
}
