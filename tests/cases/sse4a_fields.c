#include <stdio.h>
static int bad;
#define CHECK(c) ((c) ? 0 : (bad = 1, printf("line %d: %s\n", __LINE__, #c)))
typedef unsigned long u64;
u64 extract(u64, u64), extract_27_at_11(u64), insert(u64, u64, u64), insert_16_at_12(u64, u64);
int main(void) {
  const u64 x = 0xfedcba9876543210, y = 0x0f1e2d3c4b5a6978;
  /* A length of 64 is written as 0. The two high bits of the length and of the index do not count. */
  for (int length = 1; length <= 64; length++)
    for (int index = 0; index + length <= 64; index++) {
      u64 ones = -1ul >> (64 - length), field = length % 64 | index << 8 | 0xc0c0;
      CHECK(extract(x, field) == (x >> index & ones));
      CHECK(insert(x, y, field) == (x & ~(ones << index) | (y & ones) << index));
    }
  CHECK(extract_27_at_11(x) == 0x30eca86);
  CHECK(insert_16_at_12(-1, x) == 0xfffffffff3210fff);
  return bad;
}
