//! Every opcode that computes, on the types of shaders and on awkward ones, against the interpreter.

use crate::instance::{self, Form, Instance, STRIDE};
use crate::kernel::Kernel;
use crate::{cases, samples, validate};
use gisel::dsl::Properties;
use gisel::generic::*;
use gisel::interpret::{Datum, Interpreter, Status};
use gisel::*;
use gisel_shader::opcodes::*;
use std::collections::BTreeSet;

const SAMPLES: usize = 48;
const INSTANCES_IN_A_SHADER: usize = 250;
/// The room for the operands of one instance, and for its results.
const SLOT: usize = 8 * STRIDE;

fn opcodes() -> impl Iterator<Item = Opcode> {
    let computes = |opcode: &Opcode| {
        let special = Properties::FLOATING | Properties::TERMINATOR | Properties::OPAQUE;
        let touches_memory = opcode.is(Properties::READS | Properties::WRITES);
        !opcode.is(special) && *opcode != G_PHI && (!touches_memory || [G_MEMCPY, G_MEMMOVE, G_MEMSET].contains(opcode))
    };
    all().chain(MATH.iter().copied()).filter(computes)
}

/// An instance in one form, with operands on which it is defined and the results that they give.
struct Trial {
    instance: Instance,
    form: Form,
    samples: Vec<Vec<BigUint>>,
    expected: Vec<Vec<Datum>>,
}

impl Trial {
    fn new(instance: Instance, random: &mut fastrand::Rng) -> Option<Trial> {
        let types = instance.parameters();
        let module = instance.module().unwrap();
        let mut samples = samples::samples(&types, SAMPLES, random);
        let form = [Form::Loads, Form::Loads, Form::Phis, Form::Constant(0)][random.usize(..4)];
        if form == Form::Constant(0) {
            let constant = samples[random.usize(..samples.len())].last()?.clone();
            for sample in samples.iter_mut() {
                sample.last_mut().unwrap().clone_from(&constant);
            }
        }
        let mut interpreter = Interpreter::new(&module);
        let evaluate = |sample: Vec<BigUint>| {
            let operands: Vec<Datum> =
                types.iter().zip(&sample).map(|(&ty, bits)| Datum::new(ty, bits.clone())).collect();
            interpreter.status = Status::OK;
            let results = interpreter.call("plain", &operands).ok()?;
            let is_open =
                [G_LRINT, G_LROUND].contains(&instance.opcode) && interpreter.status.contains(Status::INVALID_OP);
            (!is_open).then_some((sample, results))
        };
        let (samples, expected): (Vec<_>, _) = samples.into_iter().filter_map(evaluate).unzip();
        (!samples.is_empty()).then_some(Trial { instance, form, samples, expected })
    }

    /// The first sample whose results in `output` are wrong.
    fn fault<'a>(&self, output: impl Iterator<Item = &'a [u8]>) -> Option<String> {
        let returns = self.instance.returns();
        self.samples.iter().zip(&self.expected).zip(output).find_map(|((sample, expected), slots)| {
            let datum =
                |(&ty, slot): (&Type, &[u8])| Datum::new(ty, BigUint::from_bytes_le(&slot[..ty.bytes() as usize]));
            let found: Vec<Datum> = returns.iter().zip(slots.chunks(STRIDE)).map(datum).collect();
            let agrees = returns.iter().zip(expected).zip(&found).all(|((ty, expected), found)| {
                let mut lanes = expected.0.iter().zip(found.0.iter().flatten());
                lanes.all(|(x, y)| x.as_ref().is_none_or(|x| x == y || self.is_allowed(ty.element(), x, y)))
            });
            let Trial { instance, form, .. } = self;
            (!agrees).then(|| format!("{instance:?} {form:?} of {sample:x?} is {found:x?}, not {expected:x?}"))
        })
    }

    /// Whether DXIL may give `found` where the interpreter has `expected`.
    fn is_allowed(&self, ty: Type, expected: &BigUint, found: &BigUint) -> bool {
        let opcode = self.instance.opcode;
        let first = self.instance.parameters()[0];
        if !ty.is_float() {
            return opcode == G_ANYEXT && (expected ^ found).trailing_zeros() >= Some(first.bits().into());
        }
        let overload = crate::cpu::Overload { is_float: true, bits: ty.bits() };
        let number = |bits: &BigUint| {
            overload.float(bits.iter_u64_digits().next().unwrap_or(0) << (64 - ty.bits()) >> (64 - ty.bits()))
        };
        let x = number(expected);
        let y = number(found);
        let distance = expected.max(found) - expected.min(found);
        let is_one_of = |opcodes: &[Opcode]| opcodes.contains(&opcode);
        let ulps: u32 = match ty.bits() {
            _ if x.is_nan() && y.is_nan() => return !is_one_of(&[G_FNEG, G_FABS, G_FCOPYSIGN, G_BITCAST, G_SELECT]),
            // `FMin` and `FMax` may take either zero.
            _ if x == y => {
                return is_one_of(&[G_FMINNUM, G_FMAXNUM, G_FCLAMP, G_SATURATE, G_VECREDUCE_FMIN, G_VECREDUCE_FMAX]);
            }
            // These scale the operand of `Exp`, and the rounding of that grows with it.
            32 if is_one_of(&[G_FEXP, G_FEXP10]) => 128,
            _ if is_one_of(&[G_RSQRT, G_NORMALIZE, G_ASINH, G_ACOSH, G_ATANH])
                || opcode.is(Properties::APPROXIMATE) =>
            {
                4
            }
            _ => 0,
        };
        distance <= ulps.into()
    }
}

