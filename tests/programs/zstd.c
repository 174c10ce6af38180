/* Compresses generated text at several levels, expands it again, and prints sizes and hashes. */
#include "sample.h"
#include "zstd.h"

enum { SIZE = 1000000 };

int main(void) {
  char *text = sample(SIZE), *packed = malloc(2 * SIZE), *back = malloc(SIZE);
  for (int level = -1; level <= 17; level += 1 + (level > 8) * 3) {
    size_t size = ZSTD_compress(packed, 2 * SIZE, text, SIZE, level);
    if (ZSTD_isError(size)) return 1;
    for (int round = 0; round < 10; round++)
      if (ZSTD_decompress(back, SIZE, packed, size) != SIZE || memcmp(text, back, SIZE)) return 2;
    report(level, packed, size);
  }
  return 0;
}
