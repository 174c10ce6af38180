//! Conversions that change the width of the lanes, one register at a time.

use super::{REGISTER, chunk, join, operands, register_for, shuffle};
use crate::IntPredicate::Slt;
use crate::generic::*;
use crate::lower::bits;
use crate::{BigUint, Builder, FloatPredicate, Function, Inst, Type, Value, emit};

/// Whether `x` is the result of a compare that fills its lanes, or a part of one.
fn is_mask(function: &Function, x: Value) -> bool {
    let part = function.definition(x).filter(|&inst| function.opcode(inst) == G_EXTRACT_SUBVECTOR);
    let whole = part.map_or(x, |inst| G_EXTRACT_SUBVECTOR::operands(function, inst, false).0);
    function.definition(whole).is_some_and(|inst| [G_ICMP_MASK, G_FCMP_MASK].contains(&function.opcode(inst)))
}

/// The extensions and truncation, by interleaving lanes or dropping every other one, one doubling at a time.
pub fn resize_by_shuffle(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [mut x]) = operands(b, inst);
    let lanes = ty.lanes();
    if 2 * lanes > Type::MAX_LANES {
        let each: Vec<Value> = b.lanes(x).into_iter().map(|lane| b.build_from(opcode, ty.element(), &[lane])).collect();
        results.push(b.build_vector(&each));
        return;
    }
    let added = ty.bits().saturating_sub(b.ty(x).bits());
    let is_mask = is_mask(b.function(), x);
    // A lane that is repeated needs one shift for its sign, however often it doubles, and a mask needs none.
    let repeats = opcode == G_SEXT && (is_mask || ty.bits() <= 32);
    while b.ty(x) != ty {
        let from = b.ty(x);
        x = if opcode == G_TRUNC {
            let halves = b.bitcast(Type::int(from.bits() / 2).vector(2 * lanes), x);
            shuffle(b, halves, halves, lanes, |lane| 2 * lane)
        } else {
            let above = emit!(
                b,
                if repeats {
                    x
                } else if opcode == G_SEXT {
                    icmp_mask(Slt, x, 0)
                } else {
                    int(from, 0)
                }
            );
            let pairs = shuffle(b, x, above, 2 * lanes, |lane| lane / 2 + lane % 2 * lanes);
            emit!(b, bitcast(bits::double(from), pairs))
        };
    }
    results.push(if repeats && !is_mask { b.ashr(x, added) } else { x });
}

/// `G_TRUNC` to bytes, as packs of lanes that have nothing to saturate.
pub fn truncate_by_packs(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let low = b.and(x, 0xff);
    results.push(saturate(b, ty, low, false, REGISTER));
}

/// `G_TRUNC` of one register, as one shuffle.
pub fn truncate_by_shuffle(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let ratio = b.ty(x).bits() / ty.bits();
    let pieces = b.bitcast(ty.element().vector(ratio * ty.lanes()), x);
    results.push(shuffle(b, pieces, pieces, ty.lanes(), |lane| ratio * lane));
}

/// An extension, `G_FPEXT`, or `G_SITOFP` to wider lanes, outside strict code.
///
/// Each register of the result has up to `WIDEST` bits. It comes from the opcode itself where that reads a whole
/// register, and else from `G_ZEXT_LOW` or `G_CONVERT_LOW`.
pub fn widen_in_chunks<const WIDEST: u32>(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [x]) = operands(b, inst);
    let register = ty.element().vector(register_for(ty, WIDEST) / ty.bits());
    let each = register.lanes().max(REGISTER / b.ty(x).bits());
    let source_bits = each * b.ty(x).bits();
    let is_unsigned = opcode == G_ZEXT || opcode == G_ANYEXT;
    let widen = |start: u32| {
        let mut narrow = chunk(b, x, start / each, source_bits);
        if !start.is_multiple_of(each) {
            let lane = |at: u32| if at < register.lanes() { (start % each + at) as i32 } else { -1 };
            narrow = b.shuffle_vector(narrow, narrow, &(0..each).map(lane).collect::<Vec<_>>());
        }
        let opcode = match (register.lanes() == each, is_unsigned) {
            (true, true) => G_ZEXT,
            (true, false) => opcode,
            (false, true) => G_ZEXT_LOW,
            (false, false) => G_CONVERT_LOW,
        };
        b.build_from(opcode, register, &[narrow])
    };
    let chunks: Vec<Value> = (0..ty.lanes()).step_by(register.lanes() as usize).map(widen).collect();
    results.push(join(b, ty, &chunks));
}

/// `G_FPTRUNC` or `G_FPTOSI` to lanes of half the width, outside strict code, from `G_CONVERT_LOW`.
pub fn halve_in_chunks(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let count = b.ty(x).total_bits().div_ceil(REGISTER);
    let register = ty.element().vector(REGISTER / ty.bits());
    let halve = |number: u32| emit!(b, convert_low(register, self::chunk(x, number, REGISTER)));
    let halves: Vec<Value> = (0..count).map(halve).collect();
    let half = register.lanes() / 2;
    let merge = |pair: &[Value]| match *pair {
        [low, high] => shuffle(b, low, high, 2 * half, |at| at + at / half * half),
        _ => pair[0],
    };
    let chunks: Vec<Value> = halves.chunks(2).map(merge).collect();
    results.push(join(b, ty, &chunks));
}

