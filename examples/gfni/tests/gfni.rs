//! What follows from the one row and its rules.

use gisel::generic::*;
use gisel::{Address, Compiler, Plugin, Stage, Target, Type, features, instructions, select, text};
use gisel_check::{Checker, Runner};
use gisel_gfni::plugin;
use gisel_x86_64::X86_64;
use gisel_x86_64::machine::*;
use iced_x86::{Code, Decoder, Register};
use std::io::Write;
use std::process::Command;

fn target() -> X86_64 {
    X86_64::new().with_plugin(plugin())
}

fn has_gfni() -> bool {
    cpuid(7, 0).ecx(8)
}

/// It compares rules through the meaning of the row on any CPU, and as machine code too where that can run.
fn checker(target: &X86_64) -> Checker<'_> {
    let checker = Checker::native(target, Runner::new("cc")).only("examples/gfni");
    if has_gfni() { checker.with_features("+gfni") } else { checker.with_foreign_features("+gfni") }
}

#[test]
fn the_checker_runs_the_rule() {
    let target = target();
    checker(&target).only("G_BITREVERSE").tables().assert_ok();
    for report in [checker(&target).selector(), checker(&target).legalizer()] {
        report.assert_ok();
        assert!(report.outcomes().iter().any(|outcome| outcome.compared > 0), "{report}");
    }
}

#[test]
fn the_meaning_alone_checks_the_rule() {
    let target = target();
    let report = Checker::new(&target).with_features("+gfni").only("examples/gfni").selector();
    report.assert_ok();
    assert!(report.outcomes()[0].compared > 0, "{report}");
}

/// The row has the right meaning and the opcode of `gf2p8affineinvqb`, so only the machine can tell.
#[test]
fn the_machine_shows_a_wrong_encoding() {
    const MIRROR: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];
    features! { static FEATURES; GFNI("gfni") {} }
    instructions! {
        static ROWS: Row => asm!;
        Inverse(x: Xmm, matrix: Xmm) -> (d: Xmm = x) {
            needs = GFNI, encode("66 0F3A CF /r ib", reg = d, rm = matrix, imm = 0),
            meaning = bitreverse(low(Type::I8.vector(16), x)),
        }
    }
    select! { static WRONG; (G_BITREVERSE x): v16i8 if GFNI => Inverse(x, Load128(literal(&MIRROR))); }
    let target = target().with_plugin(Plugin::new().with_features(FEATURES).with_instructions(ROWS).with_select(WRONG));
    Checker::new(&target).with_features("+gfni").only("Inverse").selector().assert_ok();
    if has_gfni() {
        let report = checker(&target).only("Inverse").selector();
        assert!(report.to_string().contains("the result should be"), "{report}");
    } else {
        writeln!(std::io::stderr(), "this CPU lacks GFNI, so the rules are checked by meaning and are not run").ok();
    }
}

#[test]
fn every_pair_of_registers_decodes_as_it_was_written() {
    let pairs = || (0..16).flat_map(|x| (0..16).map(move |matrix| (x, matrix, (16 * x + matrix) as u8)));
    let line = |(x, matrix, n)| format!("$xmm{x} = Gf2p8affineqb $xmm{x}, $xmm{matrix}, {n}\n");
    let body: String = pairs().map(line).collect();
    let source = format!("function @f features \"+gfni\" after allocate {{\n{body}Ret xmm\n}}");
    let target = target();
    let module = text::parse(source.as_bytes(), target.vocabulary()).unwrap();
    let image = Compiler::new(&target).compile(&module).unwrap();
    let place = image.placement(module.find("f").unwrap()).unwrap().place;
    let mut decoder = Decoder::new(64, &image.sections()[place.section].contents.bytes[place.offset as usize..], 0);
    for (x, matrix, n) in pairs() {
        let own = decoder.decode();
        assert_eq!(
            (own.code(), own.op0_register(), own.op1_register(), own.immediate8()),
            (Code::Gf2p8affineqb_xmm_xmmm128_imm8, Register::XMM0 + x, Register::XMM0 + matrix, n)
        );
    }
    assert_eq!(decoder.decode().code(), Code::Retnq);
}

/// The same opcode with a memory operand, in its legacy and its VEX form, as a second plugin adds them.
#[test]
fn every_address_decodes_as_it_was_written() {
    instructions! {
        static ROWS: Row => asm!;
        Legacy(x: Xmm, m: Address, n: u8) -> (d: Xmm = x) { reads, encode("66 0F3A CE /r ib", reg = d, rm = m, imm = n) }
        Vex(x: Xmm, m: Address, n: u8) -> (d: Xmm) {
            reads, encode("VEX.128.66.0F3A.W1 CE /r ib", reg = d, vvvv = x, rm = m, imm = n),
        }
    }
    let name = |register: Register| format!("${register:?}").to_lowercase();
    let general = || (0..16).map(|number| Register::RAX + number);
    let indices = || general().filter(|&own| own != Register::RSP).chain([Register::None]);
    let addresses = general().flat_map(|base| indices().map(move |index| (base, index)));
    let cases: Vec<_> = addresses.flat_map(|at| [0, -128, 127, 128, i32::MIN].map(|offset| (at, offset))).collect();
    let target = target().with_plugin(Plugin::new().with_instructions(ROWS));
    for (row, code) in
        [("Legacy", Code::Gf2p8affineqb_xmm_xmmm128_imm8), ("Vex", Code::VEX_Vgf2p8affineqb_xmm_xmm_xmmm128_imm8)]
    {
        let line = |(at, &((base, index), offset)): (usize, &((Register, Register), i32))| {
            let index =
                if index == Register::None { String::new() } else { format!(" + {} * {}", name(index), 1 << (at % 4)) };
            format!("$xmm{0} = {row} $xmm{0}, [{1}{index} + {offset}], 99\n", at % 16, name(base))
        };
        let body: String = cases.iter().enumerate().map(line).collect();
        let source = format!("function @f after allocate {{\n{body}Ret xmm\n}}");
        let module = text::parse(source.as_bytes(), target.vocabulary()).unwrap();
        let image = Compiler::new(&target).compile(&module).unwrap();
        let place = image.placement(module.find("f").unwrap()).unwrap().place;
        let mut decoder = Decoder::new(64, &image.sections()[place.section].contents.bytes[place.offset as usize..], 0);
        for (at, &((base, index), offset)) in cases.iter().enumerate() {
            let own = decoder.decode();
            let (x, scale) = (Register::XMM0 + at as u32 % 16, if index == Register::None { 1 } else { 1 << (at % 4) });
            assert_eq!((own.code(), own.op0_register(), own.immediate8()), (code, x, 99));
            assert_eq!(own.op1_register(), if row == "Vex" { x } else { Register::None });
            assert_eq!((own.memory_base(), own.memory_index(), own.memory_index_scale()), (base, index, scale));
            assert_eq!(own.memory_displacement32() as i32, offset);
        }
    }
}

