// A cbuffer with HLSL's packing, and typed buffers.
// groups: 1
// buffer: f32 16 as ubo
// buffer: f32 32 as r32f
// buffer: f32 128 as rgba32f
// buffer: u32 32 as r32i
// buffer: u32 32 as r32u
#ifdef __HLSL_VERSION
cbuffer Constants : register(b0) {
  float2 shift;
  float scale;
  float3 axis;
  float bias;
  float4 rows[2];
};
#define row(i) rows[i]
#else
#define word(offset) host::at<float>(0, offset)
#define shift float2(word(0), word(4))
#define scale word(8)
#define axis float3(word(16), word(20), word(24))
#define bias word(28)
#define row(i) host::at<float4>(0, 32 + 16 * (i))
#endif
RWBuffer<float> scalars : register(u1);
RWBuffer<float4> colours : register(u2);
RWBuffer<int> signs : register(u3);
RWBuffer<uint> words : register(u4);

[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
  scalars[i] = scalars[i] * scale + shift.y;
  colours[i] = colours[i].wzyx * float4(axis, bias) + row(i >> 1 & 1);
  colours[i].y = shift.x;
  signs[i] = signs[i] / 3;
  words[i] += i;
}