/// A conversion between floats and integers of fewer than 32 bits, through a signed i32.
pub fn convert_through_words(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [x]) = operands(b, inst);
    let words = ty.with_element(Type::I32);
    results.push(match ty.is_float() {
        true => emit!(b, sitofp(ty, resize(words, x, opcode == G_SITOFP))),
        false => emit!(b, trunc(ty, fptosi(words, x))),
    });
}

/// `G_UITOFP` from i32 to f32 or f64, outside strict code. Each half converts exactly, so only the sum rounds.
pub fn unsigned_by_halves(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    results.push(emit!(b, fadd(fmul(sitofp(ty, lshr(x, 16)), 65536.0), sitofp(ty, and(x, 0xffff)))));
}

/// `G_UITOFP` from i64 to f64, outside strict code. Each half goes into the significand of a power of two.
pub fn unsigned_by_exponents(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let [low_unit, high_unit] = [52, 84].map(|exponent| 2f64.powi(exponent));
    let low = emit!(b, bitcast(ty, or(and(x, 0xffff_ffff_i64), low_unit.to_bits() as i64)));
    let high = emit!(b, bitcast(ty, or(lshr(x, 32), high_unit.to_bits() as i64)));
    results.push(emit!(b, fadd(fsub(high, high_unit + low_unit), low)));
}

/// `G_FPTOUI` to i32, outside strict code. A lane of 2^31 or more converts without that much.
pub fn unsigned_by_offset(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let from = b.ty(x);
    let half = b.float(from, 2f64.powi(31));
    let is_large = b.fcmp_mask(from.as_int(), FloatPredicate::Oge, x, half);
    let rest = emit!(b, fptosi(ty, fsub(x, bitcast(from, and(is_large, to_bits(half))))));
    results.push(emit!(b, xor(rest, shl(resize(ty, is_large, true), 31))));
}

/// The meaning of `G_CONVERT_LOW`.
pub(crate) fn convert_low(b: &mut Builder, ty: Type, x: Value) -> Value {
    let from = b.ty(x);
    let to = ty.element();
    let convert = |at: u32| {
        if at >= from.lanes() {
            return b.bits(to, &BigUint::ZERO);
        }
        let lane = b.lane(x, at);
        match (from.is_float(), to.is_float()) {
            (false, false) => b.resize(to, lane, true),
            (false, true) => b.sitofp(to, lane),
            (true, false) => b.fptosi(to, lane),
            (true, true) if to.bits() > from.bits() => b.fpext(to, lane),
            (true, true) => b.fptrunc(to, lane),
        }
    };
    let lanes: Vec<Value> = (0..ty.lanes()).map(convert).collect();
    b.build_vector(&lanes)
}

/// The meaning of `G_PACK_SIGNED` and of `G_PACK_UNSIGNED`.
pub(crate) fn pack(b: &mut Builder, ty: Type, x: Value, y: Value, is_signed: bool) -> Value {
    let from = b.ty(x);
    let highest = (1i64 << (ty.bits() - u32::from(is_signed))) - 1;
    let lowest = if is_signed { !highest } else { 0 };
    let [x, y] = [x, y].map(|own| emit!(b, trunc(from.with_element(ty.element()), smin(smax(own, lowest), highest))));
    let each = REGISTER / from.bits();
    shuffle(b, x, y, ty.lanes(), |at| at / each % 2 * from.lanes() + at / each / 2 * each + at % each)
}

/// The signed lanes of `x`, clamped to those of `ty` by packs of up to `widest` bits.
pub(crate) fn saturate(b: &mut Builder, ty: Type, mut x: Value, is_signed: bool, widest: u32) -> Value {
    while b.ty(x) != ty {
        let from = b.ty(x);
        let to = from.with_element(Type::int(from.bits() / 2));
        let opcode = if to == ty && !is_signed { G_PACK_UNSIGNED } else { G_PACK_SIGNED };
        let bits = register_for(to, widest);
        let register = to.element().vector(bits / to.bits());
        let sources: Vec<Value> = (0..from.total_bits().div_ceil(bits)).map(|at| chunk(b, x, at, bits)).collect();
        let pack_pair = |pair: &[Value]| {
            let packed = b.build_from(opcode, register, &[pair[0], pair[pair.len() - 1]]);
            if bits == REGISTER { packed } else { unweave(b, packed) }
        };
        let packed: Vec<Value> = sources.chunks(2).map(pack_pair).collect();
        x = join(b, to, &packed);
    }
    x
}

/// The even groups of 64 bits of `x`, and then the odd ones.
fn unweave(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let count = ty.total_bits() / 64;
    let groups = b.bitcast(Type::I64.vector(count), x);
    let ordered = shuffle(b, groups, groups, count, |at| 2 * at % count + 2 * at / count);
    b.bitcast(ty, ordered)
}
