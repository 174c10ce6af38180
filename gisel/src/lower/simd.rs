//! Vector operations as other vector operations, for targets with 128-bit registers and no registers for masks.
//!
//! A target's table names these with `custom`, on vectors whose lanes have 8, 16, 32 or 64 bits.

use super::bits;
use crate::IntPredicate::*;
use crate::dsl::Field;
use crate::generic::*;
use crate::interpret::Datum;
use crate::{Builder, Error, Function, Inst, Opcode, Query, Type, Value, emit};

/// The bits of one register.
pub(crate) const REGISTER: u32 = 128;

fn lane_values(function: &Function, vector: Value) -> Option<Vec<u64>> {
    Datum::new(function.ty(vector), function.constant_bits(vector)?)
        .0
        .iter()
        .map(|lane| lane.as_ref()?.try_into().ok())
        .collect()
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
    let shuffle = function.definition(vector).filter(|&inst| function.opcode(inst) == G_SHUFFLE_VECTOR);
    splat(function, vector).is_some() || shuffle.is_some_and(is_broadcast)
}

fn operands<const N: usize>(b: &Builder, inst: Inst) -> (Opcode, [Value; N]) {
    (b.function().opcode(inst), std::array::from_fn(|at| Value::read(b.function().operands(inst)[at])))
}

fn shuffle(b: &mut Builder, x: Value, y: Value, lanes: u32, source: impl Fn(u32) -> u32) -> Value {
    b.shuffle_vector(x, y, &(0..lanes).map(|lane| source(lane) as i32).collect::<Vec<_>>())
}

