//! What only AVX-512 has on vectors. These rules come ahead of the others, in a function that has mask registers.

use super::float::literal;
use crate::features::*;
use crate::instructions::*;
use gisel::dsl::ty;
use gisel::generic::*;
use gisel::select;

/// The truth table of each operand of `vpternlog`.
const A: u8 = 0xf0;
const B: u8 = 0xcc;
const C: u8 = 0xaa;

select! {
    pub static RULES;

    for OP in [G_CONSTANT, G_FCONSTANT] {
        c @ (OP bits) if AVX512F && ty(c).total_bits() == 512 && bits.small() == Some(0) => Zero512();
        c @ (OP bits) if AVX512F && ty(c).total_bits() == 512 => Load512(literal(ty(c), bits));
    }
    c @ (G_IMPLICIT_DEF) if AVX512F && ty(c).total_bits() == 512 => Zero512();

    for (N, LENGTH, bytes, words, doublewords, quadwords, singles, doubles) in [
        (128, AVX512VL, v16i8, v8i16, v4i32, v2i64, v4f32, v2f64),
        (256, AVX512VL, v32i8, v16i16, v8i32, v4i64, v8f32, v4f64),
        (512, AVX512F, v64i8, v32i16, v16i32, v8i64, v16f32, v8f64),
    ] {
        for ints in [bytes | words | doublewords | quadwords] {
            (G_BLEND a b c): ints if LENGTH => Pternlogd~N(a, b, c, A & B | !A & C);
            (G_OR (G_AND a b) (G_AND (G_XOR m (const -1)) c)): ints if LENGTH && m == a =>
                Pternlogd~N(a, b, c, A & B | !A & C);
            (G_XOR (G_AND (G_XOR a b) c) y): ints if LENGTH && y == b => Pternlogd~N(a, b, c, (A ^ B) & C ^ B);
            (G_AND (G_XOR a (const -1)) b): ints if LENGTH => Andnps~N(a, b);
            (G_OR (G_XOR a (const -1)) b): ints if LENGTH => Pternlogd~N(a, b, b, !A | B);
            for (OUTER, outer) in [(G_AND, &), (G_OR, |), (G_XOR, ^)] {
                (G_XOR (OUTER a b) (const -1)): ints if LENGTH => Pternlogd~N(a, b, b, !(A outer B));
                (OUTER (G_AND (G_XOR a (const -1)) b) c): ints if LENGTH => Pternlogd~N(a, b, c, (!A & B) outer C);
                for (INNER, inner) in [(G_AND, &), (G_OR, |), (G_XOR, ^)] {
                    (OUTER (INNER a b) c): ints if LENGTH => Pternlogd~N(a, b, c, (A inner B) outer C);
                }
            }
        }
        for (size, vector) in [(d, doublewords), (q, quadwords)] {
            (G_FSHL x y (splat n)): vector if x == y => Prol~size~N~i(x, n as u8);
            (G_FSHL x y n): vector if x == y => Prolv~size~N(x, n);
            (G_FSHR x y n): vector if x == y => Prorv~size~N(x, n);
            (G_CTLZ x): vector => Plzcnt~size~N(x);
        }
        for (size, vector) in [(w, words), (d, doublewords), (q, quadwords)] {
            (G_FSHL high low n): vector if VBMI2 => Pshldv~size~N(high, low, n);
            (G_FSHR high low n): vector if VBMI2 => Pshrdv~size~N(low, high, n);
        }
        for (size, vector) in [(b, bytes), (w, words), (d, doublewords), (q, quadwords)] {
            (G_CTPOP x): vector => Popcnt~size~N(x);
        }
        for (OP, Op, from, to) in [
            (G_UITOFP, Cvtudq2ps, doublewords, singles), (G_FPTOUI, Cvttps2udq, singles, doublewords),
            (G_SITOFP, Cvtqq2pd, quadwords, doubles), (G_UITOFP, Cvtuqq2pd, quadwords, doubles),
            (G_FPTOSI, Cvttpd2qq, doubles, quadwords), (G_FPTOUI, Cvttpd2uqq, doubles, quadwords),
        ] {
            (OP x: from): to => Op~N(x);
        }
    }
    for (N, doublewords, quadwords, singles, doubles) in [
        (256, v4i32, v4i64, v4f32, v4f64), (512, v8i32, v8i64, v8f32, v8f64),
    ] {
        for (OP, Op, from, to) in [
            (G_UITOFP, Cvtudq2pd, doublewords, doubles), (G_FPTOUI, Cvttpd2udq, doubles, doublewords),
            (G_SITOFP, Cvtqq2ps, quadwords, singles), (G_UITOFP, Cvtuqq2ps, quadwords, singles),
            (G_FPTOSI, Cvttps2qq, singles, quadwords), (G_FPTOUI, Cvttps2uqq, singles, quadwords),
        ] {
            (OP x: from): to => Op~N(x);
        }
    }
    for (Op, from, to) in [
        (Pmovwb256, v16i16, v16i8), (Pmovdw256, v8i32, v8i16), (Pmovqd256, v4i64, v4i32), (Pmovwb512, v32i16, v32i8),
        (Pmovdb512, v16i32, v16i8), (Pmovdw512, v16i32, v16i16), (Pmovqw512, v8i64, v8i16), (Pmovqd512, v8i64, v8i32),
    ] {
        (G_TRUNC x: from): to => Op(x);
    }

    for (Op, vector) in [
        (Permb128, v16i8), (Permb256, v32i8), (Permb512, v64i8), (Permw128, v8i16), (Permw256, v16i16),
        (Permw512, v32i16), (Permd, v8i32), (Permd512, v16i32), (Permq256, v4i64), (Permq512, v8i64),
    ] {
        (G_PERMUTE x y order): vector if x == y => Op(order, x);
    }
    // A constant is worth keeping, so the result takes the place of the other.
    for (Form, vector) in [
        (b128, v16i8), (b256, v32i8), (b512, v64i8), (w128, v8i16), (w256, v16i16), (w512, v32i16), (d128, v4i32),
        (d256, v8i32), (d512, v16i32), (q128, v2i64), (q256, v4i64), (q512, v8i64),
    ] {
        (G_PERMUTE x y order @ (G_CONSTANT _)): vector => Permt2~Form(x, order, y);
        (G_PERMUTE x y order): vector => Permi2~Form(order, x, y);
    }
    r @ (G_EXTRACT_SUBVECTOR v n) if AVX512F && n > 0 && ty(v).total_bits() == 512 && ty(r).total_bits() == 256 =>
        UpperHalf512(v);
    r @ (G_EXTRACT_SUBVECTOR v n) if AVX512F && n > 0 && ty(v).total_bits() == 512 =>
        Quarter(v, (n / ty(r).lanes()) as u8);
    r @ (G_CONCAT_VECTORS [low (G_IMPLICIT_DEF)]) if AVX512F && ty(r).total_bits() == 512 => ZeroUpper512(low);
    r @ (G_CONCAT_VECTORS [low (const 0)]) if AVX512F && ty(r).total_bits() == 512 => ZeroUpper512(low);
    r @ (G_CONCAT_VECTORS [low high]) if AVX512F && ty(r).total_bits() == 512 => JoinHalves512(low, high);
}
