//! Every opcode that computes a value, on native and awkward types, against the interpreter.

#[allow(dead_code, reason = "the x86-64 tests use the rest")]
#[path = "../opcodes/instance.rs"]
mod instance;
#[path = "../opcodes/samples.rs"]
mod samples;

use crate::cases::report_skip;
use crate::environment::{Environment, for_each};
use crate::probes::{self, Probe};
use gisel::dsl::Properties;
use gisel::generic::*;
use gisel::interpret::{Datum, Interpreter, Status};
use gisel::*;
use gisel_shader::opcodes::{G_HALF_TO_FLOAT, G_UNPACK_HALVES};
use instance::Instance;

/// How many instances share a module.
const BATCH: usize = 64;

fn types() -> Vec<Type> {
    let scalars = [1, 8, 16, 25, 32, 35, 64, 128].map(Type::int).into_iter().chain([Type::F16, Type::F32, Type::F64]);
    let vectors = [
        (Type::I1, 3),
        (Type::I8, 3),
        (Type::I32, 3),
        (Type::F32, 3),
        (Type::F64, 3),
        (Type::I16, 2),
        (Type::I32, 8),
        (Type::F32, 8),
    ];
    scalars.chain(vectors.map(|(lane, count)| lane.vector(count))).collect()
}

fn instances() -> Vec<Instance> {
    let unfit =
        Properties::FLOATING | Properties::TERMINATOR | Properties::OPAQUE | Properties::READS | Properties::WRITES;
    let opcodes =
        all().chain(gisel_shader::opcodes::MATH.iter().copied()).filter(|&opcode| !opcode.is(unfit) && opcode != G_PHI);
    let only = std::env::var("ONLY").ok();
    let opcodes =
        opcodes.filter(|opcode| only.as_ref().is_none_or(|names| names.split(',').any(|name| name == opcode.name())));
    let mut all: Vec<Instance> = opcodes.flat_map(|opcode| instance::instances(opcode, &types())).collect();
    all.retain(|instance| [instance.parameters(), instance.returns()].concat().iter().all(|ty| !ty.is_pointer()));
    all
}

/// The value of a float's bits.
fn number(ty: Type, bits: &BigUint) -> f64 {
    let format = ty.format();
    let bits = u64::try_from(bits).unwrap();
    let shift = format.exponent_shift();
    let top = 2 * format.bias() + 1;
    let exponent = (bits >> shift) as i64 & top;
    let fraction = (bits & ((1 << shift) - 1)) as f64 / (1u64 << shift) as f64;
    let magnitude = match exponent {
        _ if exponent == top => {
            if fraction == 0.0 {
                f64::INFINITY
            } else {
                f64::NAN
            }
        }
        0 => fraction * ((1 - format.bias()) as f64).exp2(),
        _ => (1.0 + fraction) * ((exponent - format.bias()) as f64).exp2(),
    };
    if bits >> (format.bits - 1) == 1 { -magnitude } else { magnitude }
}

/// Whether the environment's own function computes it, which has a stated error and leaves extreme operands open.
fn is_approximate(environment: Environment, instance: &Instance) -> bool {
    let opcode = instance.opcode;
    // Vulkan lets these round twice.
    if environment == Environment::Vulkan
        && (opcode == G_FMA || opcode == G_FPTRUNC && instance.parameters()[0].bits() > 2 * instance.results[0].bits())
    {
        return true;
    }
    let is_of_language = gisel_shader::opcodes::MATH.contains(&opcode) && instance.returns()[0].is_float();
    is_of_language || opcode == G_FMULADD || opcode.is(Properties::APPROXIMATE)
}

fn body(module: &Module) -> Function {
    module.function(module.find("plain").unwrap()).unwrap().clone()
}

/// PoCL has no library for halves.
fn runs_on_driver(environment: Environment, instance: &Instance) -> bool {
    let has_half = [instance.parameters(), instance.returns()].concat().iter().any(|ty| ty.element() == Type::F16);
    environment == Environment::Vulkan || !has_half && ![G_HALF_TO_FLOAT, G_UNPACK_HALVES].contains(&instance.opcode)
}

