// Integers of 32 and 64 bits, doubles, and the idioms that the optimizer turns into intrinsics or odd widths.
// groups: 1
// buffer: u32 128
// buffer: u32 2048
StructuredBuffer<uint> input : register(t0);
RWStructuredBuffer<uint4> output : register(u1);

[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
  uint a = input[i], b = input[i + 32], small = input[i + 64] % 1000 + 1;
  int s = a, t = b, d = i & 1 ? small : -small;
  uint at = 16 * i;
  output[at++] = uint4(a / small, a % small, s / d, s % d);
  output[at++] = uint4(a << i, a >> i, s >> i, a << 7 | a >> 25);
  output[at++] = uint4(min(a, b), max(s, t), clamp(s, -99999999, 999999999), abs(s));
  output[at++] = uint4(countbits(a), reversebits(a), firstbitlow(a << i & b), sign(s));
  output[at++] = uint4(a + b < a ? ~0u : a + b, a > b ? a - b : 0, int(s > t) - int(s < t), mad(a, b, small));
  output[at++] = uint4(a >> 24 | a >> 8 & 0xff00 | a << 8 & 0xff0000 | a << 24, (a & 255) / (small & 15 | 1), s << 24 >> 24,
                       (a & 0xffff) % (small & 0xfff));
  output[at++] = uint4(dot4add_i8packed(a, b, s), dot4add_u8packed(a, b, small), dot(int4(s, t, d, 1), int4(3, s, t, d)), 0);
  uint64_t wide = uint64_t(a) * b + (uint64_t(small) << 40), shifted = wide >> (a & 63);
  output[at++] = uint4(uint(wide), uint(wide >> 32), uint(shifted), uint(wide / small >> 8));
  uint sum = 0;
  for (uint n = 0; n < small; n++)
    sum += n * n;
  double precise_sum = double(a) * 0.5L + double(t);
  output[at++] = uint4(sum, int(precise_sum * 0.25L), asuint(float(precise_sum)), uint(asdouble(a, 0x41d00000 | b >> 12)));
  uint4 v = uint4(a, b, small, i);
  output[at++] = (v.wzyx * v >> (v & 15)) + v / small;
}
