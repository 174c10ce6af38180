//! Looks for values on which a term is 1 by trying many. It runs before the solver, and in its place when that gives up.

use super::evaluate::{Evaluator, Model};
use super::terms::{Term, Terms, ones};
use super::words::Word;
use crate::samples;
use fastrand::Rng;
use gisel::{BigUint, Type};
use rustc_hash::FxHashMap;

/// How many rows are evaluated at once.
const BATCH: u64 = 256;
/// An operation on `BigUint` takes about as long as this many on machine words.
const BIG_COST: u64 = 30;

/// How far a sweep goes.
#[derive(Clone, Copy)]
pub struct Reach {
    /// The operations on words that it may spend on edge values, and again on random ones.
    pub work: u64,
    /// It tries every value of operands that together have at most this many bits, whatever that takes.
    pub exhausted_bits: u32,
}

pub enum Swept {
    Found(Model),
    /// It has tried every value of every unknown.
    Never,
    NotFound,
}

/// `operands` has the types of the unknowns that are operands. The others, such as noise, get random values.
pub fn sweep(terms: &Terms, goal: Term, operands: &FxHashMap<Term, Type>, reach: Reach) -> Swept {
    let parts = terms.parts(&[goal]);
    let cost: u64 = parts.iter().map(|&part| terms.cost(part)).sum();
    let mut unknowns: Vec<Term> = parts.iter().copied().filter(|&part| terms.is_unknown(part)).collect();
    let total: u32 = unknowns.iter().map(|&unknown| terms.width(unknown)).sum();
    let is_whole = total <= reach.exhausted_bits;
    unknowns.retain(|unknown| is_whole || operands.contains_key(unknown));
    let typed = |&unknown: &Term| (unknown, operands.get(&unknown).copied().unwrap_or(Type::int(terms.width(unknown))));
    let plan = Plan { terms, goal, operands: unknowns.iter().map(typed).collect(), reach };
    let outcome = match parts.iter().map(|&part| terms.width(part)).max().unwrap_or(1) {
        ..=64 => plan.run::<u64>(cost),
        65..=128 => plan.run::<u128>(2 * cost),
        _ => plan.run::<BigUint>(BIG_COST * cost),
    };
    match outcome {
        Ok(()) if is_whole => Swept::Never,
        Ok(()) => Swept::NotFound,
        Err(stop) => stop,
    }
}

struct Plan<'a> {
    terms: &'a Terms,
    goal: Term,
    operands: Vec<(Term, Type)>,
    reach: Reach,
}

impl Plan<'_> {
    fn run<W: Word>(&self, cost: u64) -> Result<(), Swept> {
        let bits: u32 = self.operands.iter().map(|own| own.1.bits()).sum();
        if bits <= self.reach.exhausted_bits {
            let shift = |at: usize| self.operands[..at].iter().map(|own| own.1.bits()).sum::<u32>();
            let fields: Vec<(u32, u32)> =
                self.operands.iter().zip(0..).map(|(own, at)| (shift(at), own.1.bits())).collect();
            return self.rows(1 << bits, |at, row, _| W::of(row >> fields[at].0 & ((1 << fields[at].1) - 1)));
        }
        let edges = |own: &(Term, Type)| samples::many_edges(own.1).iter().map(W::from_big).collect();
        let edges: Vec<Vec<W>> = self.operands.iter().map(edges).collect();
        let affordable = (self.reach.work / cost).max(1);
        let tuples = edges.iter().fold(1u64, |all, own| all.saturating_mul(own.len() as u64));
        let any_edge = |at: usize, random: &mut Rng| edges[at][random.usize(..edges[at].len())].clone();
        if tuples <= affordable {
            let stride = |at: usize| edges[..at].iter().map(Vec::len).product::<usize>();
            self.rows(tuples, |at, row, _| edges[at][row as usize / stride(at) % edges[at].len()].clone())?;
        } else {
            self.rows(affordable, |at, _, random| any_edge(at, random))?;
        }
        // Random bits are mostly huge numbers, so some are shortened, and some replace the low bits of an edge.
        let masks: Vec<W> = self.operands.iter().map(|own| W::from_big(&ones(own.1.bits()))).collect();
        self.rows(affordable.min(tuples.saturating_mul(BATCH)).div_ceil(2), |at, _, random| {
            let width = self.operands[at].1.bits();
            let noise = noise(width, &masks[at], random);
            match random.u8(..4) {
                0 => noise,
                1 => noise.shr(random.u32(..width)),
                _ => any_edge(at, random).xor(&noise.shr(random.u32(..width))),
            }
        })
    }

    /// Tries `count` rows, in which `value` gives the operand at a position.
    fn rows<W: Word>(&self, count: u64, value: impl Fn(usize, u64, &mut Rng) -> W) -> Result<(), Swept> {
        let mut evaluator = Evaluator::<W>::new(self.terms, self.goal);
        let random = &mut Rng::with_seed(count);
        for start in (0..count).step_by(BATCH as usize) {
            let rows = start..count.min(start + BATCH);
            let fill = |unknown: Term, column: &mut Vec<W>| {
                if let Some(at) = self.operands.iter().position(|own| own.0 == unknown) {
                    column.extend(rows.clone().map(|row| value(at, row, random)));
                } else {
                    let width = self.terms.width(unknown);
                    let mask = W::from_big(&ones(width));
                    column.extend(rows.clone().map(|_| noise(width, &mask, random)));
                }
            };
            let results = evaluator.run((rows.end - rows.start) as usize, fill).ok_or(Swept::NotFound)?;
            if let Some(row) = results.iter().position(|result| result.low() == 1) {
                return Err(Swept::Found(evaluator.model(row)));
            }
        }
        Ok(())
    }
}

fn noise<W: Word>(width: u32, mask: &W, random: &mut Rng) -> W {
    (0..width).step_by(64).fold(W::of(0), |all, start| all.or(&W::of(random.u64(..)).shl(start))).and(mask)
}
