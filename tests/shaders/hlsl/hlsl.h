// Debian's clang-22 ships no hlsl.h. This one names the types, and forwards to clang's builtins.
#pragma once
namespace hlsl {
typedef unsigned int uint;
typedef long int64_t;
typedef unsigned long uint64_t;
#define VECTORS(T) typedef vector<T, 2> T##2; typedef vector<T, 3> T##3; typedef vector<T, 4> T##4;
VECTORS(bool) VECTORS(int) VECTORS(uint) VECTORS(int64_t) VECTORS(uint64_t) VECTORS(half) VECTORS(float) VECTORS(double)

#define ALIAS(B) __attribute__((clang_builtin_alias(__builtin_##B)))
#define ARGS1(R, T, F, B) ALIAS(B) R F(T);
#define ARGS2(R, T, F, B) ALIAS(B) R F(T, T);
#define ARGS3(R, T, F, B) ALIAS(B) R F(T, T, T);
#define WIDTHS(M, R, T, F, B) M(R, T, F, B) M(R##2, T##2, F, B) M(R##3, T##3, F, B) M(R##4, T##4, F, B)
#define FLOATS(M, F, B) WIDTHS(M, half, half, F, B) WIDTHS(M, float, float, F, B)
#define INTEGERS(M, F, B) WIDTHS(M, int, int, F, B) WIDTHS(M, uint, uint, F, B) WIDTHS(M, uint64_t, uint64_t, F, B)
#define NUMBERS(M, F, B) FLOATS(M, F, B) INTEGERS(M, F, B) WIDTHS(M, double, double, F, B)
#define MATH(F) FLOATS(ARGS1, F, elementwise_##F)
#define HLSL(F) FLOATS(ARGS1, F, hlsl_elementwise_##F)
#define TEST(F) WIDTHS(ARGS1, bool, half, F, hlsl_elementwise_##F) WIDTHS(ARGS1, bool, float, F, hlsl_elementwise_##F)
#define REDUCE(M, R, T, F) M(R, T##2, F, hlsl_##F) M(R, T##3, F, hlsl_##F) M(R, T##4, F, hlsl_##F)

MATH(abs) MATH(sqrt) MATH(floor) MATH(ceil) MATH(trunc) MATH(sin) MATH(cos) MATH(tan) MATH(asin) MATH(acos) MATH(atan)
MATH(sinh) MATH(cosh) MATH(tanh) MATH(exp) MATH(exp2) MATH(log) MATH(log2) MATH(log10)
HLSL(frac) HLSL(rsqrt) HLSL(saturate) HLSL(degrees) HLSL(radians) HLSL(rcp) TEST(isnan) TEST(isinf)
FLOATS(ARGS1, round, elementwise_roundeven) FLOATS(ARGS1, normalize, hlsl_normalize) FLOATS(ARGS2, step, hlsl_step)
FLOATS(ARGS2, pow, elementwise_pow) FLOATS(ARGS2, atan2, elementwise_atan2) FLOATS(ARGS3, lerp, hlsl_lerp)
NUMBERS(ARGS2, min, elementwise_min) NUMBERS(ARGS2, max, elementwise_max)
NUMBERS(ARGS3, clamp, hlsl_elementwise_clamp) NUMBERS(ARGS3, mad, hlsl_mad)
WIDTHS(ARGS1, int, int, abs, elementwise_abs) WIDTHS(ARGS1, double, double, abs, elementwise_abs)
WIDTHS(ARGS1, int, int, sign, hlsl_elementwise_sign) WIDTHS(ARGS1, int, float, sign, hlsl_elementwise_sign)
WIDTHS(ARGS1, uint, uint, countbits, elementwise_popcount) WIDTHS(ARGS1, uint, uint, reversebits, elementwise_bitreverse)
WIDTHS(ARGS1, uint, uint, firstbitlow, hlsl_elementwise_firstbitlow)
WIDTHS(ARGS1, float, uint, f16tof32, hlsl_elementwise_f16tof32)
REDUCE(ARGS2, half, half, dot) REDUCE(ARGS2, float, float, dot) REDUCE(ARGS2, int, int, dot) REDUCE(ARGS2, uint, uint, dot)
REDUCE(ARGS1, bool, bool, any) REDUCE(ARGS1, bool, bool, all)
ARGS2(float3, float3, cross, hlsl_crossf32) ARGS2(double, uint, asdouble, hlsl_asdouble)
ALIAS(hlsl_dot4add_i8packed) int dot4add_i8packed(uint, uint, int);
ALIAS(hlsl_dot4add_u8packed) uint dot4add_u8packed(uint, uint, uint);
ALIAS(hlsl_resource_nonuniformindex) uint NonUniformResourceIndex(uint);
template <class T> uint asuint(T x) { return __builtin_bit_cast(uint, x); }
template <class T> float asfloat(T x) { return __builtin_bit_cast(float, x); }
template <class T> float length(T x) { return sqrt(dot(x, x)); }

#define TOGETHER(B) ALIAS(hlsl_##B) __attribute__((convergent))
TOGETHER(group_memory_barrier_with_group_sync) void GroupMemoryBarrierWithGroupSync();
#define WAVES(T) TOGETHER(wave_active_sum) T WaveActiveSum(T); TOGETHER(wave_active_min) T WaveActiveMin(T); \
                 TOGETHER(wave_active_max) T WaveActiveMax(T); TOGETHER(wave_read_lane_at) T WaveReadLaneAt(T, uint);
WAVES(int) WAVES(uint) WAVES(float)
TOGETHER(wave_active_all_true) bool WaveActiveAllTrue(bool);
TOGETHER(wave_active_any_true) bool WaveActiveAnyTrue(bool);
TOGETHER(wave_active_count_bits) uint WaveActiveCountBits(bool);
TOGETHER(wave_is_first_lane) bool WaveIsFirstLane();
TOGETHER(wave_get_lane_index) uint WaveGetLaneIndex();
TOGETHER(wave_get_lane_count) uint WaveGetLaneCount();
} // namespace hlsl
