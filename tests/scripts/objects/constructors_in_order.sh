# Constructors with and without keys run by priority and then in the order of their list, each once, with every linker.
cat > in.ll <<'E'
$a = comdat any
$b = comdat any
@a = linkonce_odr global i32 0, comdat
@b = linkonce_odr global i32 0, comdat
@elsewhere = external global i32
@llvm.global_ctors = appending global [7 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @plain, ptr null }, { i32, ptr, ptr } { i32 65535, ptr @of_a, ptr @a },
  { i32, ptr, ptr } { i32 1000, ptr @of_b, ptr @b }, { i32, ptr, ptr } { i32 200, ptr @early, ptr null },
  { i32, ptr, ptr } { i32 65535, ptr @never, ptr @elsewhere }, { i32, ptr, ptr } zeroinitializer,
  { i32, ptr, ptr } { i32 65535, ptr @never, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @of_a, ptr @a }]
declare i32 @putchar(i32)
E
for row in 'plain 112' 'of_a 97 comdat($a)' 'of_b 98 comdat($b)' 'early 101' 'never 110'; do
  set -- $row
  echo "define internal void @$1() $3 { call i32 @putchar(i32 $2) ret void }" >> in.ll
done
echo 'int putchar(int); int main(void) { putchar(45); }' > m.c
$BACKEND in.ll -o a.o
cp a.o b.o
for linker in bfd gold lld; do
  gcc -fuse-ld=$linker -B/usr/lib/llvm-22/bin m.c a.o b.o -o t
  test "$(./t)" = eebpap-a
done
