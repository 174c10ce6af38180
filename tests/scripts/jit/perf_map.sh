# With --perf-map, the map of the process has the address of each function. Without it, there is no map.
cat > main.c <<'END'
#include <stdio.h>
#include <unistd.h>
static int helper(void) { return getpid(); }
int main(void) { return printf("%d %lx\n", helper(), (unsigned long)helper) < 0; }
END
clang-22 -c -emit-llvm main.c -o main.bc
set -- $($JIT --perf-map main.bc)
mv "/tmp/perf-$1.map" map
grep -q "^$2 [0-9a-f]* helper\$" map
set -- $($JIT main.bc)
not test -e "/tmp/perf-$1.map"
