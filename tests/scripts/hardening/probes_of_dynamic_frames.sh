# No frame skips a guard page: not a dynamic one, an aligned one, or one just under a page that uses the red zone.
cat > in.c <<'E'
void leaf(char *);
volatile long double x = 1;
volatile long size = 3 * 4096 + 64;
void dynamic(void) { leaf(__builtin_alloca(size)); }
void aligned(void) { _Alignas(8192) char buffer[16]; buffer[0] = 1; leaf(buffer); }
long small(void) { volatile char buffer[4040]; buffer[4039] = 1; return x; }
E
cat > m.c <<'E'
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
static sigjmp_buf back;
static char spare[65536];
static void fault(int s) { siglongjmp(back, 1); }
__asm__(".globl leaf\nleaf: ret\non_stack: push %rbx; mov %rsp, %rbx; mov %rdi, %rsp; call *%rsi; mov %rbx, %rsp; pop %rbx; ret");
void on_stack(char *, void *), dynamic(void), aligned(void), small(void);
int main(void) {
  char *below = mmap(0, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *guard = below + (1 << 16);
  mprotect(guard, 4096, PROT_NONE);
  sigaltstack(&(stack_t){spare, 0, sizeof spare}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = fault, .sa_flags = SA_ONSTACK}, 0);
  void *functions[] = {dynamic, aligned, small};
  for (volatile int f = 0; f < 3; f++)
    for (volatile int room = 16; room <= 5 * 4096; room += 16)
      if (!sigsetjmp(back, 1)) on_stack(guard + 4096 + room, functions[f]);
  for (char *p = below; p < guard; p++) if (*p) return 1;
}
E
clang-22 -O2 -fstack-clash-protection -S -emit-llvm in.c
$BACKEND in.ll -o out.o
gcc m.c out.o -o t
./t
