// clang writes the same IR for this as for `b : packoffset(c0.z)`.
// refused: `b` starts at byte 4
// groups: 1
// buffer: f32 128 as ubo
// buffer: f32 16
cbuffer Constants : register(b0) { float a; float2 b; float c; float d; float3 e; };
RWStructuredBuffer<float> result : register(u1);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  result[0] = b.x;
  result[1] = c;
  result[2] = e.x;
}
