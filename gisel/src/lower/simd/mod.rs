//! Vector operations as other vector operations, for targets with vector registers of 128 bits or more.
//!
//! A target's table names these with `custom`, on vectors whose lanes have 8, 16, 32 or 64 bits.

mod convert;
mod floats;
mod masks;
mod memory;
mod products;
mod reductions;
mod shifts;
mod shuffles;

pub use convert::*;
pub use floats::*;
pub use masks::*;
pub use memory::*;
pub use products::*;
pub use reductions::*;
pub use shifts::*;
pub use shuffles::*;

use super::bits;
use crate::IntPredicate::*;
use crate::dsl::Field;
use crate::generic::*;
use crate::interpret::Datum;
use crate::{BigUint, Builder, Error, Function, Inst, Opcode, Query, Type, Value, emit};

/// The bits of the narrowest register.
pub(crate) const REGISTER: u32 = 128;

pub(crate) fn lane_values(function: &Function, vector: Value) -> Option<Vec<u64>> {
    Datum::new(function.ty(vector), function.constant_bits(vector)?)
        .0
        .iter()
        .map(|lane| lane.as_ref()?.try_into().ok())
        .collect()
}

/// The constant of type `ty` whose lanes are the low bits of `lanes`.
pub(crate) fn constant(b: &mut Builder, ty: Type, lanes: impl Iterator<Item = u64>) -> Value {
    let lanes = Datum(lanes.map(|lane| Some((lane & u64::MAX >> (64 - ty.bits())).into())).collect());
    b.bits(ty, &lanes.bits(ty).unwrap_or_default())
}

/// The number in every lane of `vector`, if it is such a constant.
pub fn splat(function: &Function, vector: Value) -> Option<u64> {
    lane_values(function, vector).filter(|lanes| lanes.iter().all(|&lane| lane == lanes[0])).map(|lanes| lanes[0])
}

/// Whether the lanes of `vector` that matter are known to equal its first.
pub fn is_uniform(function: &Function, vector: Value) -> bool {
    let is_broadcast = |inst| {
        let mask = G_SHUFFLE_VECTOR::operands(function, inst, false).2.of(function);
        mask.iter().all(|&lane| lane == mask[0] || i64::read(lane) < 0) && i64::read(mask[0]) >= 0
    };
    let definition = |opcode| function.definition(vector).filter(|&inst| function.opcode(inst) == opcode);
    splat(function, vector).is_some()
        || definition(G_SPLAT_VECTOR).is_some()
        || definition(G_SHUFFLE_VECTOR).is_some_and(is_broadcast)
}

fn operands<const N: usize>(b: &Builder, inst: Inst) -> (Opcode, [Value; N]) {
    (b.function().opcode(inst), std::array::from_fn(|at| Value::read(b.function().operands(inst)[at])))
}

fn shuffle(b: &mut Builder, x: Value, y: Value, lanes: u32, source: impl Fn(u32) -> u32) -> Value {
    b.shuffle_vector(x, y, &(0..lanes).map(|lane| source(lane) as i32).collect::<Vec<_>>())
}

/// The `bits` bits of `vector` that have the given number. Lanes past its end are undefined.
pub(crate) fn chunk(b: &mut Builder, vector: Value, number: u32, bits: u32) -> Value {
    let whole = b.ty(vector);
    let ty = whole.element().vector(bits / whole.bits());
    if ty == whole {
        vector
    } else if bits > REGISTER && whole.total_bits() <= bits / 2 {
        let low = chunk(b, vector, 0, bits / 2);
        let high = b.undefined(b.ty(low));
        b.build_from(G_CONCAT_VECTORS, ty, &[low, high])
    } else {
        let part = b.subvector(ty, vector, number * ty.lanes());
        reuse(b, part)
    }
}

/// The `ty` that starts with the lanes of `chunks`.
pub(crate) fn join(b: &mut Builder, ty: Type, chunks: &[Value]) -> Value {
    match *chunks {
        [only] if b.ty(only) == ty => only,
        [only] => b.extract_subvector(ty, only, 0),
        _ => b.build_from(G_CONCAT_VECTORS, ty, chunks),
    }
}

/// The bits of the registers that hold `ty`, if the widest have `widest`.
fn register_for(ty: Type, widest: u32) -> u32 {
    ty.total_bits().next_power_of_two().clamp(REGISTER, widest)
}

/// `value`, which has just been built, or the result of the same instruction a little earlier in the block.
pub fn reuse(b: &Builder, value: Value) -> Value {
    const WINDOW: usize = 32;
    let function = b.function();
    let Some(inst) = function.definition(value).filter(|_| function.floating(value).is_none()) else { return value };
    let is_same = |&other: &Inst| {
        function.opcode(other) == function.opcode(inst)
            && function.operands(other) == function.operands(inst)
            && function.ty(function.result(other)) == function.ty(value)
    };
    let earlier = std::iter::successors(function.previous(inst), |&own| function.previous(own));
    earlier.take(WINDOW).find(is_same).map_or(value, |same| function.result(same))
}

