//! The checker on real programs for x86-64. Each goes through both allocators.

use crate::tools::{corpus, for_each, output, root};
use gisel::{Compiler, Target};
use gisel_check::allocation;
use gisel_x86_64::X86_64;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn check(path: &Path) {
    let target = X86_64::new();
    let text = fs::read(path).unwrap();
    let program = gisel_llvm::read(&text, target.vocabulary()).unwrap();
    for optimize in [false, true] {
        allocation::check(Compiler::new(&target).optimize(optimize), &program).unwrap().assert_ok();
    }
}

fn files(folder: &str) -> Vec<PathBuf> {
    fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn name(path: &impl AsRef<Path>) -> String {
    path.as_ref().display().to_string()
}

#[test]
#[ignore = "needs scripts/corpus"]
fn the_corpus() {
    let programs = ["lua", "zlib", "sqlite", "zstd", "bzip2", "lz4"];
    let inputs = programs.map(|program| ["-O0", "-O2"].map(|level| corpus(&format!("{program}{level}.ll"))));
    for_each(inputs.as_flattened(), name, |path| check(path));
}

#[test]
fn the_cases() {
    let mut cases = files("tests/cases");
    cases.retain(|path| path.extension().is_some_and(|own| own == "ll"));
    for_each(&cases, name, |path| check(path));
}

/// These have exceptions, `setjmp`, computed jumps, inline assembly, `long double` and dynamic frames.
#[test]
#[ignore = "needs clang-22"]
fn the_c_and_cpp_programs() {
    for_each(&files("tests/c"), name, |source| {
        let folder = tempfile::tempdir().unwrap();
        let ir = folder.path().join("unit.ll");
        for level in ["-O0", "-O2"] {
            output(Command::new("clang-22").args([level, "-w", "-S", "-emit-llvm"]).arg(source).arg("-o").arg(&ir));
            check(&ir);
        }
    });
}

#[test]
#[ignore = "builds a Rust program with its standard library"]
fn the_rust_program() {
    let folder = tempfile::tempdir().unwrap();
    let whole = ["--edition=2024", "-Copt-level=3", "-Clto=fat", "-Ccodegen-units=1", "--emit=llvm-ir", "--out-dir"];
    output(Command::new("rustc").arg(root().join("tests/rust/threads.rs")).args(whole).arg(folder.path()));
    check(&folder.path().join("threads.ll"));
}
