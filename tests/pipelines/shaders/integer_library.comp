#version 450
layout(local_size_x = 16) in;
layout(binding = 0) buffer Words { uvec4 words[]; };
layout(binding = 1) buffer Reals { vec4 reals[]; };
uint at;
void put(uvec4 value) { words[at++] = value; }
void put(ivec4 value) { put(uvec4(value)); }
uvec4 mixed(uvec4 x) { x *= 0x9e3779b9u; x ^= x >> 15; x *= 0x85ebca6bu; return x ^ x >> 13; }
void main() {
    uint n = gl_GlobalInvocationID.x + 48 * gl_GlobalInvocationID.y;
    if (n >= 48) return;
    at = 40 * n;
    uvec4 u = mixed(n + uvec4(0, 100, 200, 300)) >> (n % 31), v = mixed(u + 1);
    if (n == 1) u = uvec4(0, ~0u, 1u << 31, 1);
    ivec4 x = ivec4(u), y = ivec4(v), small = (y >> 24) | 1;
    put(abs(x)); put(sign(x)); put(min(x, y)); put(max(x, y)); put(min(u, v)); put(max(u, v));
    put(clamp(x, -abs(small), abs(small))); put(clamp(u, v >> 8, v));
    put(findLSB(u)); put(findMSB(u)); put(findMSB(x)); put(findMSB(y)); put(bitCount(u)); put(bitfieldReverse(u));
    int count = int(n % 33), offset = count == 32 ? 0 : int(v.x % uint(33 - count)) % 32;
    put(bitfieldExtract(v, offset, count)); put(bitfieldExtract(y, offset, count)); put(bitfieldInsert(u, v, offset, count));
    uvec4 carry, low; ivec4 high, rest;
    put(uaddCarry(u, v, carry)); put(carry); put(usubBorrow(u, v, carry)); put(carry);
    umulExtended(u, v, carry, low); put(carry); put(low); imulExtended(x, y, high, rest); put(high); put(rest);
    put(y / small); put(abs(y >> 1) % abs(small)); put(v / (u | 1)); put(v % (u | 1)); put(y >> (u & 31)); put(~u ^ v << (u & 31));
    vec4 real = vec4(small) / 101;
    put(uvec4(packUnorm4x8(real), packSnorm4x8(real), packUnorm2x16(real.xy), packSnorm2x16(real.zw)));
    put(uvec4(packHalf2x16(vec2(small.xy) / 8), unpackDouble2x32(packDouble2x32(u.xy >> 2)), uint(abs(real.x) * 4e9 / 2)));
    put(ivec4(real * 1000)); put(floatBitsToInt(vec4(small)));
    reals[4 * n] = unpackUnorm4x8(v.x); reals[4 * n + 1] = unpackSnorm4x8(v.y);
    reals[4 * n + 2] = vec4(unpackUnorm2x16(v.z), unpackSnorm2x16(v.w)); reals[4 * n + 3] = vec4(unpackHalf2x16(v.x & 0xbbffbbffu), u.xy);
}
