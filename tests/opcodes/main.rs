//! Runs every opcode in the JIT, at every register type and at awkward ones, and compares with the interpreter.

#![allow(unsafe_code)]

mod instance;
mod samples;

use gisel::dsl::Properties;
use gisel::generic::*;
use gisel::interpret::{Datum, Interpreter, Round, Status};
use gisel::*;
use gisel_x86_64::{Linker, X86_64};
use instance::{Form, Input, Instance, STRIDE};
use rayon::prelude::*;
use std::io::Write;

#[link(name = "m")]
unsafe extern "C" {
    safe fn fesetround(mode: i32) -> i32;
    safe fn feclearexcept(flags: i32) -> i32;
    safe fn fetestexcept(flags: i32) -> i32;
}

const MODES: [(Round, i32); 4] = [
    (Round::NearestTiesToEven, 0),
    (Round::TowardNegative, 0x400),
    (Round::TowardPositive, 0x800),
    (Round::TowardZero, 0xc00),
];
const EXCEPTIONS: [(Status, i32); 5] = [
    (Status::INVALID_OP, 1),
    (Status::DIV_BY_ZERO, 4),
    (Status::OVERFLOW, 8),
    (Status::UNDERFLOW, 16),
    (Status::INEXACT, 32),
];
/// C's `FE_ALL_EXCEPT`.
const ALL_EXCEPTIONS: i32 = 0x3d;

/// The math functions that IEEE 754 does not require to be correctly rounded. `G_FPOWI` multiplies as the interpreter
/// does.
fn is_approximate(opcode: Opcode) -> bool {
    opcode.is(Properties::APPROXIMATE) && opcode != G_FPOWI
}

/// These have no meaning without a program around them. `tests/files/run` has programs for them.
fn needs_program(opcode: Opcode) -> bool {
    let addresses = [G_LOAD_RELATIVE, G_MASKED_GATHER, G_MASKED_SCATTER, G_GATHER, G_SCATTER, G_THREAD_LOCAL];
    let control = [G_PHI, G_ENTRY, G_CALL, G_TRAP, G_UBSANTRAP, G_DEBUGTRAP];
    let stack = [G_DYN_STACKALLOC, G_STACKSAVE, G_STACKRESTORE];
    let traps = [G_TRAP_IF, G_FAULT_START, G_FAULT_END, G_STACK_LIMIT];
    opcode.is(Properties::FLOATING | Properties::TERMINATOR | Properties::OPAQUE | Properties::VARIABLE)
        || addresses.iter().chain(&control).chain(&stack).chain(&traps).any(|&listed| listed == opcode)
}

/// The baseline, and everything that this CPU has.
fn targets() -> [X86_64; 2] {
    let has_fma = is_x86_feature_detected!("fma");
    if !has_fma || !is_x86_feature_detected!("avx2") {
        // This is not captured, as `eprintln!` would be.
        writeln!(std::io::stderr(), "this CPU lacks AVX2 or FMA, so the rules that need them are not run").ok();
    }
    [X86_64::new(), X86_64::host().with_features(if has_fma { "+fma" } else { "" }).unwrap()]
}

fn lane_agrees(instance: &Instance, ty: Type, expected: &BigUint, actual: &BigUint) -> bool {
    if instance.opcode == G_ANYEXT {
        return (expected ^ actual).trailing_zeros().is_none_or(|low| low >= instance.parameters()[0].bits().into());
    }
    let is_atomic_float = instance.opcode == G_ATOMICRMW && !ty.is_float() && instance.returns()[0].is_float();
    let float = if is_atomic_float { instance.returns()[0] } else { ty };
    let computes = instance.may_raise() || is_atomic_float;
    if expected == actual || !float.is_float() || !computes {
        return expected == actual;
    }
    let format = float.format();
    let [expected, actual] = [expected, actual]
        .map(|bits| bits.iter_u64_digits().take(2).rfold(0, |all, word| all << 64 | u128::from(word)));
    let quiet = ((1 << format.exponent_bits) - 1) << format.exponent_shift() | 1 << (format.precision - 2);
    // A power of one involves no arithmetic, which would quiet a NaN.
    let is_nan =
        |bits: u128| (bits | 1 << (format.precision - 2)) & quiet == quiet && bits << (129 - format.precision) != 0;
    expected & actual & quiet == quiet
        || instance.opcode == G_FPOWI && is_nan(expected) && is_nan(actual)
        || is_approximate(instance.opcode) && expected.abs_diff(actual) <= 2
}

