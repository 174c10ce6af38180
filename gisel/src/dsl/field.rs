//! The Rust types that declarations and rules use for operands.

use super::{Class, FieldKind, ImmediateKind, TypeRule};
use crate::{Address, Bank, Base, Block, External, Function, Inst, Operand, Passing, Slot, SymbolId, Value};

/// A type that a declaration can give to an operand.
pub trait Field: Sized {
    /// What the verifier and the text form expect in its place.
    const KIND: FieldKind;
    /// The CPU features that every machine instruction with such a field needs.
    const NEEDS: u64 = 0;
    /// The kinds of values that a register of this class can hold.
    #[doc(hidden)]
    const HOLDS: Class = Class::Any;
    /// What a rule passes for it. For a register class that is a [`Value`].
    type Given;

    /// The operand that holds `given`.
    fn operand(given: Self::Given) -> Operand;
    /// Reads an operand that the verifier has accepted.
    fn read(operand: Operand) -> Self;
}

/// A [`Field`] that machine instructions can define.
pub trait RegisterClass: Field<Given = Value> {
    /// The bank of its registers.
    const BANK: &'static Bank;
}

macro_rules! fields {
    ($($ty:ty: $kind:ident, $otherwise:expr;)*) => {$(
        impl Field for $ty {
            const KIND: FieldKind = FieldKind::$kind;
            type Given = $ty;

            #[inline]
            fn operand(given: $ty) -> Operand {
                Operand::$kind(given)
            }

            #[inline]
            fn read(operand: Operand) -> $ty {
                if let Operand::$kind(inner) = operand { inner } else { $otherwise }
            }
        }
    )*};
}

fields! {
    Block: Block, Block(0);
    SymbolId: Symbol, SymbolId(0);
    External: External, External(0);
    Slot: Slot, Slot(0);
    Address: Address, Address::new(Base::Outgoing);
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Field for $ty {
            const KIND: FieldKind = FieldKind::Immediate(&ImmediateKind::Range(<$ty>::MIN as i64, <$ty>::MAX as i64));
            type Given = $ty;

            #[inline]
            fn operand(given: $ty) -> Operand {
                Operand::Immediate(given.into())
            }

            #[inline]
            fn read(operand: Operand) -> $ty {
                if let Operand::Immediate(number) = operand { number as $ty } else { 0 }
            }
        }
    )*};
}
numbers!(u8, u32, i32, i64);

/// An immediate of a generic opcode, where `i64` would be the type of a value.
pub type Number = i64;

impl Field for Value {
    const KIND: FieldKind = FieldKind::Value(TypeRule::Parameter(0));
    type Given = Value;

    #[inline]
    fn operand(value: Value) -> Operand {
        Operand::Value(value)
    }

    #[inline]
    fn read(operand: Operand) -> Value {
        operand.value().unwrap_or_default()
    }
}

/// A value of any type that crosses a call.
#[derive(Clone, Copy, Debug)]
pub struct Argument(pub Value, pub Passing);

impl Field for Argument {
    const KIND: FieldKind = FieldKind::Argument;
    type Given = Argument;

    #[inline]
    fn operand(Argument(value, passing): Argument) -> Operand {
        Operand::Argument(value, passing)
    }

    #[inline]
    fn read(operand: Operand) -> Argument {
        let passing = if let Operand::Argument(_, passing) = operand { passing } else { Passing::PLAIN };
        Argument(Value::read(operand), passing)
    }
}

/// The repeated operands of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Rest(u32, u32);

impl Rest {
    /// The operands of `inst` after the first `fixed`.
    #[inline]
    pub fn new(function: &Function, inst: Inst, fixed: usize) -> Rest {
        let range = function.operand_range(inst);
        Rest((range.start + fixed) as u32, range.end as u32)
    }

    /// The operands.
    #[inline]
    pub fn of(self, function: &Function) -> &[Operand] {
        &function.pool[self.0 as usize..self.1 as usize]
    }

    /// How many there are.
    pub fn count(self) -> u32 {
        self.1 - self.0
    }

    /// The operands, if they are exactly `N` values.
    pub fn array<const N: usize>(self, function: &Function) -> Option<[Value; N]> {
        self.fields(function)
    }

    /// The same for operands of another type, such as the numbers of a mask.
    pub fn fields<T: Field, const N: usize>(self, function: &Function) -> Option<[T; N]> {
        Some(<[Operand; N]>::try_from(self.of(function)).ok()?.map(T::read))
    }
}

