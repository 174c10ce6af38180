# Functions with ms_abi call those of gcc and of clang, and are called by them.
source=$TESTS/assembly/conventions.c
gcc -w -O1 -DHALF=0 "$source" -o expected
./expected > lines
for ours in 1 2; do
  clang-22 -w $LEVEL -DHALF=$ours -S -emit-llvm "$source" -o in.ll
  $BACKEND in.ll -o out.o
  for compiler in gcc clang-22; do
    $compiler -w -O2 -DHALF=$((3 - ours)) "$source" out.o -o t
    ./t | diff lines -
  done
done
