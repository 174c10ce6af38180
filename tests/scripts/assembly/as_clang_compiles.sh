# Each program of tests/assembly prints what it does when clang compiles it: as an object, as a listing, in the JIT, and
# by way of gMIR text after each stage.
for program in "$TESTS"/assembly/*.c; do
  clang-22 -w $LEVEL "$program" -o expected
  ./expected > lines
  clang-22 -w $LEVEL -S -emit-llvm "$program" -o in.ll
  $BACKEND in.ll -o out.o
  $BACKEND in.ll --emit asm -o out.s
  $BACKEND in.ll --function-sections -o split.o
  for form in out.o out.s split.o; do
    gcc $form -o t
    ./t | diff lines -
  done
  $JIT in.ll | diff lines -
  for stage in read legalize select allocate; do
    $BACKEND in.ll --emit gmir --stop-after $stage -o in.gmir
    $JIT in.gmir | diff lines -
  done
done