/// What the right side of a rule, or an expression in a declaration, can give.
pub trait Results {
    /// Appends the values.
    fn append_to(self, values: &mut Vec<Value>);
}

impl Results for () {
    #[inline]
    fn append_to(self, _: &mut Vec<Value>) {}
}

impl Results for Value {
    #[inline]
    fn append_to(self, values: &mut Vec<Value>) {
        values.push(self);
    }
}

impl Results for (Value, Value) {
    fn append_to(self, values: &mut Vec<Value>) {
        values.extend([self.0, self.1]);
    }
}

impl Results for Vec<Value> {
    fn append_to(self, values: &mut Vec<Value>) {
        values.extend(self);
    }
}

/// Declares an enum that instructions can take as an immediate, and that the text shows by name.
#[macro_export]
macro_rules! enumeration {
    ($(#[$doc:meta])* $name:ident { $($variant:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[allow(missing_docs)]
        #[non_exhaustive]
        pub enum $name { $($variant),* }

        #[allow(dead_code)]
        impl $name {
            /// Every variant, in the order of their numbers.
            pub const ALL: &[$name] = &[$($name::$variant),*];
            const NAMES: &[&str] = &[$(stringify!($variant)),*];

            /// The variant called `name`, in any case.
            pub fn named(name: &[u8]) -> Option<$name> {
                let at = $name::NAMES.iter().position(|known| known.as_bytes().eq_ignore_ascii_case(name))?;
                Some($name::ALL[at])
            }
        }

        impl ::core::fmt::Display for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter) -> ::core::fmt::Result {
                f.pad(&$name::NAMES[*self as usize].to_lowercase())
            }
        }

        impl $crate::dsl::Field for $name {
            const KIND: $crate::dsl::FieldKind =
                $crate::dsl::FieldKind::Immediate(&$crate::dsl::ImmediateKind::Names($name::NAMES));
            type Given = $name;

            #[inline]
            fn operand(given: $name) -> $crate::Operand {
                $crate::Operand::Immediate(given as i64)
            }

            #[inline]
            fn read(operand: $crate::Operand) -> $name {
                $name::ALL[<i64 as $crate::dsl::Field>::read(operand) as usize]
            }
        }
    };
}

/// Declares the types that `instructions!` gives to registers: `Gpr(u8) in BANK = read;`. An encoder gets one of these,
/// which holds what the function `read` makes of the allocated operand.
///
/// Two keys may follow, in this order. With `holds(Int | Pointer + Scalar)`, a rule that puts any other kind of value
/// in such a register fails the build. With `needs = FEATURE`, every row that has such a register needs that feature.
#[macro_export]
macro_rules! register_classes {
    (@class $class:expr;) => { $class };
    (@class $class:expr; | $next:ident $($rest:tt)*) => {
        $crate::register_classes!(@class $class.union($crate::dsl::Class::$next); $($rest)*)
    };
    (@class $class:expr; + $next:ident $($rest:tt)*) => {
        $crate::register_classes!(@class $class.intersection($crate::dsl::Class::$next); $($rest)*)
    };
    ($(
        $name:ident($inner:ty) in $bank:ident = $read:expr $(, holds($($kinds:tt)*))? $(, needs = $needs:expr)?;
    )*) => {$(
        #[doc = concat!("A register of `", stringify!($bank), "`.")]
        #[derive(Clone, Copy, PartialEq)]
        pub struct $name($inner);

        impl $crate::dsl::Field for $name {
            const KIND: $crate::dsl::FieldKind = $crate::dsl::FieldKind::Register(&$bank);
            $(const NEEDS: u64 = $needs.bits();)?
            $(const HOLDS: $crate::dsl::Class =
                $crate::register_classes!(@class $crate::dsl::Class::Any; + $($kinds)*);)?
            type Given = $crate::Value;

            #[inline]
            fn operand(value: $crate::Value) -> $crate::Operand {
                value.into()
            }

            #[inline]
            fn read(operand: $crate::Operand) -> $name {
                $name($read(operand))
            }
        }

        impl $crate::dsl::RegisterClass for $name {
            const BANK: &'static $crate::Bank = &$bank;
        }

        impl From<$name> for $inner {
            #[inline]
            fn from(register: $name) -> $inner {
                register.0
            }
        }
    )*};
}
