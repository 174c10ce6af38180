//! Edge values of each type.

use gisel::{BigUint, Type};

fn bit(at: u32) -> BigUint {
    BigUint::from(1u8) << at
}

fn integers(bits: u32, random: &mut fastrand::Rng) -> Vec<BigUint> {
    let small = [0, 1, 2, 3, 8, 127, 200, bits - 1, bits, bits / 2].map(BigUint::from);
    let top =
        [bit(bits) - 1u8, bit(bits + 1) - 2u8, bit(bits - 1), bit(bits - 1) - 1u8, bit(bits - 1) + 1u8, bit(bits / 2)];
    // These two lie just past a tie of f32 and of bf16, where rounding twice goes wrong.
    let ties = [24, 8].map(|precision| bit(bits.max(2) - 2) + bit(bits.saturating_sub(2 + precision)) + 1u8);
    let noise = [(); 3].map(|()| BigUint::from_bytes_le(&[(); 64].map(|()| random.u8(..))));
    small.into_iter().chain(top).chain(ties).chain(noise).map(|number| number % bit(bits)).collect()
}

fn floats(ty: Type, random: &mut fastrand::Rng) -> Vec<BigUint> {
    let format = ty.format();
    let (bias, places) = (format.bias() as u128, format.precision - 1);
    let (top, half, full) = (2 * bias + 1, 1u128 << (places - 1), (1u128 << places) - 1);
    let mut fields = vec![(0, 0), (0, 1), (0, full), (1, 0), (top - 1, full), (top, 0), (top, half), (top, 1)];
    fields.extend([(bias, 0), (bias, 1), (bias - 1, 0), (bias - 1, full), (bias, half), (bias + 1, half / 2)]);
    fields.extend([7, 15, 31, 63, 64, 127, places.into()].map(|power| ((bias + power).min(top - 1), 0)));
    fields.extend([8, 11, 24].map(|precision| (bias, 1 << places.saturating_sub(precision) | 1)));
    fields.extend([(); 4].map(|()| (bias + random.u128(..12) - 4, random.u128(..=full))));
    let encode = |(at, &(exponent, fraction)): (usize, &(u128, u128))| {
        let leading = u128::from(format.stores_leading_bit() && exponent != 0) << 63;
        let bits = exponent << format.exponent_shift() | leading | fraction;
        [Some(bits), (at % 2 == 0 || at == 5).then_some(bits | 1 << (format.bits - 1))]
    };
    fields.iter().enumerate().flat_map(encode).flatten().map(BigUint::from).collect()
}

/// Lists of operands. For scalars, each edge value of an operand appears, and about `count` combinations do.
pub fn samples(types: &[Type], count: usize, random: &mut fastrand::Rng) -> Vec<Vec<BigUint>> {
    let edges = |ty: &Type| if ty.is_float() { floats(ty.element(), random) } else { integers(ty.bits(), random) };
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
