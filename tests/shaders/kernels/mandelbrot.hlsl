// Escape times on a grid of 32 by 16. There are few enough rounds that rounding changes none of them.
// groups: 4
// buffer: u32 512
RWStructuredBuffer<uint> image : register(u0);

uint escape(float2 c) {
  float2 z = 0;
  for (uint n = 0; n < 24; n++) {
    if (dot(z, z) > 4.0f)
      return n;
    z = float2(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
  }
  return 255;
}

[numthreads(8, 16, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  image[id.y * 32 + id.x] = escape(float2(id.x, id.y) * float2(0.09375f, 0.15625f) - float2(2.03125f, 1.171875f));
}