fn kernel(trials: &[Trial]) -> Kernel {
    let mut module = Module::new();
    let plain = module.declare("plain");
    let define = |(at, trial): (usize, &Trial)| {
        module.define(at.to_string(), trial.instance.wrapper(trial.form, plain, &trial.samples)).unwrap()
    };
    let wrappers: Vec<SymbolId> = trials.iter().enumerate().map(define).collect();
    Kernel::new(module, [SLOT * trials.len(); 2], |b, from, to| {
        for (at, wrapper) in (0..).step_by(SLOT).zip(wrappers) {
            let arguments = [from, to].map(|record| b.offset(record, at));
            emit!(b, call(address_of(wrapper), &arguments, &[]));
        }
    })
}

/// Runs every instance of `opcodes` on `types`. No shader may have a type of `absent`.
fn check(opcodes: impl Iterator<Item = Opcode>, types: &[Type], model: u32, absent: &[&str]) {
    let mut random = fastrand::Rng::with_seed(model.into());
    let mut faults = Vec::new();
    let fits = |own: &Instance| own.inputs.len().max(own.results.len()) <= SLOT / STRIDE;
    let has_no_sign = |own: &Instance| own.opcode == G_SIGN && own.results[0].bits() == 1;
    let instances = opcodes.flat_map(|opcode| instance::instances(opcode, types)).filter(|own| !has_no_sign(own));
    let mut trials = Vec::new();
    let mut skipped = BTreeSet::new();
    for instance in instances {
        let opcode = instance.opcode;
        let Some(trial) = fits(&instance).then(|| Trial::new(instance, &mut random)).flatten() else {
            skipped.insert(opcode.name());
            continue;
        };
        match kernel(std::slice::from_ref(&trial)).compile(model, false) {
            Ok(_) => trials.push(trial),
            Err(error) => faults.push(format!("{:?}: {error}", trial.instance)),
        }
    }
    if !skipped.is_empty() {
        cases::report_skip(&format!("the instances of {skipped:?} that have too many operands or no defined sample"));
    }
    assert!(trials.len() > 10);
    for (number, trials) in trials.chunks(INSTANCES_IN_A_SHADER).enumerate() {
        let kernel = kernel(trials);
        let record = SLOT * trials.len();
        let disassembly = validate(&kernel.compile(model, number % 2 == 1).unwrap().to_container());
        let unwanted = crate::dxc::instructions(&disassembly).find(|line| absent.iter().any(|ty| line.contains(ty)));
        faults.extend(unwanted.map(|line| format!("a shader from {:?} on has {line}", trials[0].instance)));
        let mut input = vec![0; SAMPLES * record];
        for (at, slots) in input.chunks_mut(SLOT).enumerate() {
            let samples = &trials[at % trials.len()].samples;
            for (slot, operand) in slots.chunks_mut(STRIDE).zip(&samples[at / trials.len() % samples.len()]) {
                for (to, byte) in slot.iter_mut().zip(operand.to_bytes_le()) {
                    *to = byte;
                }
            }
        }
        let output = kernel.run(&disassembly, input);
        let slots = |at| output.chunks(SLOT).skip(at).step_by(trials.len());
        faults.extend(trials.iter().enumerate().filter_map(|(at, trial)| trial.fault(slots(at))));
    }
    assert!(faults.is_empty(), "{} of {} fail:\n{}", faults.len(), trials.len(), faults.join("\n"));
    println!("{} instances agree", trials.len());
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn opcodes_of_words_and_doubles_need_no_optional_integer() {
    let integers = [1, 8, 16, 25, 32].map(Type::int);
    let floats = [Type::F32, Type::F64];
    let vectors = [Type::I1.vector(3), Type::I8.vector(4), Type::I32.vector(3), Type::F32.vector(3)];
    let has_half = [G_DOT2ADD, G_MEMCPY, G_MEMMOVE, G_MEMSET];
    let types = [&integers[..], &floats, &vectors].concat();
    check(opcodes().filter(|opcode| !has_half.contains(opcode)), &types, 0, &["i64 ", "i16 ", "half "]);
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn opcodes_of_short_and_wide_types_agree_with_the_interpreter() {
    let integers = [16, 32, 35, 64, 128].map(Type::int);
    let floats = [Type::F16, Type::F32, Type::F64];
    let vectors = [Type::I16.vector(2), Type::I64.vector(2), Type::F16.vector(2), Type::F64.vector(2)];
    check(opcodes(), &[&integers[..], &floats, &vectors].concat(), 6, &[]);
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn moving_the_bits_of_wide_integers_takes_only_words() {
    let opcodes = [G_AND, G_XOR, G_SHL, G_LSHR, G_ASHR, G_ICMP, G_SELECT, G_TRUNC, G_ZEXT, G_SEXT, G_BITCAST];
    let types = [[8, 32, 35, 59, 64].map(Type::int), [Type::F64, Type::I32.vector(2), Type::I1, Type::F32, Type::I128]];
    check(opcodes.into_iter(), types.as_flattened(), 3, &["i64 "]);
    check([G_ADD, G_SUB, G_MUL].into_iter(), &[33, 34, 48, 63].map(Type::int), 0, &["i64 "]);
}
