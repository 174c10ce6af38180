//! Vectors, and the constants that fill a vector register.

use super::float::literal;
use super::memory::ty;
use crate::instructions::*;
use gisel::generic::*;
use gisel::select;

select! {
    pub static RULES;

    for OP in [G_CONSTANT, G_FCONSTANT] {
        c @ (OP bits) if ty(c).total_bits() == 256 => Load256(literal(ty(c), bits));
        (OP bits) if bits.small() == Some(0) => Zero128();
        c @ (OP bits) => Load128(literal(ty(c), bits));
    }
    c @ (G_IMPLICIT_DEF) if ty(c).total_bits() == 256 => Zero256();
    (G_IMPLICIT_DEF) => Zero128();

    for (N, bytes, words, doublewords, quadwords, singles, doubles) in [
        (128, v16i8, v8i16, v4i32, v2i64, v4f32, v2f64), (256, v32i8, v16i16, v8i32, v4i64, v8f32, v4f64),
    ] {
        for (suffix, vector) in [(b, bytes), (w, words), (d, doublewords), (q, quadwords)] {
            (G_ADD x y): vector => Padd~suffix~N(x, y);
            (G_SUB x y): vector => Psub~suffix~N(x, y);
        }
        (G_MUL x y): words => Pmullw~N(x, y);
        (G_MUL x y): doublewords => Pmulld~N(x, y);
        for (OP, Op) in [(G_AND, Andps), (G_OR, Orps), (G_XOR, Xorps)] {
            (OP x y): bytes | words | doublewords | quadwords => Op~N(x, y);
        }
        for (suffix, vector) in [(ps, singles), (pd, doubles)] {
            for (OP, Op) in [(G_FADD, Add), (G_FSUB, Sub), (G_FMUL, Mul), (G_FDIV, Div)] {
                (OP x y): vector => Op~suffix~N(x, y);
            }
            (G_FSQRT x): vector => Sqrt~suffix~N(x);
            (G_FMA x y z): vector => Fma~suffix~N(x, y, z);
            (G_FMULADD x y z): vector => Fma~suffix~N(x, y, z);
        }
    }

    (G_BUILD_VECTOR [a b]): v2f64 => Punpcklqdq(a, b);
    (G_BUILD_VECTOR [a b]) => Punpcklqdq(ToXmm64(a), ToXmm64(b));
    (G_BUILD_VECTOR [a b c d]): v4f32 => Punpcklqdq(Punpckldq(a, b), Punpckldq(c, d));
    (G_BUILD_VECTOR [a b c d]) => Punpcklqdq(Punpckldq(ToXmm32(a), ToXmm32(b)), Punpckldq(ToXmm32(c), ToXmm32(d)));
    (G_BUILD_VECTOR [a b c d e f g h]) => {
        let low = Pinsrw(Pinsrw(Pinsrw(ToXmm32(a), b, 1), c, 2), d, 3);
        Pinsrw(Pinsrw(Pinsrw(Pinsrw(low, e, 4), f, 5), g, 6), h, 7)
    };

    (G_EXTRACT_VECTOR_ELT v (const 0)): f16 | bf16 | f32 | f64 => v;
    (G_EXTRACT_VECTOR_ELT v (const 0)): i8 | i16 | i32 | i64 | ptr => FromXmm64(v);
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): i8 if n % 2 == 1 => Shr32ri(Pextrw(v, n / 2), 8);
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): i8 => Pextrw(v, n / 2);
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): i16 => Pextrw(v, n);
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): i32 => FromXmm32(Pshufd(v, n));
    (G_EXTRACT_VECTOR_ELT v (const 1)): i64 | ptr => FromXmm64(Pshufd(v, 0b11_10));
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): f16 | bf16 => Psrldq(v, 2 * n);
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): f32 => Pshufd(v, n);
    (G_EXTRACT_VECTOR_ELT v (const 1)): f64 => Pshufd(v, 0b11_10);
    (G_EXTRACT_SUBVECTOR v 0) => v;
    (G_EXTRACT_SUBVECTOR v _) => UpperHalf(v);
    (G_CONCAT_VECTORS [low high]) => JoinHalves(low, high);
}
