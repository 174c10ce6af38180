//! The DXIL target. Each container goes through Microsoft's validator, and DXC's disassembly of it runs on the CPU.

#[path = "../shaders/cases.rs"]
mod cases;
mod command;
mod compute;
mod convergence;
mod cpu;
mod dxc;
mod errors;
mod example;
mod floats;
#[path = "../opcodes/instance.rs"]
#[allow(dead_code, reason = "shaders have no use for a part")]
mod instance;
mod interfaces;
mod kernel;
mod layouts;
mod opcodes;
mod programs;
#[path = "../shaders/random.rs"]
mod random;
mod root_signatures;
#[path = "../opcodes/samples.rs"]
mod samples;
mod signatures;
#[path = "../tools/mod.rs"]
mod tools;
mod twins;

use gisel::{Compiler, Target};
use gisel_dxil::{Dxil, Shader};

fn triple(model: u32, stage: &str) -> String {
    format!("dxil-pc-shadermodel6.{model}-{stage}")
}

/// The shaders of gMIR or LLVM IR.
fn compile_for(text: &str, target: &Dxil, optimize: bool) -> gisel::Result<Vec<Shader>> {
    let compiler = Compiler::new(target).optimize(optimize);
    let names = target.vocabulary();
    match text.contains("target triple") {
        true => gisel_dxil::compile(compiler, &gisel_llvm::read(text.as_bytes(), names)?),
        false => gisel_dxil::compile(compiler, &gisel::text::parse(text.as_bytes(), names)?),
    }
}

fn compile_text(text: &str, triple: &str, optimize: bool) -> gisel::Result<Vec<Shader>> {
    compile_for(text, &Dxil::for_triple(triple)?, optimize)
}

/// The disassembly of a container that the validator accepts, and signs to the same bytes.
#[track_caller]
fn validate(container: &[u8]) -> String {
    let signed = dxc::sign(container).unwrap_or_else(|messages| panic!("{messages}\n{}", dxc::disassemble(container)));
    assert!(signed == container, "the validator signs it differently");
    dxc::disassemble(container)
}

/// The name and the text of each file with `extension` in a folder beside this file, in the order of their names.
fn sources(folder: &str, extension: &str) -> Vec<(String, String)> {
    let paths =
        std::fs::read_dir(tools::root().join("tests/dxil").join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: std::path::PathBuf| {
        (path.file_stem().unwrap().display().to_string(), std::fs::read_to_string(path).unwrap())
    };
    let mut all: Vec<_> = paths.filter(|path| path.extension().unwrap() == extension).map(read).collect();
    all.sort();
    all
}

/// How many random cases to run: `SEEDS`, or else `default`.
fn seeds(default: u32) -> u32 {
    std::env::var("SEEDS").map_or(default, |count| count.parse().unwrap())
}
