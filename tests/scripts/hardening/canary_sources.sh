# A canary from any source lets a sound function return, with its results, and stops an overflow.
cat > in.c <<'E'
void fill(char *, int);
long f(int n) { char buffer[16]; fill(buffer, n); return buffer[0]; }
E
cat > m.c <<'E'
#include <asm/prctl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
long __stack_chk_guard = 0x1234, own_guard = 0x5678, block[32] = {[5] = 0x9abc, [8] = 0xdef0}, f(int);
void fill(char *p, int n) { memset(p, 42, n); }
void __stack_chk_fail(void) { _exit(7); }
int main(int n, char **v) { syscall(SYS_arch_prctl, ARCH_SET_GS, n > 2 ? 0 : block); return f(atoi(v[1])) != 42; }
E
guards() {
  base=$1
  shift
  clang-22 -O2 -fstack-protector-strong "$@" -S -emit-llvm in.c
  $BACKEND in.ll -o out.o
  gcc -fno-stack-protector m.c out.o -o t
  ./t 16 $base
  ./t 48 $base && exit 1 || test $? = 7
}
guards ''
guards '' -mno-red-zone -fno-plt -fPIC
guards '' -mstack-protector-guard=global
guards '' -mstack-protector-guard=global -mstack-protector-guard-symbol=own_guard
guards '' -mstack-protector-guard-reg=gs -mstack-protector-guard-offset=64
guards zero -mstack-protector-guard-reg=gs -mstack-protector-guard-symbol=own_guard
guards '' -mcmodel=kernel -fno-pic
objdump -d out.o | grep '%gs:0x28'
