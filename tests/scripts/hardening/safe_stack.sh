# With -fsanitize=safe-stack, an array whose address escapes is on the unsafe stack.
# refused: `safestack`
echo 'int check(char *); int f(void) { char buffer[64]; return check(buffer); }' > in.c
cat > m.c <<'E'
_Alignas(16) char unsafe[4096];
_Thread_local void *__safestack_unsafe_stack_ptr = unsafe + 4096;
int check(char *p) { return (unsigned long)p - (unsigned long)unsafe >= 4096; }
int f(void);
int main(void) { return f(); }
E
clang-22 -O2 -fsanitize=safe-stack -S -emit-llvm in.c
$BACKEND in.ll -o out.o
gcc m.c out.o -o t
./t
