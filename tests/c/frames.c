/* Large, dynamic and over-aligned frames, tail calls, long jumps, backtraces and resolved functions. */
#include <execinfo.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))
#ifdef __clang__
#define TAIL __attribute__((musttail))
#define PRESERVING __attribute__((preserve_most))
#else
#define TAIL
#define PRESERVING
#endif

APART static void touch(void *memory, size_t size) { memset(memory, size % 251, size); __asm__("" ::"r"(memory) : "memory"); }

APART static int large(int at) {
  char bytes[300000];
  touch(bytes, sizeof bytes);
  return bytes[at];
}

APART static long dynamic(int count) {
  _Alignas(256) char aligned[3];
  long total = (uintptr_t)aligned % 256;
  touch(aligned, 3);
  for (int round = 1; round < 2000; round++) {
    long row[count * round];
    touch(row, sizeof row);
    total += row[round - 1] % 1000 + aligned[2];
  }
  return total;
}

static long odd(long n, long a, long b, long c, long d, long e, long f, long g);
APART static long even(long n, long a, long b, long c, long d, long e, long f, long g) {
  if (n == 0) return a + 10 * f + 100 * g;
  TAIL return odd(n - 1, g, a, b, c, d, e, f);
}
APART static long odd(long n, long a, long b, long c, long d, long e, long f, long g) {
  TAIL return even(n - 1, a, b, c, d, e, g, f);
}

static jmp_buf back;
APART static int depth(int more) {
  void *frames[64];
  int found = more ? depth(more - 1) : backtrace(frames, 64);
  touch(frames, 1);
  return found;
}
APART static void leave(int code) { longjmp(back, code); }

static void *place[5];
APART static void jump(void) { __builtin_longjmp(place, 1); }
APART static int jumps(int kept) { return __builtin_setjmp(place) ? kept * 7 : (jump(), 0); }

APART PRESERVING static long gentle(long x) { return printf("gentle %ld\n", x) + x; }

static int plain(int x) { return x + 1; }
static void *choose(void) { return plain; }
int chosen(int) __attribute__((ifunc("choose")));

int main(int count, char **words) {
  printf("%d %ld %ld\n", large(count * 1000), dynamic(count), even(1000, 1, 2, 3, 4, 5, 6, 7));
  printf("%d more frames\n", depth(5) - depth(0));
  volatile int rounds = 0;
  int code = setjmp(back);
  if (++rounds < 4) leave(code * 2 + count);
  printf("%d %d %ld %d\n", rounds, code, gentle(count) * count, chosen(count));
  printf("%d %d\n", jumps(count), *(void **)__builtin_thread_pointer() == __builtin_thread_pointer());
  return words == NULL;
}
