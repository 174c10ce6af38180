// Local arrays and structs, copies of them, tables, static variables, and accesses that the optimizer merges.
// groups: 2
// buffer: u32 512
// buffer: u32 512
// buffer: u32 512
struct Pair { int key; float value; };
struct Record { Pair pairs[3]; uint2 tag; };
RWStructuredBuffer<Record> records : register(u0);
RWStructuredBuffer<uint> even : register(u1);
RWStructuredBuffer<uint> odd : register(u2);
static const int primes[6] = {2, 3, 5, 7, 11, 13};
static uint calls = 5;
static uint history[4] = {1, 2, 3, 4};
groupshared int board[32];
groupshared uint4 quads[32];

void note(uint x) { history[calls++ & 3] += x; }

void swap(inout Pair a, inout Pair b) {
  Pair kept = a;
  a = b;
  b = kept;
}

[numthreads(32, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint i : SV_GroupIndex) {
  Record record = records[id.x];
  uint x = record.tag.x, counts[10] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  for (uint rest = x; rest != 0; rest /= 10)
    counts[rest % 10] += primes[rest % 6];
  for (int a = 0; a < 2; a++)
    for (int b = 0; b < 2 - a; b++)
      if (record.pairs[b].key > record.pairs[b + 1].key)
        swap(record.pairs[b], record.pairs[b + 1]);
  board[i] = record.pairs[x % 3].key;
  quads[i] = uint4(x, x >> 3, x * 3, i);
  GroupMemoryBarrierWithGroupSync();
  record.pairs[record.tag.y % 3] = record.pairs[board[31 - i] & 1];
  record.tag[x >> 9 & 1] = quads[x & 31][x >> 5 & 3];
  records[id.x] = record;

  uint grid[3][4];
  for (uint r = 0; r < 3; r++)
    for (uint c = 0; c < 4; c++)
      grid[r][c] = x >> r ^ c;
  for (uint n = 0; n < (x & 7); n++)
    note(grid[n % 3][x >> n & 3]);
  uint count, stride; // clang writes 64 bits to the stride, so its optimizer drops whatever uses that.
  records.GetDimensions(count, stride);
  if (x & 64)
    even[8 * id.x] = counts[x % 10];
  else
    odd[8 * id.x + 1] = counts[i % 10];
  even[8 * id.x + 2] = x & 128 ? history[x & 3] : counts[x & 3];
  even[8 * id.x + 3] = x & 256 ? even[8 * id.x + 7] : odd[8 * id.x + 6];
  odd[8 * id.x + 4] = count * 1000 + calls;
}
