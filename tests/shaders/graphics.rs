//! The vertex and fragment stages, from the builder to pixels.

use crate::cases::{self, Language, tool};
use crate::environment::{Binary, Environment};
use crate::tools::output;
use gisel::FloatPredicate::Olt;
use gisel::*;
use gisel_shader::opcodes::*;
use gisel_shader::{Builtin, EntryPoint, Port, Resource, ResourceKind, ShaderStage, Storage};

const PAIR: Type = Type::F32.vector(2);
const QUAD: Type = Type::F32.vector(4);

fn at(index: u32) -> Port {
    Port::Location { index, flat: false }
}

fn input(b: &mut Builder, module: &mut Module, port: Port, ty: Type) -> Value {
    let name = format!("in{}", module.symbols().len());
    b.input(ty, Storage::Input(port).declare(module, &name, ty).unwrap())
}

fn give(b: &mut Builder, module: &mut Module, port: Port, value: Value) {
    let name = format!("out{}", module.symbols().len());
    let ty = b.ty(value);
    b.output(value, Storage::Output(port).declare(module, &name, ty).unwrap());
}

fn resource(module: &mut Module, kind: ResourceKind, binding: u32) -> SymbolId {
    Storage::Resource(Resource::new(kind, 0, binding)).declare(module, &kind.to_string(), QUAD).unwrap()
}

fn stage(module: &mut Module, stage: ShaderStage, body: impl FnOnce(&mut Builder, &mut Module)) {
    let mut function = Function::new(&[], &[]);
    let mut b = Builder::new(&mut function);
    body(&mut b, module);
    b.ret(&[]);
    EntryPoint::new(stage).define(module, &stage.to_string(), function).unwrap();
}

/// Scales the corners by a uniform, and numbers the triangles from 10 times the instance.
fn vertex(b: &mut Builder, module: &mut Module) {
    let corner = input(b, module, at(0), PAIR);
    let uv = input(b, module, at(1), PAIR);
    let [index, instance] =
        [Builtin::VertexIndex, Builtin::InstanceIndex].map(|own| input(b, module, Port::Builtin(own), Type::I32));
    let uniforms = resource(module, ResourceKind::Uniform, 0);
    let scaled = emit!(b, lanes(fmul(corner, load(PAIR, offset(address_of(uniforms), 8), Align::ONE))));
    let position = emit!(b, build_vector(&[scaled[0], scaled[1], float(Type::F32, 0.5), float(Type::F32, 1.0)]));
    let triangle = emit!(b, add(udiv(index, 3), mul(instance, 10)));
    for (port, value) in [(Port::Builtin(Builtin::Position), position), (at(0), uv), (at(1), triangle)] {
        give(b, module, port, value);
    }
}

/// Drops the first three columns, which leaves the fourth with a helper for its derivatives.
fn fragment(b: &mut Builder, module: &mut Module) {
    let uv = input(b, module, at(0), PAIR);
    let triangle = input(b, module, at(1), Type::I32);
    let [position, is_front] =
        [Builtin::Position, Builtin::FrontFacing].map(|own| input(b, module, Port::Builtin(own), own.ty()));
    let texture = resource(module, ResourceKind::Texture, 1);
    let sampler = resource(module, ResourceKind::Sampler, 2);
    emit!(b, discard_if(fcmp(Olt, lane(position, 0), 3)));
    let red = emit!(b, lane(sample(texture, sampler, uv), 0));
    let pixel = emit!(b, and(fptosi(Type::I32.vector(2), shuffle_vector(position, position, &[0, 1])), 3));
    let turned = b.shuffle_vector(uv, uv, &[1, 0]);
    let green =
        emit!(b, lane(fadd(texel(QUAD, texture, pixel, 0), fmul(sample_level(texture, sampler, turned, 0), 100)), 1));
    let (u, v) = emit!(b, (lane(uv, 0), lane(uv, 1)));
    let blue = emit!(b, fadd(fadd(ddx_fine(fmul(u, u)), ddy(fmul(v, 32))), fwidth(fmul(u, -64))));
    // These cancel out. `u * v` tells the fine derivative, of this column, from that of its neighbour.
    let blue = emit!(b, fadd(blue, fsub(fmul(ddx_coarse(u), u), ddy_fine(fmul(u, v)))));
    let alpha = emit!(b, sitofp(Type::F32, select(is_front, triangle, neg(triangle))));
    let colour = b.build_vector(&[red, green, blue, alpha]);
    give(b, module, at(0), colour);
}

