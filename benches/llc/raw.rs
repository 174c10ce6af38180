//! IR that no optimizer has seen, through gisel's `-O2`, and through `opt-22 -O2` and then `llc-22 -O2`.

use crate::process::{least, median_pair, output, text_size};
use crate::{corpus, mean};
use std::path::{Path, PathBuf};
use std::process::Command;

const CXX_AND_RUST: [&str; 4] = ["simdjson", "meshoptimizer", "regex", "serde_json"];

/// LLVM takes up to half a minute for one of these programs, which evens out the machine's changes of speed.
const PEER_COMPILES: usize = 2;
const OWN_COMPILES: usize = 7;
const RUNS: usize = 7;

/// The milliseconds of gisel and of LLVM. Then how many times faster gisel is, and its memory, run time and code over LLVM's.
type Row = ([f64; 2], [f64; 4]);

/// The Rust programs call the toolchain's standard library.
fn link(object: &Path) -> PathBuf {
    let folder = String::from_utf8(output(Command::new("rustc").args(["--print", "target-libdir"]))).unwrap();
    let script = r#"g++ "$1" -o "$2" -Wl,--as-needed "$3"/libstd-*.so -Xlinker -rpath -Xlinker "$3""#;
    let program = object.with_extension("out");
    output(Command::new("sh").args(["-ec", script, "link"]).args([object, &program]).arg(folder.trim_end()));
    program
}

fn measure(program: &str, folder: &Path) -> Row {
    let (input, optimized) = (corpus(format!("{program}-raw.bc")), folder.join("optimized.bc"));
    let objects = ["gisel.o", "llc.o"].map(|name| folder.join(name));
    let mut gisel = crate::gisel("-O2", &input);
    gisel.arg("-o").arg(&objects[0]);
    let mut llvm = [Command::new("opt-22"), crate::llc("-O2", &optimized)];
    llvm[0].arg("-O2").arg(&input).arg("-o").arg(&optimized);
    llvm[1].args(["-filetype=obj", "-o"]).arg(&objects[1]);
    let [opt, llc] = least(&mut llvm, PEER_COMPILES);
    let [ours] = least(&mut [gisel], OWN_COMPILES);

    let mut programs = objects.each_ref().map(|object| Command::new(link(object)));
    let [found, expected] = programs.each_mut().map(output);
    assert!(found == expected, "the programs from {input:?} print different results");
    let run = median_pair(&mut programs, RUNS);
    let (peer, text) = (opt.cpu + llc.cpu, objects.map(|object| text_size(&object)));
    let memory = ours.memory / opt.memory.max(llc.memory);
    ([1e3 * ours.cpu, 1e3 * peer], [peer / ours.cpu, memory, run[0].cpu / run[1].cpu, text[0] / text[1]])
}

fn cells([speed, memory, run, text]: [f64; 4]) -> String {
    format!("{speed:.1} | {memory:.2} | {run:.2} | {text:.2} |")
}

fn print_mean(name: &str, rows: &[[f64; 4]]) {
    println!("| {name} | | | {}", cells([0, 1, 2, 3].map(|at| mean(rows.iter().map(|row| row[at])))));
}

pub fn table(folder: &Path) {
    println!("\n`-O2` on IR that no optimizer has seen:\n");
    println!("| Program | gisel ms | opt and llc ms | Times faster | Peak memory | Run time | `.text` |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let row = |program: &str| {
        let ([ours, peer], ratios) = measure(program, folder);
        println!("| {program} | {ours:.0} | {peer:.0} | {}", cells(ratios));
        ratios
    };
    let (c, others) = (crate::PROGRAMS.map(row), CXX_AND_RUST.map(row));
    print_mean("geometric mean of C", &c);
    print_mean("of C++ and Rust", &others);
    print_mean("of all", &[&c[..], &others].concat());
}
