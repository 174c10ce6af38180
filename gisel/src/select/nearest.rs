//! Why no selector rule took an instruction, for the error that says so.

use crate::dsl::pattern::{Pattern, Shape};
use crate::dsl::{FieldKind, ImmediateKind};
use crate::{Function, Inst, Operand, SelectRule, Tables, Type, Value, dsl};

/// How many rules the error names.
const SHOWN: usize = 3;

/// The selector rules whose patterns came closest to `inst`, each with what stopped it.
#[cold]
pub fn nearest_rules(tables: &Tables, function: &Function, inst: Inst) -> String {
    let opcode = function.opcode(inst);
    let rules = tables.row(opcode).into_iter().flat_map(|row| &row.select).flat_map(|set| set.rules);
    let compare = |rule: &'static SelectRule| {
        let pattern = rule.pattern();
        let mut walk = Walk { function, problems: Vec::new() };
        if let Some(result) = function.results(inst).first().and_then(|result| result.value()) {
            walk.types(&pattern, result, "the result");
        }
        if let Shape::Instruction(_, operands) = &pattern.shape {
            walk.operands(operands, inst);
        }
        (walk.problems, rule)
    };
    let mut misses: Vec<_> = rules.map(compare).collect();
    misses.sort_by_key(|miss| miss.0.len());
    let lines = misses.iter().take(SHOWN).map(|(problems, rule)| {
        let why = match problems.is_empty() {
            true if rule.has_guard => "its guard is false",
            true => "an immediate differs, or an operand cannot be folded here",
            false => &problems.join(", and "),
        };
        format!("\n{}\n    {why}", rule.source)
    });
    match misses.is_empty() {
        true => format!("no `select!` of {} has a rule for {opcode}", tables.target),
        false => format!("the nearest rules are{}", lines.collect::<String>()),
    }
}

struct Walk<'a> {
    function: &'a Function,
    problems: Vec<String>,
}

impl Walk<'_> {
    fn types(&mut self, pattern: &Pattern, value: Value, what: &str) {
        let ty = self.function.ty(value);
        if !pattern.types.is_empty() && !pattern.types.contains(&ty) {
            let wanted: Vec<String> = pattern.types.iter().map(Type::to_string).collect();
            self.problems.push(format!("{what} is {ty}, not {}", wanted.join(" or ")));
        }
    }

    /// Takes the operands in the order that fits better.
    fn operands(&mut self, patterns: &[Pattern], inst: Inst) {
        let opcode = self.function.opcode(inst);
        let operands = self.function.operands(inst);
        let orders = 0..=usize::from(opcode.is(dsl::Properties::COMMUTATIVE));
        let attempt = |swap: usize| {
            let mut walk = Walk { function: self.function, problems: Vec::new() };
            for (at, pattern) in patterns.iter().enumerate() {
                let at = if at < 2 { at ^ swap } else { at };
                if let Some(&(name, kind)) = opcode.declaration().operands.get(at) {
                    walk.operand(
                        pattern,
                        operands.get(at..).unwrap_or_default(),
                        kind,
                        &format!("`{name}` of {opcode}"),
                    );
                }
            }
            walk.problems
        };
        let best = orders.map(attempt).min_by_key(Vec::len);
        self.problems.extend(best.into_iter().flatten());
    }

    /// Compares `pattern` with the first of `operands`, or a list with all of them.
    fn operand(&mut self, pattern: &Pattern, operands: &[Operand], kind: FieldKind, what: &str) {
        let function = self.function;
        let value = operands.first().and_then(|operand| operand.value());
        if let Some(value) = value {
            self.types(pattern, value, what);
        }
        let problem = match (&pattern.shape, value, operands) {
            (Shape::List(items), ..) if items.len() == operands.len() => {
                for (at, item) in items.iter().enumerate() {
                    self.operand(item, &operands[at..], kind, what);
                }
                return;
            }
            (Shape::List(items), ..) => format!("has {} values, not {}", operands.len(), items.len()),
            (Shape::Constant(ranges), Some(value), _) => match pattern.number(function, value) {
                Some(number) if ranges.iter().any(|range| range.contains(&number)) => return,
                Some(number) => format!("is the constant {number}, which the pattern does not take"),
                None if pattern.is_splat => "is no constant with equal lanes".into(),
                None => "is no constant".into(),
            },
            (Shape::Instruction(name, patterns), Some(value), _) => {
                match function.definition(value).filter(|&inst| function.opcode(inst).name() == *name) {
                    Some(inst) => return self.operands(patterns, inst),
                    None => format!("does not come from {name}"),
                }
            }
            (Shape::Immediate(wanted), _, &[Operand::Immediate(number), ..]) => {
                let actual = match kind {
                    FieldKind::Immediate(ImmediateKind::Names(names)) => names[number as usize].to_owned(),
                    _ if wanted.iter().all(|text| text.parse::<i64>().is_ok()) => number.to_string(),
                    _ => return,
                };
                if wanted.contains(&&*actual) {
                    return;
                }
                format!("is {actual}, not {}", wanted.join(" or "))
            }
            _ => return,
        };
        self.problems.push(format!("{what} {problem}"));
    }
}
