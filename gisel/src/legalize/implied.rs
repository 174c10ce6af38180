//! The legality of a plugin's opcode that no `legal` step names. It follows from the opcode's selector rules.
//!
//! Most rules show in their patterns which instructions they take. One that also asks for a constant or has a guard
//! in Rust is tried on a copy of the instruction.

use super::Query;
use crate::dsl::pattern::{Pattern, Shape};
use crate::dsl::{Action, Condition, FieldKind, Guard, Step, Truth};
use crate::{Opcode, SelectRule, Type, select};

/// The step that stands for the selector rules.
pub(crate) static WHERE_SELECTED: Step =
    Step { action: Action::Legal, filters: &[], guard: Guard::Site(is_selected, Condition::UNKNOWN), mutants: &[] };

/// The left side of a rule, read once for each set of tables.
#[derive(Clone)]
pub(crate) struct Matcher {
    pattern: Pattern,
    guard: Truth,
}

impl Matcher {
    pub fn new(rule: &SelectRule, features: u64) -> Matcher {
        Matcher { pattern: rule.pattern(), guard: rule.condition.on(features) }
    }

    /// Whether the rule takes the instructions that have these type parameters.
    fn takes(&self, opcode: Opcode, types: [Type; 2]) -> Truth {
        let Shape::Instruction(_, operands) = &self.pattern.shape else { return Truth::Maybe };
        let declaration = opcode.declaration();
        let has_type = |pattern: &Pattern, field: Option<&(&str, FieldKind)>| match field {
            _ if pattern.types.is_empty() => Truth::Yes,
            Some((_, FieldKind::Value(rule))) => Truth::of(pattern.types.contains(&rule.apply(types))),
            _ => Truth::Maybe,
        };
        let matches = |(at, operand): (usize, &Pattern)| {
            let has_shape = if matches!(operand.shape, Shape::Any) { Truth::Yes } else { Truth::Maybe };
            has_type(operand, declaration.operands.get(at)).min(has_shape)
        };
        let root = has_type(&self.pattern, declaration.results.get(0)).min(self.guard);
        operands.iter().enumerate().map(matches).fold(root, Truth::min)
    }
}

fn is_selected(query: &Query) -> bool {
    let Query { tables, function, inst, opcode, types } = *query;
    let matchers = tables.row(opcode).into_iter().flat_map(|row| &row.matchers);
    match matchers.map(|matcher| matcher.takes(opcode, types)).max().unwrap_or(Truth::No) {
        Truth::Yes => true,
        Truth::No => false,
        // The selector is the only way then, and its refusal shows why each rule does not match.
        Truth::Maybe if !query.has_default() || !select::trial::can_try(function, inst) => true,
        // A step may ask about other types than the instruction has, and those cannot be tried.
        Truth::Maybe => types == function.type_parameters(inst) && select::trial::has_rule(tables, function, inst),
    }
}
