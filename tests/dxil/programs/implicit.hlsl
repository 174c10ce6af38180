// Resources with no register, and a parameter that lies in the default cbuffer.
// groups: 1
// buffer: u32 8
// buffer: u32 8
// buffer: u32 8
RWStructuredBuffer<uint> second;
RWStructuredBuffer<uint> first : register(u0);
RWStructuredBuffer<uint> third;
uint2 terms;
uint factor;

[numthreads(8, 1, 1)]
void main(uint i : SV_GroupIndex) {
  third[i] = first[i] * factor + second[i] * terms.y;
}
