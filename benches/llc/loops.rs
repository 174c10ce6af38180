//! The run time of small loops that clang vectorizes, at each level of x86-64 that the machine has.

use crate::process::{least, output};
use std::path::Path;
use std::process::Command;

/// How many times one process runs its loop.
const REPEATS: &str = "100000";

/// The programs that gisel, and then llc, make of the loops for `cpu`.
fn build(cpu: &str, folder: &Path) -> [std::path::PathBuf; 2] {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/loops.c");
    let ir = folder.join("loops.ll");
    let mut clang = Command::new("clang-22");
    output(
        clang.args(["-O2", "-fno-math-errno", "-S", "-emit-llvm", &format!("-march={cpu}"), "-o"]).args([&ir, &source]),
    );
    let objects = ["gisel", "llc"].map(|name| folder.join(format!("{name}-{cpu}.o")));
    output(crate::gisel("-O2", &ir).arg("-o").arg(&objects[0]));
    output(crate::llc("-O2", &ir).args(["-filetype=obj", "-o"]).arg(&objects[1]));
    let programs = objects.map(|object| {
        output(Command::new("gcc").arg(&object).args(["-lm", "-o"]).arg(object.with_extension("out")));
        object.with_extension("out")
    });
    assert!(output(&mut Command::new(&programs[0])) == output(&mut Command::new(&programs[1])), "checksums differ");
    programs
}

pub fn table(folder: &Path) {
    println!("\nThe run time of vectorized loops over llc's, at `-O2`:\n");
    println!("| CPU | Geometric mean | Loops over 1.25 | The slowest |\n|---|--:|--:|---|");
    let levels = [
        ("x86-64", true),
        ("x86-64-v3", is_x86_feature_detected!("avx2")),
        ("x86-64-v4", is_x86_feature_detected!("avx512vl")),
    ];
    for (cpu, runs_here) in levels {
        if !runs_here {
            println!("| {cpu} | this machine cannot run it | | |");
            continue;
        }
        let programs = build(cpu, folder);
        let names = String::from_utf8(output(Command::new(&programs[1]).arg("list"))).unwrap();
        let ratio = |name| {
            let mut commands = programs.each_ref().map(Command::new);
            commands.iter_mut().for_each(|command| _ = command.args([name, REPEATS]));
            let [ours, peer] = least(&mut commands, crate::ROUNDS);
            (ours.cpu / peer.cpu, name)
        };
        let mut ratios: Vec<(f64, &str)> = names.lines().map(ratio).collect();
        ratios.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mean = crate::mean(ratios.iter().map(|own| own.0));
        let slow = ratios.iter().filter(|own| own.0 > 1.25).count();
        let slowest: Vec<String> = ratios[..3].iter().map(|(ratio, name)| format!("`{name}` {ratio:.1}")).collect();
        println!("| {cpu} | {mean:.2} | {slow} of {} | {} |", ratios.len(), slowest.join(", "));
    }
}
