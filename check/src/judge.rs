//! Compares each instance with what its rule made of it: in the interpreter, in the solver and on the machine.

use crate::instance::{Instance, Sample, Wrapped};
use crate::smt::{self, Obligation, Proof, Search, Symbols, Terms};
use crate::{Checker, Outcome, Report};
use gisel::generic::{G_CALL, G_GET_ROUNDING};
use gisel::*;
use rayon::prelude::*;

/// z3's steps for one instance at the least effort. A million take about a second. Many expansions of products and
/// quotients are beyond any limit, so the legalizer's is short.
pub const FOR_PATTERNS: u64 = 2_000_000;
pub const FOR_STEPS: u64 = 400_000;

/// The unspecified bytes of a rewritten instance, which differ from those of the original.
const FILLER: u8 = 0xc3;

/// An instance on which a rule has fired.
#[derive(Clone)]
pub struct Case {
    pub instance: Instance,
    /// What the rule made, as generic instructions, or why there is no such form.
    pub rewritten: std::result::Result<Function, String>,
    pub samples: Vec<Sample>,
    pub runs_natively: bool,
    /// The other rules that its result depends on.
    pub others: Vec<&'static Source>,
}

pub struct Unit {
    pub outcome: Outcome,
    pub cases: Vec<Case>,
}

/// Whether it has a call or an opaque opcode, whose meaning is outside the formula.
fn calls(function: &Function) -> bool {
    let is_outside = |opcode: Opcode| opcode == G_CALL || opcode.is(dsl::Properties::OPAQUE);
    function.blocks().flat_map(|block| function.insts(block)).any(|inst| is_outside(function.opcode(inst)))
}

