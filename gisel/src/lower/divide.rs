//! Division by a constant, as a multiplication by its reciprocal in fixed point, after Granlund and Montgomery.

use super::simd;
use crate::IntPredicate::Slt;
use crate::generic::*;
use crate::{Builder, Flags, Inst, Query, Type, Value, emit};

/// Whether a division or a remainder is by a constant that [`by_constant`] serves.
pub fn has_constant_divisor(query: &Query) -> bool {
    let (_, divisor) = G_UDIV::operands(query.function(), query.inst(), false);
    query.function().splat_constant(divisor).is_some_and(|divisor| divisor != 0)
}

/// Any of the four divisions and remainders on lanes of at most 64 bits, by one number, with `G_UMULH` and `G_SMULH`.
pub fn by_constant(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let function = b.function();
    let (x, divisor) = G_UDIV::operands(b.function(), inst, false);
    let opcode = function.opcode(inst);
    let number = function.splat_constant(divisor).unwrap_or(1);
    let is_signed = opcode == G_SDIV || opcode == G_SREM;
    let is_exact = function.flags(inst).contains(Flags::EXACT);
    let magnitude = if is_signed { number.unsigned_abs() } else { number as u64 & u64::MAX >> (64 - ty.bits()) };
    let zeros = magnitude.trailing_zeros();
    let quotient = match (is_signed, magnitude.is_power_of_two()) {
        (false, true) if opcode == G_UREM => {
            results.push(b.and(x, (magnitude - 1) as i64));
            return;
        }
        _ if magnitude == 1 => x,
        (false, true) => b.lshr(x, zeros),
        _ if is_exact => {
            // Newton's iteration doubles the good bits of an inverse modulo a power of two.
            let odd = magnitude >> zeros;
            let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
            let shifted = if zeros == 0 {
                x
            } else if is_signed {
                b.ashr(x, zeros)
            } else {
                b.lshr(x, zeros)
            };
            if odd == 1 { shifted } else { b.mul(shifted, inverse as i64) }
        }
        (true, true) => {
            emit!(b, ashr(add(x, lshr(if zeros == 1 { x } else { ashr(x, ty.bits() - 1) }, ty.bits() - zeros)), zeros))
        }
        (true, false) => signed(b, x, magnitude),
        (false, false) => unsigned(b, x, magnitude),
    };
    results.push(match opcode == G_SDIV || opcode == G_UDIV {
        true if is_signed && number < 0 => b.neg(quotient),
        true => quotient,
        false if magnitude.is_power_of_two() => emit!(b, sub(x, shl(quotient, zeros))),
        false => emit!(b, sub(x, mul(quotient, magnitude as i64))),
    });
}

/// The least shift, and its multiplier, with which `x * multiplier >> (width + shift)` divides every `x` of `bits`
/// bits. The multiplier has at most `width` bits.
fn reciprocal(divisor: u64, width: u32, bits: u32) -> Option<(i64, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let scale = 1u128 << (width + shift);
        let multiplier = scale.div_ceil(divisor.into());
        (multiplier * u128::from(divisor) - scale <= scale >> bits).then_some((multiplier as i64, shift))
    })
}

fn unsigned(b: &mut Builder, x: Value, divisor: u64) -> Value {
    let width = b.ty(x).bits();
    for early in [0, divisor.trailing_zeros()] {
        if let Some((multiplier, shift)) = reciprocal(divisor >> early, width, width - early) {
            let high = emit!(b, umulh(if early == 0 { x } else { lshr(x, early) }, multiplier));
            return if shift == 0 { high } else { b.lshr(high, shift) };
        }
    }
    // The multiplier needs one more bit, which stands for adding `x` once more.
    let shift = divisor.ilog2();
    let multiplier = ((((2u128 << shift) - u128::from(divisor)) << width) / u128::from(divisor) + 1) as i64;
    let high = b.umulh(x, multiplier);
    emit!(b, lshr(add(lshr(sub(x, high), 1), high), shift))
}

fn signed(b: &mut Builder, x: Value, divisor: u64) -> Value {
    let width = b.ty(x).bits();
    let (multiplier, shift) = reciprocal(divisor, width, width - 1).expect("the last shift suffices for one bit less");
    let high = b.smulh(x, multiplier);
    let high = if multiplier >> (width - 1) & 1 == 1 { b.add(high, x) } else { high };
    emit!(b, add(if shift == 0 { high } else { ashr(high, shift) }, lshr(x, width - 1)))
}

/// Whether a division or a remainder of vectors is by constants that [`by_constants`] serves.
pub fn has_constant_divisors(query: &Query) -> bool {
    let (_, divisors) = G_UDIV::operands(query.function(), query.inst(), false);
    simd::lane_values(query.function(), divisors).is_some_and(|lanes| !lanes.contains(&0))
}

/// Any of the four on lanes of at most 64 bits, by a number for each lane. All lanes take the same steps, so every
/// multiplier is the one that has one more bit than a lane.
pub fn by_constants(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let opcode = b.function().opcode(inst);
    let (x, divisors) = G_UDIV::operands(b.function(), inst, false);
    let numbers = simd::lane_values(b.function(), divisors).unwrap_or_default();
    let width = ty.bits();
    let each = |b: &mut Builder, lane: &dyn Fn(u64) -> u64| simd::constant(b, ty, numbers.iter().map(|&own| lane(own)));
    let log = |magnitude: u64| u128::from(magnitude).next_power_of_two().ilog2();
    let quotient = if opcode == G_SDIV || opcode == G_SREM {
        let extended = |number: u64| (number as i64) << (64 - width) >> (64 - width);
        let shift = |number: u64| log(extended(number).unsigned_abs()).saturating_sub(1);
        let multiplier = |number| (1u128 << (width + shift(number))) / u128::from(extended(number).unsigned_abs()) + 1;
        let (multipliers, shifts) = (each(b, &|own| multiplier(own) as u64), each(b, &|own| shift(own).into()));
        let quotient = emit!(b, sub(ashr(add(smulh(x, multipliers), x), shifts), icmp_mask(Slt, x, 0)));
        let signs = each(b, &|own| (extended(own) >> 63) as u64);
        if numbers.iter().all(|&own| extended(own) > 0) { quotient } else { emit!(b, sub(xor(quotient, signs), signs)) }
    } else {
        let multiplier = |number| (((1 << log(number)) - u128::from(number)) << width) / u128::from(number) + 1;
        let multipliers = each(b, &|own| multiplier(own) as u64);
        let (early, late) = (each(b, &|own| log(own).min(1).into()), each(b, &|own| log(own).saturating_sub(1).into()));
        let high = b.umulh(x, multipliers);
        emit!(b, lshr(add(lshr(sub(x, high), early), high), late))
    };
    let is_quotient = opcode == G_SDIV || opcode == G_UDIV;
    results.push(if is_quotient { quotient } else { emit!(b, sub(x, mul(quotient, divisors))) });
}
