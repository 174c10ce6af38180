//! Rewrites of floating-point class tests.

use super::Combiner;
use super::vector::compares_to_lanes;
use crate::FloatPredicate::Uno;
use crate::generic::*;
use crate::interpret::{Datum, float::class_of};
use crate::lower::fpclass;
use crate::{Attributes, FpClass, Value};

opcodes_derive::combine! {
    pub(super) static RULES;

    // A class test reads through the operations that only touch the sign.
    (G_IS_FPCLASS (G_FNEG x) mask) => is_fpclass(x, mask.negated());
    (G_IS_FPCLASS (G_FABS x) mask) => is_fpclass(x, FpClass::before_fabs(mask));
    // What is known of the operand decides the test, or frees some classes to go either way.
    r @ (G_IS_FPCLASS x mask) if !known(x).intersects(mask) => int(ty(r), 0);
    r @ (G_IS_FPCLASS x mask) if mask.contains(known(x)) => int(ty(r), -1);
    (G_IS_FPCLASS x mask) if simplest(x, mask) != mask => is_fpclass(x, self::simplest(x, mask));

    // Tests of one value merge.
    (G_XOR (G_IS_FPCLASS x mask) (const -1)) => is_fpclass(x, !mask);
    for (OP, op) in [(G_AND, &), (G_OR, |), (G_XOR, ^)] {
        (OP (G_IS_FPCLASS x m) (G_IS_FPCLASS y n)) if x == y => is_fpclass(x, m op n);
        (OP (G_IS_FPCLASS x m) c @ (G_FCMP _ _ _)) if tests(c, x) => is_fpclass(x, m op self::classes_of_compare(c));
    }
    (G_SELECT (G_IS_FPCLASS x m) (const -1) (G_IS_FPCLASS y n)) if x == y => is_fpclass(x, m | n);
    (G_SELECT (G_IS_FPCLASS x m) (G_IS_FPCLASS y n) (const 0)) if x == y => is_fpclass(x, m & n);

    // A compare that is a class test becomes one if that saves the `fabs`, a conversion or a call.
    c @ (G_FCMP _ a @ (G_FABS _) _) if tests(c, a) && !compares_to_lanes(a) => is_fpclass(a, self::classes_of_compare(c));
    c @ (G_FCMP _ a _) if tests(c, a) && !compares_natively(a) => is_fpclass(a, self::classes_of_compare(c));

    // Where conditions fill ordinary lanes, only compares give those.
    (G_IS_FPCLASS x mask) if compares_to_lanes(x) && mask == FpClass::NAN && compares_natively(x) && may_raise() =>
        fcmp(Uno, x, x);
    (G_IS_FPCLASS x mask) if compares_to_lanes(x) => fpclass::by_integer_tests(x, mask);
}

impl FpClass {
    /// The classes of `x` for which `fabs(x)` is in `mask`.
    fn before_fabs(mask: FpClass) -> FpClass {
        let reached = mask - FpClass::NEGATIVE;
        reached | reached.negated()
    }
}

pub(super) fn known(c: &Combiner, x: Value) -> FpClass {
    match c.function.constant_bits(x) {
        Some(bits) => Datum::new(c.ty(x), bits).0.iter().flatten().map(|lane| class_of(c.ty(x), lane)).collect(),
        None => c.classes.get(x.index()).copied().unwrap_or(FpClass::all()),
    }
}

/// The cheapest mask that agrees with `mask` on the classes that `x` may have.
fn simplest(c: &Combiner, x: Value, mask: FpClass) -> FpClass {
    let needed = mask & known(c, x);
    let free = !known(c, x);
    let candidates = [mask, needed, needed | free, needed | free & FpClass::NAN, needed | free & needed.negated()];
    candidates.into_iter().min_by_key(|&candidate| fpclass::effort(candidate)).unwrap_or(mask)
}

fn may_raise(c: &Combiner) -> bool {
    !c.function.attributes.contains(Attributes::STRICTFP)
}

fn compares_natively(c: &Combiner, x: Value) -> bool {
    c.is_legal(G_FCMP, c.ty(x).element())
}

/// The classes of its first operand for which the compare `value` holds, if the class alone decides it.
fn as_class_test(c: &Combiner, value: Value) -> Option<(Value, FpClass)> {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let (predicate, x, y) = G_FCMP::operands(c.function, c.fold(value, G_FCMP)?, false);
    let ty = c.ty(x);
    let flushes = c.function.attributes.contains(Attributes::DAZ);
    let format = ty.format();
    let leading_bit = u128::from(format.stores_leading_bit()) << (format.precision - 1);
    let least_normal = 1u128 << format.exponent_shift() | leading_bit;
    let is_least_normal = c
        .function
        .constant_bits(y)
        .is_some_and(|bits| Datum::new(ty, bits).0.iter().all(|lane| *lane == Some(least_normal.into())));
    let (below, equal) = match c.function.floating(y).map(|_| known(c, y)) {
        _ if x == y => (FpClass::empty(), !FpClass::NAN),
        Some(FpClass::POSITIVE_INFINITY) => (FpClass::FINITE | FpClass::NEGATIVE, FpClass::POSITIVE_INFINITY),
        Some(FpClass::NEGATIVE_INFINITY) => (FpClass::empty(), FpClass::NEGATIVE_INFINITY),
        Some(zero) if FpClass::ZERO.contains(zero) && !flushes => (FpClass::NEGATIVE - FpClass::ZERO, FpClass::ZERO),
        _ if is_least_normal && predicate.accepts(Some(Equal)) == predicate.accepts(Some(Greater)) => {
            (FpClass::NEGATIVE | FpClass::ZERO | FpClass::SUBNORMAL, FpClass::empty())
        }
        _ => return None,
    };
    let outcomes = [
        (None, FpClass::NAN),
        (Some(Less), below),
        (Some(Equal), equal),
        (Some(Greater), !(FpClass::NAN | below | equal)),
    ];
    Some((x, outcomes.into_iter().filter(|outcome| predicate.accepts(outcome.0)).map(|outcome| outcome.1).collect()))
}

fn tests(c: &Combiner, compare: Value, x: Value) -> bool {
    as_class_test(c, compare).is_some_and(|test| test.0 == x)
}

fn classes_of_compare(c: &Combiner, compare: Value) -> FpClass {
    as_class_test(c, compare).map_or(FpClass::empty(), |test| test.1)
}
