//! Kernels, the buffers that they get, and the buffers that they must leave.
//!
//! A file in `kernels` is a test. Its comments say how to run it:
//!
//! - `groups: N` is the number of workgroups. For OpenCL it is `N of SIZE`.
//! - `buffer: CONTENTS` is the next binding or argument. `f32 N` and `u32 N` are random, and `words 1 2 3` is literal.
//!   `as KIND` may follow, with a kind that `vkrun.c` or `clrun.c` knows.
//! - `expect N: WORDS` is what buffer N must hold afterwards. With no such line, HLSL must agree with the same source
//!   compiled for the CPU against `hlsl/host.h`, and OpenCL C with what the driver makes of the source.
//! - `only: vulkan` says that clang only compiles it as it is meant for Vulkan's triple, so other targets take that IR.
//! - `clang: OPTIONS` are more options for clang.

#![allow(dead_code, reason = "each test program uses a part")]

use crate::tools::{output, root};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const VULKAN: &str = "spirv-unknown-vulkan1.3-compute";
pub const OPENCL: &str = "spirv64";

/// How far a float may be from its reference, absolutely or relatively. Vulkan allows its `sin` that much.
const TOLERANCE: f32 = 5e-4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Hlsl,
    OpenCl,
    Gmir,
}

#[derive(Clone, Default)]
pub struct Buffer {
    /// The prefix of the runners, or nothing for a storage buffer.
    pub kind: String,
    /// Whether it is compared within a tolerance.
    pub is_float: bool,
    pub words: Vec<u32>,
}

#[derive(Clone)]
pub struct Case {
    /// Its name, which is also that of an OpenCL kernel. A shader's entry point is `main`.
    pub name: String,
    pub language: Language,
    pub source: String,
    pub groups: u32,
    /// The size of a workgroup, which only OpenCL kernels have here.
    pub threads: Option<u32>,
    pub buffers: Vec<Buffer>,
    /// The contents of each buffer afterwards, where they are known in advance.
    pub expected: Option<Vec<Vec<u32>>>,
}

fn directives<'a>(source: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    source.lines().filter_map(move |line| line.strip_prefix("// ").or(line.strip_prefix("; "))?.strip_prefix(key))
}

fn words(text: &str) -> Vec<u32> {
    let word = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
        None if text.contains('.') => text.parse::<f32>().unwrap().to_bits(),
        None => text.parse::<i64>().unwrap() as u32,
    };
    text.split(' ').map(word).collect()
}

/// A program that `scripts/shader-tools` has installed, set up to find its driver.
pub fn tool(name: &str) -> Command {
    let folder = root().join("target/shader-tools");
    assert!(folder.join(name).exists(), "{name} is missing: run scripts/shader-tools");
    let mut command = Command::new(folder.join(name));
    let driver = std::env::var("VULKAN_DRIVER").unwrap_or("/usr/share/vulkan/icd.d/lvp_icd.x86_64.json".into());
    command.env("VK_ICD_FILENAMES", driver).env("XDG_RUNTIME_DIR", &folder);
    command.env("OCL_ICD_VENDORS", folder.join("conda/etc/OpenCL/vendors")).env("POCL_CACHE_DIR", folder.join("cache"));
    command
}

/// Says what a test leaves out and why. Unlike `eprintln!`, this is not captured, so a passing run shows it too.
pub fn report_skip(what: &str) {
    use std::io::Write;
    std::io::stderr().write_all(format!("skipped: {what}\n").as_bytes()).unwrap();
}

/// What clang makes of `source` for `triple`, at the optimization `level`. gMIR stays as it is.
pub fn ir(language: Language, source: &str, triple: &str, level: u32) -> String {
    try_ir(language, source, triple, level).unwrap_or_else(|messages| panic!("{messages}"))
}

