# SystemTap's probes, in plain functions and in those of a comdat, give the notes that they do with clang.
cat > in.cpp <<'E'
#include <sys/sdt.h>
long total;
inline __attribute__((noinline)) void shared(short x, const char *text) { STAP_PROBE2(gisel, shared, x, text); }
int main(int n, char **v) {
  STAP_PROBE(gisel, start);
  STAP_PROBE3(gisel, values, 42, -1L, 7u);
  STAP_PROBE1(gisel, global, total);
  shared(n, v[0]);
}
E
notes() { readelf -n "$1" | grep -E 'Name:|Arguments:' | sed 's/@[^$ ]*\( \|$\)/@\1/g' | sort; }
clang++-22 $LEVEL in.cpp -o expected
clang++-22 $LEVEL -S -emit-llvm in.cpp
$BACKEND in.ll -o out.o
g++ out.o -o t
./t
notes expected > lines
[ "$(grep -c Name: lines)" = 4 ]
notes t | diff lines -
# Each probe is at a no-operation.
for at in $(readelf -n t | sed -n 's/.*Location: \(0x[0-9a-f]*\).*/\1/p'); do
  objdump -d --start-address=$at --stop-address=$((at + 1)) t | grep -q nop
done
$JIT in.ll
