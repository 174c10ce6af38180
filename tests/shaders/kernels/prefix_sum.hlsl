// The exclusive prefix sums of each run of 128 numbers, by a sweep up a tree and one down it.
// groups: 3
// buffer: u32 384
// buffer: u32 3
RWStructuredBuffer<uint> data : register(u0);
RWStructuredBuffer<uint> totals : register(u1);
groupshared uint tree[128];

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID, uint i : SV_GroupIndex) {
  tree[2 * i] = data[2 * id.x];
  tree[2 * i + 1] = data[2 * id.x + 1];
  uint stride = 1;
  for (uint active = 64; active > 0; active >>= 1, stride <<= 1) {
    GroupMemoryBarrierWithGroupSync();
    if (i < active)
      tree[stride * (2 * i + 2) - 1] += tree[stride * (2 * i + 1) - 1];
  }
  if (i == 0) {
    totals[group.x] = tree[127];
    tree[127] = 0;
  }
  for (uint width = 1; width < 128; width <<= 1) {
    stride >>= 1;
    GroupMemoryBarrierWithGroupSync();
    if (i < width) {
      uint a = stride * (2 * i + 1) - 1, b = a + stride, carried = tree[a];
      tree[a] = tree[b];
      tree[b] += carried;
    }
  }
  GroupMemoryBarrierWithGroupSync();
  data[2 * id.x] = tree[2 * i];
  data[2 * id.x + 1] = tree[2 * i + 1];
}
