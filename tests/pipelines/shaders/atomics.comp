#version 450
layout(local_size_x = 8, local_size_y = 2) in;
layout(binding = 0, r32ui) uniform uimage2D counts;
layout(binding = 1, r32i) uniform iimage3D volume;
layout(binding = 2, r32ui) uniform uimageBuffer texels;
layout(binding = 3) buffer Totals { uint sum; int least; uint most; uint bits[3]; uint cells[]; };
layout(binding = 4) buffer Results { uvec4 results[]; };
shared uint local[2];
shared int lowest;
void main() {
    uint n = gl_GlobalInvocationID.x + 24 * gl_GlobalInvocationID.y;
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    if (gl_LocalInvocationIndex == 0) { local = uint[](0, 0); lowest = 0; }
    barrier();
    imageAtomicAdd(counts, p % 4, n);
    imageAtomicOr(counts, p % 2 + 4, 1u << (n % 32));
    imageAtomicAnd(counts, ivec2(7), ~(n & 3));
    imageAtomicXor(counts, ivec2(8), n * n);
    imageAtomicMax(counts, ivec2(9), n << 25);
    imageAtomicMin(volume, ivec3(p % 3, 2), 40 - int(n));
    atomicAdd(sum, n); atomicMin(least, -int(n)); atomicMax(most, n << 25);
    atomicAnd(bits[0], ~n); atomicOr(bits[1], n << 4); atomicXor(bits[2], n * 77);
    atomicAdd(local[n % 2], n); atomicMin(lowest, 9 - int(n));
    memoryBarrierShared(); groupMemoryBarrier(); memoryBarrierBuffer(); memoryBarrierImage();
    barrier();
    results[2 * n] = uvec4(imageAtomicExchange(texels, int(n), n), imageAtomicCompSwap(texels, int(n) + 100, 2, n),
        atomicCompSwap(cells[n], 1, n), atomicExchange(cells[n + 100], n));
    results[2 * n + 1] = uvec4(local[0], local[1], lowest, cells.length());
}
