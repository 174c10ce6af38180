//! Vectors, and the constants that fill a vector register.

use super::float::literal;
use super::memory::address;
use crate::features::*;
use crate::instructions::*;
use gisel::FloatPredicate as F;
use gisel::IntPredicate::{Eq, Sgt};
use gisel::dsl::{Field, Rest, ty};
use gisel::generic::*;
use gisel::lower::simd;
use gisel::{Function, Selector, Value, select};

/// How many bitwise instructions deep the floats behind a value are looked for.
const LOGIC_DEPTH: u32 = 4;
/// Orders for `pshufd`, which have two bits for each lane of the result, lowest first.
const ODD_LANES: u8 = 0b11_11_01_01;
const EVEN_LANES_TWICE: u8 = 0b10_00_10_00;
const IN_TURN: u8 = 0b11_01_10_00;
const LOW_HALF_TWICE: u8 = 0b01_00_01_00;
const HIGH_HALF: u8 = 0b11_10;

select! {
    pub static RULES;

    for OP in [G_CONSTANT, G_FCONSTANT] {
        c @ (OP bits) if AVX && ty(c).total_bits() == 256 && bits.small() == Some(0) => Zero256();
        c @ (OP bits) if AVX && ty(c).total_bits() == 256 => Load256(literal(ty(c), bits));
        (OP bits) if bits.small() == Some(0) => Zero128();
        c @ (OP bits) => Load128(literal(ty(c), bits));
    }
    c @ (G_IMPLICIT_DEF) if AVX && ty(c).total_bits() == 256 => Zero256();
    (G_IMPLICIT_DEF) => Undefined128();

    for (N, FEATURE, ints, words) in [
        (128, SSE2, v16i8 | v8i16 | v4i32 | v2i64, v4i32 | v2i64), (256, AVX2, v32i8 | v16i16 | v8i32 | v4i64, v8i32 | v4i64),
    ] {
        r @ (G_AND (G_XOR x (const -1)) y): ints if FEATURE && !is_of_floats(r) => Pandn~N(x, y);
        for (OP, Op) in [(G_AND, Pand), (G_OR, Por), (G_XOR, Pxor)] {
            r @ (OP x y): ints if FEATURE && !is_of_floats(r) => Op~N(x, y);
        }
        r @ (G_BLEND (G_XOR mask (const -1)) no yes): words if AVX2 && !is_of_floats(r) => Pblendvb~N(no, yes, mask);
        r @ (G_BLEND mask yes no): words if AVX2 && !is_of_floats(r) => Pblendvb~N(no, yes, mask);
    }
    (G_AND (G_XOR x (const -1)) y): v16i8 | v8i16 | v4i32 | v2i64 => Andnps128(x, y);
    (G_AND (G_XOR x (const -1)) y): v32i8 | v16i16 | v8i32 | v4i64 => Andnps256(x, y);
    for (N, LENGTH, bytes, words, doublewords, quadwords, halves, singles, doubles, pointers) in [
        (128, AVX512VL, v16i8, v8i16, v4i32, v2i64, v8f16 | v8bf16, v4f32, v2f64, v2ptr),
        (256, AVX512VL, v32i8, v16i16, v8i32, v4i64, v16f16 | v16bf16, v8f32, v4f64, v4ptr),
        (512, AVX512F, v64i8, v32i16, v16i32, v8i64, v32f16 | v32bf16, v16f32, v8f64, v8ptr),
    ] {
        for (suffix, vector) in [(b, bytes), (w, words), (d, doublewords), (q, quadwords)] {
            (G_ADD x y): vector => Padd~suffix~N(x, y);
            (G_SUB x y): vector => Psub~suffix~N(x, y);
            (G_ABS x): vector => Pabs~suffix~N(x);
            for (OP, Op) in [(G_SMIN, Pmins), (G_SMAX, Pmaxs), (G_UMIN, Pminu), (G_UMAX, Pmaxu)] {
                (OP x y): vector => Op~suffix~N(x, y);
            }
        }
        for (OP, Op) in [(G_SADDSAT, Padds), (G_UADDSAT, Paddus), (G_SSUBSAT, Psubs), (G_USUBSAT, Psubus)] {
            (OP x y): bytes => Op~b~N(x, y);
            (OP x y): words => Op~w~N(x, y);
        }
        for (OP, Op, vector) in [
            (G_UAVG, Pavgb, bytes), (G_UAVG, Pavgw, words), (G_UMULH, Pmulhuw, words), (G_SMULH, Pmulhw, words),
            (G_PAIR_DOT, Pmaddwd, doublewords), (G_UMUL_LOW, Pmuludq, quadwords), (G_SMUL_LOW, Pmuldq, quadwords),
            (G_BYTE_DISTANCE, Psadbw, quadwords), (G_LOOK_UP, Pshufb, bytes), (G_PACK_SIGNED, Packsswb, bytes),
            (G_PACK_SIGNED, Packssdw, words), (G_PACK_UNSIGNED, Packuswb, bytes), (G_PACK_UNSIGNED, Packusdw, words),
        ] {
            (OP x y): vector => Op~N(x, y);
        }
        for (size, FEATURE, ints, all) in [
            (b, AVX512BW, bytes, bytes),
            (w, AVX512BW, words, words),
            (d, AVX512F, doublewords, doublewords | singles),
            (q, AVX512F, quadwords | pointers, quadwords | pointers | doubles),
        ] {
            (G_SPLAT_VECTOR (G_LOAD p _)): all if AVX2 => Pbroadcast~size~N~m(address(p));
            (G_SPLAT_VECTOR x): ints if LENGTH && FEATURE => Pbroadcast~size~N~r(x);
        }
        for (size, vector) in [(w, halves), (d, singles), (q, doubles)] {
            (G_SPLAT_VECTOR x): vector if AVX2 => Pbroadcast~size~N(x);
        }
        (G_MUL x y): words => Pmullw~N(x, y);
        (G_MUL x y): doublewords if SSE4_1 => Pmulld~N(x, y);
        (G_MUL x y): quadwords if LENGTH && AVX512DQ => Pmullq~N(x, y);
        (G_MUL x y): quadwords => {
            let cross = Paddq~N(Pmuludq~N(Psrlq~N~i(x, 32), y), Pmuludq~N(Psrlq~N~i(y, 32), x));
            Paddq~N(Psllq~N~i(cross, 32), Pmuludq~N(x, y))
        };
        for (OP, Op) in [(G_AND, Andps), (G_OR, Orps), (G_XOR, Xorps)] {
            (OP x y): bytes | words | doublewords | quadwords => Op~N(x, y);
        }
        for (OP, Op, vector) in [
            (G_SHL, Psllw, words), (G_SHL, Pslld, doublewords), (G_SHL, Psllq, quadwords), (G_LSHR, Psrlw, words),
            (G_LSHR, Psrld, doublewords), (G_LSHR, Psrlq, quadwords), (G_ASHR, Psraw, words),
            (G_ASHR, Psrad, doublewords), (G_ASHR, Psraq, quadwords),
        ] {
            (OP x (splat n)): vector => Op~N~i(x, n as u8);
        }
        for (OP, Op, vector) in [
            (G_SHL, Psllvd, doublewords), (G_SHL, Psllvq, quadwords), (G_LSHR, Psrlvd, doublewords),
            (G_LSHR, Psrlvq, quadwords), (G_ASHR, Psravd, doublewords), (G_ASHR, Psravq, quadwords),
        ] {
            (OP x n): vector if AVX2 => Op~N(x, n);
        }
        for (OP, Op) in [(G_SHL, Psllvw), (G_LSHR, Psrlvw), (G_ASHR, Psravw)] {
            (OP x n): words if LENGTH && AVX512BW => Op~N(x, n);
        }
        (G_SITOFP x: doublewords): singles => Cvtdq2ps~N(x);
        (G_FPTOSI x: singles): doublewords => Cvttps2dq~N(x);
        for (suffix, vector) in [(ps, singles), (pd, doubles)] {
            for (OP, Op) in [
                (G_FADD, Add), (G_FSUB, Sub), (G_FMUL, Mul), (G_FDIV, Div), (G_FLESSER, Min), (G_FGREATER, Max),
            ] {
                (OP x y): vector => Op~suffix~N(x, y);
            }
            (G_FSQRT x): vector => Sqrt~suffix~N(x);
        }
    }

    for (N, bytes, words, doublewords, quadwords, singles, doubles, pointers) in [
        (128, v16i8, v8i16, v4i32, v2i64, v4f32, v2f64, v2ptr),
        (256, v32i8, v16i16, v8i32, v4i64, v8f32, v4f64, v4ptr),
    ] {
        for (suffix, vector) in [(b, bytes), (w, words), (d, doublewords), (q, quadwords)] {
            (G_ICMP_MASK {Eq} x y): vector => Pcmpeq~suffix~N(x, y);
            (G_ICMP_MASK {Sgt} x y): vector => Pcmpgt~suffix~N(x, y);
        }
        for (suffix, vector) in [(ps, singles), (pd, doubles)] {
            for (Predicate, Swapped, n) in [(Olt, Ogt, 1), (Ole, Oge, 2), (Uge, Ule, 5), (Ugt, Ult, 6)] {
                (G_FCMP_MASK {F::Predicate} x: vector y) => Cmp~suffix~N(x, y, n);
                (G_FCMP_MASK {F::Swapped} x: vector y) => Cmp~suffix~N(y, x, n);
            }
            for (Predicate, n) in [(Oeq, 0), (Uno, 3), (Une, 4), (Ord, 7)] {
                (G_FCMP_MASK {F::Predicate} x: vector y) => Cmp~suffix~N(x, y, n);
            }
        }
        for (Op, vector) in [(Pblendvb, bytes | words), (Blendvps, doublewords), (Blendvpd, quadwords)] {
            (G_BLEND (G_XOR mask (const -1)) no yes): vector => Op~N(no, yes, mask);
            (G_BLEND mask yes no): vector => Op~N(no, yes, mask);
        }
        for (suffix, vector) in [(ps, doublewords), (pd, quadwords)] {
            (G_LOAD_WHERE p signs): vector => MaskLoad~suffix~N(address(p), signs);
            (G_STORE_WHERE x: vector p signs) => MaskStore~suffix~N(address(p), signs, x);
        }
        for (size, vector, ToXmm) in [
            (b, bytes, ToXmm32), (w, words, ToXmm32), (d, doublewords, ToXmm32), (q, quadwords | pointers, ToXmm64),
        ] {
            (G_SPLAT_VECTOR x): vector if AVX2 => Pbroadcast~size~N(ToXmm(x));
        }
        (G_SIGN_BITS x: bytes) => Pmovmskb~N(x);
        (G_SIGN_BITS x: doublewords) => Movmskps~N(x);
        (G_SIGN_BITS x: quadwords) => Movmskpd~N(x);
    }

    for (OP, Op, vector) in [
        (G_SHL, Psllw, v8i16), (G_SHL, Pslld, v4i32), (G_SHL, Psllq, v2i64), (G_LSHR, Psrlw, v8i16),
        (G_LSHR, Psrld, v4i32), (G_LSHR, Psrlq, v2i64), (G_ASHR, Psraw, v8i16), (G_ASHR, Psrad, v4i32),
    ] {
        (OP x n): vector => Op~128(x, Andps128(n, lowest_byte()));
    }
    for (OP, Op) in [(G_SHL, Psllw), (G_LSHR, Psrlw), (G_ASHR, Psraw)] {
        (OP x &(G_SPLAT_VECTOR n)): v16i16 => Op~256(x, ToXmm32(Movzx8(n)));
    }
    (G_MUL x y): v4i32 => {
        let even = Pmuludq128(x, y);
        let odd = Pmuludq128(Pshufd(x, ODD_LANES), if is_uniform(y) { y } else { Pshufd(y, ODD_LANES) });
        Pshufd(Shufps128(even, odd, EVEN_LANES_TWICE), IN_TURN)
    };
    (G_SIGN_BITS x: v8i16) => Pmovmskb128(Packsswb128(x, Zero128()));
    (G_SPLAT_VECTOR x): v16i8 => Pshufd(ToXmm32(Imul32ri(Movzx8(x), 0x0101_0101)), 0);
    (G_SPLAT_VECTOR x): v8i16 => Pshufd(Pshuflw(ToXmm32(x), 0), 0);
    (G_SPLAT_VECTOR x): v4i32 => Pshufd(ToXmm32(x), 0);
    (G_SPLAT_VECTOR x): v2i64 | v2ptr => Pshufd(ToXmm64(x), LOW_HALF_TWICE);
    for (vector, Broadcast, order) in [(v8f32, Broadcastss256, 0), (v4f64, Broadcastsd256, LOW_HALF_TWICE)] {
        (G_SPLAT_VECTOR (G_LOAD p _)): vector => Broadcast(address(p));
        (G_SPLAT_VECTOR x): vector => {
            let half = Pshufd(x, order);
            JoinHalves(half, half)
        };
    }
    (G_SPLAT_VECTOR x): v4f32 => Pshufd(x, 0);
    (G_SPLAT_VECTOR x): v2f64 => Pshufd(x, LOW_HALF_TWICE);

    for (LOW, WHOLE, Op) in [(G_ZEXT_LOW, G_ZEXT, Pmovzx), (G_CONVERT_LOW, G_SEXT, Pmovsx)] {
        for (OP, sizes, from, to) in [
            (LOW, bw128, v16i8, v8i16), (LOW, bd128, v16i8, v4i32), (LOW, bq128, v16i8, v2i64),
            (LOW, wd128, v8i16, v4i32), (LOW, wq128, v8i16, v2i64), (LOW, dq128, v4i32, v2i64),
            (WHOLE, bw256, v16i8, v16i16), (LOW, bd256, v16i8, v8i32), (LOW, bq256, v16i8, v4i64),
            (WHOLE, wd256, v8i16, v8i32), (LOW, wq256, v8i16, v4i64), (WHOLE, dq256, v4i32, v4i64),
            (WHOLE, bw512, v32i8, v32i16), (WHOLE, bd512, v16i8, v16i32), (LOW, bq512, v16i8, v8i64),
            (WHOLE, wd512, v16i16, v16i32), (WHOLE, wq512, v8i16, v8i64), (WHOLE, dq512, v8i32, v8i64),
        ] {
            (OP x: from): to => Op~sizes(x);
        }
    }
    for (OP, Op, from, to) in [
        (G_CONVERT_LOW, Cvtps2pd128, v4f32, v2f64), (G_FPEXT, Cvtps2pd256, v4f32, v4f64),
        (G_CONVERT_LOW, Cvtdq2pd128, v4i32, v2f64), (G_SITOFP, Cvtdq2pd256, v4i32, v4f64),
        (G_CONVERT_LOW, Cvtpd2ps, v2f64, v4f32), (G_FPTRUNC, Vcvtpd2ps, v4f64, v4f32),
        (G_CONVERT_LOW, Cvttpd2dq, v2f64, v4i32), (G_FPTOSI, Vcvttpd2dq, v4f64, v4i32),
        (G_FPEXT, Cvtps2pd512, v8f32, v8f64), (G_SITOFP, Cvtdq2pd512, v8i32, v8f64),
        (G_FPTRUNC, Cvtpd2ps512, v8f64, v8f32), (G_FPTOSI, Cvttpd2dq512, v8f64, v8i32),
        (G_FPEXT, FromHalves256, v8f16, v8f32), (G_FPEXT, FromHalves512, v16f16, v16f32),
        (G_FPTRUNC, ToHalves256, v8f32, v8f16), (G_FPTRUNC, ToHalves512, v16f32, v16f16),
    ] {
        (OP x: from): to => Op(x);
    }

    (G_BUILD_VECTOR [(G_LOAD p _): i64 | ptr | f64 (G_IMPLICIT_DEF)]) => LoadF64(address(p));
    (G_BUILD_VECTOR [(G_LOAD p _): i32 | f32 (G_IMPLICIT_DEF) (G_IMPLICIT_DEF) (G_IMPLICIT_DEF)]) =>
        LoadF32(address(p));
    (G_BUILD_VECTOR [(G_LOAD p _): i64 (const 0)]) => LoadF64(address(p));
    (G_BUILD_VECTOR [(G_LOAD p _): i32 (const 0) (const 0) (const 0)]) => LoadF32(address(p));
    (G_BUILD_VECTOR [a: i64 (const 0)]) => ToXmm64(a);
    (G_BUILD_VECTOR [a: i32 (const 0) (const 0) (const 0)]) => ToXmm32(a);
    (G_BUILD_VECTOR lanes): v4f32 | v2f64 if is_first_only(lanes) => first(lanes);
    (G_BUILD_VECTOR lanes) if is_first_only(lanes) => ToXmm64(first(lanes));
    (G_BUILD_VECTOR [a b]): v2f64 => Punpcklqdq(a, b);
    (G_BUILD_VECTOR [a b]) => Punpcklqdq(ToXmm64(a), ToXmm64(b));
    (G_BUILD_VECTOR [a b (G_IMPLICIT_DEF) (G_IMPLICIT_DEF)]): v4f32 => Punpckldq(a, b);
    (G_BUILD_VECTOR [a b (G_IMPLICIT_DEF) (G_IMPLICIT_DEF)]) => Punpckldq(ToXmm32(a), ToXmm32(b));
    (G_BUILD_VECTOR [a b c d]): v4f32 => Punpcklqdq(Punpckldq(a, b), Punpckldq(c, d));
    (G_BUILD_VECTOR [a b c d]) => Punpcklqdq(Punpckldq(ToXmm32(a), ToXmm32(b)), Punpckldq(ToXmm32(c), ToXmm32(d)));
    for (size, vector) in [(b, v16i8), (w, v8i16), (d, v4i32), (q, v2i64)] {
        (G_INSERT_VECTOR_ELT v (G_LOAD p _) (const n: u8)): vector => Pinsr~size~m(v, address(p), n);
        (G_INSERT_VECTOR_ELT v x (const n: u8)): vector => Pinsr~size(v, x, n);
    }

    (G_EXTRACT_VECTOR_ELT v (const 0)): f16 | bf16 | f32 | f64 => v;
    (G_EXTRACT_VECTOR_ELT v (const 0)): i8 | i16 | i32 | i64 | ptr => FromXmm64(v);
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): i8 if n % 2 == 1 => Shr32ri(Pextrw(v, n / 2), 8);
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): i8 => Pextrw(v, n / 2);
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): i16 => Pextrw(v, n);
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): i32 => FromXmm32(Pshufd(v, n));
    (G_EXTRACT_VECTOR_ELT v (const 1)): i64 | ptr => FromXmm64(Pshufd(v, HIGH_HALF));
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): f16 | bf16 => Psrldq(v, 2 * n);
    (G_EXTRACT_VECTOR_ELT v (const n: u8)): f32 => Pshufd(v, n);
    (G_EXTRACT_VECTOR_ELT v (const 1)): f64 => Pshufd(v, HIGH_HALF);
    (G_EXTRACT_SUBVECTOR v 0) => v;
    (G_EXTRACT_SUBVECTOR v _) if AVX => UpperHalf(v);
    (G_CONCAT_VECTORS [low (G_IMPLICIT_DEF)]) if AVX => ZeroUpper(low);
    (G_CONCAT_VECTORS [low (const 0)]) if AVX => ZeroUpper(low);
    (G_CONCAT_VECTORS [low high]) if AVX => JoinHalves(low, high);
}

