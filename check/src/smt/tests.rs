//! Proofs take the terms of each opcode on trust. These tests tie them to the interpreter, and their queries to z3.

use super::formula::{Formula, Run};
use super::query::Query;
use super::{Found, Model, Obligation, Search, Symbols, Terms};
use crate::generate::{self, Request, Universe, Variety};
use crate::instance::{Instance, Role};
use crate::{Checker, samples, seeded};
use fastrand::Rng;
use gisel::dsl::Properties;
use gisel::inspect::{Pattern, Shape};
use gisel::{Opcode, Target, Type};
use gisel_x86_64::X86_64;
use rayon::prelude::*;

/// An instance of one opcode, with its terms.
struct Trial<'a> {
    checker: &'a Checker<'a>,
    instance: &'a Instance,
    formula: Formula<'a>,
    terms: Terms,
    random: &'a mut Rng,
}

impl Trial<'_> {
    fn edge_operands(&mut self) -> Model {
        let mut operands: Vec<_> = self.formula.operands.iter().map(|(&unknown, &ty)| (unknown, ty)).collect();
        operands.sort_by_key(|own| own.0);
        let mut edge = |ty| {
            let edges = samples::edges(ty, self.random);
            self.random.choice(edges).unwrap()
        };
        operands.into_iter().map(|(unknown, ty)| (unknown, edge(ty))).collect()
    }
}

/// Gives `check` up to `count` instances of each opcode that has terms, and adds up the comparisons that it reports.
fn for_each_opcode(count: usize, check: impl Fn(&mut Trial) -> usize + Sync) -> usize {
    let target = X86_64::new();
    let checker = &Checker::new(&target);
    let universe = &Universe::awkward(target.vocabulary(), &checker.cpus()[0].tables);
    let instance = |opcode: Opcode, types: [Type; 2], random: &mut Rng| {
        let pattern = &Pattern::new(Shape::Instruction(opcode.name(), Vec::new()));
        let (symbols, variety) = (&*checker.symbols, Variety::Unknowns);
        let request = Request { universe, symbols, pattern, types: Some(types), variety, has_buffer: true };
        generate::instance(&request, random).filter(|own| !own.needs_program)
    };
    let compare = |&opcode: &Opcode| {
        let random = &mut seeded(opcode.name());
        let mut pairs = universe.pairs(opcode).to_vec();
        pairs.retain(|pair| pair.iter().all(|ty| ty.lanes() <= 4));
        random.shuffle(&mut pairs);
        let mut compared = 0;
        for &types in pairs.iter().take(count) {
            let Some(instance) = &instance(opcode, types, random) else { continue };
            let (rewritten, symbols) = (&instance.function, &Symbols::default());
            let obligation = Obligation { instance, rewritten, symbols, has_rounding_modes: false, is_glance: false };
            let mut terms = Terms::default();
            if let Ok(formula) = Formula::new(&mut terms, &obligation, rewritten, false) {
                compared += check(&mut Trial { checker, instance, formula, terms, random });
            }
        }
        compared
    };
    // Only the solver can tell where a computed pointer leads.
    let is_direct = |own: &&Opcode| !(own.has_operand("mask") && own.is(Properties::READS | Properties::WRITES));
    universe.opcodes.par_iter().filter(is_direct).map(compare).sum()
}

/// Terms that were undefined or unspecified too often would let a wrong rule pass.
#[test]
fn terms_give_what_the_interpreter_gives() {
    let compared = for_each_opcode(8, |trial| {
        let mut compared = 0;
        for _ in 0..6 {
            let model = &trial.edge_operands();
            let Trial { checker, instance, formula, terms, .. } = trial;
            let before = Run::empty(terms);
            let input = formula.buffer(terms, &before, model);
            let Some(sample) = instance.samples_on(&checker.symbols.module, vec![input]).pop() else { continue };
            for run in [&formula.clear, &formula.set, &formula.after] {
                let operands = instance.inputs(&sample.input);
                assert!(!terms.holds(run.fault, model), "undefined with {operands}:{}", checker.listing(instance));
                let verdict = instance.compare(&sample, &formula.buffer(terms, run, model));
                assert_eq!(verdict, Ok(()), "{}", checker.listing(instance));
            }
            compared += 1;
        }
        compared
    });
    assert!(compared > 3000, "only {compared} comparisons");
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn z3_reads_a_query_as_the_evaluator_reads_its_terms() {
    let search = &Search::new(Some("z3"), 100_000_000, 1, 0);
    let compared = for_each_opcode(4, |trial| {
        let model = &trial.edge_operands();
        let Trial { checker, instance, formula, terms, .. } = trial;
        let Some(cell) = instance.cells.iter().find(|cell| cell.role == Role::Output) else { return 0 };
        let result = formula.contents(terms, &formula.after, cell);
        let Some(expected) = terms.evaluate(result, model) else { return 0 };
        let is_expected = terms.equals(result, expected);
        let mut goal = terms.not(is_expected);
        for unknown in Query::new(terms, goal).unknowns {
            let is_fixed = terms.equals(unknown, terms.evaluate(unknown, model).unwrap());
            goal = terms.and(goal, is_fixed);
        }
        let found = search.solve(terms, goal, &Query::new(terms, goal)).unwrap();
        assert!(matches!(found, Found::Never), "with {model:x?}:{}", checker.listing(instance));
        1
    });
    assert!(compared > 300, "only {compared} comparisons");
}
