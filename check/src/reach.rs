//! Decides from the tables alone whether a selector rule can fire on a CPU.
//!
//! It errs towards yes. A guard is false only if its features make it so, and whatever else it asks may hold.

use gisel::dsl::{Action, Condition, FieldKind, Properties, Truth};
use gisel::inspect::{Pattern, Shape};
use gisel::{Opcode, Root, SelectRule, Tables, Type, Vocabulary};
use rustc_hash::FxHashMap;

pub type Rule = (Root, &'static SelectRule);

/// The rules of a target, with their patterns.
pub struct Reach {
    opcodes: FxHashMap<&'static str, Opcode>,
    rules: Vec<Rule>,
    patterns: FxHashMap<usize, Pattern>,
}

fn key(rule: Rule) -> usize {
    std::ptr::from_ref(rule.1).addr()
}

/// Why a rule can fire: the rules that lead to it from an instruction, and the types of that instruction.
pub struct Witness {
    pub callers: Vec<&'static SelectRule>,
    pub root: Option<(Opcode, [Type; 2])>,
}

impl Reach {
    pub fn new(vocabulary: &Vocabulary, all: impl Iterator<Item = Rule>) -> Reach {
        let mut patterns = FxHashMap::default();
        let mut rules = Vec::new();
        for rule in all {
            patterns.entry(key(rule)).or_insert_with(|| rules.push_mut(rule).1.pattern());
        }
        Reach { opcodes: vocabulary.opcodes().map(|opcode| (opcode.name(), opcode)).collect(), rules, patterns }
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Whether `rule` calls Rust that is no `fn` table.
    pub fn calls_rust(&self, rule: Rule) -> bool {
        let is_table = |name| self.rules.iter().any(|own| matches!(own.0, Root::Table(table) if table == name));
        rule.1.custom || !rule.1.functions.split_ascii_whitespace().all(is_table)
    }

    fn callers(&self, table: &str) -> impl Iterator<Item = Rule> {
        self.rules.iter().copied().filter(move |rule| rule.1.functions.split(' ').any(|name| name == table))
    }

    /// The features that the guards on the way to `rule` name.
    pub fn features(&self, rule: Rule, tables: &Tables) -> Vec<u64> {
        let mut conditions = Vec::new();
        let mut pending = vec![rule];
        let mut seen = Vec::new();
        while let Some(rule) = pending.pop() {
            conditions.push(rule.1.condition);
            self.add_steps(&self.patterns[&key(rule)], tables, &mut conditions);
            match rule.0 {
                Root::Opcode(opcode) => conditions.extend(earlier(rule, opcode, tables).map(|own| own.1.condition)),
                Root::Table(name) if !seen.contains(&name) => {
                    seen.push(name);
                    pending.extend(self.callers(name));
                }
                Root::Table(_) => {}
            }
        }
        let mut features: Vec<u64> = conditions.into_iter().flat_map(Condition::features).collect();
        features.sort_unstable();
        features.dedup();
        features
    }

    fn add_steps(&self, pattern: &Pattern, tables: &Tables, conditions: &mut Vec<Condition>) {
        if let Shape::Instruction(name, _) = pattern.shape
            && let Some(&opcode) = self.opcodes.get(name)
        {
            conditions.extend(tables.steps(opcode).filter_map(|own| Some(own.step?.guard.condition())));
        }
        if let Shape::Instruction(_, parts) | Shape::List(parts) = &pattern.shape {
            parts.iter().for_each(|part| self.add_steps(part, tables, conditions));
        }
    }

    /// Why `rule` can fire with `tables`, if it can.
    pub fn witness(&self, rule: Rule, tables: &Tables) -> Option<Witness> {
        self.search(rule, tables, &mut Vec::new())
    }

    /// The tables in `seen` have been tried already.
    fn search(&self, rule: Rule, tables: &Tables, seen: &mut Vec<&'static str>) -> Option<Witness> {
        if rule.1.condition.on(tables.features()) == Truth::No {
            return None;
        }
        let pattern = &self.patterns[&key(rule)];
        let name = match rule.0 {
            Root::Opcode(opcode) => return self.root(rule, opcode, tables),
            Root::Table(name) => name,
        };
        if seen.contains(&name) || !tables.register_types().any(|ty| self.may_match(pattern, ty, tables)) {
            return None;
        }
        seen.push(name);
        // Only Rust can call a table that no other rule does, and it may do so on any CPU.
        if self.callers(name).all(|caller| caller.0 == rule.0) {
            return Some(Witness { callers: Vec::new(), root: None });
        }
        self.callers(name).find_map(|caller| {
            let mut witness = self.search(caller, tables, seen)?;
            witness.callers.push(caller.1);
            Some(witness)
        })
    }

    fn root(&self, rule: Rule, opcode: Opcode, tables: &Tables) -> Option<Witness> {
        tables.rules_for(opcode).find(|&own| key(own) == key(rule))?;
        let is_taken = |types| {
            earlier(rule, opcode, tables).any(|own| {
                let is_total = |pattern| is_total(pattern, opcode, types);
                own.1.condition.on(tables.features()) == Truth::Yes
                    && self.patterns.get(&key(own)).is_some_and(is_total)
            })
        };
        let pattern = &self.patterns[&key(rule)];
        let types =
            pairs(opcode, tables).find(|&types| self.admits(pattern, opcode, types, tables) && !is_taken(types))?;
        Some(Witness { callers: Vec::new(), root: Some((opcode, types)) })
    }

    /// Whether an instruction with these type parameters may be legal and match `pattern`.
    fn admits(&self, pattern: &Pattern, opcode: Opcode, types: [Type; 2], tables: &Tables) -> bool {
        let Shape::Instruction(_, parts) = &pattern.shape else { return true };
        let declaration = opcode.declaration();
        let operand_fits = |(at, part): (usize, &Pattern)| match type_of(declaration.operands.get(at), types) {
            Some(ty) => self.may_match(part, ty, tables),
            None => true,
        };
        let mut results = declaration.results.fixed.iter().filter_map(|field| type_of(Some(field), types));
        type_of(declaration.results.get(0), types).is_none_or(|ty| allows(pattern, ty))
            && may_be_legal(opcode, types, tables)
            && results.all(|ty| tables.bank(ty).is_some())
            && parts.iter().enumerate().all(operand_fits)
    }

    /// Whether a legal value of type `ty` may match `pattern`.
    fn may_match(&self, pattern: &Pattern, ty: Type, tables: &Tables) -> bool {
        match &pattern.shape {
            // A list may be empty, or have other types after its first.
            Shape::List(items) => items.first().is_none_or(|first| self.may_match(first, ty, tables)),
            _ if !allows(pattern, ty) || tables.bank(ty).is_none() => false,
            Shape::Instruction(name, _) if let Some(&opcode) = self.opcodes.get(name) => {
                let results = &opcode.declaration().results;
                let gives = |types| {
                    (0..results.fixed.len().max(1))
                        .any(|at| type_of(results.get(at), types).is_none_or(|own| own == ty))
                };
                let shape = Pattern::new(pattern.shape.clone());
                pairs(opcode, tables).any(|types| gives(types) && self.admits(&shape, opcode, types, tables))
            }
            _ => true,
        }
    }
}

/// The rules for `opcode` that are tried before `rule`.
fn earlier(rule: Rule, opcode: Opcode, tables: &Tables) -> impl Iterator<Item = Rule> {
    tables.rules_for(opcode).take_while(move |&own| key(own) != key(rule))
}

fn allows(pattern: &Pattern, ty: Type) -> bool {
    pattern.types.is_empty() || pattern.types.contains(&ty)
}

fn type_of(field: Option<&(&str, FieldKind)>, types: [Type; 2]) -> Option<Type> {
    if let (_, FieldKind::Value(rule)) = field? { Some(rule.apply(types)) } else { None }
}

/// Whether `pattern` takes every instruction that has these type parameters.
fn is_total(pattern: &Pattern, opcode: Opcode, types: [Type; 2]) -> bool {
    let Shape::Instruction(_, parts) = &pattern.shape else { return false };
    let declaration = opcode.declaration();
    let takes = |part: &Pattern, field| type_of(field, types).map_or(part.types.is_empty(), |ty| allows(part, ty));
    let is_open =
        |(at, part): (usize, &Pattern)| matches!(part.shape, Shape::Any) && takes(part, declaration.operands.get(at));
    takes(pattern, declaration.results.get(0)) && parts.iter().enumerate().all(is_open)
}

/// The register types that the type parameters of `opcode` can be.
fn pairs(opcode: Opcode, tables: &Tables) -> impl Iterator<Item = [Type; 2]> {
    let choices = move |at: usize| {
        let parameter = opcode.declaration().parameters.get(at);
        let types = tables.register_types().filter(move |&ty| parameter.is_some_and(|own| own.class.contains(ty)));
        types.chain(parameter.is_none().then_some(Type::TOKEN))
    };
    let lanes_agree = move |&[first, second]: &[Type; 2]| {
        !opcode.is(Properties::LANEWISE) || second == Type::TOKEN || second.with_element(first) == first
    };
    choices(0).flat_map(move |first| choices(1).map(move |second| [first, second])).filter(lanes_agree)
}

/// Whether the legalizer may leave such an instruction to the selector.
fn may_be_legal(opcode: Opcode, types: [Type; 2], tables: &Tables) -> bool {
    if opcode.is(Properties::FLOATING) || crate::steps::is_late(opcode, tables) {
        return true;
    }
    for step in tables.steps(opcode).filter_map(|own| own.step).filter(|step| step.accepts(types)) {
        match (step.action, step.guard.condition().on(tables.features())) {
            (Action::Legal | Action::Pass(_), Truth::Maybe | Truth::Yes) => return true,
            (Action::Custom(_) | Action::Unsupported, Truth::Yes) => return false,
            _ => {}
        }
    }
    false
}
