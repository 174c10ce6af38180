//! The carry of a sum, from the compare that finds it.

use super::Combiner;
use crate::generic::*;
use crate::{IntPredicate, Value};

/// How many instructions may lie between a sum and the use of its carry.
const CARRY_WINDOW: usize = 8;

opcodes_derive::combine! {
    pub(super) static RULES;

    (G_ADD high (G_ZEXT (G_ICMP {IntPredicate::Ult} sum @ (G_ADD x y): i64 term))): i64
        if (term == x || term == y) && may_pair(high, sum) => self::carry_into(high, sum, x, y);
}

/// Whether `sum` is a little ahead of the cursor, and `high` does not come between them.
fn may_pair(c: &Combiner, high: Value, sum: Value) -> bool {
    let earlier = std::iter::successors(c.before, |&inst| c.function.previous(inst));
    let gives = |inst, value: Value| c.function.results(inst).contains(&value.into());
    let found = earlier.take(CARRY_WINDOW).find(|&inst| gives(inst, sum) || gives(inst, high));
    high != sum && found.is_some_and(|inst| gives(inst, sum)) && c.is_legal(G_ADD_PAIR, c.ty(sum))
}

/// `high` with the carry of `sum`, from one addition of pairs that takes the place of that.
fn carry_into(c: &mut Combiner, high: Value, sum: Value, x: Value, y: Value) -> Value {
    c.builder.before = c.function.definition(sum);
    let (low, carried) = c.add_pair(x, high, y, 0);
    if let Some(old) = c.builder.before {
        c.builder.function.remove(c.builder.block, old);
    }
    c.builder.function.replace(sum, low);
    carried
}
