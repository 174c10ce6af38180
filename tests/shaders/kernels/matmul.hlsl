// Multiplies two 32 by 32 matrices in tiles of 8 by 8.
// groups: 16
// buffer: f32 1024
// buffer: f32 1024
// buffer: f32 1024
StructuredBuffer<float> A : register(t0);
StructuredBuffer<float> B : register(t1);
RWStructuredBuffer<float> C : register(u2);
static const uint N = 32, TILE = 8;
groupshared float left[TILE][TILE];
groupshared float right[TILE][TILE];

[numthreads(8, 8, 1)]
void main(uint3 group : SV_GroupID, uint3 local : SV_GroupThreadID) {
  uint row = group.x / (N / TILE) * TILE + local.y, column = group.x % (N / TILE) * TILE + local.x;
  float sum = 0;
  for (uint start = 0; start < N; start += TILE) {
    left[local.y][local.x] = A[row * N + start + local.x];
    right[local.y][local.x] = B[(start + local.y) * N + column];
    GroupMemoryBarrierWithGroupSync();
    for (uint k = 0; k < TILE; k++)
      sum += left[local.y][k] * right[k][local.x];
    GroupMemoryBarrierWithGroupSync();
  }
  C[row * N + column] = sum;
}
