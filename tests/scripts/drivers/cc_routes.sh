# However clang is asked for code, gisel generates it.
ours() { for file; do readelf -p .comment "$file" | grep gisel; done; }
cc() { "$GISEL" cc $LEVEL -Werror "$@"; }
prints() { test "$("$1")" = "$2"; }
echo 'int two(void), printf(const char *, ...); int main(void) { printf("%d", two()); }' > main.c
echo 'int two(void) { return 2; }' > two.c
printf '#define N 3\n.globl two\ntwo: movl $N, %%eax\nret\n.section .note.GNU-stack, ""\n' > three.S
mkdir tmp
export TMPDIR=$PWD/tmp

cc -c main.c
cc -c two.c -o second.o
ours main.o second.o
cc main.o second.o
prints ./a.out 2
rm main.o
cc -c main.c two.c
ours main.o two.o
cmp two.o second.o
cc main.c three.S -o mixed
ours mixed
prints ./mixed 3
cc -x c -c - -o piped.o < two.c
cc -c two.c -o - > printed.o
cc -c two.c -o /dev/null
cp two.c source.o
cc -c -x c source.o -o renamed.o
cc -c -o dashes.o -- two.c
cc -E two.c -o two.i
cc -c two.i -o preprocessed.o
cc -S -emit-llvm two.c
cc -c two.ll -o from_ir.o
cc -c -flto=thin -flto-jobs=2 two.c -o lto.o
cc -flto main.c lto.o -o lto
cc -S two.c
grep '\.ident "gisel' two.s
"$GISEL" cc -c two.s -o assembled.o
cc -c -fno-integrated-as two.c -o outside.o
cc -save-temps main.c two.c -o saved
test -s main.bc
grep gisel main.s
prints ./saved 2
for object in piped printed renamed dashes preprocessed from_ir lto assembled outside; do
  ours $object.o
  cc main.o $object.o
  prints ./a.out 2
done
cc -ffunction-sections -fdata-sections -c two.c
readelf -SW two.o | grep '\.text\.two'
cc -fno-pic -no-pie main.c two.c -o fixed
cc -static main.c two.c -o static
cc -fPIC -shared two.c -o libtwo.so
cc main.c ./libtwo.so -o dynamic
for program in fixed static dynamic lto; do prints ./$program 2; done
test -z "$(ls tmp)"
