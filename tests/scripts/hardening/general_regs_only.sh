# Integer code built with -mgeneral-regs-only compiles, and uses no vector register.
echo 'struct S { long a[4]; }; void f(struct S *to, struct S *from) { *to = *from; }' > in.c
clang-22 -O2 -mgeneral-regs-only -S -emit-llvm in.c
$BACKEND in.ll -o out.o
objdump -d out.o > listing
not grep xmm listing
