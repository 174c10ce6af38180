# An output in memory gets only its own bytes, when the input that is tied to it is wider.
cat > in.ll <<'E'
%opaque = type opaque
@words = global [8 x i32] [i32 0, i32 7, i32 0, i32 7, i32 0, i32 7, i32 0, i32 7]
define void @run(i64 %x) {
  %b = getelementptr i32, ptr @words, i64 2
  %c = getelementptr i32, ptr @words, i64 4
  %d = getelementptr i32, ptr @words, i64 6
  call void asm "", "=*imr,=*m,0,*m"(ptr elementtype(i32) @words, ptr elementtype(i32) %b, i64 %x, ptr elementtype(i32) %b)
  call void asm "shrq $$32, $1", "=*r,0"(ptr elementtype(i32) %b, i64 %x)
  call void asm "incl $0", "=*m,0"(ptr elementtype(i32) %c, i64 %x)
  call void asm "", "=*rm|rm,0|0"(ptr elementtype(i8) %d, i64 %x)
  call void asm "nop", "*m,*m"(ptr elementtype(%opaque) %d, ptr elementtype(void ()) @run)
  ret void
}
E
cat > main.c <<'E'
#include <stdio.h>
extern unsigned words[8];
void run(long);
int main(void) {
  run(0x500000102);
  for (int i = 0; i < 8; i++) printf("%x ", words[i]);
}
E
$BACKEND in.ll -o out.o
gcc main.c out.o -o t
[ "$(./t)" = '102 7 5 7 103 7 2 7 ' ]
