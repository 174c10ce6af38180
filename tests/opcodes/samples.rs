//! Operands, from the edge values of each type.

use gisel::{BigUint, Type};

/// Lists of operands. For scalars, each edge value of an operand appears, and about `count` combinations do.
pub fn samples(types: &[Type], count: usize, random: &mut fastrand::Rng) -> Vec<Vec<BigUint>> {
    let edges = |ty: &Type| gisel_check::edges(ty.element(), random);
    let edges: Vec<Vec<BigUint>> = types.iter().map(edges).collect();
    let lanes = types.iter().map(|ty| ty.lanes() as usize).max().unwrap_or(1);
    let combinations = edges.iter().fold(1usize, |all, own| all.saturating_mul(own.len()));
    let sample = |number: usize| {
        let operand = |(ty, edges): (&Type, &Vec<BigUint>)| {
            let mut lane =
                || &edges[if lanes == 1 && number < edges.len() { number } else { random.usize(..edges.len()) }];
            (0..ty.lanes()).fold(BigUint::ZERO, |all, _| all << ty.bits() | lane())
        };
        types.iter().zip(&edges).map(operand).collect()
    };
    (0..if lanes == 1 { count.min(combinations) } else { 2 + 48 / lanes }).map(sample).collect()
}
