# With -fno-jump-tables, a dense switch makes no indirect jump.
cat > in.c <<'E'
#define C(n) case n: { void g##n(void); g##n(); break; }
void f(int x) { switch (x) { C(0) C(1) C(2) C(3) C(4) C(5) C(6) C(7) C(8) C(9) C(10) C(11) } }
E
clang-22 -O2 -fno-jump-tables -S -emit-llvm in.c
$BACKEND in.ll -o out.o
objdump -d out.o > listing
not grep -E 'jmp +\*' listing
