//! Shifts and rotations of the lanes that have no instruction for them.

use super::{blend, constant, lane_values, operands, shuffle, splat, spread_sign};
use crate::IntPredicate::Slt;
use crate::generic::*;
use crate::lower::bits;
use crate::{Builder, Inst, Opcode, Query, Type, Value, emit};

/// Whether [`shift_by_constant`] serves the instruction.
pub fn is_shift_by_constant(query: &Query) -> bool {
    let (function, inst) = (query.function(), query.inst());
    let (opcode, count) = (function.opcode(inst), G_SHL::operands(function, inst, false).1);
    let ty = function.ty(count);
    lane_values(function, count).is_some_and(|lanes| lanes.iter().all(|&own| own < ty.bits().into()))
        && match (splat(function, count), ty.bits()) {
            (None, bits) => opcode == G_SHL || bits == 16 || bits == 32 && ty.lanes().is_multiple_of(2),
            (Some(_), 8) => ty.lanes().is_multiple_of(2),
            (Some(_), _) => opcode == G_ASHR,
        }
}

/// A shift by the constant `counts`, as a product.
fn shift_by_factors(b: &mut Builder, opcode: Opcode, x: Value, counts: &[u64]) -> Value {
    let ty = b.ty(x);
    let each = |b: &mut Builder, lane: &dyn Fn(u64) -> u64| constant(b, ty, counts.iter().map(|&count| lane(count)));
    if opcode == G_SHL {
        let factors = each(b, &|count| 1 << count);
        return b.mul(x, factors);
    }
    // A count of zero has no factor, so its lane is kept apart.
    let factors = each(b, &|count| 1 << (u64::from(ty.bits()) - count));
    let mut shifted = b.umulh(x, factors);
    if counts.contains(&0) {
        let kept = each(b, &|count| if count == 0 { u64::MAX } else { 0 });
        shifted = emit!(b, or(shifted, and(x, kept)));
    }
    if opcode == G_LSHR {
        return shifted;
    }
    let signs = each(b, &|count| 1 << (ty.bits() - 1) >> count);
    emit!(b, sub(xor(shifted, signs), signs))
}

/// A shift by a count for each lane, as a product, or any shift of bytes or of 64-bit lanes by one count.
pub fn shift_by_constant(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [x, count]) = operands(b, inst);
    results.push(match splat(b.function(), count).map(|count| count as u32) {
        None => shift_by_factors(b, opcode, x, &lane_values(b.function(), count).unwrap_or_default()),
        Some(7) if opcode == G_ASHR && ty.bits() == 8 => b.icmp_mask(Slt, x, 0),
        Some(63) if opcode == G_ASHR => spread_sign(b, x),
        Some(count) if opcode == G_ASHR => {
            let sign = bits::bit(b, ty, ty.bits() - 1 - count);
            emit!(b, sub(xor(lshr(x, count), sign), sign))
        }
        Some(count) => {
            let words = b.bitcast(Type::I16.vector(ty.lanes() / 2), x);
            let (moved, kept) = if opcode == G_SHL {
                (b.shl(words, count), 0xff << count)
            } else {
                (b.lshr(words, count), 0xff >> count)
            };
            emit!(b, and(bitcast(ty, moved), kept))
        }
    });
}

/// `G_ASHR`, from `G_LSHR`.
pub fn shift_by_logical(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x, count]) = operands(b, inst);
    let sign = emit!(b, lshr(bits::sign(ty), count));
    results.push(emit!(b, sub(xor(lshr(x, count), sign), sign)));
}

