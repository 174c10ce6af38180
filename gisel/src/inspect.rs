//! What tools read of the tables: the rules, their patterns, and which of them fired.
//!
//! `gisel explain`, `gisel coverage` and the rule checker are built on this. Compiling needs none of it.

#[doc(hidden)]
pub use crate::dsl::pattern::{Pattern, Shape};
#[doc(hidden)]
pub use crate::interpret::float::class_of;
pub use crate::legalize::{Decision, Support};
pub use crate::trace::{Cause, Firing, Trace};

use crate::dsl::Action;
use crate::interpret::{Lane, Outcome, Round};
use crate::optimize::combine::{self, Repertoire};
use crate::verify::Verifier;
use crate::{
    BigUint, Block, Error, Flags, Function, Inst, Location, Module, Opcode, Result, Root, SelectRule, Stage, Tables,
    Type, banks, generic, interpret, legalize, select,
};

/// A function that takes the value operands of `inst` and computes its results from its opcode's `eval`.
#[doc(hidden)]
pub fn meaning(function: &Function, inst: Inst) -> Option<Result<Function>> {
    function.opcode(inst).declaration().eval.map(|eval| interpret::isolate(function, inst, Some(eval)))
}

/// What the primitive of `opcode` gives for one lane.
#[doc(hidden)]
pub fn primitive(opcode: Opcode, types: [Type; 2], operands: Vec<BigUint>, rounding: Round) -> Option<Outcome> {
    Some(opcode.declaration().primitive?(&mut Lane::alone(types, operands, rounding)))
}

/// Makes the selector select every instruction of `function`, even one that nothing uses.
#[doc(hidden)]
pub fn keep_all(function: &mut Function) {
    let all: Vec<_> =
        function.blocks().flat_map(|block| function.insts(block).map(move |inst| (block, inst))).collect();
    for (block, inst) in all {
        let opcode = function.opcode(inst);
        let (start, results) = (function.pool.len(), function.result_range(inst));
        if !function.has_effects(inst) && opcode != generic::G_PHI {
            function.pool.extend_from_within(results.clone());
            function.pool.extend_from_within(function.operand_range(inst));
            let flags = function.flags(inst) | Flags::VOLATILE;
            let location = function.location(inst);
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

    /// The selector's rules, those of `fn` tables included.
    pub fn select_rules(&self) -> impl Iterator<Item = (Root, &'static SelectRule)> {
        self.selectors.iter().flat_map(|set| set.rules.iter().map(|rule| (set.root, rule)))
    }

    /// The combiner's rules: those of the target and its plugins, and then the framework's.
    pub fn combine_rules(&self) -> impl Iterator<Item = (Root, &'static SelectRule)> {
        let sets = self.combiners.iter().copied().chain(combine::sets());
        sets.flat_map(|set| set.rules.iter().map(|rule| (set.root, rule)))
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
        let mut verifier = Verifier::default();
        let mut firings = Vec::new();
        verifier.function(module, function)?;
        let cfg = &mut verifier.cfg;
        let trace = Some(&mut firings);
        match stage {
            Stage::Combine => combine::run(function, self, cfg, Repertoire::Unfolded, &mut Default::default(), trace),
            Stage::Legalize => legalize::run(function, self, cfg, None, &mut Default::default(), trace)?,
            Stage::Select => {
                banks::check_legal(function, self)?;
                banks::assign(function, self);
                select::run(module, function, self, cfg, &mut Default::default(), trace)?;
            }
            _ => return Err(Error::invalid(format!("the stage {stage} has no rules"))),
        }
        function.stage = stage;
        Ok(firings)
    }
}
