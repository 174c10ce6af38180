# An intrinsic that asks for something is done or refused.
call() { printf '@name = constant i8 0\ndefine void @f(ptr %%p) "target-features"="+avx" {\n  call void @llvm.%s\n  ret void\n}\n' "$1" > in.ll; }
for intrinsic in 'pseudoprobe(i64 1, i64 1, i32 0, i64 -1)' 'instrprof.increment(ptr @name, i64 0, i32 1, i32 0)' \
  'asan.check.memaccess(ptr %p, i32 0)' 'xray.customevent(ptr %p, i64 1)' 'trap.inline()'; do
  call "$intrinsic"
  refuses "\`llvm.${intrinsic%%(*}\`" $BACKEND in.ll -o out.o
done
call 'memmove.p0.p256.i64(ptr %p, ptr addrspace(256) null, i64 100000, i1 false)'
refuses 'address space 256' $BACKEND in.ll -o out.o
call 'x86.avx.vzeroall()'
$BACKEND in.ll -o out.o
objdump -d out.o | grep -q vzeroall
