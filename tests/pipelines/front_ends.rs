//! The compilers that make SPIR-V of GLSL, HLSL and WGSL.

use crate::dxc;
use crate::tools::{output, root};
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use std::fs;
use std::process::Command;

/// A module with one entry point.
pub type Spirv = Vec<u8>;

/// What follows `// KEY:` in a line of `source`.
pub fn directive<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    source.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(':')).map(str::trim)
}

/// `stage` is `vert`, `frag` or `comp`.
pub fn glsl(source: &str, stage: &str) -> Spirv {
    let folder = tempfile::tempdir().unwrap();
    let [input, module] = [stage, "spv"].map(|extension| folder.path().join("shader").with_extension(extension));
    fs::write(&input, source).unwrap();
    let options = directive(source, "glslang").unwrap_or("--target-env vulkan1.1").split_whitespace();
    output(Command::new("glslangValidator").arg("-V").args(options).arg(input).arg("-o").arg(&module));
    fs::read(module).unwrap()
}

pub fn hlsl(source: &str, stage: &str) -> Spirv {
    let profile = match stage {
        "vert" => "vs_6_7",
        "frag" => "ps_6_7",
        _ => "cs_6_7",
    };
    let options = directive(source, "dxc").unwrap_or_default();
    dxc::compile(source, &format!("{profile} -spirv -fspv-target-env=vulkan1.1 {options}"))
}

/// A module for each entry point.
pub fn wgsl(source: &str) -> Vec<Spirv> {
    let module =
        naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let checked = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
    let info = checked.unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let options = spv::Options { lang_version: (1, 3), ..Default::default() };
    let each = |entry: &naga::EntryPoint| {
        let pipeline = spv::PipelineOptions { shader_stage: entry.stage, entry_point: entry.name.clone() };
        let words = spv::write_vec(&module, &info, &options, Some(&pipeline)).unwrap();
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    };
    module.entry_points.iter().map(each).collect()
}

/// The files in `shaders/`, in order: the name up to its first dot, the rest of it, and the text.
pub fn sources() -> Vec<[String; 3]> {
    let each = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry.unwrap().path();
        let (stem, kind) = path.file_name().and_then(|name| name.to_str()?.split_once('.')).unwrap();
        [stem.into(), kind.into(), fs::read_to_string(&path).unwrap()]
    };
    let mut all: Vec<[String; 3]> = fs::read_dir(root().join("tests/pipelines/shaders")).unwrap().map(each).collect();
    all.sort();
    all
}

/// The modules of a file whose name ends in `kind`.
pub fn compile(kind: &str, source: &str) -> Vec<Spirv> {
    match kind.strip_suffix(".hlsl") {
        Some(stage) => vec![hlsl(source, stage)],
        None if kind == "wgsl" => wgsl(source),
        None => vec![glsl(source, kind)],
    }
}
