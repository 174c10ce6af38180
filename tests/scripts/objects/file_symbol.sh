# source_filename becomes an STT_FILE symbol, which tells apart static functions of the same name.
cat > in.ll <<'X'
source_filename = "src/a \22widget\22.c"
define internal void @init() { ret void }
define ptr @get() { ret ptr @init }
!llvm.ident = !{!0, !1, !0}
!0 = !{!"front end 1"}
!1 = !{!"other \22end\22"}
X
$BACKEND in.ll -o out.o
$BACKEND in.ll -o out.s
gcc -c out.s -o listed.o
printf '%s\n' 'front end 1' 'other "end"' "$("$GISEL" --version)" > expected
for object in out.o listed.o; do
  readelf -sW $object | grep '^ *1: .* FILE *LOCAL .* ABS a "widget".c$'
  readelf -SW $object | grep '\.comment .* 01 *MS '
  readelf -p .comment $object | sed -n 's/^ *\[.*\]  //p' | diff expected -
done
"$GISEL" compile in.ll --stop-after read -o stored.gmir
$BACKEND stored.gmir -o stored.o
cmp out.o stored.o
