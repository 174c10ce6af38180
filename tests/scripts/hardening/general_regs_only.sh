# With -mgeneral-regs-only, copies, variable arguments, vectors and floats compile, and use no other register.
cat > in.c <<'E'
#include <stdarg.h>
typedef int V __attribute__((vector_size(16)));
struct S { long a[9]; double d; V v; };
void copy(struct S *to, struct S *from) { *to = *from; __builtin_memset(from, 0, 64); }
long second(int n, ...) { va_list list; va_start(list, n); va_arg(list, long); return va_arg(list, long); }
void mix(struct S *s, struct S *t) { s->d = -t->d; s->v += t->v; }
E
cat > main.c <<'E'
struct S { long a[9]; double d; int v __attribute__((vector_size(16))); } s = {{1, 2}, 1.5, {1, 2, 3, 4}}, t;
void copy(struct S *, struct S *), mix(struct S *, struct S *);
long second(int, ...);
int main(void) { copy(&t, &s); mix(&s, &t); return !(t.a[1] == 2 && !s.a[1] && s.d == -1.5 && s.v[3] == 8 && second(0, 1L, 2L) == 2); }
E
clang-22 $LEVEL -mgeneral-regs-only -S -emit-llvm in.c
$BACKEND in.ll -o out.o
objdump -d out.o > listing
not grep -E '%[xyz]?mm|%st|	f[a-z]+ ' listing
gcc main.c out.o -o t
./t
