// cs_6_0, cs_6_4, cs_6_6
RWByteAddressBuffer bytes : register(u0);
RWStructuredBuffer<uint2> pairs : register(u1);
RWBuffer<uint> words : register(u2);
groupshared uint shared_word;
groupshared int shared_number;

[numthreads(1, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  uint x = bytes.Load(4 * id.x) * 2654435761u, old;
  int signed_old;
  bytes.InterlockedAdd(16, x, old);
  InterlockedAnd(pairs[id.x].y, x, x);
  InterlockedOr(words[id.x], old, old);
  bytes.InterlockedMin(20, int(x << 2), signed_old);
  bytes.InterlockedMax(24, x << 2, x);
  bytes.InterlockedExchange(28, signed_old, old);
  InterlockedCompareExchange(words[4], words[4], old, x);
  shared_word = x;
  shared_number = old;
  InterlockedXor(shared_word, old, x);
  InterlockedMin(shared_word, x << 2, x);
  InterlockedMax(shared_number, int(x << 2), signed_old);
  InterlockedCompareExchange(shared_number, signed_old, int(x), signed_old);
  InterlockedAdd(shared_word, -x);
  bytes.Store3(32 + 12 * id.x, uint3(shared_word, shared_number, signed_old));
}
