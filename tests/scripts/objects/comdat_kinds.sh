# The linker keeps one copy of a comdat of each kind that it deduplicates.
for kind in any exactmatch samesize largest; do
  printf '$%s = comdat %s\n@%s = global i32 7, comdat\n' $kind $kind $kind
done > in.ll
$BACKEND in.ll -o one.o
$BACKEND in.ll -o two.o
echo 'extern int any, exactmatch, samesize, largest; int main(void) { return any + exactmatch + samesize + largest != 28; }' > main.c
gcc main.c one.o two.o -o t
./t
# It cannot pick the largest, so copies that differ in size do not link.
echo '$largest = comdat largest
@largest = weak global i64 7, comdat' | llvm-as-22 -o wide.bc
$BACKEND wide.bc -o wide.o
not gcc main.c one.o wide.o -o t 2> refusal
grep largest.must_have_one_size refusal
