//! The expansions that [`legalize`](crate::legalize) names.

pub mod waves;

use crate::opcodes::*;
use gisel::FloatPredicate::{Oeq, Olt};
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::*;
use gisel_shader::opcodes::*;
use std::f64::consts::PI;

const WORDS: Type = Type::I32.vector(2);

/// The first operands of `inst`, which are values. What is built from here on gets its fast-math flags.
fn start<const N: usize>(b: &mut Builder, inst: Inst) -> [Value; N] {
    b.set_flags(b.function().flags(inst) & Flags::FAST);
    std::array::from_fn(|at| Value::read(b.function().operands(inst)[at]))
}

/// The declared meaning. Without the flags, DXIL would call each of its steps precise.
pub fn with_its_flags(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let [] = start(b, inst);
    results.extend(optimize::edit::expand(b, inst).unwrap_or_default());
}

pub fn same(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    results.extend(start::<1>(b, inst));
}

/// No instruction, and zero for a result.
pub fn nothing(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let ty = b.function().results(inst).first().map(|&result| b.ty(Value::read(result)));
    results.extend(ty.map(|ty| b.int(ty, 0)));
}

/// The same instruction with an i32 as its result.
pub fn from_word(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let opcode = b.function().opcode(inst);
    let operands = b.function().operands(inst).to_vec();
    let [word] = b.build(opcode, [Type::I32], &operands);
    results.push(b.resize(ty, word, false));
}

/// From four products of halves, so that it needs no wider type.
pub fn unsigned_high_half(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let half = ty.bits() / 2;
    let low = u32::MAX >> (32 - ty.bits() / 2);
    let [(x0, x1), (y0, y1)] = start(b, inst).map(|x| (b.and(x, low), b.lshr(x, half)));
    let first = emit!(b, imad(x1, y0, lshr(mul(x0, y0), half)));
    let second = emit!(b, imad(x0, y1, and(first, low)));
    results.push(emit!(b, imad(x1, y1, add(lshr(first, half), lshr(second, half)))));
}

pub fn signed_high_half(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let [x, y] = start(b, inst);
    let top = ty.bits() - 1;
    results.push(emit!(b, sub(sub(umulh(x, y), and(ashr(x, top), y)), and(ashr(y, top), x))));
}

pub fn integer_dot(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let [x, y] = start(b, inst).map(|x| b.lanes(x));
    results.push((1..x.len()).fold(b.mul(x[0], y[0]), |sum, at| b.imad(x[at], y[at], sum)));
}

pub fn float_dot(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let lanes: Vec<Operand> = start::<2>(b, inst).into_iter().flat_map(|x| b.lanes(x)).map(Operand::Value).collect();
    results.extend(b.build([G_DOT2, G_DOT3, G_DOT4][ty.lanes() as usize - 2], [ty.element()], &lanes));
}

pub fn split_double(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let [x] = start(b, inst);
    let record = b.words(x);
    results.extend([0, 1].map(|at| b.field(Type::I32, record, at)));
}

pub fn to_words(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let [x] = start(b, inst);
    let made = b.function().definition(x).filter(|&inst| b.function().opcode(inst) == G_AS_DOUBLE);
    let (low, high) = match made {
        Some(inst) => G_AS_DOUBLE::operands(b.function(), inst, false),
        None => b.split_double(Type::I32, x),
    };
    results.push(b.build_vector(&[low, high]));
}

pub fn from_words(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let [x] = start(b, inst);
    results.push(emit!(b, as_double(ty, lane(x, 0), lane(x, 1))));
}

pub fn through_words(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let [x] = start(b, inst);
    results.push(emit!(b, bitcast(ty, bitcast(WORDS, x))));
}

pub fn negate_double(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let [x] = start(b, inst);
    let words = b.bitcast(WORDS, x);
    results.push(emit!(b, as_double(ty, lane(words, 0), xor(lane(words, 1), i32::MIN))));
}

pub fn unpack_halves(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let [x] = start(b, inst);
    let lanes = [x, b.lshr(x, 16)].map(|half| b.half_to_float(Type::F32, half));
    results.push(b.build_vector(&lanes));
}

pub fn pack_halves(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let [x] = start(b, inst);
    results.push(emit!(b, or(float_to_half(lane(x, 0)), shl(float_to_half(lane(x, 1)), 16))));
}

pub fn saturate(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let [x] = start(b, inst);
    results.push(b.saturate(x));
}

/// HLSL's `pow`, which has no result for a negative base except in a square.
pub fn rough_power(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let [x, y] = start(b, inst);
    let two = b.float(ty, 2.0);
    let is_square = b.function().small_constant(y) == b.function().small_constant(two);
    results.push(if is_square { b.fmul(x, x) } else { emit!(b, fexp2(fmul(flog2(x), y))) });
}

/// The angle of the quotient, moved to the right half plane. The origin has the angle zero.
pub fn rough_angle(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let [y, x] = start(b, inst);
    let angle = emit!(b, fatan(fdiv(y, x)));
    let is_below = b.fcmp(Olt, y, 0);
    let turned = emit!(b, select(fcmp(Olt, x, 0), fadd(angle, select(is_below, float(ty, -PI), PI)), angle));
    let upright = emit!(b, select(is_below, float(ty, -PI / 2.0), select(fcmp(Oeq, y, 0), float(ty, 0.0), PI / 2.0)));
    results.push(emit!(b, select(fcmp(Oeq, x, 0), upright, turned)));
}

pub fn ballot(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let [x] = start(b, inst);
    let record = DxilOps::ballot(b, x);
    let words = [0, 1, 2, 3].map(|at| b.field(Type::I32, record, at));
    results.push(b.build_vector(&words));
}

/// Extends a narrow value. Any other becomes the number of its first case, so the edges stay as they are.
pub fn switch_on_word(b: &mut Builder, inst: Inst, ty: Type, _: &mut Vec<Value>) {
    let (value, default, cases) = G_SWITCH::operands(b.function(), inst, false);
    let cases = cases.of(b.function()).chunks(2).map(|case| (Constant::read(case[0]), Block::read(case[1])));
    let cases: Vec<(Constant, Block)> = cases.collect();
    if ty.bits() < 32 {
        let cases: Vec<(i64, Block)> = cases.iter().filter_map(|&(key, to)| Some((key.small()?, to))).collect();
        return emit!(b, switch(sext(Type::I32, value), default, &cases));
    }
    let mut number = b.int(Type::I32, -1);
    let mut numbered = Vec::new();
    for (at, &(key, to)) in cases.iter().enumerate().rev() {
        let key = b.function().bits(ty, key);
        number = emit!(b, select(icmp(IntPredicate::Eq, value, key), int(Type::I32, at as i64), number));
        numbered.push((at as i64, to));
    }
    b.switch(number, default, &numbered);
}