fn is_uniform(s: &Selector, x: Value) -> bool {
    simd::splat(s.function(), x).is_some() || s.fold_shared(x, G_SPLAT_VECTOR).is_some()
}

fn lowest_byte(s: &mut Selector) -> Value {
    let address = s.literal(&0xffu128.to_le_bytes());
    Load128(s, address)
}

fn first(s: &Selector, lanes: Rest) -> Value {
    Value::read(lanes.of(s.function())[0])
}

fn is_first_only(s: &Selector, lanes: Rest) -> bool {
    lanes.of(s.function())[1..].iter().all(|&lane| s.fold(Value::read(lane), G_IMPLICIT_DEF).is_some())
}

/// Whether the bits that `logic` combines come from floats. A value takes a cycle to cross between the units for
/// floats and those for integers, and each has its own forms of the bitwise instructions.
fn is_of_floats(s: &Selector, logic: Value) -> bool {
    fn search(function: &Function, value: Value, depth: u32) -> bool {
        let Some(inst) = function.definition(value).filter(|_| depth > 0) else { return false };
        let opcode = function.opcode(inst);
        let mut operands = function.operands(inst).iter().filter_map(|operand| operand.value());
        opcode == G_FCMP_MASK
            || [G_BITCAST, G_FREEZE, G_AND, G_OR, G_XOR, G_BLEND].contains(&opcode)
                && operands.any(|own| function.ty(own).is_float() || search(function, own, depth - 1))
    }
    search(s.function(), logic, LOGIC_DEPTH)
}
