//! Checks a gisel target's tables, and each of its rules against the meanings of the opcodes. Use it in tests.
//!
//! Instances come from each rule's own pattern. They are run before and after the rule, on edge and random values, and
//! z3 proves them for all operands and constants. `docs/checking.md` has the method and its limits.
//!
//! ```no_run
//! # fn test(target: &dyn gisel::native::NativeTarget) {
//! use gisel_check::{Checker, Runner};
//!
//! let checker = Checker::native(target, Runner::new("cc")).with_features("+avx2").with_solver("z3");
//! checker.tables().assert_ok();
//! checker.features().assert_ok();
//! checker.legalizer().assert_ok();
//! checker.splitting().assert_ok();
//! checker.instructions().assert_ok();
//! checker.meanings().assert_ok();
//! checker.selector().assert_ok();
//! # }
//! ```

pub mod allocation;
mod classes;
mod contexts;
mod cpus;
mod features;
mod general;
mod generate;
mod instance;
mod judge;
mod lift;
mod lowerings;
mod mutants;
mod patterns;
mod reach;
mod readings;
mod report;
mod rows;
mod runner;
mod samples;
mod sampling;
mod smt;
mod splitting;
mod steps;
mod tables;
mod zeros;

pub use mutants::{Fate, Mutants, Trial};
pub use report::{Outcome, Report, Verdict};
pub use runner::Runner;
#[doc(hidden)]
pub use samples::edges;

use fastrand::Rng;
use gisel::native::NativeTarget;
use gisel::{Opcode, Source, Tables, Target, Type};
use instance::{Instance, Sample};
use std::hash::BuildHasher;
use std::sync::Arc;

/// How many lists of operands an instance on scalars is run on.
const SAMPLES: usize = 24;
const ORACLE_SAMPLES: usize = 96;

/// The checks of one target. Every choice is seeded, so a failure comes again.
#[derive(Clone)]
pub struct Checker<'a> {
    target: &'a dyn Target,
    native: Option<(&'a dyn NativeTarget, Runner)>,
    /// Each list of features, and whether the runner's machine has them.
    features: Vec<(String, bool)>,
    solver: Option<String>,
    effort: usize,
    exhausted_bits: u32,
    only: String,
    removed: &'a [Opcode],
    exceptions: &'a [&'a str],
    symbols: Arc<generate::Symbols>,
    /// What is changed on purpose in one rule.
    mutant: Option<mutants::Mutant>,
    /// Whether it is the second opinion on a mutant, which draws other instances and more operands.
    is_oracle: bool,
}

/// The target with one list of features.
struct Cpu {
    features: String,
    tables: Arc<Tables>,
    runs: bool,
}

impl<'a> Checker<'a> {
    /// A checker that runs rules in the interpreter alone, through the `meaning` of each machine instruction.
    ///
    /// The environment variables `GISEL_CHECK_EFFORT`, `GISEL_CHECK_EXHAUST` and `GISEL_CHECK_ONLY` start it as
    /// [`Checker::with_effort`], [`Checker::exhausting`] and [`Checker::only`] would.
    pub fn new(target: &'a dyn Target) -> Checker<'a> {
        let effort = setting("GISEL_CHECK_EFFORT", 1) as usize;
        let exhausted_bits = setting("GISEL_CHECK_EXHAUST", 16);
        let only = std::env::var("GISEL_CHECK_ONLY").unwrap_or_default();
        let symbols = Arc::new(generate::symbols().expect("the symbols are valid"));
        Checker {
            target,
            native: None,
            features: vec![(String::new(), true)],
            solver: None,
            effort: 1,
            exhausted_bits,
            only,
            removed: &[],
            exceptions: &[],
            symbols,
            mutant: None,
            is_oracle: false,
        }
        .with_effort(effort)
        .exhausting(exhausted_bits)
    }

    /// A checker that also runs the machine code, which checks the encodings and needs no meanings.
    pub fn native(target: &'a dyn NativeTarget, runner: Runner) -> Checker<'a> {
        Checker { native: Some((target, runner)), ..Checker::new(target) }
    }

    /// Also checks the tables for `features`, as in `+avx2,+bmi`.
    pub fn with_features(mut self, features: &str) -> Checker<'a> {
        self.features.push((features.into(), true));
        self
    }

    /// The same for features that the runner's machine lacks. Their instructions need meanings.
    pub fn with_foreign_features(mut self, features: &str) -> Checker<'a> {
        self.features.push((features.into(), false));
        self
    }

