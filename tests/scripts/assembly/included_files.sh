# `.incbin` and `.include` read files from the current folder.
printf 'abcdefgh' > blob
printf '.macro finish\n.byte 0\n.endm\n' > macros.s
cat > in.c <<'E'
__asm__(".include \"macros.s\"; .section .rodata; text: .incbin \"blob\"; .incbin \"blob\", 2, 3; finish; .text");
extern const char text[];
int main(void) { return __builtin_strcmp(text, "abcdefghcde"); }
E
clang-22 -S -emit-llvm in.c
$JIT in.ll
