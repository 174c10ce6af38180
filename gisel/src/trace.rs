//! The record of which rules fired for which instructions. The stages write it, and [`crate::inspect`] publishes it.

use crate::dsl::Action;
use crate::{Function, Inst, Module, Passes, Source, Stage, SymbolId};
use std::fmt;
use std::ops::Range;

/// What one stage did to one function. [`Compiler::traced`](crate::Compiler::traced) reports these.
///
/// The optimizer may come to a function several times, and each time is reported as [`Stage::Combine`].
#[non_exhaustive]
pub struct Trace<'a> {
    /// The module of the function.
    pub module: &'a Module,
    /// Its symbol.
    pub symbol: SymbolId,
    /// The function after the stage, or where the stage failed. The instructions that it replaced are still readable.
    pub function: &'a Function,
    /// The stage.
    pub stage: Stage,
    /// What fired, in order. The selector goes from the last instruction to the first.
    pub firings: &'a [Firing],
}

/// One rule that fired for one instruction.
#[derive(Clone)]
pub struct Firing {
    /// The instruction.
    pub inst: Inst,
    /// The rule, or the opcode's declaration if no rule was needed.
    pub source: &'static Source,
    /// What kind of rule it is.
    pub cause: Cause,
    made: Range<usize>,
}

impl Firing {
    /// The firing that has made the instructions of `function` from number `first` on.
    pub(crate) fn new(function: &Function, inst: Inst, source: &'static Source, cause: Cause, first: usize) -> Firing {
        Firing { inst, source, cause, made: first..function.inst_count() }
    }

    /// The instructions that it made, constants included.
    pub fn made(&self) -> impl ExactSizeIterator<Item = Inst> + use<> {
        self.made.clone().map(|number| Inst(number as u32))
    }

    pub(crate) fn is_before(&self, inst: Inst) -> bool {
        self.made.end <= inst.index()
    }

    pub(crate) fn has_made(&self, inst: Inst) -> bool {
        self.made.contains(&inst.index())
    }
}

/// The kind of a [`Firing`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Cause {
    /// A rule of the selector or of the combiner.
    Rule,
    /// A rule whose right side is hand-written Rust.
    Custom,
    /// A rule of a `fn` table, which the rule for the instruction has called.
    Table,
    /// The operands are constants.
    Folding,
    /// A value is in no bank, and the instruction works on its parts.
    Split,
    /// A pass of the optimizer. The source says what it has done.
    Pass(Passes),
    /// A step of the legalizer.
    Step(Action),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cause::Rule | Cause::Custom => f.write_str("rule"),
            Cause::Table => f.write_str("table"),
            Cause::Folding => f.write_str("fold"),
            Cause::Split => f.write_str("split"),
            Cause::Pass(pass) => pass.fmt(f),
            Cause::Step(action) => action.fmt(f),
        }
    }
}
