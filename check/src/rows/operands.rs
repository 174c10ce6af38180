//! The immediates and the contents of registers on which a row is run.

use super::sequence::Step;
use super::variants::Variant;
use crate::instance::{Cell, Instance, Role};
use crate::samples;
use fastrand::Rng;
use gisel::dsl::{FieldKind, ImmediateKind};
use gisel::*;

/// A byte is mostly a count, a lane or a mode, so it gets each number up to this one.
const LAST_SMALL: i64 = 33;
/// The random immediates for each unit of effort.
const RANDOM_IMMEDIATES: usize = 4;
/// How many times as often lanes are of a float type of the meaning as of an integer type.
const FLOAT_WEIGHT: usize = 3;

/// `row` with each of its immediates at each of its edges, in a random order. There is at least one.
pub fn steps(row: Opcode, effort: usize, random: &mut Rng) -> Vec<Step> {
    let mut lists = Vec::new();
    for &(_, kind) in row.declaration().operands.fixed {
        if let FieldKind::Immediate(kind) = kind {
            lists.push(immediates(kind, effort, random));
        }
    }
    let step = |at: usize| {
        let immediates = lists.iter().map(|list| list[at % list.len()]).collect();
        Step { opcode: row, immediates, variant: Variant::Plain }
    };
    (0..lists.iter().map(Vec::len).max().unwrap_or(1)).map(step).collect()
}

fn immediates(kind: &ImmediateKind, effort: usize, random: &mut Rng) -> Vec<i64> {
    let mut numbers: Vec<i64> = match *kind {
        ImmediateKind::Range(low, high) => {
            let small = if high <= u8::MAX.into() { 0..=LAST_SMALL } else { -1..=1 };
            let powers = [6, 7, 15, 31, 32].into_iter().flat_map(|at| [(1 << at) - 1, 1 << at, -1 << at, !(1 << at)]);
            let noise = (0..RANDOM_IMMEDIATES * effort).map(|_| random.i64(low..=high));
            small.chain(powers).chain([low, high]).chain(noise).filter(|own| (low..=high).contains(own)).collect()
        }
        ImmediateKind::Names(names) => (0..names.len() as i64).collect(),
        ImmediateKind::OneOf(numbers) => numbers.to_vec(),
        _ => vec![1],
    };
    numbers.sort();
    numbers.dedup();
    random.shuffle(&mut numbers);
    numbers
}

/// The edge values of one type of lane.
struct Lanes {
    ty: Type,
    edges: Vec<BigUint>,
}

impl Lanes {
    fn new(ty: Type, numbers: &[i64], random: &mut Rng) -> Lanes {
        let mut edges = samples::edges(ty, random);
        edges.extend(numbers.iter().filter(|_| ty.is_int()).map(|&number| BigUint::from(number as u64)));
        Lanes { ty, edges }
    }

    /// An edge, or a neighbour of one. A float may have either sign.
    fn pick(&self, random: &mut Rng) -> BigUint {
        let ones = (BigUint::from(1u8) << self.ty.bits()) - 1u8;
        let edge = &self.edges[random.usize(..self.edges.len())];
        let sign = BigUint::from(self.ty.is_float() && random.bool()) << (self.ty.bits() - 1);
        let near = match random.u8(..8) {
            0 if !has_invalid_encodings(self.ty) => edge + 1u8,
            1 if !has_invalid_encodings(self.ty) => edge + &ones,
            _ => edge.clone(),
        };
        (near ^ sign) & ones
    }

    /// The contents of `cell`. If it is `boxed`, it has ones above its first lane.
    fn fill(&self, cell: &Cell, is_boxed: bool, random: &mut Rng) -> BigUint {
        let count = (8 * cell.bytes as u32).div_ceil(self.ty.bits());
        let ones = (BigUint::from(1u8) << self.ty.bits()) - 1u8;
        let lane =
            |at: u32| (if is_boxed && at > 0 { ones.clone() } else { self.pick(random) }) << (at * self.ty.bits());
        (0..count).map(lane).sum()
    }
}

fn has_invalid_encodings(ty: Type) -> bool {
    ty.is_float() && ty.format().stores_leading_bit()
}

/// A register has no type, so it is filled with lanes of the types that the meaning computes in.
fn lane_types(function: &Function) -> Vec<Type> {
    let mut types = vec![Type::I64];
    for result in function.insts(Function::ENTRY).flat_map(|inst| function.results(inst)).filter_map(|own| own.value())
    {
        let ty = function.ty(result).element();
        let is_lane = ty.is_float() || ty.is_int() && (8..=64).contains(&ty.bits());
        if is_lane && !types.contains(&ty) {
            types.extend(std::iter::repeat_n(ty, if ty.is_float() { FLOAT_WEIGHT } else { 1 }));
        }
    }
    types
}

pub fn buffers(instance: &Instance, count: usize, random: &mut Rng) -> Vec<Vec<u8>> {
    let all: Vec<Lanes> =
        lane_types(&instance.function).into_iter().map(|ty| Lanes::new(ty, &instance.numbers, random)).collect();
    let inputs: Vec<&Cell> = instance.cells.iter().filter(|cell| cell.role != Role::Output).collect();
    let buffer = |number: usize| {
        let mut buffer: Vec<u8> = (0..instance.size).map(|_| random.u8(..)).collect();
        let common = &all[random.usize(..all.len())];
        let is_boxed = common.ty.is_float() && random.bool();
        // In every fourth buffer the operands are equal.
        let shared = (number % 4 == 3).then(|| random.fork());
        for cell in &inputs {
            let own = all.iter().find(|lanes| lanes.ty == cell.ty && has_invalid_encodings(cell.ty));
            let other = (random.u8(..8) == 0).then(|| &all[random.usize(..all.len())]);
            let mut source = shared.clone().unwrap_or_else(|| random.fork());
            cell.write(&mut buffer, &own.or(other).unwrap_or(common).fill(cell, is_boxed, &mut source));
        }
        buffer
    };
    (0..if inputs.is_empty() { 1 } else { count }).map(buffer).collect()
}
