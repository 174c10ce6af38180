# gdb sees the names, frames, lines and variables of a program that has debug information, small or large.
cat > main.c <<'END'
int total = 5;
#ifdef LARGE
char padding[1 << 20] = {1};
#endif
__attribute__((noinline)) int leaf(int n) {
    return total + n;
}
int main(void) {
    volatile int local = leaf(37);
    return local - 42;
}
END
for size in -DSMALL -DLARGE; do
  clang-22 -g -c -emit-llvm $size main.c -o main.bc
  gdb -nx -batch -iex 'set auto-load off' -ex 'set breakpoint pending on' -ex 'break main.c:6' -ex run -ex bt \
    -ex 'print total' -ex finish -ex next -ex 'print local' -ex continue \
    --args "$GISEL" run "$LEVEL" main.bc > answers 2>&1
  for wanted in 'leaf (n=37) at main.c:6' 'in main () at main.c:9' '$1 = 5' '$3 = 42' 'exited normally'; do
    grep -qF -- "$wanted" answers || { cat answers; exit 1; }
  done
done
