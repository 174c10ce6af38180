/* Compiled by gisel without FP registers, and by GCC with them. */
#define WORK(T, name, tan, fma) \
  void name(const T *x, T *y) { \
    y[0] = tan(x[0]) * x[1] - fma(x[0], x[1], x[0]) / (x[1] + 3); \
    y[1] = (x[0] < x[1]) + 2 * (x[0] == x[1]) + 4 * __builtin_isnan(x[0]) + 8 * (x[0] >= x[1]) + 16 * __builtin_isnormal(x[1]); \
    y[2] = -x[0] + (__builtin_isfinite(x[1]) ? (long)x[1] : 0); \
  }
WORK(float, on_sf, __builtin_tanf, __builtin_fmaf)
WORK(double, on_df, __builtin_tan, __builtin_fma)
WORK(long double, on_xf, __builtin_tanl, __builtin_fmal)
#ifndef __clang__
__float128 __builtin_tanf128(__float128) __asm__("tanf128");
#endif
WORK(__float128, on_tf, __builtin_tanf128, __builtin_fmaf128)
