# Dependency files, diagnostics, exit statuses and the answers to probes are clang's own, for any names.
mkdir source
odd=$(printf 'a "b" $c\\d\377')
echo '#define ONE 1' > 'source/my header.h'
printf '#include "my header.h"\nint one(void) { int unused; return ONE; }\n' > source/one.c
cp source/one.c "source/$odd.c"
echo 'int main(void) { return missing; }' > source/wrong.c
echo 'int missing(void); int main(void) { return missing(); }' > source/unlinked.c
printf -- "-MD -DTEXT='\"a b\"' @inner\n" > source/outer
printf -- '-c "one.c"\n-o my\\ object.o' > source/inner
# Runs the arguments with each compiler, and compares the status, the output, the names of the files and the text ones.
same() {
  for side in clang gisel; do
    rm -rf work $side
    cp -r source work
    echo stale > work/wrong.o
    status=0
    if [ $side = clang ]; then (cd work && clang-22 $LEVEL "$@") > out 2> err || status=$?
    else (cd work && "$GISEL" cc $LEVEL "$@") > out 2> err || status=$?
    fi
    find work \( -name '*.o' -o -name a.out -o -name '*.gcno' -o -name '*.pch' \) -exec truncate -s 0 {} +
    echo $status > work/status
    sed 's/^\(clang-22\|gisel\): error/error/; s|[^ ]*/unlinked-[0-9a-f]*\.o||' out err > work/printed
    mv work $side
  done
  diff -r clang gisel
}
same -c one.c -MD
test -s gisel/one.d
same -c one.c -MMD -MP -o 'my $object.o'
same -c one.c -MD -MF deps -MT target -o other.o
same -c one.c -MD -MF -
same -c one.c -Wp,-MD,deps -o other.o
same -c "$odd.c" -MD
same -c "$odd.c" one.c -MD
same -c one.c -MJ entry.json
same -c one.c --coverage -o other.o
same @outer
test -e 'gisel/my object.o'
same -M one.c
same -x c-header 'my header.h'
same -c one.c -Wall -fcolor-diagnostics
grep unused gisel/printed
same -c one.c -Wall -Werror
same -c one.c -Wl,-z,now -Werror
same -c wrong.c
test "$(cat gisel/status)" = 1
same -c wrong.c one.c
same wrong.c one.c
same unlinked.c
same -c absent.c
same -c absent.c one.c
same -c one.c -fno-such-flag
same -c one.c wrong.c -o both.o
same -c one.c -Xclang -ast-print
for probe in '' --version -v -dumpversion -dumpmachine -print-search-dirs -print-prog-name=ld; do same $probe; done
same --version one.c
