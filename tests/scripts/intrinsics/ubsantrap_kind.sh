# llvm.ubsantrap has the bytes that llc gives it, from which a handler tells which check failed.
for kind in 0 21 127 -128 -1; do
  printf 'define void @f() nounwind {\n  call void @llvm.ubsantrap(i8 %s)\n  unreachable\n}\n' $kind > in.ll
  $BACKEND in.ll -o ours.o
  llc-22 -filetype=obj in.ll -o theirs.o
  for side in ours theirs; do objdump -d $side.o | grep ud1 | cut -f 2- > $side; done
  test -s ours
  diff ours theirs
done
$BACKEND in.ll -o ours.s
as ours.s -o ours.o
objdump -d ours.o | grep -q 'ud1 *0xff'