/// Checks one instance in every form on each target. Gives the number of results compared.
fn check(instance: &Instance, targets: &[X86_64]) -> Result<usize, String> {
    let parameters = instance.parameters();
    let returns = instance.returns();
    let strict = instance.flags.contains(Flags::STRICT);
    let mut random = fastrand::Rng::with_seed(7);
    let count = if instance.inputs.iter().any(|input| matches!(input, Input::Immediate(_))) { 90 } else { 200 };
    let samples = samples::samples(&parameters, count, &mut random);
    let mut module = instance.module().unwrap();
    let mut expectations = Vec::new();
    let mut interpreter = Interpreter::new(&module);
    for (at, sample) in samples.iter().enumerate() {
        let operands: Vec<Datum> =
            parameters.iter().zip(sample).map(|(&ty, bits)| Datum::new(ty, bits.clone())).collect();
        let modes =
            if strict && !is_approximate(instance.opcode) { vec![MODES[0], MODES[1 + at % 3]] } else { vec![MODES[0]] };
        for (rounding, mode) in modes {
            interpreter.rounding = rounding;
            interpreter.status = Status::OK;
            // An error is undefined behaviour, or a function that the interpreter cannot compute in this format.
            match interpreter.call("plain", &operands) {
                Ok(results) => expectations.push((at, mode, results, interpreter.status)),
                Err(error) if instance.opcode.is(Properties::TOTAL) && error.kind() != ErrorKind::Unsupported => {
                    return Err(format!("{instance:?} is declared `total`, and fails on {sample:?}: {error}"));
                }
                Err(_) => {}
            }
        }
    }

    let constants =
        (0..if parameters.is_empty() { 0 } else { 4 }).map(|_| Form::Constant(random.usize(..samples.len())));
    let forms: Vec<Form> = [Form::Arguments, Form::Loads, Form::Phis].into_iter().chain(constants).collect();
    let plain = module.declare("plain");
    for (number, &form) in forms.iter().enumerate() {
        module.define(number.to_string(), instance.wrapper(form, plain, &samples)).unwrap();
    }
    let mut compared = 0;
    for (level, target) in targets.iter().enumerate() {
        let describe = |problem: String| format!("{instance:?} on target {level}: {problem}");
        let image =
            Compiler::new(target).optimize(level > 0).compile(&module).map_err(|error| describe(error.to_string()))?;
        let jit = Linker::new().link(&image).map_err(|error| describe(error.to_string()))?;
        for (number, &form) in forms.iter().enumerate() {
            // SAFETY: the wrapper has this signature, and stays inside the two buffers.
            let function: extern "C" fn(*const u8, *mut u8) = unsafe { jit.function(number.to_string()) }.unwrap();
            for (at, mode, expected, status) in &expectations {
                let sample = &samples[*at];
                if matches!(form, Form::Constant(own) if samples[own].last() != sample.last()) {
                    continue;
                }
                let (mut input, mut output) = (vec![0u8; STRIDE * sample.len()], vec![0u8; STRIDE * returns.len()]);
                for (slot, bytes) in input.chunks_mut(STRIDE).zip(sample.iter().map(BigUint::to_bytes_le)) {
                    slot[..bytes.len()].copy_from_slice(&bytes);
                }
                fesetround(*mode);
                feclearexcept(ALL_EXCEPTIONS);
                function(input.as_ptr(), output.as_mut_ptr());
                let raised = fetestexcept(ALL_EXCEPTIONS);
                fesetround(0);
                let raised = EXCEPTIONS.iter().filter(|own| raised & own.1 != 0).map(|own| own.0).collect();

                let slots = returns.iter().zip(output.chunks(STRIDE));
                let actual: Vec<Datum> = slots
                    .map(|(&ty, slot)| Datum::new(ty, BigUint::from_bytes_le(&slot[..ty.bytes() as usize])))
                    .collect();
                if !agrees(instance, (expected, *status), (&actual, raised)) {
                    let outcomes = format!("expected {expected:x?} {status:?}, got {actual:x?} {raised:?}");
                    let sample: Vec<String> = sample.iter().map(|bits| format!("{bits:#x}")).collect();
                    return Err(describe(format!("{form:?} of {sample:?} in mode {mode:#x}: {outcomes}")));
                }
                compared += 1;
            }
        }
    }
    Ok(compared)
}

