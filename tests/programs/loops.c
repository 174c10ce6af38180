// Small loops that clang vectorizes. With no argument it runs each once and prints its checksum. With the name of one
// and a count, it runs that one so many times. `list` prints the names.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;

// All three arrays fit in the first cache. The odd count leaves each loop a remainder.
enum { COUNT = 1021, BYTES = 8 * 1024 + 64 };

#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))
#define ROTATE(x, by) ((x) << (by) | (x) >> (8 * sizeof(x) - (by)))

// Each loop has a name, the types of its inputs and of its output, and a statement. Sums go to `sum`.
#define LOOPS(X) \
  X(add_i32, i32, i32, out[i] = (u32)a[i] + b[i]) \
  X(multiply_i32, u32, u32, out[i] = a[i] * b[i]) \
  X(multiply_u8, u8, u8, out[i] = a[i] * b[i]) \
  X(multiply_u64, u64, u64, out[i] = a[i] * b[i] + 1) \
  X(multiply_high_i16, i16, i16, out[i] = a[i] * b[i] >> 16) \
  X(multiply_wide_u32, u32, u64, out[i] = (u64)a[i] * b[i]) \
  X(divide_u32, u32, u32, out[i] = a[i] / 255) \
  X(divide_i32, i32, i32, out[i] = a[i] / 10) \
  X(remainder_u16, u16, u16, out[i] = a[i] % 7) \
  X(average_u8, u8, u8, out[i] = (a[i] + b[i] + 1) >> 1) \
  X(blend_u8, u8, u8, out[i] = (a[i] * b[i] + (255 - b[i]) * 77) / 255) \
  X(saturate_u8, u8, u8, out[i] = MIN(a[i] + b[i], 255)) \
  X(narrow_i32, i32, i16, out[i] = MAX(MIN(a[i] >> 8, 32767), -32768)) \
  X(truncate_u32, u32, u8, out[i] = a[i] >> 3) \
  X(widen_i8, i8, i32, out[i] = a[i] + b[i]) \
  X(dot_i16, i16, u32, sum += a[i] * b[i]) \
  X(differences_u8, u8, u32, sum += abs(a[i] - b[i])) \
  X(sum_u8, u8, u32, sum += a[i]) \
  X(sum_i32_wide, i32, i64, sum += a[i]) \
  X(maximum_i32, i32, i32, sum = MAX(sum, a[i])) \
  X(minimum_u16, u16, u16, out[i] = MIN(a[i], b[i])) \
  X(count_bytes, u8, u32, sum += a[i] == 'x') \
  X(upper_case, u8, u8, out[i] = a[i] >= 'a' && a[i] <= 'z' ? a[i] - 32 : a[i]) \
  X(choose_i32, i32, i32, out[i] = a[i] > b[i] ? a[i] ^ 5 : b[i] >> 1) \
  X(store_if_i32, i32, i32, if (a[i] > 0) out[i] = b[i]) \
  X(rotate_u32, u32, u32, u32 x = a[i] + b[i]; x = ROTATE(x, 16) ^ b[i]; out[i] = ROTATE(x, 7)) \
  X(mix_u64, u64, u64, u64 x = a[i] ^ a[i] >> 29; out[i] = ROTATE(x, 32) + b[i]) \
  X(shift_u32, u32, u32, out[i] = a[i] << (b[i] & 31)) \
  X(swap_bytes_u32, u32, u32, out[i] = __builtin_bswap32(a[i])) \
  X(count_ones_u32, u32, u32, out[i] = __builtin_popcount(a[i])) \
  X(reverse_i32, i32, i32, out[i] = a[count - 1 - i]) \
  X(pairs_i16, i16, i16, out[i] = a[2 * i] + a[2 * i + 1]) \
  X(interleave_u16, u16, u16, out[2 * i] = a[i]; out[2 * i + 1] = b[i]) \
  X(gray_u8, u8, u8, out[i] = (a[3 * i] * 77 + a[3 * i + 1] * 150 + a[3 * i + 2] * 29) >> 8) \
  X(pixels_u8, u8, u8, out[4 * i] = a[i]; out[4 * i + 1] = b[i]; out[4 * i + 2] = a[i] + b[i]; out[4 * i + 3] = 255) \
  X(alpha_u8, u8, u8, out[i] = a[4 * i] ^ a[4 * i + 1] ^ a[4 * i + 2] ^ a[4 * i + 3]) \
  X(saturate_i32, i32, i16, out[i] = MIN(MAX(a[i] >> 12, -32768), 32767)) \
  X(any_i32, i32, i32, sum = a[i] == b[i] + 7 ? 3 : sum) \
  X(shift_all_u16, u16, u16, out[i] = a[i] >> (count & 7)) \
  X(least_f32, float, float, out[i] = fminf(fmaxf(a[i], -2.0f), b[i])) \
  X(index_i32, i32, i32, out[i] = (a[i] >> 1) + i) \
  X(axpy_f32, float, float, out[i] = b[0] * a[i] + b[i]) \
  X(polynomial_f64, double, double, out[i] = ((a[i] * 0.5 + 1.25) * a[i] - 3) * a[i] + b[i]) \
  X(length_f32, float, float, out[i] = sqrtf(a[i] * a[i] + b[i] * b[i])) \
  X(clamp_f32, float, float, out[i] = MIN(MAX(fabsf(a[i]), 1.0f), 50.0f)) \
  X(floor_f32, float, float, out[i] = floorf(a[i]) - b[i]) \
  X(complex_f32, float, float, out[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1]; \
    out[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i]) \
  X(widen_f32, float, double, out[i] = (double)a[i] * b[i]) \
  X(narrow_f64, double, float, out[i] = a[i] + b[i]) \
  X(to_float_u8, u8, float, out[i] = a[i] * (1.0f / 255)) \
  X(to_double_i32, i32, double, out[i] = a[i]) \
  X(to_short_f32, float, i16, out[i] = (i16)(a[i] * 100))

