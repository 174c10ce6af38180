//! Puts the pattern of a rule of a `fn` table in the place of the argument, in each rule that calls the table.

use crate::reach::Rule;
use gisel::Root;
use gisel::inspect::{Pattern, Shape};

/// The variable for the value that the table is given. No rule can have this name.
pub const ARGUMENT: &str = "the argument";
/// How many `fn` tables may lie between a rule and an instruction, and how many contexts each caller may add.
const TABLE_DEPTH: u32 = 3;
const CONTEXTS: usize = 24;

/// The whole patterns that reach `rule`, smallest first.
pub fn contexts(rule: Rule, rules: &[Rule]) -> Vec<Pattern> {
    let mut pattern = rule.1.pattern();
    if matches!(rule.0, Root::Table(_)) {
        pattern.name = Some(ARGUMENT);
    }
    around(rule.0, pattern, rules, TABLE_DEPTH)
}

fn around(root: Root, pattern: Pattern, rules: &[Rule], depth: u32) -> Vec<Pattern> {
    let Root::Table(name) = root else { return vec![pattern] };
    let mut found = Vec::new();
    for &(caller, rule) in rules.iter().filter(|rule| depth > 0 && rule.0 != root) {
        let text = rule.source.text.replace(' ', "");
        let is_passed = |variable: &str| text.contains(&format!("{name}({variable})"));
        let mut whole = rule.pattern();
        if graft(&mut whole, &pattern, &is_passed) {
            found.extend(around(caller, whole, rules, depth - 1).into_iter().take(CONTEXTS));
        }
    }
    found.sort_by_key(size);
    found
}

fn graft(whole: &mut Pattern, part: &Pattern, is_passed: &impl Fn(&str) -> bool) -> bool {
    match &mut whole.shape {
        _ if whole.name.is_some_and(is_passed) => {
            let types = if part.types.is_empty() { &whole.types } else { &part.types }.clone();
            let is_free = matches!(whole.shape, Shape::Any);
            let agrees =
                matches!((&whole.shape, &part.shape), (Shape::Instruction(a, _), Shape::Instruction(b, _)) if a == b);
            *whole = part.clone();
            whole.types = types;
            is_free || agrees
        }
        Shape::Instruction(_, operands) | Shape::List(operands) => {
            operands.iter_mut().any(|own| graft(own, part, is_passed))
        }
        _ => false,
    }
}

fn size(pattern: &Pattern) -> usize {
    let (Shape::Instruction(_, operands) | Shape::List(operands)) = &pattern.shape else { return 1 };
    2 + operands.iter().map(size).sum::<usize>()
}
