// An early exit ahead of the frame, code that the program writes, and a canary that is kept and then overwritten.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void __stack_chk_fail(void) {
  puts("smashed");
  exit(0);
}

__attribute__((noinline)) long fibonacci(long n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static int written_code(void) {
  // li a0, 42; ret
  const unsigned code[] = {0x02a00513, 0x00008067};
  char *page = mmap(0, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  __builtin___clear_cache(page, page + sizeof code);
  return ((int (*)(void))page)();
}

__attribute__((noinline)) int fill(size_t size) {
  char buffer[16];
  char *volatile hidden = buffer;
  memset(hidden, 'a', size);
  return hidden[0];
}

int main(void) {
  volatile size_t size = 16;
  printf("%ld %d %d ", fibonacci(10), written_code(), fill(size));
  fill(size + 8);
  puts("unnoticed");
}
