// Each wave operation is compared with a loop over the lanes that should take part, so the size of a wave is free.
// clang gives DXIL no convergence tokens, which tell the rounds of a loop apart.
// only: vulkan
// groups: 2
// buffer: u32 128
// buffer: u32 128
StructuredBuffer<uint> input : register(t0);
RWStructuredBuffer<uint> output : register(u1);

// The sum over the lanes of this wave that agree with this one under the mask.
uint sum_of_peers(uint id, uint mask) {
  uint sum = 0, first = id - WaveGetLaneIndex();
  for (uint lane = first; lane < first + WaveGetLaneCount(); lane++)
    sum += ((input[lane] ^ input[id]) & mask) == 0 ? input[lane] : 0;
  return sum;
}

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  uint x = input[id.x], first = id.x - WaveGetLaneIndex(), least = ~0u, odd = 0;
  int greatest = 1 << 31;
  for (uint lane = first; lane < first + WaveGetLaneCount(); lane++) {
    least = min(least, input[lane]);
    greatest = max(greatest, int(input[lane]));
    odd += input[lane] & 1;
  }
  uint passed = uint(WaveActiveMin(x) == least) | uint(WaveActiveMax(int(x)) == greatest) << 1;
  passed |= uint(WaveActiveCountBits((x & 1) != 0) == odd) << 2 | uint(WaveActiveAnyTrue((x & 1) != 0) == (odd > 0)) << 3;
  passed |= uint(WaveActiveAllTrue((x & 1) != 0) == (odd == WaveGetLaneCount())) << 4;
  passed |= uint(WaveReadLaneAt(x, 0) == input[first]) << 5 | uint(WaveIsFirstLane() == (id.x == first)) << 6;
  passed |= uint(WaveActiveSum(float(x & 1)) == odd) << 7;
  // The lanes that leave the loop in one round are together there, and all are together again after it.
  // The sum goes through memory, since lavapipe loses a wave's result that outlives its round.
  for (uint round = 0;; round++) {
    if (round == (x & 3)) {
      output[id.x] = WaveActiveSum(x);
      break;
    }
    output[id.x] = input[output[id.x] & 127];
  }
  uint whole = WaveActiveSum(x);
  GroupMemoryBarrierWithGroupSync();
  uint sum = output[id.x];
  passed |= uint(sum == sum_of_peers(id.x, 3)) << 8 | uint(whole == sum_of_peers(id.x, 0)) << 9;
  if ((x & 4) || (x & 8))
    sum = WaveActiveCountBits(true);
  else
    sum = WaveGetLaneCount() - WaveActiveCountBits(true);
  passed |= uint(WaveActiveMin(sum) == WaveActiveMax(sum)) << 10;
  output[id.x] = passed;
}
