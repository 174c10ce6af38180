/* Kinds of symbols and of initializers, threads, and what the runtime libraries provide. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

int cells[4] = {1, 2, 3, 4};
int *third = &cells[2];
int (*const print)(const char *) = puts;
static char zeros[1 << 24];
extern int absent(void) __attribute__((weak));
int answer(void) { return 42; }
int synonym(void) __attribute__((alias("answer")));

static _Thread_local int own = 7;
static atomic_long shared;

static void *work(void *step) {
  for (int round = 0; round < 10000; round++) own += (long)step, shared += 3, shared ^= 0;
  return (void *)(long)own;
}

__attribute__((constructor)) static void first(void) { cells[2] = 30; }
__attribute__((destructor)) static void final(void) { puts("destructor"); }
static void handler(void) { puts("atexit"); }

int main(int count, char **words) {
  static void *const steps[] = {&&even, &&odd};
  atexit(handler);
  zeros[count << 23] = 1;
  printf("%d %d %d %d\n", *third, absent == NULL, synonym(), zeros[1 << 23] + zeros[count]);
  pthread_t threads[2];
  for (long at = 0; at < 2; at++) pthread_create(&threads[at], NULL, work, (void *)(at + 1));
  for (int at = 0; at < 2; at++) {
    void *result;
    pthread_join(threads[at], &result);
    printf("%ld ", (long)result);
  }
  __int128 wide = ((__int128)count << 100) / (count + 6);
  printf("%d %ld %lx %g\n", own, (long)shared, (long)(wide >> 50), (double)((__float128)wide / 3));
  goto *steps[count & 1];
even:
  print("even");
odd:
  fputs("odd\n", stdout);
}
