//! Compile time from bitcode, without debug information and with it.

use crate::process::least;
use crate::{PROGRAMS, ROUNDS, corpus, gisel, llc, mean};
use std::path::Path;

/// The level of the IR and of the back ends, and the end of the input's name.
const SETTINGS: [(&str, &str); 4] = [("-O0", ".bc"), ("-O0", "-g.bc"), ("-O2", ".bc"), ("-O2", "-g.bc")];

/// The CPU time of gisel, and then of llc.
fn measure(program: &str, (level, suffix): (&str, &str), folder: &Path) -> [f64; 2] {
    let input = corpus(format!("{program}{level}{suffix}"));
    let mut compilers = [gisel(level, &input), llc(level, &input)];
    compilers[0].arg("-o").arg(folder.join("gisel.o"));
    compilers[1].arg("-filetype=obj").arg("-o").arg(folder.join("llc.o"));
    least(&mut compilers, if level == "-O0" { ROUNDS / 2 } else { 3 }).map(|usage| usage.cpu)
}

pub fn table(folder: &Path) {
    println!("\nFrom bitcode, how many times faster gisel is, with its milliseconds and llc's:\n");
    println!("| Program | `-O0` | `-O0 -g` | `-O2` | `-O2 -g` |\n|---|--:|--:|--:|--:|");
    let rows = PROGRAMS.map(|program| {
        let times = SETTINGS.map(|setting| measure(program, setting, folder));
        let cells = times.map(|[ours, peer]| format!("{:.1} ({:.0}, {:.0})", peer / ours, 1e3 * ours, 1e3 * peer));
        println!("| {program} | {} |", cells.join(" | "));
        times.map(|[ours, peer]| peer / ours)
    });
    let means = [0, 1, 2, 3].map(|at| format!("{:.1}", mean(rows.iter().map(|row| row[at]))));
    println!("| geometric mean | {} |", means.join(" | "));
}
