# A write to a constant faults, whether it holds numbers or addresses, and at any size.
for constant in '[4 x i8] c"text"' 'ptr @main' '[100000 x i8] zeroinitializer' '[300000000 x i8] zeroinitializer'; do
  printf '@c = constant %s\ndefine i32 @main() {\n  store volatile i8 1, ptr @c\n  ret i32 0\n}\n' "$constant" > in.ll
  status=0
  $JIT in.ll || status=$?
  test $status = 139
done
