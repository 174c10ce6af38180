#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer Halves { f16vec4 halves[]; };
layout(binding = 1) buffer Shorts { int16_t first; u16vec3 shorts[]; };
layout(binding = 2) buffer Longs { i64vec2 longs[]; };
layout(binding = 3) uniform Narrow { float16_t scale; f16vec2 shift; uint16_t counts[3]; f16mat2 turn; } narrow;
layout(binding = 4) buffer Reals { vec4 reals[]; };
layout(binding = 5) readonly buffer Doubles { dvec4 doubles[]; };
layout(push_constant) uniform Push { int16_t one; float16_t other; } push;
shared f16vec2 exchanged[4];
void main() {
    uint n = gl_GlobalInvocationID.x + 12 * gl_GlobalInvocationID.y;
    f16vec4 h = halves[n];
    exchanged[n % 4] = h.xy;
    barrier();
    halves[n] = h.wzyx;
    reals[4 * n] = vec4(h * narrow.scale + push.other) / 4;
    reals[4 * n + 1] = vec4(narrow.turn * exchanged[3 - n % 4] + narrow.shift, sqrt(h.z), max(h.x, h.w)) / 4;
    shorts[n] = shorts[n].zxy * uint16_t(40001) + narrow.counts[n % 3] - uint16_t(push.one) >> uint16_t(n % 5);
    int64_t wide = (longs[n].x + n) * 0x123456789abl - longs[n].y;
    longs[n] = i64vec2(wide >> (n % 40), wide / (int64_t(n) - 99) + int16_t(wide) + packInt2x32(ivec2(n, -1)));
    dvec4 d = doubles[n] * 9 - 4;
    reals[4 * n + 2] = vec4(fma(d, d.yzwx, abs(d)) / 3 + min(d, 0.5));
    reals[4 * n + 3] = vec4(floor(d.x), fract(d.y), length(d), round(d.w) + sign(d.z) + int(d.x));
}
