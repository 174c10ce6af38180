//! Class tests, tangents, and the math on f64 that DXIL has no operations for.

use crate::kernel::Kernel;
use crate::{dxc, validate};
use gisel::generic::*;
use gisel::{Builder, FpClass, Opcode, Type, Value, emit};

/// The bit of a mask that stands for the class of `bits`.
fn class_of(ty: Type, bits: u64) -> u32 {
    let format = ty.format();
    let is_negative = bits >> (ty.bits() - 1) != 0;
    let places = format.precision - 1;
    let top = (1 << format.exponent_bits) - 1;
    let rank = match (bits >> places & top, bits & ((1 << places) - 1)) {
        (0, fraction) => u32::from(fraction != 0),
        (exponent, _) if exponent != top => 2,
        (_, 0) => 3,
        (_, fraction) => return (fraction >> (places - 1)) as u32,
    };
    if is_negative { 5 - rank } else { 6 + rank }
}

/// Each sign and each border of the exponent, with every fraction that has one bit set or is a run of low bits.
fn encodings(ty: Type) -> Vec<u64> {
    let places = ty.format().precision - 1;
    let top = (1u64 << ty.format().exponent_bits) - 1;
    let fractions = (0..places).flat_map(|at| [1 << at, (2 << at) - 1]).chain([0]);
    let heads = [0, 1, top / 2, top - 1, top].into_iter().flat_map(|exponent| [exponent, exponent | (top + 1)]);
    heads.flat_map(|head| fractions.clone().map(move |fraction| head << places | fraction)).collect()
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn all_1024_class_masks_are_exact() {
    for (ty, model, optimize) in
        [Type::F16, Type::F32, Type::F64].into_iter().flat_map(|ty| [(ty, 2, false), (ty, 8, true)])
    {
        let kernel = Kernel::mapping(ty, 32, |b, x| {
            let word = |first: u16| {
                (first..first + 32).rfold(b.int(Type::I32, 0), |all, mask| {
                    emit!(b, or(shl(all, 1), zext(Type::I32, is_fpclass(x, FpClass::from_bits_retain(mask)))))
                })
            };
            (0..1024).step_by(32).map(word).collect()
        });
        let disassembly = validate(&kernel.compile(model, optimize).unwrap().to_container());
        let inputs = encodings(ty);
        assert!(!dxc::instructions(&disassembly).any(|line| line.contains("i64") || line.contains("fpext")));
        for (&bits, words) in inputs.iter().zip(kernel.map(&disassembly, &inputs)) {
            let wrong =
                (0..1024).find(|mask| words[mask / 32] >> (mask % 32) & 1 != (*mask as u64) >> class_of(ty, bits) & 1);
            assert_eq!(wrong, None, "{ty} {bits:#x}");
        }
    }
}

fn listing(ty: Type, body: impl FnOnce(&mut Builder, Value) -> Value) -> String {
    Kernel::mapping(ty, 1, |b, x| vec![body(b, x)]).compile(2, false).unwrap().to_string()
}

#[test]
fn four_class_tests_of_a_float_are_one_operation() {
    for (number, mask) in (8..).zip([FpClass::NAN, FpClass::INFINITY, FpClass::FINITE, FpClass::NORMAL]) {
        for (mask, ty) in
            [mask, !mask].into_iter().flat_map(|mask| [Type::F16, Type::F32, Type::F64].map(|ty| (mask, ty)))
        {
            let listing = listing(ty, |b, x| b.is_fpclass(x, mask));
            assert_eq!(listing.contains(&format!("isSpecialFloat.{ty}(i32 {number},")), ty == Type::F32, "{listing}");
        }
    }
}

#[test]
fn a_tangent_is_one_operation_for_each_lane_unless_it_is_a_double() {
    for (lane, lanes) in [Type::F16, Type::F32, Type::F64].into_iter().flat_map(|lane| (1..=4).map(move |n| (lane, n)))
    {
        let listing = listing(if lanes == 1 { lane } else { lane.vector(lanes) }, |b, x| b.ftan(x));
        let count = listing.matches(&format!("@dx.op.unary.{lane}(i32 14,")).count() as u32;
        assert_eq!(count, if lane == Type::F64 { 0 } else { lanes }, "{listing}");
        assert_eq!(listing.contains("float"), lane == Type::F32, "{listing}");
    }
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn doubles_never_go_through_floats() {
    type Row = (Opcode, fn(f64) -> f64);
    let exact: [Row; 6] = [
        (G_FSQRT, f64::sqrt),
        (G_FFLOOR, f64::floor),
        (G_FCEIL, f64::ceil),
        (G_FTRUNC, f64::trunc),
        (G_FROUND, f64::round),
        (G_FROUNDEVEN, f64::round_ties_even),
    ];
    let near: [Row; 9] = [
        (G_FTAN, f64::tan),
        (G_FSIN, f64::sin),
        (G_FCOS, f64::cos),
        (G_FASIN, f64::asin),
        (G_FATAN, f64::atan),
        (G_FTANH, f64::tanh),
        (G_FEXP, f64::exp),
        (G_FLOG, f64::ln),
        (G_FLOG2, f64::log2),
    ];
    let rows = [&exact[..], &near].concat();
    let kernel = Kernel::mapping(Type::F64, rows.len(), |b, x| {
        rows.iter().map(|row| b.build(row.0, [Type::F64], &[x.into()])[0]).collect()
    });
    let disassembly = validate(&kernel.compile(0, true).unwrap().to_container());
    assert!(!dxc::instructions(&disassembly).any(|line| line.contains("float") || line.contains("i64")));

    let mut random = fastrand::Rng::with_seed(5);
    let mut number = |at| match at % 3 {
        0 => f64::from_bits(random.u64(..)),
        1 => f64::from(random.i32(-9999..9999)) / 2.0,
        _ => (random.f64() - 0.5) * 2f64.powi(random.i32(-8..22)),
    };
    let inputs: Vec<u64> = (0..6000).map(|at| number(at).to_bits()).chain(encodings(Type::F64)).collect();
    for (&bits, results) in inputs.iter().zip(kernel.map(&disassembly, &inputs)) {
        for (at, (&(opcode, reference), found)) in rows.iter().zip(results).enumerate() {
            let x = f64::from_bits(bits);
            let y = f64::from_bits(found);
            let is_near = found.abs_diff(reference(x).to_bits()) <= if at < exact.len() { 0 } else { 4 };
            assert!(is_near || y.is_nan() && reference(x).is_nan(), "{opcode} of {x:e} is {y:e}");
        }
    }
}
