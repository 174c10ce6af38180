# A constant of zeros is read-only at any size, and a very large one takes no room in the object.
printf '@small = constant [16 x i8] zeroinitializer\n@large = constant [30000000 x i8] zeroinitializer\n@next = constant i8 7\n' > in.ll
echo 'extern volatile char small[], large[], next; int main(int n, char **v) { if (n > 1) large[29999999] = 1; return large[12345] + small[3] + next != 7; }' > m.c
$BACKEND in.ll -o out.o
$BACKEND in.ll --emit asm -o out.s
for form in out.s out.o '-fuse-ld=gold out.o' '-fuse-ld=lld -B/usr/lib/llvm-22/bin out.o'; do
  gcc m.c $form -Wl,--fatal-warnings -o t
  ./t
  not ./t write
done
sed s/30000000/200000000/ in.ll > sparse.ll
$BACKEND sparse.ll -o sparse.o
test $(wc -c < sparse.o) -lt 10000
gcc m.c sparse.o -Wl,--fatal-warnings -o t
./t
not ./t write
echo '@huge = constant [100000000000000 x i8] zeroinitializer' > huge.ll
$BACKEND huge.ll -o huge.o
readelf -SW huge.o | grep '\.rodata .* A '
