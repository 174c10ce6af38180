//! A wave operation beside a loop sees the lanes that it sees in DXC's code, or it is refused at its place.

use crate::cases::{Case, Language, VULKAN};
use crate::tools::for_each;
use crate::{compile_text, compute, dxc, triple, validate};

const COUNT: &str = "data[i] = WaveActiveCountBits(true);";

/// Four lanes run `body`, with the keys 5, 5, 9 and 2.
fn shader(body: &str) -> String {
    format!(
        "// groups: 1\n// buffer: words 0 0 0 0 5 5 9 2 0 0 0 0 3\nRWStructuredBuffer<uint> data : register(u0);\n\
         [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {{\nuint key = data[4 + i];\n{}\n}}\n",
        body.replace("COUNT", COUNT)
    )
}

/// Compiles `body` from the IR of each of `runs`: a triple, a level, and the message if it is refused. The first four
/// words must be `counts`, or else those of DXC's code.
fn check(body: &str, counts: Option<[u32; 4]>, runs: &[(&str, u32, Option<&str>)]) {
    let case = Case::parse("waves", Language::Hlsl, &shader(body));
    let run = |disassembly: String| *compute::run(&case, &disassembly)[0].first_chunk().unwrap();
    let counts = counts.unwrap_or_else(|| run(dxc::disassemble(&dxc::compile(&case.source, "cs_6_6"))));
    for (&(from, level, refused), optimize) in runs.iter().flat_map(|run| [(run, false), (run, true)]) {
        let ir = case.ir(from, level);
        match (compile_text(&ir, &triple(6, "compute"), optimize), refused) {
            (Ok(shaders), None) => assert_eq!(run(validate(&shaders[0].to_container())), counts),
            (Err(error), Some(text)) => {
                let start = ir[..error.location().offset().unwrap()].rfind('\n').unwrap();
                let line = ir[start + 1..].lines().next().unwrap();
                assert!(error.message().contains(text) && line.contains("countbits"), "{error} at {line}");
            }
            (result, _) => panic!("{from} -O{level}: {:?}", result.err()),
        }
    }
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn an_operation_ahead_of_a_break_needs_a_token() {
    let dxil = &*triple(6, "compute");
    let lacks = Some("no convergence tokens");
    let waterfall = "for (;;) { if (key == WaveActiveMin(key)) { COUNT break; } }";
    check(waterfall, Some([2, 2, 1, 1]), &[(VULKAN, 0, None), (VULKAN, 2, Some("has deleted")), (dxil, 0, lacks)]);
    let bodies = [
        "for (;;) { data[8 + i] += 1; if (key != WaveActiveMin(key)) continue; COUNT break; }",
        "for (;;) { data[8 + i] += 1; if (WaveIsFirstLane()) { COUNT break; } }",
        "for (uint round = 0; round < data[12] * 4; round++) { if (round == key) { COUNT break; } data[8 + i] += 1; }",
    ];
    for_each(
        &bodies,
        |body| body.to_string(),
        |body| check(body, None, &[(VULKAN, 0, None), (VULKAN, 2, None), (dxil, 0, lacks), (dxil, 2, lacks)]),
    );
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn an_operation_after_a_loop_needs_none() {
    let bodies = [
        "for (uint round = i; round < key; round += 2) data[8 + i] += data[round & 3]; COUNT",
        "for (uint round = 0; round < 9 && data[8 + i] < key; round++) data[8 + i] += data[12]; COUNT",
        "do data[8 + i] += data[12]; while (data[8 + i] < key); COUNT",
        "for (uint round = 0; round < data[12] * 4; round++) { if (round == key) break; data[8 + i] += 1; } COUNT",
        "for (;;) { if (WaveActiveAllTrue(data[8 + i] > key)) break; data[8 + i] += 1; } COUNT",
        "for (;;) { data[8 + i] += 1; if (key == WaveActiveMin(key)) break; } GroupMemoryBarrierWithGroupSync(); COUNT",
    ];
    let dxil = &*triple(6, "compute");
    for_each(&bodies, |body| body.to_string(), |body| check(body, Some([4; 4]), &[(dxil, 0, None), (dxil, 2, None)]));
}