/// The same, or what clang says if it crashes. It must not refuse the source.
pub fn try_ir(language: Language, source: &str, triple: &str, level: u32) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let mut clang = Command::new("clang-22");
    match language {
        Language::Gmir => return Ok(source.into()),
        Language::Hlsl => clang.args(["-x", "hlsl", "-I"]).arg(root().join("tests/shaders/hlsl")),
        Language::OpenCl => clang.args(["-x", "cl", "-cl-std=CL3.0"]),
    };
    clang.args(directives(source, "clang: ").flat_map(|options| options.split(' ')));
    let path = folder.path().join("kernel");
    fs::write(&path, source).unwrap();
    clang.args([
        "-w",
        "-fno-crash-diagnostics",
        "-S",
        "-emit-llvm",
        "-o",
        "-",
        "-target",
        triple,
        &format!("-O{level}"),
    ]);
    let ended = clang.arg(path).env("LLVM_DISABLE_SYMBOLIZATION", "1").output().unwrap();
    let [text, messages] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if messages.contains("Stack dump") {
        return Err(messages);
    }
    assert!(ended.status.success() && messages.is_empty(), "{clang:?}: {}\n{messages}", ended.status);
    Ok(text)
}

/// Every file in `kernels`, in the order of their names.
pub fn files() -> Vec<Case> {
    let entries = fs::read_dir(root().join("tests/shaders/kernels")).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let case = |path: &PathBuf| {
        let languages = [("hlsl", Language::Hlsl), ("cl", Language::OpenCl), ("gmir", Language::Gmir)];
        let language = languages.iter().find(|row| path.extension().unwrap() == row.0).unwrap().1;
        Case::parse(path.file_stem().unwrap().to_str().unwrap(), language, &fs::read_to_string(path).unwrap())
    };
    paths.iter().map(case).collect()
}

/// The compute shaders in `kernels` that every shader target must run.
pub fn shaders() -> Vec<Case> {
    files().into_iter().filter(|case| case.threads.is_none()).collect()
}

impl Case {
    pub fn parse(name: &str, language: Language, source: &str) -> Case {
        let mut random = fastrand::Rng::with_seed(1);
        let buffer = |line: &str| {
            let (contents, kind) = line.split_once(" as ").unwrap_or((line, ""));
            let (form, rest) = contents.split_once(' ').unwrap();
            let mut word = |_| if form == "f32" { (4.0 * random.f32() - 2.0).to_bits() } else { random.u32(..) };
            let words = if form == "words" { words(rest) } else { (0..rest.parse().unwrap()).map(&mut word).collect() };
            Buffer { kind: kind.into(), is_float: form == "f32", words }
        };
        let buffers: Vec<Buffer> = directives(source, "buffer: ").map(buffer).collect();
        let mut expected = None;
        for (index, text) in directives(source, "expect ").map(|line| line.split_once(": ").unwrap()) {
            let all =
                expected.get_or_insert_with(|| buffers.iter().map(|buffer| buffer.words.clone()).collect::<Vec<_>>());
            all[index.parse::<usize>().unwrap()] = words(text);
        }
        let mut grid = directives(source, "groups: ").next().unwrap().split(" of ").map(|count| count.parse().unwrap());
        let groups = grid.next().unwrap();
        let threads = grid.next();
        Case { name: name.into(), language, source: source.into(), groups, threads, buffers, expected }
    }

    /// Its gMIR, or its LLVM IR at the optimization `level` for `triple`, unless only Vulkan's will do.
    pub fn ir(&self, triple: &str, level: u32) -> String {
        ir(self.language, &self.source, directives(&self.source, "only: ").next().map_or(triple, |_| VULKAN), level)
    }

    fn file(&self, folder: &Path, index: usize) -> PathBuf {
        folder.join(format!("{}.{index}.bin", self.name))
    }

    /// Writes the buffers into `folder`, and gives their paths.
    pub fn write_buffers(&self, folder: &Path) -> Vec<PathBuf> {
        let write = |(index, buffer): (usize, &Buffer)| {
            let bytes: Vec<u8> = buffer.words.iter().flat_map(|word| word.to_le_bytes()).collect();
            fs::write(self.file(folder, index), bytes).unwrap();
            self.file(folder, index)
        };
        self.buffers.iter().enumerate().map(write).collect()
    }

    /// What the buffers in `folder` hold now.
    pub fn read_buffers(&self, folder: &Path) -> Vec<Vec<u32>> {
        let words = |bytes: Vec<u8>| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        (0..self.buffers.len()).map(|index| words(fs::read(self.file(folder, index)).unwrap())).collect()
    }

    fn arguments(&self, folder: &Path) -> Vec<OsString> {
        let argument = |(buffer, path): (&Buffer, PathBuf)| match &*buffer.kind {
            "" => path.into(),
            "local" => format!("local:{}", 4 * buffer.words.len()).into(),
            kind => format!("{kind}:{}", path.display()).into(),
        };
        self.buffers.iter().zip(self.write_buffers(folder)).map(argument).collect()
    }

