# With -fsplit-stack, a function with a frame checks the stack limit and may call __morestack.
# refused: `split-stack`
echo 'void g(char *); void f(void) { char buffer[4096]; g(buffer); }' > in.c
clang-22 -O2 -fsplit-stack -S -emit-llvm in.c
$BACKEND in.ll -o out.o
nm -u out.o | grep __morestack
