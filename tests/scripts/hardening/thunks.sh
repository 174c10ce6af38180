# With retpolines and return thunks no indirect branch and no return is left, in the object or the listing, and all runs.
cat > in.c <<'E'
#include <stdlib.h>
static int add(int x) { return x + 1; }
int (*volatile pointer)(int) = add;
__attribute__((noinline)) int tail(int x) { return pointer(x); }
__attribute__((noinline)) int call(int (*f)(int)) { return f(1) + abs(f(-9)); }
__attribute__((noinline)) int labels(int x) { static void *const to[] = {&&a, &&b}; goto *to[x]; a: return pointer(4); b: return 6; }
__attribute__((noinline)) int table(int x) {
  switch (x) { case 0: return tail(3); case 1: return call(add); case 2: return labels(0); case 3: return labels(1); case 4: return atoi("7"); }
  return 0;
}
int main(void) { int sum = 0; for (volatile int x = 0; x < 6; x++) sum += table(x); return sum != 4 + 10 + 5 + 6 + 7; }
E
cat > thunks.s <<'E'
.globl __x86_indirect_thunk_r11, __x86_return_thunk
__x86_indirect_thunk_r11: jmp *%r11
__x86_return_thunk: ret
.section .note.GNU-stack
E
build() {
  clang-22 -O1 "$@" -S -emit-llvm in.c
  $BACKEND in.ll -o out.o
  gcc out.o thunks.s -o t && ./t
  $BACKEND in.ll --emit asm -o out.s
  gcc out.s thunks.s -o t && ./t
  objdump -dr --no-show-raw-insn out.o > listing
}
build -mretpoline -fno-plt -fPIC -fstack-protector-all
not grep -E '(call|jmp) +\*' listing
grep lfence listing
$JIT in.ll
build -mretpoline-external-thunk -mindirect-branch-cs-prefix
not grep -E '(call|jmp) +\*' listing
grep -A1 'cs call' listing | grep __x86_indirect_thunk_r11
grep -A1 'cs jmp' listing | grep __x86_indirect_thunk_r11
build -mfunction-return=thunk-extern
not grep -w ret listing
build -mharden-sls=all
test "$(grep -cE 'ret|jmp +\*' listing)" = "$(grep -A1 -E 'ret|jmp +\*' listing | grep -c int3)"
