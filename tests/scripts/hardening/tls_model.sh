# With -ftls-model=initial-exec, a shared library reaches its variable without __tls_get_addr, which may allocate.
echo '_Thread_local int v; int f(void) { return v; }' > in.c
clang-22 -O2 -fPIC -ftls-model=initial-exec -S -emit-llvm in.c
$BACKEND in.ll -o out.o
gcc -shared out.o -o out.so
nm -D out.so > symbols
not grep __tls_get_addr symbols
