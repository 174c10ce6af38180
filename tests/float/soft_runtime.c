/* The routines that soft-float code calls, with floats in general registers. Its symbols have the prefix `soft_`. */
#include "cells.h"

#define RUNTIME(T, I, mode, suffix) \
  static T to_##mode(I i) { T x; memcpy(&x, &i, sizeof x); return x; } \
  static I from_##mode(T x) { I i; memcpy(&i, &x, sizeof i); return i; } \
  I soft___add##mode##3(I a, I b) { return from_##mode(to_##mode(a) + to_##mode(b)); } \
  I soft___sub##mode##3(I a, I b) { return from_##mode(to_##mode(a) - to_##mode(b)); } \
  I soft___mul##mode##3(I a, I b) { return from_##mode(to_##mode(a) * to_##mode(b)); } \
  I soft___div##mode##3(I a, I b) { return from_##mode(to_##mode(a) / to_##mode(b)); } \
  int soft___eq##mode##2(I a, I b) { return to_##mode(a) != to_##mode(b); } \
  int soft___lt##mode##2(I a, I b) { return -(to_##mode(a) < to_##mode(b)); } \
  int soft___ge##mode##2(I a, I b) { return (to_##mode(a) >= to_##mode(b)) - 1; } \
  int soft___unord##mode##2(I a, I b) { return isunordered(to_##mode(a), to_##mode(b)); } \
  long soft___fix##mode##di(I a) { return to_##mode(a); } \
  I soft___floatsi##mode(int n) { return from_##mode(n); } \
  I soft___floatunsi##mode(unsigned n) { return from_##mode(n); } \
  I soft___floatdi##mode(long n) { return from_##mode(n); } \
  I soft_tan##suffix(I a) { return from_##mode(tan##suffix(to_##mode(a))); } \
  I soft_fma##suffix(I a, I b, I c) { return from_##mode(fma##suffix(to_##mode(a), to_##mode(b), to_##mode(c))); } \
  void on_##mode(const T *, T *), soft_on_##mode(const T *, T *); \
  static int check_##mode(double a, double b) { \
    T x[] = {a, b}, hard[3], soft[3]; \
    on_##mode(x, hard), soft_on_##mode(x, soft); \
    for (int at = 0; at < 3; at++) \
      if (hard[at] != soft[at] && !(isnan(hard[at]) && isnan(soft[at]))) return 0; \
    return 1; \
  }
RUNTIME(float, unsigned, sf, f)
RUNTIME(double, unsigned long, df, )
RUNTIME(long double, bits, xf, l)
RUNTIME(_Float128, bits, tf, f128)

int main(void) {
  double values[] = {0, -0.0, 1, -2.5, 1e-40, 12345.678, INFINITY, NAN};
  int agree = 0;
  for (int a = 0; a < 8; a++)
    for (int b = 0; b < 8; b++)
      agree += check_sf(values[a], values[b]) + check_df(values[a], values[b]) + check_xf(values[a], values[b]) + check_tf(values[a], values[b]);
  printf("%d agree\n", agree);
}
