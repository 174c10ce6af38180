//! Real programs print what their GCC builds print, and small cases agree with callers that GCC and clang compile.

mod tools;

use gisel::dsl::Properties;
use gisel::generic::{G_CALL, G_ENTRY, G_PHI, G_RETURN, G_VASTART};
use gisel::inspect::{Cause, Firing, Trace};
use gisel::{Compiler, Stage, Target, text};
use gisel_x86_64::X86_64;
use std::collections::BTreeSet;
use std::fs;
use std::sync::Mutex;
use tools::*;

fn expected(name: &str) -> String {
    fs::read_to_string(corpus(&format!("{name}.expected"))).unwrap()
}

macro_rules! programs {
    ($($test:ident = $name:literal $level:literal;)*) => {$(
        mod $test {
            use super::*;

            #[test]
            #[ignore = "needs scripts/corpus"]
            fn runs_in_the_jit() {
                let input = corpus(concat!($name, $level, ".ll"));
                for level in BTreeSet::from(["-O0", $level]) {
                    assert_eq!(output(gisel().args(["run", level]).arg(&input)), expected($name));
                }
            }

            #[test]
            #[ignore = "needs scripts/corpus and gcc"]
            fn runs_linked_by_gcc() {
                let input = corpus(concat!($name, $level, ".ll"));
                for level in BTreeSet::from(["-O0", $level]) {
                    assert_eq!(compile_and_run(&input, &[level], &[]), expected($name));
                }
            }
        }
    )*};
}

programs! {
    lua_o0 = "lua" "-O0";
    lua_o2 = "lua" "-O2";
    zlib_o0 = "zlib" "-O0";
    zlib_o2 = "zlib" "-O2";
    sqlite_o0 = "sqlite" "-O0";
    sqlite_o2 = "sqlite" "-O2";
zstd_o0 = "zstd" "-O0";
    zstd_o2 = "zstd" "-O2";
    bzip2_o2 = "bzip2" "-O2";
    lz4_o2 = "lz4" "-O2";
}

#[test]
#[ignore = "needs scripts/corpus and gcc"]
fn each_program_runs_from_ir_that_no_optimizer_has_seen() {
    let test = |&name: &&str| {
        assert_eq!(compile_and_run(&corpus(&format!("{name}-raw.bc")), &["-O2"], &[]), expected(name));
    };
    for_each(&["sqlite", "zstd", "lua", "zlib", "bzip2", "lz4"], |name| name.to_string(), test);
}

#[test]
#[ignore = "needs scripts/corpus and gcc"]
fn the_listing_assembles_to_the_same_program() {
    assert_eq!(compile_and_run(&corpus("lua-O2.ll"), &["--emit", "asm"], &[]), expected("lua"));
}

#[test]
#[ignore = "needs scripts/corpus"]
fn only_calls_and_frames_are_selected_by_hand() {
    let target = X86_64::new();
    for (input, optimize) in [("sqlite-O0.ll", false), ("sqlite-O2.ll", false), ("sqlite-O2.ll", true)] {
        let (text, trace) = (fs::read(corpus(input)).unwrap(), Mutex::new(Vec::new()));
        let program = gisel_llvm::read(&text, target.vocabulary()).unwrap();
        let note = |step: Trace| {
            let selected = step
                .firings
                .iter()
                .filter(|firing| step.stage == Stage::Select && !matches!(firing.cause, Cause::Table));
            // A constant that a rule needs in a register is selected in turn.
            let made = |firing: &Firing| {
                firing.made().filter(|&inst| !step.function.opcode(inst).is(Properties::FLOATING)).count()
            };
            trace
                .lock()
                .unwrap()
                .extend(selected.map(|firing| (step.function.opcode(firing.inst), firing.clone(), made(firing))));
        };
        let selected =
            Compiler::new(&target).optimize(optimize).traced(&note).run_until(&program, Stage::Select).unwrap();
        let trace = trace.into_inner().unwrap();
        for (opcode, firing, _) in trace.iter().filter(|(_, firing, _)| matches!(firing.cause, Cause::Custom)) {
            let allowed = [G_CALL.name(), G_ENTRY.name(), G_RETURN.name(), G_VASTART.name()];
            assert!(allowed.contains(&opcode.name()), "{}", firing.source);
        }
        // Nothing reaches the output around the rules.
        let functions = selected.symbols().filter_map(|(id, _)| selected.function(id));
        let opcodes = functions.flat_map(|f| f.blocks().flat_map(|block| f.insts(block)).map(|inst| f.opcode(inst)));
        let made: usize = trace.iter().map(|own| own.2).sum();
        assert_eq!(opcodes.filter(|&opcode| opcode != G_PHI).count(), made);
        assert!(made > 100_000);
    }
}

#[test]
#[ignore = "needs scripts/corpus"]
fn lua_round_trips_and_runs_after_every_stage() {
    let (target, folder) = (X86_64::new(), tempfile::tempdir().unwrap());
    let mut input = corpus("lua-O2.ll");
    for stage in Stage::ALL.iter().map(Stage::to_string) {
        let next = folder.path().join(format!("{stage}.gmir"));
        output(gisel().args(["compile", "-O2", "--stop-after", &stage]).arg(&input).arg("-o").arg(&next));
        let printed = fs::read_to_string(&next).unwrap();
        let parsed = text::parse(printed.as_bytes(), target.vocabulary()).unwrap();
        assert!(text::print(&parsed, target.vocabulary()) == printed, "the text changes after {stage}");
        input = next;
    }
    assert_eq!(output(gisel().arg("run").arg(input)), expected("lua"));
}

#[test]
#[ignore = "needs scripts/corpus"]
fn the_object_is_the_same_on_any_number_of_threads() {
    for input in ["lua-O2.ll", "lua-raw-g.bc"].map(corpus) {
        let object = |threads| gisel().args(["compile", "-O2", "-o", "-", "-j", threads]).arg(&input).output().unwrap();
        let (one, many) = (object("1"), object("5"));
        assert!(one.status.success() && one.stdout == many.stdout, "{input:?}");
    }
}