/// The lanes of `yes` where `mask` is all ones, and of `no` where it is zero.
pub(crate) fn blend(b: &mut Builder, mask: Value, yes: Value, no: Value) -> Value {
    let ty = b.ty(yes);
    let is_plain = |own| matches!(b.function().small_constant(own), Some(0 | -1));
    let needs_logic_only = is_plain(yes) || is_plain(no);
    let [yes, no] = [yes, no].map(|own| match b.function().constant_bits(own) {
        Some(known) => b.bits(ty.as_int(), &known),
        None => b.to_bits(own),
    });
    let chosen = if needs_logic_only { blend_bits(b, mask, yes, no) } else { b.blend(mask, yes, no) };
    b.reinterpret(ty, chosen)
}

/// The bits of `yes` where `mask` has ones, and of `no` elsewhere.
pub(crate) fn blend_bits(b: &mut Builder, mask: Value, yes: Value, no: Value) -> Value {
    // Poison in the lanes that are not chosen must not spread.
    match [yes, no].map(|own| b.function().small_constant(own)) {
        [_, Some(0)] => emit!(b, and(mask, freeze(yes))),
        [Some(0), _] => emit!(b, and(not(mask), freeze(no))),
        [Some(-1), _] => emit!(b, or(mask, freeze(no))),
        _ => emit!(b, or(and(mask, self::steady(yes)), and(not(mask), self::steady(no)))),
    }
}

/// `x` frozen, unless it is a constant.
fn steady(b: &mut Builder, x: Value) -> Value {
    if b.function().constant_bits(x).is_some() { x } else { b.freeze(x) }
}

/// `G_ICMP_MASK` with any predicate, from `eq` and `sgt`.
pub fn compare_by_order(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (predicate, x, y) = G_ICMP_MASK::operands(b.function(), inst, false);
    let flipped = |b: &mut Builder, x| {
        let sign = bits::sign(b, ty);
        match b.function().constant_bits(x).zip(b.function().constant_bits(sign)) {
            Some((known, sign)) => b.bits(ty, &(known ^ sign)),
            None => b.xor(x, sign),
        }
    };
    results.push(match predicate {
        Ne | Sle | Sge | Ule | Uge => emit!(b, not(icmp_mask(predicate.inverse(), x, y))),
        Slt | Ult => b.icmp_mask(predicate.swapped(), y, x),
        _ => {
            let (x, y) = (flipped(b, x), flipped(b, y));
            b.icmp_mask(Sgt, x, y)
        }
    });
}

/// Whether a `G_ICMP_MASK` has `ule` or `uge`.
pub fn is_unsigned_bound(query: &Query) -> bool {
    matches!(G_ICMP_MASK::operands(query.function(), query.inst(), false).0, Ule | Uge)
}

/// Such a compare, from `G_UMIN` or `G_UMAX`.
pub fn compare_by_extreme(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (predicate, x, y) = G_ICMP_MASK::operands(b.function(), inst, false);
    let extreme = if predicate == Ule { b.umin(x, y) } else { b.umax(x, y) };
    results.push(b.icmp_mask(Eq, extreme, x));
}

/// `G_UADDSAT` or `G_USUBSAT`, from `G_UMIN` or `G_UMAX`.
pub fn saturate_by_extreme(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (opcode, [x, y]) = operands(b, inst);
    results.push(if opcode == G_UADDSAT { emit!(b, add(umin(x, not(y)), y)) } else { emit!(b, sub(umax(x, y), y)) });
}

/// All ones in the 64-bit lanes of `x` that are negative.
fn spread_sign(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let lanes = 2 * b.ty(x).lanes();
    let halves = emit!(b, ashr(bitcast(Type::I32.vector(lanes), x), 31));
    let spread = shuffle(b, halves, halves, lanes, |lane| lane | 1);
    b.bitcast(ty, spread)
}

/// `G_ICMP_MASK` on 64-bit lanes: `eq` from that of their halves, and `sgt` from the sign of a difference.
pub fn compare_by_sign(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (predicate, x, y) = G_ICMP_MASK::operands(b.function(), inst, false);
    if predicate == Eq {
        let halves = Type::I32.vector(2 * ty.lanes());
        let agree = emit!(b, icmp_mask(Eq, bitcast(halves, x), bitcast(halves, y)));
        let swapped = shuffle(b, agree, agree, halves.lanes(), |lane| lane ^ 1);
        return results.push(emit!(b, bitcast(ty, and(agree, swapped))));
    }
    let difference = b.sub(y, x);
    let sign = emit!(b, xor(difference, and(xor(x, y), xor(difference, y))));
    results.push(spread_sign(b, sign));
}

