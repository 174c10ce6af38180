# With -mstack-alignment=8 ("override-stack-alignment"), a variable aligned to 16 is so when the stack is not.
cat > in.c <<'E'
int misalignment(void *);
int f(void) { _Alignas(16) char v[16]; return misalignment(v); }
E
cat > m.s <<'E'
.globl main, misalignment
main: call f; ret
misalignment: mov %edi, %eax; and $15, %eax; ret
.section .note.GNU-stack
E
clang-22 -O2 -mstack-alignment=8 -S -emit-llvm in.c
$BACKEND in.ll -o out.o
gcc m.s out.o -o t
./t