    /// The buffers after the SPIR-V file `module` has run on lavapipe.
    pub fn run_vulkan(&self, module: &Path) -> Vec<Vec<u32>> {
        let folder = tempfile::tempdir().unwrap();
        output(tool("vkrun").arg(module).args(["main", &self.groups.to_string()]).args(self.arguments(folder.path())));
        self.read_buffers(folder.path())
    }

    /// The same case, with the buffers that it must leave. HLSL runs on the CPU to find them.
    pub fn with_reference(mut self) -> Case {
        if self.expected.is_none() && self.language == Language::Hlsl {
            let folder = tempfile::tempdir().unwrap();
            let host = root().join("tests/shaders/hlsl");
            let [source, program] = ["kernel.cpp", "kernel"].map(|name| folder.path().join(name));
            fs::write(&source, &self.source).unwrap();
            output(Command::new("sed").args(["-i", "-E", "-f"]).arg(host.join("host.sed")).arg(&source));
            let mut clang = Command::new("clang-22");
            clang.args(["-std=c++20", "-w", "-nostdinc++", "-fwrapv", "-include"]).arg(host.join("host.h"));
            output(clang.arg(&source).args(["-lm", "-o"]).arg(&program));
            output(Command::new(program).arg(self.groups.to_string()).args(self.write_buffers(folder.path())));
            self.expected = Some(self.read_buffers(folder.path()));
        }
        self
    }

    /// Compares `found` with the expected buffers.
    #[track_caller]
    pub fn check(&self, found: &[Vec<u32>]) {
        let name = &self.name;
        let expected = self.expected.as_ref().expect("call `with_reference` first");
        assert!(self.buffers.iter().zip(expected).any(|(before, after)| before.words != *after), "{name} does nothing");
        assert!(found.iter().map(Vec::len).eq(expected.iter().map(Vec::len)), "{name} has buffers of other sizes");
        for (index, buffer) in self.buffers.iter().enumerate() {
            for (at, (&found, &expected)) in found[index].iter().zip(&expected[index]).enumerate() {
                let [x, y] = [found, expected].map(f32::from_bits);
                let agrees = found == expected || buffer.is_float && (x - y).abs() <= TOLERANCE * y.abs().max(1.0);
                assert!(agrees, "{name}: word {at} of buffer {index} is {found:#x} ({x:e}), not {expected:#x} ({y:e})");
            }
        }
    }
}

/// The buffers of each of `cases` after its kernel in `module`, which is SPIR-V or source, has run on PoCL.
pub fn run_opencl(module: &Path, cases: &[Case]) -> Vec<Vec<Vec<u32>>> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = tool("clrun");
    command.arg(module);
    for case in cases {
        let threads = case.threads.unwrap();
        command.args([&case.name, &format!("{}/{threads}", case.groups * threads)]);
        command.args(case.arguments(folder.path())).arg("--");
    }
    output(&mut command);
    cases.iter().map(|case| case.read_buffers(folder.path())).collect()
}

/// Compute shaders that pick one buffer of the array `table`, and whether each says that its lanes differ in that.
pub fn nonuniform_shaders() -> Vec<(String, bool)> {
    let picks = [
        ("table[1][NonUniformResourceIndex(i)]", true),
        ("table[NonUniformResourceIndex(i & 1)][2]", true),
        ("table[group.x][3 - (NonUniformResourceIndex(i) >> 1)]", true),
        ("table[0][min(uint(NonUniformResourceIndex(i) * 0.7f), 3u)]", true),
        ("table[1][kept[group.x & 1]]", true),
        ("table[1][group.x + 1]", false),
    ];
    let shader = |(pick, varies): (&str, bool)| {
        let kept = if pick.contains("kept") { "uint kept[2] = {NonUniformResourceIndex(i), 1};" } else { "" };
        let source = format!(
            "RWStructuredBuffer<uint> result : register(u0);\nRWStructuredBuffer<uint> table[2][4] : register(u1);\n\
             [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex, uint3 group : SV_GroupID) {{\n\
             {kept} result[i] = {pick}[0];\n}}\n"
        );
        (source, varies)
    };
    picks.map(shader).into()
}
