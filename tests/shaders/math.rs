//! The math family on f64, as the drivers compute it. Vulkan runs gisel's expansions, and OpenCL its own library.
//!
//! The reference is glibc's function on the 80-bit format, which gisel's x86-64 code calls.

use crate::environment::Environment;
use crate::probes::{self, Probe};
use gisel::generic::*;
use gisel::*;
use gisel_x86_64::{Linker, X86_64};

static OPCODES: [Opcode; 17] = [
    G_FSIN, G_FCOS, G_FTAN, G_FASIN, G_FACOS, G_FATAN, G_FATAN2, G_FSINH, G_FCOSH, G_FTANH, G_FPOW, G_FEXP, G_FEXP2,
    G_FEXP10, G_FLOG, G_FLOG2, G_FLOG10,
];

/// Each pair of special values, and then numbers of every size, near 1, and near the multiples of π/2.
fn samples() -> Vec<[f64; 2]> {
    let special =
        [0.0, 5e-324, f64::MIN_POSITIVE, 0.5, 1.0, 2.0, 3.0, 710.0, 1048576.0, f64::MAX, f64::INFINITY, f64::NAN];
    let special = || special.into_iter().flat_map(|x| [x, -x]);
    let mut random = fastrand::Rng::with_seed(5);
    let mut number = move || {
        let fraction = 1.0 + random.f64();
        let sign = if random.bool() { 1.0 } else { -1.0 };
        sign * match random.u8(..6) {
            0 => fraction * f64::from(random.i32(-1074..1024)).exp2(),
            1 => 1.0 + (fraction - 1.5) * 2f64.powi(-random.i32(0..53)),
            2 => f64::from(random.u32(..660_000)) * std::f64::consts::FRAC_PI_2,
            _ => fraction * 2f64.powi(random.i32(-6..10)),
        }
    };
    let pairs = special().flat_map(|x| special().map(move |y| [x, y])).chain((0..10_000).map(|_| [number(), number()]));
    pairs.collect()
}

fn apply(b: &mut Builder, opcode: Opcode, operands: &[Value]) -> Value {
    let operands: Vec<Operand> = operands[..opcode.operand_count()].iter().map(|&x| x.into()).collect();
    b.build(opcode, [b.ty(operands[0].value().unwrap())], &operands)[0]
}

/// The greatest error of `found`, in units of the last place. A special result must be exact.
#[allow(unsafe_code)]
fn worst_error(opcode: Opcode, samples: &[[f64; 2]], found: &[f64]) -> f64 {
    let mut module = Module::new();
    for name in ["nearest", "error"] {
        let probe = Probe::new(&[Type::F64; 4], Vec::new(), |b, x| {
            let wide: Vec<Value> = x.iter().map(|&x| b.fpext(Type::F80, x)).collect();
            let exact = apply(b, opcode, &wide);
            vec![emit!(
                b,
                fptrunc(Type::F64, if name == "error" { fdiv(fsub(wide[2], exact), wide[3]) } else { exact })
            )]
        });
        module.define(name, probe.function).unwrap();
    }
    let jit = Linker::new().link(&Compiler::new(&X86_64::new()).compile(&module).unwrap()).unwrap();
    // SAFETY: both have this signature.
    let [nearest, error] = ["nearest", "error"]
        .map(|name| unsafe { jit.function::<extern "C" fn(f64, f64, f64, f64) -> f64>(name) }.unwrap());
    let measure = |(&[x, y], &found): (&[f64; 2], &f64)| {
        let expected = nearest(x, y, 0.0, 0.0);
        let is_same = found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan();
        let is_special = !expected.is_finite()
            || expected == 0.0 && (x == 0.0 || x.is_infinite() || y.is_infinite() && opcode.operand_count() == 2);
        let place = expected.abs() - expected.abs().next_down();
        let place = if expected.abs() == f64::MAX { place } else { expected.abs().next_up() - expected.abs() };
        let error = if is_special { f64::from(u8::from(!is_same)) * f64::MAX } else { error(x, y, found, place).abs() };
        assert!(!error.is_nan() && error < 1e3, "{opcode} of {x:e} and {y:e} is {found:e}, not {expected:e}");
        error
    };
    samples.iter().zip(found).map(measure).fold(0.0, f64::max)
}

/// Gives the listing, and the greatest error of each opcode.
fn measure(environment: Environment) -> (String, Vec<(Opcode, f64)>) {
    let opcodes = || OPCODES.into_iter();
    let probe = |opcode| {
        let samples = samples().into_iter().map(|x| x.map(|x| x.to_bits().into()).to_vec());
        Probe::new(&[Type::F64; 2], samples.collect(), |b, x| vec![apply(b, opcode, x)])
    };
    let probes: Vec<Probe> = opcodes().map(probe).collect();
    let binary = probes::compile(environment, &probes);
    let errors = opcodes().zip(probes::run(&binary, &probes)).map(|(opcode, results)| {
        let number =
            |result: &Vec<interpret::Datum>| f64::from_bits(result[0].0[0].as_ref().unwrap().try_into().unwrap());
        let error = worst_error(opcode, &samples(), &results.iter().map(number).collect::<Vec<_>>());
        println!("{environment:?} {opcode}: {error:.2} ULP");
        (opcode, error)
    });
    (binary.listing(), errors.collect())
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn f64_expansions_are_within_four_ulp_on_vulkan_and_never_use_f32() {
    let (listing, errors) = measure(Environment::Vulkan);
    assert!(errors.iter().all(|row| row.1 <= 4.0), "{errors:?}");
    for unwanted in ["OpTypeFloat 32", "Int64"] {
        assert!(!listing.contains(unwanted), "{unwanted}");
    }
}

/// The loosest bound that OpenCL gives to any of these is 16.
#[test]
#[ignore = "needs scripts/shader-tools"]
fn f64_functions_are_instructions_on_opencl() {
    let (listing, errors) = measure(Environment::OpenCl);
    assert!(errors.iter().all(|row| row.1 <= 16.0), "{errors:?}");
    assert_eq!(listing.matches("OpExtInst ").count(), errors.len());
}