    /// Also proves rules, with `program` as z3. A rule on scalar integers that has no formula is then a failure.
    pub fn with_solver(self, program: &str) -> Checker<'a> {
        Checker { solver: Some(program.into()), ..self }
    }

    /// Names legal opcodes that need no selector rule, because a pass of the target removes them first.
    pub fn with_removed(self, removed: &'a [Opcode]) -> Checker<'a> {
        Checker { removed, ..self }
    }

    /// Names rules, by a piece of their text, that other tests cover. If they cannot be checked here, the report lists
    /// them and does not fail. A counterexample still fails it.
    pub fn with_exceptions(self, exceptions: &'a [&'a str]) -> Checker<'a> {
        Checker { exceptions, ..self }
    }

    /// Multiplies the instances of each rule and the solver's limit. It starts at 1.
    pub fn with_effort(self, effort: usize) -> Checker<'a> {
        Checker { effort: effort.max(1), ..self }
    }

    /// Where the solver gives up, tries every value of operands that together have at most `bits` bits, up to 32. It
    /// starts at 16, which is all of f16.
    pub fn exhausting(self, bits: u32) -> Checker<'a> {
        Checker { exhausted_bits: bits.min(32), ..self }
    }

    /// Leaves out the rules in whose `file:line: text` there is no `text`.
    pub fn only(self, text: &str) -> Checker<'a> {
        Checker { only: text.into(), ..self }
    }

    fn is_wanted(&self, source: &Source) -> bool {
        self.only.is_empty() || source.to_string().contains(&self.only)
    }

    fn cpus(&self) -> Vec<Cpu> {
        let cpu = |(features, runs): &(String, bool)| {
            let tables = self
                .target
                .tables(features)
                .unwrap_or_else(|error| panic!("there are no tables for `{features}`: {error}"));
            Cpu { features: features.clone(), tables, runs: *runs && self.native.is_some() }
        };
        self.features.iter().map(cpu).collect()
    }

    fn samples(&self, instance: &Instance, random: &mut Rng) -> Vec<Sample> {
        let count = if self.is_oracle { ORACLE_SAMPLES } else { SAMPLES };
        if instance.needs_program { Vec::new() } else { instance.samples(&self.symbols.module, count, random) }
    }

    fn random(&self, text: &str) -> Rng {
        if self.is_oracle { seeded(text).fork() } else { seeded(text) }
    }
}

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number: {text}")))
}

/// What a rule meets depends on its own text, so editing another rule or moving this one changes nothing.
fn seeded(text: &str) -> Rng {
    Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(text))
}

/// Picks the instances of a rule: one for each kind, which is a list of types, and some more with other numbers.
struct Quota {
    kept: Vec<(Vec<Type>, Vec<i64>)>,
    count: usize,
    kinds: usize,
}

impl Quota {
    fn new(count: usize) -> Quota {
        Quota::with_kinds(count, 2 * count)
    }

    fn with_kinds(count: usize, kinds: usize) -> Quota {
        Quota { kept: Vec::new(), count, kinds }
    }

    fn wants(&self, instance: &Instance) -> bool {
        let types = instance.types();
        let same: Vec<_> = self.kept.iter().filter(|own| own.0 == types).collect();
        let limit = if same.is_empty() { self.kinds } else { self.count };
        self.kept.len() < limit && same.iter().all(|own| own.1 != instance.numbers)
    }

    fn note(&mut self, instance: &Instance) {
        self.kept.push((instance.types(), instance.numbers.clone()));
    }
}
