//! What a rule's macro checks of an opcode while the rule is compiled.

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

    /// The class of the value at the position `at`, where the result and the fixed operands are in `known`.
    pub const fn class_at(&self, at: usize, known: &[Class]) -> Class {
        let Some(kind) = self.kind(at) else { return Class::Any };
        let mut class = self.class(kind).intersection(known[at]);
        let mut other = 0;
        while other < known.len() {
            if let FieldKind::Value(TypeRule::Parameter(a)) = kind
                && let Some(FieldKind::Value(TypeRule::Parameter(b))) = self.kind(other)
                && a == b
            {
                class = class.intersection(known[other]);
            }
            other += 1;
        }
        class
    }

    /// The class of any value in a field of this kind.
    pub(super) const fn class(&self, kind: FieldKind) -> Class {
        match kind {
            FieldKind::Value(TypeRule::Parameter(index)) => self.classes[index],
            FieldKind::Value(TypeRule::Element(index)) => {
                self.classes[index].at_any_length().intersection(Class::Scalar)
            }
            FieldKind::Value(TypeRule::Bool(_) | TypeRule::Bits(_)) => Class::Int,
            FieldKind::Value(TypeRule::Literal(ty)) => Class::of(&[ty]),
            _ => Class::Any,
        }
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
            FieldKind::Value(TypeRule::Bits(_)) => ty.is_int() && !ty.is_vector(),
            FieldKind::Value(TypeRule::Element(_)) => !ty.is_vector(),
            FieldKind::Value(TypeRule::Literal(own)) => own.raw() == ty.raw(),
            other => matches!(other, FieldKind::Argument),
        };
        fits || self.fits(kind, rest)
    }
}

const fn meet(left: &[Type], right: &[Type]) -> bool {
    let mut at = 0;
    while at < left.len() * right.len() && left[at / right.len()].raw() != right[at % right.len()].raw() {
        at += 1;
    }
    left.is_empty() || right.is_empty() || at < left.len() * right.len()
}
