/* Constants that are stored to neighbouring fields, in any order and between other accesses. */
#include <stdio.h>
#include <string.h>

struct __attribute__((aligned(8))) Fields {
  signed char a, b;
  short c, d;
  char e, f;
};

typedef int __attribute__((may_alias, aligned(8))) Aligned;
typedef int __attribute__((may_alias)) Word;

#define APART __attribute__((noinline))

APART void upwards(struct Fields *p) { p->a = -1, p->b = 2, p->c = -3, p->d = 4; }
APART void downwards(struct Fields *p) { p->f = 9, p->e = -8, p->d = 7, p->c = 6, p->b = 5; }
APART void apart(struct Fields *p) { p[0].a = 1, p[1].b = 2, p[1].e = 3, p[0].f = 4; }
APART void overlapping(struct Fields *p, char *q) { p->a = 1, *q = 2, p->b = 3; }
APART void scattered(struct Fields *p, short x) { p->a = 1, p->c = 2, p->d = x, p->f = x, p->b = 3, p->e = 4; }

APART void covered(struct Fields *p, char x) {
  p->c = 0x102;
  ((char *)p)[3] = x;
  p->a = 3, p->b = 4;
}

APART void words(struct Fields *p, Word *q) { *(Aligned *)q = 7, q[1] = 0, p[1].c = -1, p[1].b = -1, p[1].a = -5; }

APART int observed(struct Fields *p, char *q) {
  p->a = 11;
  int seen = *q;
  p->b = 12;
  return seen;
}

static void show(struct Fields *p) {
  for (int at = 0; at < 2; at++) printf("%d %d %d %d %d %d\n", p[at].a, p[at].b, p[at].c, p[at].d, p[at].e, p[at].f);
  memset(p, 0x55, 2 * sizeof *p);
}

int main(void) {
  struct Fields all[2] = {0};
  upwards(all), show(all);
  downwards(all), show(all);
  apart(all), show(all);
  words(all, (Word *)all), show(all);
  scattered(all, 77), show(all);
  covered(all, 78), show(all);
  overlapping(all, (char *)all), show(all);
  printf("%d %d\n", observed(all, (char *)all), observed(all + 1, (char *)&all[1].b));
  show(all);
}
