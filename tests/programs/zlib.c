/* Compresses generated text at every level, expands it again, and prints sizes and checksums. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "zlib.h"

enum { SIZE = 1500000 };

int main(void) {
  static const char *const words[] = {"select ", "legalize ", "bank ", "tangent\n", "widen ", "narrow, ", "0x7fc0 "};
  uLong bound = compressBound(SIZE);
  unsigned char *text = malloc(SIZE + 16), *packed = malloc(bound), *back = malloc(SIZE);
  unsigned seed = 1;
  for (size_t at = 0; at < SIZE;) {
    seed = seed * 1664525 + 1013904223;
    if (seed >> 30) at += sprintf((char *)text + at, "%s", words[(seed >> 12) % 7]);
    else text[at++] = seed >> 16;
  }
  printf("input crc %08lx adler %08lx\n", crc32(0, text, SIZE), adler32(1, text, SIZE));
  for (int level = 0; level <= 9; level++) {
    uLongf packed_size = bound, back_size = SIZE;
    if (compress2(packed, &packed_size, text, SIZE, level) != Z_OK) return 1;
    if (uncompress(back, &back_size, packed, packed_size) != Z_OK) return 2;
    if (back_size != SIZE || memcmp(text, back, SIZE)) return 3;
    printf("level %d: %lu bytes, crc %08lx\n", level, packed_size, crc32(0, packed, packed_size));
  }
  return 0;
}
