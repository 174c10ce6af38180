/* Compresses generated text at several levels, expands it again, and prints sizes and hashes. */
#include "sample.h"
#include "lz4hc.h"

enum { SIZE = 1500000 };

int main(void) {
  char *text = sample(SIZE), *packed = malloc(2 * SIZE), *back = malloc(SIZE);
  for (int level = 0; level <= 9; level++) {
    int size = level ? LZ4_compress_HC(text, packed, SIZE, 2 * SIZE, level) : LZ4_compress_default(text, packed, SIZE, 2 * SIZE);
    for (int round = 0; round < 10; round++)
      if (LZ4_decompress_safe(packed, back, size, SIZE) != SIZE || memcmp(text, back, SIZE)) return 2;
    report(level, packed, size);
  }
  return 0;
}
