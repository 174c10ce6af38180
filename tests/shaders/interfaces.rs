//! What a Vulkan driver reads beside the code: decorations and execution modes.

use crate::cases::{self, Case, Language, VULKAN};
use crate::environment::{Environment, for_each};

fn listing(source: &str, stage: &str, level: u32) -> String {
    let ir = cases::ir(Language::Hlsl, source, &VULKAN.replace("compute", stage), level);
    Environment::Vulkan.compile(&ir, &[]).listing()
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn an_access_is_non_uniform_if_any_part_of_its_index_is() {
    for_each(
        &cases::nonuniform_shaders(),
        |own| own.0.clone(),
        |(source, varies)| {
            let text = listing(source, "compute", 2);
            let chain = text.lines().find(|line| line.contains("OpAccessChain") && line.contains("%table")).unwrap();
            let decoration = format!("OpDecorate {} NonUniform", chain.split_whitespace().next().unwrap());
            assert_eq!(text.contains(&decoration), *varies, "{text}");
            assert_eq!(text.matches(" NonUniform\n").count(), usize::from(*varies), "{text}");
        },
    );
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn a_render_target_has_the_location_of_its_semantic() {
    let source = "struct Targets { float4 glow : SV_Target2; float4 colour : SV_Target0; };
        Targets main(float4 c : COLOR) { Targets t; t.glow = c; t.colour = c.wzyx; return t; }";
    for level in [0, 2] {
        let text = listing(source, "pixel", level);
        assert!(text.contains("%SV_Target2 Location 2") && text.contains("%SV_Target0 Location 0"), "{text}");
    }
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn a_shader_that_orders_memory_has_coherent_buffers() {
    let rows = [
        ("", "%old:i32 = G_ATOMICRMW add, %flag, %x, relaxed", [false, false]),
        ("", "G_BARRIER workgroup", [false, false]),
        (r#""coherent"="true""#, "", [true, false]),
        ("", "%old:i32 = G_ATOMICRMW add, %flag, %x, acqrel", [true, true]),
        ("", "%old:i32, %wrote:i1 = G_ATOMIC_CMPXCHG %flag, %x, %x, acquire", [true, true]),
        ("", "G_ATOMIC_STORE %x, %flag, release", [true, true]),
        ("", "%old:i32 = volatile G_LOAD %flag, 4", [true, true]),
        ("", "G_FENCE release", [true, true]),
        ("", "G_BARRIER device", [true, true]),
    ];
    for_each(
        &rows,
        |row| row.1.into(),
        |(attribute, instruction, expected)| {
            let text = format!(
                r#"gmir 1
                variable @data "storage"="structured" "binding"="0" "writable"="true" {attribute} = [0 x i32]
                variable @flag "storage"="typed" "binding"="1" "writable"="true" = [0 x i32]
                function @main "stage"="compute" "threads"="1,1,1" -> () {{
                bb.0:
                  G_ENTRY
                  %data:ptr = G_GLOBAL_VALUE @data, 0
                  %flag:ptr = G_GLOBAL_VALUE @flag, 0
                  %x:i32 = G_LOAD %data, 4
                  G_STORE %x, %flag, 4
                  {instruction}
                  G_RETURN
                }}"#
            );
            let text = Environment::Vulkan.compile(&text, &[]).listing();
            assert_eq!(["%data Coherent", "%flag Coherent"].map(|words| text.contains(words)), *expected, "{text}");
        },
    );
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn maximal_reconvergence_is_an_execution_mode() {
    let option = "// clang: -Xclang -fspv-enable-maximal-reconvergence\n";
    for source in [include_str!("kernels/waves.hlsl"), include_str!("kernels/control.hlsl")] {
        let text = listing(&format!("{option}{source}"), "compute", 2);
        assert!(text.contains("OpExecutionMode %main MaximallyReconvergesKHR"), "{text}");
    }
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn push_constants_are_packed_as_a_structured_buffer_is() {
    let source = "// groups: 1\n// buffer: words 0 0\n// buffer: words 1 2 3 4 5 6 7 8 9 10 as push\n// expect 0: 47 50
        RWStructuredBuffer<uint> output : register(u0);
        struct Settings { uint3 origin; uint scale; uint3 steps[2]; };
        [[vk::push_constant]] Settings settings;
        [numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) {
            output[i] = 10 * settings.scale + settings.steps[i].z; }";
    let case = [Case::parse("push", Language::Hlsl, source)];
    for level in [0, 2] {
        Environment::Vulkan.compile(&case[0].ir(VULKAN, level), &[]).check(&case);
    }
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn a_loop_over_the_keys_of_a_wave_keeps_its_rounds() {
    let source = "// groups: 1\n// buffer: words 0 0 0 0 5 5 9 2\n// expect 0: 2 2 1 1 5 5 9 2
        RWStructuredBuffer<uint> data : register(u0);
        [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {
          uint key = data[4 + i];
          for (;;) { if (key == WaveActiveMin(key)) { data[i] = WaveActiveCountBits(true); break; } }
        }";
    let case = [Case::parse("waterfall", Language::Hlsl, source)];
    Environment::Vulkan.compile(&case[0].ir(VULKAN, 0), &[]).check(&case);
}
