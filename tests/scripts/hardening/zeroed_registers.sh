# Each choice of -fzero-call-used-regs clears its registers, and leaves the results.
cat > in.c <<'E'
typedef struct { long a; double b; } Pair;
Pair f(long a, long b, double c, double d) { return (Pair){a * b, c * d}; }
long double g(long double x) { return x + 1; }
long (*volatile later)(long);
long h(long a, long b) { return later(a); }
E
cat > m.c <<'E'
#include <stdio.h>
long after[10];
long double g(long double);
long h(long, long);
extern long (*volatile later)(long);
static long same(long x) { return x; }
__asm__("probe: push %rbx; mov $6, %edi; mov $7, %esi; mov $-1, %rcx; mov %rcx, %r9; mov %rcx, %r10;"
        "mov $0x4000000000000000, %rax; movq %rax, %xmm0; movq %rax, %xmm1; movq %rax, %xmm7; movq %rax, %xmm15; call f;"
        "lea after(%rip), %rbx; mov %rax, (%rbx); movq %xmm0, 8(%rbx); mov %rsi, 16(%rbx); mov %r9, 24(%rbx);"
        "mov %r10, 32(%rbx); movq %xmm1, 40(%rbx); movq %xmm7, 48(%rbx); movq %xmm15, 56(%rbx); pop %rbx; ret");
void probe(void);
int main(void) {
  probe();
  later = same;
  const char *names[] = {"rsi", "r9", "r10", "xmm1", "xmm7", "xmm15"};
  for (int i = 0; i < 6; i++) if (!after[2 + i]) printf("%s ", names[i]);
  return after[0] != 42 || after[1] != 0x4010000000000000 || g(g(1)) != 3 || h(5, 6) != 5;
}
E
clears() {
  clang-22 -O2 -fzero-call-used-regs=$1 $3 -S -emit-llvm in.c
  $BACKEND in.ll -o out.o
  gcc m.c out.o -o t
  ./t > cleared
  test "$(cat cleared)" = "$2"
}
clears skip ''
clears used-gpr-arg 'rsi '
clears used-gpr 'rsi '
clears used-arg 'rsi xmm1 '
clears used 'rsi xmm1 '
clears all-gpr-arg 'rsi r9 '
clears all-gpr 'rsi r9 r10 '
clears all-arg 'rsi r9 xmm1 xmm7 '
clears all 'rsi r9 r10 xmm1 xmm7 xmm15 '
clears all 'rsi r9 r10 xmm1 xmm7 xmm15 ' -mavx
clang-22 -O2 -fzero-call-used-regs=all -mavx512f -S -emit-llvm in.c
$BACKEND in.ll -o out.o
objdump -d out.o > listing
grep mm31 listing
grep %k7 listing