/// The samples on which `instance` is defined, and its results for them.
fn probe(environment: Environment, instance: &Instance) -> (Probe, Vec<Vec<Datum>>) {
    let module = instance.module().unwrap();
    let parameters = instance.parameters();
    let mut random = fastrand::Rng::with_seed(7);
    let mut samples = samples::samples(&parameters, 48, &mut random);
    if is_approximate(environment, instance) {
        for (ty, bits) in samples
            .iter_mut()
            .flat_map(|sample| parameters.iter().zip(sample))
            .filter(|pair| pair.0.is_float() || instance.opcode == G_FPOWI)
        {
            let format = ty.format();
            let shift = ty.format().exponent_shift();
            let moderate = |random: &mut fastrand::Rng| match ty.is_float() {
                true => {
                    random.u64(..2) << (format.bits - 1)
                        | (format.bias() as u64 - random.u64(..3)) << shift
                        | random.u64(..1 << shift)
                }
                false => random.u64(..2),
            };
            *bits =
                (0..ty.lanes()).fold(BigUint::ZERO, |all, _| all << ty.bits() | BigUint::from(moderate(&mut random)));
        }
    }
    let mut interpreter = Interpreter::new(&module);
    let mut expected = Vec::new();
    samples.retain(|sample| {
        let operands: Vec<Datum> =
            parameters.iter().zip(sample).map(|(&ty, bits)| Datum::new(ty, bits.clone())).collect();
        interpreter.status = Status::OK;
        let results = interpreter.call("plain", &operands).ok();
        let is_out_of_range =
            [G_LRINT, G_LROUND].contains(&instance.opcode) && interpreter.status.contains(Status::INVALID_OP);
        let Some(results) = results.filter(|_| !is_out_of_range) else { return false };
        expected.push(results);
        true
    });
    (Probe { function: body(&module), samples }, expected)
}

fn agrees(environment: Environment, instance: &Instance, ty: Type, expected: &BigUint, found: &BigUint) -> bool {
    if instance.opcode == G_ANYEXT {
        return (expected ^ found).trailing_zeros().is_none_or(|low| low >= instance.parameters()[0].bits().into());
    } else if expected == found || !ty.is_float() {
        return expected == found;
    }
    let x = number(ty, expected);
    let y = number(ty, found);
    let tolerance = if ty == Type::F16 {
        2e-2
    } else if ty == Type::F32 {
        5e-4
    } else {
        1e-12
    };
    x.is_nan() && y.is_nan()
        || is_approximate(environment, instance) && (x.is_nan() || (x - y).abs() <= tolerance * x.abs().max(1.0))
}

/// Every instance is compiled and validated. The drivers take minutes for all, so a share of them runs, unless
/// `scripts/shader-suites` asks for more.
fn check(environment: Environment) {
    let every: usize = std::env::var("EVERY").map_or(16, |number| number.parse().unwrap());
    let mut all = instances();
    let plain = |instance: &Instance| Probe { function: body(&instance.module().unwrap()), samples: Vec::new() };
    let name = |batch: &&[Instance]| format!("from {} to {}", batch[0].opcode, batch[batch.len() - 1].opcode);
    for_each(&Vec::from_iter(all.chunks(BATCH)), name, |batch| {
        probes::compile(environment, &Vec::from_iter(batch.iter().map(plain)));
    });

    fastrand::Rng::with_seed(1).shuffle(&mut all);
    let total = all.len();
    all.truncate(total / every);
    let picked = all.len();
    all.retain(|instance| runs_on_driver(environment, instance));
    let supported = all.len();
    all.retain(|instance| !probe(environment, instance).1.is_empty());
    let left_out = [
        (total - picked, "only `EVERY=1` runs them all"),
        (picked - supported, "the driver has no library for halves"),
        (supported - all.len(), "no sample has a defined result"),
    ];
    for (count, reason) in left_out.into_iter().filter(|row| row.0 > 0) {
        report_skip(&format!("the runs of {count} of {total} valid instances, because {reason}"));
    }
    let batches: Vec<&[Instance]> = all.chunks(BATCH).collect();
    for_each(&batches, name, |batch| {
        let (probes, expected): (Vec<Probe>, Vec<_>) =
            batch.iter().map(|instance| probe(environment, instance)).unzip();
        let found = probes::run(&probes::compile(environment, &probes), &probes);
        let mut failures = Vec::new();
        for (at, instance) in batch.iter().enumerate() {
            let is_wrong = |&sample: &usize| {
                let results = instance.returns().into_iter().zip(&expected[at][sample]).zip(&found[at][sample]);
                let mut lanes =
                    results.flat_map(|((ty, x), y)| x.0.iter().zip(&y.0).map(move |(x, y)| (ty.element(), x, y)));
                lanes.any(|(ty, x, y)| {
                    x.as_ref().zip(y.as_ref()).is_some_and(|(x, y)| !agrees(environment, instance, ty, x, y))
                })
            };
            failures.extend((0..expected[at].len()).find(is_wrong).map(|sample| {
                let hex = |data: &[Datum]| {
                    data.iter()
                        .flat_map(|datum| &datum.0)
                        .map(|lane| lane.as_ref().map_or(" poison".into(), |bits| format!(" {bits:x}")))
                        .collect::<String>()
                };
                let operands: String = probes[at].samples[sample].iter().map(|bits| format!(" {bits:x}")).collect();
                let found = hex(&found[at][sample]);
                let expected = hex(&expected[at][sample]);
                format!(
                    "{} {:?} of{operands} is{found}, not{expected}",
                    instance.opcode,
                    (&instance.results, &instance.inputs)
                )
            }));
        }
        assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    });
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn every_opcode_agrees_with_the_interpreter_on_vulkan() {
    check(Environment::Vulkan);
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn every_opcode_agrees_with_the_interpreter_on_opencl() {
    check(Environment::OpenCl);
}
