// The integer builtins at every width, and conversions with saturation and rounding.
// groups: 2 of 16
// buffer: u32 256
// buffer: u32 3072
kernel void builtin_integers(global const uint4 *in, global uint4 *out) {
  size_t i = get_global_id(0);
  uint4 a = in[i], b = in[i + 32];
  int4 s = as_int4(a), t = as_int4(b);
  out += 24 * i;
  *out++ = abs(s) + abs_diff(s, t) + abs_diff(a, b) + abs(a);
  *out++ = add_sat(a, b) ^ sub_sat(a, b) ^ as_uint4(add_sat(s, t) + sub_sat(s, t));
  *out++ = hadd(a, b) + rhadd(a, b) + as_uint4(hadd(s, t) ^ rhadd(s, t));
  *out++ = clz(a >> (b & 31)) + 64 * ctz(a << (b & 31)) + 4096 * popcount(a) + rotate(a, b);
  *out++ = mul_hi(a, b) + as_uint4(mul_hi(s, t)) + mad_hi(a, b, a) + mad_sat(a >> 15, b >> 16, a);
  *out++ = mul24(a >> 8, b >> 8) + as_uint4(mad24(s >> 8, t >> 8, s)) + min(a, 1u << 31) + as_uint4(clamp(s, -99, 1 << 30));
  char16 c = as_char16(a), d = as_char16(b);
  *out++ = as_uint4(add_sat(c, d) + max(c, d) * c + (c >> 3) + (c < d));
  *out++ = as_uint4(as_uchar16(c) / (as_uchar16(d) | (uchar)1) + clz(as_uchar16(c)) + rotate(as_uchar16(c), as_uchar16(d)));
  *out++ = as_uint4(mul_hi(as_short8(a), as_short8(b)) + as_short8(a) % (as_short8(b) >> 2 | (short)2));
  *out++ = as_uint4(upsample(c.lo, as_uchar8(d.hi))) + upsample(as_ushort8(a).odd, as_ushort8(b).even);
  long2 w = as_long2(a), v = as_long2(b);
  *out++ = as_uint4(mul_hi(w, v) + w / (v >> 20 | 1) + (w << v) + popcount(w) + min(w, v));
  *out++ = as_uint4(convert_short8_sat((int8)(s >> 15, t >> 16))) ^ convert_uint4_sat(s) ^ as_uint4(convert_int4_sat(b));
  *out++ = convert_uint4(convert_uchar4_sat(s >> 22)) + 256 * as_uint4(convert_int4(convert_char4_sat(a >> 24)));
  float4 f = convert_float4(s) / 1048576;
  *out++ = as_uint4(convert_int4_rte(f) + 3 * convert_int4_rtp(f) + 5 * convert_int4_rtn(f) + 7 * convert_int4(f));
  *out++ = convert_uint4(convert_uchar4_sat_rte(f)) + convert_uint4_sat(f * 4e6f) + as_uint4(convert_int4_sat(f * 4e6f));
  *out++ = as_uint4(convert_float4_rtz(a)) + 3 * as_uint4(convert_float4_rtp(s)) + 5 * as_uint4(convert_float4_rtn(s));
  *out++ = (uint4)(as_uint2(convert_float2_rtz(convert_double2(w))), as_uint2(convert_ulong_sat(f.x * 1e16f)));
  *out++ = select(a, b, s) + bitselect(a, b, a >> 3) + select(a.x, b.x, a.y & 1);
  ushort halves[8];
  vstore_half4(f, 0, (half *)halves);
  vstore_half_rtz(f.x, 4, (half *)halves);
  vstore_half3_rtp(f.yzw, 0, (half *)halves + 5);
  *out++ = as_uint4(vload8(0, halves));
  *out++ = as_uint4(vload_half4(0, (half *)halves + 1) + vload_half(7, (half *)halves));
  vstore3(vload3(i, (global const uint *)in + 1), 0, (global uint *)out++ + 1);
  vstore16(vload16(0, (global const uchar *)in + i), 0, (global uchar *)out++);
}
