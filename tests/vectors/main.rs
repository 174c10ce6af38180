//! Vector code does what `llc` and GCC make of it, at each level of x86-64.

#![allow(unsafe_code)]

mod generate;
#[path = "../tools/mod.rs"]
mod tools;

use generate::{CELL, CELLS};
use gisel::{Compiler, Target};
use gisel_x86_64::{Linker, X86_64};
use libloading::Library;
use std::process::Command;

const FUNCTIONS: u64 = 500;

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

macro_rules! levels {
    ($($level:ident = $cpu:literal, $feature:tt, $first_seed:literal;)*) => {$(
        mod $level {
            #[test]
            #[ignore = "needs scripts/tools"]
            fn generated_code_agrees_with_llc() {
                assert!(is_x86_feature_detected!($feature), "this CPU lacks {}", $feature);
                super::generated_code_agrees($cpu, $first_seed);
            }

            #[test]
            #[ignore = "needs scripts/tools"]
            fn vectorized_loops_agree_with_gcc() {
                assert!(is_x86_feature_detected!($feature), "this CPU lacks {}", $feature);
                super::loops_agree($cpu);
            }
        }
    )*};
}

levels! {
    sse2 = "x86-64", "sse2", 0;
    sse4 = "x86-64-v2", "sse4.2", 1000;
    avx = "sandybridge", "avx", 2000;
    avx2 = "x86-64-v3", "avx2", 3000;
}

/// llc only compiles those of two vectors.
#[test]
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
