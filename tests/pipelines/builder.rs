//! Images from the builder, beside the GLSL that says the same.

use crate::front_ends::glsl;
use crate::partners::complete;
use crate::scene::State;
use crate::shaders::check_runs;
use crate::stage::{Stage, Variant};
use gisel::{AtomicOp, Builder, Function, Module, Ordering, Type, emit};
use gisel_shader::opcodes::*;
use gisel_shader::{Dimension, EntryPoint, Image, Port, Resource, ResourceKind, ShaderStage, Storage};

const SOURCE: &str = "#version 450
layout(binding = 0) uniform sampler2DArray layers;
layout(binding = 1) uniform textureCube sky;
layout(binding = 2) uniform samplerShadow comparing;
layout(binding = 3, r32ui) uniform uimage2D counts;
layout(location = 0) in vec3 at;
layout(location = 0) out vec4 colour;
void main() {
    imageAtomicAdd(counts, ivec2(at.xy * 20), textureQueryLevels(layers));
    colour = textureOffset(layers, at, ivec2(2), 0.5) + textureGather(samplerCubeShadow(sky, comparing), at, at.x);
}";

fn build() -> gisel::Result<Module> {
    let (v2i32, v3f32, v4f32) = (Type::I32.vector(2), Type::F32.vector(3), Type::F32.vector(4));
    let mut module = Module::new();
    let mut layers = Resource::new(ResourceKind::Texture, 0, 0);
    layers.image.arrayed = true;
    layers.image.combined = true;
    let mut sky = Resource::new(ResourceKind::Texture, 0, 1);
    sky.image = Image::new(Dimension::Cube);
    let layers = Storage::Resource(layers).declare(&mut module, "layers", v4f32)?;
    let sky = Storage::Resource(sky).declare(&mut module, "sky", v4f32)?;
    let comparing =
        Storage::Resource(Resource::new(ResourceKind::Sampler, 0, 2)).declare(&mut module, "comparing", Type::I32)?;
    let counts = Storage::Resource(Resource::new(ResourceKind::Texture, 0, 3).writable()).declare(
        &mut module,
        "counts",
        Type::I32,
    )?;
    let port = Port::Location { index: 0, flat: false };
    let at = Storage::Input(port).declare(&mut module, "at", v3f32)?;
    let colour = Storage::Output(port).declare(&mut module, "colour", v4f32)?;

    let mut function = Function::new(&[], &[]);
    let b = &mut Builder::new(&mut function);
    let [layers, sky, comparing, counts] = [layers, sky, comparing, counts].map(|own| b.address_of(own));
    let at = b.input(v3f32, at);
    let texel = emit!(b, fptosi(v2i32, fmul(shuffle_vector(at, at, &[0, 1]), 20.0)));
    emit!(b, image_update(counts, texel, 0, AtomicOp::Add, image_levels(layers), Ordering::Relaxed));
    let modifiers = [(Modifier::Bias, b.float(Type::F32, 0.5)), (Modifier::Offset, b.int(v2i32, 2))];
    let sampled = b.image_sample(v4f32, layers, layers, at, &modifiers);
    let depth = b.lane(at, 0);
    let gathered = b.image_gather(v4f32, sky, comparing, at, &[(Modifier::Compare, depth)]);
    emit!(b, output(fadd(sampled, gathered), colour));
    b.ret(&[]);
    let mut entry = EntryPoint::new(ShaderStage::Fragment);
    entry.vulkan_conventions = true;
    entry.define(&mut module, "main", function)?;
    Ok(module)
}

#[test]
#[ignore = "needs scripts/shader-tools, scripts/dxil-tools and scripts/pipeline-tools"]
fn a_built_shader_draws_what_its_glsl_does() {
    let stage = Stage::of(glsl(SOURCE, "frag"), build().unwrap()).unwrap();
    check_runs(&complete(stage), State::default(), &[Variant::Vulkan, Variant::Dxil]);
}
