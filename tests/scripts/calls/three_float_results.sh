# The third member of a { float, float, float } result is where a caller compiled by LLVM looks for it.
cat > in.ll <<'E'
define { float, float, float } @three() {
  ret { float, float, float } { float 1.0, float 2.0, float 3.0 }
}
E
cat > caller.ll <<'E'
declare { float, float, float } @three()
define float @third() {
  %all = call { float, float, float } @three()
  %x = extractvalue { float, float, float } %all, 2
  ret float %x
}
E
echo 'float third(void); int main(void) { return third() != 3; }' > m.c
$BACKEND in.ll -o out.o
clang-22 -w -O2 m.c caller.ll out.o -o t
./t
