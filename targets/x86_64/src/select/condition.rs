//! Comparisons, and the instructions that read their flags.

use super::memory::address;
use crate::instructions::*;
use crate::registers::Cond;
use gisel::FloatPredicate as F;
use gisel::IntPredicate::{Eq, Ne};
use gisel::generic::*;
use gisel::{Attributes, Selector, Value, select};

select! {
    pub static RULES;

    /// Sets the flags, and gives the condition under which the i1 is true.
    pub fn flags -> Cond {
        &(G_ICMP p @ {Eq | Ne} (G_AND (G_LOAD m _) (const n: u8)): i8 | i16 | i32 | i64 (const 0)) => {
            Test8mi(address(m), n.into());
            Cond::of(p)
        };
        &(G_ICMP p @ {Eq | Ne} (G_AND a (const n: u8)): i8 | i16 | i32 | i64 (const 0)) => {
            Test8ri(a, n.into());
            Cond::of(p)
        };
        &(G_ICMP p @ {Eq | Ne} (G_AND a (const n: u16)): i16 (const 0)) => { Test32ri(a, n.into()); Cond::of(p) };
        for (N, ty) in [(32, i32), (64, i64)] {
            &(G_ICMP p @ {Eq | Ne} (G_AND (G_SHL (const 1) n) a): ty (const 0)) => {
                Bt~N(a, n);
                if p == Eq { Cond::Ae } else { Cond::B }
            };
        }
        for (N, ty) in [(32, i32), (64, i64 | ptr), (8, i8), (16, i16)] {
            &(G_ICMP p (G_LOAD m _): ty (const 0)) => { Test~N~m(address(m)); Cond::of(p) };
            &(G_ICMP p (G_LOAD m _): ty (const n: i32)) => { Cmp~N~mi(address(m), n); Cond::of(p) };
            &(G_ICMP p @ {Eq | Ne} (G_AND a (const n: i32)): ty (const 0)) => { Test~N~ri(a, n); Cond::of(p) };
            &(G_ICMP p @ {Eq | Ne} (G_AND a b): ty (const 0)) => { Test~N~rr(a, b); Cond::of(p) };
            &(G_ICMP p a: ty (const 0)) => { Test~N~r(a); Cond::of(p) };
            &(G_ICMP p a: ty (const n: i32)) => { Cmp~N~ri(a, n); Cond::of(p) };
            &(G_ICMP p a: ty (G_LOAD m _)) => { Cmp~N~rm(a, address(m)); Cond::of(p) };
            &(G_ICMP p (G_LOAD m _): ty a) => { Cmp~N~rm(a, address(m)); Cond::of(p.swapped()) };
            &(G_ICMP p a: ty b) => { Cmp~N~rr(a, b); Cond::of(p) };
        }
        for (OP, Compare) in [(G_FCMP, Ucomi), (G_FCMPS, Comi)] {
            for (N, ty) in [(32, f32), (64, f64), (80, f80)] {
                &(OP p @ {F::Ogt | F::Oge | F::One | F::Ord | F::Uno | F::Ueq | F::Ult | F::Ule} a: ty b) => {
                    Compare~N(a, b);
                    Cond::of_float(p)
                };
                &(OP p @ {F::Olt | F::Ole | F::Ugt | F::Uge} a: ty b) => {
                    Compare~N(b, a);
                    Cond::of_float(p.swapped())
                };
            }
        }
        for (N, ty) in [(32, i32), (64, i64)] {
            (G_TRUNC (G_LSHR a: ty n)) if is_variable(n) => { Bt~N(a, n); Cond::B };
        }
        &(G_XOR c (const -1)) => flags(c).inverse();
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

    (G_SELECT a b (const 0)): i1 => And32rr(a, b);
    (G_SELECT a (const -1) b): i1 => Or32rr(a, b);
    (G_SELECT c yes no): i1 | i8 | i16 | i32 => Cmov32rr(no, yes, flags(c));
    (G_SELECT c yes no): i64 | ptr => Cmov64rr(no, yes, flags(c));
    for (N, ty) in [(32, f32), (64, f64)] {
        // These give their second operand unless the first is strictly beyond it, as the select does.
        (G_SELECT (G_FCMP {F::Olt} a: ty b) x y) if are_same(a, x) && are_same(b, y) && keeps_subnormals() =>
            MinF~N(a, b);
        (G_SELECT (G_FCMP {F::Ogt} a: ty b) x y) if are_same(a, x) && are_same(b, y) && keeps_subnormals() =>
            MaxF~N(a, b);
        (G_SELECT (G_FCMP {F::Olt} a: ty b) x y) if are_same(a, y) && are_same(b, x) && keeps_subnormals() =>
            MaxF~N(b, a);
        (G_SELECT (G_FCMP {F::Ogt} a: ty b) x y) if are_same(a, y) && are_same(b, x) && keeps_subnormals() =>
            MinF~N(b, a);
        (G_FLESSER a b): ty => MinF~N(a, b);
        (G_FGREATER a b): ty => MaxF~N(a, b);
        (G_BRCOND &(G_FCMP {F::Une} a: ty b) yes no) => { Ucomi~N(a, b); JccEither(Cond::Ne, Cond::P, yes, no) };
        (G_BRCOND &(G_FCMP {F::Oeq} a: ty b) yes no) => { Ucomi~N(a, b); JccEither(Cond::Ne, Cond::P, no, yes) };
    }
    // A mask does not depend on a prediction.
    for (suffix, ty) in [(ps, f32), (pd, f64)] {
        (G_SELECT (G_FCMP p @ {F::Oeq | F::Olt | F::Ole | F::Uno | F::Une | F::Uge | F::Ugt | F::Ord} a: ty b)
            yes no): ty => blend(Cmp~suffix~128(a, b, number(p)), yes, no);
        (G_SELECT (G_FCMP p @ {F::Ogt | F::Oge | F::Ule | F::Ult} a: ty b) yes no): ty =>
            blend(Cmp~suffix~128(b, a, number(p.swapped())), yes, no);
    }
    (G_SELECT c yes no): f80 => Cmov80(no, yes, flags(c));
    (G_SELECT c yes no) => CmovXmm(no, yes, flags(c));
    (G_BRCOND c yes no) => Jcc(flags(c), yes, no);
    (G_TRAP_IF c code) => TrapIf(flags(c), code);
}

/// The number of one of the eight predicates that `cmpps` has had from the start.
fn number(_: &Selector, predicate: F) -> u8 {
    let first_eight = [F::Oeq, F::Olt, F::Ole, F::Uno, F::Une, F::Uge, F::Ugt, F::Ord];
    first_eight.iter().position(|&own| own == predicate).unwrap_or(0) as u8
}

fn blend(s: &mut Selector, mask: Value, yes: Value, no: Value) -> Value {
    let [kept, other] = [Andps128(s, yes, mask), Andnps128(s, mask, no)];
    Orps128(s, kept, other)
}

fn are_same(s: &Selector, x: Value, y: Value) -> bool {
    s.function().are_same(x, y)
}

pub fn is_variable(s: &Selector, value: Value) -> bool {
    s.function().floating(value).is_none()
}

fn keeps_subnormals(s: &Selector) -> bool {
    !s.function().attributes.contains(Attributes::DAZ)
}
