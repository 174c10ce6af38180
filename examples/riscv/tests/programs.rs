//! Real programs, from clang through this target's command, print under qemu what their native builds print.

use gisel::{Compiler, Target};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {}", output.stderr.escape_ascii());
    String::from_utf8(output.stdout).unwrap()
}

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn clang(level: &str) -> Command {
    let mut command = Command::new("clang-22");
    command.args(["--target=riscv64-linux-gnu", "-march=rv64imfd", "-mabi=lp64d", "-w", "-S", "-emit-llvm", level]);
    command
}

/// Checks what both allocators make of the file `ir`, which may have no function.
fn check_allocation(ir: &Path) {
    let target = gisel_riscv::Riscv::new();
    let text = fs::read(ir).unwrap();
    let program = gisel_llvm::read(&text, target.vocabulary()).unwrap();
    for optimize in [false, true] {
        let report = gisel_check::allocation::check(Compiler::new(&target).optimize(optimize), &program).unwrap();
        assert!(report.faults().is_empty(), "{report}");
    }
}

/// Compiles each of `sources` alone, links them with `others`, and gives what the program prints.
fn run(sources: &[PathBuf], flags: &[&str], others: &[PathBuf], level: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let object = |(number, source): (usize, &PathBuf)| {
        let [ir, object] = ["ll", "o"].map(|extension| folder.path().join(format!("{number}.{extension}")));
        output(clang(level).args(flags).arg(source).arg("-o").arg(&ir));
        check_allocation(&ir);
        output(
            Command::new(env!("CARGO_BIN_EXE_gisel-riscv")).args(["compile", level]).arg(&ir).arg("-o").arg(&object),
        );
        object
    };
    let objects: Vec<PathBuf> = sources.iter().enumerate().map(object).collect();
    let is_cpp = sources.iter().chain(others).any(|source| source.extension().is_some_and(|own| own == "cpp"));
    let linker = if is_cpp { "riscv64-linux-gnu-g++" } else { "riscv64-linux-gnu-gcc" };
    let program = folder.path().join("program");
    output(Command::new(linker).args(flags).args(objects).args(others).args(["-lm", "-latomic", "-o"]).arg(&program));
    output(Command::new("qemu-riscv64").args(["-L", "/usr/riscv64-linux-gnu"]).arg(program))
}

fn check(name: &str, folder: &str, flag: &str, level: &str) {
    let (corpus, driver) = (root().join("target/corpus"), root().join(format!("tests/programs/{name}.c")));
    let folder = corpus.join("vendor").join(folder);
    let files = fs::read_dir(&folder).expect("run scripts/corpus").map(|entry| entry.unwrap().path());
    let sources: Vec<PathBuf> =
        files.filter(|path| path.extension().is_some_and(|own| own == "c")).chain([driver]).collect();
    let printed = run(&sources, &[flag, &format!("-I{}", folder.display())], &[], level);
    assert_eq!(printed, fs::read_to_string(corpus.join(format!("{name}.expected"))).unwrap());
}

macro_rules! programs {
    ($($test:ident = $name:literal $folder:literal $flag:literal $level:literal;)*) => {$(
        #[test]
        #[ignore = "needs scripts/corpus and scripts/author-tools"]
        fn $test() {
            check($name, $folder, $flag, $level);
        }
    )*};
}

programs! {
    lua_o0 = "lua" "lua-src/lua-5.4.9" "-DLUA_USE_LINUX" "-O0";
    lua_o2 = "lua" "lua-src/lua-5.4.9" "-DLUA_USE_LINUX" "-O2";
    zlib_o0 = "zlib" "libz-sys/src/zlib" "-DHAVE_UNISTD_H" "-O0";
    zlib_o2 = "zlib" "libz-sys/src/zlib" "-DHAVE_UNISTD_H" "-O2";
}

