//! `G_IS_FPCLASS` with all 1024 masks, on the first, a middle and the last encoding of each class.

use crate::environment::Environment;
use crate::probes::{self, Probe};
use gisel::interpret::Datum;
use gisel::*;

/// Encodings, each with the number of its class's bit.
fn encodings(ty: Type) -> Vec<(u64, u32)> {
    let normal = 1u64 << ty.format().exponent_shift();
    let sign = 1u64 << (ty.bits() - 1);
    let infinity = sign - normal;
    let quiet = sign - normal / 2;
    // From zero to the quiet NaNs: the bounds, and the classes with either sign.
    let bounds = [0, 1, normal, infinity, infinity + 1, quiet, sign];
    let classes = [[6, 5], [7, 4], [8, 3], [9, 2], [0, 0], [1, 1]];
    let mut all = Vec::new();
    for (range, [positive, negative]) in bounds.windows(2).zip(classes) {
        let inside =
            [range[0], range[0].midpoint(range[1]), range[1] - 1, range[0].next_multiple_of(1 << 32), range[0] + 1];
        let inside = inside.into_iter().filter(|&bits| bits < range[1]);
        all.extend(inside.flat_map(|bits| [(bits, positive), (bits | sign, negative)]));
    }
    all
}

/// Each result has a bit for each of 32 masks.
fn probe(ty: Type, masks: &[u16]) -> Probe {
    let own = encodings(ty.element());
    let sample = |at: usize| {
        let lane = |all: BigUint, lane: usize| all << ty.bits() | BigUint::from(own[(at + lane) % own.len()].0);
        vec![(0..ty.lanes() as usize).rfold(BigUint::ZERO, lane)]
    };
    Probe::new(&[ty], (0..own.len()).map(sample).collect(), |b, x| {
        let word = ty.with_element(Type::I32);
        let pack = |masks: &[u16]| {
            masks.iter().rfold(b.int(word, 0), |all, &mask| {
                emit!(b, or(shl(all, 1), zext(word, is_fpclass(x[0], FpClass::from_bits_retain(mask)))))
            })
        };
        masks.chunks(32).map(pack).collect()
    })
}

/// Gives the listing.
fn check(environment: Environment, ty: Type) -> String {
    let (all, some): (Vec<u16>, _) = ((0..1024).collect(), vec![3, 516, 504, 264, 1020, 1, 144, 96, 60, 777]);
    let probes = [probe(ty, &all), probe(ty.vector(3), &some)];
    let own = encodings(ty);
    let binary = probes::compile(environment, &probes);
    for ((results, masks), lanes) in probes::run(&binary, &probes).into_iter().zip([all, some]).zip([1, 3]) {
        for (at, found) in results.into_iter().enumerate() {
            let word = |masks: &[u16], lane: usize| {
                let class = own[(at + lane) % own.len()].1;
                Some(masks.iter().rfold(0, |all, &mask| all << 1 | u32::from(mask >> class & 1)).into())
            };
            let expected: Vec<Datum> =
                masks.chunks(32).map(|masks| Datum((0..lanes).map(|lane| word(masks, lane)).collect())).collect();
            assert_eq!(found, expected, "{ty} {:#x} in {lanes} lanes", own[at].0);
        }
    }
    binary.listing()
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn every_mask_is_exact_on_vulkan_with_no_64_bit_integers() {
    for ty in [Type::F16, Type::F32, Type::F64] {
        let listing = check(Environment::Vulkan, ty);
        assert!(!listing.contains("Int64") && listing.contains("OpIsNan") && listing.contains("OpIsInf"), "{ty}");
    }
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn every_mask_is_exact_on_opencl() {
    for ty in [Type::F16, Type::F32, Type::F64] {
        assert!(check(Environment::OpenCl, ty).contains("OpIsNormal") == (ty != Type::F16), "{ty}");
    }
}
