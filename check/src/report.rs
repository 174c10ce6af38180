//! What a check found.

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
    /// The types of an instance on which the solver reached its limit.
    pub timeout: Option<String>,
    /// Whether the rule fired, and what it made passed the verifier.
    pub has_fired: bool,
    /// Why it could not be checked, for a rule that is among the exceptions.
    pub excuse: Option<String>,
    /// What is wrong, with a counterexample where there is one.
    pub failure: Option<String>,
}

impl Outcome {
    pub(crate) fn new(source: &'static Source, part: String) -> Outcome {
        Outcome { source, part, compared: 0, proved: 0, timeout: None, has_fired: false, excuse: None, failure: None }
    }

    pub(crate) fn fail(&mut self, failure: String) {
        self.failure.get_or_insert(failure);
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

/// The outcomes of one check. Its text has the totals, and each rule that was neither proved nor simply compared.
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
        let count = |holds: fn(&Outcome) -> bool| {
            self.outcomes.iter().filter(|own| own.failure.is_none() && holds(own)).count()
        };
        let totals = [
            (count(|own| own.proved > 0 && own.timeout.is_none()), "proved"),
            (count(|own| own.timeout.is_some()), "compared, with a proof that timed out"),
            (count(|own| own.compared > 0 && own.proved == 0 && own.timeout.is_none()), "compared"),
            (count(|own| own.compared + own.proved == 0 && own.has_fired), "compiled, with nothing to compare"),
            (count(|own| !own.has_fired), "never reached"),
            (self.failures().count(), "failed"),
        ];
        let totals: Vec<String> =
            totals.iter().filter(|own| own.0 > 0).map(|(count, what)| format!("{count} {what}")).collect();
        writeln!(f, "{}: {} in all; {}", self.title, self.outcomes.len(), totals.join("; "))?;
        let compares = self.outcomes.iter().any(|own| own.compared > 0);
        for outcome in &self.outcomes {
            if let Some(types) = &outcome.timeout {
                writeln!(f, "timeout on {types}: {outcome}")?;
            }
            if compares && outcome.failure.is_none() && outcome.has_fired && outcome.compared + outcome.proved == 0 {
                writeln!(f, "nothing to compare: {outcome}")?;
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
