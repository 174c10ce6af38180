//! Long vectors and masks cross a call as llc passes them.

use crate::tools::{gisel, link_and_run, output};
use std::fmt::Write;
use std::process::Command;

const TYPES: [&str; 10] = [
    "<16 x float>",
    "<64 x i8>",
    "<8 x i64>",
    "<32 x i32>",
    "<8 x i32>",
    "<2 x i1>",
    "<8 x i1>",
    "<16 x i1>",
    "<32 x i1>",
    "<64 x i1>",
];
/// More than the registers hold.
const ARGUMENTS: usize = 10;
const ROOM: usize = 128;

/// A module of callees, which store their arguments and return the last, and one with a `main` that prints all that.
fn modules(attributes: &str) -> [String; 2] {
    let mut callees = String::new();
    let mut declarations = String::new();
    let mut calls = String::new();
    for (number, ty) in TYPES.into_iter().enumerate() {
        let parameters: String = (0..ARGUMENTS).map(|at| format!(", {ty} %x{number}.{at}")).collect();
        writeln!(declarations, "declare {ty} @f{number}(ptr %out{parameters}) {attributes}").unwrap();
        writeln!(callees, "define {ty} @f{number}(ptr %out{parameters}) {attributes} {{").unwrap();
        for at in 0..ARGUMENTS {
            writeln!(
                callees,
                "store {ty} %x{number}.{at}, ptr getelementptr (i8, ptr @out, i64 {}), align 1",
                at * ROOM
            )
            .unwrap();
            writeln!(calls, "%x{number}.{at} = load {ty}, ptr getelementptr (i8, ptr @in, i64 {}), align 1", 3 * at)
                .unwrap();
        }
        writeln!(callees, "ret {ty} %x{number}.{}\n}}", ARGUMENTS - 1).unwrap();
        writeln!(calls, "%r{number} = call {ty} @f{number}(ptr null{parameters})").unwrap();
        writeln!(calls, "store {ty} %r{number}, ptr getelementptr (i8, ptr @out, i64 {}), align 1", ARGUMENTS * ROOM)
            .unwrap();
        writeln!(calls, "call void @print(i1 {})", ty == "<2 x i1>").unwrap();
    }
    let globals = "@in = external global i8\n@out = external global i8\n";
    let main = format!("declare void @print(i1 zeroext)\ndefine void @run() {attributes} {{\n{calls}ret void\n}}");
    [format!("{globals}{callees}"), format!("{globals}{declarations}{main}")]
}

/// The bits of a byte that a short mask leaves open are not printed.
const MAIN: &str = r#"#include <stdio.h>
#include <string.h>
unsigned char in[256], out[2048];
void run(void);
void print(_Bool is_short) {
  for (int at = 0; at < 2048; at++) printf("%02x", out[at] & (is_short ? 3 : 255));
  memset(out, 0, sizeof out);
}
int main(void) {
  for (int at = 0; at < 256; at++) in[at] = at * 167 + 13;
  run();
}"#;

pub fn agree_with_llc(cpu: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("main.c"), MAIN).unwrap();
    for width in [256, 512] {
        let modules = modules(&format!("\"target-cpu\"=\"{cpu}\" \"min-legal-vector-width\"=\"{width}\""));
        let [callees, caller] = [0, 1].map(|side| {
            let source = path(&format!("{side}.ll"));
            std::fs::write(&source, &modules[side]).unwrap();
            let objects = ["llc", "-O0", "-O2"].map(|name| path(&format!("{side}{name}.o")));
            output(
                Command::new("llc-22")
                    .args(["-filetype=obj", "-relocation-model=pic", "-o"])
                    .args([&objects[0], &source]),
            );
            for (level, object) in ["-O0", "-O2"].into_iter().zip(&objects[1..]) {
                output(gisel().args(["compile", level, "-o"]).args([object, &source]));
            }
            objects
        });
        let run =
            |callee: usize, calling: usize| link_and_run("gcc", &[&path("main.c"), &callees[callee], &caller[calling]]);
        let expected = run(0, 0);
        for (callee, calling) in [(0, 1), (0, 2), (1, 0), (2, 0)] {
            assert!(
                run(callee, calling) == expected,
                "{:?} calls {:?} at {width} bits",
                caller[calling],
                callees[callee]
            );
        }
    }
}
