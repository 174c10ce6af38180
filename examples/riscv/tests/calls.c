// The corners of the convention and of the frame. clang compiles one half of this file, and GCC the other.
#include <stdarg.h>
#include <stdio.h>

struct mixed { float x; int n; };
double many(int a, double b, double c, double d, double e, double f, double g, double h, double i, float j, double k,
            long l, long m, long n, long o, __int128 split, float p, long double q);
long double variable(int count, ...);
struct mixed swap(struct mixed in);
int dynamic(int count);
int far(int choice);

#if defined(__clang__) == CLANG_CALLS
int main(void) {
  struct mixed out = swap((struct mixed){3, 4});
  printf("%g %Lg %g %d %d\n", many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, (__int128)16 << 64, 17, 18.5L),
         variable(5, 1.0, 2.0L, 3.0, 4.0L, 5.0, 6.0L, 7.0, 8.0L, 9.0, 11.25L), out.x + out.n, dynamic(100), far(3));
}
#else
double many(int a, double b, double c, double d, double e, double f, double g, double h, double i, float j, double k,
            long l, long m, long n, long o, __int128 split, float p, long double q) {
  return a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + (long)(split >> 64) + p + q;
}

long double variable(int count, ...) {
  va_list list, copy;
  va_start(list, count);
  va_copy(copy, list);
  long double sum = 0;
  while (count--) {
    sum += va_arg(copy, double);
    sum += va_arg(copy, long double);
  }
  return sum;
}

struct mixed swap(struct mixed in) { return (struct mixed){in.n, in.x}; }

int dynamic(int count) {
  volatile int numbers[count];
  _Alignas(256) volatile char page[10000];
  for (int at = 0; at < count; at++) numbers[at] = page[99 * at] = at;
  int sum = (long)page % 256 + variable(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
  for (int at = 0; at < count; at++) sum += (numbers[at] + page[99 * at]) / 2;
  return sum;
}

#define TEN(x) x x x x x x x x x x
int far(int choice) {
  static _Thread_local volatile int count;
  while (choice--) {
    if (choice == 7) { TEN(TEN(TEN(count++;))) }
    count++;
  }
  return count + 1;
}
#endif
