# With -mno-implicit-float (noimplicitfloat), copying and clearing a struct use no vector register.
echo 'struct S { long a[4]; }; void f(struct S *to, struct S *from) { *to = *from; *from = (struct S){0}; }' > in.c
clang-22 -O2 -mno-implicit-float -S -emit-llvm in.c
$BACKEND in.ll -o out.o
objdump -d out.o > listing
not grep xmm listing
