/* Compares math functions with glibc's. A 16-bit format is computed in float. The first operand is the second one too. */
#include "cells.h"
#include <dlfcn.h>

static void *routine(const struct cell *cell) {
  char name[32];
  sprintf(name, "%s%s", cell->name, (const char *[]){"f", "f", "f", "", "l", "f128"}[cell->format]);
  return dlsym(RTLD_DEFAULT, name);
}

static bits reference(int format, void *f, union number x) {
  union number y = {0};
  switch (format) {
  case F16: y.f16 = ((float (*)(float, float))f)(x.f16, x.f16); break;
  case BF16:
    x.bits <<= 16;
    y.f32 = ((float (*)(float, float))f)(x.f32, x.f32);
    return isnan(y.f32) ? 0x7fc0 : (y.bits + 0x7fff + (y.bits >> 16 & 1)) >> 16;
  case F32: y.f32 = ((float (*)(float, float))f)(x.f32, x.f32); break;
  case F64: y.f64 = ((double (*)(double, double))f)(x.f64, x.f64); break;
  case F80: y.f80 = ((long double (*)(long double, long double))f)(x.f80, x.f80); return y.bits << 48 >> 48;
  case F128: y.f128 = ((_Float128 (*)(_Float128, _Float128))f)(x.f128, x.f128);
  }
  return y.bits;
}

static int is_nan(int format, bits x) {
  int spare = 129 - 8 * size[format];
  return x << spare >> spare > (((bits)1 << (exponents[format] + (format == F80))) - 1) << places[format];
}

int main(void) {
  static bits all[65536];
  static char lanes[128], results[128];
  int done = 0, tolerance = getenv("ULPS") ? atoi(getenv("ULPS")) : 0;
  for (const struct cell *cell = cells; cell->run; cell++, done++) {
    int format = cell->format, count = patterns(format, all);
    void *f = routine(cell);
    for (int first = 0; first < count; first += count > 999 ? 61 : 1) {
      pack(cell, all, count, first, lanes);
      feclearexcept(FE_ALL_EXCEPT);
      cell->run(lanes, results);
      int raised = fetestexcept(FE_INVALID | FE_DIVBYZERO);
      feclearexcept(FE_ALL_EXCEPT);
      for (int lane = 0; lane < cell->lanes; lane++) {
        bits x = all[(first + lane) % count], expected = reference(format, f, (union number){x}), actual = 0;
        memcpy(&actual, results + lane * size[format], size[format]);
        if (actual - expected + tolerance > 2 * tolerance && !(is_nan(format, actual) && is_nan(format, expected))) fail(cell, "a wrong result", x);
      }
      if (cell->mode == STRICT && raised != fetestexcept(FE_INVALID | FE_DIVBYZERO)) fail(cell, "other exceptions", all[first]);
    }
  }
  printf("%d cells\n", done + (int)tan(done * 0.0));
}
