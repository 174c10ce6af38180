//! The instructions in a function that returns one class test, its `ret` included.

use crate::process::output;
use std::path::Path;

const TESTS: [(&str, u32); 7] = [
    ("isnan", 3),
    ("isinf", 516),
    ("isfinite", 504),
    ("isnormal", 264),
    ("issubnormal", 144),
    ("iszero", 96),
    ("issignaling", 1),
];

pub fn table(folder: &Path) {
    println!("\nInstructions from gisel / from llc, at `-O2`:\n");
    println!("| Test | f32 | f32 strict | f64 | f64 strict |\n|---|--:|--:|--:|--:|");
    let input = folder.join("class.ll");
    for (name, mask) in TESTS {
        print!("| `{name}` |");
        for ((ty, suffix), mode) in
            [("float", "f32"), ("double", "f64")].into_iter().flat_map(|t| [(t, ""), (t, "strictfp")])
        {
            let call = format!("%c = call i1 @llvm.is.fpclass.{suffix}({ty} %x, i32 {mask}) {mode}");
            std::fs::write(&input, format!("define i1 @f({ty} %x) {mode} {{\n{call}\nret i1 %c\n}}\n")).unwrap();
            let listings = [
                output(crate::gisel("-O2", &input).args(["--emit", "asm", "-o", "-"])),
                output(crate::llc("-O2", &input).args(["-o", "-"])),
            ];
            let is_instruction = |line: &&[u8]| matches!(line, [b'\t', b'a'..=b'z', ..]);
            let [ours, peer] = listings.map(|text| text.split(|&byte| byte == b'\n').filter(is_instruction).count());
            print!(" {ours} / {peer} |");
        }
        println!();
    }
}
