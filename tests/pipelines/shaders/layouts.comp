#version 450
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 4) in;
struct Light { vec3 position; float radius; mat3x2 frame; int kinds[3]; };
layout(binding = 0, std140) uniform Scene {
    float first; layout(offset = 32) vec2 second; mat3 turn; layout(row_major) mat2x3 skew[2]; Light lights[3]; bool on; ivec3 last;
} scene;
layout(binding = 1, std430) buffer Copy { Light lights[24]; layout(row_major) mat4x3 matrices[24]; float tail[]; } copy;
layout(binding = 2, scalar) buffer Tight { float pad; vec3 triples[24]; mat3 packed[24]; dvec2 doubles[24]; } tight;
layout(binding = 3) buffer Reals { vec4 reals[]; };
layout(push_constant) uniform Push { layout(offset = 16) vec3 shift; uint count; layout(row_major) mat2 twist; float table[4]; } push;
void main() {
    uint n = gl_GlobalInvocationID.x + 12 * gl_GlobalInvocationID.y;
    Light light = scene.lights[n % 3];
    light.kinds[n % 2] += int(n);
    light.frame[n % 3].y = scene.skew[n % 2][n / 2 % 2][n % 3];
    copy.lights[n] = light;
    copy.matrices[n][n % 4] += scene.turn[n % 3];
    copy.matrices[n][1][n % 3] = scene.second[n % 2];
    copy.tail[n] = copy.tail.length() + scene.last[n % 3] + (scene.on ? 1 : 2);
    tight.triples[n].zx = (scene.skew[1] * push.twist)[n % 2].xy;
    tight.packed[n] = transpose(tight.packed[n]) * scene.turn;
    tight.doubles[n] = tight.doubles[n].yx;
    reals[n] = vec4(push.shift * scene.first, push.table[n % 4] + push.count);
}