/// A shift of an even number of lanes, from two of lanes that are twice as wide.
pub fn shift_in_pairs(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [x, count]) = operands(b, inst);
    let (width, pairs) = (ty.bits(), Type::int(2 * ty.bits()).vector(ty.lanes() / 2));
    let [x, count] = [x, count].map(|own| b.bitcast(pairs, own));
    // A count that is too large must not spoil its neighbour.
    let (even, odd) = emit!(b, (and(count, width - 1), and(lshr(count, width), width - 1)));
    let low = (1i64 << width) - 1;
    let (even, odd) = emit!(
        b,
        match opcode {
            _ if opcode == G_SHL => (and(shl(x, even), low), shl(and(x, !low), odd)),
            _ if opcode == G_LSHR => (lshr(and(x, low), even), and(lshr(x, odd), !low)),
            _ => (lshr(ashr(shl(x, width), even), width), and(ashr(x, odd), !low)),
        }
    );
    results.push(emit!(b, bitcast(ty, or(even, odd))));
}

/// A shift, from one by a constant for each bit of the counts.
pub fn shift_by_steps(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [x, count]) = operands(b, inst);
    results.push((0..ty.bits().ilog2()).fold(x, |x, step| {
        let distance = b.int(ty, 1 << step);
        let moved = b.build_from(opcode, ty, &[x, distance]);
        emit!(b, self::blend(icmp_mask(Slt, shl(count, ty.bits() - 1 - step), 0), moved, x))
    }));
}

/// `G_FSHL` or `G_FSHR` on lanes whose width is a power of two, with no select.
pub fn funnel_by_shifts(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [high, low, count]) = operands(b, inst);
    let last = ty.bits() - 1;
    let near = b.and(count, last);
    let far = emit!(b, and(if high == low { neg(count) } else { not(count) }, last));
    results.push(emit!(
        b,
        match (opcode == G_FSHL, high == low) {
            (true, true) => or(shl(high, near), lshr(low, far)),
            (true, false) => or(shl(high, near), lshr(lshr(low, 1), far)),
            (false, true) => or(shl(high, far), lshr(low, near)),
            (false, false) => or(shl(add(high, high), far), lshr(low, near)),
        }
    ));
}

/// `G_FSHL` or `G_FSHR` by the same constant in every lane.
pub fn funnel_by_constant(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [high, low, count]) = operands(b, inst);
    let count = (splat(b.function(), count).unwrap_or(0) % u64::from(ty.bits())) as u32;
    results.push(match if opcode == G_FSHL { count } else { ty.bits() - count } {
        0 => high,
        left if left == ty.bits() => low,
        left => emit!(b, or(shl(high, left), lshr(low, ty.bits() - left))),
    });
}

/// Whether a `G_FSHL` or a `G_FSHR` rotates every lane by the same multiple of `bits`.
pub fn rotates_by(query: &Query, bits: u64) -> bool {
    let (high, low, count) = G_FSHL::operands(query.function(), query.inst(), false);
    let ty = query.function().ty(high);
    high == low && ty.bytes() <= Type::MAX_LANES && splat(query.function(), count).is_some_and(|own| own % bits == 0)
}

/// A rotation by whole bytes, as a shuffle.
pub fn rotate_by_shuffle(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [x, _, count]) = operands(b, inst);
    let size = ty.element().bytes();
    let count = (splat(b.function(), count).unwrap_or(0) / 8 % u64::from(size)) as u32;
    let right = if opcode == G_FSHR { count } else { size - count };
    let bytes = b.reinterpret(Type::I8.vector(ty.bytes()), x);
    let moved = shuffle(b, bytes, bytes, ty.bytes(), |at| at - at % size + (at + right) % size);
    results.push(b.reinterpret(ty, moved));
}

/// `G_SHL` of i32, as a product with a power of two that is made as a float. That is negative, so that 2^31 converts.
pub fn shift_by_exponent(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x, count]) = operands(b, inst);
    let exponent = emit!(b, add(shl(count, f32::MANTISSA_DIGITS - 1), (-1f32).to_bits() as i32));
    results.push(emit!(b, mul(x, neg(fptosi(ty, bitcast(ty.with_element(Type::F32), exponent))))));
}
