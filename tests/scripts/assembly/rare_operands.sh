# What only IR can ask for works or is refused: a value in memory, clobbers of an empty text, and unwinding.
cat > in.ll <<'E'
define i32 @main() {
  %a = call i32 asm "movl $1, $0", "=r,m"(i32 40)
  %b = call i32 asm "movl $1, $0; addl $2, $0", "=&r,m,i"(float 0.0, i1 true)
  call void asm sideeffect "", "~{r15},~{bh}"()
  %sum = add i32 %a, %b
  %r = sub i32 %sum, 41
  ret i32 %r
}
E
$BACKEND in.ll -o out.o
gcc out.o -o t
./t
objdump -d out.o > listing
grep 'push *%r15' listing
grep 'push *%rbx' listing
statement() { printf 'define void @f() {\n  call void asm %s\n  ret void\n}\n' "$1" > bad.ll; $BACKEND bad.ll -o bad.o; }
refuses unwinds statement 'unwind "nop", ""()'
refuses '{ah}' statement '"nop", "{ah}"(i8 1)'
refuses '`I`' statement '"nop", "I"(i32 32)'
refuses movsb statement '"movsb (%rsi), %fs:(%rdi)", ""()'
