# Each constraint and each modifier gives its operand what clang's own code generator does.
cat > in.c <<'E'
#include <stdio.h>
#define SHOW(x) printf("%s = %lx\n", #x, (long)(x))
#define NOINLINE __attribute__((noinline))
typedef int V __attribute__((vector_size(16)));
NOINLINE long high_bytes(long a, long b, long c, long d) {
  __asm__("addb %h1, %h0; addb %h2, %b0; addb %h3, %h0" : "+Q"(a) : "Q"(b), "Q"(c), "Q"(d));
  return a;
}
NOINLINE long ranges(long x) {
  __asm__("addq %1, %0; addq %2, %0; addq %3, %0; addq %4, %0" : "+r"(x) : "Nr"((unsigned char)200), "Kr"(-3L), "er"(1L << 40), "Ir"(40L));
  return x;
}
NOINLINE long banks(float f, double d, int i, long l) {
  float out;
  long bits;
  __asm__("leal (%q1,%q2), %0" : "=r"(out) : "r"(f), "r"(d));
  __asm__("movaps %1, %0; paddd %2, %0" : "=&x"(bits) : "x"(l), "x"(i));
  return *(int *)&out + (int)bits;
}
NOINLINE long in_memory(char c, short s, float f, V v) {
  __asm__("incb %0" : "+rm"(c));
  __asm__("negw %0" : "+g"(s));
  __asm__("xorps %0, %0" : "+xm"(f));
  __asm__("paddd %0, %0" : "+xm"(v));
  __asm__("" : "+m,r"(c));
  __asm__("" : "+r,m"(s));
  return c + s + (long)f + v[3];
}
NOINLINE long alternatives(long x, long y) { __asm__("addq %1, %0" : "+r,r"(x) : "m,r"(y)); return x; }
NOINLINE long flags(long a, long b) {
  short below;
  long sign;
  int equal;
  __asm__("cmpq %4, %3" : "=@ccb"(below), "=@ccs"(sign), "=@cce"(equal) : "r"(a), "r"(b));
  return below + 2 * sign + 4 * equal;
}
NOINLINE long pointee(long *p) { long x; __asm__("movq %1, %0" : "=r"(x) : "p"(p)); return x; }
NOINLINE long x87(double a, float b) {
  double sine, cosine;
  __asm__("fsincos" : "=t"(cosine), "=u"(sine) : "0"(a));
  __asm__("fpatan" : "=t"(b) : "0"(b), "u"(a) : "st(1)");
  return sine * 1e6 + cosine * 1e3 + b * 10;
}
NOINLINE long keeps_stack(long x) {
  register long sp __asm__("rsp");
  __asm__ volatile("" : "=r"(sp));
  __asm__ volatile("incq %1" : "+r"(sp), "+r"(x));
  return x + (sp & 7);
}
int main(int n, char **v) {
  SHOW(high_bytes(0x101 * n, 0x202, 0x303, 0x404));
  SHOW(ranges(n));
  SHOW(banks(n, n + 1e-9, 5 * n, 7));
  SHOW(in_memory(n, 5, 2, (V){1, 2, 3, 4}));
  SHOW(alternatives(n, n + 1));
  SHOW(flags(n, 2) + 8 * flags(n, 1) + 64 * flags(-n, 1));
  SHOW(pointee(&(long){42}));
  SHOW(x87(n, 2));
  SHOW(keeps_stack(n));
}
E
clang-22 -w -O1 in.c -o expected
./expected > lines
for level in -O0 -O2; do
  clang-22 -w $level -S -emit-llvm in.c
  $BACKEND in.ll -o out.o
  gcc out.o -o t
  ./t | diff lines -
done
