//! What became of the mutants.

use gisel::Source;
use std::fmt;

/// The share of the mutants with another meaning that must be reported, in percent.
const REQUIRED: usize = 99;

/// What became of one mutant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fate {
    /// The check fails on it.
    Reported,
    /// The check passes, and a longer one on other instances finds this counterexample.
    Survived(String),
    /// Both pass, and the solver shows on each instance that it means the same.
    Equal,
    /// Both pass, and the solver has timed out or has had no formula.
    Undecided,
}

/// One mutant of one rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// The rule.
    pub source: &'static Source,
    /// For a legalizer rule, the opcode and the step.
    pub part: String,
    /// What was changed.
    pub change: String,
    /// What became of it.
    pub fate: Fate,
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Source { file, line, text } = self.source;
        write!(f, "{file}:{line}: {}, with {}", if self.part.is_empty() { text } else { &*self.part }, self.change)
    }
}

/// The outcome of a mutation run. Its text has the totals, and each mutant that was not reported.
#[must_use = "call `assert_ok`"]
pub struct Mutants {
    pub(super) title: String,
    pub(super) trials: Vec<Trial>,
}

impl Mutants {
    /// Every mutant.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    fn count(&self, is_counted: impl Fn(&Fate) -> bool) -> usize {
        self.trials.iter().filter(|trial| is_counted(&trial.fate)).count()
    }

    fn reported_and_survived(&self) -> (usize, usize) {
        (self.count(|fate| *fate == Fate::Reported), self.count(|fate| matches!(fate, Fate::Survived(_))))
    }

    /// Prints the outcome.
    ///
    /// # Panics
    /// If fewer than 99% of the mutants that are known to differ in meaning were reported, or there are none.
    #[track_caller]
    pub fn assert_ok(&self) {
        let (reported, survived) = self.reported_and_survived();
        assert!(reported > 0 && 100 * reported >= REQUIRED * (reported + survived), "{self}");
        println!("{self}");
    }
}

impl fmt::Display for Mutants {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (reported, survived) = self.reported_and_survived();
        let [equal, undecided] = [Fate::Equal, Fate::Undecided].map(|own| self.count(|fate| *fate == own));
        write!(f, "the mutants of {}: {} in all; ", self.title, self.trials.len())?;
        writeln!(f, "{reported} reported; {survived} survived; {equal} equal; {undecided} undecided")?;
        if !gisel::dsl::GuardMutant::ARE_COMPILED {
            writeln!(f, "no guard was changed, since gisel was built without its feature `mutants`")?;
        }
        self.trials.iter().try_for_each(|trial| match &trial.fate {
            Fate::Reported => Ok(()),
            Fate::Survived(problem) => writeln!(f, "survived: {trial}\n  {}", problem.replace('\n', "\n  ")),
            Fate::Equal => writeln!(f, "equal: {trial}"),
            Fate::Undecided => writeln!(f, "undecided: {trial}"),
        })
    }
}
