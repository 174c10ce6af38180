// Booleans in vectors, arrays, structs and shared memory, and switches that become bit masks and tables.
// groups: 1
// buffer: words 1 0 7 0
// buffer: u32 96
// buffer: f32 128
cbuffer Options : register(b0) { bool enabled; bool inverted; uint mode; };
struct Entry { bool seen; uint key; int rank; };
RWStructuredBuffer<Entry> entries : register(u1);
RWStructuredBuffer<float4> colours : register(u2);
groupshared bool marks[32];
static const float ramp[5] = {0.0f, 0.1f, 0.4f, 0.9f, 1.6f};
static const int2 steps[4] = {int2(1, 0), int2(0, 1), int2(-1, 0), int2(0, -1)};

bool is_vowel(uint c) { return c == 0 || c == 4 || c == 8 || c == 14 || c == 20 || c == 24; }

bool is_marked(uint c) {
  switch (c) {
  case 1: case 9: case 17: case 33: case 40: case 41: case 58: return true;
  default: return false;
  }
}

uint small(uint c) {
  switch (c & 7) {
  case 0: return 3; case 1: return 1; case 2: return 4; case 3: return 1;
  case 4: return 5; case 5: return 9; case 6: return 2; default: return 6;
  }
}

[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
  uint key = entries[i].key;
  marks[i] = is_vowel(key % 26) != inverted;
  GroupMemoryBarrierWithGroupSync();
  bool flags[4] = {enabled, marks[31 - i], is_marked(key >> 26), key > 0x80000000u};
  entries[i].seen = flags[key & 3];
  entries[i].rank = steps[key >> 4 & 3].x * 5 + steps[mode & i & 3].y + small(key >> 8);
  float4 colour = colours[i];
  bool4 bright = colour > 0.5f;
  colours[i] = any(bright) && !all(bright) ? select(bright, colour.wzyx, ramp[key % 5].xxxx) : float4(bright);
}
