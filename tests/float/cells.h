/* The functions that main.rs generates, and the boundary patterns of each format. */
#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 bits;
enum { F16, BF16, F32, F64, F80, F128 };
enum { DEFAULT, STRICT, FAST, FLUSHING };
static const int size[] = {2, 2, 4, 8, 10, 16}, places[] = {10, 7, 23, 52, 63, 112}, exponents[] = {5, 8, 8, 11, 15, 15};

/* `run` reads packed lanes. `name` is the function's, or the masks of the class tests. */
extern const struct cell {
  void (*run)(const void *lanes, void *results);
  const char *name;
  int format, lanes, mode;
} cells[];

union number { bits bits; _Float16 f16; float f32; double f64; long double f80; _Float128 f128; };

/* Every value of a 16-bit format. For a wider one, each sign, extreme exponent and leading bit with extreme fractions. */
static int patterns(int format, bits *all) {
  int count = 0, width = places[format], top = (1 << exponents[format]) - 1;
  if (size[format] == 2) {
    while (count < 65536) all[count] = count, count++;
    return count;
  }
  bits one = 1, quiet = one << (width - 1);
  bits fractions[] = {0, 1, quiet - 1, quiet, quiet + 1, 2 * quiet - 1, quiet / 2, one << width / 2, (one << 64) % quiet, (one << 32) % quiet};
  int fields[] = {0, 1, 2, top / 2 - 3, top / 2, top / 2 + 1, top / 2 + 9, top - 1, top};
  for (int sign = 0; sign < 2; sign++)
    for (int field = 0; field < 9; field++)
      for (int leading = 0; leading <= (format == F80); leading++)
        for (int at = 0; at < 10; at++)
          all[count++] = (bits)sign << (8 * size[format] - 1) | (bits)fields[field] << (width + (format == F80)) | (bits)leading << 63 | fractions[at];
  return count;
}

static void pack(const struct cell *cell, const bits *all, int count, int first, char *lanes) {
  for (int lane = 0; lane < cell->lanes; lane++) memcpy(lanes + lane * size[cell->format], &all[(first + lane) % count], size[cell->format]);
}

static void fail(const struct cell *cell, const char *problem, bits x) {
  printf("%.20s, format %d, %d lanes, mode %d: %s for %lx%016lx\n", cell->name, cell->format, cell->lanes, cell->mode, problem, (long)(x >> 64), (long)x);
  exit(1);
}
