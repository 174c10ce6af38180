# With -fsanitize=function (!func_sanitize), an indirect call of the right type runs, and one of another type traps.
cat > in.c <<'E'
static int right(int x) { return x - 1; }
static long other(long x, long y) { return 0; }
int (*volatile table[2])(int) = {right, (int (*)(int))other};
int main(int n, char **v) { return table[n - 1](1); }
E
clang-22 -O2 -w -fsanitize=function -fsanitize-trap=function -S -emit-llvm in.c
$BACKEND in.ll -o out.o
gcc out.o -o t
./t
not ./t mismatch
