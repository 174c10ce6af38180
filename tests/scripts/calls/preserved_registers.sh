# A function with no_caller_saved_registers gives back every register, whole, whatever it calls and however large its frame.
cat > in.c <<'E'
void spoil(volatile char *);
__attribute__((no_caller_saved_registers)) void f(void) { volatile char buffer[10000]; spoil(buffer); }
E
general='rax rcx rdx rsi rdi r8 r9 r10 r11'
vectors=$(seq 0 15)
{
  echo '.globl main, spoil; spoil: vzeroall'
  for r in $general; do echo "xor %$r, %$r"; done
  echo 'ret; main: push %rbx'
  for r in $general; do echo "mov \$-1, %$r"; done
  for n in $vectors; do echo "vpcmpeqd %ymm$n, %ymm$n, %ymm$n"; done
  echo 'call f'
  for r in $general; do echo "and %$r, %rax"; done
  for n in $vectors; do echo "vpand %ymm$n, %ymm0, %ymm0"; done
  echo 'vpmovmskb %ymm0, %ecx; and %ecx, %eax; inc %eax; setne %al; pop %rbx; ret; .section .note.GNU-stack'
} > m.s
clang-22 -w -O2 -mavx2 -fstack-protector-all -S -emit-llvm in.c
$BACKEND in.ll -o out.o
gcc m.s out.o -o t
./t
clang-22 -w -O2 -mavx512f -S -emit-llvm in.c
refuses AVX-512 $BACKEND in.ll -o out.o
