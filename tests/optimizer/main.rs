//! Random programs do the same in the interpreter before and after each pass, and in the JIT after all of them.
//!
//! `PROGRAMS` says how many to try.

#![allow(unsafe_code)]

mod expressions;
mod statements;

use gisel::inspect::{Cause, Trace};
use gisel::interpret::{Datum, Interpreter};
use gisel::{Compiler, Module, Passes, Stage, Target, Type, text};
use gisel_x86_64::{Linker, X86_64};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

const INPUTS: [[u64; 2]; 4] = [[0, 0], [1, 7], [u64::MAX, 0x80], [0x1234_5678_9abc_def0, 3]];

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("PROGRAMS").map_or(100, |count| count.parse().unwrap())
}

/// The program's variable lives on from one input to the next.
fn interpret(module: &Module) -> Vec<Datum> {
    let mut interpreter = Interpreter::new(module);
    INPUTS
        .iter()
        .flat_map(|input| interpreter.call("main", &input.map(|x| Datum::new(Type::I64, x))).unwrap())
        .collect()
}

/// What `passes` make of `module`, as it is read back from its text with no stage behind it. They are added to `active` if
/// they change anything.
fn optimized(target: &X86_64, module: &Module, passes: Passes, active: &AtomicU16) -> Module {
    let note = |trace: Trace| {
        for firing in trace.firings {
            if let Cause::Pass(pass) = firing.cause {
                active.fetch_or(pass.bits(), Relaxed);
            }
        }
    };
    let compiler = Compiler::new(target).optimize(true).passes(passes).traced(&note);
    let printed = text::print(&compiler.run_until(module, Stage::Combine).unwrap(), target.vocabulary());
    let parsed = text::parse(printed.replace(" after combine", "").as_bytes(), target.vocabulary());
    let verified = parsed.and_then(|module| gisel::verify(&module).map(|()| module));
    verified.unwrap_or_else(|error| panic!("{passes}: {error}\n{printed}"))
}

/// Takes the program of each seed through the `steps` for that seed, one after another.
fn each_step_keeps_the_results(steps: impl Fn(u64) -> Vec<Passes> + Sync) {
    let (target, active) = (X86_64::new(), AtomicU16::new(0));
    seeds().into_par_iter().for_each(|seed| {
        let mut module = statements::program(seed);
        let expected = interpret(&module);
        for passes in steps(seed) {
            let next = optimized(&target, &module, passes, &active);
            let print = |module| text::print(module, target.vocabulary());
            assert!(interpret(&next) == expected, "seed {seed}, {passes}:\n{}\n{}", print(&module), print(&next));
            module = next;
        }
    });
    assert_eq!(active.into_inner(), (Passes::all() - Passes::COMBINE).bits(), "some pass has done nothing");
}

#[test]
fn each_pass_alone_keeps_the_results() {
    each_step_keeps_the_results(|seed| {
        let mut order: Vec<Passes> = Passes::all().iter().collect();
        // Every other program gets them in the order in which each gives the next the most work.
        if seed % 2 == 1 {
            fastrand::Rng::with_seed(seed).shuffle(&mut order);
        }
        order
    });
}

#[test]
fn any_choice_of_passes_keeps_the_results() {
    each_step_keeps_the_results(|seed| {
        vec![Passes::from_bits_truncate(fastrand::Rng::with_seed(seed).u16(..)), Passes::all()]
    });
}

#[test]
fn the_code_gives_the_same_results_and_is_the_same_on_any_number_of_threads() {
    let target = X86_64::host();
    seeds().into_par_iter().for_each(|seed| {
        let (module, compiler) = (statements::program(seed), Compiler::new(&target).optimize(true));
        let print = |threads| {
            text::print(&compiler.threads(threads).run_until(&module, Stage::Combine).unwrap(), target.vocabulary())
        };
        assert!(print(1) == print(3), "seed {seed}");
        let jit = Linker::new().link(&compiler.compile(&module).unwrap()).unwrap();
        // SAFETY: that is its signature.
        let main: extern "C" fn(u64, u64) -> u64 = unsafe { jit.function("main") }.unwrap();
        assert_eq!(INPUTS.map(|[x, y]| Datum::new(Type::I64, main(x, y)))[..], interpret(&module), "seed {seed}");
    });
}
