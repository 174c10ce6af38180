# The intrinsics that ask the compiler a question get the answers that llc gives, so no check is lost.
cat > in.ll <<'END'
@variable = dso_local global [40 x i8] zeroinitializer
@replaceable = weak global [40 x i8] zeroinitializer
@format = constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)
define void @size(i64 %x) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}
define void @truth(i1 %x) {
  %wide = zext i1 %x to i64
  call void @size(i64 %wide)
  ret void
}
define i32 @main(i32 %count, ptr %words) {
  %slot = alloca [24 x i8]
  %inside = getelementptr inbounds i8, ptr %slot, i64 5
  %past = getelementptr i8, ptr %inside, i64 50
END
number=0
ask() {
  number=$((number + 1))
  printf '  %%a%s = call %s @llvm.%s\n  call void @%s(%s %%a%s)\n' $number $2 "$3" $1 $2 $number >> in.ll
}
for pointer in %slot %inside %past %words null @variable @replaceable 'getelementptr inbounds (i8, ptr @variable, i64 8)'; do
  for flags in 'i1 0, i1 0' 'i1 1, i1 1' 'i1 0, i1 1'; do ask size i64 "objectsize.i64.p0(ptr $pointer, $flags, i1 0)"; done
done
for operand in 'i32(i32 5)' 'i32(i32 %count)' 'f64(double 1.0)' 'p0(ptr @variable)' 'p0(ptr null)'; do
  ask truth i1 "is.constant.$operand"
done
ask truth i1 'allow.ubsan.check(i8 3)'
ask truth i1 'allow.runtime.check(metadata !"test")'
printf '  ret i32 0\n}\n' >> in.ll
llc-22 -relocation-model=pic -filetype=obj in.ll -o in.o
gcc in.o -o program
./program > expected
$JIT in.ll > actual
diff expected actual
