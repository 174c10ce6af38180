//! Whole builds through the drivers, beside clang and cargo. The time is that of every process, linkers included.

use crate::process::{self, Usage, median_pair};
use std::path::Path;
use std::process::Command;

const ROUNDS: usize = 5;
const OPTIMIZED_ROUNDS: usize = 3;

/// The flags and the sources of each C program, in the corpus's `vendor`.
const C_PROGRAMS: [(&str, &str, &str); 6] = [
    ("lua", "-DLUA_USE_LINUX -Ilua-src/lua-5.4.9", "lua-src/lua-5.4.9/*.c"),
    ("zlib", "-DHAVE_UNISTD_H -Ilibz-sys/src/zlib", "libz-sys/src/zlib/*.c"),
    ("sqlite", "-Ilibsqlite3-sys/sqlite3", "libsqlite3-sys/sqlite3/sqlite3.c"),
    ("zstd", "-DZSTD_DISABLE_ASM -Izstd-sys/zstd/lib", "zstd-sys/zstd/lib/{common,compress,decompress}/*.c"),
    (
        "bzip2",
        "-DBZ_NO_STDIO -Ibzip2-sys/bzip2-1.0.8",
        "bzip2-sys/bzip2-1.0.8/{blocksort,huffman,crctable,randtable,compress,decompress,bzlib}.c",
    ),
    ("lz4", "-Ilz4-sys/liblz4/lib", "lz4-sys/liblz4/lib/lz4{,hc}.c"),
];

/// The dependencies of each Rust program, and an expression that is true.
const RUST_PROGRAMS: [(&str, &str, &str); 2] = [
    ("regex", r#"regex = "=1.11.1""#, r#"regex::Regex::new(r"^\w+@\d{2}$").unwrap().is_match("ünï@42")"#),
    (
        "serde",
        "serde = { version = \"=1.0.219\", features = [\"derive\"] }\nserde_json = \"=1.0.140\"",
        r#"{ #[derive(serde::Deserialize)] struct P { x: u8 } serde_json::from_str::<P>("{\"x\":7}").unwrap().x == 7 }"#,
    ),
];

/// The commands of gisel, and then of its peer, that run `script` with the compiler as their arguments.
fn sides(script: &str, folder: &Path, driver: &str, peer: &str) -> [Command; 2] {
    [("gisel", &[env!("CARGO_BIN_EXE_gisel"), driver][..]), ("peer", &[peer])].map(|(side, compiler)| {
        let mut shell = Command::new("bash");
        shell.args(["-ec", script, "build"]).args(compiler).env("OUT", folder.join(side));
        shell.env("GISEL_CLANG", "clang-22").env("XDG_CACHE_HOME", folder);
        shell
    })
}

/// One process for each source, as make would start them, and then one that links.
fn c_build(&(name, flags, sources): &(&str, &str, &str), (level, rounds): (&str, usize), folder: &Path) -> [Usage; 2] {
    let script = format!(
        r#"rm -rf "$OUT"; mkdir "$OUT"
        for source in {sources} "$MAIN"; do "$@" -w {level} {flags} -c "$source" -o "$OUT/$((++count)).o"; done
        "$@" "$OUT"/*.o -lm -o "$OUT/program""#
    );
    let mut commands = sides(&script, folder, "cc", "clang-22");
    let main = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/programs/{name}.c"));
    for command in &mut commands {
        command.current_dir(crate::corpus("vendor".into())).env("MAIN", &main).env("GISEL_OWN_OPTIMIZER", "1");
    }
    let usage = median_pair(&mut commands, rounds);
    let expected = std::fs::read(crate::corpus(format!("{name}.expected"))).expect("run scripts/corpus");
    assert!(
        process::output(&mut Command::new(folder.join("gisel/program"))) == expected,
        "{name} prints something else"
    );
    usage
}

fn rust_build(&(name, dependencies, truth): &(&str, &str, &str), folder: &Path) -> [Usage; 2] {
    let project = folder.join(name);
    std::fs::create_dir_all(project.join("src")).unwrap();
    let manifest = format!("[package]\nname = \"program\"\nedition = \"2024\"\n[dependencies]\n{dependencies}\n");
    std::fs::write(project.join("Cargo.toml"), manifest).unwrap();
    std::fs::write(project.join("src/main.rs"), format!("fn main() {{ assert!({truth}); }}\n")).unwrap();
    process::output(Command::new("cargo").args(["fetch", "--quiet"]).current_dir(&project));

    let script = r#"rm -rf "$OUT"; "$@" build --quiet --offline --target-dir "$OUT""#;
    let mut commands = sides(script, folder, "cargo", "cargo");
    for command in &mut commands {
        command.current_dir(&project);
    }
    let usage = median_pair(&mut commands, ROUNDS);
    process::output(&mut Command::new(folder.join("gisel/debug/program")));
    usage
}

fn table<'a>(title: &str, peer: &str, rows: impl Iterator<Item = (&'a str, [Usage; 2])>) {
    println!("\n{title}, in CPU time:\n\n| Program | gisel s | {peer} s | Times faster |\n|---|--:|--:|--:|");
    let mut ratios = Vec::new();
    for (name, [ours, theirs]) in rows {
        println!("| {name} | {:.2} | {:.2} | {:.2} |", ours.cpu, theirs.cpu, theirs.cpu / ours.cpu);
        ratios.push(theirs.cpu / ours.cpu);
    }
    println!("| geometric mean | | | {:.2} |", crate::mean(ratios.into_iter()));
}

pub fn c_table(folder: &Path) {
    let rows = C_PROGRAMS.iter().map(|own| (own.0, c_build(own, ("-O0 -g", ROUNDS), folder)));
    table("A whole C build with `-O0 -g`", "clang", rows);
}

pub fn optimized_c_table(folder: &Path) {
    let rows = C_PROGRAMS.iter().map(|own| (own.0, c_build(own, ("-O2", OPTIMIZED_ROUNDS), folder)));
    table("A whole C build with `-O2`, and with gisel's own optimizer", "clang", rows);
}

pub fn rust_table(folder: &Path) {
    table("A whole Rust debug build", "cargo", RUST_PROGRAMS.iter().map(|own| (own.0, rust_build(own, folder))));
}
