//! What the check of allocation found.

use super::pair::Pair;
use gisel::{Block, Function, Inst, SymbolId, Value, text};
use std::fmt;

/// A report shows a function that is wrong, if its two forms have no more lines than this.
const MAX_LISTING_LINES: usize = 400;

/// An instruction and its block.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Point {
    pub block: Block,
    pub inst: Inst,
}

/// A fault, before it is put into words.
pub(super) struct Problem {
    text: String,
    value: Option<Value>,
    old: Option<Point>,
    new: Option<Point>,
}

impl Problem {
    pub fn new(text: impl Into<String>) -> Problem {
        Problem { text: text.into(), value: None, old: None, new: None }
    }

    /// A problem whose text has `value` as its subject.
    pub fn about(value: Value, predicate: impl fmt::Display) -> Problem {
        Problem { value: Some(value), ..Problem::new(format!("%{} {predicate}", value.index())) }
    }

    /// Names the value that the instruction was writing.
    pub fn with_value(self, value: Option<Value>) -> Problem {
        let Some(value) = value else { return self };
        Problem { text: format!("for %{}, {}", value.index(), self.text), value: Some(value), ..self }
    }

    pub fn adding(self, text: &str) -> Problem {
        Problem { text: self.text + text, ..self }
    }

    pub fn at(self, old: Option<Point>, new: Option<Point>) -> Problem {
        Problem { old, new, ..self }
    }
}

/// The first thing that is wrong with the allocation of one function.
#[derive(Clone)]
#[non_exhaustive]
pub struct Fault {
    /// The function.
    pub symbol: SymbolId,
    /// The instruction of the allocated function, unless the fault is in the function as a whole.
    pub inst: Option<Inst>,
    /// The value of the original that is lost or misplaced.
    pub value: Option<Value>,
    message: String,
    listing: String,
}

impl Fault {
    pub(super) fn new(pair: &Pair, symbol: SymbolId, problem: Problem) -> Fault {
        let line = |function: &Function, inst| text::instruction(pair.module, pair.vocabulary, function, inst);
        let mut message = format!("in @{}: {}", pair.module[symbol].name().escape_ascii(), problem.text);
        let mut listing = String::new();
        for (form, function, point) in [("selected", pair.before, problem.old), ("allocated", pair.after, problem.new)]
        {
            if let Some(Point { block, inst }) = point {
                message += &format!("\n  {form}, in bb.{}: {}", block.index(), line(function, inst));
            }
            listing += &format!("{form}:\n");
            for block in function.blocks() {
                listing += &format!("bb.{}:\n", block.index());
                for inst in function.insts(block) {
                    let mark = if point.is_some_and(|point| point.inst == inst) { '>' } else { ' ' };
                    listing += &format!("{mark} {}\n", line(function, inst));
                }
            }
        }
        Fault { symbol, inst: problem.new.map(|point| point.inst), value: problem.value, message, listing }
    }

    /// Both forms of the function, with the numbers that the message uses and a `>` at the fault.
    pub fn listing(&self) -> &str {
        &self.listing
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

/// The outcome of checking a program. Its text has each fault, and the shortest function that has one.
#[must_use = "call `assert_ok`"]
pub struct Report {
    pub(super) functions: usize,
    pub(super) faults: Vec<Fault>,
}

impl Report {
    /// How many functions were checked. One that was already allocated in the input is not among them.
    pub fn functions(&self) -> usize {
        self.functions
    }

    /// A fault for each function that is wrong.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// # Panics
    /// If it has a fault, or nothing was checked.
    #[track_caller]
    pub fn assert_ok(&self) {
        assert!(self.faults.is_empty() && self.functions > 0, "{self}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "allocation: {} in all; {} failed", self.functions, self.faults.len())?;
        for fault in &self.faults {
            writeln!(f, "\nerror: {fault}")?;
        }
        let shortest = self.faults.iter().map(Fault::listing).min_by_key(|listing| listing.len());
        match shortest.filter(|listing| listing.lines().count() <= MAX_LISTING_LINES) {
            Some(listing) => write!(f, "\n{listing}"),
            None => Ok(()),
        }
    }
}
