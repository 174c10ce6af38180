/* The intrinsics of <immintrin.h>, in functions that ask for their features. Each line is a hash of one's results. */
#include <immintrin.h>
#include <stdio.h>
#include <string.h>

static union { __m128i i[64]; __m256i w[32]; __m128 s[64]; __m128d d[64]; unsigned char b[1024]; unsigned long q[128]; } in, real;

static unsigned long mix(unsigned long hash, const void *bytes, size_t size) {
  while (size--) hash = hash * 1099511628211 ^ ((const unsigned char *)bytes)[size];
  return hash;
}

#define SHOW(expression)                                                       \
  do {                                                                         \
    unsigned long hash = 0;                                                    \
    for (int at = 0; at < 30; at++) {                                          \
      __m128i a = in.i[at], b = in.i[at + 1], c = in.i[at + 2];                \
      __m128 x = real.s[at], y = real.s[at + 1];                               \
      __m128d p = _mm_cvtps_pd(x), q = _mm_cvtps_pd(y);                        \
      __m256i *w = in.w + at;                                                  \
      unsigned long m = in.q[at], n = in.q[at + 1];                            \
      __auto_type result = expression;                                         \
      hash = mix(hash, &result, sizeof result);                                \
    }                                                                          \
    printf("%s %lx\n", #expression, hash);                                     \
  } while (0)
#define BOTH(name) SHOW(_mm_##name(a, b)); SHOW(_mm256_##name(w[0], w[1]))

static void baseline(void) {
  SHOW(_mm_madd_epi16(a, b)); SHOW(_mm_mulhi_epi16(a, b)); SHOW(_mm_mulhi_epu16(a, b)); SHOW(_mm_sad_epu8(a, b));
  SHOW(_mm_avg_epu8(a, b)); SHOW(_mm_packs_epi16(a, b)); SHOW(_mm_packs_epi32(a, b)); SHOW(_mm_packus_epi16(a, b));
  SHOW(_mm_mul_epu32(a, b)); SHOW(_mm_adds_epi8(a, b)); SHOW(_mm_subs_epu16(a, b)); SHOW(_mm_unpackhi_epi8(a, b));
  SHOW(_mm_slli_epi16(a, at)); SHOW(_mm_srai_epi32(a, at + 9)); SHOW(_mm_srl_epi64(a, _mm_cvtsi32_si128(3 * at)));
  SHOW(_mm_srli_si128(a, 5)); SHOW(_mm_slli_si128(a, 3)); SHOW(_mm_shufflehi_epi16(a, 0x1b)); SHOW(_mm_set1_epi8(m));
  SHOW(_mm_movemask_epi8(_mm_cmpgt_epi8(a, b))); SHOW(_mm_movemask_ps(x)); SHOW(_mm_insert_epi16(a, m, 5));
  SHOW(_mm_min_ps(x, y)); SHOW(_mm_max_sd(p, q)); SHOW(_mm_cmple_ps(x, y)); SHOW(_mm_cmplt_ss(x, y));
  SHOW(_mm_comilt_ss(x, y)); SHOW(_mm_cvtps_epi32(x)); SHOW(_mm_cvttpd_epi32(p)); SHOW(_mm_cvtsd_si64(p));
  SHOW(_mm_cvtpd_ps(_mm_div_pd(p, q))); SHOW(_mm_cvtepi32_ps(a)); SHOW(_mm_movehl_ps(x, y)); SHOW(_mm_getcsr() & ~63);
}

__attribute__((target("sse4.2,pclmul,aes,popcnt"))) static void sse4(void) {
  SHOW(_mm_shuffle_epi8(a, b)); SHOW(_mm_alignr_epi8(a, b, 5)); SHOW(_mm_blendv_epi8(a, b, c)); SHOW(_mm_abs_epi16(a));
  SHOW(_mm_mul_epi32(a, b)); SHOW(_mm_cvtepi8_epi32(a)); SHOW(_mm_testz_si128(a, _mm_srli_epi64(b, 62)));
  SHOW(_mm_minpos_epu16(a)); SHOW(_mm_floor_ps(x)); SHOW(_mm_dp_ps(x, y, 0x71)); SHOW(_mm_hadd_ps(x, y));
  SHOW(_mm_crc32_u8(m, n)); SHOW(_mm_crc32_u16(m, n)); SHOW(_mm_crc32_u32(m, n)); SHOW(_mm_crc32_u64((unsigned)m, n));
  SHOW(_mm_cmpistri(a, b, 4)); SHOW(_mm_cmpestri(a, at, b, 9, 0)); SHOW(_mm_cmpestrm(a, at, b, 9, 0x44));
  SHOW(_mm_clmulepi64_si128(a, b, 0x10)); SHOW(_mm_aesenc_si128(a, b)); SHOW(_mm_aeskeygenassist_si128(a, 27));
  SHOW(_mm_popcnt_u64(m)); SHOW(_mm_extract_epi8(a, 11)); SHOW(_mm_insert_epi8(a, m, 3));
}

__attribute__((target("avx2,bmi,bmi2,lzcnt,fma,f16c"))) static void avx2(void) {
  BOTH(madd_epi16); BOTH(maddubs_epi16); BOTH(mulhrs_epi16); BOTH(hadd_epi32); BOTH(sign_epi8); BOTH(shuffle_epi8);
  BOTH(packus_epi32); BOTH(packs_epi16); BOTH(sad_epu8); BOTH(mullo_epi32); BOTH(unpacklo_epi16); BOTH(cmpgt_epi64);
  BOTH(min_epu32); BOTH(avg_epu16); BOTH(mul_epu32);
  SHOW(_mm256_sllv_epi32(w[0], _mm256_srli_epi32(w[1], 26))); SHOW(_mm256_srai_epi16(w[0], 3));
  SHOW(_mm256_permutevar8x32_epi32(w[0], w[1])); SHOW(_mm256_permute4x64_epi64(w[0], 0x9c));
  SHOW(_mm256_permute2x128_si256(w[0], w[1], 0x21)); SHOW(_mm256_alignr_epi8(w[0], w[1], 7));
  SHOW(_mm256_movemask_epi8(w[0])); SHOW(_mm256_cvtepu8_epi16(a)); SHOW(_mm256_broadcastb_epi8(a));
  SHOW(_mm256_blendv_epi8(w[0], w[1], w[2])); SHOW(_mm256_maskload_epi32((int *)in.b, w[0]));
  SHOW(_mm256_i32gather_epi32((int *)in.b, _mm256_srli_epi32(w[0], 25), 4));
  SHOW(_mm_mask_i64gather_epi64(a, (long long *)in.b, _mm_srli_epi64(b, 58), c, 8));
  SHOW(_mm_permutevar_ps(x, a)); SHOW(_mm256_cvtpd_ps(_mm256_cvtps_pd(x))); SHOW(_mm256_cvttpd_epi32(_mm256_cvtps_pd(x)));
  SHOW(_mm_fmadd_pd(p, q, p)); SHOW(_mm_fmaddsub_ps(x, y, x)); SHOW(_mm_cvtph_ps(_mm_cvtps_ph(x, 0)));
  SHOW(_mm_cmp_ps(x, y, _CMP_NEQ_OQ)); SHOW(_mm_testz_ps(x, y));
  SHOW(_pext_u64(m, n)); SHOW(_pdep_u32(m, n)); SHOW(_bzhi_u64(m, 3 * at)); SHOW(_bextr_u32(m, at, 9));
  SHOW(_lzcnt_u64(m >> at)); SHOW(_tzcnt_u32(m << at)); SHOW(_blsr_u64(m));
  SHOW(({ unsigned long long s; s = _addcarry_u64(at & 1, m, n, &s) ? s : ~s; }));
}

int main(void) {
  unsigned long state = 1;
  for (int at = 0; at < 1024; at++) in.b[at] = (state = state * 6364136223846793005 + 1442695040888963407) >> 56;
  for (int at = 0; at < 256; at++) real.s[at / 4][at % 4] = (in.b[at] - 127.5f) / 8;
  baseline();
  if (__builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("aes")) sse4();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) avx2();
}
