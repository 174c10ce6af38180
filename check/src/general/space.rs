//! The constants of one plan as unknowns, and the numbers for which the rule is still to be proved.

use super::bindings::Site;
use super::rust::Known;
use crate::generate::fitting;
use crate::instance::Instance;
use crate::samples;
use crate::smt::{Model, Symbol, Symbols, Term, Terms};
use gisel::{Function, Type, Value};
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;

/// At most this many points are tried one by one.
const FEW: u128 = 300;

/// A number for each constant that has a choice.
pub type Point = Vec<i64>;

struct Constant {
    /// Its place among the constants of the instance.
    position: usize,
    /// An unknown of as few bits as its ranges need, and that as an i64.
    unknown: Term,
    symbol: Symbol,
    ranges: Vec<RangeInclusive<i64>>,
}

pub struct Space {
    pub terms: Terms,
    constants: Vec<Constant>,
    /// The condition on the points that are still open.
    pub open: Term,
}

fn size(ranges: &[RangeInclusive<i64>]) -> u128 {
    ranges.iter().map(|own| u128::from(own.end().abs_diff(*own.start())) + 1).sum()
}

/// How many bits `number` takes with its sign.
fn signed_bits(number: i64) -> u32 {
    i64::BITS + 1 - (number ^ number >> 63).leading_zeros()
}

impl Space {
    pub fn new(instance: &Instance, sites: &[Site]) -> Space {
        let mut terms = Terms::default();
        let open = terms.truth(true);
        let mut space = Space { terms, constants: Vec::new(), open };
        for site in sites {
            let ranges: Vec<_> = fitting(&site.ranges, site.bits(&instance.function)).collect();
            let Some(position) = instance.constants.iter().position(|&own| own == site.value) else { continue };
            if size(&ranges) == 1 {
                continue;
            }
            let ends = ranges.iter().flat_map(|own| [*own.start(), *own.end()]);
            let unknown = space.terms.variable(format!("constant {position}"), ends.map(signed_bits).fold(1, u32::max));
            let number = space.terms.extend(unknown, i64::BITS, true);
            let is_inside = space.is_inside(number, &ranges);
            space.keep(is_inside);
            space.constants.push(Constant {
                position,
                unknown,
                symbol: Symbol { number, is_splat: site.is_splat },
                ranges,
            });
        }
        space
    }

    pub fn is_inside(&mut self, number: Term, ranges: &[RangeInclusive<i64>]) -> Term {
        let terms = &mut self.terms;
        ranges.iter().fold(terms.truth(false), |any, range| {
            let [low, high] = [range.start(), range.end()].map(|&end| terms.constant(i64::BITS, end as u64));
            let [is_below, is_above] = [terms.test("bvslt", number, low), terms.test("bvslt", high, number)];
            let is_outside = terms.or(is_below, is_above);
            let is_inside = terms.not(is_outside);
            terms.or(any, is_inside)
        })
    }

    pub fn keep(&mut self, condition: Term) {
        self.open = self.terms.and(self.open, condition);
    }

    pub fn close(&mut self, region: Term) {
        let is_outside = self.terms.not(region);
        self.keep(is_outside);
    }

    pub fn is_open(&self, point: &[i64]) -> bool {
        self.terms.holds(self.open, &self.model(point))
    }

    pub fn has_choices(&self) -> bool {
        !self.constants.is_empty()
    }

    /// Whether [`Space::candidates`] are all its points.
    pub fn is_small(&self) -> bool {
        self.constants.iter().fold(1u128, |all, own| all.saturating_mul(size(&own.ranges))) <= FEW
    }

