// The math, common, geometric and relational builtins, on scalars and vectors.
// groups: 2 of 16
// buffer: f32 256
// buffer: f32 3072
kernel void builtin_math(global const float4 *in, global float4 *out) {
  size_t i = get_global_id(0);
  float4 a = in[i], b = in[i + 32], p = fabs(a) + 0.5f, whole;
  int4 exponent;
  out += 24 * i;
  *out++ = tan(a * 0.7f) + sinpi(b) + cospi(a) + atan2(a, b) + atanpi(b);
  *out++ = exp(a) + expm1(b) + exp10(a * 0.5f) + log1p(p) + log10(p) + logb(p);
  *out++ = pow(p, b) + powr(p, a) + pown(a, (int4)(0, 1, 2, 3)) + rootn(p, (int4)3) + cbrt(a) + hypot(a, b);
  *out++ = erf(a) + erfc(b) + tgamma(p) + lgamma(p) + asinh(a) + acosh(p + 1) + atanh(a * 0.4f);
  *out++ = fmod(a, p) + remainder(a, p) + fdim(a, b) + maxmag(a, b) + minmag(a, b) + nextafter(a, b);
  *out++ = fmin(a, 0.5f) + fmax(a, b) + clamp(a, -1.0f, 1.0f) + min(a, b) + max(a, 0.25f) + copysign(a, b);
  *out++ = mix(a, b, 0.3f) + step(0.1f, a) + smoothstep(-1.0f, 1.0f, b) + sign(a) + degrees(a) + radians(b);
  *out++ = floor(a) + ceil(b) + trunc(a) + round(b) + rint(a) + fma(a, b, p) + mad(a, b, p);
  *out++ = fract(a, &whole) + 10 * whole;
  *out++ = modf(a, &whole) + 10 * whole;
  *out++ = sincos(a, &whole) + 10 * whole;
  *out++ = frexp(a, &exponent) + convert_float4(exponent) + ldexp(a, 3) + ldexp(b, exponent) + convert_float4(ilogb(p));
  *out++ = (float4)(dot(a, b), length(a.xyz), distance(a.xy, b.xy), dot(a.x, b.x));
  *out++ = cross(a, b) + normalize(b) + (float4)(cross(a.xyz, b.zyx), length(a.w));
  *out++ = native_sqrt(p) + native_recip(p) + native_divide(a, p) + half_sqrt(p) + rsqrt(p) + fast_normalize(p);
  float4 odd = (float4)(a.x / 0, as_float(0x7fc00000 | (int)i), as_float((int)i), a.w);
  *out++ = convert_float4(isnan(odd) + 2 * isinf(odd) + 4 * isfinite(odd) + 8 * isnormal(odd) + 16 * signbit(a));
  *out++ = (float4)(isnan(odd.y) + 2 * isinf(odd.x), isfinite(odd.z) + 2 * isnormal(odd.z), signbit(a.x), isless(a.x, b.x));
  *out++ = convert_float4(isgreater(a, b) + 2 * isunordered(odd, a) + 4 * isequal(odd, odd) + 8 * islessgreater(a, odd));
  *out++ = select(a, b, a < b) + bitselect(a, b, (float4)-0.0f) + (a > 0 ? b : p) + any(a > 1) + all(b < 1);
  *out++ = shuffle(a, as_uint4(b)) + shuffle2(a, b, as_uint4(p)) + a.wzyx + (float4)(b.even, b.hi) + a[i & 3];
  double3 d = convert_double3(a.xyz);
  *out++ = (float4)(convert_float3(tan(d * 0.7) + sqrt(fabs(d)) + fmax(d, 0.5)), isnormal(d.x) + pow(2.0, d.y));
  float16 wide = (float16)(a, b, p, whole) * 0.5f;
  float8 folded = sin(wide.lo) + wide.odd;
  *out++ = folded.lo - folded.s7531;
}
