/* Compares class tests with glibc's classification, and reads the exception flags after them. */
#include "cells.h"
#include <xmmintrin.h>

/* The bit of LLVM's mask that accepts `x`. */
static int class_of(int format, union number x) {
  int kind, signaling, negative = x.bits >> (8 * size[format] - 1);
  switch (format) {
  case F32: kind = __fpclassifyf(x.f32), signaling = __issignalingf(x.f32); break;
  case F64: kind = __fpclassify(x.f64), signaling = __issignaling(x.f64); break;
  case F80: kind = __fpclassifyl(x.f80), signaling = __issignalingl(x.f80); break;
  case F128: kind = __fpclassifyf128(x.f128), signaling = __issignalingf128(x.f128); break;
  default: {
    int magnitude = x.bits & 0x7fff, least = 1 << places[format], infinity = 0x8000 - least;
    kind = magnitude > infinity ? FP_NAN : magnitude == infinity ? FP_INFINITE : magnitude >= least ? FP_NORMAL : magnitude ? FP_SUBNORMAL : FP_ZERO;
    signaling = magnitude < infinity + least / 2;
  }
  }
  int rank = kind == FP_ZERO ? 0 : kind == FP_SUBNORMAL ? 1 : kind == FP_NORMAL ? 2 : 3;
  return kind == FP_NAN ? !signaling : negative ? 5 - rank : 6 + rank;
}

int main(void) {
  static bits all[65536];
  static char lanes[128], results[1024][8], expected[10][1024];
  int done = 0;
  for (const struct cell *cell = cells; cell->run; cell++, done++) {
    int count = patterns(cell->format, all), masks = 0, control = _mm_getcsr();
    for (char *rest = (char *)cell->name; *rest; masks++)
      for (int mask = strtol(rest, &rest, 10), class = 0; class < 10; class++) expected[class][masks] = mask >> class & 1;
    for (int first = 0; first < count; first += cell->lanes) {
      pack(cell, all, count, first, lanes);
      if (cell->mode == FLUSHING) _mm_setcsr(control | 0x8040);
      if (cell->mode == STRICT) feclearexcept(FE_ALL_EXCEPT);
      cell->run(lanes, results);
      if (cell->mode == STRICT && fetestexcept(FE_ALL_EXCEPT)) fail(cell, "an exception", all[first]);
      _mm_setcsr(control);
      for (int lane = 0; lane < cell->lanes; lane++) {
        bits x = all[(first + lane) % count];
        const char *row = expected[class_of(cell->format, (union number){x})];
        for (int at = 0; at < masks; at++)
          if (results[at][lane] != row[at]) printf("test %d: ", at), fail(cell, "a wrong answer", x);
      }
    }
  }
  printf("%d cells\n", done);
}
