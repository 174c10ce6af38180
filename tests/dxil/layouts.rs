//! Buffers have the layout that DXC gives them, from clang's IR for either triple and on both targets. Where the IR
//! does not tell, the error names the member.
//!
//! A file in `layouts` is a test, with the comments that `cases.rs` reads. `refused: TEXT` says that it must be
//! refused.

use crate::cases::{Case, Language};
use crate::tools::for_each;
use crate::{cases, compile_text, compute, dxc, seeds, sources, tools, triple, validate};
use fastrand::Rng;
use gisel::{Compiler, Target};
use std::fmt::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Compiles `source` from each triple, and runs it. Gives, for each triple that clang does not crash on, the refusal.
fn compare(name: &str, source: &str, levels: [u32; 2]) -> Vec<Option<String>> {
    let mut case = Case::parse(name, Language::Hlsl, source);
    let is_short = source.contains("-fnative-half-type");
    let theirs =
        dxc::disassemble(&dxc::compile(source, if is_short { "cs_6_6 -enable-16bit-types" } else { "cs_6_6" }));
    case.expected = Some(compute::run(&case, &theirs));
    let source = format!("{}{source}", include_str!("builtins.h"));
    let dxil = triple(6, "compute");
    let outcome = |(from, level): (&str, u32)| {
        let Ok(ir) = cases::try_ir(Language::Hlsl, &source, from, level) else {
            cases::report_skip(&format!("{name} for {from} at -O{level}, because clang crashes on it"));
            return None;
        };
        let shaders = match compile_text(&ir, &dxil, level > 0) {
            Ok(shaders) => shaders,
            Err(error) => return Some(Some(error.message().to_owned())),
        };
        case.check(&compute::run(&case, &validate(&shaders[0].to_container())));
        if from == cases::VULKAN {
            case.check(&run_on_vulkan(&case, &ir));
        }
        Some(None)
    };
    [&*dxil, cases::VULKAN]
        .into_iter()
        .zip(levels)
        .skip(source.contains("// only: vulkan").into())
        .filter_map(outcome)
        .collect()
}

fn run_on_vulkan(case: &Case, ir: &str) -> Vec<Vec<u32>> {
    let target = gisel_spirv::Spirv::vulkan();
    let module = gisel_llvm::read(ir.as_bytes(), target.vocabulary()).unwrap();
    let words = gisel_spirv::compile(Compiler::new(&target), &module).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()))).unwrap();
    tools::output(cases::tool("conda/bin/spirv-val").args(["--target-env", "vulkan1.3"]).arg(file.path()));
    case.run_vulkan(file.path())
}

#[test]
#[ignore = "needs scripts/dxil-tools, scripts/shader-tools and clang"]
fn files_give_the_buffers_that_dxc_gives_or_name_their_member() {
    for_each(
        &sources("layouts", "hlsl"),
        |own| own.0.clone(),
        |(name, source)| {
            let wanted = source.lines().find_map(|line| line.strip_prefix("// refused: "));
            let outcomes = [[0, 2], [2, 0]].map(|levels| compare(name, source, levels)).concat();
            assert!(outcomes.len() >= 2, "clang compiles it for neither triple");
            for refusal in outcomes {
                let is_wanted = |message: &String| wanted.is_some_and(|text| message.contains(text));
                assert!(refusal.as_ref().map_or(wanted.is_none(), is_wanted), "{refusal:?}");
            }
        },
    );
}

/// The type of a member or a field: its name, the scalar at its bottom unless that is a struct, and its lengths.
struct Member {
    ty: String,
    inner: Inner,
    lengths: Vec<u32>,
}

enum Inner {
    Lanes(u32),
    Matrix(u32, u32),
    Struct(Vec<Member>),
}

struct Generator {
    random: Rng,
    has_16_bits: bool,
    is_cbuffer: bool,
    /// The definitions of the structs so far.
    text: String,
}

impl Generator {
    fn member(&mut self, depth: u32) -> Member {
        let scalars = ["float", "float", "uint", "double", "uint16_t", "uint16_t"];
        let scalar = scalars[self.random.usize(..if self.has_16_bits { 6 } else { 4 })];
        // DXC miscounts the rows of four doubles in a cbuffer, or crashes on them.
        let most = if scalar == "double" && self.is_cbuffer { 3 } else { 4 };
        let (ty, inner) = match self.random.u32(..12) {
            0..3 if depth > 0 => {
                let fields = self.members(depth - 1, "f");
                let name = format!("S{}", self.text.len());
                writeln!(self.text, "struct {name} {{ {} }};", fields.1).unwrap();
                (name, Inner::Struct(fields.0))
            }
            // DXC stores an element of a 16-bit matrix at a wrong offset.
            3 if scalar != "uint16_t" || self.is_cbuffer => {
                let (rows, columns) = [(3, 3), (3, 3), (4, 4), (2, 3), (4, 2)][self.random.usize(..5)];
                let rows = most.min(rows);
                let columns = most.min(columns);
                (format!("matrix<{scalar}, {rows}, {columns}>"), Inner::Matrix(rows, columns))
            }
            _ => match [1, 1, 2, 3, 3, most][self.random.usize(..6)] {
                1 => (scalar.into(), Inner::Lanes(1)),
                lanes => (format!("vector<{scalar}, {lanes}>"), Inner::Lanes(lanes)),
            },
        };
        let dimensions = [0, 0, 0, 0, 0, 1, 1, 2][self.random.usize(..7 + depth as usize / 2)];
        Member { ty, inner, lengths: (0..dimensions).map(|_| self.random.u32(1..4)).collect() }
    }

