# A block of assembly in Microsoft's style names variables and numbers.
echo 'int main(int n, char **v) { int y; __asm { mov eax, n
  add eax, 41
  mov y, eax } return y != 42; }' > in.c
clang-22 $LEVEL -fasm-blocks -S -emit-llvm in.c
$JIT in.ll
