# An operand in memory, a fill and a copy of any size keep the segment of their pointers. Its base here is 8.
cat > in.ll <<'E'
define i32 @run(ptr addrspace(256) %p, ptr %from, i64 %n) {
entry:
  call void @llvm.memset.p256.i64(ptr addrspace(256) %p, i8 1, i64 200, i1 false)
  call void @llvm.memcpy.p256.p0.i64(ptr addrspace(256) %p, ptr %from, i64 %n, i1 false)
  call void @llvm.memmove.p0.p256.i64(ptr %from, ptr addrspace(256) %p, i64 4, i1 false)
  call void asm "incb $0", "*m"(ptr addrspace(256) elementtype(i8) %p)
  br label %end
end:
  %r = phi i32 [7, %entry]
  ret i32 %r
}
E
cat > main.c <<'E'
#include <asm/prctl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
int run(char *, char *, long);
static char area[256], text[] = "abcd", other[] = "abcd";
int main(void) {
  syscall(SYS_arch_prctl, ARCH_SET_GS, 8);
  if (run(area, other, 0) != 7 || area[8] != 2 || other[3] != 1) return 1;
  return run(area, text, 2) != 7 || memcmp(area + 7, "\0bb\1", 4) || area[207] != 1 || area[208] || strcmp(text, "ab\1\1");
}
E
$BACKEND in.ll -o out.o
gcc main.c out.o -o t
./t
