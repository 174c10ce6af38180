//! Running the command, and the outside tools that judge its output.

#![allow(dead_code, reason = "each test program uses a part")]

use std::path::{Path, PathBuf};
use std::process::Command;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn gisel() -> Command {
    Command::new(env!("CARGO_BIN_EXE_gisel"))
}

/// The standard output of `command`, which must succeed and write nothing to standard error.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(output.status.success() && stderr.is_empty(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout
}

/// A file that `scripts/corpus` has built.
pub fn corpus(name: &str) -> PathBuf {
    let path = root().join("target/corpus").join(name);
    assert!(path.exists(), "{} is missing: run scripts/corpus", path.display());
    path
}

/// Links `inputs` with `compiler`, which must not warn, and gives what the program prints.
#[track_caller]
pub fn link_and_run(compiler: &str, inputs: &[&Path]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    output(Command::new(compiler).args(inputs).args(["-w", "-lstdc++", "-latomic", "-lm", "-o"]).arg(&program));
    output(&mut Command::new(program))
}

/// Compiles `input` with `options`, links it and `others` with gcc, and gives what the program prints.
#[track_caller]
pub fn compile_and_run(input: &Path, options: &[&str], others: &[&Path]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join(if options.contains(&"asm") { "unit.s" } else { "unit.o" });
    output(gisel().arg("compile").args(options).arg(input).arg("-o").arg(&object));
    link_and_run("gcc", &[&[&*object], others].concat())
}

/// Runs `test` on each of `items` in parallel, and then names all that failed.
#[track_caller]
pub fn for_each<T: Sync>(items: &[T], name: impl Fn(&T) -> String + Sync, test: impl Fn(&T) + Sync) {
    use rayon::prelude::*;
    let failure = |item: &T| {
        let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| test(item))).err()?;
        Some(format!("{}: {}", name(item), panic.downcast_ref::<String>().map_or("it panicked", |message| message)))
    };
    let failed: Vec<String> = items.par_iter().filter_map(failure).collect();
    assert!(
        !items.is_empty() && failed.is_empty(),
        "{} of {} failed\n{}",
        failed.len(),
        items.len(),
        failed.join("\n")
    );
}

/// The files with `extension` in `folder` and in the folders below it, in order.
pub fn files_under(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    entries.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

/// Fails unless LLVM's verifier accepts the DWARF of `file`.
pub fn verify_dwarf(file: &Path) {
    let verdict = Command::new("llvm-dwarfdump-22").arg("--verify").arg(file).output().unwrap();
    let report = String::from_utf8_lossy(&verdict.stdout);
    assert!(verdict.status.success(), "{}", &report[..report.len().min(4000)]);
}
