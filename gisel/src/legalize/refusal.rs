//! The error for an instruction that no step of the legalizer takes.

use super::{Legalizer, Query};
use crate::dsl::Action;
use crate::{Error, Function, Inst, Tables, Type};

impl Legalizer<'_> {
    pub(super) fn refusal(&self, inst: Inst) -> Error {
        let function = self.b.function();
        let all = function.results(inst).iter().chain(function.operands(inst));
        let homeless = all.filter_map(|o| Some(function.ty(o.value()?))).find(|&ty| self.leaf_types(ty).is_none());
        let target = self.tables.target;
        let opcode = function.opcode(inst);
        let error = Error::unsupported(match (homeless, function.type_parameters(inst)) {
            (Some(ty), _) => format!("{target} has no registers for {ty}, which this {opcode} needs"),
            (_, [Type::TOKEN, _]) => format!("{target} has no way to compute this {opcode}"),
            (_, [ty, Type::TOKEN]) => format!("{target} has no way to compute {opcode} on {ty}"),
            (_, [first, second]) => format!("{target} has no way to compute {opcode} on {first} and {second}"),
        });
        let feature = self.tables.enabling_feature(function, inst);
        let feature = feature.map(|name| format!("it needs the feature `{name}`, which this function does not have"));
        let steps = self.trace.is_some().then(|| nearest_steps(self.tables, function, inst));
        let help: Vec<String> = feature.into_iter().chain(steps).collect();
        if help.is_empty() { error } else { error.with_help(help.join("\n")) }
    }
}

impl Tables {
    /// The least feature with which `inst` would be legal.
    #[doc(hidden)]
    #[cold]
    pub fn enabling_feature(&self, function: &Function, inst: Inst) -> Option<&'static str> {
        let steps = || self.steps(function.opcode(inst)).filter_map(|own| own.step);
        let guards = || steps().filter(|step| matches!(step.action, Action::Legal)).map(|step| step.guard.condition());
        let helps = |bits: u64| guards().any(|guard| guard.on(self.features | bits) > guard.on(self.features));
        let (name, bits) = self.feature_names().filter(|own| helps(own.1)).min_by_key(|own| own.1.count_ones())?;
        let mut richer = self.clone();
        richer.features |= bits;
        richer.decide(function, inst).is_some_and(|own| matches!(own.action, Action::Legal)).then_some(name)
    }
}

/// Each legalizer step for the opcode of `inst`, with why it does not apply.
#[cold]
fn nearest_steps(tables: &Tables, function: &Function, inst: Inst) -> String {
    let opcode = function.opcode(inst);
    let query = Query::new(tables, function, inst);
    let mut text = String::new();
    let mut last = None;
    for (decision, step) in tables.steps(opcode).filter_map(|decision| Some((decision, decision.step?))) {
        if last.replace(decision.source) != Some(decision.source) {
            text += &format!("\n{}", decision.source);
        }
        text += &format!("\n    {}: {}", step.action, query.objection(step).unwrap_or("it applies, and ends here"));
    }
    match last {
        Some(_) => format!("the rules for {opcode} are{text}"),
        None => {
            format!("no `legalize!` of {} lists {opcode}, and its declaration has no default for this", tables.target)
        }
    }
}
