# Tracing hooks run in order and keep the arguments, and the sites for patching are where their section says.
cat > in.c <<'E'
__attribute__((noinline)) double leaf(int a, double b) { return a + b; }
__attribute__((noinline)) double outer(int a, double b) { if (a > 5) __attribute__((musttail)) return leaf(a, b); return leaf(a, b) * 2; }
E
cat > m.c <<'E'
#include <stdio.h>
double leaf(int, double), outer(int, double);
void __cyg_profile_func_enter(void *f, void *from) { printf(f == leaf ? "(l" : "(o"); }
void __cyg_profile_func_exit(void *f, void *from) { printf(from ? ")" : "?"); }
void __cyg_profile_func_enter_bare(void) { printf("b"); }
int entries;
__asm__(".text\n.globl __fentry__\n__fentry__: incl entries(%rip); ret");
extern unsigned char *__start_sites[] __attribute__((weak)), *__stop_sites[] __attribute__((weak));
int main(void) {
  int wrong = outer(1, 2) != 6 || outer(6, 1) != 7;
  printf("%d", entries);
  for (unsigned char **site = __start_sites; site < __stop_sites; site++) {
    unsigned char *f = site == __start_sites ? (void *)leaf : (void *)outer;
    printf(" %d:%02x", (int)(*site - f), **site);
  }
  return wrong;
}
E
prints() {
  expected=$1
  shift
  clang-22 -O2 -fPIC "$@" -S -emit-llvm in.c
  $BACKEND in.ll -o out.o
  $BACKEND in.ll --emit asm -o out.s
  for form in out.o out.s; do
    gcc m.c $form -o t
    ./t > printed
    test "$(cat printed)" = "$expected"
  done
}
prints '(o(l))(o)(l)0' -finstrument-functions-after-inlining
prints 'bbbb0' -finstrument-function-entry-bare
prints '4' -pg -mfentry
prints '0 0:0f 0:0f' -fpatchable-function-entry=5,0,sites
prints '0 4:0f 4:0f' -fpatchable-function-entry=5,0,sites -fcf-protection
prints '0 -3:90 -3:90' -fpatchable-function-entry=5,3,sites
prints '0 -11:90 -11:90' -fpatchable-function-entry=3,3,sites -fsanitize=function
clang-22 -O2 -fms-hotpatch -S -emit-llvm in.c
$BACKEND in.ll -o out.o
objdump -d out.o | grep -A1 '<leaf>:' | grep -E ':	[0-9a-f]{2} [0-9a-f]{2}'
cat > trap.c <<'E'
void f(int x) { if (x) __builtin_trap(); }
E
echo '#include <stdlib.h>
void f(int); void stop(void) { exit(0); } int main(void) { f(1); return 1; }' > m.c
clang-22 -O2 -ftrap-function=stop -S -emit-llvm trap.c
$BACKEND trap.ll -o trap.o
gcc m.c trap.o -o t
./t
