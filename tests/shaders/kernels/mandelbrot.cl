// Escape times on a grid of 32 by 16. There are few enough rounds that rounding changes none of them.
// groups: 8 of 64
// buffer: u32 512
uint escape(float2 c) {
  float2 z = 0;
  for (uint n = 0; n < 24; n++) {
    if (dot(z, z) > 4.0f)
      return n;
    z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
  }
  return 255;
}

kernel void mandelbrot(global uint *image) {
  uint i = get_global_id(0);
  image[i] = escape(convert_float2((uint2)(i % 32, i / 32)) * (float2)(0.09375f, 0.15625f) - (float2)(2.03125f, 1.171875f));
}
