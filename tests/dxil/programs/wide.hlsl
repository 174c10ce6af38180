// 64-bit integers and doubles in every kind of memory.
// groups: 1
// buffer: u32 8
// buffer: u32 96
// buffer: u32 64
// buffer: u32 32
cbuffer Keys : register(b0) { uint64_t key; uint low; uint64_t2 more; };
struct Record { uint64_t hash; int64_t total; uint tag; uint spare; };
RWStructuredBuffer<Record> records : register(u1);
RWStructuredBuffer<double2> reals : register(u2);
RWStructuredBuffer<uint2> words : register(u3);
groupshared uint64_t hashes[16];
groupshared double halves[16];

uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

[numthreads(16, 1, 1)]
void main(uint i : SV_GroupIndex) {
  hashes[i] = mix(records[i].hash + key + more.y);
  halves[i] = double(records[i].tag) * 0.5L;
  GroupMemoryBarrierWithGroupSync();
  uint64_t local[4] = {hashes[15 - i], hashes[i] % 1000003, max(hashes[i], key), low};
  records[i].hash = local[records[i].tag & 3];
  records[i].total = records[i].total / -7 + (records[i].total >> (i + 20));
  double x = halves[i ^ 1] - halves[i];
  reals[i] = double2(abs(x), x < 0 ? -x * 4 : min(x, 1e6L));
  uint bottom, top;
  asuint(x, bottom, top);
  words[i] = AddUint64(uint2(bottom, top), words[i]);
}
