# An error in assembly names its line, its statement and its function, and so does what only the JIT cannot do.
printf 'module asm "nop"\nmodule asm "movl %%rax, %%ebx"\n' > in.ll
refuses 'in.ll:2:1' $BACKEND in.ll -o out.o
refuses 'cannot assemble `movl %rax, %ebx`' $BACKEND in.ll -o out.o
with() { printf '%s\ndefine i32 @main() {\n  call void asm sideeffect "%s", ""()\n  ret i32 0\n}\n' "$2" "$1" > in.ll; }
with 'jmp 1f'
refuses 'in.ll:3:3' $BACKEND in.ll -o out.o
refuses 'in function `main`' $BACKEND in.ll -o out.o
with 'main: nop'
refuses '`main` is defined twice' $BACKEND in.ll -o out.o
with 'incl %fs:own@TPOFF' '@own = thread_local global i32 0'
$BACKEND in.ll -o out.o
gcc out.o -o t
./t
refuses general-dynamic $JIT in.ll
with '.pushsection own, \22awx\22; ret; .popsection'
refuses 'writable and executable' $JIT in.ll
