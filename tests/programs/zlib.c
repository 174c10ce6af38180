/* Compresses generated text at several levels, expands it again, and prints sizes and hashes. */
#include "sample.h"
#include "zlib.h"

enum { SIZE = 1500000 };

int main(void) {
  char *text = sample(SIZE), *packed = malloc(2 * SIZE), *back = malloc(SIZE);
  for (int level = 0; level <= 9; level++) {
    uLongf size = 2 * SIZE, back_size = SIZE;
    if (compress2((Bytef *)packed, &size, (Bytef *)text, SIZE, level) != Z_OK) return 1;
    if (uncompress((Bytef *)back, &back_size, (Bytef *)packed, size) != Z_OK || memcmp(text, back, SIZE)) return 2;
    printf("crc %08lx, ", crc32(0, (Bytef *)back, back_size));
    report(level, packed, size);
  }
  return 0;
}
