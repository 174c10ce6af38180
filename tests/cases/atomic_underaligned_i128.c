#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <stdint.h>
static int bad;
#define CHECK(c) ((c) ? 0 : (bad++ < 8 && printf("line %d: %s\n", __LINE__, #c), fflush(stdout)))
void get(long *, long *), get_baseline(long *, long *), bump(long *);
static _Alignas(16) long cell[4] = {0, -1, 4, 0};
int main(int argc, char **argv) {
  long out[2];
  if (argc == 1) {
    get(cell + 1, out);
    CHECK(out[0] == -1 && out[1] == 4);
    bump(cell + 1);
    CHECK(cell[1] == 0 && cell[2] == 5);
  }
  get_baseline(cell + 1, out);
  CHECK(out[0] == cell[1] && out[1] == cell[2]);
  return bad != 0;
}
