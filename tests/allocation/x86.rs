//! Random functions on x86-64, against the checker and the interpreter.

use crate::functions::{module, seeds};
use fastrand::Rng;
use gisel::interpret::{Datum, Interpreter};
use gisel::{Compiler, Module, Stage, Target, Type, text};
use gisel_check::allocation;
use gisel_x86_64::{Linker, X86_64};

pub const TYPES: [Type; 10] = [
    Type::I64,
    Type::I64,
    Type::I64,
    Type::I32,
    Type::I32,
    Type::I8,
    Type::F64,
    Type::F80,
    Type::I32.vector(4),
    Type::I32.vector(8),
];

const ASSEMBLY: [&str; 4] = [
    "=r,r,r",
    "=&r,r,m,~{rbx},~{r12},~{xmm0}",
    "={rbx},0,{r15},~{rax},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14}",
    "=x,x,{rcx}",
];

/// The argument that the function of `seed` is run on.
fn input(seed: u64) -> u64 {
    (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

pub fn interpret(module: &Module, seed: u64) -> Datum {
    Interpreter::new(module).call("f", &[Datum::new(Type::I64, input(seed))]).unwrap()[0].clone()
}

pub fn run(target: &X86_64, allocated: &Module, seed: u64) -> Datum {
    let jit = Linker::new().link(&Compiler::new(target).compile(allocated).unwrap()).unwrap();
    // SAFETY: this is the function's signature.
    let function: extern "C" fn(u64) -> u64 = unsafe { jit.function("f") }.unwrap();
    Datum::new(Type::I64, function(input(seed)))
}

#[test]
fn both_allocators_keep_every_value() {
    let targets = [X86_64::new(), X86_64::host()];
    let mut failures = Vec::new();
    for seed in seeds(400) {
        let module = module(&mut Rng::with_seed(seed), &TYPES, &[]);
        let expected = interpret(&module, seed);
        for (target, optimize) in targets.iter().flat_map(|target| [(target, false), (target, true)]) {
            let allocated = Compiler::new(target).optimize(optimize).run_until(&module, Stage::Allocate).unwrap();
            if run(target, &allocated, seed) != expected {
                failures.push((text::print(&allocated, target.vocabulary()), seed, optimize));
            }
        }
    }
    if let Some((text, seed, optimize)) = failures.iter().min_by_key(|failure| failure.0.len()) {
        panic!("{} are wrong, and the shortest has seed {seed} (optimize: {optimize}):\n{text}", failures.len());
    }
}

/// Nothing is run, so this machine need not have the features.
#[test]
fn the_checker_accepts_both_allocators() {
    let targets = [X86_64::new(), X86_64::new().with_features("+avx2,+bmi2").unwrap()];
    for seed in seeds(400) {
        let module = module(&mut Rng::with_seed(seed), &TYPES, &ASSEMBLY);
        for optimize in [false, true] {
            let compiler = Compiler::new(&targets[seed as usize % targets.len()]).optimize(optimize);
            let report = allocation::check(compiler, &module).unwrap();
            assert!(
                report.faults().is_empty() && report.functions() == 2,
                "seed {seed}, optimize {optimize}: {report}"
            );
        }
    }
}
