# With the switch, gisel's optimizer takes the place of LLVM's, unless a source needs more of that than speed.
export GISEL_CLANG=clang-22
cat > sum.c <<'X'
static int square(int x) { return x * x; }
int sum(const int *all, int count) { int total = 0; for (int i = 0; i < count; i++) total += square(all[i]); return total; }
X
echo 'int sum(const int *, int); int main(int n) { int all[] = {1, 2, 3}; return sum(all, n + 2) - 14; }' > main.c
"$GISEL" cc -O2 -S sum.c -o llvm.s
grep xmm llvm.s
"$GISEL" cc --own-optimizer -O2 -S sum.c -o own.s
not grep -E 'xmm|square|rsp' own.s
GISEL_OWN_OPTIMIZER=1 "$GISEL" cc -O2 -S sum.c -o variable.s
cmp own.s variable.s
"$GISEL" cc --own-optimizer -O0 -S sum.c -o - | grep square

# One source at a time, and a whole program in one command.
"$GISEL" cc --own-optimizer $LEVEL -g -MD -c sum.c
grep 'sum.o: sum.c' sum.d
llvm-dwarfdump-22 --verify sum.o
"$GISEL" cc --own-optimizer $LEVEL -w main.c sum.o -o program
./program
"$GISEL" cc --own-optimizer $LEVEL -w -x c - sum.c -o piped < main.c
./piped

# A sanitizer and a profile need LLVM's passes.
"$GISEL" cc --own-optimizer $LEVEL -fsanitize=address -c sum.c
nm sum.o | grep __asan_report_load4
"$GISEL" cc --own-optimizer $LEVEL -fprofile-generate -c sum.c
nm sum.o | grep __profc_sum

# So does a coroutine. Its warning shows once.
cat > steps.cpp <<'X'
#include <coroutine>
#warning once
struct Steps {
  struct promise_type {
    int last;
    Steps get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int step) { last = step; return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};
Steps count() { co_yield 1; co_yield 2; }
int main() { Steps steps = count(); steps.handle.resume(); return steps.handle.promise().last - 2; }
X
"$GISEL" c++ --own-optimizer $LEVEL -std=c++20 -c steps.cpp 2> log
test "$(grep -c 'warning: once' log)" = 1
g++ steps.o -o steps
./steps

# The checks of a fortified build come from what inlining finds out.
echo '#include <string.h>
int main(int n) { char row[8]; memset(row, 1, 40 * n); return row[n] - 1; }' > overflow.c
"$GISEL" cc --own-optimizer -O2 -w -D_FORTIFY_SOURCE=2 overflow.c -o overflow
not ./overflow 2> log
grep 'buffer overflow detected' log

# Only inlining makes this operand a constant.
echo 'static inline __attribute__((always_inline)) int plus(int x, int n) { __asm__("add %1, %0" : "+r"(x) : "i"(n)); return x; }
int main(int n) { return plus(n, 2) - 3; }' > constant.c
"$GISEL" cc --own-optimizer -O2 constant.c -o constant
./constant
