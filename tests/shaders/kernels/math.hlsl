// The functions on floats, for scalars and vectors.
// groups: 1
// buffer: f32 128
// buffer: f32 2048
StructuredBuffer<float4> input : register(t0);
RWStructuredBuffer<float4> output : register(u1);

[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
  float4 v = input[i], w = input[31 - i], positive = abs(v) + 0.125f;
  float x = v.x, y = w.y;
  uint at = 16 * i;
  output[at++] = tan(v * 0.7f);
  output[at++] = sin(v) + 2 * cos(w);
  output[at++] = float4(tan(x * 0.5f), asin(x * 0.4f), acos(x * 0.4f), atan(x));
  output[at++] = float4(sinh(x), cosh(x), tanh(x), atan2(x, y));
  output[at++] = exp(v) + exp2(w);
  output[at++] = float4(log(positive.x), log2(positive.y), log10(positive.z), pow(positive.w, y));
  output[at++] = floor(v * 3) + 10 * ceil(w * 3);
  output[at++] = trunc(v * 3) + 10 * round(w * 3) + frac(v);
  output[at++] = sqrt(positive) + rsqrt(positive) + rcp(positive);
  output[at++] = saturate(v) + lerp(v, w, positive) + step(v, w);
  output[at++] = clamp(v, -positive.yzwx, positive.wxyz) + min(v, w) + 3 * max(v, w);
  output[at++] = float4(cross(v.xyz, w.xyz), dot(v, w));
  output[at++] = float4(normalize(v.xyz), length(w.xy));
  output[at++] = float4(degrees(x), radians(y), sign(x), mad(x, y, v.z));
  float special = asfloat(0x7f000000 + (i << 19));
  output[at++] = float4(isnan(special), isinf(special), any(v > 1.5f), all(v > -1.5f));
  output[at++] = float4(int(x * 100), uint(positive.x * 100), f16tof32(0x3c00 + 37 * i), v[i & 3]);
}
