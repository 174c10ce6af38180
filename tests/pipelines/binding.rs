//! What an application binds: registers, root signatures, reflection, and the choices that it makes of a module.

use crate::cases;
use crate::front_ends::glsl;
use crate::partners::complete;
use crate::scene::State;
use crate::shaders::{all, check_runs};
use crate::stage::{DXIL, Stage, Variant, file, read, to_dxil, to_vulkan};
use crate::tools::{for_each, output};
use gisel::Module;
use gisel_dxil::{BindPoint, BoundKind, Dxil, PipelineLayout, Reflection, ShaderRegister, ViewClass};
use gisel_spirv_reader::Options;
use serde_json::{Value, json};
use std::process::Command;

const RESOURCES: &str = "#version 450
layout(set = 0, binding = 0) uniform sampler2D several[4];
layout(set = 0, binding = 1) uniform sampler2D next;
layout(set = 2, binding = 1) uniform Camera { mat3 turn; vec2 list[2]; } camera;
layout(set = 2, binding = 2) readonly buffer Given { vec4 given[]; };
layout(push_constant) uniform Push { int which; float scale; };
layout(location = 3) in vec2 at;
void main() {
    gl_Position = textureLod(several[which], at, 0) + textureLod(next, at, 0) * scale + given[gl_VertexIndex];
    gl_Position.xy = gl_Position.xy * camera.list[1] * at * 3;
    gl_Position.w = 2;
}";

fn registers(reflection: &Reflection) -> Vec<(&str, ViewClass, u32, u32)> {
    reflection.resources.iter().map(|own| (&*own.name, own.class, own.space, own.register)).collect()
}

/// `stage` with the DXIL that `target` makes of it.
fn for_target(stage: Stage, target: &Dxil) -> Stage {
    let (container, reflection) = to_dxil(&stage.module, target).unwrap();
    Stage { container, reflection, ..stage }
}

#[test]
#[ignore = "needs scripts/shader-tools, scripts/dxil-tools and scripts/pipeline-tools"]
fn registers_follow_from_sets_and_bindings_unless_they_are_given() {
    use ViewClass::*;
    let stage = Stage::new(glsl(RESOURCES, "vert")).unwrap();
    let found = registers(&stage.reflection);
    for wanted in
        [("several", Srv, 100_000, 0), ("several", Sampler, 100_000, 0), ("next", Srv, 0, 1), ("camera", Cbv, 2, 1)]
    {
        assert!(found.contains(&wanted), "{found:?}");
    }
    let constants = |reflection: &Reflection, kind| {
        reflection.resources.iter().find(|own| own.kind == kind).map(|own| (own.space, own.register, own.size))
    };
    assert_eq!(constants(&stage.reflection, BoundKind::PushConstants), Some((100, 0, Some(8))));
    assert_eq!(constants(&stage.reflection, BoundKind::DrawConstants), Some((100, 1, Some(12))));
    assert_eq!(Reflection::from_json(&stage.reflection.to_json()).unwrap(), stage.reflection);
    assert_eq!(
        constants(&to_dxil(&stage.module, &Dxil::new().draws_from_zero()).unwrap().1, BoundKind::DrawConstants),
        None
    );

    let register = |space, number| ShaderRegister { space, number };
    let colliding = Dxil::new().bind(BindPoint::Descriptor { set: 0, binding: 0 }, register(0, 0));
    assert!(to_dxil(&stage.module, &colliding).is_err());
    let target = Dxil::new()
        .bind(BindPoint::Descriptor { set: 0, binding: 0 }, register(0, 2))
        .bind(BindPoint::Sampler { set: 0, binding: 1 }, register(5, 6))
        .bind(BindPoint::PushConstants, register(0, 9));
    let stage = for_target(stage, &target);
    let found = registers(&stage.reflection);
    assert!(found.contains(&("several", Srv, 0, 2)) && found.contains(&("next", Sampler, 5, 6)), "{found:?}");
    assert_eq!(constants(&stage.reflection, BoundKind::PushConstants), Some((0, 9, Some(8))));
    check_runs(&complete(stage), State::default(), &[Variant::Dxil]);
}

/// The validator checks a shader against the root signature in its container.
#[test]
#[ignore = "needs scripts/dxil-tools and scripts/pipeline-tools"]
fn the_root_signature_of_a_pipeline_binds_each_of_its_stages() {
    for_each(
        &all(),
        |pipeline| pipeline.name.clone(),
        |pipeline| {
            let modules: Vec<Module> = pipeline.modules().iter().map(|own| read(own).unwrap()).collect();
            let reflections: Vec<Reflection> = modules.iter().map(|own| to_dxil(own, &DXIL).unwrap().1).collect();
            let layout = PipelineLayout::of(&reflections).unwrap();
            for mut module in modules {
                let alone = to_dxil(&module, &Dxil::new().with_root_signature()).unwrap().0;
                let entry = gisel_shader::entry_points(&module).unwrap()[0].0;
                module[entry].shader_mut().root_signature = Some(layout.root_signature());
                let joint = to_dxil(&module, &DXIL).unwrap().0;
                assert!([alone, joint].iter().all(|container| memchr::memmem::find(container, b"RTS0").is_some()));
            }
        },
    );
}

