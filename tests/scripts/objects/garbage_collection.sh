# With function and data sections, each linker drops what is unused, and exceptions still pass through the rest.
cat > in.cpp <<'X'
#include <cstdio>
extern "C" {
int unused_variable = 1, unused_zeros[100], used_variable = 2;
extern const char unused_constant[] = "never printed";
thread_local int unused_thread = 3;
__attribute__((noinline)) void used_thrower(int n) { if (n) throw n; }
__attribute__((noinline)) int unused_callee(int n) { return n + unused_variable; }
__attribute__((cold)) int unused_cold(int n) { return unused_callee(n); }
__attribute__((cold, noinline)) int used_cold(int n) { return n + used_variable; }
#define CATCHER(name, callee) __attribute__((noinline)) double name(int n) { \
  try { \
    switch (n) { \
      case 0: puts("a"); break; case 1: used_thrower(n); break; case 2: putchar(n); break; \
      case 3: callee(n); break; case 4: perror("b"); break; case 5: fflush(stdout); break; \
    } \
  } catch (int caught) { return callee(caught) * 1.5; } \
  return 0; \
}
CATCHER(unused_catcher, unused_callee)
CATCHER(used_catcher, used_cold)
}
int main(int count, char **) { printf("%g\n", used_catcher(count)); }
X
clang-22 $LEVEL -S -emit-llvm in.cpp -o in.ll
$BACKEND in.ll -o whole.o
$BACKEND --function-sections in.ll -o functions.o
$BACKEND --function-sections --data-sections in.ll -o split.o
$BACKEND --function-sections --data-sections in.ll -o split.s
gcc -c split.s -o listed.o
for linker in bfd gold lld-22; do
  for object in whole functions split listed; do
    clang-22 --ld-path=ld.$linker -Wl,--gc-sections $object.o -lstdc++ -o $object
    test "$(./$object)" = 4.5
    nm $object > $object.symbols
  done
  grep unused_catcher whole.symbols
  grep unused_variable functions.symbols
  not grep 'unused_c[ao][tl]' functions.symbols
  not grep unused_ split.symbols listed.symbols
  not grep 'never printed' split
done
"$GISEL" compile --data-sections --target dxil in.ll -o out.dxil 2>&1 | grep 'not shaders'
