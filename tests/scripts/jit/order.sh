# Everything that runs before and after main does so in the order of the linked program, however that ends.
cat > in.c <<'E'
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static const char *how = "";
#define SAY(name) static void name(void) { write(1, #name "\n", sizeof #name); }
#define IN(where, name) SAY(name) __attribute__((used, section(where))) static void (*name##_pointer)(void) = name;
IN(".init_array.1000", init_1000) IN(".init_array.00200", init_200) IN(".init_array.30", init_30) IN(".init_array", init)
IN(".ctors", old_first) IN(".ctors", old_second) IN(".ctors.65035", old_500) IN(".ctors.65335", old_200)
IN(".fini_array.1000", fini_1000) IN(".fini_array.200", fini_200) IN(".fini_array", fini)
IN(".dtors", end_first) IN(".dtors", end_second) IN(".dtors.65035", end_500)
SAY(from_early) SAY(from_constructor) SAY(from_main) SAY(from_destructor) SAY(from_last) SAY(quick)
static void early(int count, char **words, char **variables) {
  how = words[count - 1];
  dprintf(1, "early %d %s %d\n", count, how, variables[0] != 0);
  atexit(from_early);
}
__attribute__((used, section(".preinit_array"))) static void *early_pointer = early;
__attribute__((constructor(600))) static void constructor(int count) {
  dprintf(1, "constructor %d\n", count);
  atexit(from_constructor);
  if (!strcmp(how, "constructor")) exit(4);
}
__attribute__((destructor)) static void destructor(void) {
  atexit(from_destructor);
  if (!strcmp(how, "destructor")) exit(5);
}
__attribute__((destructor(600))) static void last(void) { atexit(from_last); }
int main(void) {
  atexit(from_main);
  at_quick_exit(quick);
  if (!strcmp(how, "exit")) exit(6);
  if (!strcmp(how, "quick")) quick_exit(7);
  return 8;
}
E
clang-22 -w -O1 -S -emit-llvm in.c
$BACKEND in.ll -o in.o
gcc in.o -o linked
for how in return exit quick constructor destructor; do
  ./linked $how > expected || echo $? >> expected
  $JIT in.ll -- $how > actual || echo $? >> actual
  grep -q old_500 expected
  diff expected actual
done
