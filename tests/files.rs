//! Runs each file under `tests/files`. Its comments say what to do:
//!
//! - `; compile: OPTIONS` runs `gisel compile` on it. The lines below apply to that run.
//! - `; check: TEXT` must be in the output, after the text of the check before it.
//! - `; not: TEXT` must be nowhere in the output.
//! - `; error: TEXT` is like `check`, for the message of a run that fails.
//!
//! A file without errors must also print and parse back unchanged after every stage. If it defines `main`, that must
//! return 0 after every stage, in the JIT and in the interpreter. `; native` says that the interpreter cannot run it.

mod tools;

use gisel::interpret::{Datum, Interpreter};
use gisel::{Compiler, Stage, Target, Type, text};
use gisel_x86_64::{Linker, X86_64};
use libtest_mimic::{Arguments, Trial};
use std::path::Path;

fn expectations(path: &Path, source: &str) {
    let (mut output, mut position, mut count) = (None::<std::process::Output>, 0, 0);
    for (directive, argument) in source.lines().filter_map(|line| line.trim().strip_prefix("; ")?.split_once(": ")) {
        if directive == "compile" {
            let mut command = tools::gisel();
            command.arg("compile").args(argument.split(' ')).arg(path).args(["-o", "-"]);
            output = Some(command.output().unwrap());
            position = 0;
        } else if ["check", "not", "error"].contains(&directive) {
            let output = output.as_ref().expect("a `compile` line comes first");
            let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            assert_eq!(output.status.code(), Some((directive == "error").into()), "{stderr}");
            let text = if directive == "error" { stderr } else { stdout };
            if directive == "not" {
                assert!(!text.contains(argument), "`{argument}` is in\n{text}");
            } else {
                let found = text[position..].find(argument);
                position += found.unwrap_or_else(|| panic!("`{argument}` is not next in\n{text}")) + argument.len();
            }
            count += 1;
        }
    }
    assert!(count > 0 || source.contains("@main"), "the file checks nothing");
}

#[allow(unsafe_code)]
fn every_stage(path: &Path, source: &str) {
    let target = X86_64::new();
    let names = target.vocabulary();
    let module = match path.extension().is_some_and(|extension| extension == "ll") {
        true => gisel_llvm::read(source.as_bytes(), names).unwrap().into_module().unwrap(),
        false => text::parse(source.as_bytes(), names).unwrap(),
    };
    for (&stage, optimize) in Stage::ALL.iter().flat_map(|stage| [(stage, false), (stage, true)]) {
        let printed = text::print(&Compiler::new(&target).optimize(optimize).run_until(&module, stage).unwrap(), names);
        let parsed = text::parse(printed.as_bytes(), names).unwrap_or_else(|error| panic!("{error}\n{printed}"));
        assert_eq!(text::print(&parsed, names), printed, "after {stage}");
        let image = Compiler::new(&target).compile(&parsed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
        let Some(main) = parsed.find("main").and_then(|main| parsed.function(main)) else { continue };
        let jit = Linker::new().link(&image).unwrap();
        // SAFETY: the files are sound programs, and their `main` takes nothing.
        let status = unsafe {
            jit.initialize();
            jit.function::<extern "C" fn() -> i32>("main").unwrap()()
        };
        assert_eq!(status, 0, "in the JIT after {stage}");
        if main.stage() < Stage::Select && !source.lines().any(|line| line == "; native") {
            let results = Interpreter::new(&parsed).call("main", &[]).unwrap();
            assert_eq!(results, [Datum::new(Type::I32, 0u8)], "in the interpreter after {stage}");
        }
    }
}

fn main() {
    let folder = tools::root().join("tests/files");
    let entries = |folder: &Path| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let trial = |path: std::path::PathBuf| {
        Trial::test(path.strip_prefix(&folder).unwrap().display().to_string(), move || {
            let source = std::fs::read_to_string(&path)?;
            expectations(&path, &source);
            if !source.contains("; error: ") {
                every_stage(&path, &source);
            }
            Ok(())
        })
    };
    let trials = entries(&folder).flat_map(|stage| entries(&stage)).map(trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
