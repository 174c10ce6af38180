enable f16;
struct Particle { position: vec3f, age: u32, frame: mat2x2f, small: vec2h }
struct Totals { sum: atomic<u32>, least: atomic<i32>, words: array<vec4u> }
@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<storage, read_write> totals: Totals;
@group(0) @binding(2) var canvas: texture_storage_2d<rgba32float, read_write>;
@group(0) @binding(3) var counts: texture_storage_2d<r32uint, atomic>;
@group(0) @binding(4) var<storage, read_write> reals: array<vec4f>;
var<workgroup> tile: array<u32, 16>;
var<workgroup> flag: atomic<u32>;
var<private> seed: u32 = 7;

fn next(state: ptr<function, u32>) -> u32 {
    *state = *state * 747796405u + seed;
    seed += 2u;
    return *state >> 9u;
}

@compute @workgroup_size(4, 4)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) index: u32, @builtin(num_workgroups) groups: vec3u) {
    let n = id.x + 4 * groups.x * id.y;
    var state = n;
    var particle = particles[n];
    loop {
        particle.age += next(&state) % 5;
        switch particle.age % 4 { case 0u, 2u: { continue; } case 1u: { particle.position.y += 1; } default: { break; } }
        continuing { break if particle.age > 12; }
    }
    particle.frame = transpose(particle.frame) * 2;
    particle.small = particle.small.yx;
    particles[n] = particle;
    tile[index] += next(&state);
    atomicAdd(&flag, index);
    workgroupBarrier();
    let word = tile[15 - index];
    atomicAdd(&totals.sum, word);
    atomicMin(&totals.least, -i32(n));
    totals.words[3 * n] = vec4u(word / (n % 3), u32(i32(word) % (i32(n) - 40)), arrayLength(&particles), atomicLoad(&flag));
    totals.words[3 * n + 1] = vec4u(countLeadingZeros(word), extractBits(word, n, 9u), insertBits(word, n, 28u, n), dot4U8Packed(word, 0x81020304u));
    totals.words[3 * n + 2] = vec4u(subgroupAdd(word), subgroupExclusiveAdd(n), pack4xI8Clamp(vec4i(i32(n) * 9 - 300)), u32(f32(n) * 1e8));
    let parts = frexp(f32(word));
    reals[n] = vec4f(parts.fract, f32(parts.exp), quantizeToF16(f32(n) * 1000.5), modf(particle.position.x * 9).whole);
    textureStore(canvas, id.xy, textureLoad(canvas, id.xy) * 2);
    textureAtomicAdd(counts, id.xy % 2, n);
}
