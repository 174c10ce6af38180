//! What tools read of the tables: the rules, their patterns, and which of them fired.
//!
//! `gisel explain`, `gisel coverage` and the rule checker are built on this. Compiling needs none of it.

mod nearest;
mod pattern;

pub use crate::legalize::Support;
pub(crate) use nearest::{nearest_rules, nearest_steps};
#[doc(hidden)]
pub use pattern::{Pattern, Shape};

use crate::dsl::{Action, Step};
use crate::optimize::combine;
use crate::verify::Verifier;
use crate::*;
use std::fmt;
use std::ops::Range;

/// What one stage did to one function. [`Compiler::traced`] reports these.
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
            Cause::Step(action) => action.fmt(f),
        }
    }
}

/// What the legalizer would do with an instruction.
#[derive(Clone, Copy)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Decision {
    /// The action.
    pub action: Action,
    /// The rule, or the opcode's declaration for a default.
    pub source: &'static Source,
    #[doc(hidden)]
    pub step: Option<&'static Step>,
}

impl Decision {
    /// The decision to take `action` for `opcode` with no rule, as its declaration says.
    pub fn by_default(opcode: Opcode, action: Action) -> Decision {
        Decision { action, source: &opcode.declaration().source, step: None }
    }
}

/// The rules of the combiner, which every target shares, each with the opcode at its root.
#[doc(hidden)]
pub fn combines() -> impl Iterator<Item = (Root, &'static SelectRule)> {
    combine::rules()
}

/// A function that takes the value operands of `inst` and computes its results from its opcode's `eval`.
#[doc(hidden)]
pub fn meaning(function: &Function, inst: Inst) -> Option<Result<Function>> {
    function.opcode(inst).declaration().eval.map(|eval| interpret::isolate(function, inst, Some(eval)))
}

/// Makes the selector select every instruction of `function`, even one that nothing uses.
#[doc(hidden)]
pub fn keep_all(function: &mut Function) {
    let all: Vec<_> =
        function.blocks().flat_map(|block| function.insts(block).map(move |inst| (block, inst))).collect();
    for (block, inst) in all {
        let (opcode, (start, results)) = (function.opcode(inst), (function.pool.len(), function.result_range(inst)));
        if !function.has_effects(inst) && opcode != generic::G_PHI {
            function.pool.extend_from_within(results.clone());
            function.pool.extend_from_within(function.operand_range(inst));
            let (flags, location) = (function.flags(inst) | Flags::VOLATILE, function.location(inst));
            function.claim(start, results.len(), location);
            function.append(opcode, flags, (start, results.len()), location, Some((block, Some(inst))));
            function.remove(block, inst);
        }
    }
}

/// What tools may ask.
impl Tables {
    /// The types that have a bank.
    pub fn register_types(&self) -> impl Iterator<Item = Type> {
        self.register_types.iter().map(|row| row.0)
    }

    /// The target's legalizer steps for `opcode`, in order, each with its rule.
    #[doc(hidden)]
    pub fn steps(&self, opcode: Opcode) -> impl Iterator<Item = Decision> {
        let steps = self.row(opcode).into_iter().flat_map(|row| &row.steps);
        steps.map(|&(step, source)| Decision { action: step.action, source, step: Some(step) })
    }

    /// The selector's rules, those of `fn` tables included.
    pub fn select_rules(&self) -> impl Iterator<Item = (Root, &'static SelectRule)> {
        self.selectors.iter().flat_map(|set| set.rules.iter().map(|rule| (set.root, rule)))
    }

    /// The step that the legalizer takes first for `inst`.
    #[doc(hidden)]
    pub fn decide(&self, function: &Function, inst: Inst) -> Option<Decision> {
        Query::new(self, function, inst).decide()
    }

    /// Replaces `inst` as `action` does, and leaves what that makes as it is.
    #[doc(hidden)]
    pub fn apply(&self, function: &mut Function, block: Block, inst: Inst, action: Action) -> Result<()> {
        legalize::step(function, self, block, inst, action)
    }

    /// Selects only the legal instructions of `block` that stand at `location`. The others need not be legal.
    #[doc(hidden)]
    pub fn select_at(
        &self,
        module: &Module,
        function: &mut Function,
        block: Block,
        location: Location,
    ) -> Result<Vec<Firing>> {
        select::run_at(module, function, self, block, location)
    }

    /// Verifies `function` and takes it through `stage` alone, which is `Combine`, `Legalize` or `Select`.
    #[doc(hidden)]
    pub fn advance(&self, module: &Module, function: &mut Function, stage: Stage) -> Result<Vec<Firing>> {
        let (mut verifier, mut firings) = (Verifier::default(), Vec::new());
        verifier.function(module, function)?;
        let (cfg, trace) = (&mut verifier.cfg, Some(&mut firings));
        match stage {
            Stage::Combine => combine::run(function, self, cfg, trace),
            Stage::Legalize => legalize::run(function, self, cfg, None, &mut Default::default(), trace)?,
            Stage::Select => {
                banks::check(function, self)?;
                banks::assign(function, self);
                select::run(module, function, self, cfg, &mut Default::default(), trace)?;
            }
            _ => return Err(Error::invalid(format!("the stage {stage} has no rules"))),
        }
        function.stage = stage;
        Ok(firings)
    }
}
