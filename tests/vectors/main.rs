//! Vector code does what `llc` and GCC make of it, at each level of x86-64.

#![allow(unsafe_code)]

mod calls;
mod generate;
#[path = "../tools/mod.rs"]
mod tools;

use generate::{CELL, CELLS};
use gisel::{Compiler, Target};
use gisel_x86_64::{Linker, X86_64};
use libloading::Library;
use libtest_mimic::{Arguments, Completion, Trial};
use std::process::Command;

const FUNCTIONS: u64 = 300;

fn generated_code_agrees(cpu: &str, first_seed: u64) {
    let seeds = first_seed..first_seed + FUNCTIONS;
    let folder = tempfile::tempdir().unwrap();
    let run = |command: &mut Command| tools::output(command.current_dir(&folder));
    let text: String = seeds.clone().map(|seed| generate::function(seed, cpu)).collect();
    std::fs::write(folder.path().join("untyped.ll"), text).unwrap();
    // This declares the intrinsics, with the types in their names.
    let text = run(Command::new("opt-22").args(["-S", "untyped.ll"]));
    run(Command::new("llc-22").args(["-O0", "-filetype=obj", "-relocation-model=pic", "untyped.ll"]));
    run(Command::new("gcc").args(["-shared", "untyped.o", "-lm", "-o", "theirs.so"]));
    // SAFETY: the library has no constructors.
    let theirs = unsafe { Library::new(folder.path().join("theirs.so")) }.unwrap();

    let target = X86_64::new();
    let program = gisel_llvm::read(text.as_bytes(), target.vocabulary()).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = || [random.u32(..), random.u32(..), 0, u32::MAX, 0x8000_8000, 0x7f7f_ff80][random.usize(..6)];
    let inputs = [(); 6].map(|_| (0..CELL * (CELLS + 1) / 4).map(|_| word()).collect::<Vec<u32>>());
    for optimize in [false, true] {
        let ours = Linker::new().link(&Compiler::new(&target).optimize(optimize).compile(&program).unwrap()).unwrap();
        for (seed, input) in seeds.clone().flat_map(|seed| inputs.iter().map(move |input| (seed, input))) {
            let name = format!("f{seed}");
            // SAFETY: that is their signature, and they stay inside the two buffers.
            let both: [extern "C" fn(*const u32, *mut [u8; CELL]); 2] =
                unsafe { [*theirs.get(name.as_bytes()).unwrap(), ours.function(&name).unwrap()] };
            let [expected, found] = both.map(|function| {
                let mut output = [[0; CELL]; CELLS];
                function(input.as_ptr(), output.as_mut_ptr());
                output
            });
            if let Some(cell) = (0..CELLS).find(|&cell| expected[cell] != found[cell]) {
                panic!("store {cell} differs with optimize = {optimize}:\n{}", generate::function(seed, cpu));
            }
        }
    }
}

fn loops_agree(cpu: &str) {
    let folder = tempfile::tempdir().unwrap();
    let source = tools::root().join("tests/programs/loops.c");
    let [ir, object] = ["loops.ll", "gcc.o"].map(|name| folder.path().join(name));
    let options = ["-fno-math-errno", "-ffp-contract=off", &format!("-march={cpu}")];
    tools::output(Command::new("clang-22").args(options).args(["-O2", "-S", "-emit-llvm", "-o"]).args([&ir, &source]));
    tools::output(Command::new("gcc").args(options).args(["-c", "-o"]).args([&object, &source]));
    let expected = tools::link_and_run("gcc", &[&object]);
    for level in ["-O0", "-O2"] {
        assert_eq!(tools::compile_and_run(&ir, &[level], &[]), expected, "at {level}");
    }
}

/// Each CPU, with whether this one has all that the code for it may use.
fn levels() -> [(&'static str, bool); 7] {
    macro_rules! has {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    [
        ("x86-64", true),
        ("x86-64-v2", has!("sse4.2")),
        ("sandybridge", has!("avx")),
        ("x86-64-v3", has!("avx2")),
        ("knl", has!("avx512f", "avx512cd")),
        ("x86-64-v4", has!("avx512vl", "avx512bw", "avx512dq", "avx512cd")),
        ("icelake-server", has!("avx512vbmi", "avx512vbmi2", "avx512bitalg", "avx512vpopcntdq", "avx512ifma", "gfni")),
    ]
}

fn main() {
    let mut trials = vec![Trial::test("three_to_eight_vectors_interleave_and_come_apart", || {
        three_to_eight_vectors_interleave_and_come_apart();
        Ok(())
    })];
    for (number, (cpu, runs_here)) in (0..).zip(levels()) {
        let trial = |name: &str, work: Box<dyn FnOnce() + Send>| {
            let run = move || {
                Ok(runs_here
                    .then(work)
                    .map_or(Completion::ignored_with("this CPU cannot run it"), |()| Completion::Completed))
            };
            // They need `scripts/tools`.
            Trial::ignorable_test(format!("{cpu}::{name}"), run).with_ignored_flag(true)
        };
        trials
            .push(trial("generated_code_agrees_with_llc", Box::new(move || generated_code_agrees(cpu, 1000 * number))));
        trials.push(trial("calls_agree_with_llc", Box::new(move || calls::agree_with_llc(cpu))));
        trials.push(trial("vectorized_loops_agree_with_gcc", Box::new(move || loops_agree(cpu))));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// llc only compiles those of two vectors.
fn three_to_eight_vectors_interleave_and_come_apart() {
    for count in 3..=8 {
        let (part, whole) = ("<2 x i8>", format!("<{} x i8>", 2 * count));
        let parts: Vec<String> = (0..count).map(|at| format!("{part} <i8 {at}, i8 {}>", count + at)).collect();
        let tuple = format!("{{{}}}", vec![part; count].join(", "));
        let text = format!(
            "declare {whole} @llvm.vector.interleave{count}({0})
            declare {tuple} @llvm.vector.deinterleave{count}({whole})
            define void @f(ptr %all, ptr %second) {{
              %joined = call {whole} @llvm.vector.interleave{count}({1})
              store {whole} %joined, ptr %all, align 1
              %parts = call {tuple} @llvm.vector.deinterleave{count}({whole} %joined)
              %part = extractvalue {tuple} %parts, 1
              store {part} %part, ptr %second, align 1
              ret void
            }}",
            vec![part; count].join(", "),
            parts.join(", "),
        );
        let target = X86_64::new();
        let program = gisel_llvm::read(text.as_bytes(), target.vocabulary()).unwrap();
        let jit = Linker::new().link(&Compiler::new(&target).compile(&program).unwrap()).unwrap();
        let (mut all, mut second) = (vec![0; 2 * count], [0; 2]);
        // SAFETY: that is its signature, and the buffers hold the two vectors.
        unsafe { jit.function::<extern "C" fn(*mut u8, *mut u8)>("f").unwrap()(all.as_mut_ptr(), second.as_mut_ptr()) };
        assert_eq!(all, (0..2 * count as u8).collect::<Vec<_>>());
        assert_eq!(second, [1, count as u8 + 1]);
    }
}
