# Each thread has fresh thread-local variables from its first signal to its last destructor, in every TLS model.
cat > in.cc <<'E'
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
static thread_local volatile int number = 7;
alignas(8192) static thread_local volatile char large[1 << 20];
static pthread_key_t key;
static int rounds, objects;
static void require(bool holds) { if (!holds) _exit(1); }
struct Object { ~Object() { require(number == 8); objects++; } };
static void destructor(void *value) {
  require(number == 8 + rounds++ % PTHREAD_DESTRUCTOR_ITERATIONS);
  number = number + 1;
  pthread_setspecific(key, value);
}
static void handler(int) {
  errno = 0;
  require(number == 7 && !large[0] && !large[sizeof large - 1] && (size_t)large % 8192 == 0 && !errno);
  number = 8;
  large[0] = large[sizeof large - 1] = 1;
}
static void *work(void *) {
  raise(SIGUSR1);
  thread_local Object object;
  pthread_setspecific(key, &key);
  return nullptr;
}
static void threads(int count) {
  for (pthread_t thread; count--; pthread_join(thread, nullptr)) require(!pthread_create(&thread, nullptr, work, nullptr));
}
int main() {
  number = 1;
  signal(SIGUSR1, handler);
  pthread_key_create(&key, destructor);
  threads(2000);
  require(objects == 2000 && rounds == 2000 * PTHREAD_DESTRUCTOR_ITERATIONS);
  if (!fork()) { threads(10); _exit(number != 1); }
  int status;
  wait(&status);
  atexit([] { require(number == 1); });
  return status != 0;
}
E
# The copies of threads that have ended must be used again to stay within this.
for model in global-dynamic initial-exec local-exec; do
  clang++-22 -w -O1 -ftls-model=$model -S -emit-llvm in.cc
  (ulimit -d 1500000; $JIT in.ll)
done
