# The third and the fourth float of a result cross the x87 stack, and every encoding arrives unchanged.
cat > in.ll <<'END'
%four = type { float, float, float, double }
define %four @give(float %x, double %y) noinline {
  %a = insertvalue %four zeroinitializer, float %x, 2
  %b = insertvalue %four %a, double %y, 3
  ret %four %b
}
define void @relay(ptr %x, ptr %y) {
  %narrow = load float, ptr %x
  %wide = load double, ptr %y
  %all = call %four @give(float %narrow, double %wide)
  %third = extractvalue %four %all, 2
  %fourth = extractvalue %four %all, 3
  store float %third, ptr %x
  store double %fourth, ptr %y
  ret void
}
END
cat > m.c <<'END'
#include <fenv.h>
void relay(unsigned *, unsigned long *);
int main(void) {
  unsigned narrow[] = {0, 1, 0x3fc00000, 0x7f7fffff, 0x7f800000, 0x7f800001, 0x7fa55555, 0x7fc00000, 0x7fffffff};
  unsigned long wide[] = {0, 1, 0x3ff8ul << 48, (0x7ff0ul << 48) - 1, 0x7ff0ul << 48, (0x7ff0ul << 48) + 1,
                          0x7ff5555555555555, 0x7ff8ul << 48, ~0ul >> 1};
  for (unsigned long at = 0; at < 18; at++) {
    unsigned x = narrow[at / 2] | at << 31, old_x = x;
    unsigned long y = wide[at / 2] | at << 63, old_y = y;
    relay(&x, &y);
    if (x != old_x || y != old_y) return 1;
  }
  return fetestexcept(FE_INVALID) != 0;
}
END
$BACKEND in.ll -o out.o
gcc m.c out.o -o t -lm
./t
