enable wgpu_binding_array;
struct Camera { view: mat4x4f, turn: mat3x2f, tints: array<vec4f, 3> }
@group(0) @binding(0) var<uniform> camera: Camera;
@group(1) @binding(0) var plane: texture_2d<f32>;
@group(1) @binding(1) var plain: sampler;
@group(1) @binding(2) var depths: texture_depth_2d_array;
@group(1) @binding(3) var comparing: sampler_comparison;
@group(1) @binding(4) var cubes: texture_cube_array<f32>;
@group(1) @binding(5) var volume: texture_3d<u32>;
@group(1) @binding(6) var samples: texture_multisampled_2d<f32>;
@group(1) @binding(7) var line: texture_1d<f32>;
@group(2) @binding(0) var many: binding_array<texture_2d<f32>, 3>;

struct Between {
    @builtin(position) position: vec4f,
    @location(0) at: vec3f,
    @location(1) @interpolate(flat) ids: vec2u,
    @location(3) @interpolate(linear, centroid) straight: f32,
}

@vertex
fn vertex(@location(0) position: vec3f, @builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Between {
    return Between(camera.view * vec4f(position * vec3f(2, 2, 0.3), 1), position, vec2u(index, instance), (camera.turn * position).y);
}

struct Targets {
    @location(0) a: vec4f, @location(1) b: vec4f, @location(2) c: vec4f, @location(3) d: vec4u, @location(4) e: vec4f,
    @builtin(frag_depth) depth: f32,
}

@fragment
fn fragment(given: Between, @builtin(front_facing) front: bool) -> Targets {
    let p = given.at;
    let pixel = vec2u(given.position.xy);
    var t: Targets;
    t.a = textureSample(plane, plain, p.xy, vec2i(1, -2)) + 2 * textureSampleBias(cubes, plain, p, 1, 0.5) + 4 * textureSample(line, plain, p.z);
    t.b = textureGather(1, plane, plain, p.xy) + 2 * textureGatherCompare(depths, comparing, p.xy, 2, 0.5) + camera.tints[pixel.x % 3];
    t.c = vec4f(textureSampleCompare(depths, comparing, p.xy, 1, 0.4), textureSampleCompareLevel(depths, comparing, p.yz, 0, 0.6),
        dpdx(p.x), select(given.straight, 5.0, front));
    t.d = textureLoad(volume, vec3u(pixel, 1), 0) + 256 * vec4u(given.ids, textureNumLayers(depths), textureDimensions(plane, 1).y);
    t.e = textureLoad(samples, pixel, 1) + 2 * textureSampleLevel(many[pixel.y % 3], plain, p.xy, 1.0) + f32(textureNumSamples(samples));
    t.depth = abs(p.z);
    if p.x + p.y > 0.8 { discard; }
    return t;
}
