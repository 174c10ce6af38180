//! A module gives the same object from its bitcode as from its text, and the same code without its debug information.

mod tools;

use gisel::native::SectionKind;
use gisel::{Compiler, Stage, Target, text};
use gisel_x86_64::X86_64;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tools::*;

static TARGET: LazyLock<X86_64> = LazyLock::new(X86_64::new);

/// What the command makes of `input`: its output, or else the first line of its error.
fn outcome(input: &Path, level: &str) -> Result<Vec<u8>, String> {
    let ended = gisel().args(["compile", level, "-o", "-"]).arg(input).output().unwrap();
    let message = || String::from_utf8_lossy(&ended.stderr).lines().next().unwrap_or_default().to_owned();
    assert!(matches!(ended.status.code(), Some(0 | 1)), "{input:?}: {}", message());
    if ended.status.success() { Ok(ended.stdout) } else { Err(message()) }
}

/// Fails unless both forms give the same. Tells whether that is an output.
fn is_the_same_from_both(text: &Path, bitcode: &Path) -> bool {
    ["-O0", "-O2"].into_iter().all(|level| {
        let [one, other] = [text, bitcode].map(|input| outcome(input, level));
        assert!(one == other, "{level}: {:?} and {:?}", one.as_ref().map(Vec::len), other.as_ref().map(Vec::len));
        one.is_ok()
    })
}

#[test]
#[ignore = "needs llvm-as-22"]
fn the_files_of_the_tests_give_the_same_from_both_forms() {
    let folder = tempfile::tempdir().unwrap();
    let (bitcode, text) = (folder.path().join("unit.bc"), folder.path().join("unit.ll"));
    let mut compiled = 0;
    for file in ["tests", "examples"].into_iter().flat_map(|own| files_under(&root().join(own), "ll")) {
        // Some files are wrong on purpose.
        if Command::new("llvm-as-22").arg(&file).arg("-o").arg(&bitcode).output().unwrap().status.success() {
            output(Command::new("llvm-dis-22").arg(&bitcode).arg("-o").arg(&text));
            println!("{}", file.display());
            compiled += usize::from(is_the_same_from_both(&text, &bitcode));
        }
    }
    assert!(compiled > 20, "{compiled}");
}

/// Has a front end write `source` in both forms, and gives the text and the bitcode.
fn both_forms(front_end: &str, source: &Path, flags: &[&str], folder: &Path) -> [PathBuf; 2] {
    let forms = [("unit.ll", "-S", "--emit=llvm-ir"), ("unit.bc", "-c", "--emit=llvm-bc")];
    forms.map(|(name, to_clang, to_rustc)| {
        let rust = [to_rustc, "--edition=2024", "-Ccodegen-units=1", "--crate-name=unit"];
        let form: &[&str] = if front_end == "rustc" { &rust } else { &[to_clang, "-emit-llvm", "-w"] };
        output(Command::new(front_end).args(form).args(flags).arg(source).arg("-o").arg(folder.join(name)));
        folder.join(name)
    })
}

#[test]
#[ignore = "needs clang-15 and clang-22"]
fn front_ends_give_the_same_from_both_forms() {
    let mut jobs: Vec<(&str, &str, &[&str])> = vec![
        ("rustc", "debugger/program.rs", &["-g"]),
        ("rustc", "debugger/program.rs", &["-g", "-O"]),
        ("clang-22", "debugger/program.cpp", &["-g", "-O2", "-std=c++20", "-fcf-protection", "-fsanitize=function"]),
        ("clang-22", "debugger/program.c", &["-gdwarf-4", "-gdwarf64", "-O2"]),
        ("clang-22", "programs/loops.c", &["-O3", "-ffast-math", "-march=x86-64-v4"]),
        ("clang-22", "c/exceptions.cpp", &["-g"]),
        ("clang-15", "c/exceptions.cpp", &["-g", "-O2", "-std=c++17"]),
    ];
    for source in ["c/assembly.c", "c/calls.c", "c/frames.c", "c/symbols.c", "debugger/program.c"] {
        jobs.extend([("clang-15", source, &["-g", "-O2"][..]), ("clang-22", source, &["-g"])]);
    }
    for_each(
        &jobs,
        |job| format!("{job:?}"),
        |&(front_end, source, flags)| {
            let folder = tempfile::tempdir().unwrap();
            let [text, bitcode] = both_forms(front_end, &root().join("tests").join(source), flags, folder.path());
            assert!(is_the_same_from_both(&text, &bitcode), "{:?}", outcome(&bitcode, "-O0").err());
        },
    );
}

