# The symbols that a linker defines are there, and weak ones that it would not define are null.
cat > in.cc <<'E'
#include <cerrno>
#include <cstring>
#include <csignal>
__attribute__((used, section("table"))) static int a = 1;
__attribute__((used, section("other"))) static int between = 100;
__attribute__((used, retain, section("table"))) static int b = 2;
__attribute__((used, section("table"))) inline int c = 4;
__attribute__((noinline, section("code"))) int f() { return 1; }
extern "C" {
extern int __start_table[], __stop_table[];
extern char __start_code[], __stop_code[], etext[], edata[], end[], __executable_start[];
extern void (*__init_array_start[])(), (*__init_array_end[])();
extern char __start_absent[] __attribute__((weak)), nowhere[] __attribute__((weak));
int absent() __attribute__((weak));
char *hidden() __asm__("ttyname") __attribute__((weak, visibility("hidden")));
}
char *pointer = nowhere;
int zeros[100], data = 1;
static volatile int ran;
__attribute__((constructor)) static void constructor() { ran = 1; }
static bool within(const void *volatile low, const void *volatile x, const void *volatile high) { return low <= x && x < high; }
int main() {
  int sum = 0, found = 0;
  for (int *p = __start_table; p < __stop_table; p++) sum += *p;
  for (auto p = __init_array_start; p < __init_array_end; p++) found += *p == constructor;
  stack_t stack;
  sigaltstack(nullptr, &stack);
  bool holds[] = {
    sum == 7, found == 1, within(__start_code, (void *)f, __stop_code), within(__executable_start, (void *)f, etext),
    within(etext, &data, edata), within(edata, zeros, end), !__start_absent, !pointer, !absent, !hidden,
    stack.ss_flags == SS_DISABLE, !strncmp(program_invocation_short_name, "in", 2),
  };
  for (unsigned at = 0; at < sizeof holds; at++) if (!holds[at]) return 1 + at;
}
E
clang++-22 -w -O1 -S -emit-llvm in.cc
$BACKEND in.ll -o in.o
g++ in.o -o in
./in
$JIT ./in.ll
printf '@__ehdr_start = extern_weak global i8\ndefine ptr @main() {\n  ret ptr @__ehdr_start\n}\n' > header.ll
refuses '`__ehdr_start` exists only in a linked program' $JIT header.ll
printf 'define i32 @main() section ".init" {\n  ret i32 0\n}\n' > init.ll
refuses 'the section `.init`' $JIT init.ll
