//! Decides whether a term can be 1, with the solver and with sweeps.

use super::evaluate::Model;
use super::query::Query;
use super::solver::{Answer, Solver};
use super::sweep::{Reach, Swept, sweep};
use super::terms::{Term, Terms};
use gisel::Type;
use rustc_hash::FxHashMap;
use std::io;
use std::sync::Mutex;

/// The sweep that comes before the solver. It settles the smallest queries, and most that have a model.
const FIRST_SWEEP: Reach = Reach { work: 10_000, exhausted_bits: 8 };
/// The operations on words that the sweep after the solver may spend, for each unit of effort.
const SWEEP_WORK: u64 = 20_000_000;
/// The solver takes more than this many steps for each gate of a query, so a larger one is not put to it.
const STEPS_PER_GATE: u64 = 10;

#[derive(Clone)]
pub enum Found {
    Never,
    Model(Model),
    /// Neither the solver nor a sweep has a model.
    Unknown,
}

/// What all threads of one check share.
pub struct Search<'a> {
    program: Option<&'a str>,
    effort: usize,
    work: u64,
    last_sweep: Reach,
    idle: Mutex<Vec<Solver>>,
    /// What became of each query that has no model.
    known: Mutex<FxHashMap<String, Found>>,
}

impl<'a> Search<'a> {
    /// `work` is the solver's steps for one query at the least effort. Where it gives up, operands of up to
    /// `exhausted_bits` get all their values.
    pub fn new(program: Option<&'a str>, work: u64, effort: usize, exhausted_bits: u32) -> Search<'a> {
        let last_sweep = Reach { work: SWEEP_WORK * effort as u64, exhausted_bits };
        Search {
            program,
            effort,
            work: work * effort as u64,
            last_sweep,
            idle: Mutex::default(),
            known: Mutex::default(),
        }
    }

    pub fn has_solver(&self) -> bool {
        self.program.is_some()
    }

    /// `operands` has the types of the unknowns that are operands.
    pub fn find(&self, terms: &Terms, goal: Term, operands: &FxHashMap<Term, Type>) -> io::Result<Found> {
        if terms.is_zero(goal) {
            return Ok(Found::Never);
        }
        let query = Query::new(terms, goal);
        if let Some(found) = self.known.lock().ok().and_then(|known| known.get(&query.text).cloned()) {
            return Ok(found);
        }
        // A sweep takes each byte behind a pointer for a byte of its own, so it may find what cannot happen.
        let has_pointers = query.unknowns.iter().any(|&unknown| terms.reads_through_pointer(unknown));
        let by_sweep = |reach| match (!has_pointers).then(|| sweep(terms, goal, operands, reach)) {
            Some(Swept::Found(model)) => Found::Model(model),
            Some(Swept::Never) => Found::Never,
            Some(Swept::NotFound) | None => Found::Unknown,
        };
        let mut found = by_sweep(FIRST_SWEEP);
        if matches!(found, Found::Unknown) {
            found = self.solve(terms, goal, &query)?;
        }
        if matches!(found, Found::Unknown) && self.has_solver() {
            found = by_sweep(self.last_sweep);
        }
        if !matches!(found, Found::Model(_))
            && let Ok(mut known) = self.known.lock()
        {
            known.insert(query.text, found.clone());
        }
        Ok(found)
    }

    /// The same with no solver, and with only the first sweep.
    pub fn glance(terms: &Terms, goal: Term, operands: &FxHashMap<Term, Type>) -> Found {
        if terms.is_zero(goal) {
            return Found::Never;
        }
        let has_pointers = terms.parts(&[goal]).into_iter().any(|part| terms.reads_through_pointer(part));
        match (!has_pointers).then(|| sweep(terms, goal, operands, FIRST_SWEEP)) {
            Some(Swept::Found(model)) => Found::Model(model),
            _ => Found::Unknown,
        }
    }

    pub(super) fn solve(&self, terms: &Terms, goal: Term, query: &Query) -> io::Result<Found> {
        let Some(program) = self.program.filter(|_| query.gates * STEPS_PER_GATE <= self.work) else {
            return Ok(Found::Unknown);
        };
        let broken = |error| io::Error::other(format!("cannot use {program}: {error}"));
        let mut solver = match self.idle.lock().ok().and_then(|mut idle| idle.pop()) {
            Some(solver) => solver,
            None => Solver::start(program, self.effort).map_err(broken)?,
        };
        let answer = solver.satisfy(query, self.work).map_err(broken)?;
        if let Ok(mut idle) = self.idle.lock() {
            idle.push(solver);
        }
        Ok(match answer {
            Answer::Never => Found::Never,
            Answer::GaveUp => Found::Unknown,
            Answer::Model(values) => {
                // The evaluator knows the primitives that the query leaves uninterpreted.
                let model: Model = query.unknowns.iter().copied().zip(values).collect();
                if terms.holds(goal, &model) { Found::Model(model) } else { Found::Unknown }
            }
        })
    }
}
