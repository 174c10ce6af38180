//! gisel beside `llc-22`, as whole processes. Arguments name the programs, `bitcode`, `raw`, `classes`, `vectors`,
//! `scaling`, `spirv`, `c-builds`, `optimized-builds` or `rust-builds`; the default is all.
//!
//! The two take turns. A compile time is the least of several runs, and a run time is that of the median pair.

mod bitcode;
mod builds;
mod chart;
mod classes;
mod process;
mod raw;
mod scaling;
mod spirv;
mod vectors;

use process::{Usage, least, median_pair, text_size};
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAMS: [&str; 6] = ["lua", "zlib", "sqlite", "zstd", "bzip2", "lz4"];
/// The level of the IR, and of the back ends.
const SETTINGS: [(&str, &str); 3] = [("-O0", "-O0"), ("-O2", "-O0"), ("-O2", "-O2")];

/// The runs of a command that takes a second or two. The machine may be slow for several in a row.
const ROUNDS: usize = 15;

fn gisel(level: &str, input: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
    command.args(["compile", level]).arg(input);
    command
}

fn llc(level: &str, input: &Path) -> Command {
    let mut command = Command::new("llc-22");
    command.args([level, "-relocation-model=pic"]).arg(input);
    command
}

fn corpus(name: String) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/corpus").join(name)
}

/// What gisel, and then llc, made of one program.
struct Row {
    compile: [Usage; 2],
    run: [Usage; 2],
    text: [f64; 2],
}

fn measure(program: &str, (ir, level): (&str, &str), folder: &Path) -> Row {
    let input = corpus(format!("{program}{ir}.ll"));
    let objects = ["gisel.o", "llc.o"].map(|name| folder.join(name));
    let mut compilers = [gisel(level, &input), llc(level, &input)];
    compilers[0].arg("-o").arg(&objects[0]);
    compilers[1].arg("-filetype=obj").arg("-o").arg(&objects[1]);
    let compile = least(&mut compilers, if level == "-O0" { ROUNDS } else { 3 });

    let expected = std::fs::read(corpus(format!("{program}.expected"))).expect("run scripts/corpus");
    let mut programs = objects.each_ref().map(|object| {
        let linked = object.with_extension("out");
        process::output(Command::new("gcc").arg(object).args(["-lm", "-o"]).arg(&linked));
        assert!(process::output(&mut Command::new(&linked)) == expected, "{linked:?} prints something else");
        Command::new(linked)
    });
    let run = median_pair(&mut programs, if level == "-O0" { 3 } else { ROUNDS });
    Row { compile, run, text: objects.map(|o| text_size(&o)) }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

fn table(programs: &[&str], setting: (&str, &str), folder: &Path) -> Vec<Row> {
    println!("\n`{}` on `{}` IR:\n", setting.1, setting.0);
    println!(
        "| Program | gisel ms | llc ms | Times faster | Peak memory | Run time | `.text` |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    let ratios = |Row { compile: [ours, peer], run, text }: &Row| {
        [peer.cpu / ours.cpu, ours.memory / peer.memory, run[0].cpu / run[1].cpu, text[0] / text[1]]
    };
    let cells = |[speed, memory, run, text]: [f64; 4]| format!("{speed:.1} | {memory:.2} | {run:.2} | {text:.2} |");
    let mut rows = Vec::new();
    for program in programs {
        let row = measure(program, setting, folder);
        let [ours, peer] = row.compile.map(|usage| 1e3 * usage.cpu);
        println!("| {program} | {ours:.0} | {peer:.0} | {}", cells(ratios(&row)));
        rows.push(row);
    }
    println!("| geometric mean | | | {}", cells([0, 1, 2, 3].map(|at| mean(rows.iter().map(|row| ratios(row)[at])))));
    rows
}

fn threads(programs: &[&str], folder: &Path) {
    println!("\nWall time on one thread over that on two, and what two separate processes gain on this machine:\n");
    println!("| Program | `-O0` | `-O2` | Two processes |\n|---|--:|--:|--:|");
    for program in programs {
        let command = |level: &str, count: &str, name: &str| {
            let mut command = gisel(level, &corpus(format!("{program}{level}.ll")));
            command.args(["-j", count, "-o"]).arg(folder.join(name));
            command
        };
        let [low, high] = ["-O0", "-O2"].map(|level| {
            let [one, two] = least(&mut ["1", "2"].map(|count| command(level, count, count)), ROUNDS);
            assert!(std::fs::read(folder.join("1")).unwrap() == std::fs::read(folder.join("2")).unwrap());
            one.wall / two.wall
        });
        let together = |names: &[&str]| process::side_by_side(names.iter().map(|name| command("-O2", "1", name)));
        let [alone, both] = (0..ROUNDS)
            .fold([f64::MAX; 2], |best, _| [best[0].min(together(&["1"])), best[1].min(together(&["1", "2"]))]);
        println!("| {program} | {low:.2} | {high:.2} | {:.2} |", 2.0 * alone / both);
    }
}

fn main() {
    let names: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let wanted = |name: &&str| names.is_empty() || names.iter().any(|own| own == name);
    let folder = tempfile::tempdir().unwrap();
    if wanted(&"bitcode") {
        bitcode::table(folder.path());
    }
    if wanted(&"raw") {
        raw::table(folder.path());
    }
    if wanted(&"classes") {
        classes::table(folder.path());
    }
    if wanted(&"vectors") {
        vectors::tables(folder.path());
    }
    if wanted(&"scaling") {
        scaling::table(folder.path());
    }
    if wanted(&"spirv") {
        spirv::table(folder.path());
    }
    if wanted(&"c-builds") {
        builds::c_table(folder.path());
    }
    if wanted(&"optimized-builds") {
        builds::optimized_c_table(folder.path());
    }
    if wanted(&"rust-builds") {
        builds::rust_table(folder.path());
    }
    let programs: Vec<&str> = PROGRAMS.into_iter().filter(wanted).collect();
    if programs.is_empty() {
        return;
    }
    let [_, quick, optimized] = SETTINGS.map(|setting| table(&programs, setting, folder.path()));
    threads(&programs, folder.path());

    let point = |name, rows: &[Row], side: usize| {
        let relative = |of: fn(&Row) -> [Usage; 2]| {
            mean(rows.iter().zip(&optimized).map(|(row, best)| of(row)[side].cpu / of(best)[1].cpu))
        };
        (name, relative(|row| row.compile), relative(|row| row.run))
    };
    let points = [
        point("gisel -O0", &quick, 0),
        point("gisel -O2", &optimized, 0),
        point("llc -O0", &quick, 1),
        point("llc -O2", &optimized, 1),
    ];
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("performance.svg");
    std::fs::write(&path, chart::svg(&points)).unwrap();
    println!("\nThe chart is in {}", path.display());
}
