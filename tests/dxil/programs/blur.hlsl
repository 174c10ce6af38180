// A blur through a shared tile with a border, on packed pixels, in groups of two dimensions.
// groups: 2
// buffer: u32 128
// buffer: u32 128
StructuredBuffer<uint> source : register(t0);
RWStructuredBuffer<uint> target : register(u1);
groupshared uint3 tile[10][10];
static const uint weights[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};

uint3 unpack(uint pixel) { return uint3(pixel, pixel >> 8, pixel >> 16) & 255; }

[numthreads(8, 8, 1)]
void main(uint3 group : SV_GroupID, uint3 local : SV_GroupThreadID, uint i : SV_GroupIndex) {
  for (uint n = i; n < 100; n += 64) {
    int2 at = clamp(int2(group.x * 8 + n % 10, n / 10) - 1, int2(0, 0), int2(15, 7));
    tile[n / 10][n % 10] = unpack(source[at.y * 16 + at.x]);
  }
  GroupMemoryBarrierWithGroupSync();
  uint3 sum = 0;
  [unroll] for (int y = 0; y < 3; y++)
    [loop] for (int x = 0; x < 3; x++)
      sum += tile[local.y + y][local.x + x] * weights[y][x];
  sum = (sum + 8) / 16;
  target[local.y * 16 + group.x * 8 + local.x] = sum.r | sum.g << 8 | sum.b << 16 | 0xff000000;
}
