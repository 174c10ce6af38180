// Early returns, breaks of several levels, and switches whose cases share code, fall through or become tables.
// groups: 2
// buffer: u32 128
// buffer: u32 1024
StructuredBuffer<uint> input : register(t0);
RWStructuredBuffer<uint> output : register(u1);

uint search(uint x) {
  for (uint i = 1; i < 7; i++)
    for (uint j = 0; j < i; j++) {
      if ((x >> j & 7) == i)
        return i * 16 + j;
      if ((x >> i & 3) == j)
        break;
      if (x >> (i + j) & 1)
        continue;
      x = x * 5 + 1;
    }
  return x;
}

uint machine(uint x) {
  uint sum = 0;
  while (true) {
    switch (x & 7) {
    case 0: sum += 3;
    case 1: sum *= 5;
    case 5: sum ^= x; break;
    case 2: x >>= 2; if (x == 0) return sum; continue;
    case 3: if (sum & 1) break;
    default: sum += 7; if (sum > 4000000000u) return 1;
    case 6: sum -= x;
    }
    if ((x >>= 3) == 0)
      return sum;
  }
}

bool is_prime(uint x) {
  switch (x) {
  case 2: case 3: case 5: case 7: case 11: case 13: case 17: case 19: case 23: return true;
  default: return false;
  }
}

uint days(uint month) {
  switch (month) {
  case 0: return 31; case 1: return 28; case 2: return 310; case 3: return 30; case 4: return 7; case 5: return 99;
  default: return 0;
  }
}

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  uint x = input[id.x], at = 8 * id.x;
  output[at] = search(x);
  output[at + 1] = machine(x);
  output[at + 2] = is_prime(x & 31) + 2 * days(x >> 5 & 7);
  if ((x & 1) && (x & 2) || (x & 12) == 4)
    output[at + 3] = 1;
  else if (x & 16)
    return;
  uint steps = 0;
  x = x % 97 + 1;
  do {
    x = x & 1 ? 3 * x + 1 : x / 2;
  } while (++steps < 40 && x != 1);
  output[at + 4] = steps;
}
