# A frame that realigns the stack has its variables, its stack arguments and its exceptions right, from any alignment.
cat > in.cc <<'E'
extern "C" int misalignment(const void *, int);
struct alignas(16) Wide { long a, b, c; };
__attribute__((noinline)) int take(Wide w) { if (w.a) throw misalignment(&w, 15); return 100; }
extern "C" int f(int n, long, long, long, long, long, long seventh) {
  alignas(16) char fixed[16];
  alignas(64) char wide[64];
  int sum = misalignment(fixed, 15) + misalignment(wide, 63) + misalignment(__builtin_alloca(n), 7) + (seventh != 42);
  try { return take(Wide{n, 2, 3}); } catch (int more) { return sum + more; }
}
E
cat > m.s <<'E'
.globl main, misalignment
main: push %rbx; push $42; call f; mov %eax, %ebx; push $42; mov $1, %edi; call f; or %ebx, %eax; pop %rcx; pop %rcx; pop %rbx; ret
misalignment: mov %edi, %eax; and %esi, %eax; ret
.section .note.GNU-stack
E
clang++-22 -O2 -mstackrealign -S -emit-llvm in.cc
$BACKEND in.ll -o out.o
g++ m.s out.o -o t
./t
cat > in.ll <<'E'
declare i32 @depth()
define i32 @main() alignstack(64) {
  %r = call i32 @depth()
  %s = add i32 %r, %r
  ret i32 %s
}
E
printf '.globl depth\ndepth: lea 8(%%rsp), %%rax; and $63, %%eax; ret\n.section .note.GNU-stack\n' > m.s
$BACKEND in.ll -o out.o
gcc m.s out.o -o t
./t
