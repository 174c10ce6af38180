// 16-bit floats and integers in every kind of memory.
// clang: -Xclang -fnative-half-type -Xclang -fnative-int16-type
// groups: 1
// buffer: words 0x3c004000 0x00050003 0x42004400 0x3800b800
// buffer: u32 48
// buffer: u32 24
// buffer: f32 16
cbuffer Constants : register(b0) { half2 scale; uint16_t divisor; int16_t bias; half4 weights; };
struct Sample { half2 colour; half alpha; uint16_t count; int16_t low; int16_t high; };
RWStructuredBuffer<Sample> samples : register(u1);
RWStructuredBuffer<half3> packed : register(u2);
RWStructuredBuffer<float> sums : register(u3);
groupshared half shared_halves[16];
groupshared uint16_t shared_counts[16];

[numthreads(16, 1, 1)]
void main(uint i : SV_GroupIndex) {
  half x = half(i) * scale.x - scale.y;
  shared_halves[i] = x;
  shared_counts[i] = samples[i].count / divisor;
  GroupMemoryBarrierWithGroupSync();
  half table[3] = {x, shared_halves[15 - i], floor(x * weights.z)};
  samples[i].colour = half2(table[i % 3], abs(x));
  samples[i].alpha = max(x, weights.y);
  samples[i].count = shared_counts[i ^ 5] * divisor + uint16_t(i);
  samples[i].low = samples[i].high < bias ? samples[i].high >> 3 : int16_t(x);
  packed[i] = x * weights.xyz;
  sums[i] = tan(x * 0.03125h) + dot(weights, half4(x, 1, 2, 3));
}
