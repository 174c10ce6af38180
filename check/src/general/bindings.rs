//! What the variables of a pattern are in an instance.

use gisel::dsl::{Field, FieldKind, Properties};
use gisel::inspect::{Pattern, Shape};
use gisel::*;
use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub enum Bound {
    Value(Value),
    /// Repeated operands.
    Values,
    /// The bits of this constant, as its instruction's operand.
    Bits(Value),
    /// An immediate, a block, a slot or a symbol.
    Other,
}

/// A constant that the pattern asks for.
#[derive(Clone)]
pub struct Site {
    pub value: Value,
    /// The variable that gets its number, with its Rust type.
    pub variable: Option<(&'static str, &'static str)>,
    pub ranges: Vec<RangeInclusive<i64>>,
    pub is_splat: bool,
    /// Whether the pattern takes every number of the ranges.
    pub is_exact: bool,
}

#[derive(Clone, Default)]
pub struct Bindings {
    pub names: Vec<(&'static str, Bound)>,
    pub constants: Vec<Site>,
    pub types: Vec<Type>,
    pub immediates: Vec<i64>,
}

/// What a pattern is matched with: the instruction of a rule, or the value that a `fn` table is given.
#[derive(Clone, Copy)]
pub enum Subject {
    Instruction(Inst),
    Value(Value),
}

impl Site {
    pub fn bits(&self, function: &Function) -> u32 {
        let ty = function.ty(self.value);
        if self.is_splat { ty.bits() } else { ty.total_bits() }
    }

    pub fn number(&self, function: &Function) -> Option<i64> {
        if self.is_splat { function.splat_constant(self.value) } else { function.small_constant(self.value) }
    }
}

impl Bindings {
    /// It does not look at immediates, so it is for a pattern that is known to match.
    pub fn new(pattern: &Pattern, function: &Function, subject: Subject) -> Option<Bindings> {
        let mut bindings = Bindings::default();
        match subject {
            Subject::Value(value) => bindings.value(pattern, function, value)?,
            Subject::Instruction(inst) => {
                let result = function.results(inst).first().and_then(|own| own.value());
                bindings.names.extend(pattern.name.zip(result.map(Bound::Value)));
                bindings.types.extend(result.map(|value| function.ty(value)));
                bindings.instruction(pattern, function, inst)?;
            }
        }
        Some(bindings)
    }

    pub fn kind(self) -> (Vec<Type>, Vec<i64>) {
        (self.types, self.immediates)
    }

    fn value(&mut self, pattern: &Pattern, function: &Function, value: Value) -> Option<()> {
        self.names.extend(pattern.name.map(|name| (name, Bound::Value(value))));
        self.types.push(function.ty(value));
        match &pattern.shape {
            _ if !pattern.types.is_empty() && !pattern.types.contains(&function.ty(value)) => None,
            Shape::Constant(ranges) => {
                let &Pattern { variable, is_splat, is_exact, .. } = pattern;
                let site = Site { value, variable, ranges: ranges.clone(), is_splat, is_exact };
                let number = site.number(function)?;
                self.constants.push(site);
                ranges.iter().any(|range| range.contains(&number)).then_some(())
            }
            Shape::Instruction(..) => self.instruction(pattern, function, function.definition(value)?),
            _ => Some(()),
        }
    }

    fn instruction(&mut self, pattern: &Pattern, function: &Function, inst: Inst) -> Option<()> {
        let opcode = function.opcode(inst);
        let Shape::Instruction(name, patterns) = &pattern.shape else { return None };
        let mut operands = function.operands(inst).to_vec();
        if opcode.name() != *name {
            return None;
        }
        let before = self.clone();
        let found = self.operands(patterns, function, inst, &operands);
        if found.is_some() || !opcode.is(Properties::COMMUTATIVE) {
            return found;
        }
        *self = before;
        operands.swap(0, 1);
        self.operands(patterns, function, inst, &operands)
    }

    fn operands(&mut self, patterns: &[Pattern], function: &Function, inst: Inst, operands: &[Operand]) -> Option<()> {
        let fixed = function.opcode(inst).declaration().operands.fixed;
        for ((pattern, &operand), field) in patterns.iter().zip(operands).zip(fixed) {
            let bound = match operand {
                _ if let Some(value) = operand.value() => {
                    self.value(pattern, function, value)?;
                    continue;
                }
                Operand::Immediate(_) if matches!(field.1, FieldKind::Constant) => {
                    let value = function.result(inst);
                    let ranges = vec![i64::MIN..=i64::MAX];
                    let is_number = function.ty(value).total_bits() <= i64::BITS;
                    let site = Site { value, variable: None, ranges, is_splat: false, is_exact: true };
                    self.constants.extend(is_number.then_some(site));
                    Bound::Bits(value)
                }
                Operand::Immediate(number) => {
                    self.immediates.push(number);
                    Bound::Other
                }
                _ => Bound::Other,
            };
            self.names.extend(pattern.name.map(|name| (name, bound)));
        }
        let Some(rest) = patterns.get(fixed.len()) else { return Some(()) };
        let repeated = &operands[fixed.len()..];
        let items = if let Shape::List(items) = &rest.shape { &items[..] } else { &[] };
        if let [(_, FieldKind::Immediate(_))] = function.opcode(inst).declaration().operands.repeated {
            self.immediates.extend(repeated.iter().map(|&own| i64::read(own)));
            self.names.extend([rest].into_iter().chain(items).filter_map(|own| Some((own.name?, Bound::Other))));
            return Some(());
        }
        self.names.extend(rest.name.map(|name| (name, Bound::Values)));
        items.iter().zip(repeated).try_for_each(|(item, own)| self.value(item, function, own.value()?))
    }
}