fn reversal(lanes: u32, attributes: &str) -> String {
    let ty = format!("<{lanes} x i8>");
    format!(
        "define void @f(ptr %p) {attributes} {{\n  %x = load {ty}, ptr %p\n  \
         %y = call {ty} @llvm.bitreverse.v{lanes}i8({ty} %x)\n  store {ty} %y, ptr %p\n  ret void\n}}\n"
    )
}

/// What this crate's command prints for `source`.
fn command(arguments: &[&str], source: &str) -> String {
    let file = tempfile::NamedTempFile::with_suffix(".ll").unwrap();
    std::fs::write(&file, source).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_gisel-gfni")).args(arguments).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", output.stderr.escape_ascii());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_command_uses_the_instruction_where_the_cpu_has_it() {
    for (features, attributes, lanes, expected) in [
        ("", "", 16, 0),
        ("+gfni", "", 16, 1),
        ("+gfni", "", 8, 1),
        ("+gfni,+avx2", "", 64, 4),
        ("cpu=znver4", "", 16, 1),
        ("cpu=znver3", "", 16, 0),
        ("cpu=native", "", 16, has_gfni().into()),
        ("", r#""target-features"="+gfni""#, 16, 1),
        ("", r#""target-cpu"="alderlake""#, 16, 1),
        ("+gfni", r#""target-features"="-gfni""#, 16, 0),
        ("+gfni,+soft-float", "", 16, 0),
    ] {
        let arguments = ["compile", "--target=x86_64", "--features", features, "--emit=asm", "-o-"];
        let listing = command(&arguments, &reversal(lanes, attributes));
        assert_eq!(listing.matches("\tgf2p8affineqb $0, %xmm").count(), expected, "{features} {attributes}\n{listing}");
    }
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn the_command_runs_a_program_on_whatever_the_host_has() {
    let main = r#"@text = global [17 x i8] c"\46\96\2e\ce\04\96\76\04\86\04\b6\96\4e\4e\f6\4e\00"
        declare i32 @puts(ptr)
        define i32 @main() {
          call void @f(ptr @text)
          call i32 @puts(ptr @text)
          ret i32 0
        }"#;
    assert_eq!(command(&["run"], &(reversal(16, "") + main)), "bits in a mirror\n");
}

#[test]
fn the_command_explains_and_covers_the_rules() {
    let explained = command(&["explain", "--target=x86_64", "--features=+gfni"], &reversal(16, ""));
    for expected in ["legal at examples/gfni/src/lib.rs:", "rule at examples/gfni/src/lib.rs:", "= Gf2p8affineqb %"] {
        assert!(explained.contains(expected), "{explained}");
    }
    for (features, word, unused) in [("+gfni", "native", 0), ("-gfni", "expanded", 2)] {
        let covered = command(&["coverage", "--target=x86_64", "--features", features], &reversal(16, ""));
        let row = covered.lines().rfind(|line| line.starts_with("G_BITREVERSE")).unwrap();
        assert_eq!(row.split_whitespace().nth(1), Some(word));
        assert_eq!(covered.matches("examples/gfni/src/lib.rs").count(), unused, "{covered}");
    }
}

#[test]
fn selected_text_compiles_only_with_the_plugin_and_the_feature() {
    let source = "function @f -> (<16 x i8>) features \"+gfni\" {\n %x:<16 x i8> = G_ENTRY\n \
                  %y:<16 x i8> = G_BITREVERSE %x\n G_RETURN %y\n}";
    let target = target();
    let module = text::parse(source.as_bytes(), target.vocabulary()).unwrap();
    let selected = text::print(&Compiler::new(&target).run_until(&module, Stage::Select).unwrap(), target.vocabulary());
    let again = text::parse(selected.as_bytes(), target.vocabulary()).unwrap();
    let [direct, resumed] = [&module, &again].map(|own| Compiler::new(&target).compile(own).unwrap().to_elf().unwrap());
    assert!(selected.contains("Gf2p8affineqb") && direct == resumed, "{selected}");
    assert!(text::parse(selected.as_bytes(), X86_64::new().vocabulary()).is_err());

    let lacking = text::parse(selected.replace("+gfni", "+avx2").as_bytes(), target.vocabulary()).unwrap();
    let error = Compiler::new(&target).compile(&lacking).err().unwrap();
    assert_eq!(error.message(), "Gf2p8affineqb needs the feature `gfni`, which this function does not have");
}

#[test]
fn the_crate_is_under_thirty_lines() {
    assert!(include_str!("../src/lib.rs").lines().count() < 30);
}
