//! Every form in iced's tables assembles back to itself, from the text of iced's formatter and from that of the
//! disassemblers of GNU and LLVM in both syntaxes.

mod refusals;
mod samples;

use gisel::{Compiler, Location, Module, Result};
use gisel_x86_64::X86_64;
use iced_x86::{Code, Formatter, GasFormatter};
use std::process::Command;
use std::sync::LazyLock;

static TARGET: LazyLock<X86_64> = LazyLock::new(X86_64::new);

/// The forms whose sizes the two assemblers do not agree on, with one another or with Intel's manual.
const DISPUTED: [Code; 10] = {
    use Code::*;
    [Movsxd_r16_rm16, Iretw, Jmp_m1616, Jmp_m1664, Pushw_FS, Popw_FS, Pushw_GS, Popw_GS, Rstorssp_m64, Clrssbsy_m64]
};

/// The bytes of `.text` that `text` makes.
fn assemble(text: &str) -> Result<Vec<u8>> {
    let mut module = Module::new();
    module.assembly.push((text.into(), Location::at(0)));
    let image = Compiler::new(&*TARGET).compile(&module)?;
    image.to_elf()?;
    Ok(image.sections()[0].contents.bytes.clone())
}

fn text_of(code: Code, bytes: &[u8], has_suffixes: bool) -> String {
    let (mut formatter, mut text) = (GasFormatter::new(), String::new());
    formatter.options_mut().set_rip_relative_addresses(true);
    formatter.options_mut().set_gas_show_mnemonic_size_suffix(has_suffixes);
    for instruction in samples::decode(code, bytes) {
        text += if text.is_empty() { "" } else { "; " };
        formatter.format(&instruction, &mut text);
    }
    // Assemblers differ in which of these equal instructions they choose.
    match text.strip_prefix("xchg ").and_then(|operands| operands.split_once(',')) {
        Some((a, b)) if !b.contains('(') => format!("xchg {},{}", a.min(b), a.max(b)),
        _ => text.strip_prefix("sal").map_or(text.clone(), |rest| format!("shl{rest}")),
    }
}

/// Fails unless each text assembles to one of its instructions. Another encoding of that is as good.
fn check(cases: impl Iterator<Item = (Code, Vec<Vec<u8>>, String)>, syntax: &str) {
    let (mut count, mut failures) = (0, Vec::new());
    for (code, bytes, text) in cases {
        count += 1;
        let found = assemble(&format!("{syntax}\n{text}")).map(|own| text_of(code, &own, false));
        let expected: Vec<_> = bytes.iter().map(|own| text_of(code, own, false)).collect();
        if !found.as_ref().is_ok_and(|found| expected.contains(found)) {
            failures.push(format!(
                "{code:?}: `{text}` is {expected:?}, not {:?}",
                found.map_err(|own| own.message().to_owned())
            ));
        }
    }
    assert!(failures.is_empty(), "{} of {count} differ:\n{}", failures.len(), failures.join("\n"));
    assert!(count > 10_000, "only {count} instructions were tried");
}

#[test]
fn every_form_assembles_from_iceds_text() {
    for has_suffixes in [false, true] {
        let with_text = |(code, bytes): (Code, Vec<u8>)| {
            let text = text_of(code, &bytes, has_suffixes);
            // The decoder calls a few forms invalid that only the encoder has.
            (!text.contains("(bad)")).then_some((code, vec![bytes], text))
        };
        check(samples::all().into_iter().filter_map(with_text), ".att_syntax");
    }
}

#[test]
fn every_direct_branch_reaches_its_label() {
    let mut count = 0;
    for code in samples::codes().filter(|&code| samples::is_branch(code) && code.op_code().operand_size() != 16) {
        let name = format!("{:?}", code.mnemonic()).to_lowercase();
        let is_short = format!("{:?}", code.op_code().op0_kind()).ends_with("_1");
        for syntax in [".att_syntax", ".intel_syntax"] {
            let distance = if is_short { 100 } else { 200 };
            let bytes = assemble(&format!("{syntax}\n{name} 2f\n.skip {distance}, 0x90\n2:")).unwrap();
            let branch = samples::decode(code, &bytes)[0];
            assert_eq!((branch.mnemonic(), branch.near_branch_target()), (code.mnemonic(), bytes.len() as u64));
            assert_eq!(branch.len() < 5, is_short, "{code:?}");
            count += 1;
        }
    }
    assert!(count > 80);
}

