# Resolvers run once, ahead of every constructor, and an indirect function has one address.
cat > in.c <<'E'
static volatile int resolved, early;
static int chosen(void) { return 42; }
static void *resolver(void) { resolved++; return chosen; }
int f(void) __attribute__((ifunc("resolver")));
int (*volatile pointer)(void) = f;
static void first(void) { early = f(); }
__attribute__((used, section(".preinit_array"))) static void (*p)(void) = first;
int main(void) { return !(early == 42 && pointer() == 42 && pointer == f && resolved == 1); }
E
clang-22 -O1 -S -emit-llvm in.c
$JIT in.ll