    /// Some members, and their declarations. Their names are `prefix` and a number.
    fn members(&mut self, depth: u32, prefix: &str) -> (Vec<Member>, String) {
        let members: Vec<Member> = (0..self.random.u32(1..5)).map(|_| self.member(depth)).collect();
        let declare = |(at, member): (usize, &Member)| {
            let lengths: String = member.lengths.iter().map(|length| format!("[{length}]")).collect();
            format!("{} {prefix}{at}{lengths}; ", member.ty)
        };
        let text = members.iter().enumerate().map(declare).collect();
        (members, text)
    }

    fn index(&mut self, length: u32) -> String {
        if self.random.bool() { format!("[i % {length}]") } else { format!("[{}]", self.random.u32(..length)) }
    }

    /// The way from one of `members` to a scalar.
    fn path(&mut self, members: &[Member], prefix: &str) -> String {
        let at = self.random.usize(..members.len());
        let indices: String = members[at].lengths.iter().map(|&length| self.index(length)).collect();
        let rest = match members[at].inner {
            Inner::Lanes(1) => String::new(),
            Inner::Lanes(lanes) => self.index(lanes),
            Inner::Matrix(rows, columns) => format!("[{}]{}", self.random.u32(..rows), self.index(columns)),
            Inner::Struct(ref fields) => format!(".{}", self.path(fields, "f")),
        };
        format!("{prefix}{at}{indices}{rest}")
    }
}

/// A shader that reads random scalars of a cbuffer, or that copies, reads and writes elements of a structured buffer.
fn random_shader(seed: u32, is_cbuffer: bool) -> String {
    let mut g =
        Generator { random: Rng::with_seed(seed.into()), has_16_bits: seed % 4 == 3, is_cbuffer, text: String::new() };
    let (members, declarations) = g.members(2, "m");
    let mut body = String::new();
    for at in 0..if is_cbuffer { 2 } else { 6 } {
        let owner = if is_cbuffer { "" } else { "data[i]." };
        let path = g.path(&members, "m");
        writeln!(body, "  result[6 * i + {at}] = asuint(float({owner}{path}));").unwrap();
    }
    let (kind, buffer) = if is_cbuffer {
        (" as ubo", format!("cbuffer Constants : register(b0) {{ {declarations} }};"))
    } else {
        writeln!(body, "  data[3 + i] = data[i];\n  data[i].{} = 5;", g.path(&members, "m")).unwrap();
        ("", format!("struct Element {{ {declarations} }};\nRWStructuredBuffer<Element> data : register(u0);"))
    };
    let options = if g.has_16_bits { "// clang: -Xclang -fnative-half-type -Xclang -fnative-int16-type\n" } else { "" };
    format!(
        "{options}// groups: 1\n// buffer: f32 4096{kind}\n// buffer: u32 18\n{}{buffer}\n\
         RWStructuredBuffer<uint> result : register(u1);\n\
         [numthreads(3, 1, 1)] void main(uint i : SV_GroupIndex) {{\n{body}}}\n",
        g.text
    )
}

/// `SEEDS` runs more of them.
#[test]
#[ignore = "needs scripts/dxil-tools, scripts/shader-tools and clang"]
fn random_types_give_the_buffers_that_dxc_gives_or_name_their_member() {
    let count = seeds(12);
    let agreed = AtomicU32::new(0);
    let shaders = (0..count).flat_map(|seed| [false, true].map(|kind| (seed, kind, random_shader(seed, kind))));
    for_each(
        &Vec::from_iter(shaders),
        |(seed, _, source)| format!("seed {seed}\n{source}"),
        |(seed, is_cbuffer, source)| {
            let outcomes = compare("random", source, if seed % 3 == 0 { [0, 0] } else { [2, 2] });
            for refusal in outcomes {
                match refusal {
                    Some(message) => {
                        // clang miscounts a field past the end of its struct, and does not always crash.
                        let is_clear = message.starts_with("`m") || message.contains("names no member");
                        assert!(*is_cbuffer && is_clear, "{message}");
                    }
                    None => {
                        agreed.fetch_add(u32::from(*is_cbuffer), Relaxed);
                    }
                }
            }
        },
    );
    assert!(agreed.load(Relaxed) >= count / 2, "only {agreed:?} cbuffers are compiled");
}
