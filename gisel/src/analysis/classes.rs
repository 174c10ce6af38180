//! What the classes of an opcode's operands say about those of its result, for `classes = ...` in a declaration.
//!
//! These are facts about values. Fast-math flags never enter, so that they cannot remove a class test.

use crate::{FpClass, Type};

/// Arithmetic: any class but a signalling NaN.
pub fn computed(_: &[FpClass]) -> FpClass {
    !FpClass::SIGNALING_NAN
}

/// A function that gives a NaN, always a quiet one, only for a NaN or for an operand in `invalid`.
pub fn nan_only_from(operands: &[FpClass], invalid: FpClass) -> FpClass {
    if operands.iter().any(|x| x.intersects(FpClass::NAN | invalid)) { computed(operands) } else { !FpClass::NAN }
}

/// A function that gives a NaN only for a NaN.
pub fn total(operands: &[FpClass]) -> FpClass {
    nan_only_from(operands, FpClass::empty())
}

/// The classes of `x`, with those of `also` on each side of zero where `x` has one of `from`.
fn spread(x: FpClass, from: FpClass, also: FpClass) -> FpClass {
    let sides = [FpClass::NEGATIVE, FpClass::POSITIVE].into_iter().filter(|&side| x.intersects(from & side));
    let nan = if x.intersects(FpClass::NAN) { FpClass::QUIET_NAN } else { FpClass::empty() };
    x | nan | sides.map(|side| also & side).collect()
}

pub(crate) fn extended(operands: &[FpClass]) -> FpClass {
    spread(operands[0], FpClass::SUBNORMAL, FpClass::FINITE) - FpClass::SIGNALING_NAN
}

pub(crate) fn integral(operands: &[FpClass]) -> FpClass {
    spread(operands[0], FpClass::NORMAL | FpClass::SUBNORMAL, FpClass::FINITE) - FpClass::SUBNORMAL
}

/// What stands for an operand of the integer type `int`: the classes that it may have as a `float`.
pub(crate) fn of_int(int: Type, float: Type) -> FpClass {
    let overflows = i64::from(int.bits()) > float.format().bias();
    FpClass::NORMAL | FpClass::POSITIVE_ZERO | if overflows { FpClass::INFINITY } else { FpClass::empty() }
}