    /// The ends of the ranges first, and then the edges of each narrower type and the neighbours of `landmarks`.
    pub fn candidates(&self, landmarks: &[i64]) -> Vec<Point> {
        let numbers = |constant: &Constant| {
            let ends = constant.ranges.iter().flat_map(|own| [*own.end(), *own.start()]);
            let inner =
                constant.ranges.iter().flat_map(|own| own.clone()).take(if self.is_small() { usize::MAX } else { 0 });
            let near = landmarks
                .iter()
                .flat_map(|&own| [own, own.wrapping_neg()])
                .flat_map(|own| [-1, 0, 1].map(|step| own.wrapping_add(step)));
            let mut numbers: Vec<i64> = Vec::new();
            for number in ends.chain(inner).chain(samples::limits()).chain(near) {
                if constant.ranges.iter().any(|range| range.contains(&number)) && !numbers.contains(&number) {
                    numbers.push(number);
                }
            }
            numbers
        };
        let all: Vec<Vec<i64>> = self.constants.iter().map(numbers).collect();
        let count = all.iter().fold(1, |count: usize, own| count.saturating_mul(own.len()));
        let point = |mut row: usize| {
            let digit = |own: &Vec<i64>| {
                let number = own[row % own.len()];
                row /= own.len();
                number
            };
            all.iter().map(digit).collect()
        };
        // A stride that is prime meets every number of each constant.
        let stride = if count as u128 <= FEW { 1 } else { 7919 };
        (0..count.min(FEW as usize)).map(|at| point(at * stride % count)).collect()
    }

    /// What a plan needs to build the instance at `point`.
    pub fn numbers(&self, point: &[i64]) -> Vec<(usize, i64)> {
        self.constants.iter().map(|own| own.position).zip(point.iter().copied()).collect()
    }

    pub fn model(&self, point: &[i64]) -> Model {
        let bits = |own: &Constant, number: i64| number as u64 & u64::MAX >> (64 - self.terms.width(own.unknown));
        self.constants.iter().zip(point).map(|(own, &number)| (own.unknown, bits(own, number).into())).collect()
    }

    pub fn point(&self, model: &Model) -> Point {
        self.constants.iter().map(|own| self.number(own.symbol.number, model)).collect()
    }

    /// The value of a term of 64 bits.
    pub fn number(&self, term: Term, model: &Model) -> i64 {
        self.terms.evaluate(term, model).and_then(|bits| u64::try_from(bits).ok()).unwrap_or_default() as i64
    }

    /// The points at which each of `pins` is what it is at `point`.
    pub fn region(&mut self, pins: &[Term], point: &[i64]) -> Term {
        let model = self.model(point);
        pins.iter().fold(self.terms.truth(true), |all, &pin| {
            let now = self.terms.evaluate(pin, &model).unwrap_or_default();
            let is_same = self.terms.equals(pin, now);
            self.terms.and(all, is_same)
        })
    }

    /// The pins of a region that has one point.
    pub fn unknowns(&self) -> Vec<Term> {
        self.constants.iter().map(|own| own.unknown).collect()
    }

    pub fn types(&self) -> FxHashMap<Term, Type> {
        self.constants.iter().map(|own| (own.unknown, Type::int(self.terms.width(own.unknown)))).collect()
    }

    /// The symbols of `instance`. Its rewritten form has none yet.
    pub fn symbols(&self, instance: &Instance) -> Symbols {
        let original = self.constants.iter().map(|own| (instance.constants[own.position], own.symbol)).collect();
        Symbols { original, variables: self.types(), ..Symbols::default() }
    }

    /// The i64 that the pattern sees at `site`.
    pub fn seen(&mut self, instance: &Instance, site: &Site) -> Option<Term> {
        let own = self.constants.iter().find(|own| instance.constants[own.position] == site.value);
        match own.map(|own| own.symbol) {
            Some(symbol) if symbol.is_splat == site.is_splat || !is_vector(&instance.function, site.value) => {
                Some(symbol.number)
            }
            Some(_) => None,
            None => site.number(&instance.function).map(|number| self.terms.constant(i64::BITS, number as u64)),
        }
    }

    /// The i64 that an argument is as an immediate, or that it adds to an address.
    pub fn immediate(&mut self, argument: &Known) -> Option<Term> {
        match *argument {
            Known::Integer(own) => Some(self.terms.resize(own.term, i64::BITS, own.kind.is_signed)),
            Known::Address(offset) => Some(self.terms.extend(offset, i64::BITS, true)),
            _ => None,
        }
    }
}

fn is_vector(function: &Function, value: Value) -> bool {
    function.ty(value).is_vector()
}
