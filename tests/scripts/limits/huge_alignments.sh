# The largest alignment costs no memory and no room in the object, for any number of variables, functions and slots.
ulimit -d 1000000
for n in $(seq 20); do
  echo "@v$n = global i8 $n, align 536870912"
  echo "@c$n = constant i8 $n, section \"own$n\", align 536870912"
  echo "@t$n = thread_local global i8 $n, align 536870912"
  echo "define void @f$n() align 536870912 { ret void }"
done > a.ll
$BACKEND a.ll -o a.o
test $(wc -c < a.o) -lt 100000
$BACKEND a.ll --emit asm -o a.s
test $(wc -c < a.s) -lt 100000
printf 'define void @f(ptr %%g) {\n  %%a = alloca i8, align 536870912\n  %%b = alloca i8, align 536870912\n  call void %%g(ptr %%a, ptr %%b)\n  ret void\n}\n' > a.ll
refuses '1 GiB' $BACKEND a.ll -o a.o
echo '@v = global i8 1, align 1073741824' > a.ll
refuses '2^29' $BACKEND a.ll -o a.o
for n in 1 2 3 4 5; do echo "@v$n = global { i8, [1000000000 x i8] } { i8 1, [1000000000 x i8] zeroinitializer }, section \"own$n\""; done > a.ll
refuses '4 GiB' $BACKEND a.ll -o a.o
head -2 a.ll > b.ll
refuses 'memory' $BACKEND b.ll -o b.o
cat > a.ll <<'E'
@first = global i8 1, section "row"
@second = global i8 2, section "row", align 65536
@third = global i8 3, section "row"
E
echo 'extern char first, second, third; int main(void) { return !(&first < &second && &second + 1 == &third && (long)&second % 65536 == 0 && third == 3); }' > m.c
$BACKEND a.ll -o a.o
gcc m.c a.o -o t
./t
