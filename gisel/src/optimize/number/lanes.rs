//! Vectors whose lanes are at hand. A front end fills one lane by lane, and promotion takes one apart and rebuilds it.

use crate::dsl::Field;
use crate::generic::{G_BUILD_VECTOR, G_EXTRACT_VECTOR_ELT, G_INSERT_VECTOR_ELT};
use crate::{Builder, Function, Inst, Opcode, Value};

/// The most insertions that are looked through.
const MAX_INSERTIONS: usize = 64;

pub fn concerns(opcode: Opcode) -> bool {
    [G_BUILD_VECTOR, G_EXTRACT_VECTOR_ELT, G_INSERT_VECTOR_ELT].contains(&opcode)
}

/// A simpler value for the result of `inst`, whose opcode this [`concerns`].
pub fn simplify(b: &mut Builder, inst: Inst) -> Option<Value> {
    let (function, opcode) = (&*b.function, b.function.opcode(inst));
    if opcode == G_BUILD_VECTOR {
        source_of_all(function, inst)
    } else if opcode == G_EXTRACT_VECTOR_ELT {
        let (vector, index) = G_EXTRACT_VECTOR_ELT::operands(function, inst, false);
        known_lane(function, vector, position(function, vector, index)?)
    } else {
        let (whole, (_, _, index)) = (function.result(inst), G_INSERT_VECTOR_ELT::operands(function, inst, false));
        let count = function.ty(whole).lanes() as usize;
        let is_last = position(function, whole, index)? + 1 == count && count <= MAX_INSERTIONS;
        let known = (0..count).map(|at| is_last.then(|| known_lane(function, whole, at))?);
        known.collect::<Option<Vec<Value>>>().map(|lanes| b.build_vector(&lanes))
    }
}

/// The lane of `vector` that `index` always names.
fn position(function: &Function, vector: Value, index: Value) -> Option<usize> {
    let number = usize::try_from(function.small_constant(index)?).ok()?;
    (number < function.ty(vector).lanes() as usize).then_some(number)
}

/// The value that the lane `at` of `vector` has been given.
fn known_lane(function: &Function, mut vector: Value, at: usize) -> Option<Value> {
    for _ in 0..=MAX_INSERTIONS {
        let inst = function.definition(vector)?;
        if function.opcode(inst) != G_INSERT_VECTOR_ELT {
            return (function.opcode(inst) == G_BUILD_VECTOR).then(|| Value::read(function.operands(inst)[at]));
        }
        let (before, lane, index) = G_INSERT_VECTOR_ELT::operands(function, inst, false);
        if position(function, vector, index)? == at {
            return Some(lane);
        }
        vector = before;
    }
    None
}

/// The vector whose own lanes `build` puts together in their order.
fn source_of_all(function: &Function, build: Inst) -> Option<Value> {
    let mut sources = function.used_values(build).enumerate().map(|(at, lane)| {
        let inst = function.definition(lane).filter(|&inst| function.opcode(inst) == G_EXTRACT_VECTOR_ELT)?;
        let (vector, index) = G_EXTRACT_VECTOR_ELT::operands(function, inst, false);
        (position(function, vector, index)? == at).then_some(vector)
    });
    let first = sources.next()?.filter(|&vector| function.ty(vector) == function.ty(function.result(build)))?;
    sources.all(|source| source == Some(first)).then_some(first)
}