/// What SPIRV-Cross says of the blocks of `module`, with each type written out.
fn blocks(module: &[u8]) -> Vec<Value> {
    fn expand(value: &Value, all: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| expand(item, all)).collect(),
            Value::Object(fields) => {
                let kept = fields.iter().filter(|field| !["array_size_is_literal", "writeonly"].contains(&&**field.0));
                let named = |field: &Value| field.as_str().and_then(|name| all["types"].get(name));
                let each = |(key, field): (&String, _)| {
                    (key.clone(), expand(named(field).filter(|_| key == "type").unwrap_or(field), all))
                };
                Value::Object(kept.map(each).collect())
            }
            other => other.clone(),
        }
    }
    let json = output(Command::new("spirv-cross").arg(file(module).path()).arg("--reflect"));
    let all: Value = serde_json::from_str(&json).unwrap();
    let kinds = ["ubos", "ssbos", "push_constants"].into_iter().filter_map(|kind| all[kind].as_array());
    let mut blocks: Vec<Value> = kinds.flatten().map(|block| expand(block, &all)).collect();
    blocks.sort_by_key(|block| block["binding"].as_u64());
    blocks
}

#[test]
#[ignore = "needs scripts/shader-tools and scripts/pipeline-tools"]
fn a_reflection_tool_sees_the_same_blocks_in_our_spirv() {
    for source in [include_str!("shaders/layouts.comp"), include_str!("shaders/wide_and_narrow.comp")] {
        let original = glsl(source, "comp");
        let expected = blocks(&original);
        assert!(expected.len() > 3);
        assert_eq!(blocks(&to_vulkan(&read(&original).unwrap()).unwrap()), expected);
    }
}

#[test]
#[ignore = "needs scripts/shader-tools, scripts/dxil-tools and scripts/pipeline-tools"]
fn a_specialized_module_does_what_one_with_those_defaults_does() {
    let source = include_str!("shaders/flow.comp");
    let edits = [
        ("TURNS = 5", "TURNS = 9"),
        ("DOUBLES = true", "DOUBLES = false"),
        ("SCALE = 1.5", "SCALE = 7.25"),
        ("local_size_x_id = 0", "local_size_x = 3"),
    ];
    let edited = edits.iter().fold(source.to_string(), |text, (old, new)| text.replace(old, new));
    let options = Options::new().specialize(0, 3).specialize(1, 9).specialize(2, false).specialize(3, 7.25);
    let module = gisel_spirv_reader::read(&glsl(source, "comp"), &gisel_shader::vocabulary(), &options).unwrap();
    check_runs(
        &[Stage::of(glsl(&edited, "comp"), module).unwrap()],
        State::default(),
        &[Variant::Vulkan, Variant::Dxil],
    );
}

#[test]
#[ignore = "needs scripts/shader-tools, scripts/dxil-tools and scripts/pipeline-tools"]
fn a_flipped_shader_draws_what_one_that_negates_y_does() {
    let negating = glsl(&RESOURCES.replace("gl_Position.w = 2;", "gl_Position.w = 2; gl_Position.y *= -1;"), "vert");
    let stage = Stage::of(negating, read(&glsl(RESOURCES, "vert")).unwrap()).unwrap();
    check_runs(&complete(for_target(stage, &Dxil::new().flip_y())), State::default(), &[Variant::Dxil]);
}

#[test]
#[ignore = "needs scripts/shader-tools and scripts/pipeline-tools"]
fn a_reflection_tool_sees_the_members_of_clangs_blocks() {
    let source = "cbuffer Scene : register(b0) { float3 sun; float power; float4 tints[2]; };
        struct Body { float4 position; float2 size; uint2 kinds; };
        RWStructuredBuffer<Body> bodies : register(u1);
        [numthreads(4, 1, 1)]
        void main(uint3 id : SV_DispatchThreadID) { bodies[id.x].size = tints[id.x & 1].xy * power + sun.xy; }";
    let ir = cases::ir(cases::Language::Hlsl, source, cases::VULKAN, 2);
    let module = gisel_llvm::read(ir.as_bytes(), &gisel_shader::vocabulary()).unwrap().into_module().unwrap();
    let found = blocks(&to_vulkan(&module).unwrap());
    let members =
        |ty: &Value, key: &str| Value::from_iter(ty["members"].as_array().unwrap().iter().map(|own| own[key].clone()));
    assert_eq!(members(&found[0]["type"], "name"), json!(["sun", "power", "tints"]));
    assert_eq!(members(&found[0]["type"], "offset"), json!([0, 12, 16]));
    assert_eq!(members(&found[1]["type"]["members"][0]["type"], "offset"), json!([0, 16, 24]));
}
