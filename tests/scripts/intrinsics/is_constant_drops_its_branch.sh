# Code behind a `__builtin_constant_p` that fails is gone at either level, so what it calls need not exist.
cat > in.c <<'END'
void nowhere(void);
__attribute__((noinline)) int check(int n) { if (__builtin_constant_p(n)) nowhere(); return n; }
int main(int n) { return check(n) - 1; }
END
clang-22 -w -O2 -Xclang -disable-llvm-passes -c -emit-llvm in.c
$BACKEND in.bc -o in.o
gcc in.o -o program
./program
