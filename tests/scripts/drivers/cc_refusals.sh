# What only LLVM's back end could do is an error that names the source, and leaves no object.
echo '_Thread_local int n; int get(void) { return n; }' > in.c
for flags in -femulated-tls -fno-use-init-array -fno-zero-initialized-in-bss -fsjlj-exceptions -fstack-usage \
  -fstack-size-section -fbasic-block-sections=all -fbasic-block-address-map -fexperimental-call-graph-section \
  '-g -gsplit-dwarf' -Wa,--gsframe,--allow-experimental-sframe -Wa,-mrelax-relocations=no '-g -fjmc' -fms-hotpatch '-mllvm -x86-use-vzeroupper=0' \
  -m32 -fsplit-stack; do
  echo stale > in.o
  refuses 'in.c: error: ' "$GISEL" cc $LEVEL -c in.c $flags
  grep -F '[gisel]' refusal
  test ! -e in.o
done
refuses 'in function `get`' "$GISEL" cc $LEVEL in.c -shared -fPIC -x c - -o out.so <<'X'
int get(void) { __asm__("no such instruction"); return 0; }
X
refuses -femulated-tls "$GISEL" cc $LEVEL in.c -shared -femulated-tls -o out.so
test ! -e out.so
refuses -masm=intel "$GISEL" cc $LEVEL -S -masm=intel in.c
echo '__asm__(".globl f; f: jmp rax");' > jump.c
refuses '`f: jmp rax`' "$GISEL" cc $LEVEL -c -masm=intel jump.c
echo '__asm__(".globl f; .intel_syntax noprefix; f: jmp rax");' > jump.c
"$GISEL" cc $LEVEL -c -masm=intel jump.c
objdump -d jump.o | grep 'jmp *\*%rax'
refuses 'cannot run absent' env GISEL_CLANG=absent "$GISEL" cc -c in.c
refuses 'no clang' env PATH=/nowhere "$GISEL" cc -c in.c
"$GISEL" cc $LEVEL -c in.c -masm=intel -g -gz -gdwarf-aranges -mtls-dialect=gnu2 -ffp-contract=fast -fveclib=libmvec \
  -Wa,--noexecstack -mllvm -inline-threshold=10 -mbranches-within-32B-boundaries -femulated-tls -fno-emulated-tls
