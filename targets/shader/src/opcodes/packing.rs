//! Fields of bits, and vectors of floats that are packed into a word.

use super::MathOps;
use gisel::FloatPredicate::{Oge, Olt};
use gisel::IntPredicate::Eq;
use gisel::{Builder, Type, Value, emit, opcodes};

opcodes! {
    /// The opcodes of this family.
    pub static PACKING: trait PackingOps;

    for (OP, name, down) in [(G_UEXTRACT, "OpBitFieldUExtract", lshr), (G_SEXTRACT, "OpBitFieldSExtract", ashr)] {
        /// The `count` bits of `x` from bit `offset` on, which lie within it. They are extended as the name says.
        OP<T: Int>(x: T, offset: T, count: T) -> T {
            lanewise,
            spirv = name,
            eval = {
                let rest = sub(int(T, T.bits().into()), count);
                select(icmp(Eq, count, 0), int(T, 0), down(shl(x, sub(rest, offset)), rest))
            },
        }
    }

    /// `x` with the lowest `count` bits of `field` from bit `offset` on.
    G_INSERT_BITS<T: Int>(x: T, field: T, offset: T, count: T) -> T {
        lanewise,
        spirv = "OpBitFieldInsert",
        eval = {
            let mask = shl(lshr(int(T, -1), sub(int(T, T.bits().into()), count)), offset);
            select(icmp(Eq, count, 0), x, or(and(x, not(mask)), and(shl(field, offset), mask)))
        },
    }

    /// Both lanes of `x` as f16s, low one first. A target may round towards zero.
    G_PACK_HALVES(x: v2f32) -> i32 {
        spirv = "PackHalf2x16",
        eval = bitcast(Type::I32, fptrunc(Type::F16.vector(2), x)),
    }

    /// `x` with the precision and the range of a normal f16.
    G_QUANTIZE<F: Float>(x: F) -> F {
        lanewise,
        spirv = "OpQuantizeToF16",
        require(F.bits() == 32, "it takes f32"),
        eval = {
            let rounded = self::through_half(x);
            let large = select(fcmp(Oge, fabs(x), OVERFLOW_OF_HALF), float(F, f64::INFINITY), rounded);
            fcopysign(select(fcmp(Olt, fabs(x), LEAST_NORMAL_HALF), float(F, 0.0), large), x)
        },
    }

    for (PACK, UNPACK, pack_name, unpack_name, Lanes, lanes, signed) in [
        (G_PACK_SNORM8, G_UNPACK_SNORM8, "PackSnorm4x8", "UnpackSnorm4x8", v4f32, 4, true),
        (G_PACK_UNORM8, G_UNPACK_UNORM8, "PackUnorm4x8", "UnpackUnorm4x8", v4f32, 4, false),
        (G_PACK_SNORM16, G_UNPACK_SNORM16, "PackSnorm2x16", "UnpackSnorm2x16", v2f32, 2, true),
        (G_PACK_UNORM16, G_UNPACK_UNORM16, "PackUnorm2x16", "UnpackUnorm2x16", v2f32, 2, false),
    ] {
        /// Each lane of `x` as a normalized integer, low one first.
        PACK(x: Lanes) -> i32 { spirv = pack_name, eval = self::pack(x, signed) }

        /// The fractions that the normalized integers in `x` stand for.
        UNPACK(x: i32) -> Lanes { spirv = unpack_name, eval = self::unpack(x, lanes, signed) }
    }
}

/// The least number that rounds to the infinity of f16.
const OVERFLOW_OF_HALF: f64 = 65520.0;
const LEAST_NORMAL_HALF: f64 = 1.0 / 16384.0;

fn through_half(b: &mut Builder, x: Value) -> Value {
    let lanes = b.lanes(x);
    let round = |lane| emit!(b, half_to_float(Type::F32, pack_halves(build_vector(&[lane, float(Type::F32, 0.0)]))));
    let lanes: Vec<Value> = lanes.into_iter().map(round).collect();
    if b.ty(x).is_vector() { b.build_vector(&lanes) } else { lanes[0] }
}

/// The integer that stands for 1 in a field of `bits` bits.
fn greatest(bits: u32, signed: bool) -> u32 {
    (1 << (bits - u32::from(signed))) - 1
}

fn pack(b: &mut Builder, x: Value, signed: bool) -> Value {
    let bits = 32 / b.ty(x).lanes();
    let [scale, mask] = [signed, false].map(|signed| greatest(bits, signed));
    let mut word = b.int(Type::I32, 0);
    for (at, lane) in (0..).zip(b.lanes(x)) {
        let scaled = emit!(b, froundeven(fmul(fclamp(lane, -i32::from(signed), 1), scale)));
        word = emit!(b, or(word, shl(and(fptosi(Type::I32, scaled), mask), at * bits)));
    }
    word
}

fn unpack(b: &mut Builder, x: Value, lanes: u32, signed: bool) -> Value {
    let bits = 32 / lanes;
    let scale = greatest(bits, signed);
    let fraction = |at: u32| {
        let top = b.shl(x, 32 - (at + 1) * bits);
        let field = if signed { b.ashr(top, 32 - bits) } else { b.lshr(top, 32 - bits) };
        let quotient = emit!(b, fdiv(sitofp(Type::F32, field), scale));
        if signed { b.fmaxnum(quotient, -1) } else { quotient }
    };
    let fractions: Vec<Value> = (0..lanes).map(fraction).collect();
    b.build_vector(&fractions)
}
