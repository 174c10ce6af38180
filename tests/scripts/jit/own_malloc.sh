# A program's own malloc serves libc, libstdc++, the dynamic linker and a plug-in, and its free sees no other block.
cat > plugin.c <<'E'
#include <stdlib.h>
#include <string.h>
__attribute__((constructor)) static void start(void) { free(strdup("early")); }
void *block(void) { return malloc(10); }
E
cat > in.cc <<'E'
#include <atomic>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <stdexcept>
#include <thread>
#include <unistd.h>
#include <vector>
alignas(64) static char heap[1 << 24];
static std::atomic<size_t> used;
static thread_local int calls;
static bool is_own(void *p) { return p >= heap && p < heap + sizeof heap; }
extern "C" {
void *malloc(size_t n) { calls++; return heap + used.fetch_add((n + 64) / 64 * 64); }
void *calloc(size_t n, size_t each) { return malloc(n * each); }
void free(void *p) { if (p && !is_own(p)) _exit(9); }
void *realloc(void *p, size_t n) { free(p); return p ? memmove(malloc(n), p, n) : malloc(n); }
}
int main() {
  for (int round = 0; round < 3; round++) {
    std::vector<std::thread> threads;
    for (int at = 0; at < 8; at++)
      threads.emplace_back([] { try { throw std::runtime_error("a message that is not short"); } catch (...) {} });
    for (auto &thread : threads) thread.join();
  }
  if (dlsym(RTLD_DEFAULT, "no such symbol") || !dlerror()) return 1;
  auto block = (void *(*)())dlsym(dlopen("./plugin.so", RTLD_NOW), "block");
  printf("%s\n", "a buffer");
  return !(is_own(strdup("x")) && is_own(new int) && is_own(block()) && calls > 0);
}
E
gcc -fno-builtin -shared -fPIC plugin.c -o plugin.so
clang++-22 -w -O1 -fno-builtin -S -emit-llvm in.cc
$JIT in.ll
$JIT in.ll -j 4
