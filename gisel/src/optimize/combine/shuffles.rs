//! Broadcasts, and the shuffles that are cheaper in two rounds.

use super::idioms::{has, ty};
use super::{CombineRules, Combiner};
use crate::dsl::{Field, Rest};
use crate::generic::*;
use crate::lower::simd;
use crate::{Function, Type, Value};

opcodes_derive::combine! {
    pub(super) static RULES;

    r @ (G_SHUFFLE_VECTOR (G_INSERT_VECTOR_ELT _ x (const 0)) _ mask) if has(G_SPLAT_VECTOR, ty(r)) && is_first(mask) =>
        splat_vector(ty(r), x);
    r @ (G_SHUFFLE_VECTOR (G_BUILD_VECTOR lanes) _ mask) if has(G_SPLAT_VECTOR, ty(r)) && is_first(mask) =>
        splat_vector(ty(r), self::first(lanes));
    r @ (G_BUILD_VECTOR lanes) if has(G_SPLAT_VECTOR, ty(r)) && is_repeated(r) =>
        splat_vector(ty(r), self::first(lanes));

    r @ (G_SHUFFLE_VECTOR x y mask) if fills_register(ty(r), 4) && interleaves_four(ty(x), mask) =>
        self::interleave(x, y);
    r @ (G_SHUFFLE_VECTOR x _ mask) if fills_register(ty(r), 1) && takes_fourths(ty(x), mask) => self::fourths(x, mask);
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
    let lanes = c.ty(x).lanes();
    let turns =
        |start: u32, count: u32| (0..count).map(|at| (start + at / 2 + at % 2 * lanes) as i32).collect::<Vec<_>>();
    let [even, odd] = [0, lanes / 2].map(|start| c.shuffle_vector(x, y, &turns(start, lanes)));
    c.shuffle_vector(even, odd, &turns(0, 2 * lanes))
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
