//! What the macros check of an opcode while a rule or a declaration that uses it is compiled.

use super::{Class, FieldKind, Fields, TypeRule};
use crate::Type;

#[doc(hidden)]
pub struct Signature {
    pub classes: &'static [Class],
    pub results: Fields,
    pub operands: Fields,
}

impl Signature {
    /// Whether a pattern names `count` operands. Repeated ones are one list.
    pub const fn takes(&self, count: usize) -> bool {
        count == self.operands.fixed.len() + !self.operands.repeated.is_empty() as usize
    }

    /// Whether the first type parameter can be one of `types`.
    pub const fn binds(&self, types: &[Type]) -> bool {
        self.classes.is_empty() || self.fits(FieldKind::Value(TypeRule::Parameter(0)), types)
    }

    /// Whether the result and the fixed operands can have the types in `sets`, in that order. An empty set is any.
    pub const fn admits(&self, sets: &[&[Type]]) -> bool {
        let mut at = 0;
        while at < sets.len() {
            if !sets[at].is_empty() && !matches!(self.kind(at), Some(kind) if self.fits(kind, sets[at])) {
                return false;
            }
            let mut other = 0;
            while other < at {
                if let Some(FieldKind::Value(TypeRule::Parameter(a))) = self.kind(at)
                    && let Some(FieldKind::Value(TypeRule::Parameter(b))) = self.kind(other)
                    && a == b
                    && !meet(sets[at], sets[other])
                {
                    return false;
                }
                other += 1;
            }
            at += 1;
        }
        true
    }

    const fn kind(&self, at: usize) -> Option<FieldKind> {
        let (fields, at) = if at == 0 { (&self.results, 0) } else { (&self.operands, at - 1) };
        match fields.repeated {
            _ if at < fields.fixed.len() => Some(fields.fixed[at].1),
            [first, ..] => Some(first.1),
            [] => None,
        }
    }

    const fn fits(&self, kind: FieldKind, types: &[Type]) -> bool {
        let [ty, rest @ ..] = types else { return false };
        let fits = match kind {
            FieldKind::Value(TypeRule::Parameter(index)) => self.classes[index].contains(*ty),
            FieldKind::Value(TypeRule::Bool(_)) => ty.is_int() && ty.bits() == 1,
            FieldKind::Value(TypeRule::Element(_)) => !ty.is_vector(),
            FieldKind::Value(TypeRule::Literal(own)) => own.raw() == ty.raw(),
            other => matches!(other, FieldKind::Argument),
        };
        fits || self.fits(kind, rest)
    }
}

/// It has a constant [`Method`] for each builder method that the framework's `opcodes!` generate, under that name.
#[doc(hidden)]
pub enum Methods {}

/// A builder method, whose arguments are some types and then the operands of its opcode.
#[doc(hidden)]
pub struct Method {
    pub signature: Signature,
    pub types: usize,
    pub mistype: &'static str,
}

impl Method {
    /// A method that takes anything, and may give anything.
    pub const UNKNOWN: Method = Method {
        signature: Signature { classes: &[], results: Fields::NONE, operands: Fields::NONE },
        types: 0,
        mistype: "",
    };

    /// What is wrong, if the argument `at` is never a value of the class `given`.
    pub const fn objection(&self, at: usize, given: Class) -> Option<&'static str> {
        let operands = self.signature.operands.fixed;
        match at.checked_sub(self.types) {
            Some(at) if at < operands.len() && !self.class(operands[at].1).shares_lanes(given) => Some(self.mistype),
            _ => None,
        }
    }

    /// The class of the result, given those of the arguments.
    pub const fn result(&self, arguments: &[Class]) -> Class {
        let &[(_, result)] = self.signature.results.fixed else { return Class::Any };
        let operands = self.signature.operands.fixed;
        let mut class = self.class(result);
        let mut at = 0;
        while at < operands.len() && self.types + at < arguments.len() {
            let given = arguments[self.types + at];
            if let FieldKind::Value(TypeRule::Parameter(own) | TypeRule::Element(own)) = result
                && let FieldKind::Value(TypeRule::Parameter(other)) = operands[at].1
                && own == other
                && class.shares_lanes(given)
            {
                class = class.intersection(given.at_any_length());
            }
            at += 1;
        }
        class
    }

    const fn class(&self, kind: FieldKind) -> Class {
        match kind {
            FieldKind::Value(TypeRule::Parameter(index) | TypeRule::Element(index)) => self.signature.classes[index],
            FieldKind::Value(TypeRule::Bool(_)) => Class::Int,
            FieldKind::Value(TypeRule::Literal(ty)) => Class::of(ty),
            _ => Class::Any,
        }
    }
}

const fn meet(left: &[Type], right: &[Type]) -> bool {
    let mut at = 0;
    while at < left.len() * right.len() && left[at / right.len()].raw() != right[at % right.len()].raw() {
        at += 1;
    }
    left.is_empty() || right.is_empty() || at < left.len() * right.len()
}