fn agrees(instance: &Instance, (expected, status): (&[Datum], Status), (actual, raised): (&[Datum], Status)) -> bool {
    let opcode = instance.opcode;
    let is_out_of_range =
        status.contains(Status::INVALID_OP) && [G_LRINT, G_LROUND, G_FPTOSI, G_FPTOUI].contains(&opcode);
    let results = instance.returns().into_iter().zip(expected).zip(actual).all(|((ty, expected), actual)| {
        let lane = |(expected, actual): (&Option<BigUint>, &Option<BigUint>)| {
            expected.as_ref().zip(actual.as_ref()).is_none_or(|(a, b)| lane_agrees(instance, ty.element(), a, b))
        };
        expected.0.iter().zip(&actual.0).all(lane)
    });
    let checks_flags = instance.flags.contains(Flags::STRICT) && !is_approximate(opcode) && opcode != G_FPOWI;
    // IEEE 754 leaves open whether a result that rounds up to the least normal number has underflowed.
    let ty = instance.returns().first().copied().unwrap_or(Type::I1);
    let is_least_normal = |bits: &BigUint| {
        let format = ty.format();
        let bits = u128::try_from(bits).unwrap();
        bits << (129 - format.bits) >> (129 - format.bits)
            == 1 << format.exponent_shift() | u128::from(format.stores_leading_bit()) << 63
    };
    // The product inside a `G_FMULADD` may be that result too.
    let is_borderline = opcode == G_FMULADD || ty.is_float() && expected[0].0.iter().flatten().any(is_least_normal);
    let open = if is_borderline { Status::UNDERFLOW } else { Status::OK };
    is_out_of_range || results && (!checks_flags || status | open == raised | open)
}

fn check_all(flags: Flags, opcodes: impl Iterator<Item = Opcode>) {
    let types = instance::types();
    let targets = targets();
    let check_opcode = |opcode: Opcode| {
        // Only the baseline is sure to round `G_FMULADD` twice, as the interpreter does.
        let targets = if opcode == G_FMULADD { &targets[..1] } else { &targets[..] };
        let instances = instance::instances(opcode, &types).into_iter().map(|instance| Instance { flags, ..instance });
        let outcomes: Vec<_> = instances.map(|instance| check(&instance, targets)).collect();
        let mut failures: Vec<String> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).take(2).collect();
        if outcomes.iter().flatten().sum::<usize>() == 0 {
            failures.push(format!("nothing was compared for {opcode}"));
        }
        failures
    };
    let failures: Vec<String> = opcodes.collect::<Vec<_>>().into_par_iter().flat_map(check_opcode).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_opcode_agrees_with_the_interpreter() {
    check_all(Flags::empty(), all().filter(|&opcode| !needs_program(opcode)));
}

#[test]
fn strict_forms_round_and_raise_as_the_interpreter_does() {
    check_all(Flags::STRICT, all().filter(|opcode| opcode.is(Properties::STRICT)));
}

/// Compiles `source`, and gives the opcodes of its reachable instructions and of the constants and addresses they use.
fn compiled_opcodes(source: &[u8]) -> Vec<Opcode> {
    let target = X86_64::new();
    let module = text::parse(source, target.vocabulary()).unwrap();
    Compiler::new(&target).compile(&module).unwrap();
    let mut opcodes = Vec::new();
    for function in module.symbols().filter_map(|(id, _)| module.function(id)) {
        for inst in FlowGraph::new(function).order().iter().flat_map(|&block| function.insts(block)) {
            let floating = function.operands(inst).iter().filter_map(|operand| function.floating(operand.value()?));
            opcodes.extend(floating.chain([inst]).map(|inst| function.opcode(inst)));
        }
    }
    opcodes
}

#[test]
fn the_other_opcodes_have_programs() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/run")).unwrap();
    let compiled: Vec<Opcode> =
        files.flat_map(|file| compiled_opcodes(&std::fs::read(file.unwrap().path()).unwrap())).collect();
    let missing: Vec<Opcode> = all().filter(|opcode| needs_program(*opcode) && !compiled.contains(opcode)).collect();
    assert!(missing.is_empty(), "no program in tests/files/run has {missing:?}");
}

#[test]
fn comments_unused_constants_and_unreachable_blocks_do_not_count() {
    let source = b"function @f -> () {
    bb.0:
        G_ENTRY
        ; G_DEBUGTRAP
        %unused:i32 = G_IMPLICIT_DEF
        G_RETURN
    bb.1:
        G_UNREACHABLE
    }";
    assert_eq!(compiled_opcodes(source), [G_ENTRY, G_RETURN]);
}
