void convert(const long *, double *, float *);
int main(void) {
  const long from[4] = {-3, 0x20000000000001, 0x1000003, -0x7fffffffffffffff};
  double doubles[2];
  float singles[4];
  convert(from, doubles, singles);
  int bad = 0;
  for (int at = 0; at < 4; at++)
    bad |= singles[at] != (float)(unsigned long)from[at] || doubles[at % 2] != (double)from[at % 2];
  return bad;
}