impl Checker<'_> {
    /// `work` is the solver's steps for one query at the least effort.
    pub(crate) fn search(&self, work: u64) -> Search<'_> {
        Search::new(self.solver.as_deref(), work, self.effort, self.exhausted_bits)
    }

    pub(crate) fn judge(&self, title: &str, work: u64, units: Vec<Unit>) -> Report {
        self.judge_with(title, &self.search(work), units)
    }

    pub(crate) fn judge_with(&self, title: &str, search: &Search, mut units: Vec<Unit>) -> Report {
        units.par_iter_mut().with_max_len(1).for_each(|unit| self.reason(search, unit));
        let share = units.len().div_ceil(rayon::current_num_threads()).max(1);
        units.par_chunks_mut(share).for_each(|units| self.run(units));
        for Unit { outcome, cases } in &mut units {
            if outcome.compared + outcome.proved == 0 && cases.iter().any(|case| !case.instance.needs_program) {
                let reason =
                    cases.iter().find_map(|case| case.rewritten.as_ref().err()).map_or("it calls a routine", |own| own);
                outcome.fail(format!("it is not checked: no machine here runs it, and {reason}"));
            }
            let is_excused = self.exceptions.iter().any(|text| outcome.source.text.contains(text));
            let is_gap = |failure: &mut String| {
                is_excused && ["it is not ", "it never fires"].iter().any(|own| failure.starts_with(own))
            };
            outcome.excuse =
                outcome.failure.take_if(is_gap).and_then(|failure| Some(failure.lines().next()?.to_owned()));
        }
        Report {
            title: format!("{title} of {}", self.target.name()),
            outcomes: units.into_iter().map(|unit| unit.outcome).collect(),
        }
    }

    /// Judges the cases of `unit` in the interpreter and in the solver, the smallest first.
    pub(crate) fn reason(&self, search: &Search, Unit { outcome, cases }: &mut Unit) {
        cases.sort_by_key(|case| {
            case.instance.types().iter().map(|ty| ty.total_bits()).filter(|&bits| bits > 1).sum::<u32>()
        });
        let failure = |case: &Case, verdict: std::result::Result<(), String>| {
            verdict.err().map(|problem| self.describe(&case.instance, &case.others, &problem))
        };
        let by_running = cases.iter().find_map(|case| failure(case, self.interpret(case, outcome)));
        // The operands of a sample are easier to read than those that the solver picks.
        outcome.failure.take_if(|known| by_running.is_some() && known.starts_with("by the solver"));
        outcome.failure = outcome.failure.take().or(by_running);
        if outcome.failure.is_none() && search.has_solver() {
            outcome.failure = cases.iter().find_map(|case| failure(case, self.prove(search, case, outcome)));
        }
    }

    pub(crate) fn interpret(&self, case: &Case, outcome: &mut Outcome) -> std::result::Result<(), String> {
        let Ok(rewritten) = &case.rewritten else { return Ok(()) };
        let wrapped = Wrapped::new(&self.symbols.module, rewritten, case.instance.size);
        let wrapped = wrapped.map_err(|error| format!("what it makes is not valid: {error}"))?;
        let mut run = wrapped.interpreter();
        for (sample, unspecified) in case.samples.iter().zip([FILLER, !FILLER].into_iter().cycle()) {
            match run(&sample.input, unspecified) {
                Ok(actual) => {
                    case.instance.compare(sample, &actual).map_err(|wrong| format!("in the interpreter, {wrong}"))?
                }
                Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(()),
                Err(error) => {
                    return Err(format!("in the interpreter, with {}: {error}", case.instance.inputs(&sample.input)));
                }
            }
        }
        outcome.compared += usize::from(!case.samples.is_empty() && !case.runs_natively);
        Ok(())
    }

    /// An instance on scalar integers must have a formula.
    fn prove(&self, search: &Search, case: &Case, outcome: &mut Outcome) -> std::result::Result<(), String> {
        let instance = &case.instance;
        if instance.needs_program || calls(&instance.function) || has_unknown_size(instance) {
            return Ok(());
        }
        let is_integer = instance.types().iter().all(|ty| !ty.is_float() && !ty.is_vector())
            && instance.function.opcode(instance.root.1) != G_GET_ROUNDING;
        // A general proof leaves out only the claim about the upper bits of a register.
        let is_covered = outcome.is_general && outcome.proved > 0 && outcome.part.is_empty() && !is_integer;
        let proof = match &case.rewritten {
            Ok(rewritten) if calls(rewritten) => return Ok(()),
            Ok(rewritten) => {
                let obligation = Obligation {
                    instance,
                    rewritten,
                    symbols: &Symbols::default(),
                    has_rounding_modes: self.native.is_some(),
                    is_glance: is_covered || outcome.timeout.is_some(),
                };
                smt::prove(search, &mut Terms::default(), &obligation).map_err(|error| error.to_string())?
            }
            Err(reason) => Proof::Impossible(reason.clone()),
        };
        match proof {
            Proof::Holds => outcome.proved += 1,
            Proof::Fails(counterexample, _) => return Err(format!("by the solver, {counterexample}")),
            Proof::Impossible(reason) if is_integer && !instance.has_extras => {
                return Err(format!("it is not proved: {reason}"));
            }
            _ if is_covered || instance.has_extras && outcome.proved > 0 => {}
            Proof::TimedOut => outcome.note_timeout(instance),
            Proof::Impossible(_) => outcome.is_general &= outcome.part.is_empty(),
        }
        Ok(())
    }

    fn run(&self, units: &mut [Unit]) {
        let Some((target, runner)) = &self.native else { return };
        let is_run = |unit: &Unit, case: &Case| unit.outcome.failure.is_none() && case.runs_natively;
        let all = units.iter().enumerate().flat_map(|(at, unit)| unit.cases.iter().map(move |case| (at, case)));
        let all: Vec<(usize, &Case)> = all.filter(|&(at, case)| is_run(&units[at], case)).collect();
        if all.is_empty() {
            return;
        }
        let cases: Vec<_> = all.iter().map(|(_, case)| (&case.instance, &case.samples[..])).collect();
        let verdicts: Vec<_> = match runner.run(*target, &self.symbols.module, &cases) {
            Ok(verdicts) => {
                let describe = |case: &Case, wrong| {
                    self.describe(&case.instance, &case.others, &format!("on the machine, {wrong}"))
                };
                all.iter()
                    .zip(verdicts)
                    .map(|(&(at, case), wrong)| (at, wrong.map(|wrong| describe(case, wrong))))
                    .collect()
            }
            Err(error) => {
                vec![(all[0].0, Some(format!("the instances of this and other rules cannot be run: {error}")))]
            }
        };
        for (at, wrong) in verdicts {
            units[at].outcome.compared += 1;
            if let Some(wrong) = wrong {
                units[at].outcome.fail(wrong);
            }
        }
    }

    /// `others` are the rules that fired beside the one that is judged.
    pub(crate) fn describe(&self, instance: &Instance, others: &[&Source], problem: &str) -> String {
        let features = instance.function.features.as_deref().filter(|own| !own.is_empty());
        let features = features.map(|own| format!(", with {own}")).unwrap_or_default();
        let others: String = others.iter().map(|source| format!("\n  {source}")).collect();
        let others = if others.is_empty() { others } else { format!("\nthese rules fired too:{others}") };
        match self.listing(instance) {
            listing if listing.is_empty() && others.is_empty() => problem.to_owned(),
            listing => format!("{problem}\nin this instance{features}:{listing}{others}"),
        }
    }

    /// The instructions of the pattern, each after its constants.
    pub(crate) fn listing(&self, instance: &Instance) -> String {
        let function = &instance.function;
        let with_constants = |inst| {
            let values = function.operands(inst).iter().filter_map(|operand| operand.value());
            values.filter_map(|value| function.floating(value)).chain([inst])
        };
        let line =
            |inst| format!("\n  {}", text::instruction(&self.symbols.module, self.target.vocabulary(), function, inst));
        instance.marked().flat_map(with_constants).take(16).map(line).collect()
    }
}

/// Whether it copies or fills a number of bytes that is not constant. That takes a call or a loop, and has no formula.
fn has_unknown_size(instance: &Instance) -> bool {
    let function = &instance.function;
    let root = instance.root.1;
    let size = function.operands(root).last().and_then(|operand| operand.value());
    function.opcode(root).has_operand("size") && size.is_some_and(|size| function.small_constant(size).is_none())
}
