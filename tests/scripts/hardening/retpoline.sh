# With -mretpoline, there is no indirect call or jump.
echo 'int f(int (*g)(void)) { return g() + 1; }' > in.c
clang-22 -O2 -mretpoline -S -emit-llvm in.c
$BACKEND in.ll -o out.o
objdump -d out.o > listing
not grep -E '(call|jmp) +\*' listing