/// The pixels of a square whose corners are (±2, ±4). The uniforms end in (½, ¼), and the texels count up.
fn draw(stages: [&Binary; 2]) -> Vec<f32> {
    // The upper right triangle is clockwise, and the lower left one is not.
    let corners = [[0., 0.], [1., 0.], [1., 1.], [0., 0.], [0., 1.], [1., 1.]];
    let vertices = corners.map(|[u, v]: [f32; 2]| [4. * u - 2., 8. * v - 4., u, v]).concat();
    let texels: Vec<f32> = (0..64u8).map(f32::from).collect();
    let folder = tempfile::tempdir().unwrap();
    let paths = ["vertices", "uniforms", "texels", "pixels"].map(|name| folder.path().join(name));
    for (path, numbers) in paths.iter().zip([vertices, vec![0., 0., 0.5, 0.25], texels]) {
        std::fs::write(path, numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    }
    output(tool("vkdraw").args(stages.map(|binary| binary.file.path())).args(&paths));

    let bytes = std::fs::read(&paths[3]).unwrap();
    let pixels: Vec<f32> = bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect();
    assert_eq!(pixels.len(), 16 * 16 * 4);
    pixels
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn a_vertex_and_a_fragment_shader_draw_the_right_pixels() {
    let mut module = Module::new();
    stage(&mut module, ShaderStage::Vertex, vertex);
    stage(&mut module, ShaderStage::Fragment, fragment);
    let binary = Environment::Vulkan.compile_module(&module);

    let pixels = draw([&binary; 2]);
    let texel = |x: usize, y: usize, lane: usize| (16 * y + 4 * x + lane) as f32;
    for (at, found) in pixels.chunks(4).enumerate() {
        let x = at % 16;
        let y = at / 16;
        let square = |x: usize| ((x as f32 + 0.5) / 16.).powi(2);
        let green = texel(x % 4, y % 4, 1) + 100. * texel(y / 4, x / 4, 1);
        let drawn =
            [texel(x / 4, y / 4, 0), green, square(x | 1) - square(x & !1) + 6., if x >= y { 50. } else { -51. }];
        let expected = if x < 3 { [-1.; 4] } else { drawn };
        assert!(
            found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4),
            "({x}, {y}) is {found:?}, not {expected:?}"
        );
    }
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn depth_storage_images_and_wide_inputs_are_valid() {
    let mut module = Module::new();
    stage(&mut module, ShaderStage::Fragment, |b, module| {
        let image = Storage::Resource(Resource::new(ResourceKind::Texture, 1, 0).writable());
        let image = image.declare(module, "image", QUAD).unwrap();
        let place = input(b, module, at(0), Type::I32.vector(2));
        let wide = input(b, module, at(1), Type::F64.vector(3));
        let half = input(b, module, at(3), Type::F16);
        emit!(b, set_texel(ftan(texel(QUAD, image, place, 0)), image, place));
        let depth = emit!(b, fadd(fptrunc(Type::F32, lane(wide, 2)), fpext(Type::F32, ddy_coarse(half))));
        give(b, module, Port::Builtin(Builtin::Depth), depth);
        b.discard();
    });
    let listing = Environment::Vulkan.compile_module(&module).listing();
    for wanted in ["DepthReplacing", "OpImageWrite", "StorageInputOutput16", "DerivativeControl", "DescriptorSet 1"] {
        assert!(listing.contains(wanted), "{wanted} is not in\n{listing}");
    }
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn a_pair_written_in_hlsl_draws() {
    let vertex = "cbuffer View : register(b0) { float4 scale; };
        struct Corner { float4 position : SV_Position; float2 uv : UV; };
        Corner vertex(float2 corner : CORNER, float2 uv : UV) {
            Corner all = {corner * scale.zw, 0, 1, uv}; return all; }";
    let fragment = "float4 fragment(float4 position : SV_Position, float2 uv : UV) : SV_Target {
          __builtin_hlsl_elementwise_clip(position.y - 2);
          return float4(16 * uv, position.yx);
        }";
    for level in [0, 2] {
        let stages = [(vertex, "vertex", "vertex"), (fragment, "fragment", "pixel")].map(|(source, name, stage)| {
            let source = source.replace(&format!(" {name}("), " main(");
            let ir = cases::ir(Language::Hlsl, &source, &format!("spirv-unknown-vulkan1.3-{stage}"), level);
            Environment::Vulkan.compile(&ir.replace("@main(", &format!("@{name}(")), &[])
        });
        for (at, found) in draw(stages.each_ref()).chunks(4).enumerate() {
            let x = (at % 16) as f32 + 0.5;
            let y = (at / 16) as f32 + 0.5;
            assert_eq!(found, if y < 2. { [-1.; 4] } else { [x, y, y, x] });
        }
    }
}
