# A function with !kcfi_type has its type before it, so a checked indirect call from another file reaches it.
# refused: `kcfi`
cat > in.ll <<'E'
define i32 @f() !kcfi_type !1 {
  ret i32 0
}
!llvm.module.flags = !{!0}
!0 = !{i32 4, !"kcfi", i32 1}
!1 = !{i32 305419896}
E
echo 'int f(void); int main(void) { int *volatile p = (int *)f; return p[-1] != 305419896; }' > m.c
$BACKEND in.ll -o out.o
gcc m.c out.o -o t
./t
