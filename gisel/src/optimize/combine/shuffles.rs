//! Broadcasts, and the shuffles that are cheaper in two rounds.

use super::Combiner;
use super::idioms::{has, ty};
use crate::dsl::{Field, Rest};
use crate::generic::*;
use crate::lower::simd;
use crate::{Function, Type, Value, emit};

opcodes_derive::combine! {
    pub(super) static RULES;

    r @ (G_SHUFFLE_VECTOR (G_INSERT_VECTOR_ELT _ x (const 0)) _ mask) if has(G_SPLAT_VECTOR, ty(r)) && is_first(mask) =>
        splat_vector(ty(r), x);
    r @ (G_SHUFFLE_VECTOR (G_BUILD_VECTOR lanes) _ mask) if has(G_SPLAT_VECTOR, ty(r)) && is_first(mask) =>
        splat_vector(ty(r), self::first(lanes));
    r @ (G_SHUFFLE_VECTOR x _ mask) if has(G_SPLAT_VECTOR, ty(r)) && ty(x).lanes() == 1 && is_first(mask) =>
        splat_vector(ty(r), lane(x, 0));
    r @ (G_BUILD_VECTOR lanes) if has(G_SPLAT_VECTOR, ty(r)) && is_repeated(r) =>
        splat_vector(ty(r), self::first(lanes));

    r @ (G_SHUFFLE_VECTOR x y mask) if fills_register(ty(r), 4) && interleaves_four(ty(x), mask) =>
        self::interleave(x, y);
    r @ (G_SHUFFLE_VECTOR x _ mask) if fills_register(ty(r), 1) && takes_fourths(ty(x), mask) => self::fourths(x, mask);
    r @ (G_ADD (G_SHUFFLE_VECTOR x _ one) (G_SHUFFLE_VECTOR y _ other))
        if x == y && ty(r).bits() <= 16 && fills_register(ty(r), 1) && take_neighbours(ty(x), one, other) =>
        self::neighbour_sums(x);

    // LLVM takes a part of a vector through an integer of that size.
    r @ (G_BITCAST (G_EXTRACT_VECTOR_ELT whole @ (G_BITCAST x) (const n: u8)))
        if is_part(r, x) && u32::from(n) < ty(whole).lanes() => self::part(x, ty(r), u32::from(n));
}

/// The scalar that is in every lane of `vector`, if that is built from one.
pub(super) fn repeated(function: &Function, vector: Value) -> Option<Value> {
    let inst = function.definition(vector).filter(|&inst| function.opcode(inst) == G_BUILD_VECTOR)?;
    let (first, others) = function.operands(inst).split_first()?;
    first.value().filter(|&own| function.floating(own).is_none() && others.iter().all(|other| other == first))
}

fn is_repeated(c: &Combiner, vector: Value) -> bool {
    repeated(c.function, vector).is_some()
}

fn first(c: &Combiner, lanes: Rest) -> Value {
    Value::read(lanes.of(c.function)[0])
}

fn is_first(c: &Combiner, mask: Rest) -> bool {
    mask.of(c.function).iter().all(|&lane| i64::read(lane) <= 0)
}

/// Whether `ty` has more than a few lanes, in at least `count` registers.
fn fills_register(c: &Combiner, ty: Type, count: u32) -> bool {
    has(c, G_SPLAT_VECTOR, ty) && ty.lanes() >= 4 && ty.total_bits() >= count * simd::REGISTER
}

fn follows(c: &Combiner, mask: Rest, lanes: u32, source: impl Fn(u32) -> u32) -> bool {
    mask.of(c.function).iter().map(|&lane| i64::read(lane)).eq((0..lanes).map(|at| source(at).into()))
}

/// Whether `mask` takes a lane from each half of two vectors of type `from` in turn.
fn interleaves_four(c: &Combiner, from: Type, mask: Rest) -> bool {
    let each = from.lanes() / 2;
    each >= 2 && from.lanes() == 2 * each && follows(c, mask, 4 * each, |at| at / 4 + at % 4 * each)
}

/// That shuffle, as two that interleave two vectors.
fn interleave(c: &mut Combiner, x: Value, y: Value) -> Value {
    let (ty, lanes) = (c.ty(x), c.ty(x).lanes());
    let has_registers = |bits| c.has_packed(G_ADD, ty.as_int(), bits);
    if ty.total_bits().is_multiple_of(4 * simd::REGISTER) && has_registers(256) && !has_registers(512) {
        return interleave_in_parts(c, x, y);
    }
    let turns =
        |start: u32, count: u32| (0..count).map(|at| (start + at / 2 + at % 2 * lanes) as i32).collect::<Vec<_>>();
    let [even, odd] = [0, lanes / 2].map(|start| c.shuffle_vector(x, y, &turns(start, lanes)));
    c.shuffle_vector(even, odd, &turns(0, 2 * lanes))
}

