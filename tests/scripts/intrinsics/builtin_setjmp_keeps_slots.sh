# After `__builtin_longjmp`, a variable has the value that it was last given.
cat > in.c <<'END'
static void *buffer[5];
__attribute__((noinline)) static void jump(void) { __builtin_longjmp(buffer, 1); }
int main(void) {
  int status = 1;
  if (__builtin_setjmp(buffer)) return status;
  status = 0;
  jump();
  return 2;
}
END
clang-22 -O2 -Xclang -disable-llvm-passes -c -emit-llvm in.c
$JIT in.bc
