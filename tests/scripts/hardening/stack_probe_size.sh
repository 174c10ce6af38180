# With -fstack-clash-protection -mstack-probe-size=1024, the stack pointer moves down by 1024 bytes at most at a time.
echo 'void g(char *); void f(void) { char buffer[3000]; g(buffer); }' > in.c
clang-22 -O2 -fstack-clash-protection -mstack-probe-size=1024 -S -emit-llvm in.c
$BACKEND in.ll -o out.o
objdump -d out.o | grep 'sub *$0x400,%rsp'