/// An integer minimum or maximum, from the comparison that its declaration `picks` by.
pub fn extreme_by_mask(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (opcode, [x, y]) = operands(b, inst);
    let Some(order) = opcode.declaration().picks else {
        b.fail(Error::invalid(format!("`extreme_by_mask` cannot compute {opcode}, which declares no `picks`")));
        return;
    };
    results.push(emit!(b, self::blend(icmp_mask(order, x, y), x, y)));
}

/// `G_UMIN` or `G_UMAX`, from `G_USUBSAT`.
pub fn extreme_by_saturation(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (opcode, [x, y]) = operands(b, inst);
    let excess = b.usubsat(x, y);
    results.push(if opcode == G_UMIN { b.sub(x, excess) } else { b.add(y, excess) });
}

/// `G_CTPOP`, from a table of the sixteen nibbles, in registers of up to `WIDEST` bits.
pub fn count_ones_by_table<const WIDEST: u32>(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let bits = register_for(ty, WIDEST);
    let bytes = Type::I8.vector(bits / 8);
    let counts: Vec<u8> = (0..bytes.lanes()).map(|at| (at % 16).count_ones() as u8).collect();
    let table = b.bits(bytes, &BigUint::from_bytes_le(&counts));
    let count = |number: u32| {
        let part = chunk(b, x, number, bits);
        let own = b.ty(part);
        let part = b.reinterpret(bytes, part);
        let sums = emit!(b, reinterpret(own, add(look_up(table, and(part, 15)), look_up(table, lshr(part, 4)))));
        let of_words = |b: &mut Builder| {
            let words = b.reinterpret(Type::I16.vector(bits / 16), sums);
            emit!(b, reinterpret(own, lshr(add(words, shl(words, 8)), 8)))
        };
        match own.bits() {
            8 => sums,
            16 => of_words(b),
            32 => {
                let words = of_words(b);
                b.pair_dot(words, 0x1_0001)
            }
            _ => b.byte_distance(sums, 0),
        }
    };
    let parts: Vec<Value> = (0..ty.total_bits().div_ceil(bits)).map(count).collect();
    results.push(join(b, ty, &parts));
}

/// The meaning of `G_LOOK_UP`.
pub(crate) fn look_up(b: &mut Builder, table: Value, indices: Value) -> Value {
    let ty = b.ty(table);
    let byte = |at: u32| {
        let group = b.extract_subvector(Type::I8.vector(16), table, at - at % 16);
        emit!(b, extract_vector_elt(group, lane(indices, at)))
    };
    let bytes: Vec<Value> = (0..ty.lanes()).map(byte).collect();
    b.build_vector(&bytes)
}

/// `G_CTPOP`, by sums of neighbouring fields.
pub fn count_ones(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    results.push(bits::count_ones(b, x));
}

/// `G_BSWAP`, as a shuffle of bytes.
pub fn reverse_bytes(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    if ty.bytes() > Type::MAX_LANES {
        results.push(bits::reverse(b, x, 8));
        return;
    }
    let bytes = b.reinterpret(Type::I8.vector(ty.bytes()), x);
    let reversed = shuffle(b, bytes, bytes, ty.bytes(), |at| at ^ (ty.element().bytes() - 1));
    results.push(b.reinterpret(ty, reversed));
}

/// `G_PTR_ADD`, as an addition of integers.
pub fn add_to_pointers(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [pointers, offsets]) = operands(b, inst);
    results.push(emit!(b, inttoptr(ty, add(to_bits(pointers), offsets))));
}

/// `G_SIGN_BITS`, one register at a time. Words are packed to bytes first.
pub fn sign_bits_in_chunks(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [mut x]) = operands(b, inst);
    let lanes = b.ty(x).lanes();
    if b.ty(x).bits() == 16 && b.ty(x).total_bits() > REGISTER {
        x = saturate(b, Type::I8.vector(lanes), x, true, REGISTER);
    }
    let each = REGISTER / b.ty(x).bits();
    let part =
        |b: &mut Builder, number| emit!(b, resize(ty, sign_bits(Type::I32, self::chunk(x, number, REGISTER)), false));
    let first = part(b, 0);
    let all = (1..lanes.div_ceil(each)).fold(first, |all, number| {
        let own = part(b, number);
        emit!(b, or(all, shl(own, number * each)))
    });
    results.push(if lanes.is_multiple_of(each) { all } else { emit!(b, and(all, bits::low(ty, lanes))) });
}