/// The bits of `yes` where `mask` has ones, and of `no` elsewhere.
pub(crate) fn blend(b: &mut Builder, mask: Value, yes: Value, no: Value) -> Value {
    // Poison in the lanes that are not chosen must not spread.
    let (ty, yes, no) = emit!(b, (b.ty(yes), to_bits(freeze(yes)), to_bits(freeze(no))));
    emit!(b, reinterpret(ty, or(and(mask, yes), and(not(mask), no))))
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

/// All ones in the 64-bit lanes of `x` that are negative.
fn spread_sign(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let lanes = 2 * b.ty(x).lanes();
    let halves = emit!(b, ashr(bitcast(Type::I32.vector(lanes), x), 31));
    let spread = shuffle(b, halves, halves, lanes, |lane| lane | 1);
    b.bitcast(ty, spread)
}

/// `G_ICMP_MASK` with `eq` or `sgt` on 64-bit lanes, from the sign of a difference.
pub fn compare_by_sign(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (predicate, x, y) = G_ICMP_MASK::operands(b.function(), inst, false);
    let difference = b.sub(y, x);
    let differing = b.xor(x, y);
    let sign = match predicate {
        Eq => emit!(b, and(not(differing), sub(differing, 1))),
        _ => emit!(b, xor(difference, and(differing, xor(difference, y)))),
    };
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

/// An operation on two vectors whose low bits only depend on low bits, in lanes of twice the width.
pub fn in_wider_lanes(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [x, y]) = operands(b, inst);
    let wide = bits::double(b, ty);
    results.push(emit!(b, trunc(ty, build_from(opcode, wide, &[anyext(wide, x), anyext(wide, y)]))));
}

/// Whether [`shift_by_constant`] serves the instruction.
pub fn is_shift_by_constant(query: &Query) -> bool {
    let function = query.function();
    let inst = query.inst();
    let ty = function.type_parameters(inst)[0];
    let count = G_SHL::operands(function, inst, false).1;
    let in_range = lane_values(function, count).is_some_and(|lanes| lanes.iter().all(|&lane| lane < ty.bits().into()));
    in_range
        && match (splat(function, count), ty.bits()) {
            (None, _) => function.opcode(inst) == G_SHL,
            (Some(_), 8) => ty.lanes().is_multiple_of(2),
            (Some(_), _) => function.opcode(inst) == G_ASHR,
        }
}

/// A shift to the left by a count for each lane, or any shift of bytes or of 64-bit lanes by one count.
pub fn shift_by_constant(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [x, count]) = operands(b, inst);
    results.push(match splat(b.function(), count).map(|count| count as u32) {
        None => {
            let factors = Datum(
                lane_values(b.function(), count)
                    .into_iter()
                    .flatten()
                    .map(|count| Some((1u64 << count).into()))
                    .collect(),
            );
            emit!(b, mul(x, bits(ty, &factors.bits(ty).unwrap_or_default())))
        }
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

/// The extensions and truncation, by interleaving lanes or dropping every other one, one doubling at a time.
pub fn resize_by_shuffle(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (opcode, [mut x]) = operands(b, inst);
    let lanes = ty.lanes();
    if 2 * lanes > Type::MAX_LANES {
        let each: Vec<Value> = b.lanes(x).into_iter().map(|lane| b.build_from(opcode, ty.element(), &[lane])).collect();
        results.push(b.build_vector(&each));
        return;
    }
    while b.ty(x) != ty {
        let from = b.ty(x);
        x = if opcode == G_TRUNC {
            let halves = b.bitcast(Type::int(from.bits() / 2).vector(2 * lanes), x);
            shuffle(b, halves, halves, lanes, |lane| 2 * lane)
        } else {
            let above = if opcode == G_SEXT { b.icmp_mask(Slt, x, 0) } else { b.int(from, 0) };
            let pairs = shuffle(b, x, above, 2 * lanes, |lane| lane / 2 + lane % 2 * lanes);
            emit!(b, bitcast(bits::double(from), pairs))
        };
    }
    results.push(x);
}

/// `G_PTR_ADD`, as an addition of integers.
pub fn add_to_pointers(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [pointers, offsets]) = operands(b, inst);
    results.push(emit!(b, inttoptr(ty, add(to_bits(pointers), offsets))));
}

/// A reduction of integers, which folds the upper half of the lanes onto the lower while their number is even.
pub fn reduce_by_halves(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (opcode, [mut x]) = operands(b, inst);
    let Some(step) = opcode.declaration().reduces else {
        b.fail(Error::invalid(format!("`reduce_by_halves` cannot compute {opcode}, which declares no `reduces`")));
        return;
    };
    while b.ty(x).lanes().is_multiple_of(2) && b.ty(x).lanes() > 2 {
        let half = b.ty(x).lanes() / 2;
        let halves = [0, half].map(|start| shuffle(b, x, x, half, |lane| start + lane));
        x = b.build_from(step, b.ty(halves[0]), &halves);
    }
    results.push(super::vector::reduce(b, step, None, x));
}

/// The register's worth of `vector` that has the given number.
fn chunk(b: &mut Builder, vector: Value, number: u32) -> Value {
    let ty = b.ty(vector).element().vector(REGISTER / b.ty(vector).bits());
    if ty == b.ty(vector) { vector } else { b.extract_subvector(ty, vector, number * ty.lanes()) }
}

/// `G_SIGN_BITS`, one register at a time.
pub fn sign_bits_in_chunks(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [x]) = operands(b, inst);
    let lanes = b.ty(x).lanes();
    let each = REGISTER / b.ty(x).bits();
    let all = (0..lanes.div_ceil(each)).fold(b.int(ty, 0), |all, number| {
        emit!(b, or(all, shl(resize(ty, sign_bits(Type::I32, self::chunk(x, number)), false), number * each)))
    });
    results.push(emit!(b, and(all, bits::low(ty, lanes))));
}

/// `G_SHUFFLE_VECTOR`, as shuffles of two registers.
pub fn shuffle_in_chunks(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (x, y, mask) = G_SHUFFLE_VECTOR::operands(b.function(), inst, false);
    let lanes = b.ty(x).lanes();
    let each = REGISTER / ty.bits();
    let source = |&lane| {
        let lane = u32::try_from(i64::read(lane)).ok().filter(|&lane| lane < 2 * lanes)?;
        let vector = [x, y];
        Some(((vector[(lane / lanes) as usize], lane % lanes / each), (lane % lanes % each) as i32))
    };
    let (sources, mut chunks): (Vec<_>, _) = (mask.of(b.function()).iter().map(source).collect(), Vec::new());
    for wanted in sources.chunks(each as usize) {
        // `order` says where each lane that is gathered so far lies in `gathered`.
        let mut gathered = None;
        let mut order = vec![-1; each as usize];
        let mut seen = Vec::new();
        for &(key, _) in wanted.iter().flatten() {
            if seen.contains(&key) {
                continue;
            }
            let register = chunk(b, key.0, key.1);
            let offset = if seen.is_empty() { 0 } else { each as i32 };
            if let Some((first, second)) = gathered.filter(|_| seen.len() > 1) {
                gathered = Some((b.shuffle_vector(first, second, &order), register));
                for (lane, own) in (0..).zip(&mut order).filter(|own| *own.1 >= 0) {
                    *own = lane;
                }
            }
            gathered = Some((gathered.map_or(register, |own| own.0), register));
            for (own, (_, lane)) in
                order.iter_mut().zip(wanted).filter_map(|(own, wanted)| Some((own, wanted.filter(|it| it.0 == key)?)))
            {
                *own = offset + lane;
            }
            seen.push(key);
        }
        chunks.push(match gathered {
            Some((first, second)) => b.shuffle_vector(first, second, &order),
            None => b.undefined(ty.element().vector(each)),
        });
    }
    results.push(if ty.lanes() == each { chunks[0] } else { b.build_from(G_CONCAT_VECTORS, ty, &chunks) });
}

/// Whether a `G_INSERT_VECTOR_ELT` has a known lane, and a vector that is not known lane by lane.
pub fn inserts_into_register(query: &Query) -> bool {
    let function = query.function();
    let (vector, _, index) = G_INSERT_VECTOR_ELT::operands(function, query.inst(), false);
    let is_built = function.definition(vector).is_some_and(|inst| function.opcode(inst) == G_BUILD_VECTOR);
    let is_whole = query.bank(function.ty(vector)).is_some() && function.ty(vector).bits() >= 32;
    is_whole && !is_built && function.floating(vector).is_none() && function.count_constant(index).is_some()
}

/// Such an insertion, as a shuffle.
pub fn insert_by_shuffle(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (_, [vector, new, index]) = operands(b, inst);
    let mut lanes = vec![b.undefined(ty.element()); ty.lanes() as usize];
    let index = b.function().count_constant(index);
    lanes[0] = new;
    let single = b.build_vector(&lanes);
    results.push(shuffle(b, vector, single, ty.lanes(), |lane| if Some(lane) == index { ty.lanes() } else { lane }));
}
