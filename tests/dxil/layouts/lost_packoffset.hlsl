// For Vulkan, clang measures the array as 36 bytes, so it is past byte 32 and writes no padding.
// only: vulkan
// refused: `after` starts at byte 28
// groups: 1
// buffer: f32 16 as ubo
// buffer: f32 1
cbuffer Constants : register(b0) { float3 points[2] : packoffset(c0); float after : packoffset(c2); };
RWStructuredBuffer<float> result : register(u1);

[numthreads(1, 1, 1)]
void main() { result[0] = after; }
