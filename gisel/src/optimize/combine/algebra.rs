//! The algebra of scalar integers and pointers. A right side leaves the arithmetic on constants to the folder.

use super::integer::width;
use crate::Flags;
use crate::dsl::{has_flags, ty};
use crate::generic::*;

opcodes_derive::combine! {
    pub(super) static RULES;

    (G_COPY x) => x;

    // Neutral and absorbing operands.
    for OP in [G_UDIV, G_SDIV] {
        (OP x (const 1)): i32 | i64 => x;
    }
    for OP in [G_MUL, G_AND] {
        (OP _ zero @ (const 0)): i1 | i8 | i16 | i32 | i64 => zero;
    }
    (G_AND x (const -1)): i1 | i8 | i16 | i32 | i64 => x;
    (G_OR _ ones @ (const -1)): i1 | i8 | i16 | i32 | i64 => ones;
    for OP in [G_SHL, G_LSHR] {
        (OP zero @ (const 0) _): i32 | i64 => zero;
    }
    for OP in [G_AND, G_OR] {
        (OP x y): i1 | i32 | i64 if x == y => x;
    }
    for OP in [G_SUB, G_XOR] {
        (OP x y): i32 | i64 if x == y => int(ty(x), 0);
    }

    // Constants gather.
    r @ (G_SUB x c @ (const 1..=0x7fff_ffff)): i32 | i64 if has_flags(r, Flags::NSW) => {
        set_flags(Flags::NSW);
        add(x, neg(c))
    };
    (G_SUB x c @ (const _)): i32 | i64 => add(x, neg(c));
    for (OP, op) in [(G_ADD, add), (G_AND, and), (G_OR, or), (G_XOR, xor)] {
        (OP (OP x a @ (const _)) b @ (const _)): i1 | i32 | i64 => op(x, op(a, b));
    }
    (G_PTR_ADD (G_PTR_ADD p a @ (const _)) b @ (const _)): ptr => ptr_add(p, add(a, b));
    for (OP, op) in [(G_SHL, shl), (G_LSHR, lshr)] {
        (OP (OP x a @ (const m: u8)) b @ (const n: u8)): i32 | i64 if u32::from(m) + u32::from(n) < ty(x).bits() =>
            op(x, add(a, b));
    }

    // Terms that cancel.
    (G_SUB (G_ADD x y) z): i32 | i64 if y == z => x;
    (G_ADD (G_SUB x y) z): i32 | i64 if y == z => x;
    (G_ADD x (G_SUB (const 0) y)): i32 | i64 => sub(x, y);
    (G_SUB (G_PTRTOINT (G_PTR_ADD p n): ptr) (G_PTRTOINT q)) if p == q => n;
    (G_SHL exact @ (G_ASHR x a) b): i64 if a == b && has_flags(exact, Flags::EXACT) => x;

    // Divisions.
    (G_UDIV x (const n: u32)): i32 | i64 if n.is_power_of_two() => lshr(x, n.ilog2());
    (G_UREM x c @ (const n: u32)): i32 | i64 if n.is_power_of_two() => and(x, sub(c, 1));
    r @ (G_SDIV x (const n: u32)): i32 | i64 if n.is_power_of_two() && has_flags(r, Flags::EXACT) => {
        set_flags(Flags::EXACT);
        ashr(x, n.ilog2())
    };
    for (OP, op) in [(G_SDIV, udiv), (G_SREM, urem), (G_ASHR, lshr)] {
        (OP x c @ (const 1..)): i32 | i64 if width(x) < ty(x).bits() => op(x, c);
    }

    // Rotations.
    (G_OR (G_SHL x c @ (const m @ 1..=63)) (G_LSHR y (const n @ 1..=63))): i32 | i64
        if x == y && m + n == i64::from(ty(x).bits()) => fshl(x, x, c);
    for (N, int) in [(32, i32), (64, i64)] {
        (G_OR (G_SHL x m) (G_LSHR y (G_SUB (const N) n))): int if x == y && m == n => fshl(x, x, m);
        (G_OR (G_LSHR x m) (G_SHL y (G_SUB (const N) n))): int if x == y && m == n => fshr(x, x, m);
    }

    // Conversions of conversions.
    (G_PTRTOINT (G_INTTOPTR x): ptr) => x;
    (G_INTTOPTR (G_PTRTOINT p: ptr)): ptr => p;
    r @ (G_BITCAST (G_BITCAST x)) => reinterpret(ty(r), x);
    r @ (G_SEXT (G_SEXT x)): i32 | i64 => sext(ty(r), x);
    r @ (G_TRUNC (G_TRUNC x): i8 | i16 | i32 | i64) => trunc(ty(r), x);
    for (OP, is_signed) in [(G_ZEXT, false), (G_SEXT, true)] {
        r @ (G_TRUNC (OP x): i32 | i64) => resize(ty(r), x, is_signed);
    }
    r @ (G_ZEXT (G_IMPLICIT_DEF)): i16 | i32 | i64 => int(ty(r), 0);

    // C computes in `int`, and keeps the low bits.
    for (OP, op) in [(G_ADD, add), (G_AND, and), (G_OR, or), (G_XOR, xor)] {
        r @ (G_TRUNC (OP (G_ZEXT x) y): i32): i8 | i16 if ty(r) == ty(x) => op(x, trunc(ty(r), y));
    }
    for (OP, op) in [(G_AND, and), (G_OR, or), (G_XOR, xor)] {
        r @ (OP (G_ZEXT x: i1) (G_ZEXT y: i1)): i8 | i32 => zext(ty(r), op(x, y));
    }
    r @ (G_XOR (G_ZEXT c: i1) (const 1)): i8 | i32 => zext(ty(r), not(c));
    (G_AND x @ (G_ZEXT _: i1) (const 1)): i8 => x;

    // A field that has been packed into an integer comes out again.
    r @ (G_TRUNC (G_OR x (G_SHL _ (const n: u8))): i16 | i32 | i64) if u32::from(n) >= ty(r).bits() => trunc(ty(r), x);
    r @ (G_TRUNC (G_LSHR (G_OR x (G_SHL _ (const n: u8))) c @ (const m: u8)): i32 | i64): i8 | i16
        if u32::from(n) >= u32::from(m) + ty(r).bits() => trunc(ty(r), lshr(x, c));
    (G_LSHR (G_OR (G_ZEXT x) y) c @ (const n: u8)): i16 | i32 | i64 if u32::from(n) >= ty(x).bits() => lshr(y, c);
    (G_LSHR (G_SHL wide @ (G_ZEXT x) a @ (const n: u8)) b): i16 | i32 | i64
        if a == b && u32::from(n) + ty(x).bits() <= ty(wide).bits() => wide;
}
