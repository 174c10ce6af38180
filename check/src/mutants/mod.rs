//! The mutation run, which checks the checker: it makes each rule slightly wrong, and counts how often that is reported.
//!
//! A mutant gets the check that its rule gets, except that no machine runs it. If that passes, an oracle with other and
//! more instances and operands, and without the general proof, tells whether it should have failed.

mod edits;
mod report;

pub use report::{Fate, Mutants, Trial};

use crate::instance::{Instance, Wrapped};
use crate::judge::{Case, FOR_STEPS, Unit};
use crate::patterns::{Campaign, Rewritten, without_panic};
use crate::reach::Rule;
use crate::smt::Search;
use crate::steps::{Steps, is_same};
use crate::{Checker, Outcome, Verdict, seeded};
use edits::{Edit, Siblings};
use fastrand::Rng;
use gisel::dsl::GuardMutant;
use gisel::inspect::{Cause, Decision, Firing};
use gisel::*;
use rayon::prelude::*;
use std::cell::LazyCell;
use std::fmt;

/// The edits that a rule gets for each unit of effort, beside the mutants of its guard.
const EDITS: usize = 4;
/// How many times the effort the oracle takes.
const ORACLE_EFFORT: usize = 4;

#[derive(Clone, Copy)]
pub struct Mutant {
    source: &'static Source,
    change: Change,
}

#[derive(Clone, Copy)]
enum Change {
    Guard(&'static GuardMutant),
    Made(Edit),
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Change::Guard(own) => write!(f, "the guard `{}`", own.guard),
            Change::Made(edit) => edit.fmt(f),
        }
    }
}

impl Change {
    /// The outcome of `check` with the change turned on. A panic fails a test, and so it is a failure here.
    fn during(self, source: &'static Source, check: impl FnOnce() -> Outcome) -> Outcome {
        GuardMutant::set_current(if let Change::Guard(own) = self { Some(own.number) } else { None });
        let outcome = without_panic(|| Ok(check()));
        GuardMutant::set_current(None);
        outcome
            .unwrap_or_else(|error| Outcome { failure: Some(error.to_string()), ..Outcome::new(source, String::new()) })
    }

    /// `check` is told whether it is the oracle.
    fn trial(self, rule: &Outcome, check: impl Fn(bool) -> Outcome) -> Trial {
        let first = self.during(rule.source, || check(false));
        let fate = match first.failure.is_none().then(|| self.during(rule.source, || check(true))) {
            None => Fate::Reported,
            Some(Outcome { failure: Some(problem), .. }) if !problem.starts_with("it is not ") => {
                Fate::Survived(problem)
            }
            Some(_) if matches!(first.verdict(), Verdict::Proved | Verdict::Sampled) => Fate::Equal,
            Some(_) => Fate::Undecided,
        };
        Trial { source: rule.source, part: rule.part.clone(), change: self.to_string(), fate }
    }
}

impl Mutant {
    /// Edits what its rule has made in each of `firings`.
    pub fn apply(&self, function: &mut Function, firings: &[Firing]) {
        let Change::Made(edit) = self.change else { return };
        for made in made_by(self.source, firings) {
            edit.apply(function, &made);
        }
    }
}

/// The instructions of each firing of a rule. For one of a `fn` table, they include those of its caller.
fn made_by(source: &Source, firings: &[Firing]) -> impl Iterator<Item = Vec<Inst>> {
    let has_part = move |inst: Inst| firings.iter().any(|own| own.inst == inst && own.source == source);
    let roots = firings.iter().filter(move |own| !matches!(own.cause, Cause::Table) && has_part(own.inst));
    roots.map(|own| own.made().collect())
}

/// The instructions that a step of the legalizer has added to `instance`.
fn made_in(instance: &Instance, function: &Function) -> Vec<Inst> {
    let all = function.blocks().flat_map(|block| function.insts(block));
    all.filter(|inst| inst.index() >= instance.function.inst_count()).collect()
}

