// Arrays of resources, picked by constants, uniformly and by lane, and resources as parameters and locals.
// groups: 2
// buffer: u32 16
// buffer: u32 16
// buffer: u32 16
// buffer: u32 16
// buffer: u32 16
// buffer: u32 16
StructuredBuffer<uint> sources[3] : register(t0);
RWStructuredBuffer<uint> sinks[2] : register(u3);
RWStructuredBuffer<uint> last : register(u5);

void add(RWStructuredBuffer<uint> to, uint at, uint x) { to[at] += x; }

[numthreads(8, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID) {
  uint sum = sources[2][id.x] + sources[NonUniformResourceIndex(id.x % 3)][15 - id.x];
  for (uint at = 0; at <= group.x; at++)
    sum = sum * 3 + sources[at][id.x];
  add(sinks[group.x], id.x, sum);
  RWStructuredBuffer<uint> alias = last;
  add(alias, id.x, sum >> 1);
}
