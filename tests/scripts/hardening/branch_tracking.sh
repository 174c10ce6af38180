# With -fcf-protection, each place that an indirect branch may reach is marked, and no other function is.
cat > in.cc <<'E'
#include <setjmp.h>
extern "C" {
#define C(n) case n: { void g##n(void); g##n(); break; }
void thrower(), use(void *);
__attribute__((noinline)) static int only_called(int x) { use(0); return x; }
static int taken(int x) { return x; }
void *address() { only_called(1); return (void *)taken; }
__attribute__((nocf_check)) void unchecked() {}
void calls_unchecked(void (*__attribute__((nocf_check)) f)()) { f(); use(0); }
void calls_checked(void (*f)()) { f(); use(0); }
void table(int x) { switch (x) { C(0) C(1) C(2) C(3) C(4) C(5) C(6) C(7) } }
int labels(int x) { static void *to[] = {&&a, &&b}; goto *to[x]; a: use(0); return 1; b: return 2; }
int twice(jmp_buf *b) { if (setjmp(*b)) return 1; return 0; }
int catches() { try { thrower(); } catch (...) { return 1; } return 0; }
}
E
clang++-22 -O1 -fcf-protection=full -S -emit-llvm in.cc
$BACKEND in.ll -o out.o
code() { objdump -d --no-show-raw-insn --disassemble=$(nm out.o | grep -io " t [^ ]*$1[^ ]*" | cut -c4-) out.o; }
marks() { test "$(code $1 | grep -c endbr64)" $2 $3; }
marks only_called -eq 0
marks taken -eq 1
objdump -d --disassemble=unchecked out.o > listing
not grep endbr64 listing
marks labels -eq 3
marks twice -eq 2
marks catches -ge 2
code calls_unchecked | grep 'notrack call'
code calls_checked > listing
not grep notrack listing
code table | grep 'notrack jmp'
# The linker only keeps a property that every object has, so one with no code needs it too.
echo 'int v = 1;' > data.c
for kind in branch:IBT return:SHSTK; do
  clang-22 -fcf-protection=${kind%:*} -S -emit-llvm data.c
  $BACKEND data.ll -o data.o
  readelf -n data.o | grep "feature: ${kind#*:}\$"
done
echo 'void *b[5]; void f(void) { __builtin_longjmp(b, 1); }' > jump.c
clang-22 -fcf-protection -S -emit-llvm jump.c
refuses cf-protection $BACKEND jump.ll -o jump.o
