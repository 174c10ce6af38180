//! Class tests and math functions in every format, length and mode, linked by `gcc -lm` and compared with glibc.

#[path = "../tools/mod.rs"]
mod tools;

use std::fs;
use std::io::Write;
use std::process::Command;
use tools::*;

/// LLVM's name of each format as a type and in an intrinsic, in the order of `cells.h`.
const FORMATS: [(&str, &str); 6] =
    [("half", "f16"), ("bfloat", "bf16"), ("float", "f32"), ("double", "f64"), ("x86_fp80", "f80"), ("fp128", "f128")];
const LENGTHS: [usize; 4] = [1, 3, 4, 8];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Default,
    Strict,
    Fast,
    Flushing,
}

#[derive(Clone, Copy)]
struct Cell {
    format: usize,
    lanes: usize,
    mode: Mode,
}

fn cells(lengths: &[usize], modes: &[Mode]) -> Vec<Cell> {
    let shapes = (0..FORMATS.len()).flat_map(|format| lengths.iter().map(move |&lanes| (format, lanes)));
    shapes.flat_map(|(format, lanes)| modes.iter().map(move |&mode| Cell { format, lanes, mode })).collect()
}

impl Cell {
    fn shaped(self, element: &str) -> String {
        if self.lanes == 1 { element.into() } else { format!("<{} x {element}>", self.lanes) }
    }

    fn ty(self) -> String {
        self.shaped(FORMATS[self.format].0)
    }

    fn suffix(self) -> String {
        let lanes = if self.lanes == 1 { String::new() } else { format!("v{}", self.lanes) };
        lanes + FORMATS[self.format].1
    }

    fn class_tests(self, masks: &[u32]) -> (String, String) {
        let (ty, bools, bytes, suffix) = (self.ty(), self.shaped("i1"), self.shaped("i8"), self.suffix());
        let test = |(at, mask): (usize, &u32)| {
            format!(
                "%c{at} = call {bools} @llvm.is.fpclass.{suffix}({ty} %x, i32 {mask})
                 %b{at} = zext {bools} %c{at} to {bytes}
                 %p{at} = getelementptr i64, ptr %to, i64 {at}
                 store {bytes} %b{at}, ptr %p{at}, align 1\n"
            )
        };
        (masks.iter().map(|mask| format!(" {mask}")).collect(), masks.iter().enumerate().map(test).collect())
    }

    fn math(self, name: &str) -> (String, String) {
        let (ty, suffix) = (self.ty(), self.suffix());
        let operands = if ["pow", "atan2"].contains(&name) { format!("{ty} %x, {ty} %x") } else { format!("{ty} %x") };
        let environment = r#"metadata !"round.dynamic", metadata !"fpexcept.strict""#;
        let call = match self.mode {
            Mode::Strict => format!("{ty} @llvm.experimental.constrained.{name}.{suffix}({operands}, {environment})"),
            Mode::Fast => format!("fast {ty} @llvm.{name}.{suffix}({operands})"),
            _ => format!("{ty} @llvm.{name}.{suffix}({operands})"),
        };
        (name.into(), format!("%y = call {call}\nstore {ty} %y, ptr %to, align 1\n"))
    }
}

