//! Small programs in C, C++ and Rust behave as they do when GCC, clang or rustc builds them.

mod tools;

use std::fs;
use std::path::Path;
use std::process::Command;
use tools::*;

/// Each `NAME.ll` is linked with `NAME.c`, and must exit with 0.
#[test]
#[ignore = "needs gcc and clang-22"]
fn cases_agree_with_their_c_halves() {
    let folder = tempfile::tempdir().unwrap();
    let files = fs::read_dir(root().join("tests/cases")).unwrap().map(|entry| entry.unwrap().path());
    for source in files.filter(|path| path.extension().unwrap() == "c") {
        let by_clang = fs::read_to_string(&source).unwrap().lines().next().unwrap().contains("clang");
        let (half, compiler) = (folder.path().join("half.o"), if by_clang { "clang-22" } else { "gcc" });
        output(Command::new(compiler).args(["-w", "-c"]).arg(&source).arg("-o").arg(&half));
        for level in ["-O0", "-O2"] {
            compile_and_run(&source.with_extension("ll"), &[level], &[&half]);
        }
    }
}

/// Runs `ir` as an object, as a listing and in the JIT.
fn prints_in_every_form(ir: &Path, level: &str, expected: &str) {
    assert_eq!(compile_and_run(ir, &[level], &[]), expected, "{ir:?} {level}");
    assert_eq!(compile_and_run(ir, &["-O2", "--emit", "asm"], &[]), expected, "{ir:?} {level} as a listing");
    assert_eq!(output(gisel().args(["run", level]).arg(ir)), expected, "{ir:?} {level} in the JIT");
}

fn prints_what_gcc_builds_print(name: &str) {
    let (source, folder) = (root().join("tests/c").join(name), tempfile::tempdir().unwrap());
    let (expected, ir) = (link_and_run("gcc", &[&source]), folder.path().join("unit.ll"));
    let protected = ["-O2", "-g", "-fstack-protector-all"];
    let raw = ["-O2", "-g", "-fstack-protector-strong", "-Xclang", "-disable-llvm-passes"];
    for flags in [&["-O0", "-g"][..], &protected, &raw, &["-O2", "-O3", "-fPIC", "-fno-discard-value-names"]] {
        output(Command::new("clang-22").args(flags).args(["-w", "-S", "-emit-llvm"]).arg(&source).arg("-o").arg(&ir));
        prints_in_every_form(&ir, flags[0], &expected);
    }
    let (object, library) = (folder.path().join("unit.o"), folder.path().join("libunit.so"));
    output(gisel().args(["compile", "-O2"]).arg(&ir).arg("-o").arg(&object));
    output(Command::new("g++").arg("-shared").arg(&object).arg("-o").arg(&library));
    assert_eq!(link_and_run("gcc", &[&library]), expected, "{name} as a shared library");
}

macro_rules! sources {
    ($($test:ident = $name:literal;)*) => {$(
        #[test]
        #[ignore = "needs gcc and clang-22"]
        fn $test() {
            prints_what_gcc_builds_print($name);
        }
    )*};
}

sources! {
    c_assembly = "assembly.c";
    c_calls = "calls.c";
    c_fields = "fields.c";
    c_frames = "frames.c";
    c_intrinsics = "intrinsics.c";
    c_symbols = "symbols.c";
    cpp_exceptions = "exceptions.cpp";
}

#[test]
#[ignore = "needs gcc"]
fn a_rust_program_runs_with_its_standard_library() {
    for (level, options) in [("-O0", ["-Copt-level=0", "-g"]), ("-O2", ["-Copt-level=3", "-Cdebuginfo=0"])] {
        let folder = tempfile::tempdir().unwrap();
        let whole = ["--edition=2024", "-Clto=fat", "-Ccodegen-units=1", "--emit=llvm-ir,link", "--out-dir"];
        output(
            Command::new("rustc")
                .arg(root().join("tests/rust/threads.rs"))
                .args(whole)
                .arg(folder.path())
                .args(options),
        );
        let expected = output(&mut Command::new(folder.path().join("threads")));
        prints_in_every_form(&folder.path().join("threads.ll"), level, &expected);
    }
}

/// Compiles the C `text` to `unit.ll` in a new folder.
fn unit(text: &str, flag: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("unit.c"), text).unwrap();
    output(Command::new("clang-22").current_dir(&folder).args(["-w", flag, "-S", "-emit-llvm", "unit.c"]));
    folder
}

#[test]
#[ignore = "needs gcc and clang-22"]
fn run_finds_functions_and_thread_locals_in_a_loaded_library() {
    let folder = unit("extern __thread int own; int twice(void); int main() { own += 1; return twice(); }", "-O1");
    fs::write(folder.path().join("lib.c"), "__thread int own = 20; int twice(void) { return 2 * own; }").unwrap();
    output(Command::new("gcc").current_dir(&folder).args(["-shared", "-fPIC", "lib.c", "-o", "lib.so"]));
    let status = gisel().current_dir(&folder).args(["run", "--load", "lib.so", "unit.ll"]).status().unwrap();
    assert_eq!(status.code(), Some(42));
}

#[test]
#[ignore = "needs clang-22"]
fn the_stack_protector_stops_an_overflow() {
    let folder = unit(
        "int main(int n) { volatile char row[16]; for (int i = 0; i < 64 * n; i++) row[i] = i; }",
        "-fstack-protector",
    );
    for level in ["-O0", "-O2"] {
        let ended = gisel().current_dir(&folder).args(["run", level, "unit.ll"]).output().unwrap();
        assert!(String::from_utf8_lossy(&ended.stderr).contains("stack smashing detected"), "{ended:?}");
    }
}
