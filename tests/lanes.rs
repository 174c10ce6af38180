//! Long vectors, whose lanes the legalizer packs into words and changes one part at a time, keep every bit in its
//! place.

#![allow(unsafe_code)]

use gisel::*;
use gisel_x86_64::{Linker, X86_64};

/// Runs the function that `change` builds from the value of type `ty` in memory, and compares what it stores there.
fn check(ty: Type, change: impl Fn(&mut Builder, Value) -> Value, expected: impl Fn(BigUint) -> BigUint) {
    let mut function = Function::new(&[Type::PTR], &[]);
    let b = &mut Builder::new(&mut function);
    let address = b.parameter(0);
    let old = b.load(ty, address, Align::ONE);
    let new = change(b, old);
    b.store(new, address, Align::ONE);
    b.ret(&[]);
    let mut module = Module::new();
    module.define("f", function).unwrap();
    for optimize in [false, true] {
        let jit =
            Linker::new().link(&Compiler::new(&X86_64::new()).optimize(optimize).compile(&module).unwrap()).unwrap();
        let mut random = fastrand::Rng::with_seed(3);
        let mut bytes: Vec<u8> = (0..ty.bytes() + 8).map(|_| random.u8(..)).collect();
        let (before, size) = (bytes.clone(), ty.bytes() as usize);
        // SAFETY: that is its signature, and the buffer holds the value.
        unsafe { jit.function::<extern "C" fn(*mut u8)>("f").unwrap()(bytes.as_mut_ptr()) };
        let old = BigUint::from_bytes_le(&before[..size]) & mask(ty.total_bits());
        assert!(BigUint::from_bytes_le(&bytes[..size]) == expected(old), "{ty} with optimize = {optimize}");
        assert_eq!(bytes[size..], before[size..], "{ty} is stored past its end");
    }
}

fn mask(bits: u32) -> BigUint {
    (BigUint::from(1u8) << bits) - 1u8
}

fn with_lane(ty: Type, all: BigUint, index: u32, lane: BigUint) -> BigUint {
    let shift = index * ty.bits();
    (&all ^ (&all & mask(ty.bits()) << shift)) | lane << shift
}

fn vector(lanes: u32, bits: u32) -> Type {
    Type::int(bits).vector(lanes)
}

#[test]
fn chains_of_insertions_change_their_lanes_alone() {
    let shapes = [(4096, 1), (4096, 4), (999, 17), (131, 127), (70, 200), (3, 9001), (1001, 8), (301, 32), (200, 64)];
    for ty in shapes.map(|(lanes, bits)| vector(lanes, bits)) {
        let moves = || (0..150).map(|at| (at * 61 % ty.lanes(), (at * 37 + 1) % ty.lanes()));
        let change = |b: &mut Builder, old| {
            let step = |all, (to, from): (u32, u32)| {
                emit!(b, insert_vector_elt(all, lane(old, from), int(Type::I32, to.into())))
            };
            moves().fold(old, step)
        };
        let step = |old: &BigUint, all, (to, from)| with_lane(ty, all, to, old >> (from * ty.bits()) & mask(ty.bits()));
        check(ty, change, |old| moves().fold(old.clone(), |all, own| step(&old, all, own)));
    }
}

#[test]
fn a_bitcast_and_a_constant_keep_the_order_of_the_bits() {
    for (lanes, bits) in [(4095, 64), (300, 127), (67, 3), (9, 70), (129, 1), (5, 32)] {
        let (from, to) = (vector(lanes, bits), vector(bits, lanes));
        let pattern = BigUint::from(3u8).pow(from.total_bits() * 5 / 8);
        let change = |b: &mut Builder, old| emit!(b, xor(bitcast(to, old), bits(to, &pattern)));
        check(from, change, |old| old ^ &pattern);
    }
}
