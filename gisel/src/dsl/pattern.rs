//! The left side of a rule, read back from the one string that the macro records for it.
//!
//! The string is words in prefix order: `$name`, `:type|type`, and then `_`, `( OPCODE ... )`, `[ ... ]`,
//! `#low:high|low:high` for a constant or `=this|that` for an immediate. Before a constant may stand
//! `%variable:type`, `~` if it is a splat, and `?` if the pattern takes only some numbers of the ranges.

use crate::{Function, SelectRule, Type, Value};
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
    /// For a constant, the variable that gets its number, with its Rust type.
    pub variable: Option<(&'static str, &'static str)>,
    /// Whether the number is that of each lane, and not that of the whole value.
    pub is_splat: bool,
    /// Whether it takes every number of its ranges.
    pub is_exact: bool,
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
        Pattern { name: None, types: Vec::new(), shape, variable: None, is_splat: false, is_exact: true }
    }

    /// The number that this pattern of a constant sees in `value`.
    pub fn number(&self, function: &Function, value: Value) -> Option<i64> {
        if self.is_splat { function.splat_constant(value) } else { function.small_constant(value) }
    }

    /// Gives `None` at a closing bracket.
    fn read(words: &mut impl Iterator<Item = &'static str>) -> Option<Pattern> {
        let mut pattern = Pattern::new(Shape::Any);
        loop {
            let (mark, rest) = words.next()?.split_at(1);
            match mark {
                "$" => pattern.name = Some(rest),
                ":" => pattern.types = rest.split('|').filter_map(type_named).collect(),
                "%" => pattern.variable = rest.split_once(':'),
                "~" => pattern.is_splat = true,
                "?" => pattern.is_exact = false,
                _ => return Some(Pattern { shape: Shape::read(mark, rest, words)?, ..pattern }),
            }
        }
    }
}

impl Shape {
    fn read(mark: &str, rest: &'static str, words: &mut impl Iterator<Item = &'static str>) -> Option<Shape> {
        Some(match mark {
            "_" => Shape::Any,
            "=" => Shape::Immediate(rest.split('|').collect()),
            "#" => Shape::Constant(rest.split('|').filter_map(range).collect()),
            "(" => Shape::Instruction(words.next()?, std::iter::from_fn(|| Pattern::read(words)).collect()),
            "[" => Shape::List(std::iter::from_fn(|| Pattern::read(words)).collect()),
            _ => return None,
        })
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