/// Compiles a function for each cell, from its name and its work on `%x`, and has the C `driver` check them all.
fn check(driver: &str, functions: Vec<(Cell, (String, String))>, variants: &[&[&str]], ulps: &str) {
    let (mut text, mut table, count) = (String::new(), String::new(), functions.len());
    let row = "{ ptr, ptr, i32, i32, i32 }";
    for (at, (cell, (name, work))) in functions.into_iter().enumerate() {
        let (ty, Cell { format, lanes, mode }) = (cell.ty(), cell);
        let (promise, attributes) = match mode {
            Mode::Default => ("", ""),
            Mode::Strict => ("", "strictfp"),
            Mode::Fast => ("nofpclass(nan inf)", r#""no-nans-fp-math"="true" "no-infs-fp-math"="true""#),
            Mode::Flushing => ("", r#""denormal-fp-math"="preserve-sign,preserve-sign""#),
        };
        text += &format!(
            "define void @work{at}({ty} {promise} %x, ptr %to) {attributes} {{\n{work}ret void\n}}
             define void @run{at}(ptr %from, ptr %to) {attributes} {{
               %x = load {ty}, ptr %from, align 1
               call void @work{at}({ty} %x, ptr %to)
               ret void
             }}
             @name{at} = private constant [{} x i8] c\"{name}\\00\"\n",
            name.len() + 1
        );
        table += &format!("{row} {{ ptr @run{at}, ptr @name{at}, i32 {format}, i32 {lanes}, i32 {} }}, ", mode as u8);
    }
    text += &format!("@cells = constant [{} x {row}] [{table}{row} zeroinitializer]\n", count + 1);

    let folder = tempfile::tempdir().unwrap();
    let [ir, object, program] = ["cells.ll", "cells.o", "program"].map(|name| folder.path().join(name));
    fs::write(&ir, text).unwrap();
    for options in variants {
        output(gisel().arg("compile").args(*options).arg(&ir).arg("-o").arg(&object));
        let driver = root().join("tests/float").join(driver);
        output(Command::new("gcc").arg("-O1").arg(driver).arg(&object).args(["-lm", "-o"]).arg(&program));
        assert_eq!(output(Command::new(&program).env("ULPS", ulps)), format!("{count} cells\n"), "{options:?}");
    }
}

const LEVELS: &[&[&str]] = &[&["-O0"], &["-O2"]];

/// A scalar is tested with every mask, and a vector with the named ones and a sample.
fn check_classes(cells: Vec<Cell>, variants: &[&[&str]]) {
    let mut random = fastrand::Rng::with_seed(3);
    let function = |cell: Cell| {
        let sample = [3, 516, 504, 264, 144, 96, 1, 0, 1023].into_iter().chain((0..16).map(|_| random.u32(..1024)));
        (cell, cell.class_tests(&if cell.lanes == 1 { (0..1024).collect() } else { sample.collect::<Vec<_>>() }))
    };
    check("classes.c", cells.into_iter().map(function).collect(), variants, "0");
}

#[test]
#[ignore = "needs gcc"]
fn class_tests_are_exact_and_raise_nothing() {
    check_classes(cells(&LENGTHS, &[Mode::Default, Mode::Strict, Mode::Fast, Mode::Flushing]), LEVELS);
}

#[test]
#[ignore = "needs gcc"]
fn class_tests_are_exact_without_fp_registers() {
    check_classes(cells(&[1, 3], &[Mode::Default]), &[&["--features", "+soft-float"]]);
}

/// Not every machine can run `vfpclass`, so this decodes it and applies the rules of Intel's manual.
#[test]
fn vfpclass_serves_only_the_masks_that_it_decides() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("masks.gmir");
    for attribute in ["strictfp", "strictfp daz"] {
        let function = |mask| {
            format!(
                "function @f{mask} -> (i1) {attribute} {{\n%x:f64 = G_ENTRY\n%c:i1 = G_IS_FPCLASS %x, {mask}\nG_RETURN %c\n}}\n"
            )
        };
        fs::write(&input, (0..1024).map(function).collect::<String>()).unwrap();
        let listing =
            output(gisel().args(["compile", "--features", "+avx512dq", "--emit", "asm", "-o", "-"]).arg(&input));
        let mut served = 0;
        for (mask, body) in listing.split(".cfi_startproc").skip(1).enumerate() {
            let Some((_, rest)) = body.split_once("vfpclasssd $") else { continue };
            let number = rest.split_once(", %xmm0, %k0\n\tkmovw %k0, ").unwrap().0;
            let immediate = u8::from_str_radix(number.trim_start_matches("0x"), 16).unwrap();
            // The bits of the immediate that accept each class, in the order of the mask.
            let exact = [0x80, 0x01, 0x10, 0x40, 0x60, 0x04, 0x02, 0x20, 0x00, 0x08];
            let flushed = [0x80, 0x01, 0x10, 0x40, 0x04, 0x04, 0x02, 0x02, 0x00, 0x08];
            for categories in [exact, if attribute.ends_with("daz") { flushed } else { exact }] {
                let accepted: usize =
                    (0..10).map(|class| usize::from(categories[class] & immediate != 0) << class).sum();
                assert_eq!(if body.contains("\tnot ") { accepted ^ 1023 } else { accepted }, mask, "{attribute}{body}");
            }
            served += 1;
        }
        assert!(served > 100, "only {served} masks use it");
    }
}

#[test]
#[ignore = "needs gcc"]
fn the_tangent_is_glibcs() {
    let all = cells(&LENGTHS, &[Mode::Default, Mode::Strict, Mode::Fast]);
    assert_eq!(all.len(), 72);
    check("math.c", all.into_iter().map(|cell| (cell, cell.math("tan"))).collect(), LEVELS, "0");
}

const FAMILY: &str = "tan sin cos asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow";

fn family(cells: &[Cell]) -> Vec<(Cell, (String, String))> {
    FAMILY.split(' ').flat_map(|name| cells.iter().map(move |&cell| (cell, cell.math(name)))).collect()
}

#[test]
#[ignore = "needs gcc"]
fn the_math_family_is_glibcs() {
    check("math.c", family(&cells(&[1, 3], &[Mode::Default, Mode::Strict])), &LEVELS[1..], "0");
}

#[test]
#[ignore = "needs gcc"]
fn libmvec_is_within_its_four_ulps() {
    let cells: Vec<Cell> =
        cells(&[2, 3, 4, 8], &[Mode::Default]).into_iter().filter(|cell| matches!(cell.format, 2 | 3)).collect();
    check("math.c", family(&cells), &[&["--veclib", "libmvec"]], "4");
    if is_x86_feature_detected!("avx2") {
        check("math.c", family(&cells), &[&["--veclib", "libmvec", "--features", "+avx2"]], "4");
    } else {
        // This is not captured, as `eprintln!` would be.
        writeln!(std::io::stderr(), "this CPU lacks AVX2, so libmvec's 256-bit routines are not run").ok();
    }
}

#[test]
#[ignore = "needs gcc and clang-22"]
fn soft_float_code_computes_the_same_without_fp_registers() {
    let (folder, sources) = (tempfile::tempdir().unwrap(), root().join("tests/float"));
    let [ir, object] = ["soft.ll", "soft.o"].map(|name| folder.path().join(name));
    let flags = ["-O1", "-fno-math-errno", "-ffp-contract=off", "-S", "-emit-llvm", "-o"];
    output(Command::new("clang-22").args(flags).arg(&ir).arg(sources.join("soft.c")));
    let compile = || {
        let mut command = gisel();
        command.args(["compile", "--features", "+soft-float"]).arg(&ir).arg("-o");
        command
    };
    let listing = output(compile().args(["-", "--emit", "asm"]));
    assert!(listing.contains("tanf128") && !listing.contains("mm") && !listing.contains("\tf"), "{listing}");
    output(compile().arg(&object));
    output(Command::new("objcopy").arg("--prefix-symbols=soft_").arg(&object));
    assert_eq!(
        link_and_run("gcc", &[&object, &sources.join("soft.c"), &sources.join("soft_runtime.c")]),
        "256 agree\n"
    );
}
