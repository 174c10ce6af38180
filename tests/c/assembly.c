/* Inline assembly as libraries write it. */
#include <cpuid.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const void *lesser(uint32_t index, uint32_t limit, const void *candidate, const void *backup) {
  __asm__("cmp %1, %2\n cmova %3, %0" : "+r"(candidate) : "r"(index), "r"(limit), "r"(backup));
  return candidate;
}

static uint64_t sum(const uint64_t *words, size_t count) {
  uint64_t total = 0;
  __asm__(".p2align 4\n1: addq -8(%2,%1,8), %0\n adcq $0, %0\n dec %1\n jnz 1b\n nop"
          : "+&r"(total), "+&r"(count) : "r"(words) : "cc", "memory");
  return total;
}

typedef float Lanes __attribute__((vector_size(16)));

/* Single instructions in any registers, with inputs that live on, repeat, or start as the output. */
static void wrapped(int count) {
  Lanes x = {count, 2, 3, 4}, y = x * x, least, turned;
  long product, twice = count + 6L;
  for (int round = 0; round < 3 + count; round++) {
    __asm__("minps %1, %0" : "=x"(least) : "x"(x), "0"(y));
    __asm__("pshufd %2, %1, %0" : "=x"(turned) : "x"(least), "n"(0x1b));
    __asm__("addps %1, %0" : "+x"(x) : "x"(x));
    __asm__("imulq $3, %1, %0" : "=r"(product) : "r"(twice));
    __asm__("{leal (%q1,%q2), %k0|lea %k0, [%q1 + %q2]}" : "=r"(twice) : "r"(product), "r"(twice));
    y += turned - least + x;
  }
  printf("%g %g %g %ld %ld\n", x[0], y[1], y[3], product, twice);
}

int main(int count, char **words) {
  wrapped(count);
  unsigned vendor[4] = {0}, highest;
  __cpuid(0, highest, vendor[0], vendor[2], vendor[1]);
  printf("%s %d\n", (char *)vendor, highest > 0);
  printf("%s %s\n", (char *)lesser(count, 5, "near", "far"), (char *)lesser(count + 9, 5, "near", "far"));
  uint64_t data[] = {-1ul, 7, count}, low, high;
  printf("%lu\n", sum(data, 3));

  __asm__("mulq %3" : "=a"(low), "=d"(high) : "0"(data[0] / 3), "rm"(data[1]) : "cc");
  printf("%lx %lx\n", high, low);
  uint32_t cell = 5, old = count, turned = 0x12345678;
  __asm__ volatile("lock; xaddl %0, %1" : "+r"(old), "+m"(cell));
  __asm__ volatile("xchg %0, %1" : "+r"(old), "+m"(cell) : : "memory");
  __asm__("rorl %1, %0; bswap %0; xorb %b2, %b0" : "+q"(turned) : "I"(4), "q"(count));
  __asm__("shll %%cl, %k0" : "+r"(turned) : "c"(count));
  printf("%u %u %x\n", old, cell, turned);

  int is_below;
  __asm__("cmp %2, %1" : "=@ccb"(is_below) : "r"(count), "ri"(3));
  char copy[8] = "", *to = copy;
  const char *from = "copied";
  size_t length = 7;
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(length) : : "memory");
  double root = count * 2.25;
  __asm__("sqrtsd %0, %0" : "+x"(root));
  __asm__("" : "+r"(count));
  __asm__ volatile("pause" ::: "memory", "rbx", "r12");
  __asm__(".intel_syntax noprefix\n lea eax, [rax + rax * 4 + 3]\n.att_syntax" : "+a"(count));
  printf("%d %s %g %d\n", is_below, copy, root, count);
  long double angle, y = count;
  double side;
  __asm__("fsqrt" : "=t"(side) : "0"(root * root));
  __asm__("fpatan" : "=t"(angle) : "0"((long double)side), "u"(y) : "st(1)");
  printf("%.18Lf\n", angle);
  return words == NULL;
}
