// The members ahead of a vector in doubt, and those from the next row on, have one place.
// groups: 1
// buffer: f32 128 as ubo
// buffer: f32 16
cbuffer Constants : register(b0) { float a; float2 unused; float4 c; float d; };
RWStructuredBuffer<float> result : register(u1);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  result[i] = a + 2 * c[i] + 4 * d;
}
