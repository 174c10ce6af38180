//! The static records of legalizer and selector rules.

use super::{Condition, Expansion, GuardMutant, Opcode, Source};
use crate::generic::{G_CONSTANT, G_FCONSTANT};
use crate::{Builder, Flags, Function, Inst, Query, Selector, Type, Value};

/// One line of `legalize!`.
pub struct LegalizeRule {
    #[doc(hidden)]
    pub opcodes: &'static [Opcode],
    #[doc(hidden)]
    pub steps: &'static [Step],
    /// Where it was written.
    pub source: Source,
}

#[doc(hidden)]
pub struct Step {
    pub action: Action,
    /// The step applies if any filter accepts the type parameters, or if there are none. An empty set accepts all.
    pub filters: &'static [[&'static [Type]; 2]],
    pub guard: Guard,
    pub mutants: &'static [GuardMutant],
}

impl Step {
    pub fn accepts(&self, types: [Type; 2]) -> bool {
        let matches =
            |filter: &[&[Type]; 2]| filter.iter().zip(types).all(|(set, ty)| set.is_empty() || set.contains(&ty));
        self.filters.is_empty() || self.filters.iter().any(matches)
    }

    pub(crate) fn is_legal_for(&self, types: [Type; 2]) -> bool {
        matches!(self.action, Action::Legal) && self.accepts(types)
    }
}

/// What a step of the legalizer does. `docs/dsl.md` describes each. A number is that of a type parameter.
#[allow(missing_docs)]
#[derive(Clone, Copy)]
pub enum Action {
    Legal,
    Widen(usize, &'static [Type]),
    Narrow(usize, Type),
    Fewer,
    More,
    Scalarize,
    Bitcast(Type),
    Lower,
    Libcall,
    Pass(Type),
    Custom(Expansion),
    Unsupported,
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(match self {
            Action::Legal => "legal",
            Action::Widen(..) => "widen",
            Action::Narrow(..) => "narrow",
            Action::Fewer => "fewer",
            Action::More => "more",
            Action::Scalarize => "scalarize",
            Action::Bitcast(..) => "bitcast",
            Action::Lower => "lower",
            Action::Libcall => "libcall",
            Action::Pass(..) => "pass",
            Action::Custom(..) => "custom",
            Action::Unsupported => "unsupported",
        })
    }
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Guard {
    Always,
    /// It reads only CPU features, so its answer can be kept.
    Features(fn(&Query) -> bool, Condition),
    /// It reads the instruction or its function.
    Site(fn(&Query) -> bool, Condition),
}

impl Guard {
    pub fn condition(self) -> Condition {
        match self {
            Guard::Always => Condition::ALWAYS,
            Guard::Features(_, condition) | Guard::Site(_, condition) => condition,
        }
    }
}

/// One line of `select!`.
pub struct SelectRule {
    /// Where it was written.
    pub source: Source,
    /// Whether its right side is hand-written Rust.
    pub custom: bool,
    #[doc(hidden)]
    pub pattern: &'static str,
    #[doc(hidden)]
    pub has_guard: bool,
    #[doc(hidden)]
    pub condition: Condition,
    /// The machine instructions that its right side names.
    #[doc(hidden)]
    pub rows: &'static [Opcode],
    /// The `fn` tables and the Rust functions that it calls, with spaces between their names.
    #[doc(hidden)]
    pub functions: &'static str,
    #[doc(hidden)]
    pub constants: Option<RustConstants>,
    #[doc(hidden)]
    pub mutants: &'static [GuardMutant],
    #[doc(hidden)]
    pub result: RuleResult,
}

/// Calls its argument with the path and the value of each Rust constant that a rule names.
type RustConstants = fn(&mut dyn FnMut(&'static str, &dyn std::any::Any));

/// What the macro can tell of a rule's result without running the rule.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct RuleResult {
    /// Bit `n - 1` is set if the pattern allows the result to be an integer of `n` bits.
    pub widths: u64,
    /// Whether the rule takes every instruction that has such a result, so that no later rule sees one.
    pub is_total: bool,
    pub origin: Origin,
}

/// Where the register that a rule gives comes from.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Origin {
    /// A machine instruction, with its `zero_above`.
    Row(Option<u32>),
    /// It is that of an operand.
    Operand,
    Unknown,
}

/// What a group of rules is tried on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// An instruction with this opcode.
    Opcode(Opcode),
    /// The value that another rule passes to the `fn` table of this name.
    Table(&'static str),
}

/// The rules of one `select!` for one opcode or one `fn` table, as a decision tree.
pub struct SelectRules {
    #[doc(hidden)]
    pub root: Root,
    #[doc(hidden)]
    pub rules: &'static [SelectRule],
    /// Returns the index of the rule that fired.
    #[doc(hidden)]
    pub run: fn(&mut Selector, Inst) -> Option<usize>,
}

/// What many rules of a decision tree ask of one value, read once for all of them.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Probe {
    pub ty: Type,
    /// That of its definition.
    pub opcode: Option<Opcode>,
}

impl Probe {
    #[inline(always)]
    pub fn of(function: &Function, value: Value) -> Probe {
        Probe { ty: function.ty(value), opcode: function.defining_opcode(value) }
    }

    #[inline(always)]
    pub fn of_operand(function: &Function, inst: Inst, position: usize) -> Probe {
        let value = function.operands(inst).get(position).and_then(|operand| operand.value());
        value.map_or(Probe { ty: Type::TOKEN, opcode: None }, |value| Probe::of(function, value))
    }

    /// The first result of `inst`, and its type.
    #[inline(always)]
    pub fn result(function: &Function, inst: Inst) -> (Value, Type) {
        let value = function.pool.get(function.result_range(inst).start).and_then(|result| result.value());
        (value.unwrap_or_default(), value.map_or(Type::TOKEN, |value| function.ty(value)))
    }

    #[inline(always)]
    pub fn is_constant(self) -> bool {
        self.opcode == Some(G_CONSTANT) || self.opcode == Some(G_FCONSTANT)
    }
}

/// The type of `value`, for guards and right sides. The checker can prove a rule whose Rust is handed only types.
#[inline]
pub fn ty(b: &Builder, value: Value) -> Type {
    b.ty(value)
}

/// Whether the instruction that defines `value` has all of `flags`, for guards. The checker can prove a rule that asks this.
#[inline]
pub fn has_flags(b: &Builder, value: Value, flags: Flags) -> bool {
    b.function.definition(value).is_some_and(|inst| b.function.flags(inst).contains(flags))
}
