//! What a check found.

use crate::instance::Instance;
use gisel::Source;
use std::fmt;

/// What became of one rule. A legalizer rule has one of these for each of its opcodes and steps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The rule.
    pub source: &'static Source,
    /// For a legalizer rule, the opcode and the step.
    pub part: String,
    /// How many instances were compared with the interpreter.
    pub compared: usize,
    /// How many instances were proved for all values of their operands.
    pub proved: usize,
    /// Whether those instances stand for every type, immediate, flag and constant that the rule takes.
    pub is_general: bool,
    /// Why they do not, for a rule of the selector or of the combiner.
    pub gap: Option<String>,
    /// The types of an instance on which the solver reached its limit.
    pub timeout: Option<String>,
    /// Whether the rule fired, and what it made passed the verifier.
    pub has_fired: bool,
    /// Why it could not be checked, for a rule that is among the exceptions.
    pub excuse: Option<String>,
    /// What is wrong, with a counterexample where there is one.
    pub failure: Option<String>,
}

/// How much is known of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is right for all operands, and for every type, immediate, flag and constant that it takes.
    Proved,
    /// It is right for all operands of the instances that were tried.
    Sampled,
    /// The solver gave up on an instance, and a sweep over many values found nothing.
    TimedOut,
    /// It has no formula, and agrees with the interpreter on edge and random operands.
    Compared,
    /// It has fired and made valid code, and there is nothing to compare that with.
    Compiled,
    /// No instance has reached it.
    Unreached,
    /// It is wrong, or it could not be checked.
    Failed,
}

impl Verdict {
    const WORDS: [(Verdict, &str); 7] = [
        (Verdict::Proved, "proved"),
        (Verdict::Sampled, "sampled"),
        (Verdict::TimedOut, "swept, with a proof that timed out"),
        (Verdict::Compared, "compared"),
        (Verdict::Compiled, "compiled, with nothing to compare"),
        (Verdict::Unreached, "never reached"),
        (Verdict::Failed, "failed"),
    ];
}

impl Outcome {
    pub(crate) fn new(source: &'static Source, part: String) -> Outcome {
        let (gap, timeout, excuse, failure) = Default::default();
        Outcome {
            source,
            part,
            compared: 0,
            proved: 0,
            is_general: false,
            gap,
            timeout,
            has_fired: false,
            excuse,
            failure,
        }
    }

    /// How much is known of the rule.
    pub fn verdict(&self) -> Verdict {
        match self {
            Outcome { failure: Some(_), .. } => Verdict::Failed,
            Outcome { has_fired: false, .. } => Verdict::Unreached,
            Outcome { timeout: Some(_), .. } => Verdict::TimedOut,
            Outcome { proved: 1.., is_general: true, .. } => Verdict::Proved,
            Outcome { proved: 1.., .. } => Verdict::Sampled,
            Outcome { compared: 1.., .. } => Verdict::Compared,
            _ => Verdict::Compiled,
        }
    }

    pub(crate) fn fail(&mut self, failure: String) {
        self.failure.get_or_insert(failure);
    }

    pub(crate) fn leave_open(&mut self, gap: String) {
        self.gap.get_or_insert(gap);
    }

    pub(crate) fn note_timeout(&mut self, instance: &Instance) {
        self.timeout.get_or_insert_with(|| instance.function.type_parameters(instance.root.1)[0].to_string());
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Source { file, line, text } = self.source;
        match &*self.part {
            "" => write!(f, "{file}:{line}: {text}"),
            part if self.failure.is_some() => write!(f, "{file}:{line}: {text}\n  for {part}"),
            part => write!(f, "{file}:{line}: {part}"),
        }
    }
}

/// The outcomes of one check. Its text has the totals, each timeout, and why a rule is not proved.
#[must_use = "call `assert_ok`"]
pub struct Report {
    pub(crate) title: String,
    pub(crate) outcomes: Vec<Outcome>,
}

impl Report {
    /// Every outcome.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// How many rules have `verdict`.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.verdict() == verdict).count()
    }

    /// The rules that are wrong, or that could not be checked.
    pub fn failures(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().filter(|outcome| outcome.failure.is_some())
    }

    /// Prints the report.
    ///
    /// # Panics
    /// If it has a failure, or nothing was checked.
    #[track_caller]
    pub fn assert_ok(&self) {
        assert!(self.failures().next().is_none() && !self.outcomes.is_empty(), "{self}");
        println!("{self}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let totals = Verdict::WORDS.map(|(verdict, words)| (self.count(verdict), words));
        let totals: Vec<String> =
            totals.iter().filter(|own| own.0 > 0).map(|(count, what)| format!("{count} {what}")).collect();
        writeln!(f, "{}: {} in all; {}", self.title, self.outcomes.len(), totals.join("; "))?;
        let compares = self.outcomes.iter().any(|own| own.compared > 0);
        for outcome in &self.outcomes {
            match (outcome.verdict(), &outcome.timeout, &outcome.gap) {
                (Verdict::TimedOut, Some(types), _) => writeln!(f, "timeout on {types}: {outcome}")?,
                (Verdict::Sampled, _, Some(gap)) => writeln!(f, "sampled, since {gap}: {outcome}")?,
                (Verdict::Compared, _, Some(gap)) => writeln!(f, "compared, since {gap}: {outcome}")?,
                (Verdict::Compiled, ..) if compares => writeln!(f, "nothing to compare: {outcome}")?,
                _ => {}
            }
            if let Some(why) = &outcome.excuse {
                writeln!(f, "exception: {outcome}: {why}")?;
            }
        }
        self.failures().try_for_each(|own| {
            writeln!(f, "\nerror: {own}\n  {}", own.failure.as_deref().unwrap_or_default().replace('\n', "\n  "))
        })
    }
}
