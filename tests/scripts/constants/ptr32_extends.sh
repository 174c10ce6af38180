# A cast from address space 270 (__ptr32 __sptr) sign-extends, and one from 271 (__uptr) zero-extends.
# refused: address space 270
cat > in.c <<'E'
long from_signed(int *__ptr32 __sptr p) { return (long)(int *)p; }
long from_unsigned(int *__ptr32 __uptr p) { return (long)(int *)p; }
E
echo 'long from_signed(unsigned), from_unsigned(unsigned); int main(void) { return !(from_signed(-16) == -16 && from_unsigned(-16) == 0xfffffff0); }' > m.c
clang-22 -O2 -fms-extensions -S -emit-llvm in.c
$BACKEND in.ll -o out.o
gcc m.c out.o -o t
./t
