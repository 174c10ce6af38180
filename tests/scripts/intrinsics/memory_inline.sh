# llvm.memcpy.inline and llvm.memset.inline call nothing, stay short, and touch exactly their bytes, at any size.
sizes='0 1 7 16 63 64 65 128 129 143 144 1024 70001'
for size in $sizes %n; do
  name=${size#%}
  echo "define void @copy$name(ptr %to, ptr %from, i64 %n) #0 {
    call void @llvm.memcpy.inline.p0.p0.i64(ptr %to, ptr %from, i64 $size, i1 false)
    ret void
  }
  define void @fill$name(ptr %to, i8 %byte, i32 %n) #0 {
    call void @llvm.memset.inline.p0.i32(ptr %to, i8 %byte, i32 $size, i1 true)
    ret void
  }"
done > functions
cat > main.c <<'END'
#include <string.h>
static char from[70100], actual[70100], expected[70100];
static int fails(void (*copy)(char *, char *, long), void (*fill)(char *, char, int), int size) {
  for (int at = 0; at < sizeof from; at++) from[at] = at * 7 + size;
  copy(actual + 3, from + 1, size);
  memcpy(expected + 3, from + 1, size);
  int differs = memcmp(actual, expected, sizeof actual);
  fill(actual + 5, 0x80 + size, size);
  memset(expected + 5, 0x80 + size, size);
  return differs || memcmp(actual, expected, sizeof actual);
}
#define CHECK(name, size) { void copy##name(), fill##name(); if (fails(copy##name, fill##name, size)) return 1; }
int main(void) {
  for (int size = 0; size < 100; size++) CHECK(n, size)
END
for size in $sizes; do echo "CHECK($size, $size)"; done >> main.c
echo '}' >> main.c
gcc -w -c main.c
for attribute in nounwind '"target-features"="+soft-float"' noimplicitfloat; do
  { cat functions; echo "attributes #0 = { $attribute }"; } > in.ll
  $BACKEND in.ll -o out.o
  test -z "$(nm -u out.o)"
  test "$(size out.o | awk 'END { print $1 }')" -lt 8000
  gcc main.o out.o -o program
  ./program
  objdump -d out.o > listing
  test "$attribute" = nounwind || not grep xmm listing
done
