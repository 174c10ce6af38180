//! Comparisons, and the instructions that read their flags.

use super::memory::address;
use crate::instructions::*;
use crate::registers::Cond;
use gisel::FloatPredicate as F;
use gisel::IntPredicate::{Eq, Ne};
use gisel::generic::*;
use gisel::select;

select! {
    pub static RULES;

    /// Sets the flags, and gives the condition under which the i1 is true.
    pub fn flags -> Cond {
        for (N, ty) in [(32, i32), (64, i64 | ptr), (8, i8), (16, i16)] {
            (G_ICMP p (G_LOAD m _): ty (const n: i32)) => { Cmp~N~mi(address(m), n); Cond::of(p) };
            (G_ICMP p @ {Eq | Ne} (G_AND a (const n: i32)): ty (const 0)) => { Test~N~ri(a, n); Cond::of(p) };
            (G_ICMP p a: ty (const 0)) => { Test~N~rr(a, a); Cond::of(p) };
            (G_ICMP p a: ty (const n: i32)) => { Cmp~N~ri(a, n); Cond::of(p) };
            (G_ICMP p a: ty (G_LOAD m _)) => { Cmp~N~rm(a, address(m)); Cond::of(p) };
            (G_ICMP p a: ty b) => { Cmp~N~rr(a, b); Cond::of(p) };
        }
        for (OP, Compare) in [(G_FCMP, Ucomi), (G_FCMPS, Comi)] {
            for (N, ty) in [(32, f32), (64, f64), (80, f80)] {
                (OP p @ {F::Ogt | F::Oge | F::One | F::Ord | F::Uno | F::Ueq | F::Ult | F::Ule} a: ty b) =>
                    { Compare~N(a, b); Cond::of_float(p) };
                (OP p @ {F::Olt | F::Ole | F::Ugt | F::Uge} a: ty b) => { Compare~N(b, a); Cond::of_float(p.swapped()) };
            }
        }
        (G_XOR c (const -1)) => flags(c).inverse();
        c => { Test8ri(c, 1); Cond::Ne };
    }

    c @ (G_ICMP _ _ _) => Set(flags(c));
    for (OP, Compare) in [(G_FCMP, Ucomi), (G_FCMPS, Comi)] {
        for (N, ty) in [(32, f32), (64, f64), (80, f80)] {
            (OP {F::Oeq} a: ty b) => { Compare~N(a, b); And32rr(Set(Cond::E), Set(Cond::Np)) };
            (OP {F::Une} a: ty b) => { Compare~N(a, b); Or32rr(Set(Cond::Ne), Set(Cond::P)) };
            (OP p @ {F::False | F::True} a: ty b) => { Compare~N(a, b); MovImm((p == F::True).into()) };
        }
        c @ (OP _ _ _) => Set(flags(c));
    }

    (G_SELECT c yes no): i1 | i8 | i16 | i32 | i64 | ptr => Cmov(no, yes, flags(c));
    (G_SELECT c yes no): f80 => Cmov80(no, yes, flags(c));
    (G_SELECT c yes no) => CmovXmm(no, yes, flags(c));
    (G_BRCOND c yes no) => Jcc(flags(c), yes, no);
}
