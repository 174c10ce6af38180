// Structs by value and as results, tables of pointers, generic pointers, unions and block copies.
// groups: 2 of 16
// buffer: u32 512
// buffer: words 3 0x0201 10 20 30 as val
// buffer: u32 16 as local
// buffer: words 7 as val
// buffer: u32 8
typedef struct { uint count; uchar low, high; uint steps[3]; } Settings;
typedef struct { uint key; short parts[6]; } Entry;
typedef struct __attribute__((packed)) { uchar tag; uint value; } Packed;
typedef struct Link { struct Link *next; uint value; } Link;
constant char first_word[] = "alpha", second_word[] = "omega";
constant char *constant words[] = {first_word, second_word + 1, "literal"};
constant Entry defaults[2] = {{1, {1, -2, 3}}, {9, {4, 5, 6, 7, 8, -9}}};

__attribute__((noinline)) Entry blend(Entry a, Entry b, uint x) {
  a.key += b.key;
  a.parts[x % 6] ^= b.parts[x / 7 % 6];
  return a;
}

__attribute__((noinline)) uint total(const uint *numbers, uint count) {
  uint sum = 0;
  for (const uint *end = numbers + count; numbers != end; numbers++)
    sum = sum * 3 + *numbers;
  return sum;
}

__attribute__((noinline)) bool is_small(uchar3 v, bool inverted) { return (v.x + v.z < v.y) != inverted; }

kernel void structs(global Entry *entries, Settings settings, local uint *scratch, uint bias, constant uint *table) {
  size_t i = get_global_id(0);
  uint x = entries[i].key, own[9] = {0}, copy[9];
  Entry entry = blend(entries[i], defaults[x & 1], x);
  for (uint n = 0; n < settings.count; n++)
    own[(x >> n) % 9] += settings.steps[n] + settings.high;
  __builtin_memcpy(copy, own, sizeof own);
  __builtin_memmove(own + (x & 3), own + 2, 4 * (x >> 4 & 3));
  __builtin_memset(copy, x, x >> 8 & 15);
  scratch[get_local_id(0)] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  entry.key += total(x & 16 ? (uint *)own : (uint *)scratch, 9) + total(copy, 9) + table[x & 7] + bias;
  for (constant char *letter = words[x % 3]; *letter; letter++)
    entry.key = entry.key * 31 + *letter;
  union { float number; uchar bytes[4]; Packed packed; ulong all; } pun = {.all = x * 0x100000001ul};
  pun.bytes[x >> 12 & 3] ^= 0x55;
  Link links[3] = {{links + 1, x}, {x & 32 ? links + 2 : 0, 5}, {0, pun.packed.value}};
  for (Link *link = links; link; link = link->next)
    entry.key ^= link->value + is_small(as_uchar4(x).xyz, x & 64);
  entries[i + 32] = entries[i];
  entries[i] = entry;
}
