// Functions with `ms_abi` and `preserve_none`. With `HALF` set to 1 or 2, this is only the callees or only the callers.
#include <stdio.h>
#include <string.h>
#define MS __attribute__((ms_abi, noinline))
typedef float V __attribute__((vector_size(16)));
typedef struct { char a, b, c; } Three;
typedef struct { float x, y; } Pair;
typedef struct { long a[5]; } Large;

MS long mixed(long a, double b, int c, float d, long e, double f, char g);
MS Large aggregates(Three t, Pair p, Large l, V v, Large m, V w);
MS V vector(V a, __int128 b);
MS double sum(const char *kinds, ...);
MS double after_five(double a, long b, long c, long d, long e, ...);
MS void calls_system_v(void);
MS long none(void);

#if HALF != 2
MS long mixed(long a, double b, int c, float d, long e, double f, char g) { return ((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 100 + f * 10 + g; }
MS Large aggregates(Three t, Pair p, Large l, V v, Large m, V w) {
  l.a[0] += t.a + t.c, l.a[1] += p.x * p.y, l.a[2] += v[3] + w[1], l.a[4] += m.a[4]++;
  return l;
}
MS V vector(V a, __int128 b) { return a * (float)(long)(b >> 64); }
MS double sum(const char *kinds, ...) {
  __builtin_ms_va_list list, copy;
  __builtin_ms_va_start(list, kinds);
  __builtin_ms_va_copy(copy, list);
  double all = 0;
  for (; *kinds; kinds++) all = all * 10 + (*kinds == 'd' ? __builtin_va_arg(copy, double) : __builtin_va_arg(copy, long));
  return all;
}
MS double after_five(double a, long b, long c, long d, long e, ...) {
  __builtin_ms_va_list list;
  __builtin_ms_va_start(list, e);
  return a + e + __builtin_va_arg(list, double);
}
static __attribute__((noinline)) void scribble(void) {
  __asm__ volatile("xor %%esi, %%esi; xor %%edi, %%edi; pxor %%xmm6, %%xmm6; pxor %%xmm15, %%xmm15" ::: "rsi", "rdi", "xmm6", "xmm15");
}
MS void calls_system_v(void) { scribble(); }
// It may use the room that its caller leaves for four arguments, although it has none.
MS __attribute__((naked)) long none(void) { __asm__("xor %eax, %eax; mov %rax, 8(%rsp); mov %rax, 32(%rsp); ret"); }
#endif

#if HALF != 1
long preserved(void);
__asm__(".text; preserved: sub $40, %rsp; mov $1, %esi; mov $2, %edi; movq %rsi, %xmm6; movq %rdi, %xmm15; call calls_system_v;"
        "movq %xmm6, %rax; movq %xmm15, %rcx; add %rcx, %rax; add %rsi, %rax; add %rdi, %rax; add $40, %rsp; ret");
static __attribute__((noinline)) long keeps_slots(void) {
  volatile long slots[4] = {1, 2, 3, 4};
  return none() + slots[0] + slots[3];
}
static MS long forwards(long (MS *f)(long, double, int, float, long, double, char)) { return f(7, 6, 5, 4, 3, 2, 1); }

#ifdef __clang__
#define NONE __attribute__((preserve_none, noinline))
#define ELEVEN long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
typedef NONE long Step(ELEVEN, double x);
static Step step, stop;
static Step *volatile steps[2] = {step, stop};
NONE long show(ELEVEN, long l, long m, double x) { return printf("%ld %ld %ld %ld %ld %ld %g\n", b, e, f, k, l, m, x); }
static NONE long stop(ELEVEN, double x) { return show(a, b, c, d, e, f, g, h, i, j, k, b + 1, c + 2, x) + k; }
static NONE long step(ELEVEN, double x) {
  __attribute__((musttail)) return steps[a == 1](a - 1, c, d, e, f, g, h, i, j, k, b + 1, x + 0.5);
}
static __attribute__((noinline)) long interprets(long n) {
  long kept[] = {n * 3, n * 5, n * 7, n * 11, n * 13};
  __asm__ volatile("" : "+r"(kept[0]), "+r"(kept[1]), "+r"(kept[2]), "+r"(kept[3]), "+r"(kept[4]));
  return steps[0](3000000 * n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0) + kept[0] + kept[1] + kept[2] + kept[3] + kept[4];
}
#endif

int main(int n, char **v) {
  Large l = {{1, 2, 3, 4, 5}}, r = aggregates((Three){1, 2, 3}, (Pair){2, 4}, l, (V){1, 2, 3, 4}, l, (V){5, 6, 7, 8});
  printf("%ld %ld\n", mixed(n, 2, 3, 4, 5, 6, 7), forwards(mixed));
  printf("%ld %ld %ld %ld %ld\n", r.a[0], r.a[1], r.a[2], r.a[4], l.a[4]);
  printf("%g\n", vector((V){1, 2, 3, 4}, (__int128)3 << 64)[2]);
  printf("%g %g\n", sum("dldldl", 1.0, 2L, 3.0, 4L, 5.0, 6L), after_five(1, 2, 3, 4, 5, 0.5));
  printf("%ld %ld\n", preserved(), keeps_slots());
#if defined __clang__ && !defined HALF
  printf("%ld\n", interprets(n));
#endif
}
#endif
