// Accesses through pointers into `gs`. With a base of 64, each of them reaches the second of two lines.
#include <asm/prctl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
#define NOINLINE __attribute__((noinline))
#define GS __attribute__((address_space(256)))
typedef int V __attribute__((vector_size(16)));
typedef struct { char byte; _Bool flag; short half; float single; long word; long double wide; V vector; void GS *next; double last; } Line;
static Line lines[2];

NOINLINE void fill(Line GS *p, int n) {
  p->byte = n, p->flag = n > 0, p->half = -n, p->single = n / 2.0f, p->word = 1L << 40, p->wide = n / 4.0L;
  p->vector = (V){1, 2, 3, n}, p->next = &p->word, p->last = 0.25;
}
NOINLINE double total(Line GS *p) {
  return p->byte + p->flag + p->half + p->single + *(long GS *)p->next + p->wide + p->vector[3] + p->last;
}
NOINLINE long atomics(long GS *p) {
  long expected = 5;
  __atomic_store_n(p, 3, __ATOMIC_SEQ_CST);
  long all = __atomic_fetch_add(p, 4, __ATOMIC_SEQ_CST) + __atomic_fetch_sub(p, 2, __ATOMIC_SEQ_CST);
  all = all * 2 + __atomic_compare_exchange_n(p, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  all = all * 16 + __atomic_fetch_or(p, 6, __ATOMIC_SEQ_CST) + __atomic_fetch_xor(p, 1, __ATOMIC_SEQ_CST);
  return all * 16 + __atomic_exchange_n(p, 1, __ATOMIC_SEQ_CST) + __atomic_load_n(p, __ATOMIC_ACQUIRE);
}
NOINLINE Line copy_out(Line GS *p) { return *p; }
NOINLINE void copy_in(Line GS *p, Line *from) { *p = *from; }

int main(int n, char **v) {
  Line GS *p = (Line GS *)(unsigned long)lines;
  if (syscall(SYS_arch_prctl, ARCH_SET_GS, sizeof(Line))) return 1;
  fill(p, 5 * n);
  printf("%f %d %d\n", total(p), lines[0].byte, lines[1].byte);
  Line line = copy_out(p);
  line.half = 77;
  copy_in(p, &line);
  printf("%lx %d %d\n", atomics(&p->word), lines[0].half, lines[1].half);
  printf("%d\n", *(void *__attribute__((address_space(257))) *)(long)(n - 1) == __builtin_thread_pointer());
}
