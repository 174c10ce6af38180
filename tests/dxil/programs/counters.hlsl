// Hidden counters. One thread keeps the order fixed.
// groups: 12
// buffer: u32 24
// buffer: u32 24
// buffer: u32 24
StructuredBuffer<uint2> input : register(t0);
AppendStructuredBuffer<uint2> kept : register(u1);
RWStructuredBuffer<uint> others : register(u2);

[numthreads(1, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  uint2 pair = input[id.x];
  if (pair.x & 1)
    kept.Append(pair.yx);
  else
    others[others.IncrementCounter()] = pair.x ^ pair.y;
}