/// Whether a rule is right, and has something that a mutant could be compared with.
fn is_comparable(unit: &Unit) -> bool {
    unit.outcome.failure.is_none() && unit.cases.iter().any(has_meaning)
}

fn has_meaning(case: &Case) -> bool {
    case.rewritten.is_ok() && !case.samples.is_empty()
}

fn has_constants(Case { instance, .. }: &Case) -> bool {
    let mut operands = instance.marked().flat_map(|inst| instance.function.operands(inst));
    operands.any(|own| own.value().is_some_and(|value| instance.function.constant_bits(value).is_some()))
}

impl<'a> Checker<'a> {
    /// Makes small mistakes in each rule of the selector that has a meaning, and checks each such mutant.
    pub fn selector_mutants(&self) -> Mutants {
        self.pattern_mutants("the selector", Stage::Select)
    }

    /// The same for the framework's `combine!` rules.
    pub fn combiner_mutants(&self) -> Mutants {
        self.pattern_mutants("the combiner", Stage::Combine)
    }

    /// The same for the steps of the legalizer.
    pub fn legalizer_mutants(&self) -> Mutants {
        let run = &StepRun {
            checkers: [self.clone(), self.oracle()],
            steps: Steps::new(self),
            siblings: Siblings::new(self.target.vocabulary()),
            search: self.search(FOR_STEPS),
        };
        let trials = run.steps.opcodes().par_iter().with_max_len(1).flat_map_iter(|&opcode| run.trials(opcode));
        Mutants { title: format!("the legalizer of {}", self.target.name()), trials: trials.collect() }
    }

    fn pattern_mutants(&self, title: &str, stage: Stage) -> Mutants {
        let siblings = &Siblings::new(self.target.vocabulary());
        let trials =
            self.campaign(stage, |all| all.wanted().flat_map_iter(|rule| all.trials(rule, siblings)).collect());
        Mutants { title: format!("{title} of {}", self.target.name()), trials }
    }

    pub(crate) fn mutated_guard(&self, rule: &SelectRule) -> Option<&'static str> {
        match self.mutant? {
            Mutant { source, change: Change::Guard(own) } if *source == rule.source => Some(own.guard),
            _ => None,
        }
    }

    fn oracle(&self) -> Checker<'a> {
        Checker { is_oracle: true, effort: ORACLE_EFFORT * self.effort, ..self.clone() }
    }

    /// The mutants of `guards`, and some of the edits that `find` gives for one of the `cases` at a time.
    fn changes(
        &self,
        guards: &'static [GuardMutant],
        unit: &Unit,
        find: impl Fn(&Case, &mut Rng) -> Option<Vec<Edit>>,
    ) -> Vec<Change> {
        let random = &mut seeded(&unit.outcome.to_string());
        let cases: Vec<&Case> = unit.cases.iter().filter(|case| has_meaning(case)).collect();
        let has_plain_cases = !cases.iter().all(|case| has_constants(case));
        let mut edits = Vec::new();
        for _ in 0..2 * EDITS * self.effort {
            let Some(case) = random.choice(&cases) else { break };
            let mut found = find(case, random).unwrap_or_default();
            // A constant that the rule has only passed on is no part of the rule.
            found.retain(|edit| !(edit.moves_a_constant() && has_constants(case) && has_plain_cases));
            let new: Vec<Edit> = found.into_iter().filter(|edit| !edits.contains(edit)).collect();
            edits.extend(random.choice(new));
            if edits.len() == EDITS * self.effort {
                break;
            }
        }
        guards.iter().map(Change::Guard).chain(edits.into_iter().map(Change::Made)).collect()
    }

    fn is_valid(&self, function: &Function, instance: &Instance) -> bool {
        let module = &self.symbols.module;
        verify_function(module, function).is_ok() && Wrapped::new(module, function, instance.size).is_ok()
    }

    fn outcome(&self, search: &Search, mut unit: Unit) -> Outcome {
        if unit.outcome.failure.is_none() {
            self.reason(search, &mut unit);
        }
        unit.outcome
    }
}

