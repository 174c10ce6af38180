# With -mno-red-zone, code is right although everything below the stack pointer is overwritten after each instruction.
cat > in.cc <<'E'
volatile long double seven = 7.75;
volatile double half = 0.5;
__attribute__((noinline)) void thrower() { throw 3; }
__attribute__((noinline)) static long leaf() { return (long)(seven + half) + (long)(float)seven; }
extern "C" void step(int);
extern "C" long f(int n) {
  char sized[n];
  sized[0] = 1;
  try { thrower(); } catch (int caught) { step(1); long sum = leaf() + (long)seven + caught + sized[0]; step(0); return sum; }
  return 0;
}
E
cat > m.c <<'E'
#define _GNU_SOURCE
#include <signal.h>
#include <string.h>
#include <ucontext.h>
static char spare[65536];
static void trap(int s, siginfo_t *i, void *context) { memset((char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP] - 128, 0xff, 128); }
__asm__(".globl step\nstep: pushf; andl $~0x100, (%rsp); shl $8, %edi; or %edi, (%rsp); popf; ret");
long f(int);
int main(void) {
  sigaltstack(&(stack_t){spare, 0, sizeof spare}, 0);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = trap, .sa_flags = SA_ONSTACK | SA_SIGINFO}, 0);
  return f(100) != 8 + 7 + 7 + 3 + 1;
}
E
clang++-22 -w -O2 -mno-red-zone -fstack-protector-all -S -emit-llvm in.cc
$BACKEND in.ll -o out.o
gcc m.c out.o -lstdc++ -o t
./t
objdump -d out.o | grep -v lea > accesses
not grep -E -- '-0x[0-9a-f]+\(%rsp\)' accesses
