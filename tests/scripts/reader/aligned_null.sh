# The optimizer finds a null pointer to be aligned to 4 GiB, which is more than a variable can be.
cat > in.ll <<'X'
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
define align 4294967296 ptr @crash(ptr align 4294967296 %p) {
  %v = load volatile i32, ptr null, align 4294967296
  store volatile i32 %v, ptr null, align 4294967296
  %a = atomicrmw add ptr null, i32 1 seq_cst, align 2147483648
  %b = cmpxchg ptr null, i32 1, i32 2 seq_cst seq_cst, align 1073741824
  call void @llvm.memcpy.p0.p0.i64(ptr align 4294967296 null, ptr %p, i64 16, i1 true)
  ret ptr null
}
X
llvm-as-22 in.ll
for input in in.ll in.bc; do
  $BACKEND $input -o out.s
  test "$(grep -c lock out.s)" = 2
done
