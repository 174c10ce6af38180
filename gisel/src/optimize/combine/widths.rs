//! Products and truncations of vectors whose lanes are known to fit fewer bits.

use super::Combiner;
use super::idioms::{has, ty};
use super::zeros::zero_bytes;
use crate::dsl::Field;
use crate::generic::*;
use crate::lower::simd;
use crate::{KnownBits, Opcode, Type, Value, emit};

/// How many instructions deep the facts about a value are looked for.
const DEPTH: u32 = 4;
const ZERO_DEPTH: u32 = 6;

opcodes_derive::combine! {
    pub(super) static RULES;

    r @ (G_MUL x y) if has(G_UMUL_LOW, ty(r)) && is_short(x) && is_short(y) => umul_low(self::low(x), self::low(y));
    r @ (G_MUL x y) if has(G_SMUL_LOW, ty(r)) && fits_signed(x, 32) && fits_signed(y, 32) => smul_low(x, y);
    r @ (G_MUL x y) if has(G_UMUL_LOW, ty(r)) && is_high(y) => shl(umul_low(x, lshr(y, 32)), 32);
    r @ (G_MUL x y) if has(G_UMUL_LOW, ty(r)) && is_short(y) => self::by_short(x, y);
    r @ (G_MUL x y) if has(G_PAIR_DOT, ty(r)) && fits_unsigned(x, 15) && fits_signed(y, 16) => pair_dot(x, y);
    r @ (G_MUL x @ (G_SEXT _) y) if has(G_PAIR_DOT, ty(r)) && fits_signed(x, 16) && fits_signed(y, 16) =>
        pair_dot(and(x, 0xffff), y);

    for (narrow, is_signed, lowest, highest) in [
        (8, true, -0x80, 0x7f), (8, false, 0, 0xff), (16, true, -0x8000, 0x7fff), (16, false, 0, 0xffff),
    ] {
        r @ (G_TRUNC (G_SMIN (G_SMAX x (splat lowest)) (splat highest)))
            if ty(r).bits() == narrow && packs(r, x, is_signed) => self::saturate(ty(r), x, is_signed);
        r @ (G_TRUNC (G_SMAX (G_SMIN x (splat highest)) (splat lowest)))
            if ty(r).bits() == narrow && packs(r, x, is_signed) => self::saturate(ty(r), x, is_signed);
    }
    for (narrow, highest) in [(8, 0xff), (16, 0xffff)] {
        r @ (G_TRUNC (G_UMIN (G_SMAX x (splat 0)) (splat highest))) if ty(r).bits() == narrow && packs(r, x, false) =>
            self::saturate(ty(r), x, false);
    }
    r @ (G_TRUNC x) if packs(r, x, true) && !is_widest(x) && fits_signed(x, ty(r).bits()) =>
        self::saturate(ty(r), x, true);
    r @ (G_TRUNC x) if packs(r, x, false) && !is_widest(x) && fits_unsigned(x, ty(r).bits()) =>
        self::saturate(ty(r), x, false);
    for (OP, is_signed) in [(G_FPTOSI, true), (G_FPTOUI, false)] {
        r @ (OP x) if packs_words(ty(r), is_signed) && !is_widest(x) && has(G_FADD, ty(x)) && !is_strict(r) =>
            self::saturate(ty(r), fptosi(ty(r).with_element(Type::I32), x), is_signed);
    }
}

pub(super) fn operand(c: &Combiner, value: Value, opcode: Opcode, at: usize) -> Option<Value> {
    c.function.operands(c.fold(value, opcode)?)[at].value()
}

pub(super) fn is_strict(c: &Combiner, result: Value) -> bool {
    c.function.definition(result).is_none_or(|inst| c.function.has_effects(inst))
}

fn fits_unsigned(c: &Combiner, x: Value, bits: u32) -> bool {
    KnownBits::of(c.function, x, DEPTH).active_bits() <= bits
}

fn fits_signed(c: &Combiner, x: Value, bits: u32) -> bool {
    let width = c.ty(x).bits();
    let count = operand(c, x, G_ASHR, 1).and_then(|count| c.function.splat_constant(count));
    fits_unsigned(c, x, bits - 1)
        || operand(c, x, G_SEXT, 0).is_some_and(|narrow| c.ty(narrow).bits() <= bits)
        || count.is_some_and(|count| count >= (width - bits).into())
        || c.function.splat_constant(x).is_some_and(|number| number >> (bits - 1) == -1)
        || [G_ICMP_MASK, G_FCMP_MASK].into_iter().any(|compare| c.fold(x, compare).is_some())
}

