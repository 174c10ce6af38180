//! gdb gives the same answers for gisel's objects as for llc's, and never a wrong one for optimized code.
//!
//! `PROGRAMS` says how many random programs to try.

mod builder;
mod gdb;
mod random;
#[path = "../tools/mod.rs"]
mod tools;

use gdb::{BackEnd, STOP, answers, at_each_stop, bitcode, program};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use tools::*;

const GONE: &str = "<optimized out>";
/// llc's code also stops in the prologue of a variadic function, and at reloads that it gives the line of another block,
/// of which Rust's library has many.
const SKIPPED: &str = "skip -function variadic\nskip -rfunction ^(core|std)::\n";

/// Passes that keep each debug record true. LLVM's `instcombine` and `reassociate` do not.
const EXACT_PASSES: &str = "-passes=always-inline,function(sroa,early-cse,simplifycfg,loop(loop-rotate),dce)";

/// The flags for IR that gisel optimizes itself.
const RAW: &[&str] = &["-w", "-O2", "-Xclang", "-disable-llvm-passes"];

fn source(name: &str) -> PathBuf {
    root().join("tests/debugger").join(name)
}

#[track_caller]
fn assert_same(ours: &str, theirs: &str, what: &str) {
    let is_same = |(ours, theirs): &(&str, &str)| ours == theirs || agrees(theirs, ours) && !ours.contains(GONE);
    let same = ours.lines().zip(theirs.lines()).take_while(is_same).count();
    let from = |text: &str| text.lines().skip(same.saturating_sub(4)).take(10).collect::<Vec<_>>().join("\n");
    let is_whole = same == ours.lines().count() && same == theirs.lines().count();
    assert!(is_whole, "{what}, line {same}:\n---- gisel\n{}\n---- llc\n{}", from(ours), from(theirs));
}

/// After a reload that has no line, llc's code stops again at the line that it is on.
fn without_repeats(answers: &str) -> String {
    let mut lines: Vec<&str> = answers.lines().collect();
    lines.dedup();
    lines.join("\n")
}

/// Whether `shown` is `truth`, with any parts of it optimized out.
fn agrees(shown: &str, truth: &str) -> bool {
    let Some((first, others)) = shown.split_once(GONE) else { return shown == truth };
    let follow = |rest| others.split(GONE).try_fold(rest, |rest: &str, part| Some(rest.split_once(part)?.1));
    truth.strip_prefix(first).and_then(follow).is_some()
}

/// Compares the steps through a program, its frames at each stop, and the answers to `questions` at the last.
fn is_debugged_as_with_llc(name: &str, flags: &[&str], main: &str, questions: &str) {
    let folder = tempfile::tempdir().unwrap();
    let ir = bitcode(&source(name), flags, folder.path());
    let programs = [BackEnd::Gisel("-O0"), BackEnd::Llc].map(|back_end| program(&ir, back_end));
    let repeated = |command| format!("run\nset $left = 1200\nwhile $left > 0\n{command}\nset $left = $left - 1\nend\n");
    let stepping =
        |command| format!("{SKIPPED}set print frame-arguments presence\nbreak {main}\n{}", repeated(command));
    let text = std::fs::read_to_string(source(name)).unwrap();
    let statements = (1..).zip(text.lines()).filter(|(_, line)| line.starts_with(' '));
    let breakpoints: String = statements.map(|(number, _)| format!("break {name}:{number}\n")).collect();
    let scripts = [
        ("frames", at_each_stop("backtrace -full"), STOP),
        ("steps", stepping("step"), "stop ()"),
        ("steps over calls", stepping("next"), "Breakpoint 1,"),
        (
            "breakpoints",
            format!("set print frame-arguments presence\n{breakpoints}{}", repeated("continue")),
            "stop();",
        ),
        ("questions", format!("break stop\nrun\nup\n{questions}\necho all answered\\n\n"), "all answered"),
    ];
    for (what, script, proof) in scripts {
        let [ours, theirs] = programs.each_ref().map(|program| without_repeats(&answers(program, &script)));
        assert!(theirs.contains(proof), "{name}: {what}: {theirs}");
        assert_same(&ours, &theirs, &format!("{name}: {what}"));
    }
}

#[test]
#[ignore = "needs clang-22, llc-22 and gdb"]
fn c_is_debugged_as_with_llc() {
    let questions = "print counter\nprint title\nprint corners\nprint own\nprint own_point\nprint shared\nptype nothing\n\
        print flow::calls\nptype struct bits\nptype enum colour\nptype variadic\nptype by_value\nptype quad\n\
        print depth\nfinish";
    for version in ["-gdwarf-4", "-gdwarf-5"] {
        is_debugged_as_with_llc("program.c", &[version], "main", questions);
    }
}

#[test]
#[ignore = "needs clang-22, llc-22 and gdb"]
fn cpp_is_debugged_as_with_llc() {
    let questions = "print *this\nprint name\nprint hidden\nprint shapes::Shape::made\nprint shapes::Shape::sides\n\
        ptype forms::Square\nptype shapes::Shape\nptype Kind\nptype Row<short, 3, false>\nptype Guard\nprint zero<short>\n\
        info vtbl *this\nfinish\nfinish";
    is_debugged_as_with_llc("program.cpp", &[], "main", questions);
}

