// Wave operations on vectors, wide types and booleans, and a ballot.
// groups: 1
// buffer: u32 64
// buffer: f32 32
RWStructuredBuffer<uint4> data : register(u0);
RWStructuredBuffer<float2> points : register(u1);

[numthreads(16, 1, 1)]
void main(uint i : SV_GroupIndex) {
  uint4 own = data[i];
  uint64_t total = WaveActiveSum(uint64_t(own.x) << 8);
  uint3 sums = WaveActiveSum(own.yzw);
  uint voters = 0;
  if (own.x & 4)
    voters = WaveActiveBallot((own.y & 1) != 0).x;
  bool neighbour = WaveReadLaneAt(own.z > own.w, 3u);
  data[i] = uint4(total >> 20, sums.x ^ sums.z, voters + neighbour, uint(WaveActiveMax(double(own.w >> 4))));
  uint flags = uint(WaveIsFirstLane()) + 2 * uint(WaveActiveAnyTrue(own.x < 0x20000000)) + 4 * uint(WaveActiveAllTrue(own.y > 0x10000000));
  data[i].z += (flags << 8) + (WaveActiveCountBits(own.z > own.x) << 12) + (WaveGetLaneIndex() << 16) + (WaveGetLaneCount() << 20);
  data[i].w ^= WaveActiveMin(own.x) ^ WaveActiveMin(int(own.y)) ^ WaveActiveMax(own.z) ^ WaveActiveSum(int(own.w));
  points[i] += WaveReadLaneAt(points[i], 1u);
}
