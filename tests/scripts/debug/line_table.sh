# IR with debug information gives a line table, from text and from bitcode, and also through the listing.
cat > in.c <<'X'
__thread int calls = 3;
int main(int n, char **v) {
  return n + calls - 4;
}
X
clang-22 -g -S -emit-llvm in.c
clang-22 -g -c -emit-llvm in.c
$BACKEND in.ll -o text.o
$BACKEND in.bc -o bitcode.o
$BACKEND in.bc -o listing.s
for object in text.o bitcode.o listing.s; do
  gcc $object -o t
  gdb -nx -batch -ex 'break in.c:3' -ex run -ex 'print calls' ./t > answers 2>&1
  grep 'main (n=1, .*) at in.c:3' answers
  grep '= 3$' answers
done
$JIT in.bc
