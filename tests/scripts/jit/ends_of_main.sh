# A program ends as the linked one does: by pthread_exit in main, by an exception that nothing catches, or by SIGPIPE.
cat > in.cc <<'END'
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>
struct Guard { ~Guard() { fputs("unwound\n", stderr); } };
static pthread_t first;
static void *outlive(void *) { pthread_join(first, nullptr); fputs("outlived\n", stderr); return nullptr; }
__attribute__((constructor)) static void constructor(int, char **words) {
  if (!strcmp(words[1], "constructor")) throw std::runtime_error("early");
}
int main(int, char **words) {
  Guard guard;
  atexit([] { fputs("at exit\n", stderr); });
  if (!strcmp(words[1], "throw")) throw std::runtime_error("late");
  if (!strcmp(words[1], "pipe")) return raise(SIGPIPE);
  pthread_t other;
  first = pthread_self();
  pthread_create(&other, nullptr, outlive, nullptr);
  pthread_exit(nullptr);
}
END
clang++-22 -O1 -S -emit-llvm in.cc
$BACKEND in.ll -o in.o
g++ in.o -o linked
compare() {
  (exec ./linked $1 2> expected) || echo $? >> expected
  (exec "$GISEL" run $LEVEL in.ll -- $1 2> actual) || echo $? >> actual
  diff expected actual
}
for how in exit throw constructor pipe; do compare $how; done
trap '' PIPE
compare pipe
