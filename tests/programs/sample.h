/* Input for the compressors: words, numbers and noise. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *sample(size_t size) {
  static const char *const words[] = {"select ", "legalize ", "bank ", "tangent\n", "widen ", "narrow, ", "0x7fc0 "};
  char *text = malloc(size + 16);
  unsigned seed = 1;
  for (size_t at = 0; at < size;) {
    seed = seed * 1664525 + 1013904223;
    if (seed >> 30) at += sprintf(text + at, "%s", words[(seed >> 12) % 7]);
    else text[at++] = seed >> 16;
  }
  return text;
}

static void report(int level, const void *packed, size_t size) {
  unsigned hash = 0;
  for (size_t at = 0; at < size; at++) hash = hash * 31 + ((const unsigned char *)packed)[at];
  printf("level %d: %zu bytes, hash %08x\n", level, size, hash);
}
