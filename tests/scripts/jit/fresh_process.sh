# A program starts with no FP exception, no blocked signal, and no open file but the standard three.
cat > in.c <<'E'
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
int main(void) {
  if (errno || fetestexcept(FE_ALL_EXCEPT)) return 1;
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, 0, &blocked);
  return sigismember(&blocked, SIGTERM) || fcntl(3, F_GETFD) != -1;
}
E
clang-22 -O1 -S -emit-llvm in.c
$JIT in.ll -j 3 --time-passes 3<&- 2> times
