// Loads that say whether their memory is mapped.
// groups: 1
// buffer: f32 32
// buffer: u32 24
// buffer: u32 8
// buffer: f32 32
Buffer<float4> texels : register(t0);
StructuredBuffer<uint3> triples : register(t1);
RWBuffer<int> numbers : register(u2);
RWStructuredBuffer<float4> output : register(u3);

[numthreads(8, 1, 1)]
void main(uint i : SV_GroupIndex) {
  uint first, second, third;
  float4 texel = texels.Load(i, first);
  uint3 triple = triples.Load(7 - i, second);
  int number = numbers.Load(i, third);
  bool is_mapped = CheckAccessFullyMapped(first) && CheckAccessFullyMapped(second) && CheckAccessFullyMapped(third);
  output[i] = is_mapped ? texel + float4(triple >> 28, number >> 28) : 0;
}