/// The same where registers are long, and quickest within each 128 bits. Those parts only move at the end.
fn interleave_in_parts(c: &mut Combiner, x: Value, y: Value) -> Value {
    let (lanes, part) = (c.ty(x).lanes(), simd::REGISTER / c.ty(x).bits());
    let each = lanes / 2;
    // The low halves of the parts of two vectors in turn, and then the high halves.
    let turns = |first: u32, second: u32| {
        let source = move |at: u32| at % each / part * part + at / each * part / 2 + at % part / 2;
        (0..lanes).map(move |at| (source(at) + if at % 2 == 0 { first } else { second }) as i32).collect::<Vec<_>>()
    };
    let [even, odd] = [0, each].map(|start| c.shuffle_vector(x, y, &turns(start, lanes + start)));
    let [low, high] = [0, each].map(|start| c.shuffle_vector(even, odd, &turns(start, lanes + start)));
    let order = (0..2 * lanes).map(|at| (at / part % 4 * each + at / part / 4 * part + at % part) as i32);
    c.shuffle_vector(low, high, &order.collect::<Vec<_>>())
}

/// Whether one mask takes the even lanes of a vector of type `from`, and the other the odd ones.
fn take_neighbours(c: &Combiner, from: Type, one: Rest, other: Rest) -> bool {
    let takes = |mask, start: u32| follows(c, mask, from.lanes() / 2, |at| 2 * at + start);
    from.lanes().is_multiple_of(2) && (takes(one, 0) && takes(other, 1) || takes(one, 1) && takes(other, 0))
}

/// Their sums, which are made in place, so that only one shuffle is left.
fn neighbour_sums(c: &mut Combiner, x: Value) -> Value {
    let ty = c.ty(x);
    let pairs = Type::int(2 * ty.bits()).vector(ty.lanes() / 2);
    if has(c, G_PAIR_DOT, pairs) {
        let ones = 1i64 << ty.bits() | 1;
        return emit!(c, trunc(pairs.with_element(ty.element()), pair_dot(bitcast(pairs, x), ones)));
    }
    let sums = emit!(c, add(x, bitcast(ty, shl(bitcast(pairs, x), ty.bits()))));
    c.shuffle_vector(sums, sums, &(0..pairs.lanes() as i32).map(|at| 2 * at + 1).collect::<Vec<_>>())
}

fn start(c: &Combiner, mask: Rest) -> u32 {
    i64::read(mask.of(c.function)[0]) as u32 % 4
}

/// Whether `mask` takes every fourth lane of a vector of type `from`.
fn takes_fourths(c: &Combiner, from: Type, mask: Rest) -> bool {
    from.lanes().is_multiple_of(4) && follows(c, mask, from.lanes() / 4, |at| 4 * at + start(c, mask))
}

/// That shuffle, as two that take every other lane. Its fellows share the first.
fn fourths(c: &mut Combiner, x: Value, mask: Rest) -> Value {
    let start = start(c, mask);
    [start % 2, start / 2].into_iter().fold(x, |x, start| {
        let mask: Vec<i32> = (0..c.ty(x).lanes() / 2).map(|at| (2 * at + start) as i32).collect();
        let half = c.shuffle_vector(x, x, &mask);
        simd::reuse(c, half)
    })
}

/// Whether `part` and `whole` are vectors, and `whole` is made of parts of that size.
fn is_part(c: &Combiner, part: Value, whole: Value) -> bool {
    let [part, whole] = [part, whole].map(|own| c.ty(own));
    [part, whole].into_iter().all(|ty| ty.lanes() > 1 && has(c, G_SPLAT_VECTOR, ty))
        && part.total_bits() >= simd::REGISTER
        && whole.total_bits().is_multiple_of(part.total_bits())
}

/// The part of type `ty` that has this `number` in `whole`.
fn part(c: &mut Combiner, whole: Value, ty: Type, number: u32) -> Value {
    let lanes = c.ty(whole).total_bits() / ty.bits();
    let alike = c.reinterpret(ty.element().vector(lanes), whole);
    let mask: Vec<i32> = (0..ty.lanes()).map(|at| (number * ty.lanes() + at) as i32).collect();
    c.shuffle_vector(alike, alike, &mask)
}