/// The text that `disassembler` has for each sample.
fn disassemble(samples: &[(Code, Vec<u8>)], disassembler: &str, options: &[&str]) -> Vec<String> {
    // A label starts each, so that one which is not known does not take the next along.
    let line = |(at, (_, bytes)): (usize, &(Code, Vec<u8>))| {
        format!("s{at}: .byte {}\n", bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(","))
    };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.s"), samples.iter().enumerate().map(line).collect::<String>()).unwrap();
    assert!(Command::new("as").arg("a.s").current_dir(&folder).status().unwrap().success());
    let mut command = Command::new(disassembler);
    let output =
        command.args(["-d", "--no-show-raw-insn", "a.out"]).args(options).current_dir(&folder).output().unwrap();
    let text = |part: &str| {
        let lines = part.lines().filter_map(|line| Some(line.split_once('\t')?.1.split('#').next()?.trim()));
        lines.collect::<Vec<_>>().join("; ")
    };
    let texts: Vec<String> = String::from_utf8(output.stdout).unwrap().split(">:\n").skip(1).map(text).collect();
    assert_eq!(texts.len(), samples.len());
    texts
}

/// The bytes that `assembler` makes of each text, which are none if it refuses that.
fn reassemble(texts: &[String], syntax: &str, assembler: &[&str]) -> Vec<Vec<u8>> {
    let (folder, mut texts) = (tempfile::tempdir().unwrap(), texts.to_vec());
    let run = |command: &[&str]| Command::new(command[0]).args(&command[1..]).current_dir(&folder).output().unwrap();
    loop {
        let lines: String = texts.iter().map(|text| format!("\n.byte 2f - 1f; 1: {text}; 2:")).collect();
        std::fs::write(folder.path().join("a.s"), format!("{syntax}{lines}\n")).unwrap();
        let output = run(&[assembler, &["a.s", "-o", "a.o"]].concat());
        if output.status.success() {
            break;
        }
        let complaints = String::from_utf8_lossy(&output.stderr);
        let number = |line: &str| line.strip_prefix("a.s:")?.split(':').next()?.parse::<usize>().ok();
        let refused: Vec<_> = complaints.lines().filter_map(number).collect();
        assert!(!refused.is_empty(), "{complaints}");
        refused.into_iter().for_each(|line| texts[line - 2].clear());
    }
    run(&["objcopy", "-O", "binary", "-j", ".text", "a.o", "a.bin"]);
    let mut bytes = std::fs::read(folder.path().join("a.bin")).unwrap().into_iter();
    std::iter::from_fn(|| bytes.next().map(|length| bytes.by_ref().take(length.into()).collect())).collect()
}

/// A disassembler leaves some things out, so its text may also stand for what the assembler beside it makes of that.
fn compare_with(disassembler: &str, assembler: &[&str]) {
    let samples = samples::all();
    for (options, syntax) in [(&[][..], ".att_syntax"), (&["-Mintel"], ".intel_syntax noprefix")] {
        let texts = disassemble(&samples, disassembler, options);
        let mut cases = Vec::new();
        for (((code, bytes), theirs), text) in samples.iter().zip(reassemble(&texts, syntax, assembler)).zip(texts) {
            if !theirs.is_empty() && !text.contains("(bad)") && !DISPUTED.contains(code) {
                cases.push((*code, vec![bytes.clone(), theirs], text));
            }
        }
        check(cases.into_iter(), syntax);
    }
}

#[test]
#[ignore = "needs binutils"]
fn every_form_assembles_from_gnus_text() {
    compare_with("objdump", &["as"]);
}

#[test]
#[ignore = "needs llvm-objdump-22"]
fn every_form_assembles_from_llvms_text() {
    compare_with("llvm-objdump-22", &["llvm-mc-22", "-filetype=obj"]);
}
