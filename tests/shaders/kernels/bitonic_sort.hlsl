// Sorts each run of 64 keys.
// groups: 4
// buffer: u32 256
RWStructuredBuffer<uint> keys : register(u0);
groupshared uint run_of_keys[64];

void order(inout uint low, inout uint high) {
  uint least = min(low, high);
  high = max(low, high);
  low = least;
}

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint i : SV_GroupIndex) {
  run_of_keys[i] = keys[id.x];
  GroupMemoryBarrierWithGroupSync();
  for (uint size = 2; size <= 64; size <<= 1) {
    for (uint distance = size >> 1; distance > 0; distance >>= 1) {
      uint partner = i ^ distance;
      if (partner > i) {
        if ((i & size) == 0)
          order(run_of_keys[i], run_of_keys[partner]);
        else
          order(run_of_keys[partner], run_of_keys[i]);
      }
      GroupMemoryBarrierWithGroupSync();
    }
  }
  keys[id.x] = run_of_keys[i];
}
