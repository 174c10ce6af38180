//! Masks, and what gives or takes one. These rules come ahead of the others, in a function that has mask registers.

use super::float::literal;
use super::memory::address;
use crate::instructions::*;
use crate::registers::{Order, Scale};
use crate::vfpclass;
use gisel::IntPredicate::{Eq, Ne};
use gisel::generic::*;
use gisel::{FloatPredicate, Selector, Type, select};

/// The bit of the predicate of `vcmpps` that changes whether a quiet NaN raises Invalid.
const OTHER_SIGNAL: u8 = 16;

select! {
    pub static RULES;

    for (size, masks) in [(w, v2i1 | v4i1 | v8i1 | v16i1), (q, v32i1 | v64i1)] {
        (G_CONSTANT bits): masks => LoadMask(literal(Type::I64, bits));
        (G_IMPLICIT_DEF): masks => UndefinedMask();
        (G_XOR x (const -1)): masks => Knot~size(x);
        (G_AND (G_XOR x (const -1)) y): masks => Kandn~size(x, y);
        (G_AND x @ (G_ICMP _ _ _) y): masks => Kand~size(y, x);
        for (OP, Op) in [(G_AND, Kand), (G_OR, Kor), (G_XOR, Kxor)] {
            (OP x y): masks => Op~size(x, y);
        }
        (G_EXTRACT_SUBVECTOR x: masks n) if n > 0 => Kshiftr~size(x, n as u8);
    }
    for (N, int, mask) in [(16, i8, v8i1), (16, i16, v16i1), (32, i32, v32i1), (64, i64, v64i1)] {
        (G_BITCAST &(G_BITCAST x: int): mask): int => x;
        (G_BITCAST &(G_BITCAST x: mask): int): mask => x;
        (G_BITCAST x: mask): int => FromMask~N(x);
        (G_BITCAST x: int): mask => ToMask~N(x);
    }
    for (n, mask) in [(2, v4i1), (4, v8i1)] {
        (G_CONCAT_VECTORS [low high]): mask => Korw(Kshiftrw(Kshiftlw(low, 16 - n), 16 - n), Kshiftlw(high, n));
    }
    for (Op, mask) in [(Kunpckbw, v16i1), (Kunpckwd, v32i1), (Kunpckdq, v64i1)] {
        (G_CONCAT_VECTORS [low high]): mask => Op(high, low);
    }

    for (N, bytes, words, doublewords, quadwords, halves, singles, doubles, pointers) in [
        (128, v16i8, v8i16, v4i32, v2i64, v8f16 | v8bf16, v4f32, v2f64, v2ptr),
        (256, v32i8, v16i16, v8i32, v4i64, v16f16 | v16bf16, v8f32, v4f64, v4ptr),
        (512, v64i8, v32i16, v16i32, v8i64, v32f16 | v32bf16, v16f32, v8f64, v8ptr),
    ] {
        for (size, ints, compared, all) in [
            (b, bytes, bytes, bytes),
            (w, words, words, words | halves),
            (d, doublewords, doublewords, doublewords | singles),
            (q, quadwords, quadwords | pointers, quadwords | pointers | doubles),
        ] {
            (G_ICMP {Ne} (G_AND x y): ints (const 0)) => Ptestm~size~N(x, y);
            (G_ICMP {Eq} (G_AND x y): ints (const 0)) => Ptestnm~size~N(x, y);
            (G_ICMP p y @ (G_LOAD _ _): compared x) if p.is_signed() => Pcmp~size~N(x, y, Order::of(p.swapped()));
            (G_ICMP p y @ (G_LOAD _ _): compared x) => Pcmpu~size~N(x, y, Order::of(p.swapped()));
            (G_ICMP p x: compared y) if p.is_signed() => Pcmp~size~N(x, y, Order::of(p));
            (G_ICMP p x: compared y) => Pcmpu~size~N(x, y, Order::of(p));

            (G_SELECT mask yes (const 0)): ints => Keep~size~N(mask, yes);
            (G_SELECT mask yes no): all => Pblendm~size~N(mask, yes, no);
            (G_MASKED_LOAD p mask (const 0)): ints => LoadMasked~size~N(address(p), mask);
            (G_MASKED_LOAD p mask (G_IMPLICIT_DEF)): all => LoadMasked~size~N(address(p), mask);
            (G_MASKED_LOAD p mask no): all => Pblendm~size~N(mask, LoadMasked~size~N(address(p), mask), no);
            (G_MASKED_STORE x: all p mask) => StoreMasked~size~N(address(p), mask, x);
            (G_VECTOR_COMPRESS x mask old): all => Pcompress~size~N(old, x, mask);
            (G_VECTOR_EXPAND x mask old): all => Pexpand~size~N(old, x, mask);
            (G_COMPRESSING_STORE x: all p mask) => Pcompress~size~N~m(address(p), x, mask);
            (G_EXPANDING_LOAD p mask old): all => Pexpand~size~N~m(old, address(p), mask);
        }
        for (suffix, vector) in [(ps, singles), (pd, doubles)] {
            (G_FCMP p x: vector y) => CmpMask~suffix~N(x, y, quiet(p));
            (G_FCMPS p x: vector y) => CmpMask~suffix~N(x, y, quiet(p) ^ OTHER_SIGNAL);
            (G_IS_FPCLASS x: vector classes) if vfpclass::is_exact(classes) =>
                Fpclass~suffix~N(x, vfpclass::immediate(classes));
            (G_IS_FPCLASS x: vector classes) => Knotw(Fpclass~suffix~N(x, vfpclass::immediate(!classes)));
        }
    }

    for (Form, indices, vector) in [
        (dd128, v4i32, v4i32 | v4f32), (dd256, v8i32, v8i32 | v8f32), (dd512, v16i32, v16i32 | v16f32),
        (qq128, v2i64, v2i64 | v2f64 | v2ptr), (qq256, v4i64, v4i64 | v4f64 | v4ptr),
        (qq512, v8i64, v8i64 | v8f64 | v8ptr), (dq256, v4i32, v4i64 | v4f64 | v4ptr),
        (dq512, v8i32, v8i64 | v8f64 | v8ptr), (qd256, v4i64, v4i32 | v4f32), (qd512, v8i64, v8i32 | v8f32),
    ] {
        (G_GATHER base at: indices shift mask old): vector => Pgather~Form(old, base, at, Scale::of(shift), mask);
        (G_SCATTER x: vector base at: indices shift mask) => Pscatter~Form(x, base, at, Scale::of(shift), mask);
    }
}

/// The number of the predicate of `vcmpps` that raises nothing for a quiet NaN.
fn quiet(_: &Selector, predicate: FloatPredicate) -> u8 {
    [11, 0, 30, 29, 17, 18, 12, 7, 3, 8, 22, 21, 25, 26, 4, 15][predicate as usize]
}
