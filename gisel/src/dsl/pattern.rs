//! The left side of a rule, read back from the one string that the macro records for it.
//!
//! The string is words in prefix order: `$name`, `:type|type`, and then `_`, `( OPCODE ... )`, `[ ... ]`,
//! `#low:high|low:high` for a constant or `=this|that` for an immediate.

use crate::{SelectRule, Type};
use std::ops::RangeInclusive;

/// One node of a rule's pattern.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pattern {
    /// The variable that it binds.
    pub name: Option<&'static str>,
    /// The types that it may have. With none it may have any.
    pub types: Vec<Type>,
    /// What it matches.
    pub shape: Shape,
}

/// What a [`Pattern`] matches.
#[derive(Clone, Debug)]
pub enum Shape {
    /// Anything.
    Any,
    /// An immediate that is one of these numbers or Rust names.
    Immediate(Vec<&'static str>),
    /// A constant in one of these ranges.
    Constant(Vec<RangeInclusive<i64>>),
    /// An instruction, by its opcode's name, and its operands.
    Instruction(&'static str, Vec<Pattern>),
    /// The repeated operands of an instruction.
    List(Vec<Pattern>),
}

impl Pattern {
    /// The pattern that has `shape` and nothing else.
    pub fn new(shape: Shape) -> Pattern {
        Pattern { name: None, types: Vec::new(), shape }
    }

    /// Gives `None` at a closing bracket.
    fn read(words: &mut impl Iterator<Item = &'static str>) -> Option<Pattern> {
        let mut pattern = Pattern::new(Shape::Any);
        loop {
            let (mark, rest) = words.next()?.split_at(1);
            let alternatives = rest.split('|');
            pattern.shape = match mark {
                "$" => {
                    pattern.name = Some(rest);
                    continue;
                }
                ":" => {
                    pattern.types = alternatives.filter_map(type_named).collect();
                    continue;
                }
                "_" => Shape::Any,
                "=" => Shape::Immediate(alternatives.collect()),
                "#" => Shape::Constant(alternatives.filter_map(range).collect()),
                "(" => Shape::Instruction(words.next()?, std::iter::from_fn(|| Pattern::read(words)).collect()),
                "[" => Shape::List(std::iter::from_fn(|| Pattern::read(words)).collect()),
                _ => return None,
            };
            return Some(pattern);
        }
    }
}

fn range(text: &str) -> Option<RangeInclusive<i64>> {
    let (low, high) = text.split_once(':')?;
    Some(low.parse().ok()?..=high.parse().ok()?)
}

fn type_named(name: &str) -> Option<Type> {
    let Some(vector) = name.strip_prefix('v') else { return Type::scalar_named(name) };
    let (lanes, element) = vector.split_at(vector.find(|c: char| !c.is_ascii_digit())?);
    Some(Type::scalar_named(element)?.vector(lanes.parse().ok()?))
}

impl SelectRule {
    /// Its left side, without the guard.
    #[doc(hidden)]
    pub fn pattern(&self) -> Pattern {
        Pattern::read(&mut self.pattern.split_ascii_whitespace()).unwrap_or(Pattern::new(Shape::Any))
    }
}
