// For Vulkan, clang takes 20 bytes for each element.
// groups: 1
// buffer: f32 128 as ubo
// buffer: f32 16
cbuffer Constants : register(b0) { float3 points[3]; float2 after; float3 grid[2][2]; float4 last; };
RWStructuredBuffer<float> result : register(u1);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  float3 copy[3] = points;
  result[4 * i] = points[i + 1].y + copy[2 - i].z;
  result[4 * i + 1] = after.y;
  result[4 * i + 2] = grid[i][1 - i].z;
  result[4 * i + 3] = i == 0 ? last.w : points[2].x;
}
