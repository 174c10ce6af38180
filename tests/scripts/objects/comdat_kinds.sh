# The linker keeps one copy of a comdat of each kind that it deduplicates.
for kind in any exactmatch samesize largest; do
  printf '$%s = comdat %s\n@%s = global i32 7, comdat\n' $kind $kind $kind
done > in.ll
$BACKEND in.ll -o one.o
$BACKEND in.ll -o two.o
echo 'extern int any, exactmatch, samesize, largest; int main(void) { return any + exactmatch + samesize + largest != 28; }' > main.c
gcc main.c one.o two.o -o t
./t