#[test]
#[ignore = "needs llc-22 and gdb"]
fn rust_is_debugged_as_with_llc() {
    let questions = "print program::COUNTER\nprint program::NAMES\nptype program::Shape\nptype program::Table\nptype program::kinds\nfinish";
    is_debugged_as_with_llc("program.rs", &[], "program::main", questions);
}

/// The variables at each stop: for each frame, the lines `name = value`.
fn variables(program: &Path) -> Vec<Vec<String>> {
    let text = answers(program, &at_each_stop("frame apply all -q -s info args\nframe apply all -q -s info locals"));
    let stop = |text: &str| {
        text.lines().filter(|line| line.contains(" = ") && !line.contains('\t')).map(str::to_owned).collect()
    };
    text.split(STOP).skip(1).map(stop).collect()
}

/// Fails if `program` shows a variable wrongly at a stop. Gives how many it shows, and how many there are.
fn count_right_variables(program: &Path, truths: &[Vec<String>]) -> [usize; 2] {
    let stops = variables(program);
    assert_eq!(stops.len(), truths.len(), "{program:?}");
    for (number, (shown, truths)) in stops.iter().zip(truths).enumerate() {
        for line in shown.iter().filter(|line| !line.ends_with(GONE)) {
            let own: Vec<_> = truths.iter().filter(|truth| truth.split(' ').next() == line.split(' ').next()).collect();
            assert!(own.iter().any(|truth| agrees(line, truth)), "{program:?}, stop {number}: {line}, and not {own:?}");
        }
    }
    let shown = stops.iter().flatten().filter(|line| !line.ends_with(GONE)).count();
    [shown, truths.iter().map(Vec::len).sum()]
}

#[test]
#[ignore = "needs clang-22, llc-22 and gdb"]
fn optimized_programs_show_no_wrong_variable() {
    let programs: [(&str, &[&str]); _] = [
        ("program.c", &["-O2", "-gdwarf-4"]),
        ("program.c", &["-O2", "-gdwarf64"]),
        ("program.cpp", &["-O2"]),
        ("program.rs", &["-Copt-level=2"]),
        ("program.c", RAW),
        ("program.cpp", RAW),
        ("program.rs", &["-Copt-level=2", "-Cno-prepopulate-passes"]),
    ];
    for_each(
        &programs,
        |own| format!("{own:?}"),
        |&(name, flags)| {
            let folder = tempfile::tempdir().unwrap();
            let [plain, optimized] = [&[], flags].map(|flags| bitcode(&source(name), flags, folder.path()));
            // The optimizer's own mistakes show with either back end.
            let mut truths = variables(&program(&plain, BackEnd::Llc));
            truths
                .iter_mut()
                .zip(variables(&program(&optimized, BackEnd::Llc)))
                .for_each(|(own, more)| own.extend(more));
            for level in ["-O0", "-O2"] {
                let [shown, all] = count_right_variables(&program(&optimized, BackEnd::Gisel(level)), &truths);
                assert!(shown > all / 8, "{level} shows {shown} of {all}");
            }
        },
    );
}

#[test]
#[ignore = "needs clang-22, llc-22 and gdb"]
fn random_programs_show_no_wrong_variable_at_any_instruction() {
    let count = std::env::var("PROGRAMS").map_or(4, |text| text.parse().unwrap());
    for_each(
        &Vec::from_iter(0..count),
        |seed| format!("seed {seed}"),
        |&seed| {
            let folder = tempfile::tempdir().unwrap();
            let (path, traced) = (folder.path().join("random.c"), folder.path().join("traced"));
            std::fs::write(&path, random::program(seed)).unwrap();
            output(Command::new("gcc").args(["-w", "-DTRACE"]).arg(&path).arg("-o").arg(&traced));
            let trace = output(&mut Command::new(traced));
            let values: HashSet<&str> = trace.lines().collect();
            let plain = bitcode(&path, &["-w"], folder.path());
            let (raw, optimized) = (bitcode(&path, RAW, folder.path()), folder.path().join("optimized.bc"));
            output(Command::new("opt-22").arg(EXACT_PASSES).arg(&raw).arg("-o").arg(&optimized));
            let truths = variables(&program(&plain, BackEnd::Llc));
            for (ir, level) in [(&optimized, "-O0"), (&optimized, "-O2"), (&raw, "-O2")] {
                let program = program(ir, BackEnd::Gisel(level));
                let [shown, all] = count_right_variables(&program, &truths);
                assert!(shown > all / 8, "{level} shows {shown} of {all}");
                let script = "break main\nrun\nset $left = 1500\nset $top = $sp\nwhile $left-- && $sp <= $top\ninfo args\ninfo locals\nstepi\nend\n";
                let steps = answers(&program, script);
                let is_shown = |line: &&str| line.starts_with('v') && !line.ends_with(GONE);
                assert!(steps.lines().filter(is_shown).count() > 100, "{steps}");
                let wrong = steps.lines().filter(is_shown).find(|line| !values.contains(line));
                assert!(wrong.is_none(), "{level} shows {wrong:?}, which the variable never is");
            }
        },
    );
}
