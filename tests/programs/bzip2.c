/* Compresses generated text at several levels, expands it again, and prints sizes and hashes. */
#include "sample.h"
#include "bzlib.h"

void bz_internal_error(int code) { exit(code); }

enum { SIZE = 2000000 };

int main(void) {
  char *text = sample(SIZE), *packed = malloc(2 * SIZE), *back = malloc(SIZE);
  for (int level = 1; level <= 9; level += 4) {
    unsigned size = 2 * SIZE, back_size = SIZE;
    if (BZ2_bzBuffToBuffCompress(packed, &size, text, SIZE, level, 0, 0) != BZ_OK) return 1;
    if (BZ2_bzBuffToBuffDecompress(back, &back_size, packed, size, 0, 0) != BZ_OK || memcmp(text, back, SIZE)) return 2;
    report(level, packed, size);
  }
  return 0;
}
