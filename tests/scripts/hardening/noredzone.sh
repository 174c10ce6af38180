# With -mno-red-zone, nothing is kept below the stack pointer.
cat > in.c <<'E'
void g(char *);
void protected(void) { char buffer[64]; g(buffer); }
long convert(long double x) { return x; }
long double widen(double x) { return x; }
E
clang-22 -O2 -mno-red-zone -fstack-protector -S -emit-llvm in.c
$BACKEND in.ll -o out.o
objdump -d out.o > listing
grep -v lea listing > accesses
not grep -E -- '-0x[0-9a-f]+\(%rsp\)' accesses
