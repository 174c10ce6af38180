/* The calling convention: structs, variable arguments, wide values and the stack. */
#include <complex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#define APART __attribute__((noinline))

struct point { float x, y; };
struct mixed { double d; int i; };
struct odd { char bytes[23]; };
struct large { long words[40]; };

APART struct point turn(struct point p) { return (struct point){-p.y, p.x}; }
APART struct mixed grow(struct mixed m, signed char by) { return (struct mixed){m.d * by, m.i + by}; }
APART struct odd shout(int at, struct odd text, short by) { text.bytes[at] -= by; return text; }
APART long last(struct large l, int a, int b, int c, int d, int e, __int128 wide, int f) {
  return l.words[39] + a + b + c + d + e + (long)(wide >> 64) + f;
}
APART long double complex square(long double complex z) { return z * z; }

APART double total(const char *kinds, ...) {
  va_list list, copy;
  double sum = 0;
  va_start(list, kinds);
  va_copy(copy, list);
  for (; *kinds; kinds++)
    sum += *kinds == 'i' ? va_arg(copy, int) : *kinds == 'd' ? va_arg(copy, double)
         : *kinds == 'l' ? va_arg(copy, long double) : va_arg(copy, struct mixed).d;
  va_end(copy);
  va_end(list);
  return sum;
}

APART int sized(int count) {
  _Alignas(128) char fixed[20000];
  int cells[count];
  memset(fixed, 1, sizeof fixed);
  for (int at = 0; at < count; at++) cells[at] = at * fixed[at];
  return cells[count / 2] + (int)((unsigned long)fixed % 128) + snprintf(fixed, 99, "%d%d%d%d%d", 1, 2, 3, 4, count);
}

static jmp_buf back;
APART void leave(int code) { longjmp(back, code); }

int main(int count, char **words) {
  struct point p = turn((struct point){count, 2});
  struct mixed m = grow((struct mixed){1.5, count}, -3);
  struct large l = {.words[39] = count};
  printf("%g %g %g %d %s\n", p.x, p.y, m.d, m.i, shout(21, (struct odd){"twenty-two letters: ab"}, 32).bytes);
  printf("%ld %Lg\n", last(l, 1, 2, 3, 4, 5, (__int128)6 << 64, 7), cimagl(square(count + 2.5L * I)));
  printf("%g\n", total("iiiiiiddddddddddlm", 1, 2, 3, 4, 5, 6, .5, .5, .5, .5, .5, .5, .5, .5, .5, .5, 100.L, m));
  printf("%d\n", sized(5000 * count));
  int kept = count * 41;
  volatile int rounds = 0;
  if (setjmp(back) < 3) leave(++rounds);
  printf("%d %d\n", kept, rounds);
}
