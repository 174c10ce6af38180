//! Builds a program with either back end, and runs gdb on it.

use crate::tools::{files_under, gisel, output, verify_dwarf};
use std::path::{Path, PathBuf};
use std::process::Command;

/// These make the answers the same on any machine, and leave out what differs between two right programs.
const SETTINGS: &str = "\
set debug-file-directory /nonexistent
set auto-load off
set debuginfod enabled off
set width 0
set print frame-arguments all
set print entry-values no
set print symbol off
set startup-with-shell off
";

#[derive(Clone, Copy)]
pub enum BackEnd<'a> {
    Llc,
    Gisel(&'a str),
}

/// Compiles `source` with `flags` to bitcode in `folder`.
pub fn bitcode(source: &Path, flags: &[&str], folder: &Path) -> PathBuf {
    let ir = folder.join(format!("unit{}.bc", flags.concat()));
    if source.extension().unwrap() == "rs" {
        let common = ["--edition=2024", "-g", "--emit=llvm-bc", "-Ccodegen-units=1", "-Cprefer-dynamic"];
        output(Command::new("rustc").args(common).args(flags).arg(source).arg("-o").arg(&ir));
    } else {
        let standard = if source.extension().unwrap() == "c" { "-std=gnu23" } else { "-std=gnu++20" };
        output(
            Command::new("clang-22")
                .args(["-g", "-c", "-emit-llvm", standard])
                .args(flags)
                .arg(source)
                .arg("-o")
                .arg(&ir),
        );
    }
    ir
}

/// Compiles `ir` and links it, with the standard libraries of all three languages at hand.
pub fn program(ir: &Path, back_end: BackEnd) -> PathBuf {
    let object = ir.with_extension(if let BackEnd::Gisel(level) = back_end { level } else { "llc" });
    match back_end {
        BackEnd::Llc => {
            output(
                Command::new("llc-22")
                    .args(["-O0", "-filetype=obj", "-relocation-model=pic", "-o"])
                    .arg(&object)
                    .arg(ir),
            );
        }
        BackEnd::Gisel(level) => {
            output(gisel().args(["compile", level, "-o"]).arg(&object).arg(ir));
            verify_dwarf(&object);
        }
    }
    let libraries = PathBuf::from(output(Command::new("rustc").arg("--print=target-libdir")).trim());
    let is_standard = |path: &PathBuf| path.file_name().unwrap().as_encoded_bytes().starts_with(b"libstd-");
    let standard = files_under(&libraries, "so").into_iter().find(is_standard).unwrap();
    let linked = object.with_added_extension("out");
    let mut link = Command::new("g++");
    link.arg(&object).arg("-Wl,--as-needed").arg(standard).args(["-Xlinker", "-rpath", "-Xlinker"]).arg(libraries);
    output(link.arg("-o").arg(&linked));
    linked
}

/// What gdb prints for `script` on `program`, with `ADDRESS` for each address. An error ends the script.
pub fn answers(program: &Path, script: &str) -> String {
    let file = program.with_added_extension("gdb");
    std::fs::write(&file, [SETTINGS, script].concat()).unwrap();
    let ended = Command::new("gdb")
        .args(["-nx", "-batch", "-iex", "set auto-load off", "-x"])
        .arg(&file)
        .arg(program)
        .current_dir(program.parent().unwrap())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&ended.stdout);
    let is_noise = |line: &&str| ["[", "Using host"].iter().any(|start| line.starts_with(start));
    text.lines().filter(|line| !is_noise(line)).map(|line| without_addresses(line) + "\n").collect()
}

/// A frame's line has its address only if that is in the middle of a row of the line table, so that is left out.
fn without_addresses(line: &str) -> String {
    let mut parts = line.split("0x");
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|digit: char| digit.is_ascii_hexdigit());
        match rest.strip_prefix(" in ") {
            Some(rest) => text += rest,
            None if part.len() - rest.len() > 3 => text += &format!("ADDRESS{rest}"),
            None => text += &format!("0x{part}"),
        }
    }
    text
}

/// What stands ahead of the answers for each stop.
pub const STOP: &str = "---- stop\n";

/// A script that runs `commands` at each call of `stop`.
pub fn at_each_stop(commands: &str) -> String {
    format!("break stop\nrun\nwhile $_isvoid($_exitcode)\necho {}\\n\n{commands}\ncontinue\nend\n", STOP.trim())
}