/// With so few nodes, the attachments of a function fit in one word.
#[test]
#[ignore = "needs clang-22"]
fn the_smallest_unit_gives_the_same_from_both_forms() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("answer.c");
    std::fs::write(&source, "int answer(void) { return 42; }").unwrap();
    let [text, bitcode] = both_forms("clang-22", &source, &["-g", "-fPIC"], folder.path());
    assert!(is_the_same_from_both(&text, &bitcode));
}

#[test]
#[ignore = "needs clang-22"]
fn what_is_not_one_readable_module_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let [_, file] = both_forms("clang-22", &root().join("tests/c/symbols.c"), &[], folder.path());
    let whole = std::fs::read(&file).unwrap();
    let object = outcome(&file, "-O0");
    let judge = |parts: &[&[u8]]| {
        std::fs::write(&file, parts.concat()).unwrap();
        outcome(&file, "-O0")
    };
    let wrapper = [0x0b17_c0de, 0, 20, whole.len() as u32, 0].map(u32::to_le_bytes).concat();
    assert!(object.is_ok() && judge(&[&wrapper, &whole, &[0; 12]]) == object);
    assert_eq!(
        judge(&[&whole[..whole.len() / 2]]).unwrap_err(),
        "error: the bitcode is damaged: this block is cut short"
    );
    assert_eq!(judge(&[&whole, &whole[4..]]).unwrap_err(), "error: this file has more than one module");
    output(
        Command::new("clang-15")
            .args(["-Xclang", "-no-opaque-pointers", "-c", "-emit-llvm", "-w", "-o"])
            .arg(&file)
            .arg(root().join("tests/c/symbols.c")),
    );
    assert!(outcome(&file, "-O0").unwrap_err().contains("typed pointer"));
}

#[test]
#[ignore = "needs scripts/corpus"]
fn the_corpus_has_the_same_code_with_debug_information_and_valid_dwarf() {
    let programs = ["sqlite", "zstd", "lua", "zlib", "bzip2", "lz4"];
    let jobs: Vec<_> = programs.into_iter().flat_map(|name| [(name, "-O0"), (name, "-O2"), (name, "-raw")]).collect();
    for_each(
        &jobs,
        |job| format!("{job:?}"),
        |&(name, level)| {
            let compile = |form: &str| {
                let input = std::fs::read(corpus(&format!("{name}{level}{form}"))).unwrap();
                let module = gisel_llvm::read(&input, TARGET.vocabulary()).unwrap();
                let image = Compiler::new(&*TARGET).optimize(level != "-O0").compile(&module).unwrap();
                let code = image.program_sections().iter().filter(|section| section.kind == SectionKind::Text);
                (code.map(|section| section.contents.bytes.clone()).collect::<Vec<_>>(), image.to_elf().unwrap())
            };
            let [(code, plain), (same, described)] = [".bc", "-g.bc"].map(compile);
            assert!(!code.is_empty() && code == same, "debug information changes the code");
            assert!(level == "-raw" || compile(".ll").1 == plain, "the forms differ");

            let object = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&object, described).unwrap();
            verify_dwarf(object.path());
        },
    );
}

#[test]
#[ignore = "needs clang-22"]
fn debug_information_survives_gmir_after_every_stage() {
    let names = TARGET.vocabulary();
    for (flag, optimize) in [("-O0", false), ("-O2", false), ("-O2", true)] {
        let folder = tempfile::tempdir().unwrap();
        let [_, bitcode] =
            both_forms("clang-22", &root().join("tests/debugger/program.c"), &["-g", flag], folder.path());
        let bitcode = std::fs::read(bitcode).unwrap();
        let module = gisel_llvm::read(&bitcode, names).unwrap();
        let compiler = Compiler::new(&*TARGET).optimize(optimize);
        let object = compiler.compile(&module).unwrap().to_elf().unwrap();
        for &stage in Stage::ALL {
            let printed = text::print(&compiler.run_until(&module, stage).unwrap(), names);
            let parsed = text::parse(printed.as_bytes(), names).unwrap();
            assert!(text::print(&parsed, names) == printed, "{flag}: the text changes after {stage}");
            assert!(
                compiler.compile(&parsed).unwrap().to_elf().unwrap() == object,
                "{flag}: the object changes after {stage}"
            );
        }
    }
}