impl Campaign<'_> {
    fn trials(&self, rule: Rule, siblings: &Siblings) -> Vec<Trial> {
        let source = &rule.1.source;
        let unit = self.check(rule);
        if !is_comparable(&unit) {
            return Vec::new();
        }
        let changes =
            self.checker.changes(rule.1.mutants, &unit, |case, random| self.edits(source, case, siblings, random));
        let trial = |change: Change| {
            change.trial(&unit.outcome, |is_oracle| {
                let checker = if is_oracle { self.checker.oracle() } else { self.checker.clone() };
                let checker = &Checker { mutant: Some(Mutant { source, change }), ..checker };
                checker.outcome(self.search, self.by(checker).check(rule))
            })
        };
        changes.into_iter().map(trial).collect()
    }

    /// The edits of one of the instructions that the rule at `source` makes of `case`.
    fn edits(&self, source: &Source, case: &Case, siblings: &Siblings, random: &mut Rng) -> Option<Vec<Edit>> {
        let instance = &case.instance;
        let site = self.sites.iter().find(|site| instance.function.features.as_deref() == Some(&*site.cpu.features))?;
        let after = self.rewrite(instance, site).ok()?;
        let made = made_by(source, &after.firings).next()?;
        let at = random.choice(0..made.len())?;
        let is_valid = |function: Function| {
            let mutated = Rewritten { function, firings: Vec::new(), is_legalized: false };
            let lifted = without_panic(|| self.lift(&mutated, instance, site, None));
            lifted.is_ok_and(|own| self.checker.is_valid(&own.function, instance))
        };
        Some(siblings.edits(&after.function, &made, at, &is_valid))
    }
}

/// What the mutants of all steps of the legalizer share.
struct StepRun<'a> {
    /// The checker and its oracle.
    checkers: [Checker<'a>; 2],
    steps: Steps<'a>,
    siblings: Siblings,
    search: Search<'a>,
}

impl StepRun<'_> {
    fn trials(&self, opcode: Opcode) -> Vec<Trial> {
        let [checker, _] = &self.checkers;
        let units = self.checkers.each_ref().map(|own| LazyCell::new(move || self.steps.units(own, opcode)));
        let mut trials = Vec::new();
        for (step, unit) in units[0].iter().filter(|own| is_comparable(&own.1)) {
            let guards = step.step.map_or(&[][..], |own| own.mutants);
            for change in checker.changes(guards, unit, |case, random| self.edits(case, random)) {
                trials.push(change.trial(&unit.outcome, |is_oracle| {
                    let checker = &self.checkers[usize::from(is_oracle)];
                    let mutated = match change {
                        Change::Guard(_) => only(step, &self.steps.units(checker, opcode), None),
                        Change::Made(edit) => only(step, &units[usize::from(is_oracle)], Some(edit)),
                    };
                    checker.outcome(&self.search, mutated)
                }));
            }
        }
        trials
    }

    /// The edits of one of the instructions that the step has made of `case`.
    fn edits(&self, case: &Case, random: &mut Rng) -> Option<Vec<Edit>> {
        let function = case.rewritten.as_ref().ok()?;
        let made = made_in(&case.instance, function);
        let at = random.choice(0..made.len())?;
        Some(self.siblings.edits(function, &made, at, &|own| self.checkers[0].is_valid(&own, &case.instance)))
    }
}

/// The unit of `step`. With an `edit`, it has those of its cases that this changes.
fn only(step: &Decision, units: &[(Decision, Unit)], edit: Option<Edit>) -> Unit {
    let Some((_, unit)) = units.iter().find(|own| is_same(&own.0, step)) else {
        let failure = Some("it is not checked: no instance reaches this step".into());
        return Unit { outcome: Outcome { failure, ..Outcome::new(step.source, String::new()) }, cases: Vec::new() };
    };
    let mut cases = unit.cases.clone();
    if let Some(edit) = edit {
        cases.retain_mut(|Case { instance, rewritten, .. }| {
            rewritten.as_mut().is_ok_and(|function| edit.apply(function, &made_in(instance, function)))
        });
    }
    Unit { outcome: unit.outcome.clone(), cases }
}