/// One half of the file is ours and the other GCC's, each way round.
#[test]
#[ignore = "needs scripts/author-tools"]
fn calls_agree_with_gcc() {
    let source = [PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/calls.c"))];
    for (level, half) in
        [("-O0", "-DCLANG_CALLS=0"), ("-O0", "-DCLANG_CALLS=1"), ("-O2", "-DCLANG_CALLS=0"), ("-O2", "-DCLANG_CALLS=1")]
    {
        assert_eq!(run(&source, &[half], &source, level), "171.5 56.25 7 4950 4\n", "{level} {half}");
    }
}

#[test]
#[ignore = "needs scripts/author-tools and llvm-dwarfdump-22"]
fn debug_information_is_valid_and_gives_the_lines() {
    let folder = tempfile::tempdir().unwrap();
    let [ir, object] = ["unit.ll", "unit.o"].map(|name| folder.path().join(name));
    for level in ["-O0", "-O2"] {
        output(clang(level).arg("-g").args(["-DCLANG_CALLS=0", "tests/calls.c"]).arg("-o").arg(&ir));
        output(
            Command::new(env!("CARGO_BIN_EXE_gisel-riscv")).args(["compile", level]).arg(&ir).arg("-o").arg(&object),
        );
        output(Command::new("llvm-dwarfdump-22").args(["--verify", "--quiet"]).arg(&object));
        let place = output(Command::new("llvm-addr2line-22").arg("-e").arg(&object).arg("0"));
        assert!(place.contains("calls.c:"), "{place}");
    }
}

/// The program throws through the standard library, on several threads, with values that live across the calls.
#[test]
#[ignore = "needs scripts/author-tools"]
fn exceptions_do_what_they_do_in_the_build_of_gcc() {
    let source = [root().join("tests/c/exceptions.cpp")];
    let expected = run(&[], &["-w"], &source, "-O0");
    assert!(expected.contains("~inner 1"), "{expected}");
    for (level, flag) in [("-O0", "-fno-omit-frame-pointer"), ("-O2", "-fstack-protector-strong")] {
        assert_eq!(run(&source, &[flag], &[], level), expected, "{level}");
    }
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn the_frame_serves_canaries_early_exits_and_written_code() {
    let source = [PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frames.c"))];
    for level in ["-O0", "-O2"] {
        assert_eq!(run(&source, &["-fstack-protector-strong"], &[], level), "55 42 97 smashed\n", "{level}");
    }
}

/// The gMIR of the LLVM IR `text` after selection.
fn selected(text: &str) -> String {
    let mut input = tempfile::NamedTempFile::with_suffix(".ll").unwrap();
    std::io::Write::write_all(&mut input, text.as_bytes()).unwrap();
    let command = &mut Command::new(env!("CARGO_BIN_EXE_gisel-riscv"));
    output(command.args(["compile", "--stop-after", "select", "-o", "-"]).arg(input.path()))
}

#[test]
fn a_class_test_is_an_fclass() {
    let code =
        selected("define i1 @f(double %x) {\n %t = call i1 @llvm.is.fpclass.f64(double %x, i32 3)\n ret i1 %t\n}");
    assert!(code.contains("FclassD %0") && code.contains("Andi %1, 768"), "{code}");
}

/// An emulator sees written code with no flush, so running a program cannot show this.
#[test]
fn written_code_is_flushed() {
    let code = selected("define void @f(ptr %a, ptr %b) {\n call void @llvm.clear_cache(ptr %a, ptr %b)\n ret void\n}");
    assert!(code.contains("__riscv_flush_icache"), "{code}");
}

#[test]
fn long_double_is_f128() {
    let code = selected("define fp128 @f(fp128 %x) {\n %t = call fp128 @llvm.tan.f128(fp128 %x)\n ret fp128 %t\n}");
    assert!(code.contains("tanl"), "{code}");
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn the_jit_of_another_machine_refuses_an_image() {
    let (target, module) = (gisel_riscv::Riscv::new(), gisel::Module::new());
    let image = Compiler::new(&target).compile(&module).unwrap();
    let error = gisel_x86_64::Linker::new().link(&image).err().unwrap();
    assert_eq!(error.message(), "this linker is for X86_64, not Riscv64");
}
