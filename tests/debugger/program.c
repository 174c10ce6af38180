// At each call of `stop`, every variable in scope has been given a value.
#include <complex.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

__attribute__((noinline)) void stop(void) { __asm__ volatile("" ::: "memory"); }

typedef struct point { int x, y; } point;
enum colour { RED = -1, GREEN, BLUE = 1000 };
enum wide : uint64_t { HIGH = 0xffffffffffffff00 };
struct node { struct node *next; const char *name; };
struct big { long items[5]; double scale; };
struct bits { unsigned low : 3; int middle : 7; uint64_t high : 40; union { short half; unsigned char byte; }; };
typedef float quad __attribute__((vector_size(16)));
struct opaque;

int counter = 7;
static const char title[] = "title";
point corners[2][2] = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
_Thread_local int own = 41;
static _Thread_local point own_point = {9, 10};
_Atomic(long) shared = 3;
struct opaque *nothing;

static inline __attribute__((always_inline)) int twice(int n) {
  int doubled = 2 * n;
  stop();
  return doubled;
}

__attribute__((noinline)) long by_value(struct big big, point p, float f, long double wide) {
  long sum = big.items[4] + p.y + (long)f + (long)wide;
  stop();
  return sum;
}

__attribute__((noinline)) struct big made(long seed) {
  struct big result = {{seed, 2, 3, 4, 5}, 0.5};
  stop();
  return result;
}

__attribute__((noinline)) int stacked(int a, char b, short c, long d, bool e, unsigned f, int g, const char *h) {
  stop();
  return a + b + c + d + e + f + g + *h;
}

__attribute__((noinline)) int variadic(int count, ...) {
  int sum = 0;
  {
    va_list list;
    va_start(list, count);
    while (count--)
      sum += va_arg(list, int);
    va_end(list);
  }
  stop();
  return sum;
}

__attribute__((noinline)) int sized(int n) {
  int row[n];
  _Alignas(128) int aligned[2] = {n, -n};
  for (int i = 0; i < n; i++)
    row[i] = i * i;
  int last = row[n - 1] + aligned[1];
  stop();
  return last;
}

__attribute__((noinline)) int realigned(int n) {
  _Alignas(64) int line[3] = {n, 2, 3};
  stop();
  return line[n % 3];
}

__attribute__((noinline)) int flow(int n) {
  static int calls = 100;
  int total = ++calls;
  for (int i = 0; i < n; i++) {
    if (i == 1)
      continue;
    int n = i * 10;
    switch (i) {
    case 0:
      total += twice(n + 1);
      break;
    case 2:
      total -= n;
    default:
      stop();
      break;
    }
    if (i == 3)
      goto done;
  }
  do {
    total++;
  } while (0);
done:
  return total && n ? total : -1;
}

__attribute__((noinline)) int depth(int n) {
  if (n == 0) {
    stop();
    return 0;
  }
  return n * depth(n - 1) + 1;
}

__attribute__((noinline)) int kinds(int n) {
  enum colour colour = n ? BLUE : RED;
  enum wide wide = HIGH;
  struct node second = {0, title}, first = {&second, "first"};
  struct bits bits = {5, -n, 1ull << 39, {.half = 258}};
  quad lanes = {1, 2, 3, n};
  double complex z = n + 2.0 * I;
  __int128 huge = (__int128)n << 100;
  int (*callback)(int) = depth;
  volatile const unsigned char byte = 200;
  stop();
  return colour + bits.middle + lanes[3] + creal(z) + (huge >> 100) + callback(2) + byte + *first.next->name + (wide & 1);
}

int main(int count, char **words) {
  own += count;
  own_point.x += count;
  counter += by_value(made(count), corners[1][count], 2.5f, 1e3L);
  counter += stacked(count, 'b', -3, 1L << 40, true, 4000000000u, 7, title);
  counter += variadic(3, 1, 2, count);
  counter += sized(count + 3);
  counter += realigned(count);
  counter += flow(count + 4);
  counter += kinds(count);
  return counter == 0 && words;
}
