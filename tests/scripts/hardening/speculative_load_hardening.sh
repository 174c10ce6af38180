# With -mspeculative-load-hardening, a load behind a bounds check is masked by the branch's condition, or fenced.
# refused: `speculative_load_hardening`
echo 'int f(int *a, unsigned long i, unsigned long n) { return i < n ? a[a[i]] : 0; }' > in.c
clang-22 -O2 -mspeculative-load-hardening -S -emit-llvm in.c
$BACKEND in.ll -o out.o
objdump -d out.o | grep -E 'cmov|lfence'
