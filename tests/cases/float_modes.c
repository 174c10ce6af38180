#define _GNU_SOURCE
#include <fenv.h>
#include <stdio.h>
#include <string.h>
#include <xmmintrin.h>
static int bad;
#define CHECK(c) ((c) ? 0 : (bad = 1, printf("line %d: %s\n", __LINE__, #c)))
long get_modes(void);
void set_modes(long), reset_modes(void), set_rounding(int);
void get_environment(fenv_t *), set_environment(const fenv_t *), reset_environment(void);

/* Whether both the x87 and SSE round that way. */
static int rounds(int mode) { return fegetround() == mode && _MM_GET_ROUNDING_MODE() == mode << 3; }

int main(void) {
  static const int modes[] = {FE_TOWARDZERO, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
  for (int at = 0; at < 4; at++) {
    set_rounding(at);
    CHECK(rounds(modes[at]));
  }
  long downward = get_modes();
  feraiseexcept(FE_INVALID);
  reset_modes();
  CHECK(rounds(FE_TONEAREST) && fetestexcept(FE_INVALID));
  femode_t theirs;
  memcpy(&theirs, &downward, sizeof theirs);
  fesetmode(&theirs);
  CHECK(rounds(FE_DOWNWARD));
  fesetround(FE_UPWARD);
  set_modes(downward);
  CHECK(rounds(FE_DOWNWARD) && fetestexcept(FE_INVALID));

  fenv_t saved;
  get_environment(&saved);
  CHECK(rounds(FE_DOWNWARD) && fetestexcept(FE_INVALID));
  reset_environment();
  CHECK(rounds(FE_TONEAREST) && !fetestexcept(FE_ALL_EXCEPT));
  fesetenv(&saved);
  CHECK(rounds(FE_DOWNWARD) && fetestexcept(FE_INVALID));
  fesetenv(FE_DFL_ENV);
  set_environment(&saved);
  CHECK(rounds(FE_DOWNWARD) && fetestexcept(FE_INVALID));
  return bad;
}
