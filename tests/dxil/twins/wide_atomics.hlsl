// cs_6_6, cs_6_8
RWByteAddressBuffer bytes : register(u0);
RWBuffer<uint64_t> wide : register(u1);
groupshared uint64_t total;

[WaveSize(8)]
[numthreads(1, 1, 1)]
void main() {
  uint64_t old;
  total = bytes.Load<uint64_t>(0);
  bytes.InterlockedAdd64(8, total, old);
  InterlockedMax(total, old, old);
  InterlockedXor(wide[3], old + total);
}
