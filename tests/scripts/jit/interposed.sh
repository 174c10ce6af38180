# Libraries use the program's functions and variables in place of their own, and RTLD_NEXT finds those that it replaced.
cat > library.c <<'E'
int answer(void) { return 1; }
int callback(void);
int ask(void) { return answer() + callback(); }
E
cat > in.c <<'E'
#define _GNU_SOURCE
#include <dlfcn.h>
#include <error.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
static int calls;
void *malloc(size_t n) {
  calls++;
  return ((void *(*)(size_t))dlsym(RTLD_NEXT, "malloc"))(n);
}
int opterr = 0;
static void name(void) { fputs("own name: ", stderr); }
void (*error_print_progname)(void) = name;
int ask(void);
int answer(void) { return 40; }
int callback(void) { return 2; }
int main(void) {
  getopt(2, (char *[]){"in", "-x", 0}, "");
  error(0, 0, "message");
  int before = calls;
  return !(strdup("x") && calls == before + 1 && ask() == 42 && dlsym(RTLD_DEFAULT, "malloc") == malloc);
}
E
gcc -shared -fPIC library.c -o library.so
clang-22 -w -O1 -fno-builtin -S -emit-llvm in.c
$JIT --load library.so in.ll 2> messages
test "$(cat messages)" = "own name: message"

# The constructors of a library run when it is loaded, which is before the program's allocator exists.
echo 'void *malloc(unsigned long), *kept; __attribute__((constructor)) static void f(void) { kept = malloc(1); }' >> library.c
gcc -shared -fPIC library.c -o library.so
refuses '`malloc` replaces an allocator' $JIT --load library.so in.ll
