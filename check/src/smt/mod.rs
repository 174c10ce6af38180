//! Proofs that a rewritten instance leaves the same memory as the original, for every content of its buffer.

mod evaluate;
mod execute;
mod floats;
mod formula;
mod lanes;
mod liberties;
mod query;
mod search;
mod solver;
mod sweep;
mod terms;
#[cfg(test)]
mod tests;
mod words;

pub use evaluate::Model;
pub use execute::Symbol;
pub use search::{Found, Search};
pub use terms::{Term, Terms, ones};

use crate::instance::{Instance, Precision};
use formula::Formula;
use gisel::{Flags, Function, Type, Value};
use rustc_hash::FxHashMap;
use std::io;

pub enum Proof {
    Holds,
    /// A counterexample in words, and the values of the unknowns.
    Fails(String, Model),
    /// The solver gave up, and a sweep found nothing.
    TimedOut,
    /// Why there is no formula.
    Impossible(String),
}

/// The constants that stand for any number.
#[derive(Default)]
pub struct Symbols {
    pub original: FxHashMap<Value, Symbol>,
    pub rewritten: FxHashMap<Value, Symbol>,
    /// The unknowns in those, each with the integer type of its width.
    pub variables: FxHashMap<Term, Type>,
    /// What is assumed of them.
    pub assumed: Option<Term>,
}

/// What is to be proved.
pub struct Obligation<'a> {
    pub instance: &'a Instance,
    pub rewritten: &'a Function,
    pub symbols: &'a Symbols,
    /// Whether strict code may run in another mode than rounding to the nearest.
    pub has_rounding_modes: bool,
    /// Whether it gets only a short sweep, which may refute it.
    pub is_glance: bool,
}

/// It holds if the rewritten form refines any reading of the instance. The exact one comes first, since it is cheapest.
pub fn prove(search: &Search, terms: &mut Terms, obligation: &Obligation) -> io::Result<Proof> {
    let instance = obligation.instance;
    let has_liberties = instance.liberties().intersects(Flags::NNAN | Flags::NINF | Flags::NSZ);
    let is_rough = instance.precision == Precision::Roughly;
    let mut verdict = Proof::Holds;
    let mut attempts = Vec::new();
    for reading in instance.readings() {
        let formula = match Formula::new(terms, obligation, &reading, false) {
            Ok(formula) => formula,
            Err(reason) => return Ok(Proof::Impossible(reason)),
        };
        if formula.goals(terms, obligation.symbols).into_iter().all(|goal| terms.is_zero(goal)) {
            return Ok(Proof::Holds);
        }
        attempts.push(if has_liberties {
            Formula::new(terms, obligation, &reading, true).unwrap_or(formula)
        } else {
            formula
        });
    }
    if is_rough && instance.types().iter().any(|ty| ty.is_float()) {
        return Ok(Proof::Impossible("it may approximate".into()));
    }
    for formula in attempts {
        match refute(search, terms, obligation, &formula)? {
            Proof::Holds => return Ok(Proof::Holds),
            failure @ Proof::Fails(..) if matches!(verdict, Proof::Holds) => verdict = failure,
            Proof::Fails(..) => {}
            open => verdict = open,
        }
    }
    Ok(verdict)
}

fn refute(search: &Search, terms: &mut Terms, obligation: &Obligation, formula: &Formula) -> io::Result<Proof> {
    let mut verdict = Proof::Holds;
    for goal in formula.goals(terms, obligation.symbols) {
        // After one lane is past the solver, the others are not put to it.
        let found = match obligation.is_glance || matches!(verdict, Proof::TimedOut) {
            true => Search::glance(terms, goal, &formula.operands),
            false => search.find(terms, goal, &formula.operands)?,
        };
        match found {
            Found::Never => {}
            Found::Unknown => verdict = Proof::TimedOut,
            Found::Model(model) => return Ok(Proof::Fails(formula.counterexample(terms, &model), model)),
        }
    }
    Ok(verdict)
}