#define DEFINE(name, Input, Output, statement) \
  __attribute__((noinline)) void name(void *restrict to, const void *restrict x, const void *restrict y, int count) { \
    Output *out = to, sum = 0; \
    const Input *a = x, *b = y; \
    for (int i = 0; i < count; i++) { \
      statement; \
    } \
    out[count] += sum; \
  }
LOOPS(DEFINE)

enum Kind { INTEGERS, SINGLES, DOUBLES };

#define ROW(name, Input, Output, statement) \
  {#name, name, _Generic((Input)0, float: SINGLES, double: DOUBLES, default: INTEGERS)},
static const struct Loop {
  const char *name;
  void (*run)(void *, const void *, const void *, int);
  enum Kind kind;
} loops[] = {LOOPS(ROW)};

static _Alignas(64) union {
  u64 words[BYTES / 8];
  float singles[BYTES / 4];
  double doubles[BYTES / 8];
} arrays[3];

static u64 next(void) {
  static u64 state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state ^ state >> 32;
}

static void fill(enum Kind kind) {
  for (int at = 0; at < 3; at++) {
    for (int i = 0; i < BYTES / 8; i++) arrays[at].words[i] = at ? next() : 0;
    for (int i = 0; at && kind == SINGLES && i < BYTES / 4; i++) arrays[at].singles[i] = (i16)next() / 256.0f;
    for (int i = 0; at && kind == DOUBLES && i < BYTES / 8; i++) arrays[at].doubles[i] = (i16)next() / 256.0;
  }
}

int main(int argc, char **argv) {
  for (const struct Loop *loop = loops; loop < loops + sizeof loops / sizeof *loops; loop++) {
    if (argc == 2) puts(loop->name);
    if (argc == 2 || (argc == 3 && strcmp(argv[1], loop->name))) continue;
    fill(loop->kind);
    for (long left = argc == 3 ? atol(argv[2]) : 1; left > 0; left--) loop->run(arrays, arrays + 1, arrays + 2, COUNT);
    u64 checksum = 0;
    for (int i = 0; i < BYTES / 8; i++) checksum = (checksum ^ arrays[0].words[i]) * 1099511628211u + (checksum >> 40);
    printf("%s %016llx\n", loop->name, (unsigned long long)checksum);
  }
}
