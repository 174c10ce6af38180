//! The masks of `G_IS_FPCLASS` that AVX-512DQ's `vfpclass` can test.

use gisel::generic::G_IS_FPCLASS;
use gisel::{FpClass, Query, Selector};

/// The classes that each bit of the immediate accepts.
const CATEGORIES: [FpClass; 8] = [
    FpClass::QUIET_NAN,
    FpClass::POSITIVE_ZERO,
    FpClass::NEGATIVE_ZERO,
    FpClass::POSITIVE_INFINITY,
    FpClass::NEGATIVE_INFINITY,
    FpClass::SUBNORMAL,
    FpClass::NEGATIVE_NORMAL.union(FpClass::NEGATIVE_SUBNORMAL),
    FpClass::SIGNALING_NAN,
];

fn inside(mask: FpClass) -> impl Iterator<Item = (u8, FpClass)> {
    (0..).zip(CATEGORIES).filter(move |(_, classes)| mask.contains(*classes))
}

/// Whether some immediate accepts exactly `mask`.
pub fn is_exact<C>(_: &C, mask: FpClass) -> bool {
    !mask.is_empty() && inside(mask).map(|category| category.1).collect::<FpClass>() == mask
}

pub fn immediate(_: &Selector, mask: FpClass) -> u8 {
    inside(mask).map(|(bit, _)| 1 << bit).sum()
}

/// Whether the instruction, or its opposite, agrees with the test on every encoding.
pub fn serves(query: &Query) -> bool {
    let (_, mask) = G_IS_FPCLASS::operands(query.function(), query.inst(), false);
    // Under DAZ it sees a subnormal as the zero of the same sign.
    let sides = [FpClass::POSITIVE, FpClass::NEGATIVE].map(|side| mask & side);
    let is_blind = sides.iter().all(|side| side.intersects(FpClass::ZERO) == side.intersects(FpClass::SUBNORMAL));
    (is_exact(query, mask) || is_exact(query, !mask)) && (is_blind || !query.may_flush_inputs())
}