/// The vector of i32 that `x` is cast from, as a shuffle of another that has no mask, if its odd lanes are zero.
fn cleared_halves(c: &Combiner, x: Value) -> Option<(Value, Vec<i32>)> {
    let halves = operand(c, x, G_BITCAST, 0).filter(|&own| c.ty(own).bits() == 32)?;
    let (source, other, order) = match c.fold(halves, G_SHUFFLE_VECTOR) {
        Some(inst) => {
            let (source, other, mask) = G_SHUFFLE_VECTOR::operands(c.function, inst, false);
            (source, Some(other), mask.of(c.function).iter().map(|&lane| i64::read(lane) as i32).collect())
        }
        None => (halves, None, (0..c.ty(halves).lanes() as i32).collect::<Vec<_>>()),
    };
    let (unmasked, kept) = match operand(c, source, G_AND, 1).and_then(|mask| simd::lane_values(c.function, mask)) {
        Some(kept) => (operand(c, source, G_AND, 0)?, kept),
        None => (source, vec![u32::MAX.into(); c.ty(source).lanes() as usize]),
    };
    let is_other_zero = other.is_some_and(|own| c.function.small_constant(own) == Some(0));
    let kept_at = |lane: i32| kept.get(usize::try_from(lane).ok()?).copied().or(is_other_zero.then_some(0));
    let is_plain = |pair: &[i32]| kept_at(pair[0]) == Some(u32::MAX.into()) && kept_at(pair[1]) == Some(0);
    order.chunks(2).all(is_plain).then(|| (unmasked, order.chunks(2).flat_map(|pair| [pair[0], pair[0] | 1]).collect()))
}

/// Whether the upper halves of the 64-bit lanes of `x` are zero.
fn is_short(c: &Combiner, x: Value) -> bool {
    let zeros = zero_bytes(c.function, x, ZERO_DEPTH);
    fits_unsigned(c, x, 32) || (0..c.ty(x).lanes()).all(|lane| zeros.unbounded_shr(8 * lane + 4) & 0xf == 0xf)
}

/// Whether the lower halves are.
fn is_high(c: &Combiner, x: Value) -> bool {
    KnownBits::of(c.function, x, DEPTH).zeros().trailing_ones() >= 32
}

/// A vector with the same low halves as `x`, which is short, without the work of clearing the others.
fn low(c: &mut Combiner, x: Value) -> Value {
    let ty = c.ty(x);
    if let Some((source, order)) = cleared_halves(c, x).filter(|own| c.ty(own.0).lanes().is_multiple_of(2)) {
        return emit!(c, bitcast(ty, shuffle_vector(source, source, &order)));
    }
    let is_low_half = |mask| c.function.splat_constant(mask) == Some(u32::MAX.into());
    operand(c, x, G_AND, 0).filter(|_| operand(c, x, G_AND, 1).is_some_and(is_low_half)).unwrap_or(x)
}

fn by_short(c: &mut Combiner, x: Value, short: Value) -> Value {
    let factor = low(c, short);
    emit!(c, add(umul_low(x, factor), shl(umul_low(lshr(x, 32), factor), 32)))
}

/// Whether packs lead from lanes of i32 to those of `ty`.
fn packs_words(c: &Combiner, ty: Type, is_signed: bool) -> bool {
    has(c, if is_signed { G_PACK_SIGNED } else { G_PACK_UNSIGNED }, ty)
}

fn packs(c: &Combiner, result: Value, x: Value, is_signed: bool) -> bool {
    [16, 32].contains(&c.ty(x).bits()) && packs_words(c, c.ty(result), is_signed)
}

/// Whether `x` fills a register of 512 bits, from which one instruction truncates.
fn is_widest(c: &Combiner, x: Value) -> bool {
    c.ty(x).total_bits() >= 512 && c.has_packed(G_ADD, c.ty(x).as_int(), 512)
}

pub(super) fn saturate(c: &mut Combiner, ty: Type, x: Value, is_signed: bool) -> Value {
    let widest = [512, 256].into_iter().find(|&bits| c.has_packed(G_PACK_SIGNED, ty, bits));
    simd::saturate(c, ty, x, is_signed, widest.unwrap_or(simd::REGISTER))
}
