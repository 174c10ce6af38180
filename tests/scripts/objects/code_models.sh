# Large data of every kind links beside small data, in both models that have it. A kernel's code needs no GOT.
cat > in.c <<'E'
extern volatile char theirs[2500u << 20], after_theirs[100000];
static volatile char own[2500u << 20];
volatile char tentative[100000], filled[100000] = {1};
const volatile char constant[100000] = {2};
volatile char *const table[20000] = {filled};
extern int puts(const char *);
static int helper(int x) { return x + 1; }
int (*volatile pointer)(int) = helper;
int main(int n, char **v) {
  theirs[5] = own[sizeof own - 1] = tentative[n] = after_theirs[n] = 10;
  puts("text");
  return pointer(theirs[5] + own[sizeof own - 1] + tentative[1] + after_theirs[1] + *table[n - 1] + constant[0]) != 44;
}
E
echo 'char theirs[2500u << 20], after_theirs[100000];' > m.c
for model in medium large; do
  clang-22 -O2 -fcommon -mcmodel=$model -S -emit-llvm in.c
  $BACKEND in.ll -o out.o
  readelf -SW out.o | grep '\.lbss .* WAl '
  readelf -SW out.o | grep '\.lrodata .* Al '
  gcc -mcmodel=$model m.c out.o -o t
  ./t
done
echo 'extern int v; int g(void); void *f(void) { return v + g() ? g : 0; }' > kernel.c
clang-22 -O2 -mcmodel=kernel -fno-pic -S -emit-llvm kernel.c
$BACKEND kernel.ll -o kernel.o
readelf -rW kernel.o > relocations
not grep GOT relocations
