//! What the runtime reads of a shader that came through clang: signatures, counters, coherence and non-uniform handles.

use crate::cases::{Language, VULKAN};
use crate::tools::for_each;
use crate::{cases, compile_text, dxc, seeds, triple, validate};
use fastrand::Rng;

fn through_clang(source: &str, from: &str, level: u32) -> String {
    let ir = cases::ir(Language::Hlsl, source, from, level);
    let shaders =
        compile_text(&ir, "dxil-pc-shadermodel6.6", level > 0).unwrap_or_else(|error| panic!("{error}\n{source}"));
    validate(&shaders[0].to_container())
}

/// The rows of the first table after `title` in the comments of a disassembly, word by word.
fn table<'a>(disassembly: &'a str, title: &str) -> Vec<Vec<&'a str>> {
    let below = disassembly.lines().skip_while(|line| !line.contains(title)).skip_while(|line| !line.contains("-----"));
    let rows = below.skip(1).map(|line| line[1..].split_whitespace().collect::<Vec<_>>());
    rows.take_while(|row| !row.is_empty()).collect()
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn stages_that_are_compiled_apart_link_whatever_the_optimizer_drops() {
    for_each(&Vec::from_iter(0..seeds(12)), u32::to_string, |&seed| {
        let mut random = Rng::with_seed(seed.into());
        let types = ["float", "float2", "float3", "float4", "uint", "uint2"];
        let mut fields = Vec::from_iter((0..5).map(|at| {
            let semantic = ["TEXCOORD", "COLOR", "Own_name"][random.usize(..3)];
            (types[random.usize(..types.len())], format!("{semantic}{}", 7 - at))
        }));
        fields.insert(random.usize(..=5), ("float4", "SV_Position".into()));
        let declared: String =
            (0..).zip(&fields).map(|(at, (ty, semantic))| format!("{ty} f{at} : {semantic}; ")).collect();
        let written: String = (0..).zip(&fields).map(|(at, (ty, _))| format!("v.f{at} = ({ty})x; ")).collect();
        let read = Vec::from_iter((0..6).filter(|&at| at == seed % 6 || random.u8(..4) == 0));
        let sum: String = read.iter().map(|at| format!(" + (float)v.f{at}")).collect();
        let sources = [
            ("vertex", format!("Varyings main(float x : X) {{ Varyings v; {written} return v; }}")),
            ("pixel", format!("float4 main(Varyings v) : SV_Target {{ return 1{sum}; }}")),
        ];
        let [vertex, pixel] = sources.map(|(stage, main)| {
            let level = if random.u8(..4) == 0 { 0 } else { 2 };
            through_clang(
                &format!("struct Varyings {{ {declared} }};\n{main}"),
                &VULKAN.replace("compute", stage),
                level,
            )
        });
        // A row starts with the name, the index, the mask, the register, the system value and the format.
        let outputs = table(&vertex, "Output signature");
        let inputs = table(&pixel, "Input signature");
        assert!(inputs.iter().all(|input| outputs.iter().any(|output| output[..6] == input[..6])), "{vertex}{pixel}");
        for at in read {
            let is_it = |input: &Vec<&str>| [input[0].to_owned(), input[..2].concat()].contains(&fields[at as usize].1);
            assert!(inputs.iter().any(is_it), "{pixel}");
        }
    });
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn an_unused_input_keeps_its_register() {
    let source = "struct Varyings { float4 position : SV_Position; float3 normal : NORMAL;
        float2 uv : TEXCOORD0; float4 tint : COLOR; };
        float4 main(Varyings v) : SV_Target { return v.tint; }";
    let ours = through_clang(source, &VULKAN.replace("compute", "pixel"), 2);
    let theirs = dxc::disassemble(&dxc::compile(source, "ps_6_6"));
    assert_eq!(table(&ours, "Input signature"), table(&theirs, "Input signature")[3..]);
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn a_render_target_keeps_its_number_when_another_is_not_written() {
    let source = "struct Targets { float4 glow : SV_Target2; float4 colour : SV_Target5; };
        Targets main(float4 c : COLOR) { Targets t; t.colour = c; return t; }";
    let ours = through_clang(source, &VULKAN.replace("compute", "pixel"), 2);
    assert_eq!(table(&ours, "Output signature").last().unwrap()[..4], ["SV_Target", "5", "xyzw", "5"]);
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn a_counter_is_a_part_of_its_buffer() {
    let source = "RWStructuredBuffer<uint> queue : register(u0);
        AppendStructuredBuffer<uint> kept;
        ConsumeStructuredBuffer<uint> spare : register(u2);
        RWStructuredBuffer<uint> plain;
        [numthreads(1, 1, 1)] void main() {
            queue[queue.IncrementCounter()] = plain[0]; kept.Append(spare.Consume()); }";
    let bindings = |disassembly: &str| {
        let rows = table(disassembly, "Resource Bindings").into_iter();
        // The rest is the name and the number of the resource, which only reflection sees.
        let mut rows = Vec::from_iter(rows.map(|row| [row[row.len() - 4], row[row.len() - 2]].join(" ")));
        rows.sort();
        rows
    };
    let theirs = bindings(&dxc::disassemble(&dxc::compile(source, "cs_6_6")));
    assert!(theirs.len() == 4 && theirs.contains(&"r/w+cnt u0".into()), "{theirs:?}");
    for level in [0, 2] {
        assert_eq!(bindings(&through_clang(source, VULKAN, level)), theirs);
    }
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn a_handle_is_non_uniform_if_any_part_of_its_index_is() {
    let runs = cases::nonuniform_shaders().into_iter().zip([0, 2].into_iter().cycle());
    for_each(
        &Vec::from_iter(runs),
        |run| run.0.0.clone(),
        |((source, varies), level)| {
            for (from, level) in [(&*triple(6, "compute"), *level), (VULKAN, 2 - level)] {
                let text = through_clang(source, from, level);
                let handles = dxc::instructions(&text).filter(|line| line.contains("createHandleFromBinding"));
                let marked = Vec::from_iter(handles.filter(|line| line.contains("i1 true")));
                assert_eq!(marked.len(), usize::from(*varies), "{text}");
                assert!(marked.iter().all(|line| line.contains("{ i32 1, i32 8,")), "{text}");
            }
        },
    );
}
