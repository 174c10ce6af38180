//! Comparisons of scalars, and the selects on them.

use super::integer::width;
use crate::IntPredicate::{self, *};
use crate::Type;
use crate::dsl::ty;
use crate::generic::*;

opcodes_derive::combine! {
    pub(super) static RULES;

    // Comparisons that are decided.
    (G_ICMP {Eq | Uge | Ule | Sge | Sle} x: i32 | i64 | ptr y) if x == y => int(Type::I1, 1);
    (G_ICMP {Ne | Ugt | Ult | Sgt | Slt} x: i32 | i64 | ptr y) if x == y => int(Type::I1, 0);
    (G_ICMP {Uge} _: i32 | i64 (const 0)) => int(Type::I1, 1);
    (G_ICMP {Ult} _: i32 | i64 (const 0)) => int(Type::I1, 0);
    for (Order, holds) in [(Ult, 1), (Uge, 0)] {
        (G_ICMP {Order} x: i32 | i64 (const n: u32)) if n > 0 && width(x) <= n.ilog2() => int(Type::I1, holds);
    }
    (G_ICMP {Ugt} x: i32 | i64 (const n: u32)) if n > 0 && width(x) <= n.trailing_ones() => int(Type::I1, 0);

    // Conditions.
    (G_ICMP {Ne} c: i1 (const 0)) => c;
    (G_ICMP {Eq} c: i1 (const -1)) => c;
    (G_ICMP {Eq} c: i1 (const 0)) => not(c);
    (G_ICMP {Ne} c: i1 (const -1)) => not(c);
    (G_XOR (G_ICMP p x: i8 | i16 | i32 | i64 | ptr y) (const -1)) => icmp(IntPredicate::inverse(p), x, y);

    // The operands get simpler.
    (G_ICMP {Ugt} x: i32 | i64 zero @ (const 0)) => icmp(Ne, x, zero);
    for OP in [G_SUB, G_XOR] {
        (G_ICMP p @ {Eq | Ne} (OP x y): i32 | i64 (const 0)) => icmp(p, x, y);
    }
    (G_ICMP p (G_ZEXT x: i1 | i8 | i16 | i32): i8 | i32 | i64 c @ (const n: u32)) if u64::from(n) >> ty(x).bits() == 0 =>
        icmp(p.unsigned(), x, trunc(ty(x), c));
    (G_ICMP p (G_SEXT x: i8 | i16 | i32): i32 | i64 c @ (const n: i8)) if n >= 0 => icmp(p, x, trunc(ty(x), c));
    (G_ICMP p (G_ZEXT x: i8 | i16): i32 (G_ZEXT y)) if ty(x) == ty(y) => icmp(p.unsigned(), x, y);
    (G_ICMP p (G_SEXT x: i8 | i16 | i32): i32 | i64 (G_SEXT y)) if ty(x) == ty(y) => icmp(p, x, y);
    (G_ICMP p (G_PTRTOINT x: ptr) (G_PTRTOINT y: ptr)) => icmp(p, x, y);
    (G_ICMP p @ {Eq | Ne} (G_PTRTOINT x: ptr) (const 0)) => icmp(p, x, int(Type::PTR, 0));
    (G_ICMP p @ {Eq | Ne} (G_PTR_ADD x a): ptr (G_PTR_ADD y b)) if x == y => icmp(p, a, b);
    (G_ICMP p @ {Eq | Ne} (G_PTR_ADD x a): ptr y) if x == y => icmp(p, a, 0);
    (G_ICMP p (G_SELECT c a @ (const _) b @ (const _)): i8 | i32 | i64 k @ (const _)) =>
        select(c, icmp(p, a, k), icmp(p, b, k));

    // What a three-way comparison has found.
    for (OP, Less, Greater) in [(G_UCMP, Ult, Ugt), (G_SCMP, Slt, Sgt)] {
        (G_ICMP p @ {Eq | Ne} (OP x: i8 | i32 | i64 y): i8 (const 0)) => icmp(p, x, y);
        (G_ICMP {Slt} (OP x: i8 | i32 | i64 y): i8 (const 0)) => icmp(Less, x, y);
        (G_ICMP {Eq} (OP x: i8 | i32 | i64 y): i8 (const -1)) => icmp(Less, x, y);
        (G_ICMP {Sgt} (OP x: i8 | i32 | i64 y): i8 (const 0)) => icmp(Greater, x, y);
        (G_ICMP {Eq} (OP x: i8 | i32 | i64 y): i8 (const 1)) => icmp(Greater, x, y);
    }

    // Selects.
    (G_SELECT (const -1): i1 yes _) => yes;
    (G_SELECT (const 0): i1 _ no) => no;
    (G_SELECT _: i1 yes no) if yes == no => yes;
    (G_SELECT (G_XOR c (const -1)): i1 yes no): i8 | i16 | i32 | i64 | ptr => select(c, no, yes);
    for N in [0, -1] {
        (G_SELECT _ yes @ (const N) (const N)): i1 => yes;
    }
    (G_SELECT c (const -1) (const 0)): i1 => c;
    (G_SELECT c (const 0) (const -1)): i1 => not(c);
    (G_SELECT c (const 0) no): i1 => select(not(c), no, int(Type::I1, 0));
    (G_SELECT c yes (const -1)): i1 => select(not(c), int(Type::I1, 1), yes);
    r @ (G_SELECT c (const 1) (const 0)): i8 | i32 | i64 => zext(ty(r), c);
    r @ (G_SELECT c (const 0) (const 1)): i8 | i32 | i64 => zext(ty(r), not(c));
    (G_TRUNC (G_SELECT c a @ (const _) b @ (const _)): i8 | i64): i1 => select(c, trunc(Type::I1, a), trunc(Type::I1, b));
}
