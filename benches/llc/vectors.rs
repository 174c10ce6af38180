//! Vector and wide-integer programs, and small loops that clang vectorizes, at each level of x86-64. A level that the
//! machine lacks is only compiled.

use crate::process::{least, median_pair, output};
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAMS: [&str; 7] =
    ["simdjson", "xxhash", "meshoptimizer", "matrixmultiply", "num-bigint", "crc32fast", "chacha20"];

/// How many times one process runs its loop.
const REPEATS: &str = "100000";

/// gisel takes some milliseconds on most of these inputs, so a few runs can all be slow.
const COMPILES: usize = 7;

/// The objects that gisel, and then llc, make of `ir`, and how many times faster gisel does so.
fn compile(ir: &Path, folder: &Path) -> ([PathBuf; 2], f64) {
    let objects = ["gisel.o", "llc.o"].map(|name| folder.join(name));
    let mut compilers = [crate::gisel("-O2", ir), crate::llc("-O2", ir)];
    compilers[0].arg("-o").arg(&objects[0]);
    compilers[1].args(["-filetype=obj", "-o"]).arg(&objects[1]);
    let [ours, peer] = least(&mut compilers, COMPILES);
    (objects, peer.cpu / ours.cpu)
}

/// The same, with the objects linked.
fn build(ir: &Path, folder: &Path) -> ([PathBuf; 2], f64) {
    let (objects, speed) = compile(ir, folder);
    let programs = objects.map(|object| {
        output(Command::new("g++").arg(&object).arg("-o").arg(object.with_extension("out")));
        object.with_extension("out")
    });
    let [found, expected] = programs.each_ref().map(|program| output(&mut Command::new(program)));
    assert!(found == expected, "the programs from {ir:?} print different results");
    (programs, speed)
}

fn run_time(programs: &[PathBuf; 2], arguments: &[&str]) -> f64 {
    let mut commands = programs.each_ref().map(Command::new);
    commands.iter_mut().for_each(|command| _ = command.args(arguments));
    let [ours, peer] = median_pair(&mut commands, crate::ROUNDS);
    ours.cpu / peer.cpu
}

fn program_ir(name: &str, cpu: &str) -> PathBuf {
    crate::corpus(format!("{name}-{cpu}.ll"))
}

fn loops_ir(cpu: &str, folder: &Path) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/loops.c");
    let ir = folder.join("loops.ll");
    let options = ["-O2", "-fno-math-errno", "-S", "-emit-llvm", &format!("-march={cpu}"), "-o"];
    output(Command::new("clang-22").args(options).args([&ir, &source]));
    ir
}

/// The run time of each loop over llc's, the slowest first, and how many times faster gisel compiles them.
fn loops(cpu: &str, folder: &Path) -> (Vec<(f64, String)>, f64) {
    let (programs, speed) = build(&loops_ir(cpu, folder), folder);
    let names = String::from_utf8(output(Command::new(&programs[1]).arg("list"))).unwrap();
    let mut ratios: Vec<_> = names.lines().map(|name| (run_time(&programs, &[name, REPEATS]), name.into())).collect();
    ratios.sort_by(|a, b| b.0.total_cmp(&a.0));
    (ratios, speed)
}

fn level(cpu: &str, folder: &Path) {
    println!("\n`-O2` for `{cpu}`:\n\n| Program | Times faster | Run time |\n|---|--:|--:|");
    let mut rows = Vec::new();
    for name in PROGRAMS {
        let (programs, speed) = build(&program_ir(name, cpu), folder);
        let run = run_time(&programs, &[]);
        println!("| {name} | {speed:.1} | {run:.2} |");
        rows.push([speed, run]);
    }
    let (ratios, speed) = loops(cpu, folder);
    let run = crate::mean(ratios.iter().map(|own| own.0));
    println!("| {} loops | {speed:.1} | {run:.2} |", ratios.len());
    rows.push([speed, run]);
    let [speed, run] = [0, 1].map(|at| crate::mean(rows.iter().map(|row| row[at])));
    println!("| geometric mean | {speed:.1} | {run:.2} |");
    let slow: Vec<String> =
        ratios.iter().filter(|own| own.0 > 1.25).map(|(ratio, name)| format!("`{name}` {ratio:.2}")).collect();
    println!("\n{} loops are over 1.25. {}", slow.len(), slow.join(", "));
}

fn compile_times(cpu: &str, folder: &Path) {
    println!("\n`-O2` for `{cpu}`, which this machine cannot run:\n\n| Program | Times faster |\n|---|--:|");
    let inputs = PROGRAMS.map(|name| (name, program_ir(name, cpu)));
    let mut speeds = Vec::new();
    for (name, ir) in inputs.into_iter().chain([("loops", loops_ir(cpu, folder))]) {
        let (_, speed) = compile(&ir, folder);
        println!("| {name} | {speed:.1} |");
        speeds.push(speed);
    }
    println!("| geometric mean | {:.1} |", crate::mean(speeds.into_iter()));
}

pub fn tables(folder: &Path) {
    let levels = [
        ("x86-64", true),
        ("x86-64-v3", is_x86_feature_detected!("avx2")),
        ("x86-64-v4", is_x86_feature_detected!("avx512vl")),
    ];
    for (cpu, runs_here) in levels {
        if runs_here { level(cpu, folder) } else { compile_times(cpu, folder) }
    }
}
