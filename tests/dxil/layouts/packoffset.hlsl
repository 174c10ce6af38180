// Places that clang would not have picked.
// groups: 1
// buffer: f32 128 as ubo
// buffer: f32 16
cbuffer Constants : register(b0) {
  float a : packoffset(c0.x);
  float2 b : packoffset(c0.y);
  float last : packoffset(c7.z);
  float2 c : packoffset(c1.z);
  float weights[2] : packoffset(c3);
};
RWStructuredBuffer<float> result : register(u1);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  result[4 * i] = a + 2 * b[i];
  result[4 * i + 1] = c[i];
  result[4 * i + 2] = weights[i];
  result[4 * i + 3] = last;
}
