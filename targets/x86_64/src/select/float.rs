//! Scalar floats.

use super::memory::address;
use crate::features::*;
use crate::instructions::*;
use crate::vfpclass;
use gisel::dsl::ty;
use gisel::generic::*;
use gisel::{Address, BigUint, Constant, Selector, Type, Value, select};

/// The immediate of `roundss` and `roundsd` is a mode, with or without the bit that keeps Inexact quiet.
const NEAREST: u8 = 0;
const DOWN: u8 = 1;
const UP: u8 = 2;
const TOWARDS_ZERO: u8 = 3;
const CURRENT: u8 = 4;
const QUIET: u8 = 8;

/// The position of the two bits of the x87 control word that hold one of the first four modes.
const ROUNDING_FIELD: u8 = 10;
/// C's `FLT_ROUNDS` for each of those modes, in two bits each and lowest first.
const FLT_ROUNDS: i64 = 0b00_10_11_01;

select! {
    pub static RULES;

    (G_FCONSTANT bits): f80 => Load80(literal(Type::F80, bits));
    (G_IMPLICIT_DEF): f80 => Load80(zeros());
    (G_FCONSTANT bits): f16 | bf16 | f32 if bits.small() != Some(0) => LoadF32(literal(Type::F32, bits));
    (G_FCONSTANT bits): f64 if bits.small() != Some(0) => LoadF64(literal(Type::F64, bits));

    for (N, float) in [(32, f32), (64, f64)] {
        for (OP, Op) in [(G_FADD, Add), (G_FSUB, Sub), (G_FMUL, Mul), (G_FDIV, Div)] {
            (OP a (G_LOAD p _)): float => Op~F~N~m(a, address(p));
            (OP a c @ (G_FCONSTANT bits)): float => Op~F~N~m(a, literal(ty(c), bits));
        }
    }
    for (N, float) in [(32, f32), (64, f64), (80, f80)] {
        for (OP, Op) in [(G_FADD, Add), (G_FSUB, Sub), (G_FMUL, Mul), (G_FDIV, Div)] {
            (OP a b): float => Op~F~N(a, b);
        }
        (G_FSQRT a): float => SqrtF~N(a);
    }
    for (N, float) in [(32, f32), (64, f64)] {
        (G_IS_FPCLASS x: float mask) if vfpclass::is_exact(mask) => Fpclass~N(x, vfpclass::immediate(mask));
        (G_IS_FPCLASS x: float mask) => Not32(Fpclass~N(x, vfpclass::immediate(!mask)));
        (G_FPEXT a: float): f80 => Extend~N~To80(a);
        (G_FPTRUNC a: f80): float => Round80To~N(a);
    }
    for (Form, float) in [
        (F32, f32), (F64, f64), (ps128, v4f32), (pd128, v2f64), (ps256, v8f32), (pd256, v4f64), (ps512, v16f32),
        (pd512, v8f64),
    ] {
        for OP in [G_FMA, G_FMULADD] {
            (OP (G_FNEG a) b (G_FNEG c)): float => FnmsInto~Form(c, a, b);
            (OP (G_FNEG a) b c): float => FnmaInto~Form(c, a, b);
            (OP a b (G_FNEG c)): float => FmsInto~Form(c, a, b);
            // The result takes the place of a factor in a polynomial, and of the addend in a sum.
            (OP a @ (OP _ _ _) b c): float => Fma~Form(a, b, c);
            (OP a b c): float if is_loaded(a) && !is_loaded(b) => FmaInto~Form(c, b, a);
            (OP a b c): float => FmaInto~Form(c, a, b);
        }
    }
    for (OP, mode) in [
        (G_FROUNDEVEN, NEAREST | QUIET),
        (G_FFLOOR, DOWN | QUIET),
        (G_FCEIL, UP | QUIET),
        (G_FTRUNC, TOWARDS_ZERO | QUIET),
        (G_FNEARBYINT, CURRENT | QUIET),
        (G_FRINT, CURRENT),
    ] {
        for (Round, float) in [
            (RoundF32, f32), (RoundF64, f64), (Roundps, v4f32), (Roundpd, v2f64), (Roundps256, v8f32),
            (Roundpd256, v4f64), (Roundps512, v16f32), (Roundpd512, v8f64),
        ] {
            (OP a): float => Round(a, mode);
        }
    }
    for (N, float) in [(128, v4f32 | v2f64), (256, v8f32 | v4f64), (512, v16f32 | v8f64)] {
        (G_FNEG a): float => Xorps~N(a, Load~N(signs(ty(a), 0)));
        (G_FABS a): float => Andps~N(a, Load~N(signs(ty(a), 0xff)));
    }
    (G_FNEG a): f80 => NegF80(a);
    (G_FABS a): f80 => AbsF80(a);
    (G_FNEG a) => XorpsLiteral(a, signs(ty(a), 0));
    (G_FABS a) => AndpsLiteral(a, signs(ty(a), 0xff));

    (G_FPEXT a: f32): f64 => Cvtss2sd(a);
    (G_FPTRUNC a: f64): f32 => Cvtsd2ss(a);
    // These convert four lanes, so the other three are cleared: they could raise an exception.
    (G_FPEXT a: f16): f32 => Cvtph2ps(ToXmm32(Pextrw(a, 0)));
    (G_FPTRUNC a: f32): f16 => Cvtps2ph(ToXmm32(FromXmm32(a)));
    for (M, int) in [(32, i32), (64, i64)] {
        (G_FPTOSI a: f80): int if SSE3 => Fisttp~M(a);
        for (N, float) in [(32, f32), (64, f64), (80, f80)] {
            (G_SITOFP a: int): float => FromInt~M~F~N(a);
            (G_FPTOSI a: float): int => Truncate~M~F~N(a);
            (G_LRINT a: float): int => Rint~M~F~N(a);
        }
    }
    (G_BITCAST a: i16 | i32): f16 | bf16 | f32 => ToXmm32(a);
    (G_BITCAST a: f16 | bf16 | f32): i16 | i32 => FromXmm32(a);
    (G_BITCAST a: i64): f64 => ToXmm64(a);
    (G_BITCAST a: f64): i64 => FromXmm64(a);
    (G_BITCAST a) => a;

    (G_GET_ROUNDING) => {
        let table = MovImm(FLT_ROUNDS);
        let doubled_mode = And32ri(Shr32ri(ControlWord(), ROUNDING_FIELD - 1), 0b110);
        And32ri(Shr32rc(table, doubled_mode), 0b11)
    };
}

/// Whether `x` comes straight from memory, whole or as one lane for all, so that its user can read it there.
fn is_loaded(s: &Selector, x: Value) -> bool {
    let lane = s.fold(x, G_SPLAT_VECTOR).map(|inst| G_SPLAT_VECTOR::operands(s.function(), inst, false).0);
    s.fold(lane.unwrap_or(x), G_LOAD).is_some()
}

/// The address of `bits` as a `ty`.
pub fn literal(s: &mut Selector, ty: Type, bits: Constant) -> Address {
    let mut bytes = s.function().bits(ty, bits).to_bytes_le();
    bytes.resize(ty.bytes().next_power_of_two() as usize, 0);
    s.literal(&bytes)
}

fn zeros(s: &mut Selector) -> Address {
    s.literal(&[0; 16])
}

/// The address of a register's bytes that have the sign bit of each lane of `ty` set, and are then flipped by `flip`.
fn signs(s: &mut Selector, ty: Type, flip: u8) -> Address {
    let lane = (BigUint::from(1u8) << (ty.bits() - 1)).to_bytes_le();
    let bytes = lane.iter().map(|byte| byte ^ flip).cycle().take(ty.bytes().max(16) as usize);
    s.literal(&bytes.collect::<Vec<u8>>())
}
